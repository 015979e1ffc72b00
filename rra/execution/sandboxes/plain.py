"""No sandbox: a cleared environment and a deadline, but the user's own rights and network."""

from collections.abc import Sequence
from pathlib import Path

from rra.execution.sandboxes.job import Job, job_environment
from rra.execution.sandboxes.wrapper import WrapperSandbox


class Plain(WrapperSandbox):
    name = title = "none"
    platforms = ()
    isolates = False

    @classmethod
    def forms(cls, private: Sequence[Path]) -> list[WrapperSandbox]:
        return [cls()]

    @classmethod
    def how_to_get(cls) -> str:
        return "pass --sandbox none"

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        return list(job.argv), job_environment(job, str(job.temporary))
