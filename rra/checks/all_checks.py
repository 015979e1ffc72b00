"""The checks of `rra check`, in one list. Those against the paper are in `paper`."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy

from rra.checks.code import (
    commands,
    devices,
    files,
    folders,
    loaded,
    notebooks,
    order,
    paths,
    prompts,
    protocol,
    seeds,
    shell,
    syntax_errors,
)
from rra.checks.code.context import CheckContext
from rra.checks.dependencies import imports, packages, pins, requirements
from rra.checks.dependencies.declared import DeclaredPackages
from rra.codebase.python.module import Module
from rra.records.results import Finding

_OF_A_MODULE: tuple[Callable[[Module], Iterator[Finding]], ...] = (
    devices.fixed_gpus,
    notebooks.notebook_faults,
    notebooks.colab_imports,
    prompts.prompts,
    prompts.forced_backends,
    seeds.nondeterministic_kernels,
    order.directory_orders,
    protocol.best_of_test,
    protocol.dropped_rows,
    protocol.spread_formulas,
    commands.bool_flags,
)
_OF_THE_CODE: tuple[Callable[[CheckContext], Iterator[Finding]], ...] = (
    syntax_errors.syntax_faults,
    paths.authors_paths,
    paths.paths_in_scripts,
    paths.own_urls,
    folders.relative_paths,
    loaded.loaded_results,
    files.placeholder_files,
    files.unfetched_parts,
    devices.assumed_gpus,
    devices.gpus_in_commands,
    prompts.plot_windows,
    prompts.tracker_logins,
    shell.shell_faults,
    seeds.ignored_seeds,
    seeds.unseeded,
    order.set_orders,
    commands.stale_commands,
    commands.absent_modules,
)
_OF_DEPENDENCIES: tuple[Callable[[DeclaredPackages], Iterator[Finding]], ...] = (
    requirements.list_faults,
    requirements.build_imports,
    pins.disagreements,
    pins.conflicts,
    pins.missing_wheels,
    pins.old_cuda,
    pins.removed_names,
    imports.unmet_imports,
    packages.backends,
    packages.wrong_packages,
    packages.plain_opencv,
    packages.system_libraries,
)
# These need no other file's syntax, so code that is too large for memory gets them too.
_OF_A_PART: tuple[Callable[[CheckContext], Iterator[Finding]], ...] = (
    syntax_errors.syntax_faults,
    paths.authors_paths,
    paths.own_urls,
    order.set_orders,
)
_OF_A_PARTS_DEPENDENCIES: tuple[Callable[[DeclaredPackages], Iterator[Finding]], ...] = (
    pins.removed_names,
    imports.unmet_imports,
    packages.plain_opencv,
)
_SAID_ONCE = ("undeclared-dependency", "python-2")


def static_findings(context: CheckContext) -> Iterator[Finding]:
    declared = DeclaredPackages(context)
    findings = list(_findings(declared, _OF_THE_CODE, _OF_DEPENDENCIES))
    for part in context.parts():
        of_part = copy(declared)
        of_part.context = part
        said = {(each.code, each.message) for each in findings if each.code in _SAID_ONCE}
        more = _findings(of_part, _OF_A_PART, _OF_A_PARTS_DEPENDENCIES)
        findings += [each for each in more if (each.code, each.message) not in said]
    for found in findings:
        # An error is what surely breaks a run.
        if found.severity == "error" and context.is_unreached(found.path or "", found.line or 0):
            found = found.model_copy(update={"severity": "warning"})
        yield found


def _findings(
    declared: DeclaredPackages,
    of_code: Iterable[Callable[[CheckContext], Iterator[Finding]]],
    of_dependencies: Iterable[Callable[[DeclaredPackages], Iterator[Finding]]],
) -> Iterator[Finding]:
    context = declared.context
    yield from (each for m in context.modules for check in _OF_A_MODULE for each in check(m))
    yield from (each for check in of_code for each in check(context))
    yield from (each for check in of_dependencies for each in check(declared))
