"""What one diagnostic run of a route showed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rra.base.words import words
from rra.checks.alignment import Alignment
from rra.codebase.revision import Revision
from rra.drafting.labelled import Labelled, labelled_numbers, remarks_in
from rra.drafting.routes import Route
from rra.drafting.shown import is_result
from rra.records.draft import Forecast
from rra.records.fault import Fault
from rra.records.plan import Extract

_TEXTS = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".log", ".out", ".md", ".tex")
_RESULTS = re.compile(r"(?i)result|output|\blogs?\b|metric|score|table|paper")
_INPUTS = re.compile(r"(?i)conf|param|split|vocab")
_MEASURE = re.compile(r"""(?i)(?:acc(?:uracy)?|f1|auc|rmse|bleu)["']?\s*[:=]\s*\d""")
_LARGEST = 200_000


@dataclass(eq=False)
class Trial:
    name: str  # the experiment's id
    route: Route
    runs_as: Route  # with the paper's settings
    fault: Fault | None = None
    numbers: list[Labelled] = field(default_factory=list)
    folder: Path | None = None  # of its run
    remarks: list[str] = field(
        default_factory=list
    )  # the lines that the code printed with no result
    results_read: dict[str, str] = field(default_factory=dict)  # shipped files, with their text
    is_short: bool = False
    place: dict[str, Any] = field(default_factory=dict)  # the keys for its point, if in a grid
    forecast: Forecast | None = None
    followed: list[Alignment] = field(default_factory=list)  # conflicts that a flag has settled
    unfollowed: list[Alignment] = field(default_factory=list)

    def read(self, folder: Path) -> None:
        route = self.route
        seed = route.interface.value(route.seed) if route.seed else None
        self.folder = folder
        self.numbers = labelled_numbers(
            folder, route.experiment.workdir, seed if type(seed) is int else 0
        )
        if (count := len(route.inner_seeds)) > 1:
            self.numbers = [
                replace(each, is_per_seed=each.repeats == count and not each.is_progress)
                for each in self.numbers
            ]
        # Libraries write much to stderr. A line is the code's own if the code has its first words.
        errors = remarks_in(folder / "stderr.log")
        own = [
            x
            for x in errors
            if any(part in route.code for part in re.findall(r"(?=\b(\w+ \w+ \w+))", x))
        ]
        self.remarks = [*remarks_in(folder / "stdout.log"), *own]

    def note_reads(self, paths: Iterable[str], code: Revision) -> None:
        """Of the shipped files that its run read, those that look like results."""
        for path in paths:
            text = code.text(path) if path.endswith(_TEXTS) else ""
            is_named = _RESULTS.search(path) and not _INPUTS.search(path)
            if text and len(text) < _LARGEST and (is_named or _MEASURE.search(text)):
                self.results_read[path] = text

    @cached_property
    def results(self) -> list[Labelled]:
        """Its numbers that are no time, count or echoed setting. After `read`."""
        flags = (p for p in self.route.interface.parameters if p.kind != "constant")
        settings = frozenset(" ".join(words(p.leaf)) for p in flags)
        return [number for number in self.numbers if is_result(number, settings)]

    def selector(self, number: Labelled) -> Extract | None:
        workdir = self.route.experiment.workdir
        return number.selector(self.folder, workdir, 0) if self.folder else None
