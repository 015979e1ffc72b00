"""The sandbox of macOS. It has not been tried on a Mac, and is used only if its probe passes."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rra.execution.sandboxes.job import MAC_SYSTEM, SYSTEM, Job, in_system, job_environment
from rra.execution.sandboxes.wrapper import WrapperSandbox

_ALWAYS = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow pseudo-tty)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))"""
_NETWORK = """(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


class Seatbelt(WrapperSandbox):
    """As Landlock, by a profile for sandbox-exec, in which the last rule that matches decides."""

    name = "seatbelt"
    title = "Seatbelt"
    platforms = ("darwin",)

    def __init__(self, program: str, private: Sequence[Path]) -> None:
        self._program, self._private = program, private

    @classmethod
    def forms(cls, private: Sequence[Path]) -> Iterator[WrapperSandbox]:
        if program := shutil.which("sandbox-exec"):
            yield cls(program, private)

    @classmethod
    def how_to_get(cls) -> str:
        return "run rra outside any other sandbox, or start Docker"

    def command(self, job: Job) -> tuple[list[str], dict[str, str]]:
        writable = [job.temporary, *(mount.host for mount in job.mounts if mount.writable)]
        rules: list[tuple[str, Sequence[Path]]] = [
            ("allow file-read*", [*map(Path, (*SYSTEM, *MAC_SYSTEM))]),
            ("deny file-read-data", in_system(self._private)),
            ("allow file-read*", [*job.shown, *(mount.host for mount in job.mounts)]),
            ("allow file-read* file-write* network-bind network-outbound", writable),
        ]
        paths = [(rule, path.resolve()) for rule, paths in rules for path in paths]
        # Paths go in as parameters, so that no name can end its string and add a rule.
        lines = [f'({rule} (subpath (param "P{n}")))' for n, (rule, _) in enumerate(paths)]
        profile = "\n".join([_ALWAYS, *lines, _NETWORK if job.network else ""])
        argv = [self._program, "-p", profile]
        for number, (_, path) in enumerate(paths):
            argv += ["-D", f"P{number}={path}"]
        return [*argv, *job.argv], job_environment(job, str(job.temporary))
