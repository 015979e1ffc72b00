"""Turn research code into a refined reproducible artifact.

The names in `__all__` are the public API. Each is imported when first used, to keep start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rra.api.audit import audit
    from rra.api.build import build
    from rra.api.check import check
    from rra.api.implement import implement
    from rra.api.run import run
    from rra.api.score import score
    from rra.api.validate import validate
    from rra.base.errors import RraError
    from rra.base.progress import Progress
    from rra.records.audit import Audit, AuditFinding, TaskAudit
    from rra.records.checked import Checked, Silenced
    from rra.records.results import (
        Evidence,
        ExperimentResult,
        Finding,
        Results,
        TaskResult,
        Validation,
        VariantResult,
    )
    from rra.records.scores import PaperScore, Rate, Scores, TaskScore, UnscoredResult
    from rra.records.usage import RoleUsage

__all__ = [
    "Audit",
    "AuditFinding",
    "Checked",
    "Evidence",
    "ExperimentResult",
    "Finding",
    "PaperScore",
    "Progress",
    "Rate",
    "Results",
    "RoleUsage",
    "RraError",
    "Scores",
    "Silenced",
    "TaskAudit",
    "TaskResult",
    "TaskScore",
    "UnscoredResult",
    "Validation",
    "VariantResult",
    "audit",
    "build",
    "check",
    "implement",
    "run",
    "score",
    "validate",
]

_HOMES = {
    "audit": "api.audit",
    **dict.fromkeys(("Audit", "AuditFinding", "TaskAudit"), "records.audit"),
    "build": "api.build",
    "check": "api.check",
    "implement": "api.implement",
    "run": "api.run",
    "Checked": "records.checked",
    "Silenced": "records.checked",
    "score": "api.score",
    **dict.fromkeys(
        ("PaperScore", "Rate", "Scores", "TaskScore", "UnscoredResult"), "records.scores"
    ),
    "validate": "api.validate",
    "RraError": "base.errors",
    "RoleUsage": "records.usage",
    "Progress": "base.progress",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rra' has no attribute {name!r}")
    return getattr(import_module(f"rra.{_HOMES.get(name, 'records.results')}"), name)
