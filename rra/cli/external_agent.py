"""`next`, `tool` and `submit`: the commands of an outside agent."""

import os
from dataclasses import dataclass
from pathlib import Path

from rra.agents.briefed import Briefed
from rra.agents.handout import handout
from rra.agents.mailbox import Mailbox, served_desk
from rra.agents.outside import ExternalAgent
from rra.agents.room import BRIEF
from rra.agents.tools import Reply
from rra.auditor.own_folder import open_role
from rra.base.errors import RraError
from rra.base.files import read_text
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import StrPath
from rra.cli.external_audit import audit_step, call_audit
from rra.pipeline.invocation import Invocation
from rra.records.audit import Audit
from rra.records.results import Results
from rra.records.turns import open_turn


@dataclass(frozen=True)
class Next:
    """An open role with its brief, or the build's results."""

    role: str | None = None
    brief: str | None = None
    schema: dict[str, object] | None = None  # of the answer
    results: Results | None = None
    plan_only: bool = False
    audit: Audit | None = None  # where `rra audit` has ended; `brief` then has it as text


class LastReply(Reply):
    """It has ended the turn, so what comes next goes with it."""


class _Discreet(Progress):
    """For an agent's eyes: no line of a run's output, and nothing of work that is only reused."""

    def __init__(self, progress: Progress, *, events: bool) -> None:
        self._progress, self._events = progress, events

    def activity(self, text: str) -> None:
        self._progress.activity("still working")

    def event(self, text: str) -> None:
        if self._events and not text.endswith("(reused)"):
            self._progress.event(text)

    def warn(self, text: str) -> None:
        if self._events:
            self._progress.warn(text)


def _resume(asked: Invocation, output: Path, progress: Progress, agent: ExternalAgent) -> Results:
    if asked.commission:
        from rra.codegen.implement import run_implement

        return run_implement(asked, output, progress, agent)
    if asked.options.handoff:
        from rra.bench.trial_build import run_trial

        return run_trial(asked, output, progress, agent)
    from rra.pipeline.build import run_build

    return run_build(asked, output, progress, agent)


def next_role(
    output: StrPath, progress: Progress, *, over_mcp: bool = False, is_fresh: bool = True
) -> Next:
    """Take the build on to the next role that needs judgement, or to its end.

    A context that is not fresh is spared what it has been told.
    """
    layout = Layout(Path(output).expanduser().resolve())
    if desk := served_desk(layout):
        return Next(os.environ.get("RRA_ROLE"), read_text(desk / BRIEF))
    if step := audit_step(layout.root, ExternalAgent(), over_mcp=over_mcp):
        if not (role := step.assignment):
            return Next(brief=step.text, audit=step.audit)
        return Next(role.role, step.text, role.toolbox.tools["submit"].schema)
    asked, agent = Invocation.remembered(output), ExternalAgent()
    results = _resume(asked, Path(output), _Discreet(progress, events=True), agent)
    if not (results.stopped and (assignment := agent.assignment)):
        return Next(results=results, plan_only=asked.options.plan_only)
    whole = handout(assignment, layout.root, over_mcp=over_mcp)
    brief = Briefed(layout.briefed, is_fresh=is_fresh).tell(whole, "`next`")
    return Next(assignment.role, brief, assignment.toolbox.tools["submit"].schema)


def call_tool(
    output: StrPath, name: str, arguments: object, progress: Progress, *, over_mcp: bool = False
) -> Reply:
    """One call of the open role's tools, of which `submit` is one."""
    layout = Layout(Path(output).expanduser().resolve())
    if desk := served_desk(layout):
        return Mailbox(desk).ask(name, arguments)
    if reply := call_audit(layout.root, name, arguments, over_mcp=over_mcp):
        return reply
    asked, auditor = Invocation.remembered(output), open_role(layout.root)
    turn = open_turn(layout.transcripts) or (auditor.turn if auditor else None)
    agent = ExternalAgent((name, arguments), turn)
    if agent.turn:
        _resume(asked, Path(output), _Discreet(progress, events=False), agent)
    if not agent.reply:
        said = "The role that was open has been superseded" if agent.turn else "No role is open"
        raise RraError(f"{said}, so nothing was done.", hint=f"Run rra next {output}.")
    last = agent.assignment  # the Auditor's next role opens in the same call
    if last and (last.is_over() or last.folder.name != agent.turn):
        return LastReply(agent.reply.text, agent.reply.failed)
    return agent.reply
