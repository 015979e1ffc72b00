"""The findings of `check` as text, in the form that editors follow: `path:line: …`."""

import os
from collections import Counter
from pathlib import Path

import click

from rra.base.printable import one_line
from rra.base.units import counted, listed
from rra.cli.echo import echo
from rra.records.checked import Checked
from rra.records.results import SEVERITIES, Finding

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_OF_A_KIND = {"error": 10, "warning": 5, "note": 2}
_NEEDS = {
    "gpu": "a GPU",
    "download": "downloads",
    "data": "data by hand",
    "key": "keys",
    "git": "packages from git",
}


def prefix(code: str) -> str:
    """What leads from the working folder to a path in CODE, where CODE lies within it."""
    folder = Path(code).resolve()
    is_below = os.path.isdir(folder) and Path.cwd() in folder.parents
    return f"{folder.relative_to(Path.cwd()).as_posix()}/" if is_below else ""


def details(finding: Finding, *, with_fix: bool = True) -> list[str]:
    lines = [f"paper: “{finding.quote}” ({finding.paper_place})"] if finding.quote else []
    lines += [f"fix: {finding.mend}"] if finding.mend and with_fix else []
    return list(map(one_line, lines))


def opening(checked: Checked, prefix: str) -> list[str]:
    """What the study needs, and what the findings do not cover."""
    lines = []
    for kind, title in _NEEDS.items():
        signs = [
            f"{each.what} ({prefix}{each.path}{f':{each.line}' if each.line else ''})"
            for each in checked.needs
            if each.kind == kind
        ]
        lines += [f"Needs {title}: {'; '.join(signs)}."] if signs else []
    if checked.unread:
        names = listed([prefix + path for path in checked.unread], 8)
        lines.append(f"Not read: {names}.")
    if checked.read_alone:
        names = listed([prefix + path for path in checked.read_alone], 3)
        lines.append(f"The code is very large, so these were checked only one by one: {names}.")
    return list(map(one_line, lines))


def summary(checked: Checked) -> list[str]:
    counts = Counter(finding.severity for finding in checked.findings)
    found = ", ".join(counted(counts[name], name) for name in SEVERITIES if counts[name])
    silenced = f"; {len(checked.silenced)} silenced" if checked.silenced else ""
    read = f"{counted(checked.files, 'file')} and {counted(checked.commands, 'command')}"
    paper = "No paper was compared; --paper FILE gives one."
    if checked.paper:
        how = (
            ", which was found in the code; --paper FILE gives another"
            if checked.paper_found
            else ""
        )
        paper = one_line(f"Compared with {checked.paper}{how}.")
    return [paper, f"{found or 'No findings'} in {read}{silenced}."]


def print_checked(checked: Checked, prefix: str, *, show_all: bool) -> None:
    if lines := opening(checked, prefix):
        echo("\n".join([*lines, ""]))
    totals = Counter((each.severity, each.code) for each in checked.findings)
    seen: Counter[tuple[str, str]] = Counter()
    last_fix = None
    for each in checked.findings:
        kind = each.severity, each.code
        seen[kind] += 1
        # Each of the Aligner's is about another setting, and may be the one that matters.
        most = totals[kind] if show_all or each.quote else _MOST_OF_A_KIND[each.severity]
        if seen[kind] > most:
            continue
        place = click.style(one_line(f"{prefix}{each.place}:"), bold=True) + " "
        severity = click.style(each.severity, fg=_COLOURS[each.severity])
        echo(f"{place if each.path else ''}{severity} {each.code} {one_line(each.message)}")
        for line in details(each, with_fix=each.mend != last_fix):
            echo(f"    {line}")
        last_fix = each.mend
        if seen[kind] == most < totals[kind]:
            more = f"    {totals[kind] - most} more like this; --all shows them."
            echo(click.style(more, dim=True))
    paper, total = summary(checked)
    if checked.findings:
        echo("")
    echo(f"{paper}\n{click.style(total, bold=True)}")
