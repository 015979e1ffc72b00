"""Suspicions from `rra check`'s rules: evaluation that is known to bias a number."""

from collections.abc import Callable, Iterator

from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import SuspectedViolation
from rra.checks.code.protocol import best_of_test, dropped_rows
from rra.codebase.python.module import Module
from rra.records.audit import Violation
from rra.records.results import Finding

_CHECKS: dict[Violation, Callable[[Module], Iterator[Finding]]] = {
    "selected": best_of_test,
    "operand": dropped_rows,
}


def biases(stored: StoredBuild, module: Module) -> Iterator[SuspectedViolation]:
    for violation, check in _CHECKS.items():
        for found in check(module):
            line = None if module.notebook else found.line
            yield SuspectedViolation(
                found.code, violation, found.message, (stored.in_src(module.path), line)
            )
