"""One turn of an agent at a stage: whether it is due, its tools, and what `submit` does."""

from collections.abc import Iterator, Sequence
from typing import Any

from rra.agents.backend import MOST_REFUSALS, Stopped
from rra.agents.figure_tools import figure_tools
from rra.agents.outside import WAITING, ExternalAgent
from rra.agents.task import AgentTask, run_agent_task
from rra.agents.tools import Reply, Tool, Toolbox
from rra.base.errors import RraError, halting
from rra.base.files import digest, to_json, write_file
from rra.base.record import each_text
from rra.base.saved import read_saved
from rra.pipeline.backend_choice import AgentConfig
from rra.pipeline.briefs import brief_for, system_prompt
from rra.pipeline.direct_edits import DirectEdits
from rra.pipeline.review_feedback import Feedback
from rra.pipeline.stage_agents.base import Answer, StageAgent
from rra.pipeline.stage_cache import LastTurn
from rra.pipeline.stages.integrity import planted_in
from rra.pipeline.tools import Workbench, tools_for
from rra.records.events import Turned
from rra.records.recorder import tell, tell_usage
from rra.records.turns import TURN_FILE, TurnState, TurnSummary

AnyAgent = StageAgent[Any, Any, Any]


def run_turn(agent: AnyAgent, config: AgentConfig) -> bool:
    """Whether a turn was taken. Raises Stopped."""
    name, who = agent.cache.stage.name, config.backend.name(agent.role)
    basis = digest(agent.basis())
    if not who or not _is_due(agent, config, who, basis):
        return False
    config.asked.append(name)
    if config.asked.count(name) > 4 * config.rounds + 4:  # more than all feedback can cause
        said = f"The role {name} keeps being called, since its inputs keep changing."
        raise Stopped("step-limit", said, "Read its transcripts; the same command goes on.")
    _StageTask(agent, config, who, basis).run()
    if config.is_one_call:
        raise Stopped(WAITING, "A role has ended.", "Run rra next.")
    return True


def _is_due(agent: AnyAgent, config: AgentConfig, who: str, basis: str) -> bool:
    if agent.feedback.waiting(agent.role):
        return True
    if (last := agent.cache.last_turn) and last.basis == basis:
        is_retried = config.retries and agent.cache.stage.name not in config.asked
        if not (last.gave_out and (last.player != who or is_retried)):
            return False
    return bool(agent.open_work())


def _open_workbench(agent: AnyAgent, basis: str, who: str) -> Workbench:
    """That of the open turn, if it is this one."""
    name, transcripts = agent.cache.stage.name, agent.ctx.layout.transcripts
    key = digest([agent.cache.key, basis, agent.feedback.waiting(agent.role)])[:8]
    folders = sorted(path.parent for path in transcripts.glob(f"*/{TURN_FILE}"))
    folder = transcripts / f"{len(folders) + 1:03}-{name}-{key}"
    state = TurnState(turn=TurnSummary(role=name, player=who, outcome="open"))
    last = read_saved(folders[-1] / TURN_FILE, TurnState) if folders else None
    if last and last.turn.outcome == "open":
        if folders[-1].name.endswith(f"-{name}-{key}"):
            folder, state = folders[-1], last
        else:
            said = {"outcome": "gave-up", "summary": "Its inputs changed before it ended."}
            ended = last.model_copy(update={"turn": last.turn.model_copy(update=said)})
            write_file(folders[-1] / TURN_FILE, to_json(ended))
    return Workbench(agent.ctx, agent.given, folder, state, agent.code(), agent.is_blind)


