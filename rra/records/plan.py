"""The plan: what to run, and which numbers to read from it."""

import datetime
import json
import posixpath
import re
import shlex
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from packaging.requirements import Requirement
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    StrictBool,
    StrictInt,
    StringConstraints,
    model_validator,
)

from rra.base.files import digest
from rra.base.record import InnerPath, Name, Record, Sha256, Text, is_inner
from rra.base.units import parse_duration, parse_size
from rra.records.formulas import Formulas
from rra.records.matches import Best, Reduction
from rra.records.shapes import Point, TableShape

_MOST_RUNS = 100_000
PLACEHOLDER = "unplanned"  # the experiment of a draft that found nothing to run

Statistic = Literal["single", "mean", "median", "min", "max", "std"]
Section = Literal["run", "correctness", "convenience"]


def as_text(value: Any) -> Any:
    """TOML's numbers where text is meant. The reader keeps `0.50` as it was written."""
    if isinstance(value, bool):
        return str(value).lower()
    return getattr(value, "written", str(value)) if isinstance(value, int | float) else value


def _is_unset(value: Any) -> bool:
    return value is None


def _is_empty(value: Any) -> bool:
    return not value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    return pattern


def _duration(text: str) -> str:
    parse_duration(text)
    return text


def _plausible(date: datetime.date) -> datetime.date:
    if not 2000 <= date.year <= 2200:
        raise ValueError(f"{date} is not the date of any package")
    return date


def _size(text: str) -> str:
    parse_size(text)
    return text


def _requirement(text: str) -> str:
    Requirement(text)
    return text


