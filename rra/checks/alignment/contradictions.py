"""A stated number against the one number that the code has under the same name.

A build follows the paper where a flag settles a contradiction, so nothing is reported in doubt.
"""

import math
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rra.checks.alignment.alignment import Alignment, finding, shown
from rra.checks.alignment.elsewhere import Elsewhere
from rra.checks.alignment.names import IDENTIFIERS
from rra.checks.alignment.scope import CommandScope
from rra.checks.alignment.settings import Stated
from rra.checks.alignment.values import Site, Values

_ONLY_USES = re.compile(r"(?i)(?!.*train)(?:eval|test|infer|predict|demo|plot|visuali|generate)")
_SHARED_OUT = re.compile(r"(?i)\b(?:[GT]PUs?|devices?|nodes|workers|total|global|accumulat\w+)\b")


class ScriptRun(NamedTuple):
    """One script under one command."""

    values: Values
    scope: CommandScope


def contradictions(
    stated: Sequence[Stated], runs: Sequence[ScriptRun], elsewhere: Elsewhere, *, is_chosen: bool
) -> Iterator[Alignment]:
    """`is_chosen`: the commands are known to be the paper's, not merely found in the code."""
    runs = [r for r in runs if not _ONLY_USES.match(posixpath.basename(r.values.program.script))]
    for setting in IDENTIFIERS:
        said = [s for s in stated if s.name == setting and s.value is not True and not s.search]
        having = [run for run in runs if said and run.values.sites(setting)]
        bound: dict[Stated, list[ScriptRun]] = {}
        for run in having:
            if target := _binding(said, run):
                bound.setdefault(target, []).append(run)
        for target, held in bound.items():
            if any(run.scope.fits(target) and _has(run, target) for run in having):
                continue
            sites = [_differing_site(target, run, is_chosen) for run in held]
            site = sites[0]
            if not site or any(not each or each.value != site.value for each in sites):
                continue
            # With other experiments about, only a sentence that names this one is surely of it.
            others = elsewhere.values(setting)
            is_named = held[0].scope.names(target)
            if not any(_same(target.value, v) for v in others) and (is_named or not others):
                yield _contradiction(target, site, held[0].values)


def _binding(said: Sequence[Stated], run: ScriptRun) -> Stated | None:
    """The statement that holds for this command, if the paper leaves no choice."""
    scope = run.scope
    fitting = [each for each in said if each.is_own and scope.fits(each)]
    target = max(fitting, key=scope.names, default=None)
    if not target or target.bound or len(target.values) > 1:
        return None
    named = scope.names(target)
    rivals = [each for each in said if scope.names(each) >= named]
    if any(each.values != target.values for each in rivals if each.is_own):
        return None
    if target.name == "batch size" and _SHARED_OUT.search(f"{target.quote} {target.table}"):
        return None
    # The command may be that of an ablation or a baseline, whose value the paper gives too.
    return None if any(_has(run, each) for each in rivals) else target


def _has(run: ScriptRun, stated: Stated) -> bool:
    return any(
        _same(v, site.value) for site in run.values.sites(stated.name) for v in stated.values
    )


def _differing_site(stated: Stated, run: ScriptRun, is_chosen: bool) -> Site | None:
    if not (site := run.values.certain(stated.name)):
        return None
    if not is_chosen and site.parameter and _same(stated.value, site.parameter.default):
        return None  # the command is a quick trial, or shows how a flag is used
    is_share_kept = stated.name == "dropout" and _same(1 - stated.value, site.value)
    return None if is_share_kept or float(str(site.value)) < 0 else site


def _same(stated: float, value: object) -> bool:
    return isinstance(value, int | float) and math.isclose(stated, value, rel_tol=1e-6)


def _contradiction(stated: Stated, site: Site, values: Values) -> Alignment:
    interface, parameter, setting = values.interface, site.parameter, stated.name
    paper_value, code_value = shown(stated.value), shown(site.value)
    command = _following(stated, site, values)
    has = f"the code uses {code_value}" + (f" ({parameter.spelling})" if parameter else "")
    if parameter and interface.given(parameter):
        line = f"`{' '.join(interface.command.split())}`" if interface.editable else "the command"
        has = f"{line} sets {code_value}"
    scope = f" for {', '.join(stated.scope)}" if stated.groups else ""
    where = f" ({stated.table})" if stated.table else scope
    title = f"the number of {setting}" if setting.endswith("s") else f"the {setting}"
    fix = f"Run `{command}`" if command else f"Set it to {paper_value}"
    found = finding(
        "contradiction",
        "error",
        setting,
        f"The paper gives {title} as {paper_value}{where}, but {has}.",
        fix=f"{fix}, or correct the paper.",
        path=site.path,
        line=site.line,
        stated=stated,
    )
    change = (values.program.script, parameter, paper_value) if command and parameter else None
    return Alignment(found, setting, paper_value, code_value, command, change)


def _following(stated: Stated, site: Site, values: Values) -> str | None:
    """The command with the paper's value, if one flag is all that sets it and will take it."""
    parameter, interface = site.parameter, values.interface
    sites = [each for each in values.sites(stated.name) if not each.is_unrelated]
    if not parameter or any(each.parameter != parameter for each in sites):
        return None
    refuses = parameter.choices and stated.value not in parameter.choices
    is_whole = parameter.type == "int" and not isinstance(stated.value, int)
    is_text = parameter.flags and not parameter.type and "argparse" in interface.declared.libraries
    if refuses or is_whole or is_text or parameter.kind == "switch":
        return None
    return interface.with_value(parameter, shown(stated.value))
