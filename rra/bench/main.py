"""Run a suite or a CORE-Bench task file, and sum its trials up; or hand it on to be graded."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, get_args

from rra.agents.outside import WAITING
from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.progress import Progress, Warnings
from rra.base.record import StrPath
from rra.base.saved import read_saved
from rra.bench.grade import Asked, grade
from rra.bench.graded_tree import is_tree, recompute
from rra.bench.handoffs import handed_capsule, numeric_questions
from rra.bench.papers import given_references, try_paper
from rra.bench.references import as_csv
from rra.bench.reporter import ANSWERS
from rra.bench.suite import read_suite
from rra.bench.trials import Paused, Trials
from rra.execution.options import execution_options
from rra.execution.workspace import claim
from rra.pipeline.backend_choice import backend_for
from rra.pipeline.context import Options
from rra.pipeline.invocation import Agents, agents_of, at_least, seconds, texts
from rra.publish.report.main import keep_report
from rra.records.bench import (
    Bench,
    BenchCondition,
    BenchTrial,
    Condition,
    SuiteImplementation,
    SuitePaper,
)
from rra.records.grades import Grades
from rra.records.planchecks import suggestion
from rra.records.results import Finding
from rra.records.scores import Scores
from rra.records.usage import total_cost
from rra.verdict.scoring.capsules import REPORT, score_capsules
from rra.verdict.scoring.corebench import Capsule, read_capsules
from rra.verdict.scoring.rule import label, score_values

E = TypeVar("E", bound=SuitePaper | SuiteImplementation | Capsule)


def bench(
    suite: StrPath,
    output: StrPath,
    *,
    conditions: Sequence[str] = (),
    only: Sequence[str] = (),
    observations: int = 5,
    capsules: StrPath | None = None,
    measures: Sequence[str] = (),
    code_dev: bool = False,
    timeout: str | float | None = None,
    budget: str | float | None = None,
    jobs: int = 1,
    retry: bool = False,
    allow_network: bool = False,
    sandbox: str = "auto",
    trust: bool = False,
    pass_env: Sequence[str] = (),
    base_image: str | None = None,
    data: StrPath | None = None,
    executor: str = "local",
    slurm: Sequence[str] = (),
    progress: Progress | None = None,
    **agent_options: object,
) -> Bench | Grades:
    """The arguments are `rra bench`'s. Raises RraError for bad input."""
    path, progress = Path(suite), progress or Warnings()
    at_least("--jobs", jobs, 1)
    at_least("--observations", observations, 2)
    options = Options(seconds(timeout, "--timeout"), jobs, retry, allow_network=allow_network)
    where, most = (
        execution_options(sandbox, base_image, data, executor, slurm, trust, pass_env=pass_env),
        seconds(budget, "--budget"),
    )
    is_core = path.suffix.lower() == ".json"
    if not capsules and is_tree(path):
        given: dict[str, object] = {
            "--condition": conditions,
            "--only": only,
            "--measure": measures,
        }
        given |= {f"--{name}": agent_options.get(name) for name in ("model", "agent")}
        _refuse(given, "a graded tree. To have a submission judged, name the rubric in a suite")
        return recompute(path, Path(output), progress, code_dev=code_dev)
    if is_core != bool(capsules) or (capsules and not Path(capsules).is_dir()):
        raise RraError(
            "A CORE-Bench task file goes with --capsules, a folder that has a folder for each id.",
            hint="A suite of your own is a TOML file, and needs no --capsules.",
        )
    read = None if is_core else read_suite(path)
    if read and read.implementation:
        _refuse({"--condition": conditions}, "a suite of implementations")
        limits = {"timeout": timeout, "budget": budget, "jobs": jobs, "retry": retry}
        runs = where.model_dump() | {"slurm": slurm, "allow_network": allow_network}
        asked = Asked(texts(measures), code_dev, limits | runs, agent_options)
        return grade(path, _only(read.implementation, only, path), Path(output), asked, progress)
    _refuse({"--measure": measures, "--code-dev": code_dev}, "papers that are to be reproduced")
    agents, chosen = agents_of(**agent_options), _conditions(texts(conditions), is_core=is_core)
    every: Sequence[SuitePaper | Capsule] = read.paper if read else read_capsules(path)
    entries = _only(every, only, path)
    papers = [each for each in entries if isinstance(each, SuitePaper)]
    for each in papers:
        given_references(each)
    backend_for(agents, Layout(Path(output)), progress)  # a mistake here would fail every trial

    with claim(Path(output), None, kind="bench") as layout:
        root, player = layout.root, _same_agents(layout, agents)
        trials = Trials(root, where, agents, options, most, progress)
        scores: dict[Condition, Scores] = {}
        try:
            if capsules:
                found = [each for each in entries if isinstance(each, Capsule)]
                scores = _capsules(found, Path(capsules).resolve(), trials)
            else:
                scores = _papers(papers, chosen, trials, observations)
            stopped = None if scores else WAITING
        except Paused as paused:
            stopped = paused.code
        result = Bench(
            player=player,
            conditions=tuple(_summed(name, scores, trials.made, agents) for name in scores),
            trials=tuple(trials.made),
            findings=tuple(_findings(trials.made, scores)),
            stopped=stopped,
        )
        write_file(root / "bench.json", to_json(result))
        keep_report(root, progress)
        return result