CONDA_SPEC = r"^[a-z0-9][\w.-]*(?: ?[<>=!~]=?[\w.*,<>=!]+)?$"
_R_PACKAGE = (
    r"^([A-Za-z][A-Za-z0-9.]*(=\d[\d.-]*)?|\w[\w.-]*/[\w.-][\w./-]*(@\S+)?|git\+https?://\S+)$"
)
_INDEX = r"^(--find-links )?https?://[^\s@]+$"
Written = Annotated[str, BeforeValidator(as_text)]
Regex = Annotated[Text, AfterValidator(_regex)]
Count = Annotated[StrictInt, Field(ge=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Resources(Record):
    """What one run needs. A machine that has less gives `resource-limit`."""

    cpus: Count | None = Field(default=None, description="Threads for numerical libraries.")
    memory: Annotated[str, AfterValidator(_size)] | None = Field(
        default=None, description="Memory, such as 16GB."
    )
    gpus: Annotated[StrictInt, Field(ge=0)] = Field(default=0, description="NVIDIA GPUs.")


class Variant(Record):
    """Another command or commit, measured and shown but never scored."""

    id: Name = Field(description="Its name. Default: variant1, variant2 and so on.")
    command: Text | None = Field(default=None, description="Replaces the experiment's command.")
    ref: Text | None = Field(default=None, description="A git commit, tag or branch to run.")
    post_hoc: StrictBool = Field(default=False, description="Chosen after a result was seen.")
    reason: str | None = Field(default=None, description="Why it is worth showing.")

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if not self.command and not self.ref:
            raise ValueError("a variant needs a command or a ref")
        if self.id == "smoke":
            raise ValueError("a variant cannot be called 'smoke'")
        return self


def _named_variants(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    tables = [{"command": item} if isinstance(item, str) else item for item in value]
    return [
        {"id": f"variant{number}", **item} if isinstance(item, dict) else item
        for number, item in enumerate(tables, 1)
    ]


class Experiment(Record):
    """One command, run once for each seed."""

    id: Name = Field(description="Names the launcher and the output folder.")
    command: Text | None = Field(
        default=None, description="Run by bash with errexit and pipefail; {seed} is replaced."
    )
    notebook: InnerPath | None = Field(
        default=None,
        description="An .ipynb, .Rmd or .qmd file under workdir, run from top to bottom.",
    )
    parameters: dict[Variable, JsonValue] = Field(
        default={}, description='Values to set in the notebook; "{seed}" is the seed as a number.'
    )
    runs: Annotated[Count, Field(le=_MOST_RUNS)] | None = Field(
        default=None, description="How many runs. Default: 1, or `seeds`."
    )
    seeds: tuple[StrictInt, ...] | None = Field(
        default=None, min_length=1, description="The seed of each run. Default: the run index."
    )
    workdir: InnerPath = Field(default=".", description="The folder of the code to run in.")
    env: dict[Variable, Written] = Field(default={}, description="Environment variables.")
    timeout: Annotated[Written, AfterValidator(_duration)] | None = Field(
        default=None, description="The limit for each run, such as 10m."
    )
    network: StrictBool = Field(default=False, description="Whether a run may use the network.")
    secrets: Annotated[tuple[Variable, ...], BeforeValidator(_as_list)] = Field(
        default=(), description="Variables whose values the user gives with --pass-env."
    )
    resources: Resources = Field(default_factory=Resources, description="What one run needs.")
    smoke: Text | None = Field(default=None, description="A cheap variant of the command.")
    needs: Texts = Field(default=(), description="Experiments whose same-index run it starts from.")
    outputs: Texts = Field(
        default=(), description="Paths or globs under workdir that it makes; removed before a run."
    )
    shipped: Texts = Field(
        default=(), description="Saved products of the authors that it may start from."
    )
    stop: Regex | None = Field(default=None, description="An output line that ends the run.")
    variants: Annotated[tuple[Variant, ...], BeforeValidator(_named_variants)] = Field(
        default=(), description="Other commands or commits, shown but not scored."
    )
    point: Point | None = Field(
        default=None, exclude_if=_is_unset, description="Its place, if it is one point of a grid."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.command) == bool(self.notebook):
            raise ValueError("give exactly one of command and notebook")
        if self.notebook and not self.notebook.lower().endswith((".ipynb", ".rmd", ".qmd")):
            raise ValueError("a notebook is an .ipynb, .Rmd or .qmd file")
        if self.parameters and not self.notebook:
            raise ValueError("parameters are for a notebook; a command takes arguments or env")
        if self.seeds and self.runs not in (None, len(self.seeds)):
            raise ValueError(f"runs = {self.runs}, but seeds lists {len(self.seeds)}")
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds lists a seed twice, which would count one run as two")
        if both := self.env.keys() & set(self.secrets):
            raise ValueError(f"{min(both)} is a secret, so env must not give its value")
        if len({variant.id for variant in self.variants}) < len(self.variants):
            raise ValueError("two variants have the same id")
        for output in self.outputs:
            if not self.can_write(output):
                raise ValueError(f"the output {output!r} must be a path inside the code")
        return self

    def can_write(self, path: str) -> bool:
        joined = posixpath.normpath(posixpath.join(self.workdir, path))
        return is_inner(joined) and joined not in (".", self.workdir)

    @property
    def notebook_path(self) -> str:
        """Relative to the code. It may be given from there, or from workdir."""
        path = self.notebook or ""
        is_whole = self.workdir == "." or path.startswith(f"{self.workdir}/")
        return path if is_whole else f"{self.workdir}/{path}"

    @property
    def folder(self) -> str:
        """Where its code runs. Without a workdir, a notebook runs beside itself, as in Jupyter."""
        beside = self.notebook and self.workdir == "."
        return posixpath.dirname(self.notebook_path) or "." if beside else self.workdir

    @property
    def launcher_id(self) -> str:
        """The points of a grid share a launcher."""
        return self.point.grid if self.point else self.id

    @property
    def launcher_arguments(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.point.at.items()] if self.point else []

    @property
    def launcher_call(self) -> str:
        """For a shell in the artifact's folder."""
        return shlex.join([f"experiments/run_{self.launcher_id}.sh", *self.launcher_arguments])

    def with_gpus(self, count: int) -> "Experiment":
        resources = self.resources.model_copy(update={"gpus": count})
        return self.model_copy(update={"resources": resources})

    @property
    def line(self) -> str:
        """What bash runs. The launcher provides run-notebook."""
        if self.command:
            return self.command
        paths = (posixpath.relpath(p, self.workdir) for p in (self.notebook_path, self.folder))
        parameters = json.dumps(self.parameters).replace('"{seed}"', "{seed}")
        return shlex.join(["run-notebook", *paths, parameters])

    @property
    def run_seeds(self) -> tuple[int, ...]:
        return self.seeds or tuple(range(self.runs or 1))

    @property
    def takes_seed(self) -> bool:
        return any("{seed}" in text for text in (self.line, *self.env.values()))


class Extract(Record):
    """Where a task's number is. Exactly one of pattern, key and column."""

    pattern: Regex | None = Field(default=None, description="A regular expression with one group.")
    key: Text | None = Field(default=None, description="A dotted path into a file, or a tag.")
    column: Text | None = Field(default=None, description="A column of a table.")
    where: dict[str, Written] = Field(default={}, description="Cells that the CSV row must have.")
    stream: Literal["stdout", "stderr"] = Field(default="stdout", description="The log to read.")
    file: Text | None = Field(default=None, description="A path or glob under workdir.")
    pick: Literal["first", "last"] | Count | None = Field(
        default=None, description="Which of several matches; a position counts from 1."
    )
    after: Text | None = Field(default=None, description="Search from this text or pattern on.")
    best: Best | None = Field(
        default=None, exclude_if=_is_unset, description="The match at which another is best."
    )
    reduce: Reduction | None = Field(
        default=None, exclude_if=_is_unset, description="What is computed over the matches."
    )
    last: Count | None = Field(
        default=None, exclude_if=_is_unset, description="For reduce: only the last N matches."
    )

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        if sum(bool(selector) for selector in (self.pattern, self.key, self.column)) != 1:
            raise ValueError("give exactly one of pattern, key and column")
        patterns = {"the pattern": self.pattern, "the pattern of best": self.best and self.best.by}
        for name, pattern in patterns.items() if self.pattern else ():
            if pattern and (groups := re.compile(_regex(pattern)).groups) != 1:
                raise ValueError(
                    f"{name} has {groups} groups; put one around the number, "
                    r"as in 'accuracy: (\S+)', and write others as (?:...)"
                )
        if self.reduce and (self.best or self.pick):
            raise ValueError("reduce uses every match, so it goes with neither best nor pick")
        if self.best and isinstance(self.pick, int):
            raise ValueError('with best, pick only settles a tie: "first" or "last"')
        if self.last and not self.reduce:
            raise ValueError('last needs reduce; for the last match alone, set pick = "last"')
        if self.where and not self.column:
            raise ValueError("where selects a CSV row, so it needs column")
        if self.file and self.stream != "stdout":
            raise ValueError("give file or stream, not both")
        return self


class Task(Record):
    """One number that the paper reports."""

    id: Annotated[str, StringConstraints(pattern=r"^\S[^\x00-\x1f]*$")] = Field(
        description="Its name in results."
    )
    experiment: str | None = Field(default=None, description="The experiment that yields it.")
    at: dict[Variable, Written] = Field(
        default={}, exclude_if=_is_empty, description="Its point of the experiment's grid."
    )
    dataset: str | None = Field(default=None, description="The dataset that it is about.")
    metric: str | None = Field(default=None, description="What it measures.")
    location: str | None = Field(default=None, description="Where the paper prints it.")
    reported: Written | None = Field(default=None, description="The paper's value, as printed.")
    statistic: Statistic = Field(default="single", description="What is computed over the runs.")
    ddof: Literal[0, 1] = Field(default=1, description="For std: 1 is sample, 0 is population.")
    paper_runs: Count | None = Field(default=None, description="Runs behind the paper's value.")
    scale: float = Field(default=1.0, description="Multiplies what the code prints.")
    tolerance: float | None = Field(
        default=None, ge=0, description="An absolute half-width in place of the 1% floor."
    )
    extract: Extract | None = Field(default=None, description="Where the number is.")
    spread: Extract | None = Field(
        default=None, exclude_if=_is_unset, description="Where the code prints its own deviation."
    )
    inner_runs: Annotated[StrictInt, Field(ge=2, le=_MOST_RUNS)] | None = Field(
        default=None, exclude_if=_is_unset, description="The runs that `spread` covers."
    )
    formula: Text | None = Field(
        default=None, exclude_if=_is_unset, description="Arithmetic over {task} ids and globs."
    )
    blocked: Text | None = Field(default=None, description="Why no experiment can yield it.")

    @model_validator(mode="after")
    def _has_route(self) -> Self:
        if self.scale == 0:
            raise ValueError("scale = 0 would turn every result into 0")
        if not (self.blocked or self.extract or self.formula):
            raise ValueError(
                'a task needs extract, or blocked = "why it cannot be measured", or a formula'
            )
        if self.formula and (self.extract or self.spread):
            raise ValueError("a formula is computed from other tasks, so it has no extract")
        if bool(self.spread) != bool(self.inner_runs):
            raise ValueError("spread and inner_runs, the runs that it covers, go together")
        if (self.formula or self.spread) and self.statistic not in ("single", "mean"):
            raise ValueError(f"with formula or spread, the statistic cannot be {self.statistic}")
        return self

    @property
    def readings(self) -> list["Task"]:
        """What is read from each run: its value, and then any spread, as a task of its own."""
        if not self.spread:
            return [self] if self.extract else []
        return [self, Task(id=f"{self.id}:spread", scale=abs(self.scale), extract=self.spread)]


class Claim(Record):
    """A comparison that the paper makes."""

    id: Name = Field(description="Its name in results.")
    quote: Text | None = Field(default=None, description="The paper's words.")
    holds: Text = Field(description="Formulas, compared: {ours} > {baseline}.")


class Figure(Record):
    """A figure of the paper that an experiment draws."""

    id: Name = Field(description="Its name in results.")
    number: Written | None = Field(default=None, description="Its number in the paper.")
    experiment: str | None = Field(default=None, description="The experiment that draws it.")
    at: dict[Variable, Written] = Field(
        default={}, exclude_if=_is_empty, description="Its point of the experiment's grid."
    )
    file: Text = Field(description="A path or glob under workdir; removed before a run.")


class Data(Record):
    """A file or folder that the code needs and does not hold."""

    path: InnerPath = Field(description="Where the code expects it; also its place in DATA_ROOT.")
    sha256: Sha256 | None = Field(
        default=None, description="Its SHA-256. Without one, the first build records it."
    )
    url: Annotated[str, StringConstraints(pattern=r"^(https?|ftp)://[^\s/@]+(/\S*)?$")] | None = (
        Field(default=None, description="Where to download it. Without one, users supply it.")
    )
    unpack: StrictBool = Field(default=False, description="Unpack this zip or tar beside itself.")
    note: str | None = Field(default=None, description="Its terms, or how to obtain it.")
    experiments: Texts = Field(default=(), description="Those that need it. Default: all.")

    @model_validator(mode="after")
    def _is_a_part(self) -> Self:
        if self.path == ".":
            raise ValueError("path names a file or a folder in the code, and not all of it")
        return self


class PlanFile(Record):
    """A change to the code: a file to add, a patch, or one exact replacement."""

    source: Text | None = Field(default=None, description="A file beside the plan, to copy in.")
    patch: Text | None = Field(default=None, description="A unified diff beside the plan.")
    text: Text | None = Field(default=None, description="The content of a new file at `path`.")
    path: InnerPath | None = Field(default=None, description="The file in the code to write.")
    find: Text | None = Field(default=None, description="Text that occurs once in `path`.")
    replace: str | None = Field(default=None, description="What takes the place of `find`.")
    reason: Text = Field(description="Why the change is made.")
    trigger: str | None = Field(default=None, description="The error or sign that led to it.")
    section: Section = Field(default="run", description="What the change is required for.")
    maker: Literal["model"] | None = Field(default=None, description="Marks an agent's change.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(bool(kind) for kind in (self.source, self.patch, self.find, self.text)) != 1:
            raise ValueError("give exactly one of source, patch, text and find")
        if self.text and not self.path:
            raise ValueError("text needs the path of the file")
        if bool(self.find) != (self.replace is not None) or (self.find and not self.path):
            raise ValueError("find, replace and path go together")
        return self


class Overrides(Record):
    """Choices that are otherwise made from the code."""

    python: Annotated[Written, StringConstraints(pattern=r"^[23]\.\d+(\.\d+)?$")] | None = Field(
        default=None, description="The Python version, such as 3.8."
    )
    date: Annotated[datetime.date, AfterValidator(_plausible)] | None = Field(
        default=None, description="Use no later package release."
    )
    packages: tuple[Annotated[str, AfterValidator(_requirement)], ...] = Field(
        default=(),
        description="Requirements that add to, or replace, those that the code declares.",
    )
    conda: tuple[Annotated[str, StringConstraints(pattern=CONDA_SPEC)], ...] = Field(
        default=(),
        exclude_if=lambda specs: not specs,
        description="Packages from conda-forge, such as openmm=8.1.",
    )
    r: tuple[Annotated[str, StringConstraints(pattern=_R_PACKAGE)], ...] = Field(
        default=(),
        exclude_if=lambda packages: not packages,
        description="R packages: NAME, NAME=VERSION, OWNER/REPO@COMMIT or git+URL@COMMIT.",
    )
    indexes: tuple[Annotated[str, StringConstraints(pattern=_INDEX)], ...] | None = Field(
        default=None,
        exclude_if=lambda addresses: addresses is None,
        description="Public package indexes, in place of those that the code names.",
    )


class Ambiguity(Record):
    """Something that the paper leaves open or that the code contradicts, and the decision."""

    id: Text = Field(description="Its name.")
    type: Text = Field(default="unspecified", description="Such as unspecified or conflict.")
    location: str | None = Field(default=None, description="Where in the paper or the code.")
    gap: Text = Field(description="What is missing, or what disagrees.")
    resolution: Text = Field(description="What was decided.")
    reason: str | None = Field(default=None, description="Why.")
    sensitivity: str | None = Field(default=None, description="How far it can move a result.")
    tasks: Texts = Field(default=(), description="The tasks that it affects.")
    follows: Literal["paper", "code"] | None = Field(
        default=None, description="For a conflict: the side that the scored run takes."
    )

    @model_validator(mode="after")
    def _takes_a_side(self) -> Self:
        if self.type in ("conflict", "contradiction") and not self.follows:
            raise ValueError('a conflict needs follows = "paper" or "code"')
        return self


class Plan(Record):
    """What to run and which numbers to read, fixed before the first scored run."""

    format: Literal[1] = Field(default=1, description="The format version.")
    title: str | None = Field(default=None, description="The study's title, for the guide.")
    same_seeds: StrictBool = Field(
        default=False,
        description="These runs made the paper's numbers, so they must match exactly.",
    )
    experiment: tuple[Experiment, ...] = Field(min_length=1, description="The commands to run.")
    task: tuple[Task, ...] = Field(default=(), description="The numbers.")
    claim: tuple[Claim, ...] = Field(
        default=(), exclude_if=lambda claims: not claims, description="The comparisons."
    )
    figure: tuple[Figure, ...] = Field(
        default=(), exclude_if=lambda figures: not figures, description="The figures."
    )
    data: tuple[Data, ...] = Field(default=(), description="Files to obtain before running.")
    file: tuple[PlanFile, ...] = Field(default=(), description="Changes to the code, in order.")
    environment: Overrides = Field(default_factory=Overrides, description="Environment choices.")
    ambiguity: tuple[Ambiguity, ...] = Field(default=(), description="Decisions on open points.")
    grids: tuple[Experiment, ...] = Field(
        default=(), exclude_if=_is_empty, description="As written. Their points are experiments."
    )
    tables: tuple[TableShape, ...] = Field(
        default=(), exclude_if=_is_empty, description="The layout of each [[table]]'s tasks."
    )

    @cached_property
    def experiments(self) -> dict[str, Experiment]:
        return {experiment.id: experiment for experiment in self.experiment}

    @cached_property
    def points(self) -> dict[str, list[Experiment]]:
        """The experiments by their launcher: the points of a grid, or one alone."""
        grouped: dict[str, list[Experiment]] = {}
        for experiment in self.experiment:
            grouped.setdefault(experiment.launcher_id, []).append(experiment)
        return grouped

    @property
    def covering(self) -> list[Experiment]:
        """The experiments, with just enough points of each grid to have each of its values."""
        first: dict[object, Experiment] = {}
        for each in self.experiment:
            for setting in each.launcher_arguments or [""]:
                first.setdefault((each.launcher_id, setting), each)
        return list({each.id: each for each in first.values()}.values())

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.id: task for task in self.task}

    @cached_property
    def _tasks(self) -> dict[str, list[Task]]:
        grouped: dict[str, list[Task]] = {}
        for task in self.task:
            if not (task.blocked or task.formula):
                grouped.setdefault(self.experiment_id(task), []).append(task)
        return grouped

    @cached_property
    def formulas(self) -> Formulas:
        return Formulas(
            [*self.tasks],
            {task.id: task.formula for task in self.task if task.formula and not task.blocked},
            {claim.id: claim.holds for claim in self.claim},
        )

    @cached_property
    def sha256(self) -> str:
        """Defaults are left out, so that a key added in a later release moves no hash."""
        return digest(self.model_dump(mode="json", exclude_defaults=True))

    def altered(self, **changes: Any) -> "Plan":
        """A checked copy. `model_copy` would keep the cached hash."""
        return Plan(**{**{name: getattr(self, name) for name in Plan.model_fields}, **changes})

    def experiment_id(self, task: Task | Figure) -> str:
        """With one experiment in the plan, a task need not name it. A formula's means nothing."""
        is_formula = isinstance(task, Task) and task.formula
        return (not is_formula and task.experiment) or self.experiment[0].id

    def tasks_of(self, experiment: Experiment) -> list[Task]:
        return self._tasks.get(experiment.id, [])

    def data_of(self, experiment: Experiment) -> list[Data]:
        return [d for d in self.data if not d.experiments or experiment.id in d.experiments]

    def made_by(self, experiment: Experiment) -> list[str]:
        """What must come from the run itself: its outputs, its figures, and what a task reads."""
        extracts = (
            each for task in self.tasks_of(experiment) for each in (task.extract, task.spread)
        )
        read = [each.file for each in extracts if each and each.file]
        drawn = [each.file for each in self.figure if self.experiment_id(each) == experiment.id]
        return sorted({*experiment.outputs, *read, *drawn})

    def ancestors(self, experiment: Experiment) -> list[str]:
        """Everything that it needs, directly or not, earliest first."""
        order: dict[str, None] = {}
        path, seen = [(experiment.id, iter(experiment.needs))], {experiment.id}
        while path:
            if name := next((need for need in path[-1][1] if need not in seen), None):
                seen.add(name)
                path.append((name, iter(self.experiments[name].needs)))
            else:
                order[path.pop()[0]] = None
        return list(order)[:-1]
