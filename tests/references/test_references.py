"""Cited works: ranked, fetched from loopback servers, kept, read and compared."""

import json
import os
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from rra.agents.tools import Toolbox
from rra.base import rate_limit
from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.checks.alignment.aligner import align_all
from rra.codebase.revision import Revision
from rra.paper.markdown import read_markdown
from rra.paper.reader import read_paper
from rra.paper.remote import arxiv_turn
from rra.records.lineage import Lineage
from rra.records.paper import Paper, Reference
from rra.records.plan import Experiment
from rra.references import (
    arxiv,
    copied,
    essentials,
    gather,
    github,
    hints,
    rank,
    read_local,
    reference_tools,
)
from rra.references.entries import title_of
from rra.references.links import linked
from rra.references.web import OutageError
from tests.support.reference_servers import Response, commit, error_feed, feed, reference_servers
from tests.support.studies import cli, plan_for

WORKS = {  # key: author, year, title
    "old": ("Noether", 2001, "A Survey of Everything"),
    "adam": ("Kingma", 2015, "Adam: A Method for Stochastic Optimization"),
    "torch": ("Paszke", 2019, "Automatic differentiation in PyTorch"),
    "cora": ("Sen", 2008, "Collective classification in network data"),
    "gate": ("Müller", 2020, "Gates for Long-Range Signals"),
    "hop": ("Lovelace", 2021, "Learning by Hopping"),
}
TEXT = {
    "Related work": "Many tried <old>. Some failed <old>. Few know why <old>. HopNet <hop> hops.",
    "Method": "We extend the gates of <gate>. Weights lie in the range [1, 2].",
    "Experiments": "We use Adam <adam> in PyTorch <torch> on Cora <cora>. "
    "Again Adam <adam>, PyTorch <torch> and Cora <cora>.",
}
TABLE = [("Method", "Cora"), ("HopNet", "81.5"), ("Ours", "83.0")]
MODEL = "import numpy as np\n\n\ndef forward(x0, weights):\n" + "".join(
    f"    x{n + 1} = np.tanh(x{n} @ weights['layer {n}']) + x{n}\n" for n in range(12)
)
CODE = {
    "README.md": "# Learning by Hopping\n\nRun train.py.\n",
    "model.py": MODEL,
    "train.py": "#!/usr/bin/env python\nfrom model import forward\n",
    "tests/test_model.py": "assert True\n",
    "data/rows.csv": "1,2\n",
}
SETTINGS = "We train with a learning rate of 0.003 and a batch size of 64."
MIT = "Permission is hereby granted, free of charge, to deal in the Software without restriction"


def cited(text, mark):
    for number, (key, (author, year, _)) in enumerate(WORKS.items(), 1):
        text = text.replace(f"<{key}>", mark.format(key=key, n=number, author=author, year=year))
    return text


def markdown(mark="[{n}]", entry="[{n}] A. {author}. {title}. In Proceedings, {year}."):
    sections = [f"## {title}\n\n{cited(text, mark)}" for title, text in TEXT.items()]
    rows = [f"| {a} | {b} |" for a, b in (TABLE[0], ("-", "-"), *TABLE[1:])]
    entries = [
        entry.format(n=n, key=key, author=author, year=year, title=title)
        for n, (key, (author, year, title)) in enumerate(WORKS.items(), 1)
    ]
    parts = ["# A New Way", *sections, "Table 1: Accuracy.", "\n".join(rows), "## References"]
    return read_markdown("\n\n".join([*parts, *entries]), "paper.md")


def citing(*entries):
    """A paper whose references rank in this order. Each is a title, or a title and an id."""
    pairs = [(each, None) if isinstance(each, str) else each for each in entries]
    references = tuple(
        Reference(key=str(n), text=f"A. Lovelace. {title}. 2021.", title=title, arxiv=id)
        for n, (title, id) in enumerate(pairs, 1)
    )
    return Paper(name="paper.md", kind="markdown", title="A New Way", references=references)


