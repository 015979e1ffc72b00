"""Repair rules: each has a trigger, makes the smallest edit, and says why.

To add one, write a function from a `Case` to a repair or None, and list it in RULES.
"""

from collections.abc import Callable

from rra.pipeline.repairs import (
    absolute_path,
    assumed_gpu,
    fixed_interpreter,
    fixed_seed,
    force_make,
    foreign_setup,
    output_folder,
    own_target,
    own_url,
    r_folders,
    stale_command,
    working_folder,
)
from rra.pipeline.repairs.case import Case
from rra.records.edits import CommandFix, Edit

# Of several rules for one error, the first that applies is tried first.
RULES: tuple[Callable[[Case], Edit | CommandFix | None], ...] = (
    force_make.repair,
    own_target.repair,
    fixed_interpreter.in_scripts,
    fixed_interpreter.in_command,
    foreign_setup.repair,
    foreign_setup.in_command,
    r_folders.own_folder,
    r_folders.authors_folder,
    r_folders.project_root,
    own_url.repair,
    stale_command.repair,
    assumed_gpu.repair,
    absolute_path.repair,
    working_folder.repair,
    output_folder.repair,
    fixed_seed.repair,
)
