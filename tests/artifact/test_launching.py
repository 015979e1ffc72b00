import shutil
import subprocess
import sys
from hashlib import sha256

import pytest

from rra.artifact import scripts
from rra.base import shipped, tree
from rra.extract import NoValue, read_task
from tests.support.studies import plan_for, shell, write

LINKS = """
    import os
    names = [os.path.join(top, name) for top, _, names in os.walk(".") for name in names]
    print("links:", *sorted({os.path.splitext(n)[1] for n in names if os.path.islink(n)}))
    with open("data/index.json", "a") as index:
        index.write("seen")
    print("value:", sum(len(open(name).read()) for name in names if name.endswith(".dat")))
"""
MANY = {f"data/{n % 3}/{n}.dat": "x" * 900 for n in range(20)} | {"data/index.json": "{}"}


@pytest.mark.slow
def test_a_new_text_of_the_launcher_repeats_no_run(project, monkeypatch):
    project.write({"rra.toml": plan_for("echo value: 1")}).build()
    copy = shutil.copytree(shipped.templates(), project.root / "templates")
    monkeypatch.setattr(shipped, "templates", lambda: copy)
    for changed in (copy / "runtime/launch.py", copy / "runtime/scratch.py"):
        changed.write_text(changed.read_text() + "# changed\n")
    project.build()
    assert (project.artifact / "experiments/launch.py").read_text().endswith("# changed\n")
    assert len(project.ledger("scored")) == 1
    monkeypatch.setattr(scripts, "LAUNCH_RULES", "other rules")
    project.build()
    assert len(project.ledger("scored")) == 2


@pytest.mark.slow
def test_the_bulk_of_a_large_tree_is_linked_only_where_it_cannot_be_written(project, isolated):
    plan = plan_for("python main.py", 'env = { RRA_COPY_LIMIT = "1000" }')
    project.write({"main.py": LINKS, "rra.toml": plan, **MANY})
    assert project.build().tasks[0].value == 18000
    (run,) = project.ledger("scored")
    assert {name for name in run["outputs"] if name.startswith("files/")} == {
        "files/data/index.json"
    }
    assert (project.artifact / "src/data/index.json").read_text() == "{}"

    launcher = project.artifact / "experiments/run_main.sh"
    assert "links:\n" in shell(launcher, cwd=project.root, RRA_COPY_LIMIT=1000).stdout
    refused = shell(launcher, cwd=project.root, RRA_COPY_LIMIT="2 GB")
    assert refused.returncode == 125 and "whole number of bytes" in refused.stderr


@pytest.mark.parametrize("name", ["landlock", "landlock_alone"])
def test_a_sandbox_without_overlays_links_the_bulk(project, name, request):
    plan = plan_for("python main.py", 'env = { RRA_COPY_LIMIT = "1000" }')
    project.write({"main.py": LINKS, "rra.toml": plan, **MANY})
    assert project.build(sandbox=request.getfixturevalue(name)).tasks[0].value == 18000
    (run,) = project.ledger("scored")
    assert "links: .dat\n" in (project.record / "runs" / run["id"] / "stdout.log").read_text()


def test_compiled_code_is_reused_only_for_the_same_source(tmp_path):
    def set_up(name, value):
        write(
            tmp_path / name, {"lib/a.py": f"X = {value}", "lib/old.py": "print 1", "tests/b.py": ""}
        )
        script = shipped.templates() / "runtime" / "bytecode.py"
        env = {"CACHE_ROOT": str(tmp_path / "cache")}
        subprocess.run([sys.executable, "-I", script, tmp_path / name], env=env, check=True)
        (made,) = (tmp_path / name).rglob("*.pyc")
        command = [sys.executable, "-B", "-v", "-c", "import lib.a; print(lib.a.X)"]
        done = subprocess.run(command, cwd=tmp_path / name, capture_output=True, text=True)
        assert f"code object from '{made}'" in done.stderr
        return int(done.stdout)

    def kept():
        return {p: p.stat().st_ino for p in (tmp_path / "cache").rglob("*") if p.is_file()}

    assert set_up("first", 1) == 1
    before = kept()
    assert set_up("same", 1) == 1 and kept() == before
    assert set_up("other", 2) == 2
    (one,), (two,) = before, kept().keys() - before
    one.write_bytes(two.read_bytes())
    assert set_up("mixed up", 1) == 1
    two.write_bytes(two.read_bytes()[:-3])
    assert set_up("cut short", 2) == 2


@pytest.mark.parametrize("line", ["value: 7", "va\x1b[1mlue: 7", "vax\blue: 7", "1%\rvalue: 7\r"])
@pytest.mark.parametrize("above", [0, 8191, 8192, 30_000])  # on and around the end of a block
def test_a_value_is_found_on_its_line_of_a_long_log(tmp_path, line, above):
    log = "step 12\n" * above + f"{line}\n" + "step 13\n" * 20_000
    (tmp_path / "stdout.log").write_bytes(log.encode())
    found = read_task(tmp_path, {"pattern": r"value: (\S+)"})
    assert (found.value, found.locator) == (7, f"line {above + 1}")
    (tmp_path / "stdout.log").write_bytes(f"{log}value: nan".encode())
    with pytest.raises(NoValue, match=f"line {above + 20_002}"):
        read_task(tmp_path, {"pattern": r"value: ([0-9]+)", "pick": "last"})


def test_a_hash_is_remembered_only_while_its_file_is_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_SETTLED_NS", -(10**9))
    code, store = tmp_path / "code", tmp_path / "hashes.json"
    write(code, {f"{n}.txt": str(n) for n in range(500)})
    first = tree.Hasher(store)
    first.tree(code)
    first.save()
    write(code, {"7.txt": "changed"})
    expected = {path.name: sha256(path.read_bytes()).hexdigest() for path in code.iterdir()}
    read, real = [], tree.sha256_file
    monkeypatch.setattr(tree, "sha256_file", lambda path: read.append(str(path)) or real(path))
    later = tree.Hasher(store)
    assert later.tree(code) == expected == later.tree(code)
    assert read == [str(code / "7.txt")]
    for damaged in (store.read_text()[:999], "[]", '{"rows": {"abc": 1}}', '{"a": ["1", "2"]}'):
        store.write_text(damaged)
        assert tree.Hasher(store).tree(code) == expected
