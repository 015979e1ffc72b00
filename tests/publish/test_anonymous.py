"""`rra export --anonymous`: no name gets out, and no number moves."""

import gzip
import io
import json
import pickle
import re
import shutil
import unicodedata
import zipfile

import pytest

import rra
from rra.base.tree import Hasher
from rra.publish.export.anonymous import binaries
from rra.publish.export.anonymous.files import Files
from rra.publish.export.anonymous.finder import Finder, Sureness
from rra.publish.export.anonymous.identity import Identity
from rra.publish.export.anonymous.readers import Readers
from rra.publish.export.anonymous.texts import Use, rewrite
from rra.publish.export.main import FORMATS, export
from rra.publish.export.output import File
from tests.support.studies import Project, cli, plan_for, shell

NAME = "Zoë Quillfeather"
READ = Use(is_read=True)


def finder_of(*names, remote="git@github.com:zq-lab/kelp.git", keep=()):
    identity = Identity(commits={"9fa85f64c0ffee00123456789abcdef012345678"})
    for name in names:
        identity.add_names(name, "test")
    identity.add_remote(remote, "test")
    return Finder(identity, ["data"], keep)


FINDER = finder_of(
    f"{NAME} <zq77@uni-ulmen.example>", "Jörg Müller", "Adam Long", "Wei Li", "王小明"
)


@pytest.mark.parametrize(
    "said",
    [
        *(
            NAME,
            NAME.upper(),
            NAME.lower(),
            unicodedata.normalize("NFD", NAME),
            "Quillfeather, Zoë",
        ),
        *(
            "Z. Quillfeather",
            "Z.~Quillfeather",
            "zoe_quillfeather",
            "ZoeQuillfeather",
            "Zoe X. Quillfeather",
        ),
        *(
            r"Zo\"e Quillfeather",
            r"Zo{\"e} Quillfeather",
            r"J\"{o}rg M\"{u}ller",
            r"J\u00f6rg M\u00fcller",
        ),
        *(
            "J%C3%B6rg%20M%C3%BCller",
            "J&ouml;rg M&#252;ller",
            r"J\xf6rg M\xfcller",
            "Joerg Mueller",
        ),
        *(
            "Wei Li",
            "Li, W.",
            "Adam\n# Long",
            "王小明",
            "zq77@uni-ulmen.example",
            "zq77 [at] uni-ulmen.example",
        ),
        *("https://github.com/ZQ-Lab/kelp/issues/3", "git@github.com:zq-lab/kelp.git", "9fa85f6"),
        *("https://zq-lab.github.io/kelp", "https://raw.githubusercontent.com/zq-lab/kelp/main/a"),
    ],
)
def test_a_name_is_found_in_each_of_its_forms(said):
    for before in ("é ", "\\n", '\\"', "%"):
        done = rewrite(FINDER, "notes.txt", f"{before}{said}; and so on", Use())
        assert [hit.text for _, hit in done.taken] == [said]
        assert re.fullmatch(r"(?is)\S*(anonymous|0000000).*; and so on", done.text[len(before) :])
        assert done.text.startswith(before)


@pytest.mark.parametrize(
    "path",
    ["/home/jd/x", "/Users/jd/x", r"C:\\Users\\jd\\x", r"\/home\/jd\/x", "/scratch/lab/zq77/x"],
)
def test_a_user_in_a_path_is_replaced_even_in_code_that_ran(path):
    done = rewrite(FINDER, "run.py", f'root = "{path}"', READ)
    assert done.text == f'root = "{re.sub("jd|zq77", "anonymous", path)}"'


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'opt = Adam(x.long(), li=1)\nLong = a@b.li\nprint("Long", adam_long, "Li")'),
        (
            "a.py",
            'open(root + "/data/x"), f"{top}/home/x", "/home/runner/x", "https://a.org/home/x"',
        ),
        ("a.csv", "Li,3\nLong,4\nAdam,5\nanyone@else.org,6\n0.9fa85f6,7\n"),
        ("a.R", "Li <- 3; long <- 'Adam'"),
        ("README.md", "A long run along the line, as in https://github.com/other/kelp."),
    ],
)
def test_a_word_that_is_also_a_name_changes_neither_code_nor_data(path, text):
    for use in (READ, Use()):
        done = rewrite(FINDER, path, text, use)
        assert done.text == text
        assert all(hit.sureness < Sureness.SURE for _, hit in done.left)


