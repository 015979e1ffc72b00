"""Which value a plan uses where the paper and the code disagree."""

import re
from collections.abc import Sequence

from rra.checks.alignment import Alignment, align, following
from rra.codebase.revision import Revision
from rra.records.paper import Paper
from rra.records.plan import Ambiguity, Experiment, Plan, Task, Variant

CODE_VARIANT = "code-settings"


def about(tasks: Sequence[Task]) -> list[str]:
    """The labels that say which dataset and method these tasks are of."""
    places = (re.sub(r" \([^()]*\)$", "", task.location or "").split(", ")[1:] for task in tasks)
    labels = [*(task.dataset for task in tasks), *(label for place in places for label in place)]
    return list(dict.fromkeys(filter(None, labels)))


def is_varied(each: Alignment, experiment: Experiment, plan: Plan) -> bool:
    """Whether a grid sets this value at some points only, as in an ablation or a sweep."""

    def sets(one: Experiment) -> bool:
        values = one.point.at.values() if one.point else ()
        return any(each.code_value in re.split(r"[\s=]+", str(value)) for value in values)

    points = (one for one in plan.experiment if one.launcher_id == experiment.launcher_id)
    return each.finding.code == "contradiction" and sets(experiment) and not all(map(sets, points))


def conflict(each: Alignment, name: str, tasks: Sequence[str], *, is_followed: bool) -> Ambiguity:
    finding = each.finding
    return Ambiguity(
        id=re.sub(r"[^\w.]+", "-", f"{name}-{each.setting}"),
        type="conflict",
        location=f"{finding.paper_place}; {finding.place}",
        gap=f"The paper's {each.setting} is {each.paper_value}; the code's is {each.code_value}",
        resolution=(
            f"A flag sets the paper's value, and the variant {CODE_VARIANT} keeps the code's"
            if is_followed
            else "No flag surely sets it, so the code is left as it is"
        ),
        reason=f"The paper says: “{finding.quote}”",
        tasks=tuple(tasks),
        follows="paper" if is_followed else "code",
    )


def following_paper(paper: Paper, code: Revision, plan: Plan) -> Plan:
    """A person's plan, with the paper's value for each default that it leaves undecided."""
    experiments, ambiguities = [], list(plan.ambiguity)
    for experiment in plan.experiment:
        tasks = plan.tasks_of(experiment)
        ids = [task.id for task in tasks]
        is_decided = any(
            a.follows and (not a.tasks or set(a.tasks) & set(ids)) for a in plan.ambiguity
        )
        is_decided |= any(variant.id == CODE_VARIANT for variant in experiment.variants)
        found = [] if is_decided else align(paper, code, experiment, about=about(tasks))
        # What the command sets explicitly is its author's decision.
        given = set(re.findall(r"\S+", experiment.line))
        unset = [each for each in found if each.command and given <= set(each.command.split())]
        if command := following(code, experiment, unset):
            experiment = with_code_variant(experiment, command)
            ambiguities += [conflict(each, experiment.id, ids, is_followed=True) for each in unset]
        experiments.append(experiment)
    return plan.altered(
        experiment=experiments, ambiguity=list({a.id: a for a in ambiguities}.values())
    )


def with_code_variant(experiment: Experiment, command: str) -> Experiment:
    reason = "The code's own settings, where they differ from the paper's."
    variant = Variant(id=CODE_VARIANT, command=experiment.line, reason=reason)
    return experiment.model_copy(
        update={"command": command, "variants": (*experiment.variants, variant)}
    )
