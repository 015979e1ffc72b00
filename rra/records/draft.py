"""The plan that rules drafted, as record/draft.json stores it."""

import math
from typing import Literal

from pydantic import Field

from rra.base.record import Record
from rra.base.units import counted, show_duration
from rra.records.paper import Paper
from rra.records.plan import Statistic
from rra.records.results import Finding


class Forecast(Record):
    """The seconds that one full run will take."""

    least: float = Field(description="It is hardly less. Only this can refuse a run.")
    likely: float | None = Field(default=None, description="The estimate, where there is one.")

    def describe(self, runs: int, jobs: int = 1) -> str:
        """`least` is never shown: a smoke run of seconds can stand for a run of hours."""
        if self.likely is None:
            return "not known until a full run has ended"
        seconds = self.likely * math.ceil(runs / jobs)
        return f"about {show_duration(seconds)} for {counted(runs, 'run')}"


class DraftOptions(Record):
    """What the user said about the plan. A later build that says nothing keeps it."""

    command: str | None = None
    tables: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    anew: bool = False  # whatever rra.toml says


class Granted(Record):
    """What the user has allowed a draft's experiments, under the names of their keys."""

    network: bool = False
    secrets: tuple[str, ...] = ()
    gpus: int | None = None  # None: as many as the code asks for, where there are any


class Draft(Record):
    format: Literal[1] = 1
    wish: DraftOptions
    inputs: str
    limits: str = ""
    granted: Granted = Granted()
    text: str
    paper: Paper | None
    forecasts: dict[str, Forecast]
    waiting: dict[str, str]  # a task, and the experiment whose trial failed
    advice: dict[str, str]  # by the text of a blocked line, or the id of a cell
    findings: tuple[Finding, ...]
    protocols: dict[str, tuple[Statistic, int | None]] = {}  # the paper's, for each open task
    state: tuple[str, ...] = ()  # of the trials' environment, for briefs
    failures: tuple[str, ...] = ()  # of the trials
    unplanned: tuple[str, str | None] | None = None  # why there is nothing to run, and the fix
