"""What the user asked of a build, checked, and remembered for an agent that drives it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rra.agents.clients import PRESETS
from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.inputs import read_input
from rra.base.layout import Layout
from rra.base.limits import check_input_size
from rra.base.record import Record, StrPath
from rra.base.units import parse_duration
from rra.codebase.source import local_path
from rra.execution.options import ExecutionOptions
from rra.pipeline.context import Options
from rra.pipeline.plan_store import PlanText
from rra.records.draft import DraftOptions
from rra.records.implementation import Mode
from rra.records.planfile import plan_for_command, read_plan_text
from rra.records.usage import RoleUsage


def needing_model(agent: str | None) -> tuple[str, ...]:
    """The options that mean nothing to this agent."""
    return ("base_url", "context", *(() if agent in PRESETS else ("max_cost", "prices")))


class Agents(Record):
    models: tuple[str, ...] = ()
    base_url: str | None = None
    agent: str | None = None
    max_cost: float | None = None
    max_steps: int = 80
    max_time: float | None = None
    prices: str | None = None
    context: int | None = None
    review_rounds: int = 2

    def after_spending(self, elsewhere: Iterable[RoleUsage]) -> "Agents":
        """--max-cost is for a whole benchmark, and a back end counts only its own folder."""
        if self.max_cost is None:
            return self
        spent = sum(each.cost or 0 for each in elsewhere)
        return self.model_copy(update={"max_cost": max(self.max_cost - spent, 1e-9)})


class ImplementOptions(Record):
    """What the user asked of `implement`, beyond a build's options."""

    mode: Mode | None = None
    max_rounds: int | None = None


class Invocation(Record):
    code: str
    ref: str | None
    paper: str | None
    plan: str | None
    wish: DraftOptions  # this name, `venue` and `commission` are those of the stored format
    options: Options
    budget: float | None
    venue: ExecutionOptions
    agents: Agents
    commission: ImplementOptions | None = None  # there is no code, and it is to be written
    worked: str | None = None  # a working copy of the code, by its absolute path

    @property
    def path(self) -> Path | None:
        """Where CODE is on this machine."""
        return None if self.commission else local_path(self.code)

    @property
    def folders(self) -> list[Path]:
        """The study's own on this machine: CODE, and the working copy."""
        return [Path(each) for each in (self.path, self.worked) if each]

    @property
    def has_own_plan(self) -> bool:
        """One given with --plan is the user's. In a benchmark's trial it is the artifact's."""
        return self.plan is not None and not self.options.handoff

    @property
    def files(self) -> list[Path]:
        """The user's own, which a build reads. A commit is not its folder's files."""
        code = None if self.ref or "://" in self.code else self.path
        named = (Path(each).resolve() for each in (self.paper, self.plan) if each)
        return [*filter(None, [code]), *filter(Path.exists, named)]

    def given_plan(self) -> PlanText | None:
        """Checked at once, so that a typo costs no download."""
        path, draft = Path(self.plan) if self.plan else None, self.wish
        if path and self.worked:
            return self._handed_plan(path)
        if path and draft.command is not None:
            raise RraError("--plan and --command both say what to run.", hint="Give one of them.")
        if path and draft != DraftOptions():
            raise RraError(
                "--table, --row and --draft are for a plan that rra drafts, and --plan gives one.",
                hint="Leave out --plan, or edit that plan's tasks.",
            )
        if draft.command is not None:
            PlanText(plan_for_command(draft.command), "--command", None).screened()
        given = PlanText(read_plan_text(path), str(path), path.resolve().parent) if path else None
        if given:
            given.screened()
        elif draft == DraftOptions() and not self.ref and self.path:
            own = self.path / "rra.toml"  # it is read from the copy of CODE, which takes time
            check_input_size(own, own.stat().st_size if os.path.isfile(own) else 0)
        return given

    def _handed_plan(self, path: Path) -> PlanText:
        """Its faults are reported later, with all the others of the hand-in."""
        if self.wish != DraftOptions():
            raise RraError(
                "--command, --table, --row and --draft are for a plan that rra drafts, and "
                "--worked gives one.",
                hint="Leave them out, and edit that plan.",
            )
        if not os.path.exists(path):
            raise RraError(
                f"There is no plan {path}.", hint="Write it; `rra skill` prints an example."
            )
        text = read_plan_text(path)
        return PlanText(text, path.name, path.resolve().parent, "user", "It was handed in again")

    def remember(self, layout: Layout) -> None:
        """With paths that hold from any folder. A retry is made once."""
        paths = {name: getattr(self, name) for name in ("code", "paper", "plan")}
        found = {n: os.path.abspath(p) for n, p in paths.items() if p and os.path.exists(p)}
        kept = self.model_dump(mode="json") | found
        kept["options"]["retry"] = False
        write_file(layout.invocation, to_json(kept))

    @classmethod
    def remembered(cls, output: StrPath) -> "Invocation":
        try:
            return cls.model_validate_json(Layout(Path(output)).invocation.read_bytes())
        except (OSError, ValidationError):
            raise RraError(
                f"{output} is not a build that an agent drives.",
                hint=f"Start one: rra build CODE -o {output} --agent external",
            ) from None


