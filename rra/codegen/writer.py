"""The loop that writes a codebase: read, design, then rounds and a milestone for each stage."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from rra.base.units import counted, listed
from rra.codegen import handover
from rra.codegen.architect import ArchitectAgent
from rra.codegen.coder import CoderAgent
from rra.codegen.debugger import MOST_REPAIRS, DebuggerAgent
from rra.codegen.files import pin, remaining, with_hand_edits
from rra.codegen.journal import Journal, Unbuilt
from rra.codegen.librarian import LibrarianAgent
from rra.codegen.memory import memory
from rra.codegen.milestones import Milestones, basis_of
from rra.codegen.reader import ReaderAgent
from rra.codegen.research import ResearchAgent, method_basis
from rra.codegen.rounds import judged
from rra.codegen.step import Step, WritingAgent, left_of
from rra.codegen.subplanner import SubplannerAgent
from rra.codegen.summariser import Summariser
from rra.pipeline.cited_works import with_cited_works
from rra.pipeline.driver import Ask, take_turn
from rra.pipeline.environment_loop import planned_apart
from rra.pipeline.plan_store import PlanStore, open_plans
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import CodeAndPaper, Inputs, Targets, fields_of
from rra.pipeline.stages.intake import Intake
from rra.pipeline.startup import OpenBuild
from rra.records.blueprint import STAGES, Stage
from rra.records.events import Memorised, writing_events
from rra.records.implementation import Writing
from rra.records.recorder import tell

MOST_FAILURES = 3  # rounds in a row


class Writer:
    def __init__(
        self, build: OpenBuild, source: CodeAndPaper, journal: Journal, summaries: Summariser
    ) -> None:
        """Runs Intake. Raises Paused."""
        assert source.paper and build.agents, "agents implement a paper"
        self.ctx, self._agents, self._references = build.ctx, build.agents, build.references
        self._journal, self._summaries, state = journal, summaries, journal.state
        self._no_feedback = ReviewFeedback(self.ctx.layout.temporary / "returns.json", "", 0)
        self._paper = source.paper
        self._tasks = handover.drafted_tasks(source.pinned.source.name, source.paper, state)
        inputs = Inputs(
            **fields_of(source, CodeAndPaper),
            plans=self._plans(),
            is_drafted=True,
            user_chose_tasks=bool(state.tables or state.rows),
        )
        intake = StageCache(Intake(self.ctx, inputs))
        take_turn(Ask(intake, intake.result), self._agents, self._no_feedback)
        self._lay_out(intake.result)

    @property
    def state(self) -> Writing:
        return self._journal.state

    def write(self) -> Inputs:
        """Returns what the ordinary stages start from. Raises Unbuilt and Paused."""
        ctx, state = self.ctx, self.state
        if ctx.options.retry and state.ended not in (None, "complete"):
            self._keep(state.altered(failures=0, repairs={}, milestones={}, ended=None))
        try:
            with self._summaries.working():
                if state.ended != "complete" and self.given.code.altered:
                    self._keep(with_hand_edits(self.state, ctx.layout, self.given.code))
                self._design()
                while any(self._work_on(stage) for stage in STAGES):
                    pass
        except Unbuilt as stop:
            self._keep(self.state.altered(ended=stop.ending))
            raise
        if self.state.ended != "complete":
            self._keep(self.state.altered(ended="complete"))
            self._say(f"Nothing remains to be written, after {self._rounds()}")
        return replace(
            Inputs(**fields_of(self.given, Inputs)),
            implementation=handover.account(ctx, self.state),
            findings={"writer": list(handover.findings(ctx, self.given, self.state))},
        )

    def _say(self, text: str) -> None:
        self.ctx.progress.event(text)

    def _rounds(self) -> str:
        return counted(len(self.state.rounds), "round")

    def _keep(self, state: Writing) -> None:
        earlier = self.state
        self._journal.keep(state)
        if (state.files, state.blueprint) != (earlier.files, earlier.blueprint):
            self._lay_out(self.given)
            self.ctx.worktree.write(self.given.raw_code())
        tell(self.ctx.progress, *self._memorised(earlier), *writing_events(earlier, state))
        if state.blueprint and remaining(state):  # else no round would read them
            changed = state.files.items() - earlier.files.items()
            self._summaries.refresh(dict(sorted(changed)))

    def _memorised(self, earlier: Writing) -> Iterator[Memorised]:
        """The entries of the file memory that have changed."""
        ctx, given, state = self.ctx, self.given, self.state
        yield from (Memorised(path=path) for path in earlier.files if path not in state.files)
        changed = {
            path: sha256
            for path, sha256 in state.files.items()
            if (sha256, state.notes.get(path)) != (earlier.files.get(path), earlier.notes.get(path))
        }
        if changed:
            for each in memory(state.altered(files=changed), given.raw_code(), {}, ctx.layout):
                yield Memorised(sha256=changed[each.path], **asdict(each))

    def _plans(self) -> PlanStore:
        drafted = handover.drafted_plan(self.ctx, self.state, self._tasks)
        return open_plans(self.ctx.layout, self.ctx.keeper, drafted, [self._paper])

    def _lay_out(self, targets: Targets) -> None:
        """The written code is the raw source, for the tools and for every run."""
        ctx = self.ctx
        pinned = pin(self.state, ctx.layout, ctx.hasher, ctx.keeper)
        plan = handover.drafted_plan(ctx, self.state, self._tasks).parse()
        targets = replace(targets, pinned=pinned, plans=self._plans())
        self.given = planned_apart(ctx, targets, plan, "rule")

    def _ask(self, agent: type[WritingAgent[Any]], title: str, stage: Stage = "data") -> None:
        role = agent.role
        step = StageCache(Step(self.ctx, self.given, self.state, role, title, stage))
        if not step.standing:
            take_turn(Ask(step, self.given, agent), self._agents, self._no_feedback)
        why = step.last_turn.gave_out if step.last_turn else None
        why = why or "No model is named for it."
        state = step.standing and step.standing.proposal
        state = state or agent(step, self.given, self._no_feedback).after_giving_up(why)
        if not state:
            hint = "--retry asks again, and so does naming another model."
            raise Unbuilt("gave-up", f"The role {role} did not finish: {why}", hint)
        turns = state.turns | {role: state.turns.get(role, 0) + 1}
        self._keep(state.altered(turns=turns, ended=None))

    def _design(self) -> None:
        while not self.state.is_read:
            self._ask(ReaderAgent, "Reading the paper")
        if not self.state.lineage and not self.state.blueprint:
            self.given = with_cited_works(self.ctx, self.given, self._references, self.state.cited)
            if (lineage := self.given.lineage) and lineage.works:
                self._ask(LibrarianAgent, "Reading the cited works")
            elif lineage:
                self._keep(self.state.altered(lineage=lineage))
        self.given = replace(self.given, lineage=self.state.lineage)
        if not self.state.blueprint:
            self._ask(ArchitectAgent, "Drawing the blueprint")

    def _work_on(self, stage: Stage) -> bool:
        """One step. False if the stage is done. A later edit of its files opens it again."""
        ctx, given, state = self.ctx, self.given, self.state
        last = state.rounds[-1] if state.rounds else None
        if last and last.status == "planned":
            self._ask(CoderAgent, f"Writing {listed(last.subplan.paths)}", last.stage)
        elif last and last.status == "written":
            self._judge()
        elif left := self._left(stage):
            self._check_bounds(left)
            self._ask(SubplannerAgent, f"Planning round {len(state.rounds) + 1}", stage)
        elif (done := state.milestones.get(stage)) and done.basis == basis_of(
            ctx, given, state, stage
        ):
            if done.status == "failed":
                return self._repair(stage)
            return stage == "method" and self._compare()
        else:
            self._execute(stage)
        return True

    def _left(self, stage: Stage) -> list[str]:
        state = self.state
        left = left_of(self.given.raw_code(), state, stage)
        failed = (each for each in state.rounds[-1:] if each.status == "failed")
        return left or [str(p) for each in failed if each.stage == stage for p in each.problems]

    def _check_bounds(self, left: list[str]) -> None:
        state, said = self.state, f"What remains: {listed(left, 5)}"
        if len(state.rounds) >= (self._journal.max_rounds or 2 * len(state.design.files) + 6):
            message = f"The limit of {self._rounds()} is reached. {said}"
            raise Unbuilt("round-limit", message, "Give a higher --max-rounds to go on.")
        if state.failures >= MOST_FAILURES:
            message = f"{state.failures} rounds in a row have failed. {said}"
            raise Unbuilt("stalled", message, "--retry grants as many again, to any model.")

    def _judge(self) -> None:
        self.ctx.progress.stage(f"Checking round {len(self.state.rounds)}")
        self._keep(judged(self.ctx, self.given, self.state))
        last = self.state.rounds[-1]
        faults = [f": {each}" for each in last.problems if each.kind != "tool"]
        paths = listed(last.subplan.paths)
        self._say(f"Round {len(self.state.rounds)} ({paths}) {last.status}{''.join(faults[:1])}")

    def _execute(self, stage: Stage) -> None:
        ctx, given, state = self.ctx, self.given, self.state
        ctx.progress.stage(f"Executing the {stage} milestone")
        engine = Milestones(ctx, given, state)
        done = engine.execute(stage, given.raw_code())
        ctx.worktree.write(given.raw_code())
        self._keep(state.altered(milestones=state.milestones | {stage: done}))
        self._say(f"The {stage} milestone: {done.status}")

    def _repair(self, stage: Stage) -> bool:
        done = self.state.milestones[stage]
        if self.state.repairs.get(stage, 0) < MOST_REPAIRS:
            self._ask(DebuggerAgent, f"Repairing the {stage} stage", stage)
            return True
        if stage == "experiment" and done.seen:  # those that work are worth running
            return False
        message = f"The {stage} milestone still fails after repair. {' '.join(done.faults)}"
        raise Unbuilt("milestone-failed", message, "--retry grants more repairs, to any model.")

    def _compare(self) -> bool:
        state = self.state
        last = state.comparisons[-1] if state.comparisons else None
        objections = sum(each.verdict == "update" for each in state.comparisons)
        if objections > self._agents.rounds:
            return False
        if not last or last.response or last.basis != method_basis(state):
            self._ask(ResearchAgent, "Comparing the method with the paper", "method")
        elif last.verdict == "update":
            self._ask(DebuggerAgent, "Fixing the method", "method")
        else:
            return False
        return True
