"""The checks of `rra check`, in one list. Those against the paper are in `paper`."""

from collections.abc import Callable, Iterator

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


def static_findings(context: CheckContext) -> Iterator[Finding]:
    declared = DeclaredPackages(context)
    for found in (
        *(each for module in context.modules for check in _OF_A_MODULE for each in check(module)),
        *(each for check in _OF_THE_CODE for each in check(context)),
        *(each for check in _OF_DEPENDENCIES for each in check(declared)),
    ):
        # An error is what surely breaks a run.
        if found.severity == "error" and context.is_unreached(found.path or "", found.line or 0):
            found = found.model_copy(update={"severity": "warning"})
        yield found
