"""The manifest, `rra.json`: everything that an artifact says about itself."""

import datetime
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from rra.base.record import InnerPath, Record, Sha256, Text
from rra.base.tree import by_folder
from rra.records.footprint import EarlierRuns
from rra.records.implementation import Implementation
from rra.records.ledger import Maker
from rra.records.lineage import Lineage
from rra.records.machine import Machine as Machine
from rra.records.plan import Ambiguity, Plan, Section
from rra.records.results import RUN_BIT_CHANGED, Printed, Results, RuleVersion
from rra.records.turns import TurnSummary


class Source(Record):
    """The raw code, pinned."""

    name: str = Field(description="The name of the repository, folder or archive.")
    kind: Literal["folder", "git", "archive", "written"] = Field(
        description="How it was given; written, if agents wrote it from the paper."
    )
    url: str | None = Field(default=None, description="Its public address, if it has one.")
    commit: str | None = Field(default=None, description="The git commit.")
    dirty: bool = Field(default=False, description="Whether the folder differed from that commit.")
    date: datetime.date | None = Field(default=None, description="The last change to real code.")
    left_out: dict[str, str] = Field(default={}, description="Paths that were not taken, and why.")
    ignored: int = Field(
        default=0, description="How many files and folders were not taken because git ignores them."
    )
    submodules: dict[str, str] = Field(
        default={},
        exclude_if=lambda sources: not sources,
        description="By path, the address and commit of each submodule that had to be fetched.",
    )
    files: dict[InnerPath, Sha256] = Field(description="The hash of every raw file.")

    @property
    def own_name(self) -> str:
        """A clone's folder can have any name, so that of its remote goes first."""
        remote = self.url if self.kind == "folder" else None
        return re.split("[/:]", (remote or "").rstrip("/").removesuffix(".git"))[-1] or self.name


class PaperSource(Record):
    """The paper that the build read."""

    name: str = Field(description="Its file's name, its path in the code, or its arXiv id.")
    title: str | None = Field(default=None, description="Its title.")
    drafted: bool = Field(description="Whether rules made the plan from it.")


class FileChange(Record):
    """One file's step from one content to the next."""

    path: InnerPath = Field(description="Relative to src/.")
    before: Sha256 | None = Field(description="Its hash before; null when the change adds it.")
    after: Sha256 | None = Field(description="Its hash after; null when the change removes it.")
    diff: str | None = Field(description="A unified diff; null for binary or very large files.")
    encoding: Literal["utf-8", "latin-1"] = Field(
        default="utf-8", description="How the diff's text maps to the file's bytes."
    )
    executable: bool = Field(
        default=False, exclude_if=lambda is_set: not is_set, description="It is made executable."
    )


class Change(Record):
    """One entry of the change record."""

    id: str = Field(description="C1, C2 and so on, in the order applied.")
    section: Section = Field(description="What it is required for.")
    reason: str = Field(description="Why it was made.")
    trigger: str = Field(description="The error or sign that led to it.")
    maker: Maker = Field(description="Who made it.")
    moves_results: bool | None = Field(
        default=None, description="Whether it can change a value; null when nobody has said."
    )
    files: tuple[FileChange, ...] = Field(description="The differences that belong to it.")


FixKind = Literal["added", "replaced", "relaxed", "later", "date", "agent"]


