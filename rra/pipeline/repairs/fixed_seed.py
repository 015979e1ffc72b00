"""Repair rule: where the plan asks for several runs and the code takes no seed, it gets one.

A command that does pass a seed is left alone: why that seed has no effect is for a person to say.
"""

import re

from rra.pipeline.repairs.case import Case
from rra.records.edits import SEED_VARIABLE, Edit

_FIXED = (
    r"(?P<head>\b(?:(?:\w*_)?seed(?:_all|_everything)?|default_rng|RandomState|Random|PRNGKey)\(\s*"
    r"|\brandom_state\s*=\s*"
    r"|^\s*(?i:(?:random_|rng_)?seed)\s*=\s*{flag})(?P<seed>\d+)(?=\s*(?:[,)#]|$))"
)
_FLAG = r"""|["']--seed["'].*\bdefault\s*=\s*"""


def repair(case: Case) -> Edit | None:
    from rra.codebase.parameters import interface_of

    if not case.runs_alike or case.experiment.takes_seed:
        return None
    lines = [line for path in case.python() for line in case.code.text(path).split("\n")]
    flags = interface_of(case.code, case.experiment).parameters
    is_idle = any("--seed" in each.flags and not each.used for each in flags)
    fixed = _FIXED.format(flag="" if is_idle else _FLAG)
    seeds = {found["seed"] for line in lines for found in re.finditer(fixed, line.split("#")[0])}
    if len(seeds) != 1:  # with two, one may fix the data and must stay
        return None
    new = rf'\g<head>int(__import__("os").environ.get("{SEED_VARIABLE}", \g<seed>))'
    return Edit(
        section="correctness",
        reason=f"The seed was fixed at {min(seeds)} in the code. It now comes from the launcher, "
        f"through {SEED_VARIABLE}.",
        trigger=f"All runs of {case.experiment.id} gave the same value (seed-ignored).",
        moves_results=True,
        replacements=case.rewrite(case.python(), fixed, new),
    )
