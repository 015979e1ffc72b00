"""The order of the roles. Rules play each first, and an agent is asked for what they leave open."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rra.agents.tamper_guard import incidents
from rra.base.files import digest
from rra.bench.reporter import Reporter
from rra.pipeline import tasks
from rra.pipeline.agent_config import AgentConfig
from rra.pipeline.context import Study
from rra.pipeline.review_feedback import Feedback, ReviewFeedback
from rra.pipeline.stage import P, Role
from rra.pipeline.stage_cache import Turn
from rra.pipeline.stages.aligner import Aligner, ReadingAligner, with_sides
from rra.pipeline.stages.builder import Builder
from rra.pipeline.stages.distiller import Distiller
from rra.pipeline.stages.intake import Intake, Targets
from rra.pipeline.stages.packager import Packager
from rra.pipeline.stages.planner import Planner
from rra.pipeline.stages.reproducer import Reproducer
from rra.pipeline.stages.reviewer import Reviewer
from rra.records.results import Finding

if TYPE_CHECKING:
    from rra.pipeline.tasks.part import Part

_MISREAD = (
    "no-match",
    "progress-bar",
    "ambiguous-match",
    "not-a-number",
    "missing-output",
    "stop-overrun",
)


class _Again(Exception):
    """An agent has had a turn. The gates are passed again from the top, reusing finished work."""


class Conductor:
    def __init__(self, study: Study, cast: AgentConfig | None) -> None:
        self._study, self._cast = study, cast
        self._returns = ReviewFeedback(
            study.layout.temporary / "returns.json", "", 0
        )  # until conduct

    def take_in(self, *, is_chosen: bool) -> None:
        """Intake alone, for a study whose code is yet to be written."""
        with suppress(_Again):
            self._intake(is_chosen)

    def have_played(self, role: Role[P], part: "Part[P, Any]") -> Turn[P]:
        """One turn outside the order of the roles."""
        turn = Turn(role).play()
        if self._cast and not turn.outcome:
            self._hold(self._cast, turn, part)
        return turn

    def conduct(self, *, is_chosen: bool) -> None:
        """`is_chosen`: the user named the tables or rows."""
        study, cast = self._study, self._cast
        given = [study.planbook.plan.sha256, study.pinned.source.files, study.paper]
        self._returns = ReviewFeedback(
            study.layout.record / "steps" / "returns.json",
            digest([*given, study.options.requirements]),
            cast.rounds if cast else 0,
        )
        if cast:  # the Planner may mend what a trial showed
            study.too_slow = {}
        earlier = {name: study.findings.get(name, []) for name in ("writer", "drafter")}
        while True:
            study.findings = {name: list(found) for name, found in earlier.items()}
            study.findings["seal"] = list(incidents(study.layout))
            try:
                self._specify(is_chosen)
                if not study.options.plan_only:
                    self._execute()
                    finish = self._report if study.options.handoff else self._preserve
                    finish()
                break
            except _Again:
                assert cast, "only an agent's turn starts a new pass"
                cast.is_resumed = True
        if cast and cast.direct:
            from rra.pipeline.supervision import put_back

            study.engine.progress.warn(put_back(cast.direct, study.worktree))

    def _play(self, role: Role[P]) -> Turn[P]:
        return Turn(role, is_resumed=bool(self._cast and self._cast.is_resumed)).play()

    def _consult(self, turn: Turn[P], part: Callable[[], "Part[P, Any]"]) -> None:
        cast = self._cast
        if cast and self._hold(cast, turn, part()):
            raise _Again
        if turn.consulted and (why := turn.consulted.gave_out):
            message = f"{turn.consulted.player} did not finish as {turn.role.name}: {why}"
            finding = Finding(code="agent-gave-up", severity="warning", message=message)
            self._study.findings[f"{turn.role.name}-agent"] = [finding]

    def _hold(self, cast: AgentConfig, turn: Turn[P], part: "Part[P, Any]") -> bool:
        from rra.pipeline.agent_turn import Consultation

        return Consultation(cast, turn, part, self._returns, self.build_and_run).hold()

    def _intake(self, is_chosen: bool) -> Targets:
        intake = self._play(Intake(self._study))
        targets = intake.outcome.proposal if intake.outcome else Targets()
        self._consult(intake, lambda: tasks.IntakePart(intake.role, targets, is_chosen=is_chosen))
        return targets

    def _specify(self, is_chosen: bool) -> None:
        study, paper, targets = self._study, self._study.paper, self._intake(is_chosen)
        planning = self._play(planner := Planner(study))
        if paper and paper.states_settings and not study.options.handoff:
            self._play(Aligner(study, paper))
            if study.lineage:
                from rra.references import hints

                unsaid = study.findings[Aligner.name]
                study.findings["lineage"] = hints(study.layout, study.lineage, unsaid, paper)
            reading = Turn(ReadingAligner(study)).play()
            self._consult(reading, lambda: tasks.AlignerPart(reading.role))
        self._consult(planning, lambda: tasks.PlannerPart(planner, targets.data))
        study.findings[ReadingAligner.name] = with_sides(study)
        if study.unplanned and study.is_unplanned:
            raise study.unplanned
        self._review(Reviewer(study, "plan"))
        if not study.options.plan_only:
            planner.freeze()

    def _review(self, reviewer: Reviewer) -> None:
        """A benchmark's trial has only the roles that get a number: its references judge it."""
        reviewing = self._play(reviewer)
        if not self._study.options.handoff:
            self._consult(reviewing, lambda: tasks.ReviewerPart(reviewer, self._returns))

    def _report(self) -> None:
        reporting = self._play(Reporter(self._study))
        self._consult(reporting, lambda: tasks.ReporterPart(reporting.role))

    def _execute(self) -> None:
        study, builder = self._study, Builder(self._study)
        building, running, reproducer = self._climb(builder, lambda: Reproducer(study))
        # --retry gives a failed run one more attempt, and not one at every pass.
        study.options = replace(study.options, retry=False)
        self._consult(building, lambda: tasks.BuilderPart(builder, reproducer))
        self._consult(running, lambda: tasks.ReproducerPart(reproducer))
        told = {each.message for each in self._returns.answered("engine")}
        misread = [
            Feedback(sender="engine", role="planner", message=message)
            for task in study.tasks
            if task.reason_code in _MISREAD and (message := f"{task.id}: {task.reason}") not in told
        ]
        if self._cast and self._cast.plays("planner") and self._returns.send(misread[:20]):
            raise _Again
        self._review(Reviewer(study, "execution"))

    def _preserve(self) -> None:
        study = self._study
        distilling = self._play(distiller := Distiller(study))
        self._consult(distilling, lambda: tasks.DistillerPart(distiller))
        reviewing = self._play(reviewer := Reviewer(study, "handoff"))
        self._consult(self._play(packager := Packager(study)), lambda: tasks.PackagerPart(packager))
        # The Reviewer reads the finished guide, which then has to show what is left open.
        before = dict(study.findings)
        self._consult(reviewing, lambda: tasks.ReviewerPart(reviewer, self._returns))
        if study.findings != before or "packager-agent" in before:
            self._play(Packager(study))

    def build_and_run(self, runs: Callable[[], Reproducer]) -> None:
        """For trials. With an agent to follow, one that works is reason enough to stay."""
        self._climb(Builder(self._study), runs, is_content=bool(self._cast))

    def _climb(
        self, builder: Builder, runs: Callable[[], Reproducer], *, is_content: bool = False
    ) -> tuple[Turn[Any], Turn[Any], Reproducer]:
        building = self._play(builder)
        running = self._play(reproducer := runs())
        # An environment wins only when the experiments get past their imports and their API calls.
        while objection := builder.objection():
            if is_content and any(each.completed for each in self._study.scored.values()):
                break
            building.reopen(objection)
            running = self._play(reproducer := runs())
        return building, running, reproducer