HOPPING = citing("Learning by Hopping")


@pytest.fixture
def layout(tmp_path):
    return Layout(tmp_path / "out")


@pytest.fixture
def served(tmp_path):
    with reference_servers(tmp_path / "servers") as servers:
        yield servers


@pytest.fixture
def hopping(served):
    text = f"{SETTINGS} Our code is available at \\url{{https://github.com/ada/hop}}."
    served.publish("2101.00001", "Learning by Hopping", abstract="We hop.", text=text)
    return served.host("ada/hop", CODE)


@pytest.fixture
def own(tmp_path):
    """A paper and a folder on this machine."""
    paper, folder = tmp_path / "hop.md", tmp_path / "hop-code"
    paper.write_text(f"# Learning by Hopping\n\n## Abstract\n\nWe hop.\n\n## Setup\n\n{SETTINGS}\n")
    folder.mkdir()
    for name in ("README.md", "model.py"):
        (folder / name).write_text(CODE[name])
    (folder / "LICENSE").write_text(MIT)
    return paper, folder


def gathered(layout, paper=HOPPING, count=1, **options):
    return gather(paper, layout, Progress(), count=count, **options)


def given(layout, *values):
    return gathered(layout, count=0, local=[str(each) for each in values])


def state(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*")}


def assert_ranked(paper):
    ranked = rank(paper)
    titles = [title_of(each.reference) for each in ranked]
    assert titles[:3] == [WORKS[key][2] for key in ("hop", "gate", "old")]
    assert ranked[0].why == "Compared in Table 1, as “HopNet”. Cited 1 time in related work."
    assert ranked[2].why == "Cited 3 times in related work."
    aids = {each.why.partition(".")[0].removeprefix("It seems to be ") for each in ranked[3:]}
    assert aids == {"a dataset", "a tool", "an optimiser"}


@pytest.mark.parametrize(
    ("mark", "entry"),
    [
        ("[{n}]", "[{n}] A. {author}. {title}. In Proceedings, {year}."),
        ("[@{key}]", '[{key}] A. {author}, "{title}," {year}.'),
        ("({author} et al., {year})", "{author}, A., Lee, B. ({year}). {title}. Journal, 3."),
        ("{author} and Lee ({year})", "Ann {author} and Bo Lee. {year}. {title}. In Proceedings."),
        (
            "[{author} et al., {year}]",
            "{author}, A., Wu, C., and Lee, B. {title}. Journal, {year}.",
        ),
    ],
)
def test_a_baseline_leads_and_aids_come_last_in_each_style(mark, entry):
    assert_ranked(markdown(mark, entry))


def test_latex_is_ranked_by_its_keys(tmp_path):
    sections = [f"\\section{{{t}}}\n" + cited(text, "\\citep{{{key}}}") for t, text in TEXT.items()]
    rows = " \\\\\n".join(" & ".join(row) for row in TABLE)
    table = f"\\begin{{table}}\\caption{{Accuracy.}}\\begin{{tabular}}{{lr}}{rows}\\end{{tabular}}"
    items = [f"\\bibitem{{{k}}} A. {a}. \\newblock {t}." for k, (a, _, t) in WORKS.items()]
    lines = ["\\documentclass{article}\\begin{document}", *sections, table, "\\end{table}"]
    lines += ["\\begin{thebibliography}{9}", *items, "\\end{thebibliography}\\end{document}"]
    (tmp_path / "main.tex").write_text("\n".join(lines))
    assert_ranked(read_paper(tmp_path / "main.tex"))


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("Hopper [2]", ""),
        ("Lee et al.", ""),
        ("HN", "The hopping network (HN) [2] is fast."),
        ("HN + dropout", "Lee et al. [2] proposed HN."),
        ("DRHN", ""),
        ("HopN", "Deep residual hopping networks (HopN) are fast, as was shown before [1, 2]."),
        ("Adam", "We compare with the optimiser Adam [2]."),
    ],
)
def test_a_row_is_tied_to_its_citation(label, text):
    paper = read_markdown(
        f"# Method\n\nWe follow [1], and extend [1–1]. {text}\n\n"
        f"| Method | Score |\n|-|-|\n| {label} | 1.5 |\n| Ours | 2.5 |\n\n# References\n\n"
        "[1] A. Wu. Some other thing. 2019.\n[2] B. Lee. Deep Residual Hopping Networks. 2020.",
        "paper.md",
    )
    first = rank(paper)[0]
    assert (first.reference.key, first.why[:8]) == ("2", "Compared")