@pytest.mark.parametrize(
    ("path", "text", "is_free"),
    [
        ("a.py", f'"""By {NAME}."""\n# Li et al.\n__author__ = "Li"', True),
        (
            "a.py",
            f'setup(\n  name="x",  # it\'s (\n  author="{NAME}")\nprint("by {NAME}", 1)',
            True,
        ),
        ("a.toml", f'authors = [{{name = "{NAME}"}}]', True),
        ("a.py", 'print("Ask Quillfeather for help")  # any@cluster7:/runs', True),
        ("a.yaml", f"lr: 1\nauthor: {NAME}", True),
        ("a.sh", f"#SBATCH --mail-user=any@where.org\necho Made by {NAME}", True),
        ("a.Rmd", f"---\nauthor: {NAME}\n---\n```{{r}}\nx <- 1 # {NAME}\n```\n", True),
        ("a.py", f'seed = len("{NAME}")', False),
        ("a.py", f'print(len("{NAME}"))', False),
        ("a.py", f'ask(\n    """Who is {NAME}?"""\n)', False),
        ("a.py", f'# old line ends\rseed = len("{NAME}")', False),
        ("a.py", f'\ufeff"""By {NAME}."""\r\n', True),
        ("a.py", "import zoe_quillfeather", False),
        ("a.yaml", f"query: {NAME}", False),
        ("a.csv", f"{NAME},3", False),
        ("a.md", f"A text about {NAME}, which the run reads.", False),
    ],
)
def test_in_a_file_that_ran_only_what_computes_nothing_is_rewritten(path, text, is_free):
    done = rewrite(FINDER, path, text, READ)
    assert (not done.left, done.text != text) == (is_free, is_free)
    assert not (is_free and re.search("Quill|Li|any@", done.text))


def test_a_short_word_that_was_asked_for_goes_as_it_was_written():
    identity = Identity()
    identity.add_names("jdoe; 王伟; Jorg Muller", "--author")
    finder = Finder(identity, [], [])
    assert len(rewrite(finder, "a.md", "Ask jdoe, 或王伟。", Use()).taken) == 2
    assert binaries.search(finder, io.BytesIO("\0Jörg Müller".encode())).hits


def test_set_up_keeps_a_package_from_the_authors_account_and_so_is_refused():
    lock = "kelp @ git+https://github.com/zq-lab/kelp@main\nli==1.0\n"
    for keep, actions in (((), ["refused"]), (["zq-lab/kelp"], [])):
        files = Files(finder_of("Wei Li", keep=keep), keep)
        assert files.content("setup/a.lock", file := File(lock.encode()), READ, "script") == file
        assert [place.action for place in files.places] == actions


def test_a_link_that_a_run_may_follow_stays():
    text = 'get("https://github.com/zq-lab/kelp/raw/main/x.csv")'
    assert rewrite(FINDER, "a.py", text, READ).taken
    assert rewrite(FINDER, "a.py", text, Use(is_read=True, is_online=True)).left


def test_a_third_partys_file_loses_only_what_is_surely_the_authors():
    text = "Copyright 2019 Mei Long <mei@else.org>\n"
    done = rewrite(FINDER, "LICENSE", text + NAME, Use(is_foreign=True))
    assert done.text == text + "Anonymous"
    assert [hit.text for _, hit in done.left] == ["Long"]
    done = rewrite(FINDER, "paper.tex", f"{NAME}, or Quillfeather", Use(is_foreign=True))
    assert done.text == "Anonymous, or Anonymous"


