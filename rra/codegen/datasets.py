"""The datasets of a blueprint: what may be claimed of one, and which are really there."""

from collections.abc import Iterator, Sequence

from rra.agents.citations import misquoted, place_of
from rra.base.errors import RraError
from rra.base.tree import is_litter, walk
from rra.base.units import listed
from rra.codebase.selection import may_hold_a_key
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Targets
from rra.records.blueprint import Blueprint, DataSource
from rra.records.plan import Data
from rra.records.planchecks import matching

MOST_FILES = 2000


def supplied(ctx: BuildContext) -> list[str]:
    root = ctx.engine.data
    found = walk(root, is_litter) if root.is_dir() else ()
    return sorted(path for path in found if (root / path).is_file() and not may_hold_a_key(path))


def _files(ctx: BuildContext, path: str) -> list[str]:
    full = ctx.engine.data / path
    if full.is_dir():
        return [f"{path}/{name}".removeprefix("./") for name in sorted(walk(full, is_litter))]
    return [path] if full.is_file() else []


def is_missing(ctx: BuildContext, source: DataSource) -> bool:
    if source.origin == "download":
        return not ctx.options.allow_network
    return source.origin == "file" and not all(_files(ctx, path) for path in source.paths)


def missing(ctx: BuildContext, design: Blueprint) -> list[DataSource]:
    return [each for each in design.data if is_missing(ctx, each)]


def has_any(ctx: BuildContext, design: Blueprint) -> bool:
    return not all(is_missing(ctx, each) for each in design.data)


def needs_network(ctx: BuildContext, design: Blueprint) -> bool:
    return ctx.options.allow_network and any(each.origin == "download" for each in design.data)


def waiting(ctx: BuildContext, design: Blueprint) -> list[str]:
    """The experiments that have nothing to measure until missing data comes."""
    absent = missing(ctx, design)
    tasks = {task for each in absent for task in each.tasks}
    return [
        each.id
        for each in design.experiments
        if len(absent) == len(design.data) or (each.tasks and tasks.issuperset(each.tasks))
    ]


def plan_data(ctx: BuildContext, design: Blueprint) -> list[Data]:
    found = {
        name: source.note
        for source in design.data
        if source.origin == "file" and not is_missing(ctx, source)
        for path in source.paths
        for name in _files(ctx, path)
    }
    if len(found) > MOST_FILES:
        raise RraError(
            f"The datasets have {len(found):,} files, and a plan lists at most {MOST_FILES:,}.",
            hint="Put each dataset into one archive in --data, and start in a new folder.",
        )
    root = ctx.engine.data
    return [
        Data(path=name, sha256=ctx.hasher.file((root / name).resolve()), note=note)
        for name, note in found.items()
    ]


def checked(
    ctx: BuildContext, given: Targets, sources: Sequence[DataSource]
) -> tuple[list[DataSource], list[str]]:
    """With the globs of their tasks spelt out; and the reasons to refuse them."""
    ids, refusals, spelt = [task.id for task in given.asked.task], [], []
    for source in sources:
        refusals += [f"data {source.name!r}: {why}" for why in _faults(ctx, given, source)]
        try:
            spelt.append(source.model_copy(update={"tasks": tuple(matching(source.tasks, ids))}))
        except RraError as error:
            refusals.append(f"data {source.name!r}: {error.message}")
    if len({each.name for each in sources}) < len(sources):
        refusals.append("Two datasets have the same name.")
    covered = {task for each in spelt for task in each.tasks}
    if not refusals and (bare := [name for name in ids if name not in covered]):
        refusals.append(f"No dataset is named for these tasks: {listed(bare, 30)}.")
    return spelt, refusals


def _faults(ctx: BuildContext, given: Targets, source: DataSource) -> Iterator[str]:
    if (source.origin == "file") != bool(source.paths):
        yield "paths go with origin file. If it is not here, name the path where it should be put."
    if sum(len(_files(ctx, path)) for path in source.paths) > MOST_FILES:
        yield f"it has over {MOST_FILES} files. Name the path of one archive that holds them."
    if source.origin != "generated":
        return
    quote, required = source.quote or "", " ".join((ctx.options.requirements or "").split())
    if not quote:
        yield (
            "quote the paper's words that say how it is simulated. Made-up data cannot stand in "
            "for a real dataset: give origin file, and its tasks wait for it."
        )
    elif quote not in required and not (given.paper and place_of(given.paper, quote)):
        yield misquoted(quote)
