"""`latex`: macros and a table, so that a paper's numbers come from the record."""

import re

from rra.artifact import wording
from rra.artifact.rendering import cause
from rra.base.files import digest
from rra.base.units import listed
from rra.publish.export import tex
from rra.publish.export.output import ExportOutput, Open
from rra.publish.export.save import stamp
from rra.publish.export.source import ExportSource
from rra.publish.export.tabular import tabular
from rra.records.display import show_statistic

_MOST_NOTES = 8
_WORD = r"[\w.,:/@+=()-]+"


def key(task: str) -> str:
    """The id itself where TeX can read it. No key depends on another task, so none ever moves."""
    if re.fullmatch(f"{_WORD}(?: {_WORD})*", task) and len(task) <= 200:
        return task
    return "-".join([*re.findall("[A-Za-z0-9]+", task[:60]), digest(task)[:8]])


def _fields(row: wording.Row) -> list[tex.Tex]:
    """In the order of the template's \\rra@task. An empty one shows as missing."""
    result = row.result
    value = "" if result.value is None else show_statistic(result)
    return [
        tex.number(value),
        tex.number(row.measured.partition(" ± ")[2]),
        tex.Tex("" if result.value is None else repr(result.value)),
        tex.Tex("" if result.value is None else result.n),
        tex.tex(result.printed or ""),
        tex.tex(row.verdict),
    ]


def make(subject: ExportSource) -> ExportOutput:
    manifest, results = subject.manifest, subject.results
    rows = wording.rows(manifest, results)
    keys = {row.task.id: key(row.task.id) for row in rows}
    by_id, target = {task.id: task for task in results.tasks}, subject.destination
    tables = {
        shape.id: tex.Tex(tex.render("tabular.tex.j2", table=tabular(shape, by_id)).decode())
        for shape in manifest.plan.tables
    }
    content = tex.render(
        "macros.tex.j2",
        tables=[(tex.Tex(name), table) for name, table in tables.items()],
        rows=rows,
        tasks=[(tex.Tex(keys[row.task.id]), _fields(row)) for row in rows],
        headline=wording.headline(manifest),
        bases=wording.bases(results),
        ledger=tex.Tex(manifest.ledger_head),
        stamp=tex.Tex(stamp("latex")),
    )
    lacking: dict[str, list[str]] = {}
    for result in (result for result in results.tasks if result.value is None):
        lacking.setdefault(cause(result.reason or ""), []).append(result.id)
    renamed = [f"{task!r} is {name}" for task, name in keys.items() if task != name]
    cautions = list(wording.cautions(manifest, results))
    notes = [f"Ids that TeX cannot read have other keys: {listed(renamed)}."] if renamed else []
    notes += cautions[:_MOST_NOTES]
    if len(cautions) > _MOST_NOTES:
        notes.append("The guide has more such cautions.")
    beside = {
        target.with_name(f"{target.stem}-{name}.tex"): f"{table}% {stamp('latex')}\n".encode()
        for name, table in tables.items()
    }
    first = next(iter(keys.values()), "ID")
    return ExportOutput(
        content,
        next=f"\\input it in your preamble, and write \\rravalue{{{first}}}"
        + (f"; or \\input {next(iter(beside)).name} where that table stands" if beside else ""),
        beside=beside,
        open=tuple(
            Open(what=f"a value for {listed(ids)}", how=why) for why, ids in lacking.items()
        ),
        notes=tuple(notes),
    )
