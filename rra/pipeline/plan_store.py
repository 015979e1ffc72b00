"""Which plan is in force: the one given, or a person's edit of record/plan.toml."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import digest, sha256_bytes, to_json, write_file
from rra.base.inputs import read_bounded
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.record import Record, is_inner
from rra.base.saved import read_saved
from rra.pipeline.plan_paper import paper_for
from rra.pipeline.plan_secrets import refuse_keys_in_plan, refuse_keys_in_text
from rra.records.ledger import Maker
from rra.records.paper import Paper
from rra.records.plan import Plan
from rra.records.planfile import parse_plan, read_plan_text
from rra.records.printed import parse_printed

DRAFTED = "the drafted plan"
_REVISED = "plan-revised.json"
_LAST_GIVEN = "plan-given.toml"


@dataclass(frozen=True)
class PlanText:
    text: str
    name: str  # for messages
    folder: Path | None  # where its [[file]] sources lie
    maker: Maker = "person"
    why: str | None = None  # it differs from the last

    def parse(self, paper: Paper | None = None) -> Plan:
        plan = parse_plan(self.text, self.name, paper)
        for task in plan.task:
            try:
                if task.reported is not None:
                    parse_printed(task.reported)
            except ValueError as error:
                raise RraError(f"{self.name}: task {task.id!r}, reported: {error}.") from None
        return plan

    def screened(self, paper: Paper | None = None) -> Plan:
        """Parsed, and refused if it holds a key."""
        refuse_keys_in_text(self.text, self.name)
        refuse_keys_in_plan(plan := self.parse(paper), self.name, self.text)
        return plan


class _Revised(Record):
    origin: str  # the plan that was given or drafted
    text: str  # what agents made of it


def kept_plan(layout: Layout) -> str | None:
    """The text of record/plan.toml. An agent's revision is no edit, and counts as its origin."""
    path = layout.plan
    text = read_plan_text(path) if path.is_file() else None
    revised = read_saved(layout.record / _REVISED, _Revised)
    return revised.origin if revised and text == revised.text else text


def is_revised(layout: Layout) -> bool:
    """Whether the plan in force is an agent's."""
    path = layout.plan
    return path.is_file() and read_plan_text(path) != kept_plan(layout)


@dataclass(frozen=True)
class PlanVersion:
    """A plan, or an amendment of it, on its way into the ledger."""

    plan: Plan
    maker: Maker
    why: str | None


def open_plans(
    layout: Layout, keeper: Keeper, given: PlanText | None, papers: Iterable[Paper] = ()
) -> "PlanStore":
    """`papers` are those that its [[table]]s may be of, the likeliest first."""
    chosen = chosen_text(layout, given)
    refuse_keys_in_text(chosen.text, chosen.name)
    paper = paper_for(chosen.text, chosen.name, papers)
    return PlanStore(layout, keeper, chosen, chosen.screened(paper), given, paper)


def chosen_text(layout: Layout, given: PlanText | None) -> PlanText:
    path, last_given = layout.plan, layout.record / _LAST_GIVEN
    if (text := kept_plan(layout)) is None:
        if given:
            return given
        raise RraError(f"There is no plan: {path} is gone.", hint="Give --plan FILE.")
    kept = PlanText(text, str(path), given.folder if given else None)
    last = read_plan_text(last_given) if last_given.is_file() else text
    if given and kept.text in (last, given.text):
        return given
    if given is None or given.text == last:
        return kept
    raise RraError(
        f"{path} has your edits, and {given.name} has changed as well.",
        hint=f"Neither was overwritten. Make them the same, or delete {path}.",
    )


class PlanStore:
    """The plan that is in force, and its copy in the record."""

    def __init__(
        self,
        layout: Layout,
        keeper: Keeper,
        chosen: PlanText,
        plan: Plan,
        given: PlanText | None = None,
        paper: Paper | None = None,
    ) -> None:
        self.chosen, self.plan = chosen, plan
        self.paper = paper  # that its [[table]]s were read from
        self._path, self._keeper, self._given = layout.plan, keeper, given
        self._found = read_plan_text(self._path) if self._path.is_file() else None
        self._last_given = layout.record / _LAST_GIVEN

    def refuse_keys(self, plan: Plan) -> None:
        """For a plan that rules or an agent made of this one. Raises RraError."""
        refuse_keys_in_plan(plan, "The plan", self.chosen.text)

    def keep(self, text: str) -> None:
        """Enter the accepted plan in the record."""
        if self._found != text or not self._path.is_file():  # else an edit of just now stays
            revision = self._path.parent / _REVISED
            earlier = read_saved(revision, _Revised)
            ours = [self._keeper.hash_of(self._last_given)]
            ours += [sha256_bytes(earlier.text.encode())] if earlier else []
            self._keeper.keep(self._path, [*ours, sha256_bytes(text.encode())])
            if text != self.chosen.text:
                write_file(revision, to_json(_Revised(origin=self.chosen.text, text=text)))
            write_file(self._path, text)
            self._found = text
        if self._given:
            write_file(self._last_given, self._given.text)

    def beside(self, name: str) -> bytes:
        """A file that the plan names. A copy is kept, for a build that is given no plan."""
        kept = self._path.parent / "plan-files" / f"{digest(name)[:8]}-{Path(name).name}"
        folders = [self.chosen.folder] if self.chosen.folder else []
        folders += [self._path.parent] if self.chosen is not self._given else []
        for folder in folders:
            path = (folder / name).resolve()
            # A stranger's rra.toml must not be able to copy our files into the artifact.
            if not is_inner(name) or not path.is_relative_to(folder.resolve()):
                raise FileNotFoundError(f"{name} must lie in the plan's folder or below it")
            if path.is_file():
                write_file(kept, content := read_bounded(path))
                return content
        if not self.chosen.folder and kept.is_file():
            return kept.read_bytes()
        raise FileNotFoundError(f"there is no file {name} beside the plan")
