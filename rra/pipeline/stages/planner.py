"""Planner: a plan with a route or a reason for every task, frozen before anything is scored."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rra.base.errors import RraError
from rra.base.files import digest
from rra.base.record import Record
from rra.codebase.dependencies.survey import survey
from rra.codebase.revision import Contents, EditError, Revision
from rra.pipeline.context import BuildContext
from rra.pipeline.hand_in.changes import handed_code
from rra.pipeline.plan_store import PlanText, PlanVersion
from rra.pipeline.stage import Outcome, Refused, Stage
from rra.pipeline.stage_results import Planned, Targets, fields_of
from rra.pipeline.stages.amendments import amendments
from rra.records import plantext
from rra.records.edits import Edit, Replacement
from rra.records.expansion.compact import compact
from rra.records.ledger import Maker
from rra.records.plan import Plan, PlanFile

BY_THE_PLAN = "The plan asks for it."
_BY_AGENTS = (
    "Revised by an agent; record/transcripts has its work. Edit freely, and run rra build again."
)


class PlanProposal(Record):
    toml: str  # the whole plan
    origin: str  # a hash of the plan that was given or drafted


class Planner(Stage[Targets, PlanProposal, Planned]):
    name = "planner"
    title = "Checking the plan"
    proposal_type = PlanProposal
    reviser: Maker = "model"  # who has changed the tasks, if Intake's differ from the plan's
    follows_paper = True  # where a flag can give the paper's setting

    def key(self) -> object:
        return [self.given.plans.chosen.text, self.given.asked.sha256]

    def propose(self, refused: object) -> Iterator[PlanProposal]:
        yield proposal_of(self.given, self.given.asked)

    def carry_over(self, earlier: PlanProposal) -> PlanProposal | None:
        """Intake has changed the tasks. Those that it has not touched keep their routes."""
        if earlier.origin != digest(self.given.plans.chosen.text):
            return None
        try:
            old = _read(self.given, earlier.toml)
        except RraError:  # the paper has lost a label that it names
            return None
        routed = {(task.id, task.reported, task.location): task for task in old.task}
        tasks = [routed.get((t.id, t.reported, t.location), t) for t in self.given.asked.task]
        ids = {task.id for task in tasks}
        ambiguities = [each for each in old.ambiguity if ids.issuperset(each.tasks)]
        return proposal_of(self.given, old.altered(task=tasks, ambiguity=ambiguities), earlier.toml)

    def check(self, proposal: PlanProposal) -> list[str]:
        try:
            plan = self._parsed(proposal)
        except RraError as error:
            return error.message.splitlines()
        asked = {(task.id, task.reported) for task in self.given.asked.task}
        lost = sorted(asked - {(task.id, task.reported) for task in plan.task}, key=str)
        return [f"task {name!r}: it was dropped, or its value was altered" for name, _ in lost]

    def apply(self, proposal: PlanProposal, maker: Maker, refused: object) -> Outcome[Planned]:
        ctx, given, plan = self.ctx, self.given, self._parsed(proposal)
        outcome = prepare(ctx, given, plan, given.plans.chosen.maker)
        if not (planned := outcome.result):
            return outcome
        given.plans.keep(proposal.toml)
        # A drafted plan has these decisions in its text, where a person may have reversed them.
        follow_paper = self.follows_paper and not given.is_drafted
        more = list(amendments(ctx, planned, follow_paper=follow_paper))
        if more:
            planned = prepare(ctx, given, more[-1].plan, given.plans.chosen.maker).result or planned
        versions = [*self._versions(proposal, plan, maker), *more]
        return Outcome(
            replace(planned, versions=versions, written_plan=plan, written_text=proposal.toml)
        )

    def give_up(self, refused: Sequence[Refused[PlanProposal, Planned]]) -> Planned:
        name = self.given.plans.chosen.name
        raise RraError(
            "\n".join(f"{name}: {refusal}" for refusal in refused[-1].outcome.refusals),
            hint="Paths are relative to CODE, except source and patch, which lie beside the plan.",
        )

    def _parsed(self, proposal: PlanProposal) -> Plan:
        plans = self.given.plans
        if proposal.toml == plans.chosen.text:
            return plans.plan
        plans.refuse_keys(plan := _read(self.given, proposal.toml))
        return plan

    def _versions(self, proposal: PlanProposal, plan: Plan, maker: Maker) -> list[PlanVersion]:
        """A person's plan stands in the ledger before what an agent made of it."""
        plans = self.given.plans
        versions = [PlanVersion(plans.plan, plans.chosen.maker, plans.chosen.why)]
        if proposal.toml != plans.chosen.text:
            frozen = {entry.plan_sha256 for entry in self.ctx.ledger.plans}
            if self.given.is_unedited_draft or plans.plan.sha256 in frozen:
                versions = []
            reviser = self.reviser if maker == "rule" else "model"
            versions.append(PlanVersion(plan, reviser, "The plan was revised"))
        if self.ctx.options.reason:
            versions[0] = replace(versions[0], why=self.ctx.options.reason)
        return versions