def test_a_cited_work_is_kept_with_its_code(layout, served, hopping):
    served.publish("2101.00002", "Gates for Long-Range Signals", authors=["Ann Muller"])
    lineage = gathered(layout, markdown(), count=2)
    first, second = lineage.works
    assert (first.key, first.arxiv, first.commit) == ("6", "2101.00001v1", hopping)
    assert (first.repository, first.licence) == ("https://github.com/ada/hop", "MIT")
    assert set(first.files) == {"README.md", "model.py", "train.py"}
    assert first.summary.startswith("We hop.\n\nSettings that it states:\n- learning rate: 0.003.")
    assert (second.title, second.repository) == ("Gates for Long-Range Signals", None)
    assert served.asked("api")[1].query["search_query"] == 'ti:"gates for long range signals"'
    [note] = lineage.notes
    assert note.startswith("“Gates for Long-Range Signals” is kept without code")
    kept = [path for path in layout.root.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(layout.record / "lineage") for path in kept)
    assert not any(path.stat().st_mode & 0o111 for path in kept)
    assert str(served.folder) not in lineage.model_dump_json()


def test_a_second_call_asks_and_writes_nothing(layout, served, hopping, tmp_path):
    first, other = gathered(layout), gathered(layout, count=2)
    before = state(tmp_path), len(served.requests)
    assert gathered(layout) == gathered(layout, retry=True) == first
    assert gathered(layout, count=2) == other
    assert (state(tmp_path), len(served.requests)) == before
    assert gathered(Layout(tmp_path / "another")) == first
    assert len(served.requests) == before[1]


def test_a_model_reorders(layout, served):
    served.publish("2101.00001", "First Work")
    served.publish("2101.00002", "Second Work")
    [work] = gathered(layout, citing("First Work", "Second Work"), order=["nothing", "2"]).works
    assert (work.title, work.why[:21]) == ("Second Work", "A model put it first.")


def test_a_paper_that_is_only_like_it_is_passed_over(layout, served, monkeypatch):
    monkeypatch.setattr(arxiv, "PAGE", 2)
    served.publish("2101.00001", "Learning by Hopping Twice")
    served.publish("2101.00002", "Learning by Hopping", authors=["Someone Else"])
    for number, title in enumerate(["Beyond Gates", "Gates Revisited", "GATES"], 3):
        served.publish(f"2101.0000{number}", title)
    served.publish("2101.00009", "Galaxies Far Away")
    lineage = gathered(layout, citing(("Learning by Hopping", "2101.00009"), "Gates"))
    assert [work.arxiv for work in lineage.works] == ["2101.00005v1"]
    assert lineage.notes[0] == "“Learning by Hopping” was not found on arXiv."


def test_a_title_may_go_on_after_a_question(layout, served):
    served.publish("2101.00001", "Why Hop? A Study of Hopping")
    paper = markdown(entry="[{n}] A. Lovelace. Why hop? A study of hopping. In Proceedings, 2021.")
    assert [work.arxiv for work in gathered(layout, paper).works] == ["2101.00001v1"]