class Recipe(Record):
    """One way to make the environment."""

    rung: str = Field(description="Where the requirements came from, in words.")
    python: str = Field(description="The Python version, such as 3.8.")
    date: datetime.date | None = Field(description="No later release is used; null for no limit.")
    requirements: tuple[str, ...] = Field(description="What the resolver is asked for.")
    imports: tuple[str, ...] = Field(description="Modules that must import afterwards.")
    constraints: tuple[str, ...] = Field(default=(), description="Versions for whatever is needed.")
    conda: tuple[str, ...] = Field(
        default=(), description="Packages from conda-forge. With python among them, it is used."
    )
    later: dict[str, datetime.date] = Field(
        default={}, description="Packages that may be newer than `date`, and up to when."
    )
    build_needs: dict[str, tuple[str, ...]] = Field(
        default={}, description="What a source package needs to build, and does not declare."
    )
    forks: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda lines: not lines,
        description="Packages that come from an address if they are needed, as `name @ address`.",
    )
    indexes: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda addresses: not addresses,
        description="The package indexes that the code names.",
    )
    r_sources: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda addresses: not addresses,
        description="Git repositories from which R packages come if they are needed.",
    )
    left_out: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda names: not names,
        description="Packages that another asks for, and that are not taken from the index.",
    )
    is_exact: bool = Field(
        default=False,
        exclude_if=lambda is_exact: not is_exact,
        description="The pins are those of an environment that worked, and hold against whatever "
        "the packages declare.",
    )
    conda_builds: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda specs: not specs,
        description="Versions and builds for whatever is needed from conda-forge.",
    )
    mends: tuple[str, ...] = Field(default=(), description="How it differs from that, and why.")
    fix_kinds: tuple[FixKind, ...] = Field(
        default=(), exclude_if=lambda kinds: not kinds, description="The kind of each of `mends`."
    )

    @property
    def summary(self) -> str:
        # conda-forge keeps few old builds, and an address names its own version.
        is_bound = not (self.conda or self.later or self.forks or "@" in "".join(self.requirements))
        when = f"as of {self.date}" if is_bound else f"for code of {self.date}"
        when = when if self.date else "at the newest versions"
        is_r = any(spec.startswith("r-base") for spec in self.conda) and not self.requirements
        what = "R from conda-forge" if is_r else f"Python {self.python} with {self.rung}"
        said = f"{'R' if is_r else f'Python {self.python}'} with {self.rung}"
        said = said if self.is_exact else f"{what} {when}"
        return said + (f" ({'; '.join(self.mends)})" if self.mends else "")

    @property
    def conda_python(self) -> bool:
        return any(re.match(r"python(?![\w-])", spec) for spec in self.conda)


class Attempt(Record):
    """A recipe that failed."""

    recipe: Recipe = Field(description="What was tried.")
    error: str = Field(description="The line that ended it.")


class Environment(Record):
    """The environment that the scored runs had."""

    recipe: Recipe = Field(description="What it was resolved from.")
    python_version: str = Field(description="The interpreter's full version.")
    platform: str = Field(description="The platform that the lock is for.")
    lock: InnerPath = Field(description="The lock file in the artifact.")
    packages: dict[str, str] = Field(description="Every locked package and its version.")
    conda: dict[str, str] = Field(default={}, description="Every package from conda-forge.")
    r: dict[str, str] = Field(
        default={},
        exclude_if=lambda packages: not packages,
        description="The address of each R package that is built from source.",
    )
    later: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda releases: not releases,
        description="Locked releases from after the recipe's date, as `name version of date`.",
    )
    sha256: Sha256 = Field(description="Hash of the interpreter's version and the locks.")


class Pitfall(Record):
    """An obstacle and its fix, so that the next person can search for it."""

    symptom: str = Field(description="The exact error line, or else the line of code or the sign.")
    cause: str = Field(description="What leads to it.")
    fix: str = Field(description="What to do, or that no fix is known.")
    source: str = Field(description="Its source, such as attempt:N, run:ID or change:ID.")
    basis: Literal["seen", "found", "reported"] = Field(
        default="seen",
        exclude_if=lambda basis: basis == "seen",
        description="Whether the record has the error, rules found a sign and no error, or the "
        "symptom is someone's unverified account.",
    )


class Note(Record):
    """A model's account of a result or a change, resting on the record. It gives no verdict."""

    text: Text = Field(description="What it says.")
    sources: tuple[str, ...] = Field(min_length=1, description="Its sources, such as task:ID.")


class Expectation(Record):
    """What verify.sh requires of one task."""

    task: str = Field(description="The task's id.")
    recorded: float = Field(description="The value that the same run gave during the build.")
    accept: tuple[float, float] | None = Field(
        description="The accepted range; null where no noise is known, and nothing is compared."
    )


class Verification(Record):
    """The run that verify.sh makes."""

    experiment: str | None = Field(description="The cheapest that completed; null if none did.")
    smoke: bool = Field(default=False, description="Whether it is the smoke command.")
    expect: tuple[Expectation, ...] = Field(default=(), description="The values to check.")


class Amendment(Record):
    """A change to the plan after it was first frozen."""

    plan_sha256: Sha256 = Field(description="The plan after the change.")
    reason: str = Field(description="What changed, and why.")
    maker: Maker = Field(description="Who changed it.")
    after_results: bool = Field(description="Whether a scored run had ended before.")


