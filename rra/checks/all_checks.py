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
    parsing,
    paths,
    prompts,
    protocol,
    seeds,
    shell,
)
from rra.checks.code.context import CheckContext
from rra.checks.dependencies import imports, packages, pins, requirements
from rra.checks.dependencies.declared import Declared
from rra.codebase.python.module import Module
from rra.records.results import Finding

_OF_A_MODULE: tuple[Callable[[Module], Iterator[Finding]], ...] = (
    devices.fixed_gpus,
    notebooks.notebook_faults,
    notebooks.colab_ties,
    prompts.prompts,
    prompts.forced_backends,
    seeds.unsteady_kernels,
    order.directory_orders,
    protocol.best_of_test,
    protocol.dropped_rows,
    protocol.spread_formulas,
    commands.bool_flags,
)
_OF_THE_CODE: tuple[Callable[[CheckContext], Iterator[Finding]], ...] = (
    parsing.syntax_faults,
    paths.authors_paths,
    paths.paths_in_scripts,
    paths.own_urls,
    folders.relative_paths,
    loaded.loaded_results,
    files.false_files,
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
_OF_DEPENDENCIES: tuple[Callable[[Declared], Iterator[Finding]], ...] = (
    requirements.list_faults,
    requirements.build_imports,
    pins.disagreements,
    pins.conflicts,
    pins.wheelless,
    pins.old_cuda,
    pins.removed_names,
    imports.unmet_imports,
    packages.backends,
    packages.namesakes,
    packages.plain_opencv,
    packages.system_libraries,
)


def static_findings(subject: CheckContext) -> Iterator[Finding]:
    declared = Declared(subject)
    for found in (
        *(each for module in subject.modules for check in _OF_A_MODULE for each in check(module)),
        *(each for check in _OF_THE_CODE for each in check(subject)),
        *(each for check in _OF_DEPENDENCIES for each in check(declared)),
    ):
        # An error is what surely breaks a run.
        if found.severity == "error" and subject.is_idle(found.path or "", found.line or 0):
            found = found.model_copy(update={"severity": "warning"})
        yield found
