"""Data that is a folder, has no hash yet, comes from a busy host, or was never fetched."""

import hashlib
import os
import subprocess
import sys

import pytest

import rra
from tests.support import ROOT
from tests.support.checks import found
from tests.support.package_index import Served, reply
from tests.support.studies import plan_for, shell, write

IMAGES = {"data/images/a/1.txt": "1", "data/images/b/2.txt": "2"}
POINTER = "outs:\n- md5: 0cc175b9c0f1b6a831c399e269772661\n  path: rows.csv\n"
MODULES = '[submodule "lib"]\n\tpath = third_party/lib\n\turl = ../lib\n'


def fetch(root, *options):
    env = os.environ | {"DATA_ROOT": str(root), "CACHE_ROOT": str(root / "cache")}
    argv = [sys.executable, "-B", ROOT / "templates/runtime/fetch_data.py", *options]
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


def test_a_folders_hash_has_each_name_and_content(tmp_path):
    write(tmp_path, IMAGES | {"data/images/.DS_Store": "x"})
    lines = (f"{hashlib.sha256(v.encode()).hexdigest()}  {k[12:]}\n" for k, v in IMAGES.items())
    expected = hashlib.sha256("".join(lines).encode()).hexdigest()
    assert f"data hash: {expected}" in fetch(tmp_path, "--path=data/images")
    (tmp_path / "data/images/b/2.txt").rename(tmp_path / "data/images/a/2.txt")
    assert f"not {expected}" in fetch(tmp_path, "--path=data/images", f"--sha256={expected}")


def test_a_folder_is_refused_if_empty_or_if_a_link_leaves_it(tmp_path):
    (tmp_path / "d").mkdir()
    assert "is empty" in fetch(tmp_path, "--path=d")
    write(tmp_path, {"d/a": "1", "b": "2"})
    (tmp_path / "d/inner").symlink_to("a")
    assert "data ready" in fetch(tmp_path, "--path=d")
    (tmp_path / "d/outer").symlink_to("../b")
    assert "outer is a link that leaves" in fetch(tmp_path, "--path=d")


@pytest.mark.parametrize(
    ("wait", "refusals", "said", "requests"),
    [
        ("0", 2, "data ready", 3),
        ("Wed, 21 Oct 2015 07:28:00 GMT", 1, "data ready", 2),
        ("0", 9, "host is busy", 5),
        ("3600", 1, "host is busy", 1),
    ],
)
def test_a_busy_host_is_asked_again(tmp_path, wait, refusals, said, requests):
    asked = []

    def respond(request):
        asked.append(request.path)
        if len(asked) > refusals:
            return reply(request, 200, b"rows")
        request.send_response(429)
        request.send_header("Retry-After", wait)
        return request.end_headers()

    with Served(respond) as server:
        assert said in fetch(tmp_path, "--path=x", f"--url={server.address}/x")
    assert len(asked) == requests


@pytest.mark.slow
def test_a_folder_reaches_the_run_and_its_first_hash_holds(project, isolated):
    command = "echo value: $(paste -d '' data/images/*/*); echo 9 > data/images/a/1.txt"
    project.write({"rra.toml": plan_for(command) + "[[data]]\npath = 'data/images/'\n"})
    write(mine := project.root / "mine", IMAGES)
    assert project.build(data=mine).tasks[0].value == 12
    assert (mine / "data/images/a/1.txt").read_text() == "1"
    assert project.manifest()["plan"]["data"][0]["sha256"] in project.guide()
    assert "data/data/images/b/2.txt" in project.ledger("scored")[0]["inputs"]
    entries = len(project.ledger())
    assert project.build().tasks[0].value == 12
    assert len(project.ledger()) == entries
    assert rra.validate(project.artifact).findings == ()
    write(mine, {"data/images/b/3.txt": "3"})
    done = shell(project.artifact / "setup/02_data.sh", cwd="/", DATA_ROOT=mine)
    assert done.returncode and "SHA-256" in done.stderr
    assert project.build().tasks[0].reason_code == "data-unavailable"


@pytest.mark.slow
def test_a_download_with_no_hash_needs_consent(project, isolated):
    with Served(lambda request: reply(request, 200, b"value: 5")) as server:
        entry = f"[[data]]\npath = 'x.txt'\nurl = '{server.address}/x'\n"
        project.write({"rra.toml": plan_for("head x.txt") + entry})
        assert "--allow-network" in project.build().tasks[0].reason
        assert project.build(allow_network=True).tasks[0].value == 5
    recorded = project.manifest()["plan"]["data"][0]["sha256"]
    assert recorded == hashlib.sha256(b"value: 5").hexdigest()


def test_the_check_names_what_a_clone_lacks(tmp_path):
    files = {".gitmodules": MODULES, "rows.csv.dvc": POINTER, "run.py": "print(1)"}
    named = [each for each in found(tmp_path, files) if "part-unfetched" in each]
    assert [each.split()[-1] for each in named] == [".gitmodules", "rows.csv.dvc"]
    whole = {"third_party/lib/a.py": "", "rows.csv": "1"}
    assert not [each for each in found(tmp_path, whole) if "part-unfetched" in each]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "said"), [("import seaweed", "submodule update"), ("open('rows.csv')", "dvc pull")]
)
def test_a_run_that_lacks_such_a_part_names_it(project, script, said):
    files = {".gitmodules": MODULES, "rows.csv.dvc": POINTER, "run.py": script}
    results = project.write(files | {"rra.toml": plan_for("python run.py")}).build()
    assert said in results.tasks[0].reason
