"""Downloads are shared between runs, and what a run has computed never is."""

import hashlib
import json

import pytest

from rra.measure.downloads import changed_downloads
from tests.support.launcher import launch
from tests.support.package_index import Served, reply
from tests.support.studies import plan_for, write

LOAD = """
    import os, sys, urllib.request
    def cached(name, make):
        path = os.path.expanduser("~/" + name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not os.path.exists(path):
            make(path)
        return open(path).read()
    def download(path):
        urllib.request.urlretrieve(sys.argv[1], path)
    def compute(path):
        open(path, "w").write(sys.argv[2])
    weights = cached(".cache/torch/hub/checkpoints/w.pt", download)
    print(weights, cached(".cache/torch/hub/checkpoints/mine.pt", compute))
    print(cached(".cache/huggingface/hub/models--a--b/blobs/" + "0" * 64, compute))
    print("value:", int(weights) + int(sys.argv[2]))
    compute(os.path.expanduser("~/.cache/torch/hub/checkpoints/w.pt"))
"""
GIT_ID = hashlib.sha1(b"blob 2\0{}").hexdigest()
AS_THE_HUB = f"""
    top=~/.cache/huggingface/hub/models--lab--net
    mkdir -p $top/blobs $top/refs $top/snapshots/abc; cd $top
    [ -e blobs/{GIT_ID} ] || {{ echo downloading; printf {{}} > blobs/{GIT_ID}; }}
    ln -s ../../blobs/{GIT_ID} snapshots/abc/config.json; printf abc > refs/main
"""
CONFIG = "hf://models/lab/net/config.json@main"


@pytest.fixture
def host():
    def respond(request):
        server.asked += 1
        reply(request, 200, b"70")

    with Served(respond) as server:
        server.asked = 0
        yield server


def online(root, command, files):
    return launch(root, command, files, options=["--online=1"])


def test_a_download_is_shared_and_a_result_beside_it_is_not(tmp_path, host):
    for seed in (1, 2):
        ran = online(tmp_path, f"python run.py {host.address} {seed}", {"run.py": LOAD})
        if seed == 1:  # it overwrote the weights, so they are its own work
            assert not list(tmp_path.glob("cache/downloads/files/**/*.pt"))
    intact = {"run.py": LOAD.rpartition("    compute(")[0]}
    for seed, files in ((3, intact), (4, {"run.py": LOAD}), (5, intact)):
        ran = online(tmp_path, f"python run.py {host.address} {seed}", files)
        assert ran.lines[:2] == [f"70 {seed}", str(seed)]
    assert host.asked == 3


def test_a_hubs_file_is_shared_and_listed_with_its_revision(tmp_path):
    assert online(tmp_path, "bash hub.sh", {"hub.sh": AS_THE_HUB}).lines == ["downloading"]
    ends = [{"id": "main", "fetched": {f"{CONFIG}#old": "0" * 64}}]
    write(tmp_path, {"rra.json": json.dumps({"observations": {"experiments": ends}})})
    ran = online(tmp_path, "bash hub.sh", {})
    assert (ran.lines, f"no longer gives the recorded {CONFIG}#old" in ran.said) == ([], True)
    listed = json.loads((ran.folder / "downloads.json").read_text())
    assert listed == {f"{CONFIG}#abc": hashlib.sha256(b"{}").hexdigest()}


def test_the_studys_own_sitecustomize_still_loads(tmp_path):
    files = {"lib/sitecustomize.py": "print('own')"}
    ran = launch(tmp_path, "python -c pass", files, options=["--online=1", "--import-root=lib"])
    assert ran.lines == ["own"]


def test_other_bytes_are_a_finding_and_a_new_commit_alone_is_none():
    first = {f"{CONFIG}#a": "1", "result.txt": "1"}
    assert not list(changed_downloads("main", first, {f"{CONFIG}#b": "1", "result.txt": "2"}))
    [finding] = changed_downloads("main", first, {f"{CONFIG}#b": "2"})
    assert f"{CONFIG}#a" in finding.message


@pytest.mark.slow
def test_a_build_downloads_once(project, isolated, host):
    plan = plan_for(f"python run.py {host.address} {{seed}}", "runs = 2\nnetwork = true")
    script = LOAD.rpartition("    compute(")[0]
    project.write({"run.py": script, "rra.toml": plan + "statistic = 'mean'"})
    assert (project.build(allow_network=True).tasks[0].values, host.asked) == ((70, 71), 1)


@pytest.mark.slow
def test_a_draft_gets_the_network_once_it_is_allowed_and_keeps_it(project, isolated, host):
    script = (
        f"import urllib.request as u; print('accuracy:', int(u.urlopen('{host.address}').read()))"
    )
    project.write({"run.py": script})
    assert project.build(command="python run.py").experiments[0].reason_code == "network-needed"
    assert project.build(allow_network=True).tasks[0].value == 70
    entries = len(project.ledger())
    assert (project.build().tasks[0].value, len(project.ledger())) == (70, entries)