def test_an_id_finds_a_renamed_paper_once(layout, served):
    served.publish("2101.00001", "Hopping Networks Learn")
    paper = citing(("Learning by Hopping", "2101.00001"), "Hopping Networks Learn")
    assert [work.key for work in gathered(layout, paper, count=2).works] == ["1"]
    assert served.asked("api")[0].query == {"id_list": "2101.00001"}


def test_the_search_for_works_is_bounded(layout, served):
    lineage = gathered(layout, citing(*(f"Work {n}" for n in range(30))))
    assert (lineage.works, len(lineage.notes), len(served.requests)) == ((), 6, 6)


@pytest.mark.parametrize("status", [200, 400])
def test_an_error_feed_is_no_paper(layout, served, status):
    served.queued["api"] = [Response(status, error_feed("bad query"))]
    assert gathered(layout) == Lineage(
        notes=("arXiv refused the search for “Learning by Hopping”: bad query.",)
    )


@pytest.mark.parametrize(
    ("service", "responses", "said"),
    [
        ("api", [Response(500)], "gave no feed (HTTP 500)"),
        ("api", [Response(200, b"<html>Maintenance</html>")], "gave no feed"),
        ("api", [Response(200, b"Rate exceeded.")] * 2, "limits requests"),
        ("api", [Response(200, feed([], 3))], "an empty page"),
        ("e-print", [Response(500)], "Only the abstract"),
        ("github", [Response(502, b"Bad gateway")], "HTTP 502"),
        ("github", [Response(401, b"{}")], "refused RRA_GITHUB_TOKEN"),
    ],
)
def test_an_outage_is_a_note_until_it_is_retried(layout, served, hopping, service, responses, said):
    served.queued[service] = list(responses)
    first = gathered(layout)
    assert said in first.notes[0] and not any(work.files for work in first.works)
    assert gathered(layout) == first
    again = gathered(layout, retry=True)
    assert (again.notes, again.works[0].commit) == ((), hopping)
    assert gathered(layout) == again


def test_offline_the_users_own_are_still_taken(layout, own):
    lineage = gathered(layout, markdown(), count=3, local=["=".join(map(str, own))])
    assert [work.key for work in lineage.works] == ["6"]
    assert len(lineage.notes) == 2
    assert all(note.endswith("the arXiv API could not be reached.") for note in lineage.notes)


def test_a_failing_service_is_asked_once(layout, served):
    served.queued["api"] = [Response(500)]
    assert len(gathered(layout, markdown(), count=3).notes) == 3
    assert len(served.requests) == 1


def test_arxiv_is_asked_slowly_across_processes(layout, served, hopping, monkeypatch):
    monkeypatch.setenv("RRA_ARXIV_PAUSE", "0.2")
    script = (
        "import sys, time; from rra.paper.remote import arxiv_turn\n"
        "with arxiv_turn(sys.argv[1]): print(flush=True); time.sleep(0.2); print(time.time())"
    )
    argv = [sys.executable, "-c", script, served.arxiv.address]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        gathered(layout)
        times = [float(other.stdout.read()), *(each.time for each in served.requests[:2])]
    assert [each.service for each in served.requests[:2]] == ["api", "e-print"]
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.2


def test_the_pause_for_arxiv_itself_cannot_be_shortened(tmp_path, monkeypatch):
    monkeypatch.setenv("RRA_CACHE_DIR", str(tmp_path))
    with arxiv_turn("https://export.arxiv.org/api/query") as turn:  # which sends nothing
        assert (os.environ["RRA_ARXIV_PAUSE"], turn.rest) == ("0", 3)


@pytest.mark.parametrize(("service", "status"), [("api", 503), ("github", 403), ("github", 429)])
def test_a_short_wait_is_waited(layout, served, hopping, monkeypatch, service, status):
    waits = []
    monkeypatch.setattr(rate_limit, "sleep", waits.append)
    served.queued[service] = [Response(status, b"{}", {"Retry-After": 7})]
    assert gathered(layout).works[0].commit == hopping
    assert 6 < max(waits) <= 7


