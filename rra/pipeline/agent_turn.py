"""One turn of an agent at a role: its brief, its tools, and the gate behind `submit`."""

from collections.abc import Iterator
from typing import Any, Generic

from rra.agents.backend import MOST_REFUSALS, Assignment, GiveUp, Stopped
from rra.agents.figure_tools import figure_tools
from rra.agents.outside import WAITING, ExternalAgent
from rra.agents.tamper_guard import TamperGuard
from rra.agents.tools import Tool, ToolError
from rra.base.errors import RraError, halting
from rra.base.files import digest, to_json, write_file
from rra.base.record import each_text
from rra.base.saved import read_saved
from rra.pipeline.agent_config import AgentConfig
from rra.pipeline.briefs import brief_for, charter
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage import P
from rra.pipeline.stage_cache import Consulted, Turn
from rra.pipeline.stages.integrity import planted_in
from rra.pipeline.stages.reproducer import Running
from rra.pipeline.supervision import Supervised, lay_out, put_back
from rra.pipeline.tasks.part import Answer, Part, refuse
from rra.pipeline.tools import Workbench, tools_for
from rra.records.events import Turned
from rra.records.recorder import tell, tell_usage
from rra.records.turns import TURN_FILE, TurnState, TurnSummary


class Consultation(Generic[P]):
    def __init__(
        self,
        cast: AgentConfig,
        turn: Turn[P],
        part: Part[P, Any],
        returns: ReviewFeedback,
        running: Running,
    ) -> None:
        self._cast, self._turn, self._part, self._returns = cast, turn, part, returns
        self._study, self._running = part.study, running
        self._player, self._basis = cast.player.name(part.name), digest(part.basis())
        self._returned = returns.waiting(part.name)

    def _is_due(self) -> bool:
        last, cast = self._turn.consulted, self._cast
        if self._returned:
            return True
        if last and last.basis == self._basis:
            is_retried = cast.retries and self._turn.role.name not in cast.asked
            if not (last.gave_out and (last.player != self._player or is_retried)):
                return False
        return bool(self._part.open_work())

    def hold(self) -> bool:
        """Whether a turn was taken. Raises Stopped."""
        cast, part = self._cast, self._part
        if not self._player or not self._is_due():
            return False
        cast.asked.append(name := self._turn.role.name)
        if cast.asked.count(name) > 4 * cast.rounds + 4:  # more than all returns can cause
            said = f"The role {name} keeps being called, since its inputs keep changing."
            raise Stopped("step-limit", said, "Read its transcripts; the same command goes on.")
        self._bench = bench = self._open(self._player)
        self._tell(self._turn.role.stage)
        self._study.engine.progress.event(f"{self._player} takes the role {name}")
        tools: list[Tool[Any]] = [
            *self._tools(bench),
            Tool("submit", "Hand in your answer. A gate checks it.", part.answer, self._submit),
            Tool("give_up", "End your turn with nothing, and say why.", GiveUp, self._give_up),
        ]
        assignment = Assignment(
            role=part.name,
            charter=charter(MOST_REFUSALS),
            brief=brief_for(part, bench, self._returned),
            toolbox=Supervised(tools, bench, cast.seal),
            folder=bench.folder,
            is_over=bench.is_over,
        )
        lay_out(bench, cast.seal)
        try:
            with halting():
                why = cast.player.play(assignment)
                if cast.seal:  # before the turn's end is written
                    cast.seal.check()
        except BaseException:
            if not isinstance(cast.player, ExternalAgent):  # it has ended, and will explain nothing
                self._clear_up(None)
            raise
        finally:
            tell_usage(self._study.engine.progress, bench.folder)
        if not bench.is_over():
            self._end(None, why or "It ended without an answer.")
        self._clear_up(cast.seal if cast.is_one_call else None)
        if cast.is_one_call:
            raise Stopped(WAITING, "A role has ended.", "Run rra next.")
        return True

    def _tell(self, text: str) -> None:
        turn = self._bench.state.turn
        event = Turned(
            turn=self._bench.folder.name,
            role=turn.role,
            player=turn.player,
            outside=self._cast.seal is not None,
            outcome=turn.outcome,
            text=text,
        )
        tell(self._study.engine.progress, event)

    def _tools(self, bench: Workbench) -> Iterator[Tool[Any]]:
        part, study, handoff = self._part, self._study, self._study.options.handoff
        yield from tools_for(
            bench, [*part.tools, *["read_guide"] * bool(handoff and handoff.pages)]
        )
        if "view_figure" in part.tools and study.paper and study.paper_source:
            yield from figure_tools(study.paper_source, study.paper, bench.folder)
        if "read_reference" in part.tools and study.lineage:
            from rra.references import reference_tools

            yield from reference_tools(study.layout, study.lineage)
        yield from part.own_tools(bench)

    def _clear_up(self, seal: TamperGuard | None) -> None:
        """What was never explained is put back, or a later build would call it the user's."""
        bench, study = self._bench, self._study
        if bench.direct is None:
            return
        try:
            if self._cast.seal:
                self._cast.seal.check()
        finally:
            if left := study.worktree.set_aside():
                study.engine.progress.warn(put_back(left, study.worktree))
            bench.direct = {}
            lay_out(bench, seal)

    def _open(self, player: str) -> Workbench:
        part, name, transcripts = self._part, self._turn.role.name, self._study.layout.transcripts
        key = digest([self._turn.inputs, self._basis, self._returned])[:8]
        folders = sorted(path.parent for path in transcripts.glob(f"*/{TURN_FILE}"))
        folder = transcripts / f"{len(folders) + 1:03}-{name}-{key}"
        state = TurnState(turn=TurnSummary(role=name, player=player, outcome="open"))
        last = read_saved(folders[-1] / TURN_FILE, TurnState) if folders else None
        if last and last.turn.outcome == "open":
            if folders[-1].name.endswith(f"-{name}-{key}"):
                folder, state = folders[-1], last
            else:
                said = {"outcome": "gave-up", "summary": "Its inputs changed before it ended."}
                ended = last.model_copy(update={"turn": last.turn.model_copy(update=said)})
                write_file(folders[-1] / TURN_FILE, to_json(ended))
        bench = Workbench(
            self._study, folder, state, part.code(), part.is_blind, self._running, part.repairing
        )
        bench.direct, self._cast.direct = self._cast.direct if self._cast.seal else None, {}
        bench.note(player=player)
        return bench

    def _submit(self, given: Answer) -> str:
        bench, part, scrub = self._bench, self._part, self._study.engine.scrub
        answer = type(given).model_validate(each_text(given.model_dump(), scrub))
        write_file(bench.folder / f"answer-{bench.state.turn.refusals + 1}.json", to_json(answer))
        try:
            refuse(list(planted_in(self._study, bench.state.edits)))
            try:
                refusals = self._turn.offer(part.proposal(answer, bench))
            except RraError as error:
                refusals = [error.message]
            refuse([bench.shown(each) for each in part.explained(refusals)] if refusals else [])
        except ToolError as error:
            bench.note(refusals=bench.state.turn.refusals + 1)
            if left := MOST_REFUSALS - bench.state.turn.refusals:
                kept = "Your edits are kept. " * bool(bench.state.edits)
                again = f"{kept}Submit the whole answer again; tries left: {left}."
                raise ToolError(f"Refused.\n{error}\n{again}") from None
            self._end(None, f"The gate refused it {MOST_REFUSALS} times. Last: {str(error)[:400]}")
            raise ToolError(f"Refused.\n{error}\nNo try is left, so your turn is over.") from None
        self._end(answer, answer.summary)
        return "Accepted. Your turn is over."

    def _give_up(self, asked: GiveUp) -> str:
        self._end(None, asked.reason)
        return "Recorded. Your turn is over."

    def _end(self, answer: Answer | None, said: str) -> None:
        turn, said = self._turn, self._study.engine.scrub(said)
        gave_out = None if answer else said
        turn.consulted = Consulted(basis=self._basis, player=self._player or "", gave_out=gave_out)
        turn.save()
        self._returns.answer(self._part.name, said if answer else f"It did not finish: {said}")
        if answer:
            back = self._part.returned(answer)
            self._returns.send([each for each in back if self._cast.plays(each.role)])
        self._bench.note(outcome="accepted" if answer else "gave-up", summary=said)
        self._tell(said)
