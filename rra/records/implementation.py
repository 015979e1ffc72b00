"""How a codebase was written: the state that a resumed call starts from, and what is published."""

from typing import Literal

from pydantic import Field

from rra.base.record import InnerPath, Record, Text
from rra.base.tree import Tree
from rra.records.blueprint import Blueprint, DataSource, Stage
from rra.records.lineage import Lineage
from rra.records.plan import Ambiguity
from rra.records.reading import Reading

Mode = Literal["fast", "deepplan"]
Ending = Literal["complete", "round-limit", "stalled", "milestone-failed", "gave-up"]


class Problem(Record):
    kind: Literal[
        "tool", "unwritten", "empty", "syntax", "import", "dependency", "layout", "data", "check"
    ]
    message: str
    path: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.path}{f':{self.line}' if self.line else ''}: " if self.path else ""
        return f"{place}{self.message}"


class Repair(Record):
    path: InnerPath
    fault: Text = Field(description="What is wrong in it.")


class Interface(Record):
    path: InnerPath
    signature: Text = Field(description="Of a function or class that it must define, name first.")


class Subplan(Record):
    files: tuple[InnerPath, ...] = ()
    repair: Repair | None = None
    rationale: str = ""
    interfaces: tuple[Interface, ...] = ()
    checks: tuple[str, ...] = ()

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self.files, *([self.repair.path] if self.repair else [])]))


class Round(Record):
    stage: Stage
    subplan: Subplan
    status: Literal["planned", "written", "passed", "failed"] = "planned"
    changed: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


class Milestone(Record):
    """A check that the engine executed on written code. It is never a result."""

    stage: Stage = Field(description="What it checks.")
    status: Literal["passed", "failed", "blocked"] = Field(description="blocked: data is missing.")
    seen: tuple[str, ...] = Field(default=(), description="Shapes and types, or what ran.")
    faults: tuple[str, ...] = Field(default=(), description="Why it did not pass.")
    runs: tuple[str, ...] = Field(default=(), description="Its diagnostic runs in the ledger.")
    basis: str = Field(description="A hash of the code, packages and data that it ran on.")


class Objection(Record):
    message: Text = Field(description="What the paper says, what the code does, and the fix.")
    path: InnerPath
    line: int | None = Field(default=None, ge=1)
    code: str | None = Field(default=None, description="With line: the text of that line.")
    quote: str | None = Field(default=None, description="The paper's words that it rests on.")


class Comparison(Record):
    """The Research role's, of the method's code with the paper."""

    basis: str
    verdict: Literal["submit", "update"] | None  # None: it gave up
    objections: tuple[Objection, ...] = ()
    response: str | None = None  # the Debugger's


class Writing(Record):
    """record/writing.json."""

    format: Literal[1] = 1
    paper: str
    requirements: str | None = None
    tables: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    mode: Mode
    segment: int  # characters of the paper in one turn of the Reader
    turns: dict[str, int] = {}  # that each role has had
    reading: Reading | None = None
    is_read: bool = False
    cited: tuple[str, ...] = ()  # the keys of references that the Reader puts first
    lineage: Lineage | None = None
    blueprint: Blueprint | None = None
    choices: tuple[Ambiguity, ...] = ()
    files: Tree = {}  # each is in record/blobs
    notes: dict[str, str] = {}  # by path
    by_hand: tuple[str, ...] = ()  # files that a person changed before the writing had ended
    rounds: tuple[Round, ...] = ()
    failures: int = 0  # rounds in a row
    milestones: dict[Stage, Milestone] = {}
    repairs: dict[Stage, int] = {}  # turns of repair that each milestone has had
    comparisons: tuple[Comparison, ...] = ()
    ended: Ending | None = None

    def altered(self, **changes: object) -> "Writing":
        return self.model_copy(update=changes)

    @property
    def design(self) -> Blueprint:
        assert self.blueprint, "nothing is written before the blueprint"
        return self.blueprint


class Implementation(Record):
    """How agents wrote the code from the paper. None of it is the authors'."""

    mode: Mode = Field(description="How closely each round was planned.")
    rounds: int = Field(description="Rounds of writing.")
    failed_rounds: int = Field(description="Those that left a problem for a later one.")
    repairs: int = Field(description="Turns of repair after a milestone or the Research role.")
    milestones: tuple[Milestone, ...] = Field(description="The last execution of each.")
    research: Literal["agreed", "disputed", "unreviewed"] = Field(
        description="How the comparison of the method's code with the paper ended."
    )
    data: tuple[DataSource, ...] = Field(description="Each dataset, and its origin.")
    missing: tuple[str, ...] = Field(description="The names of those that were not there.")
    waiting: tuple[str, ...] = Field(description="Experiments that only such data would serve.")
    choices: tuple[Ambiguity, ...] = Field(description="Decisions on what the paper leaves open.")
