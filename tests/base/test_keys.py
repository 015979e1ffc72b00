"""A key is found wherever an artifact holds it, named by its place, and shown nowhere."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import tracemalloc
import zipfile

import pytest

import rra
from rra.artifact import leaks
from rra.artifact.key_search import search
from rra.base.keys import ALLOWED, mask_json, mask_keys
from rra.publish.export.main import export
from tests.support.implementers import BLUEPRINT, Implementers
from tests.support.model_server import call
from tests.support.scripted_roles import ROUTE, Cast, submit, unlabelled
from tests.support.studies import Project, cli, codes, plan_for, write
from tests.support.watch import append, launched, served

DRAWN = "q7Lw2Zp9Xc4Vb8Nm"
TOKEN = "hf" + "_" + DRAWN * 2 + "aB"
LEAKY = f"import os\nlogin('{TOKEN}')\n".encode()
HEALTHY = b"import os\nlogin(os.environ['HF_TOKEN'])\n"
RUN = "hits = [n % 16 < 13 for n in range(160)]\nprint('value:', sum(hits) / len(hits))\n"
STUDY = {"run.py": RUN, "rra.toml": plan_for("python run.py")}


def zipped(content, method=zipfile.ZIP_DEFLATED, name="a.py"):
    with zipfile.ZipFile(whole := io.BytesIO(), "w", method) as archive:
        archive.writestr("first.txt", "Nothing.\n")
        archive.writestr(name, content)
    return whole.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(whole := io.BytesIO()), mode="w") as archive:
        for name, data in {"first.txt": b"\n" * 700, "a.py": content, "z" * 200: b"z"}.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return whole.getvalue()


def encrypted(content):
    data = bytearray(zipped(content))
    data[data.rfind(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def nested(content, depth):
    return nested(gzip.compress(content), depth - 1) if depth else content


def searched(content):
    return search(io.BytesIO(content), [])


def holding(*paths):
    files = (p for path in paths for p in (path, *path.rglob("*")) if p.is_file())
    return sorted(p.name for p in files if DRAWN.encode() in p.read_bytes())


def places(outcome, code="secret"):
    return [each.place for each in outcome.findings if each.code == code]


PACKINGS = {
    "gzip": gzip.compress,
    "gzip of two streams": lambda data: gzip.compress(b"") + gzip.compress(data),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "stored zip": lambda data: zipped(data, zipfile.ZIP_STORED),
    "zip with bzip2": lambda data: zipped(data, zipfile.ZIP_BZIP2),
    "zip with lzma": lambda data: zipped(data, zipfile.ZIP_LZMA),
    "zip after a script": lambda data: b"#!/usr/bin/env python\n" + zipped(data),
    "tar": tarred,
    "tar.gz": lambda data: gzip.compress(tarred(data)),
    "gzip in a tar": lambda data: tarred(gzip.compress(data)),
    "zip in tar.xz in zip": lambda data: zipped(lzma.compress(tarred(zipped(data)))),
    "utf-16 in gzip": lambda data: gzip.compress(data.decode().encode("utf-16")),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_packed_key_is_found_with_its_line(packing):
    leaky, healthy = (searched(PACKINGS[packing](each)) for each in (LEAKY, HEALTHY))
    assert [(each.key.line, each.key.value) for each in leaky.found] == [(2, TOKEN.encode())]
    assert (leaky.unread, healthy.found, healthy.unread) == (None, (), None)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (encrypted(HEALTHY), "a.py: it is encrypted"),
        (gzip.compress(tarred(encrypted(HEALTHY))), "a.py in a.py: it is encrypted"),
        (gzip.compress(HEALTHY)[:-12], "damaged"),
        (gzip.compress(HEALTHY) + b"more", "damaged"),
        (zipped(HEALTHY)[:-30], "damaged"),
        (tarred(HEALTHY)[:2060], "damaged"),
        (tarred(HEALTHY)[:1600], "damaged"),
        (tarred(HEALTHY).replace(b"a.py", b"b.py"), "damaged"),
        (tarred(HEALTHY) * 2, "after its end"),
        (nested(HEALTHY, 20), "nested too deeply"),
        (b"\x28\xb5\x2f\xfd" + HEALTHY, "format"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_to_its_end_is_named(content, why):
    assert why in searched(content).unread


def test_what_comes_before_the_damage_is_searched():
    outcome = searched(gzip.compress(LEAKY + random.Random(0).randbytes(10**5))[:-5000])
    assert outcome.found and outcome.unread


def test_no_damage_raises():
    draw = random.Random(0)
    for pack in PACKINGS.values():
        whole = pack(LEAKY)
        for _ in range(150):
            data = bytearray(whole)
            data[draw.randrange(min(len(data), 2100))] = draw.randrange(256)
            searched(bytes(data))


@pytest.mark.parametrize("packing", ["gzip", "zip with bzip2", "zip with lzma", "tar.gz"])
@pytest.mark.slow
def test_expansion_is_bounded_in_size_and_memory(packing, monkeypatch):
    bomb = PACKINGS[packing](bytes(100 * 10**6) + LEAKY)
    monkeypatch.setenv("RRA_MAX_UNPACKED_BYTES", str(20 * 10**6))
    tracemalloc.start()
    outcome, peak = searched(bomb), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "RRA_MAX_UNPACKED_BYTES" in outcome.unread and peak < 99 * 10**6
    monkeypatch.delenv("RRA_MAX_UNPACKED_BYTES")
    assert searched(bomb).found


@pytest.mark.parametrize("shift", [-20000, -16390, -16384, -20, 0, 5])
def test_a_key_is_found_once_across_the_end_of_a_block(shift):
    content = b"\n\n" + b" " * (2**22 + shift) + TOKEN.encode() + b" " * 30000 + b"\n" + LEAKY
    assert [each.key.line for each in searched(content).found] == [3, 5]


def test_masking_keeps_all_else(monkeypatch):
    monkeypatch.setenv("LAB_PASSWORD", own := 'plain "wörds" only')
    text = f"é\udcff \x1b[31m{TOKEN} api_key={DRAWN * 2} {own} https://me:{DRAWN}@example.org/"
    masked = "é\udcff \x1b[31m[key] api_key=[key] [key] https://me:[key]@example.org/"
    assert mask_keys(text) == masked == mask_keys(masked)
    assert json.loads(mask_json(json.dumps({"a": [text, 1.5]}))) == {"a": [masked, 1.5]}
    healthy = f"tokenizer_for_gpt2_and_t5_v2 sha256:{'3f9a0c7e' * 8}"
    assert mask_keys(healthy) == healthy


@pytest.mark.parametrize("lines", [slice(None), slice(3), slice(2, None)])
@pytest.mark.parametrize("joint", ["\n", "\n+", "\\n"])
def test_every_line_of_a_private_key_is_masked(lines, joint):
    armour = "-----{} RSA " + "PRIVATE KEY-----"
    key = [armour.format("BEGIN"), *[DRAWN * 4] * 3, DRAWN + "==", armour.format("END")]
    masked = mask_keys(text := joint.join(key[lines]))
    assert DRAWN not in masked and masked.count(joint) == text.count(joint)


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """Its key is in the code, in an archive, in a diff, in a cited line and in an error."""
    project = Project(tmp_path_factory.mktemp("leaky"))
    plan = plan_for("python run.py", task='experiment = "main"') + (
        '[[experiment]]\nid = "broken"\ncommand = "python broken.py"\n'
        '[[file]]\npath = "run.py"\nfind = "160"\nreplace = "320"\n'
        'section = "convenience"\nreason = "More."\n'
    )
    run = f"KEY = '{TOKEN}'\n" + RUN.replace("'value:'", "KEY, 'value:'")
    other = "sk-" + f"proj-{DRAWN}_-{DRAWN}"  # Markdown would escape a part of it
    broken = f"raise SystemExit('Error: {other} is refused')\n"
    files = {"run.py": run, "broken.py": broken, "old.bin": gzip.compress(tarred(LEAKY))}
    project.write(files | {"rra.toml": plan})
    project.done = cli("build", project.code, "-o", project.out, "--sandbox", "none")
    return project


@pytest.mark.slow
def test_build_and_validate_name_each_place_and_fail(leaky):
    for done in (leaky.done, cli("validate", leaky.artifact)):
        said = done.stdout + done.stderr
        assert done.returncode == 1 and DRAWN not in said
        assert "src/run.py:1: error [secret] This is a Hugging Face token." in said
        assert "src/old.bin:2: error [secret] This is a Hugging Face token, in a.py." in said
        assert "rra.json:" in said and ALLOWED in said


def test_no_page_shows_a_key(leaky):
    assert holding(leaky.artifact) == ["broken.py", "rra.json", "run.py"]
    assert holding(leaky.out / "report.html", leaky.record / "events.jsonl") == []
    assert "[key]" in (leaky.artifact / "change_log.md").read_text()
    results = json.loads((leaky.record / "results.json").read_text())
    assert TOKEN in results["tasks"][0].pop("evidence")[0]["quote"]
    assert DRAWN not in json.dumps(results) and "[key]" in results["experiments"][1]["reason"]


@pytest.mark.slow
def test_the_live_view_shows_no_key(leaky, tmp_path):
    with served(leaky.out) as client:
        shown = [client.logs(item["id"]) for item in client.items("ran")]
        shown.append(client.ask("verdicts"))
    append(tmp_path, launched("a", command=f"run {TOKEN}"), {"event": "note", "text": TOKEN})
    with served(tmp_path) as client:
        shown.append(client.ask("events"))
    assert DRAWN not in json.dumps(shown) and "[key] value:" in json.dumps(shown)


@pytest.mark.slow
def test_an_artifact_with_a_key_can_still_be_used(leaky, tmp_path):
    assert rra.audit(leaky.out, rerun=False, progress=rra.Progress()).tasks[0].verdict != "invalid"
    assert cli("report", leaky.out).returncode == 0
    assert cli("score", leaky.out, "--references", leaky.artifact).returncode == 0
    done = cli("run", leaky.artifact, "-o", tmp_path / "again", "--sandbox", "none", "--json")
    assert json.loads(done.stdout)["tasks"][0]["status"] == "reproduced"
    assert DRAWN not in done.stdout + done.stderr
    assert holding(tmp_path / "again" / "report.html") == []


def test_a_key_fails_a_build_until_it_is_allowed_or_gone(project):
    command = ("build", project.code, "-o", project.out, "--sandbox", "none")
    project.write(STUDY | {"a.py": LEAKY})
    assert cli(*command).returncode == 1
    project.write({"a.py": LEAKY.rstrip() + f"  # {ALLOWED}\n".encode(), "token": "No secret."})
    assert cli(*command).returncode == 0 and rra.validate(project.out).valid


@pytest.mark.slow
def test_export_refuses_a_packed_key_and_all_name_what_they_cannot_read(project):
    project.write(STUDY | {"locked.zip": encrypted(HEALTHY)})
    for _ in range(2):  # the second time it is remembered
        assert places(project.build(sandbox="none"), "unsearched") == ["src/locked.zip"]
    validation = rra.validate(project.out)
    assert validation.valid and places(validation, "unsearched") == ["src/locked.zip"]
    assert "locked.zip" in " ".join(export(project.out, "zip", project.root / "a.zip").notes)
    project.write({"old.py.gz": gzip.compress(LEAKY)}).build(sandbox="none")
    with pytest.raises(rra.RraError, match=r"src/old\.py\.gz:2: a Hugging Face token"):
        export(project.out, "zip", project.root / "b.zip")


@pytest.mark.slow
def test_a_rebuild_searches_only_what_is_new_to_it(project, monkeypatch):
    project.write(STUDY | {"a.txt": "plain words only", "b.txt": "b"}).build(sandbox="none")
    read = []
    monkeypatch.setattr(leaks, "search", lambda f, own: read.append(f.name) or search(f, own))
    assert "secret" not in codes(project.write({"b.txt": "c"}).build(sandbox="none"))
    assert [name.rpartition("/")[2] for name in read if "/src/" in name] == ["b.txt"]
    monkeypatch.setenv("LAB_PASSWORD", "plain words only")
    assert places(project.build(sandbox="none")) == ["src/a.txt:1"]


@pytest.mark.parametrize(
    ("plan", "place"),
    [
        (plan_for(f"python run.py {TOKEN}"), "line 3"),
        (plan_for("python run.py", f"env = {{ WANDB_API_KEY = '{DRAWN * 2}' }}"), "line 4"),
        (plan_for("python run.py", f"runs = '{TOKEN}'"), "line 4"),
        (plan_for(f"run {TOKEN}").replace("hf_", r"hf\u005f"), "experiment 'main', command"),
    ],
    ids=["command", "variable", "invalid", "escaped"],
)
@pytest.mark.parametrize("name", ["plan.toml", "code/rra.toml"])
def test_a_plan_with_a_key_is_refused_before_any_launcher(project, name, plan, place):
    write(project.write({"run.py": RUN}).root, {name: plan})
    with pytest.raises(rra.RraError, match=f"toml: {place}: it holds") as refusal:
        project.build(sandbox="none", plan=project.root / name if name == "plan.toml" else None)
    assert DRAWN not in refusal.value.message and not (project.artifact / "experiments").exists()


@pytest.mark.slow
def test_an_edit_of_the_plan_is_refused_and_a_false_alarm_allowed(project):
    project.write(STUDY).build(sandbox="none")
    edit = plan_for("python run.py", f"env = {{ MODE = '{TOKEN}' }}")
    write(project.record, {"plan.toml": edit})
    with pytest.raises(rra.RraError, match=r"record/plan\.toml: line 4"):
        project.build(sandbox="none")
    assert holding(project.artifact) == []
    write(project.record, {"plan.toml": edit.replace("' }\n[[task", f"' }}  # {ALLOWED}\n[[task")})
    assert "secret" not in codes(project.build(sandbox="none")) and rra.validate(project.out).valid
    assert export(project.out, "zip", project.root / "a.zip").paths


def test_a_drafted_command_with_a_key_is_refused_and_one_that_prints_it_is_not(project):
    readme = "# A study\n\nTo train and test it:\n\n```sh\npython run.py {}\n```\n"
    project.write({"run.py": RUN, "README.md": readme.format(TOKEN)})
    for options in ({}, {"command": f"python run.py {TOKEN}"}):
        with pytest.raises(rra.RraError, match="it holds a Hugging Face token"):
            project.build(sandbox="none", **options)
    assert holding(project.artifact / "experiments", project.record / "ledger.jsonl") == []
    printing = f"print('key', 'hf' + '{TOKEN[2:]}')\n" + RUN.replace("value", "accuracy")
    project.write({"run.py": printing, "README.md": readme.format("")})
    assert project.build(sandbox="none").tasks and holding(project.record / "plan.toml") == []


@pytest.mark.slow
def test_an_agents_plan_with_a_key_is_refused_and_it_can_try_again(project):
    command, options = f"python score.py {TOKEN}", unlabelled(project)
    leaky_route = ROUTE.replace("python score.py", command)
    steps = [call("run", command=command), submit(toml=leaky_route), submit(toml=ROUTE)]
    with Cast(Planner=steps) as cast:
        assert cast.build(project, sandbox="none", **options).tasks[0].status == "reproduced"
    assert all("it holds a Hugging Face token" in said for said in cast.replies["Planner"][:2])
    assert holding(project.artifact, project.record / "ledger.jsonl") == []


def test_a_blueprint_with_a_key_is_refused(project):
    first, *others = BLUEPRINT["experiments"]
    keyed = first | {"command": f"{first['command']} --auth {TOKEN}"}
    steps = [submit(**BLUEPRINT | {"experiments": [keyed, *others]})]
    with Implementers(Architect=steps) as cast:
        cast.implement(project, sandbox="none")
    assert "It holds a Hugging Face token" in cast.replies["Architect"][0]
