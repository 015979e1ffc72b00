"""Back ends outside our sandbox: a coding agent that rra starts, and one that calls rra itself."""

import os
import shlex
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rra.agents.backend import Assignment, Stopped
from rra.agents.handout import handout
from rra.agents.mailbox import Mailbox
from rra.agents.tools import Reply
from rra.base.errors import RraError
from rra.base.files import read_text, remove, write_file
from rra.base.inputs import read_input
from rra.base.keys import mask_keys
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.execution import process
from rra.execution.scratch import scratch_folder
from rra.extract import last_lines

EXTERNAL = "external"
WAITING = "waiting-for-agent"
BRIEF = "brief.md"

_ASK = "Play the role that the brief on standard input describes. brief.md has it too."
# Written from each program's documentation, and not run against the programs themselves. Each
# may write in its own folder, and is allowed no more of the shell than it can be held to.
PRESETS = {
    "claude": [
        *("claude", "-p", _ASK, "--permission-mode", "acceptEdits"),
        *("--allowedTools", "Bash({rra} tool:*)", "Bash({rra} submit:*)"),
    ],
    "codex": ["codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", _ASK],
    "gemini": [
        *("gemini", "--skip-trust", "--approval-mode", "auto_edit"),
        *("--allowed-tools", "run_shell_command({rra} tool)"),
        *("--allowed-tools", "run_shell_command({rra} submit)", "-p", _ASK),
    ],
}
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
        self, command: str, layout: Layout, progress: Progress, steps: int, seconds: float | None
    ) -> None:
        try:
            self._argv = list(PRESETS.get(command) or shlex.split(command))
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

    def name(self, role: str) -> str:
        return self._name

    def play(self, assignment: Assignment) -> str | None:
        """It starts outside the study's tree, whose AGENTS.md or .env would steer it."""
        with scratch_folder() as desk:
            remove(self._layout.desk)
            self._layout.desk.symlink_to(desk)  # by which `rra tool DIR` finds it
            try:
                return self._play_in(desk, assignment)
            finally:
                remove(self._layout.desk)

    def _play_in(self, desk: Path, assignment: Assignment) -> str | None:
        from rra.agents.answers import parse_answer

        log = self._layout.temporary / "agent.log"
        launcher = desk / ".bin" / "rra"
        write_file(desk / BRIEF, handout(assignment, self._layout.root, launcher=launcher))
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m rra "$@"\n'
        write_file(launcher, script, executable=True)
        began = time.monotonic()
        try:
            status = self._run(assignment, desk, log)
        finally:
            self._left = None if self._left is None else self._left - (time.monotonic() - began)
            self._keep(log, assignment.folder / "agent.log")
        for left in sorted(desk.glob("answer.*"))[:1] if not assignment.is_over() else ():
            try:  # it wrote an answer, and did not hand it in
                answer = parse_answer(read_input(left), left.name)
            except RraError as error:
                return error.message
            assignment.toolbox.call("submit", answer)
        if status and not assignment.is_over():
            said = "".join(last_lines(assignment.folder / "agent.log")[-1:])[:300]
            raise Stopped(
                "agent-failed",
                f"As {assignment.role}, {self._name} exited with status {status}: {said}",
                f"Its output is in record/transcripts/{assignment.folder.name}/agent.log. The same "
                "command resumes.",
            )
        return None if assignment.is_over() else "It ended with no answer that the gate accepts."

    def _run(self, assignment: Assignment, desk: Path, log: Path) -> int | None:
        mailbox, calls = Mailbox(desk), 0
        deadline = time.monotonic() + (_FOR_EVER if self._left is None else self._left)
        grace: float | None = None

        def call(name: str, arguments: object) -> Reply:
            nonlocal calls
            if (calls := calls + 1) > self._steps and not assignment.is_over():
                said = f"As {assignment.role}, {self._name} has made {self._steps} calls."
                raise Stopped("step-limit", said, "The same command resumes; see --max-steps.")
            self._progress.activity(f"{assignment.role}: {name}")
            return assignment.toolbox.call(name, arguments)

        def tick() -> None:
            nonlocal grace
            mailbox.answer(call)
            if assignment.is_over():
                grace = grace or time.monotonic() + _GRACE_SECONDS
                if time.monotonic() > grace:
                    raise _TimeToGo
            elif time.monotonic() > deadline:
                said = f"The time for agents ran out during the role {assignment.role}."
                raise Stopped("time-limit", said, "The same command resumes; see --max-time.")

        places = {"RRA_DIR": str(self._layout.root), "RRA_BRIEF": str(desk / BRIEF)}
        path = os.pathsep.join([str(desk / ".bin"), *os.get_exec_path()])
        try:
            with mailbox.serving():
                return process.run(
                    [
                        word.replace("{brief}", places["RRA_BRIEF"]).replace(
                            "{rra}", str(desk / ".bin" / "rra")
                        )
                        for word in self._argv
                    ],
                    env={**os.environ, **places, "RRA_ROLE": assignment.role, "PATH": path},
                    limit=_FOR_EVER,
                    stdin=desk / BRIEF,
                    stdout=log,
                    cwd=desk,
                    tick=tick,
                    hunt=True,
                )
        except _TimeToGo:
            return 0
        except OSError as error:
            if error.filename != self._argv[0]:
                raise
            raise RraError(f"--agent: {self._argv[0]} cannot start: {error.strerror}.") from None

    def _keep(self, log: Path, kept: Path) -> None:
        text = mask_keys(read_text(log)) if log.is_file() else ""
        with kept.open("a", encoding="utf-8") as file:
            file.write(text)
