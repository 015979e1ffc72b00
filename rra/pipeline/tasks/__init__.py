"""Each role as a part for an agent: what is open, the facts of its brief, and its answer.

A part is imported when first used, so a build with no agent loads none, nor their tools.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rra.bench.reporter_task import ReporterPart as ReporterPart
    from rra.pipeline.tasks.aligner import AlignerPart as AlignerPart
    from rra.pipeline.tasks.builder import BuilderPart as BuilderPart
    from rra.pipeline.tasks.distiller import DistillerPart as DistillerPart
    from rra.pipeline.tasks.intake import IntakePart as IntakePart
    from rra.pipeline.tasks.packager import PackagerPart as PackagerPart
    from rra.pipeline.tasks.planner import PlannerPart as PlannerPart
    from rra.pipeline.tasks.reproducer import ReproducerPart as ReproducerPart
    from rra.pipeline.tasks.reviewer import ReviewerPart as ReviewerPart
else:

    def __getattr__(name: str) -> object:
        if not name.endswith("Part"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "ReporterPart":
            return import_module("rra.bench.reporter_task").ReporterPart
        return getattr(import_module(f"{__name__}.{name.removesuffix('Part').lower()}"), name)
