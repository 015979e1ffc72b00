"""`--env-from`: read the environments in which the code worked, and remember what they held."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.saved import read_saved
from rra.environment.existing.recipe import Selection
from rra.environment.existing.snapshot import Snapshot
from rra.execution.indexes.pages import File
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import CodeAndPaper, Inputs
from rra.records.plan import Overrides, Plan

_KEPT = "env-from.json"


def env_from_faults(ctx: BuildContext, plan: Plan | None, own: Sequence[Path]) -> list[str]:
    """All that keeps them from being locked, each with its fix. It installs and runs nothing.

    `own` are the study's folders: CODE, and the working copy. Empty without the option.
    """
    if not ctx.options.env_from:
        return []
    snapshot, faults = _read(ctx, own)
    faults += Selection(snapshot, plan.environment if plan else Overrides()).faults()
    return [f"--env-from: {fault}" for fault in faults]


def with_env_from(ctx: BuildContext, source: CodeAndPaper, own: Sequence[Path]) -> CodeAndPaper:
    """Without the option, what an earlier build read. Raises RraError."""
    if not ctx.options.env_from:
        hint = "Give --env-from again."
        return replace(source, snapshot=read_saved(ctx.layout.record / _KEPT, Snapshot, hint))
    snapshot, faults = _read(ctx, own)
    if faults:
        refuse([*faults, *Selection(snapshot, Overrides()).faults()])
    return replace(source, snapshot=snapshot)


def keep_env_from(ctx: BuildContext, inputs: Inputs) -> None:
    """The plan can answer a package's fault, so this comes once it is known. Raises RraError."""
    if ctx.options.env_from and inputs.snapshot:
        if faults := Selection(inputs.snapshot, inputs.plans.plan.environment).faults():
            refuse(faults)
        write_file(ctx.layout.record / _KEPT, to_json(inputs.snapshot))


def refuse(faults: Sequence[str]) -> NoReturn:
    listing = "".join(f"\n- {fault}" for fault in faults)
    raise RraError(f"The environment of --env-from cannot be locked:{listing}")


def _read(ctx: BuildContext, own: Sequence[Path]) -> tuple[Snapshot, list[str]]:
    from rra.environment.existing.reader import read_environments  # most builds need none of it
    from rra.execution.indexes.client import Unreachable

    def files_of(name: str) -> list[File]:
        with suppress(Unreachable):
            return ctx.engine.index.client.files(name)
        return []

    return read_environments(ctx.options.env_from, [*own, ctx.layout.raw], ctx.layout, files_of)