@pytest.mark.parametrize(
    "response",
    [
        Response(403, b"{}", {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**40}),
        Response(403, b'{"message": "You have exceeded a secondary rate limit."}'),
        Response(429, b"{}", {"retry-after": 120}),
    ],
)
def test_a_long_wait_is_kept_by_not_asking(layout, served, hopping, response):
    served.queued["github"] = [response]
    for lineage in (gathered(layout), gathered(layout, retry=True)):
        assert "the GitHub API limits requests" in lineage.notes[0]
        assert lineage.works[0].summary.startswith("We hop.")
    assert len(served.asked("github")) == 1


def test_the_last_allowed_request_is_the_last(served):
    served.host("ada/hop")
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 600}
    body = json.dumps(served.repositories["ada/hop"]).encode()
    served.queued["github"] = [Response(200, body, spent)]
    assert github.GitHub().repository("ada/hop").spdx == "MIT"
    with pytest.raises(OutageError, match="limits requests"):
        github.GitHub().repository("ada/other")
    assert len(served.requests) == 1


def test_a_renamed_repository_is_followed_with_the_token(layout, served, tmp_path, monkeypatch):
    monkeypatch.setenv("RRA_GITHUB_TOKEN", "made-up-token")
    text = "Our code is \\href{https://github.com/ada/old}{online}."
    served.publish("2101.00001", "Learning by Hopping", text=text)
    served.host("ada/new", CODE | {"LICENSE": MIT}, licence="NOASSERTION")
    served.renamed["ada/old"] = "ada/new"
    [work] = gathered(layout).works
    assert (work.repository, work.licence) == ("https://github.com/ada/new", "MIT")
    sent = {(each.service, each.headers["Authorization"]) for each in served.requests}
    assert sent == {("api", None), ("e-print", None), ("github", "Bearer made-up-token")}
    assert not any(b"made-up" in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


def test_a_redirect_to_another_host_is_not_followed(layout, served, hopping):
    served.queued["github"] = [Response(301, b"", {"Location": f"{served.arxiv.address}/other"})]
    assert "pointed to another host" in gathered(layout).notes[0]
    assert "/other" not in [each.path for each in served.requests]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"clone_url": "ext::true"}, "not one to clone from"),
        ({"private": True}, "gone or not public"),
        ({"size": 5_000_000}, "has 4.8 GB"),
        ({}, "git could not clone"),
        ({"files": {"README.md": "Coming soon."}}, "holds no source files"),
    ],
)
def test_the_summary_stands_alone_where_the_code_cannot_be_had(layout, served, fields, said):
    served.publish("2101.00001", "Learning by Hopping", comment="https://github.com/ada/hop")
    served.host("ada/hop", **fields)
    lineage = gathered(layout)
    assert said in lineage.notes[0]
    assert [(work.repository, work.summary) for work in lineage.works] == [(None, "We study it.")]


def test_a_distant_api_may_name_only_its_own_site(monkeypatch):
    monkeypatch.setenv("RRA_GITHUB_API_URL", "https://api.forge.invalid")
    may_clone = github.GitHub().may_clone  # which sends nothing
    assert may_clone("https://forge.invalid/ada/hop.git")
    refused = [
        "/srv/hop",
        "file:///srv/hop",
        "ext::true",
        "--upload-pack=true",
        "git@forge.invalid:a",
    ]
    refused += [
        f"{start}.invalid/a.git" for start in ("http://forge", "https://other", "ssh://forge")
    ]
    assert [url for url in refused if may_clone(url)] == []


