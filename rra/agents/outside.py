"""Back ends outside our sandbox: a coding agent that rra starts, and one that calls rra itself."""

import os
import shlex
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path

from rra.agents.backend import Assignment, Stopped
from rra.agents.clients import PRESETS
from rra.agents.clients.client import Report, Start
from rra.agents.handout import handout
from rra.agents.mailbox import Mailbox
from rra.agents.room import Room
from rra.agents.tools import Reply
from rra.base.errors import RraError
from rra.base.files import read_text, remove
from rra.base.inputs import read_input
from rra.base.keys import mask_keys
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.execution import process
from rra.execution.scratch import scratch_folder
from rra.extract import last_lines
from rra.records.usage import RoleUsage

EXTERNAL = "external"
WAITING = "waiting-for-agent"
_GRACE_SECONDS = 30  # for an agent to end by itself, once its turn is over
_FOR_EVER = 10.0**9


@dataclass
class ExternalAgent:
    """The agent drives. Each of its commands passes the gates up to the open role, and pauses."""

    call: tuple[str, object] | None = None
    turn: str | None = None  # the one that the call is meant for
    assignment: Assignment | None = None
    reply: Reply | None = None

    def name(self, role: str) -> str:
        return "an outside agent"

    def play(self, assignment: Assignment) -> str | None:
        self.assignment = assignment
        if self.call and assignment.folder.name == self.turn:
            self.reply = assignment.toolbox.call(*self.call)
        if assignment.is_over():
            return None
        raise Stopped(WAITING, f"The role {assignment.role} is open.", "Run rra next.")


class _TimeToGo(Exception):
    pass


