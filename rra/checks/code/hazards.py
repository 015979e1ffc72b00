"""Lines of code that can stall a run, or change its result with no error."""

from collections.abc import Iterable, Iterator

from rra.checks.code.order import listings
from rra.checks.code.paths import absolute_paths
from rra.checks.code.prompts import forced_backends, prompts
from rra.codebase.languages import modules_of
from rra.codebase.revision import Revision
from rra.records.results import Finding, Severity

# A run that fails shows that by itself, so what can only fail loudly is a note.
_IN_A_BUILD: dict[str, Severity] = {
    "interactive-prompt": "note",
    "absolute-path": "note",
    "forced-backend": "warning",
    "directory-order": "warning",
}


def hazards(code: Revision, paths: Iterable[str]) -> Iterator[Finding]:
    """For a build: the first of each kind in each file, by the rules that `check` uses."""
    for module in modules_of(code, paths):
        unordered = (found for _, found in listings(module))
        first: dict[str, Finding] = {}
        for found in (
            *prompts(module),
            *absolute_paths(module),
            *forced_backends(module),
            *unordered,
        ):
            first.setdefault(found.code, found)
        for found in first.values():
            message = f"{found.message} {found.mend}"
            yield found.model_copy(
                update={"severity": _IN_A_BUILD[found.code], "message": message, "mend": None}
            )