@pytest.mark.parametrize(
    ("name", "description"),
    [("alovelace/code", "Code for Learning to Hop Well"), ("lab/x", "Official: arXiv 2101.00001")],
)
def test_a_search_takes_only_the_authors_repository(layout, served, monkeypatch, name, description):
    monkeypatch.setattr(github, "PAGE", 3)
    title = "Learning to Hop Well"
    served.publish("2101.00001", title)
    served.host("fan/hop", description=f"Unofficial implementation of {title}")
    served.host("fan/lthw", description=title)
    served.host("fan/fork", description=f"Official code of {title}", fork=True)
    served.host(name, CODE | {"README.md": title}, description=description)
    [work] = gathered(layout, citing(title)).works
    assert work.repository == f"https://github.com/{name}" and "found by a search" in work.why
    assert [each.query.get("page") for each in served.asked("github")] == [None, "2"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Code is available at https://github.com/a/b.git.", ["a/b"]),
        ("We release it at github.com/ a/long- name/tree/main.", ["a/long-name"]),
        ("We use the code available at github.com/c/d. Our code: github.com/a/b", ["a/b"]),
        ("Our code is based on github.com/c/d and is available at github.com/a/b.", ["a/b"]),
        ("Our code builds on Torch and is available at github.com/a/b.", ["a/b"]),
        ("Their implementation is available at https://github.com/c/d.", []),
        ("See https://github.com/c/d and https://github.com/a/HopNet.", ["a/HopNet"]),
    ],
)
def test_only_a_papers_own_links_count(text, names):
    assert linked("HopNet: Learning by Hopping", [], [text]) == names


def test_local_references_take_each_form(layout, own, tmp_path):
    paper, folder = own
    repository = tmp_path / "a=b"
    head = commit(repository, {"fit.R": "fit <- lm(y ~ x)\n", "COPYING": "Ask us first."})
    alone, code, both, other = given(layout, paper, folder, f"{paper}={folder}", repository).works
    assert (alone.key, alone.repository, alone.files) == ("1", None, ())
    assert (code.title, code.summary) == ("Learning by Hopping", "Run train.py.")
    assert (both.summary, both.repository, both.licence) == (alone.summary, "hop-code", "MIT")
    assert (other.repository, other.commit, other.licence) == ("a=b", head, "COPYING")
    assert len({work.key for work in (alone, code, both, other)}) == 4


def test_a_retry_reads_the_users_own_again(layout, own):
    first = given(layout, own[1])
    (own[1] / "train.py").write_text("import model\n")
    assert given(layout, own[1]) == first
    assert "train.py" in gathered(layout, count=0, local=[str(own[1])], retry=True).works[0].files


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("absent.pdf", "no file or folder 'absent.pdf'"),
        ("hop.md=absent", "no file or folder 'absent'"),
        ("hop.md=", "no file or folder ''"),
        ("hop.md=hop.md", "not a folder with source files"),
        ("empty.pdf", "is empty"),
        ("data", "neither source files nor a paper"),
    ],
)
def test_a_bad_local_reference_is_refused(layout, own, tmp_path, monkeypatch, value, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.pdf").touch()
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "rows.csv").write_text("1,2\n")
    for attempt in (lambda: read_local([value]), lambda: given(layout, value)):
        with pytest.raises(RraError, match=f"--reference {value}: .*{said}"):
            attempt()
    assert not layout.root.exists()


def test_the_essential_files_are_few_and_the_repositorys_own(layout, own, tmp_path):
    folder = own[1]
    for number in range(30):
        (folder / f"plot_{number}.py").write_text(f"print({number})\n" * 20)
        (folder / f"config_{number}.yaml").write_text(f"rate: {number}\n" * 20)
    (folder / "big_model.py").write_text("x = 1\n" * essentials.LARGEST_FILE)
    (tmp_path / "outside.py").write_text(MODEL)
    (folder / "train_model.py").symlink_to(tmp_path / "outside.py")
    files = given(layout, folder).works[0].files
    assert (len(files), files[:2]) == (essentials.MOST_FILES, ("README.md", "model.py"))
    assert not {"big_model.py", "train_model.py"} & set(files)
    assert sum(name.startswith("config") for name in files) < 5