class _StageTask(AgentTask[Answer]):
    def __init__(self, agent: AnyAgent, config: AgentConfig, who: str, basis: str) -> None:
        self._agent, self._config, self._who, self._basis = agent, config, who, basis
        self._ctx, self._bench = agent.ctx, _open_workbench(agent, basis, who)
        super().__init__(agent.role, agent.answer_type, self._bench.folder)
        self._outside = config.guard and DirectEdits(self._bench, config.guard, config.direct)
        config.direct = {}
        self._bench.note(player=who)

    def run(self) -> None:
        agent, config, progress = self._agent, self._config, self._ctx.progress
        self._tell(agent.cache.stage.title)
        progress.event(f"{self._who} takes the role {agent.cache.stage.name}")
        tools, brief = list(self._tools()), brief_for(agent, self._bench)
        if self._outside:
            self._outside.show()
        try:
            with halting():
                run_agent_task(config.backend, self, system_prompt(MOST_REFUSALS), brief, tools)
        except BaseException:
            # An agent that drives may still explain its edits. Any other has ended.
            if self._outside and not isinstance(config.backend, ExternalAgent):
                self._outside.put_back(closes=False)
            raise
        finally:
            tell_usage(progress, self.folder)
        if self._outside:
            self._outside.put_back(closes=config.is_one_call)

    def call(self, tools: Toolbox, name: str, arguments: object) -> Reply:
        bench = self._bench
        tell_usage(self._ctx.progress, self.folder)

        def noted() -> Reply:
            reply = tools.call(name, arguments)
            if reply.failed and name != "submit":
                said = self._ctx.engine.scrub(" ".join(f"{name}: {reply.text}".split()))
                bench.save(errors=(*bench.state.errors, said[:300])[-5:])
            return reply

        return self._outside.around(noted, tools, name, arguments) if self._outside else noted()

    def submit(self, answer: Answer) -> Sequence[str]:
        agent, bench = self._agent, self._bench
        answer = type(answer).model_validate(each_text(answer.model_dump(), self._ctx.engine.scrub))
        write_file(self.folder / f"answer-{bench.state.turn.refusals + 1}.json", to_json(answer))
        if refusals := list(planted_in(agent.given, bench.state.edits)):
            return refusals
        shown = bench.shown if agent.has_runs_in_its_gate else self._ctx.engine.scrub
        try:
            outcome = agent.cache.offer(agent.proposal(answer, bench))
        except RraError as error:
            return [shown(error.message)]
        if outcome.refusals:
            return [shown(each) for each in (*outcome.refusals, *agent.details(outcome))]
        agent.accepted(answer)
        back = [each for each in agent.sent_back(answer) if self._config.plays(each.role)]
        self._end(answer.summary, back, is_accepted=True)
        return ()

    def end(self, why: str) -> None:
        self._end(why, [], is_accepted=False)

    def is_over(self) -> bool:
        return self._bench.is_over()

    def count_refusal(self) -> int:
        self._bench.note(refusals=self._bench.state.turn.refusals + 1)
        return self._bench.state.turn.refusals

    def retry_note(self) -> str:
        kept = "Your edits are kept. " if self._bench.state.edits else ""
        return kept + super().retry_note()

    def finish(self, why: str | None) -> None:
        if self._config.guard:  # before the turn's end is written
            self._config.guard.check()
        super().finish(why)

    def _end(self, said: str, back: Sequence[Feedback], *, is_accepted: bool) -> None:
        agent, said = self._agent, self._ctx.engine.scrub(said)
        gave_out = None if is_accepted else said
        agent.cache.last_turn = LastTurn(basis=self._basis, player=self._who, gave_out=gave_out)
        agent.cache.save()
        agent.feedback.answer(agent.role, said if is_accepted else f"It did not finish: {said}")
        agent.feedback.send(back)
        self._bench.note(outcome="accepted" if is_accepted else "gave-up", summary=said)
        self._tell(said)

    def _tools(self) -> Iterator[Tool[Any]]:
        agent, given = self._agent, self._bench.given
        yield from tools_for(self._bench, [*agent.tools, *(["read_guide"] if given.pages else [])])
        if "view_figure" in agent.tools and given.paper and given.paper_source:
            yield from figure_tools(given.paper_source, given.paper, self.folder)
        if "read_reference" in agent.tools and given.lineage:
            from rra.references import reference_tools

            yield from reference_tools(self._ctx.layout, given.lineage)
        yield from agent.own_tools(self._bench)

    def _tell(self, text: str) -> None:
        turn = self._bench.state.turn
        event = Turned(
            turn=self.folder.name,
            role=turn.role,
            player=turn.player,
            outside=bool(self._outside),
            outcome=turn.outcome,
            text=text,
        )
        tell(self._ctx.progress, event)
