"""What each condition hands to its trial, out of an artifact's four components."""

from dataclasses import dataclass
from pathlib import Path

from rra.artifact.documents import CHANGE_LOG, GUIDE, documents
from rra.artifact.redact import withheld
from rra.base.files import read_text
from rra.records import plantext
from rra.records.bench import Condition, Handoff, SuitePaper
from rra.records.blocked import OPENINGS
from rra.records.expansion.compact import flat
from rra.records.manifest import Manifest
from rra.records.plan import Overrides, Plan, Task
from rra.verdict.scoring.corebench import Capsule

_COMPONENTS = frozenset(["code", "environment", "launchers", "guide"])
_IDENTITY = {"id", "dataset", "metric", "location", "reported", "statistic", "ddof", "paper_runs"}


@dataclass(frozen=True)
class Handed:
    code: str
    handoff: Handoff
    ref: str | None = None
    paper: str | None = None
    plan: str | None = None  # its text
    requirements: str | None = None


def handed(paper: SuitePaper, artifact: Path, manifest: Manifest, condition: Condition) -> Handed:
    has = frozenset() if condition == "raw" else _COMPONENTS - {condition.removeprefix("no-")}
    environment = manifest.environment if "environment" in has else None
    pages = documents(withheld(manifest)) if "guide" in has else {}
    locks = [
        path for path in manifest.files if path.startswith("setup/") and path.endswith(".lock")
    ]
    unrouted = (
        Task(**task.model_dump(include=_IDENTITY), blocked=OPENINGS["not-planned"])
        for task in manifest.plan.task
    )
    handoff = Handoff(
        tasks=() if "launchers" in has else tuple(unrouted),
        hidden=("rra.toml",),  # a plan in the code would be launchers by another name
        date=manifest.source.date,
        recipe=environment.recipe if environment else None,
        locks={path: read_text(artifact / path) for path in locks if environment},
        pages={name: pages[name].decode() for name in (GUIDE, CHANGE_LOG) if pages},
    )
    plan = _launchers(manifest.plan) if "launchers" in has else None
    code, ref = (str(artifact / "src"), None) if "code" in has else (paper.code, paper.ref)
    return Handed(code, handoff, ref, paper.paper, plan)


def _launchers(plan: Plan) -> str:
    """Commands, data and extractors. Edits, versions and reasons are the other components."""
    experiments = [each.model_copy(update={"variants": ()}) for each in plan.experiment]
    bare = plan.altered(experiment=experiments, file=(), environment=Overrides(), ambiguity=())
    return plantext.document(flat(bare))


def numeric_questions(capsule: Capsule) -> dict[str, str]:
    """By the id of the task that answers each."""
    return {
        f"q{number}": question
        for number, question in enumerate(capsule.questions, 1)
        if isinstance(capsule.references[0][question], int | float)
    }


def handed_capsule(capsule: Capsule, folder: Path) -> Handed:
    numeric = numeric_questions(capsule)
    texts = tuple(each for each in capsule.questions if each not in numeric.values())
    tasks = (
        Task(id=name, metric=question, blocked=OPENINGS["not-planned"])
        for name, question in numeric.items()
    )
    said = capsule.prompt
    if texts:
        said += "\n\nThe output must also answer these, which are not tasks:\n" + "\n".join(texts)
    handoff = Handoff(tasks=tuple(tasks), questions=texts, hidden=("results/", "rra.toml"))
    return Handed(str(folder), handoff, requirements=said)
