"""What the ordinary stages are given: a drafted plan, and the account of how the code was made."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from rra.codegen import datasets
from rra.codegen.research import method_basis
from rra.drafting.selection import Choice
from rra.drafting.sources import claimed_by
from rra.pipeline.context import BuildContext
from rra.pipeline.plan_store import DRAFTED, PlanText
from rra.pipeline.stage_results import CodeAndPaper
from rra.records import plantext
from rra.records.blocked import OPENINGS
from rra.records.blueprint import PlannedExperiment
from rra.records.implementation import Implementation, Writing
from rra.records.paper import Paper
from rra.records.plan import PLACEHOLDER, Experiment, Task, Variant
from rra.records.results import Finding
from rra.references import copied

_SIMULATES = re.compile(r"(?i)simulat|synthe|generat|sampl|draw|random|construct|integrat|toy")


def drafted_tasks(name: str, paper: Paper, state: Writing) -> list[Task]:
    claimed = claimed_by(paper, name, (), Choice(state.tables, state.rows))
    return [
        Task(
            id=claim.id,
            location=claim.location,
            reported=claim.reported,
            dataset=claim.dataset_name,
            metric=claim.metric_name,
            statistic=claim.statistic,
            paper_runs=claim.runs if claim.statistic != "single" else None,
            blocked=OPENINGS["not-planned"],
        )
        for claim in claimed.claims
    ]


def _experiment(planned: PlannedExperiment, *, network: bool) -> dict[str, Any]:
    commands = planned.variant_commands
    variants = [Variant(id=v.id, command=commands[v.id], reason=v.reason) for v in planned.variants]
    return Experiment(
        id=planned.id,
        command=planned.command,
        runs=planned.runs,
        smoke=planned.dry_command,
        network=network,
        variants=tuple(variants),
    ).model_dump(mode="json", exclude_defaults=True)


def drafted_plan(ctx: BuildContext, state: Writing, tasks: list[Task]) -> PlanText:
    tables: dict[str, Any] = {"experiment": [{"id": PLACEHOLDER, "command": "false"}]}
    if design := state.blueprint:
        network = datasets.needs_network(ctx, design)
        tables["experiment"] = [_experiment(each, network=network) for each in design.experiments]
        data = datasets.plan_data(ctx, design)
        tables["data"] = [each.model_dump(exclude_defaults=True) for each in data]
        # The packages are in requirements.txt, so that the code declares them.
        chosen = design.environment.model_dump(mode="json", exclude={"packages"}, exclude_none=True)
        tables |= {"environment": chosen} if chosen else {}
    tables["task"] = [task.model_dump(exclude_defaults=True) for task in tasks]
    text = plantext.document(tables, "Drafted from the paper and the blueprint.")
    return PlanText(text, DRAFTED, None, "rule", "The blueprint or the data changed")


def _research(state: Writing) -> Literal["agreed", "disputed", "unreviewed"]:
    """An objection stands until a later comparison withdraws it."""
    given = [each for each in state.comparisons if each.verdict]
    if given and given[-1].verdict == "update":
        return "disputed"
    return "agreed" if given and given[-1].basis == method_basis(state) else "unreviewed"


def account(ctx: BuildContext, state: Writing) -> Implementation:
    return Implementation(
        mode=state.mode,
        rounds=len(state.rounds),
        failed_rounds=sum(each.status == "failed" for each in state.rounds),
        repairs=state.turns.get("debugger", 0),
        milestones=tuple(state.milestones.values()),
        research=_research(state),
        data=state.design.data,
        missing=tuple(each.name for each in datasets.missing(ctx, state.design)),
        waiting=tuple(datasets.waiting(ctx, state.design)),
        choices=state.choices,
    )


def findings(ctx: BuildContext, given: CodeAndPaper, state: Writing) -> Iterator[Finding]:
    message = (
        "Agents wrote this code from the paper. A verdict is about this reimplementation, and "
        "says nothing of the authors' code."
    )
    yield Finding(code="reimplementation", severity="note", message=message)
    for path in state.by_hand:
        message = f"A person changed {path} while the code was being written."
        yield Finding(code="edited-by-hand", severity="warning", message=message)
    if (research := _research(state)) == "unreviewed":
        message = "The method's code, as it now stands, was not compared with the paper."
        yield Finding(code="method-unreviewed", severity="warning", message=message)
    elif research == "disputed":
        for each in [each for each in state.comparisons if each.verdict][-1].objections:
            message = f"The Research role's objection stands: {each.message}"
            yield Finding(code="method-disputed", severity="error", message=message, path=each.path)
    for milestone in (each for each in state.milestones.values() if each.status != "passed"):
        message = f"The {milestone.stage} milestone was not passed. {' '.join(milestone.faults)}"
        yield Finding(code="milestone-unmet", severity="warning", message=message)
    for source in (each for each in state.design.data if each.origin == "generated"):
        is_said = _SIMULATES.search(source.quote or "")
        doubt = "" if is_said else " Those words do not plainly call for simulated data: read them."
        message = f"The data {source.name} is made by the code, after “{source.quote}”.{doubt}"
        yield Finding(
            code="data-generated", severity="warning" if doubt else "note", message=message
        )
    if given.lineage:
        code = given.raw_code()
        yield from copied(ctx.layout, given.lineage, {p: code.text(p) for p in state.files})