class Reproduction(Record):
    """A later run of the artifact, which its reproducer has added."""

    date: datetime.date = Field(description="When its last run ended.")
    by: str | None = Field(default=None, description="Who made it, in their own words.")
    machine: Machine = Field(description="Its hardware.")
    python_version: str | None = Field(description="The interpreter's; null if none was built.")
    sandboxes: tuple[str, ...] = Field(description="The isolation that its runs had.")
    changes: tuple[str, ...] = Field(description="Changes that it made, which earlier runs lacked.")
    observations: Results = Field(description="Its results, against the artifact's own.")
    ledger_head: Sha256 = Field(description="The hash of the last entry of its own ledger.")


class Manifest(Record):
    """A refined reproducible artifact: its source, plan, changes, observations and hashes."""

    format: Literal[1] = Field(description="The format version.")
    verdict_rule: RuleVersion = Field(
        default=1, description="The rule that judged the observations, and that checks them."
    )
    generator: str = Field(description="The tool and version that built it.")
    source: Source = Field(description="The raw code.")
    paper: PaperSource | None = Field(default=None, description="Null when none was read.")
    heading: str | None = Field(
        default=None,
        exclude_if=lambda heading: heading is None,
        description="The title of the code's README, where neither plan nor paper has a title.",
    )
    implementation: Implementation | None = Field(
        default=None, description="How the code was written; null when it is the authors'."
    )
    lineage: Lineage | None = Field(default=None, description="The cited works that were at hand.")
    handed_in: bool = Field(
        default=False,
        exclude_if=lambda is_set: not is_set,
        description="Whether the plan and the changes were written after results had been seen.",
    )
    anonymous: bool = Field(
        default=False,
        exclude_if=lambda is_set: not is_set,
        description="Whether the authors were taken out after the runs, for double-blind review.",
    )
    plan: Plan = Field(description="The frozen plan.")
    plan_sha256: Sha256 = Field(description="Hash of the plan's keys that differ from defaults.")
    amendments: tuple[Amendment, ...] = Field(description="Changes to the plan, oldest first.")
    printed: dict[str, Printed] = Field(description="Each task's reported value, parsed.")
    environment: Environment | None = Field(description="Null when none could be made.")
    attempts: tuple[Attempt, ...] = Field(description="Environments that failed, in order.")
    machine: Machine = Field(description="The building machine's hardware.")
    sandboxes: tuple[str, ...] = Field(description="The isolation that scored runs had.")
    changes: tuple[Change, ...] = Field(description="Every difference from the raw code.")
    ambiguities: tuple[Ambiguity, ...] = Field(description="The plan's decisions and the tool's.")
    pitfalls: tuple[Pitfall, ...] = Field(description="Obstacles, the main one first.")
    notes: tuple[Note, ...] = Field(default=(), description="A model's notes on the results.")
    turns: tuple[TurnSummary, ...] = Field(default=(), description="What agents did, in order.")
    observations: Results | None = Field(description="The results; null when withheld.")
    earlier_runs: EarlierRuns | None = Field(
        default=None,
        exclude_if=lambda runs: runs is None,
        description="The scored runs that were kept over a change to the code.",
    )
    ledger_head: Sha256 = Field(description="The hash of the ledger's last entry.")
    reproductions: tuple[Reproduction, ...] = Field(default=(), description="Oldest first.")
    verification: Verification = Field(description="What verify.sh runs and expects.")
    files: dict[InnerPath, Sha256] = Field(description="The hash of every file but this one.")

    @property
    def code(self) -> dict[str, str]:
        """The hash of each file of src/."""
        return {
            p.removeprefix("src/"): sha for p, sha in self.files.items() if p.startswith("src/")
        }

    def names_of(self, files: Iterable[FileChange]) -> list[str]:
        """Their paths, with a folder that the raw code lacks in place of its files."""
        return by_folder((file.path for file in files), self.source.files)

    @property
    def main_pitfall(self) -> Pitfall | None:
        return self.pitfalls[0] if self.pitfalls else None

    @property
    def title(self) -> str:
        stated = self.plan.title or (self.paper and self.paper.title)
        return stated or self.heading or self.source.own_name

    @property
    def sameness(self) -> str:
        """How src/ stands to the source, where the change record has no entry."""
        findings = self.observations.findings if self.observations else ()
        exceptions = ["files that are left out"] if self.source.left_out else []
        if any(finding.code == RUN_BIT_CHANGED for finding in findings):
            exceptions.append("executable bits")
        if self.anonymous:
            exceptions.append("the authors' names")
        if exceptions:
            return f"as it was given but for {' and '.join(exceptions)}"
        return "as it was given" if self.source.dirty else "unchanged"