def test_the_tool_reads_summary_section_and_file(layout, own):
    assert list(reference_tools(layout, Lineage())) == []
    toolbox = Toolbox(reference_tools(layout, given(layout, "=".join(map(str, own)))))

    def read(**arguments):
        return toolbox.call("read_reference", arguments)

    assert read().text.startswith("1: Learning by Hopping")
    assert all(s in read(work="1").text for s in ("We hop.", "Licence: MIT", "model.py (16 lines)"))
    assert SETTINGS in read(work="hopping", section="Setup").text
    assert read(work="1", file="model.py", start=4, end=4).text == "4\tdef forward(x0, weights):"
    for wrong in ({"work": "2"}, {"file": "../paper.json"}, {"section": "Proofs"}, {"table": "1"}):
        assert read(**wrong).failed


def test_a_silent_setting_gets_the_cited_works_words(layout, own):
    script = (
        "import torch\nnet = torch.nn.Dropout(0.5)\ntorch.optim.SGD(net.parameters(), lr=0.1)\n"
    )
    (own[1] / "a.py").write_text(script)
    code = Revision(own[1], {"a.py": ""})
    findings = align_all(markdown(), code, [Experiment(id="a", command="python a.py")]) * 2
    assert sum(each.code == "paper-silent" for each in findings) == 4
    lineage = given(layout, own[0])
    [note] = hints(layout, lineage, findings, markdown())
    assert (note.code, note.severity, note.place) == ("lineage-setting", "note", "a.py:3")
    assert "“Learning by Hopping” has learning rate: 0.003" in note.message
    assert SETTINGS in note.message
    assert hints(layout, lineage, findings, read_paper(own[0])) == []


@pytest.mark.slow
def test_a_build_shows_a_cited_setting_and_runs_the_codes_own(project, own):
    paper = project.root / "paper.md"
    paper.write_text("# Ours\n\n## Experiments\n\nWe train for 3 epochs.\n")
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--epochs", type=int, default=3)
        parser.add_argument("--lr", type=float, default=0.1)
        args = parser.parse_args()

        def train(lr, epochs):
            return sum(lr for _ in range(epochs))

        print("value:", train(lr=args.lr, epochs=args.epochs))
    """
    project.write({"a.py": script, "rra.toml": plan_for("python a.py")})
    done = cli(
        "build", project.code, "--paper", paper, "--reference", own[0], "-o", project.out, "--json"
    )
    results = json.loads(done.stdout)
    [note] = [each for each in results["findings"] if each["code"] == "lineage-setting"]
    assert note["message"] in (project.artifact / "change_log.md").read_text()
    assert "learning rate: 0.003" in note["message"]
    assert results["tasks"][0]["value"] == pytest.approx(0.3)
    assert [work["title"] for work in project.manifest()["lineage"]["works"]] == [
        "Learning by Hopping"
    ]
    assert cli("validate", project.artifact).returncode == 0


def test_a_copied_run_is_found_through_comments_and_spacing(layout, own):
    lines = MODEL.split("\n")
    texts = {
        "copy.py": "# mine\n"
        + MODEL.replace("'", '"').replace(" @ ", "@").replace("\n", "  # a\n"),
        "short.py": "\n".join(lines[:9]),
        "own.py": MODEL.replace("tanh", "sin"),
    }
    [found] = copied(layout, given(layout, own[1]), texts)
    assert (found.code, found.severity, found.place) == ("reference-copied", "warning", "copy.py:5")
    assert found.message == (
        "Lines 5 to 17 repeat model.py:4 of “Learning by Hopping” (hop-code). Its licence is MIT."
    )


def test_a_local_reference_that_has_been_read_is_not_read_again(layout, own):
    materials = read_local([str(own[0])])
    own[0].unlink()
    [work] = gathered(layout, count=0, local=[str(own[0])], materials=materials).works
    assert work.title == "Learning by Hopping"
