"""What the guide says before its first section: one table, and the gravest things that fit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rra.artifact import reservations, wording
from rra.artifact.rendering import render_page
from rra.base.units import counted
from rra.records import display
from rra.records.manifest import Manifest
from rra.records.results import Results, TaskResult
from rra.records.table_display import ShownTable, outside

MOST_WORDS = 250
_MOST_TASKS = 40  # more never fit
_MOST_PARTS = 6
_MOST_NOTES = 4
_WORDS_OF_A_TEXT = (30, 20, 12, 6)


@dataclass(frozen=True)
class FirstScreen:
    text: str
    has_every_task: bool  # else its table is a summary, and the full tables must follow


@dataclass(frozen=True)
class _Part:
    name: str
    size: int
    verdicts: str


def first_screen(
    manifest: Manifest, results: Results, tables: list[ShownTable], *, has_command: bool
) -> FirstScreen:
    """The fullest form that fits. Rows of the table give way before the two gravest notes do."""
    own, notes = outside(tables, results.tasks), reservations.gravest_first(manifest)
    by_part = _by_part(manifest, tables, own)
    is_one_table = len(tables) + bool(own) <= 1 and len(results.tasks) <= _MOST_TASKS
    summaries: list[list[_Part]] = [[]] if is_one_table else []
    summaries += [_summary(by_part, n) for n in range(min(len(by_part), _MOST_PARTS), 0, -1)]
    context = {
        "m": manifest,
        "headline": display.headline(results) if manifest.observations else wording.WITHHELD,
        "hindsight": wording.hindsight(manifest),
        "tables": tables,
        "own": own,
        "has_command": has_command,
        "seconds": wording.seconds(manifest),
        "needs": list(wording.needs(manifest)),
    }
    for summary, count, words in _forms(summaries, len(notes)):
        text = render_page(
            "guide/first_screen.md.j2",
            **context,
            summary=summary,
            notes=notes[:count],
            has_more=count < len(notes),
            words=words,
        ).decode()
        if len(text.split()) <= MOST_WORDS:
            break
    return FirstScreen(text, has_every_task=not summary)


def _forms(summaries: list[list[_Part]], notes: int) -> Iterator[tuple[list[_Part], int, int]]:
    """A table, a number of notes, and the words that one text may have; the fullest first."""
    most = min(notes, _MOST_NOTES)
    for summary in summaries:
        for count in range(most, min(notes, 2) - 1, -1):
            yield summary, count, _WORDS_OF_A_TEXT[0]
    for words in _WORDS_OF_A_TEXT[1:]:
        for count in (min(notes, 2), min(notes, 1)):
            yield summaries[-1], count, words


def _by_part(
    manifest: Manifest, tables: list[ShownTable], own: Sequence[TaskResult]
) -> dict[str, list[TaskResult]]:
    """By the paper's table or section, or where the plan names none, by experiment."""
    plan, parts = manifest.plan, {table.title: table.tasks for table in tables}
    for result in own:
        task = plan.tasks[result.id]
        name = (task.location or "").partition(",")[0].strip()
        if not name and not (task.blocked or task.formula):
            name = f"Experiment {plan.experiments[plan.experiment_id(task)].launcher_id}"
        parts.setdefault(name or "Other numbers", []).append(result)
    return parts


def _summary(by_part: dict[str, list[TaskResult]], rows: int) -> list[_Part]:
    parts = list(by_part.items())
    if len(parts) > rows:
        rest = parts[rows - 1 :]
        name = counted(len(rest), "other part" if rows > 1 else "part")
        parts[rows - 1 :] = [(name, [task for _, tasks in rest for task in tasks])]
    return [_Part(name, len(tasks), _tally(tasks)) for name, tasks in parts]


def _tally(tasks: list[TaskResult]) -> str:
    counts = Counter(map(display.show_status, tasks))
    return ", ".join(f"{count} {status}" for status, count in counts.items())
