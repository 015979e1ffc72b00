"""A suite of implementations: write those that are not given, and then grade each."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from rra.agents.backend import AgentBackend, Stopped
from rra.agents.outside import EXTERNAL
from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.tree import Hasher
from rra.bench.entries import JUDGED, Entry, built, open_entry
from rra.bench.graded_tree import GRADES
from rra.bench.implement_paper import Implementer, check_withheld
from rra.bench.judge.exhibits import Exhibits
from rra.bench.judge_turns import JUDGE, Judge
from rra.bench.measures import findings_of, measure, measures_of
from rra.codebase.source import local_path
from rra.execution.workspace import claim
from rra.pipeline.backend_choice import backend_for
from rra.pipeline.invocation import Agents, agents_of, needing_model, texts
from rra.pipeline.review_feedback import RoleName
from rra.publish.report.main import keep_report
from rra.records.bench import SuiteImplementation
from rra.records.grades import Grades, Measure, Measures, PaperGrades
from rra.records.planchecks import suggestion
from rra.records.results import Finding, by_severity
from rra.records.usage import by_role, usage_in

_ROLES = (*get_args(RoleName), JUDGE)


@dataclass(frozen=True)
class Asked:
    measures: Sequence[str]
    code_dev: bool
    options: dict[str, Any]  # limits and where to run
    agent_options: dict[str, Any]


def grade(
    suite: Path,
    given: Sequence[SuiteImplementation],
    output: Path,
    asked: Asked,
    progress: Progress,
) -> Grades:
    writers, judges = _writers_and_judges(asked.agent_options)
    wanted, own = _wanted(asked.measures), Layout(output.expanduser().resolve())
    for each in given:
        _check_places(each, suite, own.root, asked.options["data"])
    with ExitStack() as stack:
        progress.stage("Reading the papers, the rubrics and the submissions")
        entries = [open_entry(each, wanted, stack, code_dev=asked.code_dev) for each in given]
        _check_inputs(entries, asked)
        _check_cast(entries, writers, backend_for(judges, own, progress, _ROLES), judges)
        layout = stack.enter_context(claim(output, None, kind="bench"))
        implementer = Implementer(layout.root, writers, asked.options, progress)
        grading, stopped = _Grading(layout, asked.options["retry"], progress), None
        try:
            for entry in (each for each in entries if not each.submission):
                implementer.implement(entry)
            judges = judges.after_spending(implementer.usage())
            backend = backend_for(judges, layout, progress, _ROLES)
            for entry in entries:
                grading.add(entry, backend, implementer.folder(entry.given.id))
        except Stopped as stop:
            grading.findings.insert(0, stop.finding)
            stopped = stop.code
        result = Grades(
            judge=grading.judge,
            code_dev=asked.code_dev,
            means=Measures() if stopped else _means(grading.papers),
            papers=tuple(grading.papers),
            findings=by_severity(grading.findings),
            usage=by_role([*implementer.usage(), *usage_in(layout.transcripts)]),
            stopped=stopped,
        )
        write_file(layout.root / GRADES, to_json(result))
        keep_report(layout.root, progress)
        return result


class _Grading:
    def __init__(self, layout: Layout, retry: bool, progress: Progress) -> None:
        self._layout, self._retry, self._progress = layout, retry, progress
        self.papers: list[PaperGrades] = []
        self.findings: list[Finding] = []
        self.judge: str | None = None

    def add(self, entry: Entry, backend: AgentBackend | None, implemented: Path) -> None:
        layout, name, judge = self._layout, entry.given.id, None
        submission = entry.submission or built(implemented)
        if backend and _needs_judge(entry):
            self.judge = backend.name(JUDGE) if submission.code.tree else self.judge
            exhibits = Exhibits(layout.temporary / "shelf", submission, entry.reference, Hasher())
            setting = (backend, layout.transcripts, self._retry, self._progress)
            judge = Judge(name, entry.paper, entry.notes, exhibits, *setting)
        graded = measure(entry, submission.ran, judge, layout.root / "papers" / name)
        folder = None if entry.submission else implemented.relative_to(layout.root).as_posix()
        self.papers.append(graded.model_copy(update={"folder": folder}))
        self.findings += [
            *(judge.findings if judge else ()),
            *findings_of(entry, submission, graded),
        ]


def _writers_and_judges(agent_options: dict[str, Any]) -> tuple[Agents, Agents]:
    """Who implements, and who judges. An agent may implement while a model judges."""
    models = texts(agent_options.get("model"))
    others = [each for each in models if not each.strip().lower().startswith(f"{JUDGE}=")]
    is_split = bool(models and not others)
    judges = agents_of(**agent_options | ({"agent": None} if is_split else {}))
    unused = dict.fromkeys(needing_model(agent_options.get("agent"))) if is_split else {}
    return agents_of(**agent_options | {"model": others} | unused), judges


def _wanted(names: Sequence[str]) -> list[Measure]:
    known: tuple[Measure, ...] = get_args(Measure)
    for name in set(names) - set(known):
        raise RraError(f"--measure: there is no {name!r}; {suggestion(name, known)}")
    return [each for each in known if each in names or not names]


def _needs_judge(entry: Entry) -> bool:
    return any(each in JUDGED for each in entry.measures)


def _check_places(given: SuiteImplementation, suite: Path, root: Path, data: str | None) -> None:
    if not given.submission:
        check_withheld(given, suite, data)
    for key in ("submission", "reference", "data"):
        named = getattr(given, key) or (data if key == "data" else None)
        if named and (path := local_path(named)) and root.is_relative_to(path):
            raise RraError(
                f"The output folder {root} is inside the {key} of {given.id}, which is only read.",
                hint="Give -o a folder beside it.",
            )


def _check_inputs(entries: Sequence[Entry], asked: Asked) -> None:
    taken = {name for entry in entries for name in entry.measures}
    for name in (name for name in asked.measures if name not in taken):
        lacking = "a rubric" if name == "rubric" else "the authors' code as its reference"
        raise RraError(f"--measure {name}: no paper of the suite has {lacking}.")
    if asked.code_dev and "rubric" not in taken:
        raise RraError("--code-dev is about rubrics, and none is graded here.")


def _check_cast(
    entries: Sequence[Entry], writers: Agents, backend: AgentBackend | None, judges: Agents
) -> None:
    for entry in entries:
        name = entry.given.id
        if not (entry.submission or writers.models or writers.agent):
            raise RraError(
                f"{name} has no submission, and only a model or an agent can write one.",
                hint="Give --model PROVIDER:NAME or --agent CMD, or name a submission.",
            )
        if _needs_judge(entry) and (
            judges.agent == EXTERNAL or not (backend and backend.name(JUDGE))
        ):
            needing = ", ".join(each for each in entry.measures if each in JUDGED)
            why = "--agent external cannot be one" if judges.agent else "none was named"
            raise RraError(
                f"{name} needs a judge for {needing}, and {why}.",
                hint="Give --model judge=PROVIDER:NAME or --agent CMD. Or take only what needs "
                "none: --measure execution-rate --measure performance-gap.",
            )


def _means(papers: Sequence[PaperGrades]) -> Measures:
    taken = {
        name: [value for each in papers if (value := each.measures.of(name)) is not None]
        for name in get_args(Measure)
    }
    return measures_of({name: fmean(values) for name, values in taken.items() if values})
