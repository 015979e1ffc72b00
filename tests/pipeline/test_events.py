"""record/events.jsonl: what is written there, and what never is."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest

import rra
from rra.base.files import sha256_file
from rra.base.layout import Layout
from rra.cli.external_agent import call_tool, next_role
from rra.execution.recorder import recorder_for
from rra.records.events import AnyEvent
from tests.support import ROOT
from tests.support.watch import events_in, study, until


class Screen(rra.Progress):
    """A user's own, with names that the recorder has too."""

    def __init__(self):
        self.told = []

    def stage(self, text):
        self.told.append(("stage", text))

    def event(self, text):
        self.told.append(("note", text))

    def warn(self, text):
        self.told.append(("warning", text))

    def add(self, *_):
        raise AssertionError("only the four public methods may be called")


@pytest.fixture
def layout(tmp_path):
    (tmp_path / "record").mkdir()
    return Layout(tmp_path)


def texts(root, *kinds):
    return [(e["event"], e["text"]) for e in events_in(root) if e["event"] in kinds]


def test_a_build_and_a_run_record_what_they_tell_their_caller(project):
    built, again, other = Screen(), Screen(), project.root / "again"
    rra.build(project.write(study()).code, project.out, sandbox="none", progress=built)
    rra.run(project.artifact, other, sandbox="none", progress=again)
    for root, screen, command in ((project.out, built, "build"), (other, again, "run")):
        assert texts(root, "stage", "note", "warning") == screen.told
        assert {kind for kind, _ in screen.told} == {"stage", "note", "warning"}
        first, *_, last = events_in(root)
        assert (first["format"], first["event"], first["command"]) == (1, "start", command)
        assert last["results"] == sha256_file(root / "record" / "results.json")
    runs = [(e["id"], e["kind"]) for e in events_in(project.out) if e["event"] == "run"]
    assert runs == [(e["id"], e["kind"]) for e in project.ledger() if e["kind"] != "plan"]
    assert "builder" in {each.get("role") for each in events_in(project.out)}


def test_an_outside_agents_commands_are_recorded_and_break_no_seal(project):
    quiet = rra.Progress()
    project.write(study()).build(agent="external", plan_only=True)
    assert events_in(project.out)[-1]["code"] == "waiting-for-agent"
    answer = {"summary": "It is sound.", "findings": []}
    assert not call_tool(project.out, "submit", answer, quiet).failed
    assert next_role(project.out, quiet).results
    events = events_in(project.out)
    ends = [each["outcome"] for each in events if each["event"] == "end"]
    assert ends == ["paused", "paused", "planned"]
    turn = [each for each in events if each["event"] == "turn"][-1]
    assert (turn["outside"], turn["outcome"], turn["text"]) == (True, "accepted", "It is sound.")
    assert not (project.record / "incidents.jsonl").exists()


def test_a_refused_new_folder_goes_with_its_events(project):
    with pytest.raises(rra.RraError):
        project.write({"rra.toml": "[[experiment]]\nid = 3"}).build()
    assert not project.out.exists()


def test_a_resumed_call_appends_after_a_torn_line(layout):
    layout.events.write_text(torn := '{"format":1,"time":"20')
    recorder = recorder_for(rra.Progress())
    recorder.stage("Before the folder is claimed")
    with recorder.recording(layout, "build"):
        pass
    recorder.event("Too late")
    first, *rest = layout.events.read_text().splitlines()
    assert first == torn and [json.loads(line)["event"] for line in rest] == [
        *("start", "stage", "end")
    ]


def test_threads_lose_no_line_and_chatter_is_thinned_to_its_last_words(layout):
    recorder = recorder_for(rra.Progress())
    with recorder.recording(layout, "build"):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(recorder.event, map(str, range(400))))
        for step in range(20_000):
            recorder.activity(f"step {step} " + "#" * 1000)
        until(lambda: "step 19999" in layout.events.read_text())
    assert sorted(int(text) for _, text in texts(layout.root, "note")) == list(range(400))
    chatter = texts(layout.root, "activity")
    assert len(chatter) < 60 and max(len(text) for _, text in chatter) == 300


def test_no_key_or_password_is_written_even_in_part(layout, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "dummy-0123456789-abcdef")
    recorder, said = recorder_for(rra.Progress()), f"{key} at https://me:hunter2@127.0.0.1/\udcff"
    with pytest.raises(rra.RraError), recorder.recording(layout, "build"):
        for tell in (recorder.stage, recorder.event, recorder.warn):
            tell(said)
        recorder.activity("x" * 285 + key)
        raise rra.RraError(said)
    written = layout.events.read_text()
    assert "dummy" not in written and "hunter2" not in written
    assert written.count("[key]") == 5 and events_in(layout.root)[-1]["outcome"] == "error"


@pytest.mark.parametrize(
    ("raised", "outcome"), [(KeyboardInterrupt, "interrupted"), (ValueError, "error")]
)
def test_the_end_says_how_and_names_no_results(layout, raised, outcome):
    layout.results.write_text("{}")
    with pytest.raises(raised), recorder_for(rra.Progress()).recording(layout, "build"):
        raise raised("private")
    last = events_in(layout.root)[-1]
    assert last["outcome"] == outcome and "results" not in last and "private" not in str(last)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("../other")])
def test_whatever_lies_in_the_files_place_is_not_written_and_stops_nothing(layout, make):
    make(layout.events)
    recorder = recorder_for(screen := Screen())
    with recorder.recording(layout, "build"):
        recorder.event("x" * 2**17)
    assert len(screen.told) == 1 and not (layout.root / "other").exists()


def test_the_manual_names_every_kind_and_key():
    page = (ROOT / "docs/reference/pages.md").read_text()
    for event in get_args(get_args(AnyEvent)[0]):
        for kind in get_args(event.model_fields["event"].annotation):
            [row] = [line for line in page.splitlines() if line.startswith(f"| `{kind}` |")]
            assert all(f"`{key}`" in row for key in event.model_fields.keys() - {"event"}), kind