def _read(given: Targets, text: str) -> Plan:
    return PlanText(text, "The plan", None).parse(given.paper)


def proposal_of(given: Targets, plan: Plan, like: str = "") -> PlanProposal:
    """`like` is the text whose grids and tables it keeps, if that is not the given plan's."""
    chosen = given.plans.chosen
    text = chosen.text
    if plan != given.plans.plan:
        text = plantext.document(compact(plan, like or text, given.paper), _BY_AGENTS)
    return PlanProposal(toml=text, origin=digest(chosen.text))


def require_command(planned: Planned) -> None:
    """Raises RraError if neither the rules nor an agent have found anything to run."""
    if planned.draft.no_command and planned.has_no_command:
        raise planned.draft.no_command


def prepare(ctx: BuildContext, given: Targets, plan: Plan, author: Maker) -> Outcome[Planned]:
    """Make the plan's changes to the code in memory, and survey what its experiments need."""
    given.plans.refuse_keys(plan)
    code, refusals = handed_code(ctx.layout, given), []
    for number, file in enumerate(plan.file, 1):
        try:
            _change(ctx, given, file, code, file.maker or author)
        except (EditError, OSError) as error:
            name = file.patch or file.source or file.path
            refusals.append(f"file number {number} ({name}): {error}")
    edited = ctx.worktree.with_own_edits(code)
    if refusals := [*refusals, *route_faults(given, plan, edited)]:
        return Outcome(None, refusals)
    surveyed, reaches = survey(edited, plan, given.pinned)
    planned = Planned(
        **fields_of(given, Targets),
        plan=plan,
        written_plan=plan,
        planned_code=code,
        code=edited,
        survey=surveyed,
        reaches=reaches,
    )
    return Outcome(planned)


def _change(
    ctx: BuildContext, given: Targets, file: PlanFile, code: Revision, maker: Maker
) -> None:
    trigger = file.trigger or BY_THE_PLAN
    if file.text and code.read(file.path or ""):
        raise EditError("the code has that file already; change it with find and replace")
    if (file.find or file.text) and file.path:
        replacement = Replacement(
            path=file.path, find=file.find or "", replace=file.text or file.replace or ""
        )
        edit = Edit(
            section=file.section, reason=file.reason, trigger=trigger, replacements=(replacement,)
        )
        code.apply_edit(edit, maker)
        return
    name = file.patch or file.source or ""
    content = given.plans.beside(name)
    contents: Contents = {file.path or posixpath.normpath(name): content}
    if file.patch:
        contents = code.patched(content, ctx.layout.temporary)
    code.apply(contents, section=file.section, reason=file.reason, trigger=trigger, maker=maker)


def route_faults(given: Targets, plan: Plan, code: Revision) -> Iterator[str]:
    repository = given.pinned.repository
    for experiment in plan.experiment:
        place = f"experiment {experiment.id!r}"
        if not experiment.needs and not code.has_folder(experiment.workdir):
            yield f"{place}, workdir: the code has no folder {experiment.workdir!r}"
        if experiment.notebook and not code.text(experiment.notebook_path).strip():
            yield f"{place}, notebook: {experiment.notebook_path} is absent, broken or empty"
        for variant in experiment.variants:
            if variant.ref and not repository:
                yield f"{place}, variant {variant.id!r}: ref needs CODE to be a git repository"
            elif variant.ref and repository and not repository.find(variant.ref):
                yield f"{place}, variant {variant.id!r}: there is no commit {variant.ref!r}"