def test_only_a_whole_word_of_the_code_counts_as_one():
    assert rewrite(FINDER, "a.py", 'Adam(quillfeather_fig, "Long")', READ).words == {"Adam", "Long"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "CITATION.cff",
            "authors:\n- {family-names: Roe, given-names: Ann}\nreferences:\n- authors: [No Body]",
        ),
        ("CITATION.cff", "authors:\n\t- family-names: Roe\n\t  given-names: Ann"),
        ("pyproject.toml", '[project]\nauthors = [{name = "Ann Roe"}]'),
        ("pyproject.toml", '[tool.poetry]\nauthors = ["Ann Roe <a@b.org>"]'),
        ("pyproject.toml", '[project\nauthors\xa0= [{name = "Ann Roe"}]'),
        ("codemeta.json", '{"author": [{"givenName": "Ann", "familyName": "Roe"}]}'),
        (".zenodo.json", '{"creators": [{"name": "Roe, Ann"}]}'),
        ("setup.py", "setup(name='x', author='Ann Roe', maintainer=WHO)"),
        ("setup.cfg", "[metadata]\nauthor = Ann Roe"),
        ("DESCRIPTION", 'Authors@R: c(\n  person("Ann", "Roe", role = "cre"))'),
        ("DESCRIPTION", "Author: Ann Roe [aut, cre]"),
        ("LICENSE", "Copyright (c) 2019-2021, Ann Roe. All rights reserved.\n(c) You must keep it"),
        ("COPYING", "Copyright (C) 2007 Free Software Foundation, Inc.\nCopyright 2020 Ann Roe"),
        ("AUTHORS", "Ann Roe wrote this."),
        ("pkg/a.py", "__author__ = 'Ann Roe'"),
        ("a.R", "## Author: Ann Roe, 2020"),
        ("a.Rmd", "---\nauthor:\n- name: Ann Roe\n---"),
        (
            "paper.tex",
            "\\author{Ann Roe\\thanks{With No Body}$^1$ \\\\ Ulmen University}\n%\\author{No Body}",
        ),
        (
            "refs.bib",
            "@article{a, title={On {K}elp},\n author={Roe, Ann}}\n@book{b, author={No Body}}",
        ),
        ("README.md", "Thanks to No Body.\n@misc{a,\n title={Other}, author={Ann Roe and others}}"),
    ],
)
def test_the_authors_are_those_that_a_file_states(path, text):
    identity = Identity()
    Readers(identity, ["On Kelp"], []).reader(path)(text, f"src/{path}")
    assert [str(person) for person in identity.people] == ["Ann Roe"]


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def pdf(text):
    """Its words are in hex, so only a reader of PDF finds them."""
    page = b"BT /F 9 Tf 9 9 Td <%b> Tj ET" % text.encode().hex().encode()
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R/Resources"
        b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        b"4 0 obj<</Length %d>>stream\n%b\nendstream endobj\ntrailer<</Root 1 0 R>>\0"
    ) % (len(page), page)


@pytest.mark.parametrize(
    "pack",
    [
        lambda text: pickle.dumps([text], 2),
        lambda text: b"\0\1" + text.encode("utf-32-le"),
        lambda text: b"\0\1" + text.encode("cp1252"),
        lambda text: zipped("a.gz", gzip.compress(text.encode() * 9)),
        lambda text: pdf(text.replace("ö", "o").replace("ü", "u")),
    ],
)
def test_a_name_is_found_inside_a_binary_file(pack):
    for text in ("Jörg Müller", "Wei Li", "/home/jd/x"):
        assert binaries.search(FINDER, io.BytesIO(pack(text))).hits
    assert binaries.search(FINDER, io.BytesIO(pack("long, Li"))) == binaries.Searched([], None)


TRAIN = f'''
    """Kelp, by {NAME} (ask quillfeather)."""
    __author__ = "{NAME} <zq77@uni-ulmen.example>"
    CACHE = "/home/zq77/cache"
    class Adam: long = 2
    rows = dict(line.split(",") for line in open("data/rows.csv"))
    print("Made by {NAME}; value:", Adam.long * int(rows["Long"]) + int(rows["Li"]))  # old
'''
NOTEBOOK = {
    "metadata": {"colab": {"authorship_tag": "ABX9"}},
    "cells": [
        {"cell_type": "markdown", "source": ["By J. Müller and Varga"]},
        {
            "cell_type": "code",
            "source": "Adam()",
            "outputs": [{"text": ["/Users/jm/x.py\n", NAME]}],
        },
    ],
}
CODE = {
    "train.py": TRAIN,
    "data/rows.csv": "Long,4\nLi,5\n",
    "README.md": "- Adam Long ([page](https://along.example/me))\n\nSee github.com/zq-lab/kelp.",
    "LICENSE": "Copyright (c) 2020 Jörg Müller\n".encode("cp1252"),
    "CITATION.cff": "authors:\n- {given-names: Wei, family-names: Li,"
    " affiliation: Ulmen University}",
    "third_party/x/LICENSE": "Copyright 2019 Mei Long\n",
    "notes_quillfeather/zoe-quillfeather.txt": f"{NAME}, Ulmen University\r\n".encode("utf-16"),
    "demo.ipynb": json.dumps(NOTEBOOK),
    "paper.pdf": pdf("Wei Li and Adam Long"),
    "old.pkl": pickle.dumps(NAME),
}
PLAN = f"""
[[file]]
path = "train.py"
find = "# old"
replace = "# mended for {NAME}"
reason = "Quillfeather asked for it, in /home/zq77/mail."

[[file]]
path = "README.md"
find = "Adam Long"
replace = "Long, Adam"
reason = "A change of nothing but a name."
"""
PAPER = r"\documentclass{article}\author{Ines Varga}\begin{document}It is 13.\end{document}"
TELLING = r"varga|quillf|zo[eë]\b|zq77|zq-lab|ulmen|\bm.{1,6}ller|wei li|adam long|along\.ex"
TELLING += "|ABX9|/jm/"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built"))
    plan = plan_for("python train.py", task='reported = "13"') + PLAN
    commit = project.commit(CODE | {"rra.toml": plan}, author="Adam Long")
    project.git("remote", "add", "origin", "git@github.com:zq-lab/kelp.git")
    (paper := project.root / "paper.tex").write_text(PAPER)
    assert project.build(sandbox="none", paper=paper).tasks[0].value == 13
    return project, re.compile(f"{TELLING}|{commit[:7]}", re.IGNORECASE)