def _refuse(options: Mapping[str, object], kind: str) -> None:
    for name in (name for name, given in options.items() if given):
        raise RraError(f"{name} has no use with {kind}.", hint="See docs/reference/bench.md.")


def _only(entries: Sequence[E], only: Sequence[str], path: Path) -> list[E]:
    for name in set(texts(only)) - (ids := {each.id for each in entries}):
        raise RraError(f"--only: {path} has no {name!r}; {suggestion(name, ids)[:300]}")
    return [each for each in entries if not only or each.id in texts(only)]


def _conditions(names: Sequence[str], *, is_core: bool) -> list[Condition]:
    known: tuple[Condition, ...] = get_args(Condition)
    for name in set(names) - {*known, "all"}:
        raise RraError(f"--condition: there is no {name!r}; {suggestion(name, known)}")
    if is_core and set(names) - {"raw"}:
        raise RraError("A CORE-Bench capsule has no artifact, so its one condition is raw.")
    return [each for each in known if each in (names or known[:2]) or "all" in names]


def _same_agents(layout: Layout, agents: Agents) -> str:
    """Trials by different agents must not be added up."""
    player = ", ".join(agents.models) or (agents.agent or "rules").split()[0].rpartition("/")[2]
    store = layout.record / "player.json"
    earlier = read_saved(store, str) or player
    if earlier != player and any(layout.root.glob("papers/*/*/record/ledger.jsonl")):
        raise RraError(
            f"The trials in {layout.root} were made by {earlier}, and these would be by {player}.",
            hint="Give -o a new folder. A suite can name the artifacts and references here.",
        )
    write_file(store, to_json(player))
    return player


def _papers(
    papers: Sequence[SuitePaper], conditions: Sequence[Condition], trials: Trials, observations: int
) -> dict[Condition, Scores]:
    references = [r for each in papers for r in try_paper(each, conditions, trials, observations)]
    if any(trial.status == "paused" for trial in trials.made):
        return {}
    write_file(trials.root / "references.csv", as_csv(references))
    return {
        condition: score_values(
            {
                (trial.paper, task): value
                for trial in trials.made
                if trial.condition == condition
                for task, value in trial.values.items()
            },
            references,
        )
        for condition in conditions
    }


def _capsules(capsules: Sequence[Capsule], folder: Path, trials: Trials) -> dict[Condition, Scores]:
    reports = trials.root / "reports"
    for capsule in capsules:
        if (folder / capsule.id).is_dir():
            trial = trials.attempt(capsule.id, "raw", handed_capsule(capsule, folder / capsule.id))
        else:
            trial = trials.absent(capsule.id, "raw", f"--capsules has no folder {capsule.id}.")
        answers = Layout(trials.root / trial.folder).record / ANSWERS
        report = read_saved(answers, dict[str, object]) or {}
        for task, question in numeric_questions(capsule).items():
            report |= {question: trial.values[task]} if trial.values.get(task) is not None else {}
        write_file(reports / capsule.id / REPORT, to_json(report))
    if any(trial.status == "paused" for trial in trials.made):
        return {}
    return {"raw": score_capsules(reports, capsules, [each.id for each in capsules])}


def _summed(
    name: Condition, scores: dict[Condition, Scores], trials: Sequence[BenchTrial], agents: Agents
) -> BenchCondition:
    def passing(condition: Condition) -> list[str]:
        tasks = scores.get(condition, scores[name]).tasks
        return [label(task.paper, task.id) for task in tasks if task.status == "reproduced"]

    own = [trial for trial in trials if trial.condition == name]
    usage, times = [each for trial in own for each in trial.usage], [t.seconds for t in own]
    tokens = sum(
        each.input_tokens + each.output_tokens + each.cache_read_tokens + each.cache_write_tokens
        for each in usage
    )
    here, raw = dict.fromkeys(passing(name)), dict.fromkeys(passing("raw"))
    return BenchCondition(
        name=name,
        scores=scores[name],
        tokens=None if agents.agent else tokens,
        cost=None if agents.agent else total_cost(usage),
        seconds=None if None in times else round(sum(filter(None, times)), 2),
        recoveries=tuple(task for task in here if task not in raw),
        reversals=tuple(task for task in raw if task not in here),
    )


def _findings(trials: Sequence[BenchTrial], scores: dict[Condition, Scores]) -> Iterator[Finding]:
    for trial in (each for each in trials if each.status == "failed"):
        message = f"{trial.paper}, {trial.condition} could not start, and fails: {trial.reason}"
        yield Finding(code="trial-failed", severity="warning", message=message)
    yield from dict.fromkeys(finding for each in scores.values() for finding in each.findings)
