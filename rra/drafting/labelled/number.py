"""A number in a run's output, with the words that say what it is."""

from dataclasses import dataclass
from pathlib import Path

from rra.extract import NoValue, read_task
from rra.records.plan import Extract

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True, eq=False)
class Labelled:
    label: str  # its own words
    context: tuple[str, ...]  # the rest of its line, then the headings above, nearest first
    token: str
    source: str  # stdout, stderr, or a path under the experiment's workdir
    quote: str
    locator: str  # how the extractor names its place, or the start or end of that name
    selectors: tuple[Extract, ...]  # ways to find it again, plainest first
    lead: str = ""  # what its line opens with, before the first label
    afterword: str = ""  # what follows it on its line, and a remark on the next
    frame: str = ""  # what a logger put before the line
    unit: str = ""  # what follows it, such as % or s
    has_spread: bool = False
    repeats: int = 1  # how often its line came, with nothing to tell them apart but their order
    is_progress: bool = False  # it belongs to one epoch, fold or seed
    # Where headings tell like lines apart: those of the first.
    first_context: tuple[str, ...] | None = None

    @property
    def is_final(self) -> bool:
        return self.repeats == 1 and not self.is_progress

    def selector(self, run: Path, workdir: str, seed: int) -> Extract | None:
        """The first selector with which the real extractor finds this very number."""
        for selector in self.selectors:
            try:
                read = read_task(run, selector.model_dump(), seed=seed, workdir=workdir)
            except NoValue:
                continue
            is_there = read.locator == self.locator or read.locator.endswith(f", {self.locator}")
            if is_there and self.token in read.token:
                return selector
        return None