def told(path, telling):
    files = [each for each in (path, *path.rglob("*")) if each.is_file()]
    texts = {each: each.read_bytes().replace(b"\0", b"").decode(errors="replace") for each in files}
    return {f.name: x for f, text in texts.items() if (x := telling.findall(f"{f} {text}"))}


@pytest.mark.slow
def test_the_export_names_nobody_and_validates_and_runs(built, tmp_path):
    project, telling = built
    before = Hasher().tree(project.out)
    done = cli("export", project.out, "--anonymous", "-o", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    assert Hasher().tree(project.out) == before
    places = {(p["action"], p["path"], p["line"]) for p in json.loads(done.stdout)["places"]}
    assert places >= {
        ("replaced", "src/train.py", 4),
        ("replaced", "rra.json", None),
        ("renamed", "src/notes_quillfeather", None),
        *(("left out", f"src/{name}", None) for name in ("paper.pdf", "old.pkl", "CITATION.cff")),
    }
    shutil.unpack_archive(tmp_path / "artifact.zip", tmp_path)
    artifact = tmp_path / "artifact"
    assert told(artifact, telling) == {}
    assert "made anonymous" in (artifact / "reproduction_guideline.md").read_text()
    for name in ("third_party/x/LICENSE", "data/rows.csv"):
        assert (artifact / "src" / name).read_text() == CODE[name]
    assert rra.validate(artifact).valid
    again = rra.run(
        tmp_path / "artifact.zip", tmp_path / "again", sandbox="none", progress=rra.Progress()
    )
    assert (again.tasks[0].value, again.tasks[0].status) == (13, "reproduced")
    for script in ("verify.sh", "reproduce.sh"):
        ran = shell(artifact / script, cwd=artifact)
        assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.slow
def test_every_format_names_nobody_or_is_refused(built, tmp_path):
    project, telling = built
    for to in FORMATS.keys() - {"patch", "zip"}:
        export(project.out, to, tmp_path / to, anonymous=True, withhold=to == "paperbench")
        assert told(tmp_path / to, telling) == {}
    assert rra.validate(tmp_path / "paperbench").valid
    assert "Anonymous" in next((tmp_path / "ro-crate").rglob("stdout.log")).read_text()
    for to, name, options, why in (
        ("patch", "a", {}, "cannot be anonymous"),
        ("zip", "a", {"doi": "10.1234/a"}, "DOI leads"),
        ("zip", "quillfeather2027.zip", {}, "reviewers would see"),
    ):
        with pytest.raises(rra.RraError, match=why):
            export(project.out, to, tmp_path / name, anonymous=True, **options)
        assert not (tmp_path / name).exists()


@pytest.mark.slow
def test_a_name_that_a_run_needs_is_refused_until_it_is_kept(project, tmp_path):
    code = "print('value:', len(open('m.pkl', 'rb').read()) + len(open('a.csv').read()))"
    files = {"m.pkl": pickle.dumps("Ann Roe"), "a.csv": "x\nRoe, Ann\n", "run.py": code}
    project.write(files | {"rra.toml": plan_for("python run.py")}).build(sandbox="none")
    options = {"anonymous": True, "authors": ["Roe, Ann"]}
    with pytest.raises(rra.RraError, match=r"(?s)src/a.csv:2: name: Roe, Ann.*src/m.pkl: name"):
        export(project.out, "zip", tmp_path / "a.zip", **options)
    assert not (tmp_path / "a.zip").exists()
    done = export(project.out, "zip", tmp_path / "a.zip", keep=["src/m.pkl", "a.csv"], **options)
    assert {each.path for each in done.places if each.action == "kept"} == {
        "src/m.pkl",
        "src/a.csv",
    }
