"""Input that is broken, enormous or oddly saved. benchmarks/fuzzing looks for more."""

import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

import rra
from rra.base.tree import Hasher
from rra.codebase.archive import unpack
from rra.codebase.dependencies import declarations
from rra.codebase.dependencies.packaging_files import console_scripts
from rra.codebase.revision import Revision
from rra.codebase.selection import Selection, copy_code
from rra.drafting.labelled import labelled_numbers
from rra.environment.interpreters import Interpreters
from rra.extract import NoValue, read_task
from rra.extract.numbers import parse_number
from rra.paper.reader import read_paper
from rra.records.planfile import parse_plan
from rra.records.printed import parse_printed
from tests.support import ROOT
from tests.support.studies import cli, plan_for, write


def test_an_endless_token_is_refused_and_a_padded_one_is_read():
    with pytest.raises(NoValue, match="too long"):
        parse_number("1" + "," * 10**6)
    with pytest.raises(ValueError, match="not a value"):
        parse_printed("1" + " " * 10**5 + "x")
    assert parse_printed("1.5" + " " * 400 + "± 0.1").spread == 0.1


def test_a_row_is_found_however_its_accents_are_stored(tmp_path):
    write(tmp_path, {"files/r.csv": "net,acc\n\xe9,1\ne\u0301,2\n"})
    selector = {"file": "r.csv", "column": "acc", "where": {"net": "\xe9"}, "pick": "last"}
    assert read_task(tmp_path, selector).value == 2