def seconds(given: str | float | None, option: str) -> float | None:
    try:
        return None if given is None else parse_duration(given)
    except ValueError as error:
        raise RraError(f"{option}: {error}.") from None


def at_least(option: str, value: int, least: int) -> None:
    if value < least:
        raise RraError(f"{option} is {value}, and must be at least {least}.")


def texts(given: Sequence[str | int] | int | None) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int) else tuple(map(str, given or ()))


def local_works(given: Sequence[StrPath] | str) -> tuple[str, ...]:
    """--reference, with paths that hold from any folder."""
    named = [os.fspath(each) for each in ([given] if isinstance(given, str | Path) else given)]
    parts = ([each] if os.path.exists(each) else each.split("=") for each in named)
    return tuple(
        "=".join(os.path.abspath(path) if os.path.exists(path) else path for path in each)
        for each in parts
    )


def absolute_paths(given: StrPath | Sequence[StrPath]) -> tuple[str, ...]:
    """Links are kept: a virtual environment's Python is a link to another."""
    named = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.path.abspath(os.path.expanduser(each)) for each in named)


def text_or_file(given: StrPath | None) -> str | None:
    if given is None:
        return None
    if os.path.exists(given) and not os.path.isdir(given):
        return read_input(Path(given)).strip() or None
    text = os.fspath(given).strip()
    if len(text.split()) == 1 and text.endswith((".md", ".txt")):
        raise RraError(f"--requirements: there is no file {text}.", hint="Give a file, or words.")
    return text or None


def agents_of(**given: Any) -> Agents:
    """From the options of a command, under their names there."""
    keys = {name: value for name, value in given.items() if value is not None}
    keys["models"] = texts(keys.pop("model", None))
    keys["max_time"] = seconds(keys.get("max_time"), "--max-time")
    keys["prices"] = os.path.abspath(keys["prices"]) if "prices" in keys else None
    try:
        agents = Agents(**keys)
    except ValidationError as error:
        first = error.errors()[0]
        raise RraError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}.") from None
    at_least("--max-steps", agents.max_steps, 1)
    at_least("--review-rounds", agents.review_rounds, 0)
    if agents.models and agents.agent is not None:
        raise RraError("--model and --agent both say who plays the roles.", hint="Give one.")
    for name in needing_model(agents.agent):
        if getattr(agents, name) is not None and not agents.models:
            known = f"Of agents, rra knows the cost only of {', '.join(PRESETS)}."
            hint = known if agents.agent and name in ("max_cost", "prices") else None
            raise RraError(f"--{name.replace('_', '-')} needs --model.", hint=hint)
    return agents


def checked(**keys: Any) -> Invocation:
    code, options = keys["code"], keys["options"]
    if not keys.get("commission") and (path := local_path(code)) and not (code and path.exists()):
        raise RraError(
            f"CODE {code!r} does not exist.", hint="Give a folder, a git URL, or a zip or tar file."
        )
    at_least("--jobs", options.jobs, 1)
    at_least("--gpus", options.gpus or 0, 0)
    at_least("--lineage", options.lineage, 0)
    try:
        return Invocation(**keys)
    except ValidationError as error:
        first = error.errors()[0]
        raise RraError(f"{first['loc'][-1]}: {first['msg']}.") from None
