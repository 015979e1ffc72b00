"""A number in a run's output, with the words that say what it is."""

from dataclasses import dataclass
from pathlib import Path

from rra.extract import NoValue, read_task
from rra.records.plan import Extract

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# What differs from run to run in a path: a date, a time of day, or a random id.
STAMP = (
    r"(?<=run-)\d{8}_\d{6}-\w+|\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b"
    r"|\d{4}[-_.]?\d\d[-_.]?\d\d(?:[-_T:. ]\d\dh\d\dm?(?:\d\ds?)?|(?:[-_T:. ]?\d)*)"
    rf"|\d{{9,}}|(?<![\d.])(?:\d\d[-_.]\d\d[-_.]20\d\d|{_MONTH}[-_]?\d\d)(?:[-_T:. ]?\d)*"
    r"|(?<=\d\d/)[0-2]\d(?:[0-5]\d){1,2}(?=/)|(?<!\d)[0-2]\d(?:[-_:.][0-5]\d){2}(?:[-_:.]\d+)*(?!\d)"
)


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
    is_per_seed: bool = False  # it came once for each seed of a script, and stands for their mean
    # Where headings tell like lines apart: those of the first.
    first_context: tuple[str, ...] | None = None

    @property
    def is_final(self) -> bool:
        return (self.repeats == 1 or self.is_per_seed) and not self.is_progress

    def selector(self, run: Path, workdir: str, seed: int) -> Extract | None:
        """The first selector with which the real extractor finds this very number."""
        for selector in self.selectors:
            if self.is_per_seed:  # so that the mean is of no other line
                selector = selector.model_copy(update={"pick": self.repeats})
            try:
                read = read_task(run, selector.model_dump(), seed=seed, workdir=workdir)
            except NoValue:
                continue
            is_there = read.locator == self.locator or read.locator.endswith(f", {self.locator}")
            if is_there and self.token in read.token:
                mean = {"pick": None, "reduce": "mean"}
                return selector.model_copy(update=mean) if self.is_per_seed else selector
        return None
