"""Enter a plan in the ledger, and with an amendment what it changed."""

from collections.abc import Sequence
from typing import Any

from rra.base.files import to_json, write_file
from rra.base.saved import read_saved
from rra.base.units import listed
from rra.execution.ledger import now
from rra.pipeline.context import BuildContext
from rra.pipeline.plan_store import PlanVersion
from rra.records.ledger import Maker, PlanEntry, RunEntry
from rra.records.plan import Plan

_NO_REASON = "No reason was given"
_CHANGED = ". Changed: "


def freeze_all(ctx: BuildContext, steps: Sequence[PlanVersion]) -> None:
    """A plan and its amendments. Those that the ledger already ends in are not entered again."""
    entries = ctx.ledger.plans
    # A rule's later amendment of these, such as a fixed command, does not undo them.
    start = max((n for n, entry in enumerate(entries) if entry.maker != "rule"), default=0)
    in_force = {entry.plan_sha256 for entry in entries[start:]}
    done = max((n for n, step in enumerate(steps, 1) if step.plan.sha256 in in_force), default=0)
    for step in steps[done:]:
        freeze(ctx, step.plan, step.maker, step.why)


def freeze(ctx: BuildContext, plan: Plan, maker: Maker, why: str | None) -> None:
    ledger, plans = ctx.ledger, ctx.layout.record / "plans"
    last = ledger.plans[-1].plan_sha256 if ledger.plans else None
    if last == plan.sha256:
        return
    stated = plan.model_dump(mode="json", exclude_defaults=True)
    write_file(plans / f"{plan.sha256}.json", to_json(stated))
    reason = "The plan was frozen."
    if last:
        changes = _changes(read_saved(plans / f"{last}.json", dict[str, Any]) or {}, stated)
        why = (why or _NO_REASON).rstrip(".")
        reason = f"{why}{_CHANGED}{'; '.join(changes) or 'the order of entries'}."
    seen = ctx.has_results
    ledger.append(
        PlanEntry(
            started=now(), plan_sha256=plan.sha256, maker=maker, reason=reason, after_results=seen
        )
    )


def changes_since(ctx: BuildContext, run: RunEntry, plan: Plan) -> list[str]:
    """What differs from the plan of that run, in the keys that decide how it goes."""
    path = ctx.layout.record / "plans" / f"{run.plan_sha256}.json"
    old, new = read_saved(path, dict[str, Any]), plan.model_dump(mode="json", exclude_defaults=True)
    if not old:
        return []
    if run.experiment not in plan.experiments:
        commands = dict.fromkeys(each.line for each in plan.covering)
        return [f"in place of {run.command} it runs {listed([*commands], 2)}"]

    def deciding(stated: dict[str, Any]) -> dict[str, Any]:
        own: dict[str, Any] = {e["id"]: e for e in stated["experiment"]}.get(run.experiment, {})
        data = [{"id": each["path"], **each} for each in stated.get("data", ())]
        return own | {"data": data, "environment": stated.get("environment", {})}

    return _changes(deciding(old), deciding(new))


def reason_after(ctx: BuildContext, run: RunEntry) -> str:
    """That of the first amendment after the run. Empty if none was given."""
    later = (each for each in ctx.ledger.plans if each.started > run.ended)
    why = next((each.reason.partition(_CHANGED)[0] for each in later), _NO_REASON)
    return "" if why == _NO_REASON else f"{why}."


def _changes(before: Any, after: Any, place: str = "") -> list[str]:
    """Each key that differs, with both values."""

    def keyed(value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return {str(item.get("id", number)): item for number, item in enumerate(value, 1)}
        return value

    if isinstance(before or after, list) and isinstance(keyed(before or after), dict):
        before, after = before or [], after or []  # the first entries, or the last, are named too
    old, new = keyed(before), keyed(after)
    if isinstance(old, dict) and isinstance(new, dict):
        keys = dict.fromkeys([*old, *new])
        return [c for k in keys for c in _changes(old.get(k), new.get(k), f"{place} {k}".strip())]
    if old == new:
        return []
    if isinstance(old, dict) or isinstance(new, dict):
        return [f"{place} {'removed' if new is None else 'added'}"]
    old, new = ("its default" if value is None else value for value in (old, new))
    return [f"{place} from {old} to {new}"]
