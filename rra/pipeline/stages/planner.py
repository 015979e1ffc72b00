"""Planner: a plan with a route or a reason for every task, frozen before anything is scored."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from rra.base.errors import RraError
from rra.base.files import digest
from rra.base.record import Record
from rra.codebase.dependencies.survey import survey
from rra.codebase.revision import Contents, EditError, Revision
from rra.pipeline.context import Study
from rra.pipeline.plan_store import DRAFTED, PlanText
from rra.pipeline.stage import Role, Tried
from rra.pipeline.stages.amendments import amended
from rra.pipeline.stages.freeze import Amended, freeze_all
from rra.pipeline.stages.plan_revision import as_plan
from rra.records import plantext
from rra.records.edits import Edit, Replacement
from rra.records.ledger import Maker
from rra.records.plan import Plan, PlanFile

_BY_AGENTS = (
    "Revised by an agent; record/transcripts has its work. Edit freely, and run rra build again."
)


class PlanProposal(Record):
    toml: str  # the whole plan
    origin: str  # a hash of the plan that was given or drafted


class Planner(Role[PlanProposal]):
    name = "planner"
    stage = "Checking the plan"
    output = PlanProposal
    accepted: Plan  # without the amendments that come from outside its text

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._unfrozen: list[Amended] = []

    def inputs(self) -> object:
        return [self.study.planbook.chosen.text, self.study.asked.sha256]

    def proposal(self, plan: Plan) -> PlanProposal:
        given = self.study.planbook
        tables = plan.model_dump(mode="json", exclude_defaults=True)
        text = given.chosen.text if plan == given.plan else plantext.document(tables, _BY_AGENTS)
        return PlanProposal(toml=text, origin=digest(given.chosen.text))

    def by_rules(self) -> Iterator[PlanProposal]:
        plan = self.study.asked
        if self.study.options.handoff and plan != self.study.planbook.plan:
            plan = as_plan(plan.model_dump(mode="json", exclude_defaults=True), prune=True)
        yield self.proposal(plan)

    def carried(self, earlier: PlanProposal) -> PlanProposal | None:
        """Intake has changed the tasks. Those that it has not touched keep their routes."""
        if earlier.origin != digest(self.study.planbook.chosen.text):
            return None
        old = PlanText(earlier.toml, "The plan", None).parse()
        routed = {(task.id, task.reported, task.location): task for task in old.task}
        tasks = [routed.get((t.id, t.reported, t.location), t) for t in self.study.asked.task]
        ids = {task.id for task in tasks}
        ambiguities = [each for each in old.ambiguity if ids.issuperset(each.tasks)]
        return self.proposal(old.altered(task=tasks, ambiguity=ambiguities))

    def gate(self, proposal: PlanProposal, maker: Maker) -> list[str]:
        study, given = self.study, self.study.planbook
        plan, steps = given.plan, [Amended(given.plan, given.chosen.maker, given.chosen.why)]
        if proposal.toml != given.chosen.text:
            try:
                plan = PlanText(proposal.toml, "The plan", None).parse()
                study.refuse_keys(plan)
            except RraError as error:
                return error.message.splitlines()
            # A person's plan stands in the ledger before what an agent made of it.
            frozen = {entry.plan_sha256 for entry in study.ledger.plans}
            steps = [] if given.chosen.name == DRAFTED or given.plan.sha256 in frozen else steps
            is_rules = maker == "rule" and study.options.handoff
            steps.append(Amended(plan, "rule" if is_rules else "model", "The plan was revised"))
        asked = {(task.id, task.reported) for task in study.asked.task}
        lost = sorted(asked - {(task.id, task.reported) for task in plan.task}, key=str)
        refusals = [f"task {name!r}: it was dropped, or its value was altered" for name, _ in lost]
        if refusals := refusals or self.prepare(plan, given.chosen.maker):
            return refusals
        given.keep(proposal.toml)
        if study.options.reason:
            steps[0] = replace(steps[0], why=study.options.reason)
        self._unfrozen = [*steps, *amended(study, plan)]
        if self._unfrozen[-1].plan is not plan:
            self.prepare(self._unfrozen[-1].plan, given.chosen.maker)
        self.accepted = plan
        return []

    def freeze(self) -> None:
        """Once the plan has been reviewed, and before anything is scored."""
        freeze_all(self.study, self._unfrozen)

    def prepare(self, plan: Plan, author: Maker) -> list[str]:
        """Make the plan's changes to the code, and survey what its experiments need."""
        study, refusals = self.study, []
        study.refuse_keys(plan)
        code = study.raw_code()
        for number, file in enumerate(plan.file, 1):
            try:
                self._apply(file, code, file.maker or author)
            except (EditError, OSError) as error:
                refusals.append(
                    f"file number {number} ({file.patch or file.source or file.path}): {error}"
                )
        edited = study.worktree.with_own_edits(code)
        refusals += self._route_faults(plan, edited)
        if not refusals:
            study.plan = study.given_plan = plan
            study.planned_code, study.code = code, edited
            study.survey, study.reaches = survey(edited, plan, study.pinned)
        return refusals

    def settle(self) -> Tried[PlanProposal] | None:
        name = self.study.planbook.chosen.name
        raise RraError(
            "\n".join(f"{name}: {refusal}" for refusal in self.refused[-1].refusals),
            hint="Paths are relative to CODE, except source and patch, which lie beside the plan.",
        )

    def _apply(self, file: PlanFile, code: Revision, maker: Maker) -> None:
        trigger = file.trigger or "The plan asks for it."
        if file.text and code.read(file.path or ""):
            raise EditError("the code has that file already; change it with find and replace")
        if (file.find or file.text) and file.path:
            replacement = Replacement(
                path=file.path, find=file.find or "", replace=file.text or file.replace or ""
            )
            edit = Edit(
                section=file.section,
                reason=file.reason,
                trigger=trigger,
                replacements=(replacement,),
            )
            code.apply_edit(edit, maker)
            return
        name = file.patch or file.source or ""
        content = self.study.planbook.beside(name)
        contents: Contents = {file.path or posixpath.normpath(name): content}
        if file.patch:
            contents = code.patched(content, self.study.layout.temporary)
        code.apply(contents, section=file.section, reason=file.reason, trigger=trigger, maker=maker)

    def _route_faults(self, plan: Plan, code: Revision) -> Iterator[str]:
        repository = self.study.pinned.repository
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