class CommandBackend:
    """rra starts the user's coding agent afresh for each turn, and serves its calls meanwhile."""

    def __init__(
        self,
        command: str,
        layout: Layout,
        progress: Progress,
        steps: int,
        seconds: float | None,
        *,
        max_cost: float | None = None,
        prices: Path | None = None,
    ) -> None:
        from rra.agents.clients.spending import Spending

        try:
            self._argv = shlex.split(command)
        except ValueError as error:
            raise RraError(f"--agent {command!r} cannot be split into words: {error}.") from None
        if not self._argv or not (program := shutil.which(self._argv[0])):
            raise RraError(
                f"--agent: there is no program {''.join(self._argv[:1])!r}.",
                hint=f"Give {', '.join(PRESETS)}, {EXTERNAL}, or a command that is on the PATH.",
            )
        self._name = f"the agent {Path(self._argv[0]).name}"
        # It starts in a folder of its own, and the user's paths are from here.
        given = (os.path.abspath(w) if os.path.isfile(w) else w for w in self._argv[1:])
        self._argv = [os.path.abspath(program), *given]
        self._layout, self._progress, self._steps, self._left = layout, progress, steps, seconds
        self._client = PRESETS.get(command)
        self._spending = self._client and Spending(self._client, max_cost, prices, progress)
        self._calls = 0  # in this turn

    def name(self, role: str) -> str:
        return self._name

    def play(self, assignment: Assignment) -> str | None:
        """It starts outside the study's tree, whose AGENTS.md or .env would steer it."""
        with scratch_folder() as folder:
            room = Room(folder)
            room.furnish(handout(assignment, self._layout.root, room=room))
            remove(self._layout.desk)
            self._layout.desk.symlink_to(room.desk)  # by which `rra tool DIR` finds it
            try:
                return self._play_in(room, assignment)
            finally:
                remove(self._layout.desk)

    def _play_in(self, room: Room, assignment: Assignment) -> str | None:
        from rra.agents.answers import parse_answer

        log, start = self._layout.temporary / "agent.log", self._start(room, assignment.folder)
        began, status, self._calls = time.monotonic(), None, 0
        remove(log)
        try:
            status = self._run(assignment, room, start, log)
        finally:
            self._left = None if self._left is None else self._left - (time.monotonic() - began)
            output = mask_keys(read_text(log)) if log.is_file() else ""
            with (assignment.folder / "agent.log").open("a", encoding="utf-8") as kept:
                kept.write(output)
            report = self._report(assignment, output, has_failed=bool(status))
        if assignment.is_over():
            return None
        if self._calls > self._steps:
            raise self._out_of_steps(assignment)
        if self._spending and report.is_out_of_money:
            raise self._spending.out_of_money(assignment.folder)
        for left in sorted(room.desk.glob("answer.*"))[:1]:
            try:  # it wrote an answer, and did not hand it in
                answer = parse_answer(read_input(left), left.name)
            except RraError as error:
                return error.message
            assignment.toolbox.call("submit", answer)
        if status and not assignment.is_over():
            said = (report.error or "".join(last_lines(assignment.folder / "agent.log")[-1:]))[:300]
            raise Stopped(
                "agent-failed",
                f"As {assignment.role}, {self._name} exited with status {status}: {said}",
                f"Its output is in record/transcripts/{assignment.folder.name}/agent.log. The same "
                "command resumes.",
            )
        return None if assignment.is_over() else "It ended with no answer that the gate accepts."

    def _start(self, room: Room, turn: Path) -> Start:
        if self._client and self._spending:
            return self._client.start(room, self._spending.left(turn))
        words = (word.replace("{brief}", str(room.brief)) for word in self._argv[1:])
        return Start([word.replace("{rra}", str(room.launcher)) for word in words])

    def _report(self, assignment: Assignment, output: str, *, has_failed: bool) -> Report:
        """Work that it did not report is recorded as of unknown cost."""
        if not (self._client and self._spending):
            return Report()
        try:
            report = self._client.report(assignment.role, output)
        except (LookupError, TypeError, ValueError, AttributeError, OSError):
            report = Report()
        unknown = RoleUsage(
            role=assignment.role, model=f"{self._client.provider}:unknown", requests=0
        )
        if report.usage or self._calls or not has_failed:
            self._spending.pay(assignment.folder, report.usage or [unknown])
        return report

    def _out_of_steps(self, assignment: Assignment) -> Stopped:
        said = f"As {assignment.role}, {self._name} has made {self._steps} calls."
        return Stopped("step-limit", said, "The same command resumes; see --max-steps.")

    def _run(self, assignment: Assignment, room: Room, start: Start, log: Path) -> int | None:
        mailbox = Mailbox(room.desk)
        deadline = time.monotonic() + (_FOR_EVER if self._left is None else self._left)
        grace: float | None = None

        def call(name: str, arguments: object) -> Reply:
            self._calls += 1
            if self._calls > self._steps and not assignment.is_over():
                if not self._client:
                    raise self._out_of_steps(assignment)
                # It says what it has used only if it ends by itself.
                return Reply("No call is left, so your turn is over. End now.", failed=True)
            self._progress.activity(f"{assignment.role}: {name}")
            reply = assignment.toolbox.call(name, arguments)
            return replace(reply, images=tuple(map(room.show, reply.images)))

        def tick() -> None:
            nonlocal grace
            mailbox.answer(call)
            if assignment.is_over() or self._calls > self._steps:
                grace = grace or time.monotonic() + _GRACE_SECONDS
                if time.monotonic() > grace:
                    raise _TimeToGo
            elif time.monotonic() > deadline:
                said = f"The time for agents ran out during the role {assignment.role}."
                raise Stopped("time-limit", said, "The same command resumes; see --max-time.")

        env = {
            "RRA_DIR": str(self._layout.root),
            "RRA_BRIEF": str(room.brief),
            "RRA_ROLE": assignment.role,
            "PATH": os.pathsep.join([str(room.launcher.parent), *os.get_exec_path()]),
            "PWD": str(room.desk),
        }
        try:
            with mailbox.serving():
                return process.run(
                    [self._argv[0], *start.arguments],
                    env={**os.environ, **env, **start.env},
                    limit=_FOR_EVER,
                    stdin=start.input or room.brief,
                    stdout=log,
                    cwd=room.desk,
                    tick=tick,
                    hunt=True,
                )
        except _TimeToGo:
            return 0
        except OSError as error:
            if error.filename != self._argv[0]:
                raise
            raise RraError(f"--agent: {self._argv[0]} cannot start: {error.strerror}.") from None
