"""`[[pitfall]]`: obstacles that were met outside the build, in the words of whoever met them."""

from collections.abc import Iterator

from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Inputs, Measured
from rra.records.manifest import Pitfall
from rra.records.planfile import read_toml
from rra.records.results import Finding
from rra.records.written import PlanPitfall


def _entries(given: Inputs) -> list[PlanPitfall] | None:
    """They are no part of the frozen plan, so to add one amends nothing."""
    entries = read_toml(given.plans.chosen.text, "").get("pitfall")
    return None if entries is None else [*map(PlanPitfall.model_validate, entries)]


def stated_pitfalls(given: Inputs) -> Iterator[Pitfall]:
    for number, each in enumerate(_entries(given) or (), 1):
        yield Pitfall(**each.model_dump(), source=f"pitfall:{number}", basis="reported")


def ask_for_pitfalls(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    if given.hand_in and _entries(given) is None:
        message = (
            "rra did not see the obstacles in your own shell, such as a version that did not "
            "work. Add each as a [[pitfall]] with symptom, cause and fix, the main one first, and "
            "build again; no run is repeated. If there was none, begin the plan with pitfall = []."
        )
        yield Finding(code="pitfalls-unstated", severity="note", message=message)
