"""An `Extraction` as the lines that a person or an agent reads."""

from collections.abc import Iterator

from rra.base.printable import one_line
from rra.base.units import listed
from rra.records import plantext
from rra.records.extraction import MANY, Extraction, RunOffers, Tried


def _offered(run: RunOffers) -> Iterator[str]:
    yield f"Run {run.run}: {run.command}"
    for each in run.numbers:
        count = "many" if each.count == MANY else each.count
        times = f", the last of {count}" if each.count > 1 else ""
        yield f"  {each.label}: {each.value} ({each.source}{times})"
        if each.extract:
            keys = each.extract.model_dump(exclude_defaults=True)
            yield f"      extract = {plantext.value(keys)}"
    if not run.numbers:
        yield "  No labelled number."
    if run.files:
        yield f"  Files: {listed(run.files, 20)}"
    yield from (f"  Not read: {why}" for why in run.unread.values())
    if run.left_out:
        yield f"  {run.left_out} more numbers or files are left out."


def _tried(each: Tried) -> str:
    where = f"{each.task} in {each.run}" if each.run else each.task
    where += "" if each.is_complete else ", which did not end well"
    if each.value is None:
        return f"{where}: no value: {each.reason}"
    return f"{where}: {each.value} at {each.place}: {each.quote}"


def as_text(found: Extraction) -> str:
    lines = [line for run in found.runs for line in _offered(run)]
    if found.other_runs:
        lines.append(f"Name one of the other runs to list it: {listed(found.other_runs, 20)}")
    lines += map(_tried, found.tried)
    if not lines:
        return "No run is recorded yet, or no task has an extract to try."
    if found.masked:
        lines.append("Values are masked as #, and an extract that spells one out matches nothing.")
    return "\n".join(
        " " * (len(line) - len(line.lstrip())) + one_line(line.strip()) for line in lines
    )
