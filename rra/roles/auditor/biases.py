"""Leads from `rra check`'s rules: evaluation that is known to bias a number."""

from collections.abc import Callable, Iterator

from rra.codebase.checks.module import Module
from rra.codebase.checks.protocol import best_of_test, dropped_rows
from rra.records.audit import Violation
from rra.records.results import Finding
from rra.roles.auditor.dossier import Dossier
from rra.roles.auditor.leads import Lead

_CHECKS: dict[Violation, Callable[[Module], Iterator[Finding]]] = {
    "selected": best_of_test,
    "operand": dropped_rows,
}


def biases(dossier: Dossier, module: Module) -> Iterator[Lead]:
    for violation, check in _CHECKS.items():
        for found in check(module):
            line = None if module.notebook else found.line
            yield Lead(found.code, violation, found.message, (dossier.in_src(module.path), line))
