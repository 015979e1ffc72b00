"""Why a run or a task gave no value."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    code: str
    reason: str
    line: str | None = None  # exactly as the log has it
    log: str | None = None  # relative to the build's folder
    frames: tuple[tuple[str, int], ...] = ()  # the traceback's files and lines, outermost first
    context: str = ""  # the log just before the line, for errors that have no such traceback

    @property
    def cause(self) -> str:
        """The reason without its advice. A dash in the log's own line does not start that."""
        quoted = self.line if self.line and self.line in self.reason else ""
        end = self.reason.index(quoted) + len(quoted)
        return self.reason[:end] + self.reason[end:].partition(" — ")[0]