def test_a_nul_in_an_output_hides_no_other_number(tmp_path):
    write(tmp_path, {"stdout.log": b"\0 test loss 0.5\nacc: 0.75\n"})
    found = [each for each in labelled_numbers(tmp_path, ".", 0) if each.label == "acc"]
    assert read_task(tmp_path, found[0].selector(tmp_path, ".", 0).model_dump()).value == 0.75


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_locale_that_would_misname_a_file_is_named(tmp_path):
    write(tmp_path, {"rra.json": "{}", "données.txt": ""})
    done = cli("validate", tmp_path, env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0"})
    assert (done.returncode, "Set PYTHONUTF8=1" in done.stderr) == (2, True)


def test_a_broken_conda_file_is_reported(tmp_path):
    write(tmp_path, {"environment.yml": "name:\xa0lab\ndependencies:\n- numpy=1.21\n"})
    [found] = declarations(Revision(tmp_path, Hasher().tree(tmp_path)), ["."], [])
    assert found.unusable == ("(the whole file)",)


def test_a_long_word_in_setup_py_hides_no_program(tmp_path):
    write(tmp_path, {"setup.py": f"BLOB = '{'a' * 10**6}'\nscripts = ['go = study.cli:main']\n"})
    assert console_scripts(Revision(tmp_path, Hasher().tree(tmp_path))) == {"go": "study.cli:main"}


def test_a_widely_padded_table_in_a_readme_is_read(tmp_path):
    write(tmp_path, {"README.md": f"| none{' ' * 5000}| - |\n| numpy{' ' * 5000}| 1.16.2 |\n"})
    [found] = declarations(Revision(tmp_path, Hasher().tree(tmp_path)), ["."], [])
    assert found.hearsay == ("numpy==1.16.2",)


def test_a_folder_whose_name_is_too_long_is_an_absent_one(tmp_path):
    write(tmp_path, {"README.md": f"```sh\ncd {'a' * 300}\npython run.py\n```\n", "run.py": ""})
    assert rra.check(tmp_path).commands == 1


def test_a_plan_cannot_add_a_file_whose_name_is_too_long(project):
    added = f'[[file]]\npath = "{"a" * 300}.py"\ntext = "x"\nreason = "A driver."\n'
    project.write({"run.py": "", "rra.toml": plan_for("true") + added})
    with pytest.raises(rra.RraError, match="too long for a file's name"):
        project.build()


def test_an_endless_integer_in_a_plan_is_refused():
    with pytest.raises(rra.RraError, match="not valid TOML"):
        parse_plan(plan_for("true", f"runs = {'9' * 5000}"), "plan")


def test_an_enormous_archive_is_refused_before_it_is_read(project):
    with (archive := project.root / "code.tar").open("wb") as sparse:
        sparse.truncate(100 * 10**9 + 1)
    with pytest.raises(rra.RraError, match="more than 100,000,000,000 bytes"):
        project.build(archive, command="true")
    archive.unlink()


def test_a_zip_of_too_many_files_is_refused_before_its_list_is_loaded(project, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)  # written as a huge one is
    with zipfile.ZipFile(path := project.root / "code.zip", "w") as archive:
        archive.comment = b"a comment"
        for number in range(30):
            archive.writestr(str(number), "")
    path.write_bytes(path.read_bytes().replace(b"PK\1\2", b"torn"))
    monkeypatch.setenv("RRA_MAX_FILES", "29")
    with pytest.raises(rra.RraError, match="more than 29 files"):
        project.build(path, command="true")
    monkeypatch.setenv("RRA_MAX_FILES", "30")
    with pytest.raises(rra.RraError, match="Cannot unpack"):
        project.build(path, command="true")
    monkeypatch.setenv("RRA_MAX_PAPER_BYTES", "10000")
    with pytest.raises(rra.RraError, match="unpacked, is larger than 10,000 bytes"):
        read_paper(path)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_long_tar_is_counted_ahead_and_then_unpacked_whole(tmp_path, monkeypatch, mode):
    monkeypatch.setattr("rra.codebase.archive._MANY", 2)
    files = {f"{'long' * 30}{number}": "x" * 300 * number for number in range(9)}
    write(tmp_path / "code", files)
    with tarfile.open(path := tmp_path / "code.tar", mode) as tar:
        tar.add(tmp_path / "code", "code")
    monkeypatch.setenv("RRA_MAX_FILES", "10")
    top, _ = unpack(path, tmp_path / "whole")
    assert {each.name: each.read_text() for each in top.iterdir()} == files
    monkeypatch.setenv("RRA_MAX_FILES", "9")
    monkeypatch.setenv("RRA_MAX_BYTES", "1000")  # which a listing would meet first
    with pytest.raises(rra.RraError, match="more than 9 files"):
        unpack(path, tmp_path / "refused")


def test_an_installed_environment_does_not_count_against_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("RRA_MAX_FILES", "2")
    left = {f"{top}/{n}": "" for top in ("a/venv", ".git") for n in ("pyvenv.cfg", "b", "c")}
    write(code := tmp_path / "code", {"x.py": "", "a/y.py": "", **left})
    copy_code(chosen := Selection(code), tmp_path / "raw", Hasher(), "code", str, {})
    assert chosen.left_out == {"a/venv": "an installed environment"}
    write(code, {"a/z.py": ""})
    with pytest.raises(rra.RraError, match="more than 2 files"):
        copy_code(Selection(code), tmp_path / "raw", Hasher(), "code", str, {})


def test_the_limit_on_tasks_moves_and_must_be_a_number(monkeypatch, tmp_path):
    write(tmp_path, {"rra.json": '{"plan": {"task": [{}, {}]}}'})
    plan = plan_for("true") + '[[task]]\nid = "other"\nblocked = "No data."\n'
    monkeypatch.setenv("RRA_MAX_TASKS", "1")
    with pytest.raises(rra.RraError, match="plan has more than 1 tasks"):
        parse_plan(plan, "plan")
    with pytest.raises(rra.RraError, match="json has more than 1 tasks"):
        rra.validate(tmp_path)
    monkeypatch.setenv("RRA_MAX_TASKS", "2")
    assert len(parse_plan(plan, "plan").task) == 2
    monkeypatch.setenv("RRA_MAX_TASKS", "200k")
    with pytest.raises(rra.RraError, match="RRA_MAX_TASKS is '200k'"):
        parse_plan(plan, "plan")


@pytest.mark.slow
def test_a_moment_of_fuzzing_finds_nothing(tmp_path):
    command = [sys.executable, "-m", "benchmarks.fuzzing", "--seconds=0.1", f"--faults={tmp_path}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count(", 0 faults")) == (0, 7), done.stdout + done.stderr


@pytest.mark.parametrize("name", ["closed", "x" * 300])
def test_a_store_of_pythons_that_cannot_be_read_is_passed_over(tmp_path, monkeypatch, name):
    (tmp_path / "closed").mkdir(0)
    write(
        tmp_path,
        {"uv/one/bin/python3.99": '#!/bin/sh\necho \'["/p", "3.99.1", "/", "cpython"]\'\n'},
    )
    (tmp_path / "uv/one/bin/python3.99").chmod(0o755)
    monkeypatch.delenv("RRA_OWN_PYTHONS", raising=False)
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / name))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "uv"))
    assert Interpreters().find("3.99").version == "3.99.1"
    (tmp_path / "closed").rmdir()
