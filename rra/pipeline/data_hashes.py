"""Give a plan's data the hashes that it leaves out: those that the first build found."""

from dataclasses import replace

from rra.base.files import to_json, write_file
from rra.base.record import Sha256
from rra.base.saved import read_saved
from rra.environment.data import data_hashes
from rra.pipeline.context import BuildContext
from rra.pipeline.plan_store import PlanVersion
from rra.pipeline.stage_results import Planned


def with_data_hashes(ctx: BuildContext, given: Planned) -> Planned:
    unhashed = [data for data in given.plan.data if not data.sha256]
    if not unhashed:
        return given
    store = ctx.layout.record / "data-hashes.json"
    known = read_saved(store, dict[str, Sha256]) or {}
    if new := [data for data in unhashed if data.path not in known]:
        known |= data_hashes(ctx.engine, new)
        write_file(store, to_json(known))
    entries = [
        data.model_copy(update={"sha256": data.sha256 or known.get(data.path)})
        for data in given.plan.data
    ]
    plan = given.plan.altered(data=entries)
    version = PlanVersion(plan, "rule", "The data's hash was recorded")
    return replace(given, plan=plan, versions=[*given.versions, version])
