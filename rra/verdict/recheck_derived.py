"""Check stated formulas, claims and figures against the results that they are made from."""

from collections.abc import Iterator

from rra.records.plan import Plan
from rra.records.results import Results
from rra.verdict.claims import claims_of
from rra.verdict.formulas import with_formulas
from rra.verdict.judge import Judge
from rra.verdict.recount import COMPUTED, agree

_OF_FORMULA = (*COMPUTED, "values", "spreads", "operands", "rests_on", "doubts")
_OF_CLAIM = ("status", "measured", "operands", "rests_on", "doubts")


def derived_faults(
    plan: Plan, judge: Judge, stated: Results, observed: Results | None
) -> Iterator[tuple[str | None, str]]:
    """Each with its task, if it is about one. `observed` is the artifact's, for a later run."""
    if plan.formulas.faults:
        return
    first = {each.id: each for each in observed.tasks} if observed else None
    planned = [each for each in stated.tasks if each.id in plan.tasks]
    try:
        tasks = with_formulas(plan, judge, planned, first)
        claims = claims_of(plan, tasks)
    except (ArithmeticError, ValueError):
        yield None, "The stated values are too large to compute with"
        return
    for result, due in zip(planned, tasks, strict=True):
        if result is due:
            continue
        names = [n for n in _OF_FORMULA if not agree(getattr(result, n), getattr(due, n))]
        for name in names[:1]:
            said = f"Its {name} is {getattr(result, name)}"
            yield result.id, f"{said}, but its operands give {getattr(due, name)}"
        if result.evidence != due.evidence:
            yield result.id, "It does not cite the lines that its operands do"
    if [each.id for each in stated.claims] != [each.id for each in claims]:
        yield None, "The claims differ from the plan's"
        return
    for claim, judged in zip(stated.claims, claims, strict=True):
        for name in [n for n in _OF_CLAIM if getattr(claim, n) != getattr(judged, n)][:1]:
            said = f"The claim {claim.id}: its {name} is {getattr(claim, name)}"
            yield None, f"{said}, but its operands give {getattr(judged, name)}"
    yield from ((None, fault) for fault in _figure_faults(plan, stated))


def _figure_faults(plan: Plan, stated: Results) -> Iterator[str]:
    ended = {each.id: each for each in stated.experiments}
    planned = [each for each in plan.figure if plan.experiment_id(each) in ended]
    if [each.id for each in stated.figures] != [each.id for each in planned]:
        yield "The figures differ from the plan's"
        return
    for figure, result in zip(planned, stated.figures, strict=True):
        end = ended[plan.experiment_id(figure)]
        is_drawn = end.status == "completed" and result.run in end.runs[:1] and result.files
        if result.status == "made" and not is_drawn:
            yield f"The figure {figure.id} is stated as made, but no completed run wrote it"
