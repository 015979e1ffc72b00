"""The loop that writes a codebase: read, design, then rounds and a milestone for each stage."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

from rra.base.units import counted, listed
from rra.codegen import handover
from rra.codegen.architect import ArchitectPart
from rra.codegen.coder import CoderPart
from rra.codegen.debugger import MOST_REPAIRS, DebuggerPart
from rra.codegen.files import pin, remaining, with_hand_edits
from rra.codegen.journal import Journal, Unbuilt
from rra.codegen.librarian import LibrarianPart
from rra.codegen.memory import memory
from rra.codegen.milestones import Milestones, basis_of
from rra.codegen.reader import ReaderPart
from rra.codegen.research import ResearchPart, method_basis
from rra.codegen.rounds import judged
from rra.codegen.step import Step, WritingPart, left_of
from rra.codegen.subplanner import SubplannerPart
from rra.codegen.summariser import Summariser
from rra.pipeline.agent_config import AgentConfig
from rra.pipeline.cited_works import trace_lineage
from rra.pipeline.context import Study
from rra.pipeline.driver import Conductor
from rra.pipeline.plan_store import PlanStore
from rra.pipeline.stages.planner import Planner
from rra.records.blueprint import STAGES, Stage
from rra.records.events import Memorised, writing_events
from rra.records.implementation import Writing
from rra.records.recorder import tell

MOST_FAILURES = 3  # rounds in a row


class Writer:
    def __init__(
        self,
        study: Study,
        cast: AgentConfig,
        conductor: Conductor,
        journal: Journal,
        summaries: Summariser,
    ) -> None:
        assert study.paper, "only a paper is implemented"
        self._study, self._cast, self._conductor = study, cast, conductor
        self._journal, self._summaries = journal, summaries
        self._tasks = handover.drafted_tasks(study, study.paper, journal.state)
        study.is_drafted = True

    @property
    def state(self) -> Writing:
        return self._journal.state

    def write(self) -> None:
        """Leaves the study ready for the ordinary stages. Raises Unbuilt and Stopped."""
        study, state = self._study, self.state
        study.options = replace(study.options, requirements=state.requirements)
        study.planbook = PlanStore(
            study.layout, study.keeper, handover.drafted_plan(study, state, self._tasks)
        )
        self._conductor.take_in(is_chosen=bool(state.tables or state.rows))
        self._lay_out()
        if study.options.retry and state.ended not in (None, "complete"):
            self._keep(state.altered(failures=0, repairs={}, milestones={}, ended=None))
        try:
            with self._summaries.working():
                if state.ended != "complete" and study.code.altered:
                    self._keep(with_hand_edits(self.state, study.layout, study.code))
                self._design()
                while any(self._work_on(stage) for stage in STAGES):
                    pass
        except Unbuilt as stop:
            self._keep(self.state.altered(ended=stop.ending))
            raise
        if self.state.ended != "complete":
            self._keep(self.state.altered(ended="complete"))
            self._say(f"Nothing remains to be written, after {self._rounds()}")
        study.implementation = handover.account(study, self.state)
        study.findings["writer"] = list(handover.findings(study, self.state))

    def _say(self, text: str) -> None:
        self._study.engine.progress.event(text)

    def _rounds(self) -> str:
        return counted(len(self.state.rounds), "round")

    def _keep(self, state: Writing) -> None:
        earlier = self.state
        self._journal.keep(state)
        if (state.files, state.blueprint) != (earlier.files, earlier.blueprint):
            self._lay_out()
            self._study.worktree.write(self._study.raw_code())
        tell(
            self._study.engine.progress, *self._memorised(earlier), *writing_events(earlier, state)
        )
        if state.blueprint and remaining(state):  # else no round would read them
            changed = state.files.items() - earlier.files.items()
            self._summaries.refresh(dict(sorted(changed)))

    def _memorised(self, earlier: Writing) -> Iterator[Memorised]:
        """The entries of the file memory that have changed."""
        study, state = self._study, self.state
        yield from (Memorised(path=path) for path in earlier.files if path not in state.files)
        changed = {
            path: sha256
            for path, sha256 in state.files.items()
            if (sha256, state.notes.get(path)) != (earlier.files.get(path), earlier.notes.get(path))
        }
        if changed:
            for each in memory(state.altered(files=changed), study.raw_code(), {}, study.layout):
                yield Memorised(sha256=changed[each.path], **asdict(each))

    def _lay_out(self) -> None:
        """The written code is the raw source, for the tools and for every run."""
        study = self._study
        study.pinned = pin(self.state, study.layout, study.hasher, study.keeper)
        drafted = handover.drafted_plan(study, self.state, self._tasks)
        study.planbook = PlanStore(study.layout, study.keeper, drafted)
        Planner(study).prepare(drafted.parse(), "rule")  # it has no change that could be refused

    def _play(self, kind: Callable[..., WritingPart[Any]], stage: str, *given: Stage) -> None:
        role: str = kind.name  # type: ignore[attr-defined]
        part = kind(step := Step(self._study, self.state, role, stage), *given)
        turn = self._conductor.have_played(step, part)
        why = turn.consulted.gave_out if turn.consulted else None
        why = why or "Nobody plays it."
        state = turn.outcome.proposal if turn.outcome else part.after_giving_up(why)
        if not state:
            hint = "--retry asks again, and so does naming another model."
            raise Unbuilt("gave-up", f"The role {role} did not finish: {why}", hint)
        turns = state.turns | {role: state.turns.get(role, 0) + 1}
        self._keep(state.altered(turns=turns, ended=None))

    def _design(self) -> None:
        study = self._study
        while not self.state.is_read:
            self._play(ReaderPart, "Reading the paper")
        if not self.state.lineage and not self.state.blueprint:
            trace_lineage(study, self.state.cited)
            if study.lineage and study.lineage.works:
                self._play(LibrarianPart, "Reading the cited works")
            elif study.lineage:
                self._keep(self.state.altered(lineage=study.lineage))
        study.lineage = self.state.lineage
        if not self.state.blueprint:
            self._play(ArchitectPart, "Drawing the blueprint")

    def _work_on(self, stage: Stage) -> bool:
        """One step. False if the stage is done. A later edit of its files opens it again."""
        study, state = self._study, self.state
        last = state.rounds[-1] if state.rounds else None
        if last and last.status == "planned":
            self._play(CoderPart, f"Writing {listed(last.subplan.paths)}", last.stage)
        elif last and last.status == "written":
            self._judge()
        elif left := self._left(stage):
            self._check_bounds(left)
            self._play(SubplannerPart, f"Planning round {len(state.rounds) + 1}", stage)
        elif (done := state.milestones.get(stage)) and done.basis == basis_of(study, state, stage):
            if done.status == "failed":
                return self._repair(stage)
            return stage == "method" and self._compare()
        else:
            self._execute(stage)
        return True

    def _left(self, stage: Stage) -> list[str]:
        state = self.state
        left = left_of(self._study.raw_code(), state, stage)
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
        self._study.engine.progress.stage(f"Checking round {len(self.state.rounds)}")
        self._keep(judged(self._study, self.state, self._conductor.build_and_run))
        last = self.state.rounds[-1]
        faults = [f": {each}" for each in last.problems if each.kind != "tool"]
        paths = listed(last.subplan.paths)
        self._say(f"Round {len(self.state.rounds)} ({paths}) {last.status}{''.join(faults[:1])}")

    def _execute(self, stage: Stage) -> None:
        study, state = self._study, self.state
        study.engine.progress.stage(f"Executing the {stage} milestone")
        engine = Milestones(study, state, self._conductor.build_and_run)
        done = engine.execute(stage, study.raw_code())
        study.worktree.write(study.raw_code())
        self._keep(state.altered(milestones=state.milestones | {stage: done}))
        self._say(f"The {stage} milestone: {done.status}")

    def _repair(self, stage: Stage) -> bool:
        done = self.state.milestones[stage]
        if self.state.repairs.get(stage, 0) < MOST_REPAIRS:
            self._play(DebuggerPart, f"Repairing the {stage} stage", stage)
            return True
        if stage == "experiment" and done.seen:  # those that work are worth running
            return False
        message = f"The {stage} milestone still fails after repair. {' '.join(done.faults)}"
        raise Unbuilt("milestone-failed", message, "--retry grants more repairs, to any model.")

    def _compare(self) -> bool:
        state = self.state
        last = state.comparisons[-1] if state.comparisons else None
        objections = sum(each.verdict == "update" for each in state.comparisons)
        if objections > self._cast.rounds:
            return False
        if not last or last.response or last.basis != method_basis(state):
            self._play(ResearchPart, "Comparing the method with the paper", "method")
        elif last.verdict == "update":
            self._play(DebuggerPart, "Mending the method", "method")
        else:
            return False
        return True
