"""What a cluster's runs leave on the shared disk, so that any later process can collect them."""

import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rra.base.files import digest, remove, to_json, write_file
from rra.base.layout import MADE_BY_USE, Layout
from rra.base.progress import Progress
from rra.base.tree import Tree, walk
from rra.base.units import counted
from rra.execution.launch import copy_artifact
from rra.execution.request import Outcome
from rra.records.machine import Machine


@dataclass(frozen=True)
class Submission:
    """Written before sbatch is called, so no job exists that cannot be found again."""

    name: str  # the job's, used once only
    index: int  # in its array
    label: str
    artifact: str
    job_format: int = 1  # see node.JOB_FORMAT. The first release did not write it


@dataclass(frozen=True)
class NodeReport:
    """Written by a node when an attempt has ended without interruption."""

    outcome: Outcome
    attempt: str
    artifact: str
    outputs: Tree
    machine: Machine
    job: str
    interruptions: int


@dataclass(frozen=True)
class Ticket:
    """One run's folder. It has the name of the ledger entry to be, so it is never counted twice."""

    folder: Path

    @property
    def submission(self) -> Submission | None:
        with suppress(FileNotFoundError):
            return Submission(**json.loads((self.folder / "submission.json").read_bytes()))
        return None

    def submit(self, submission: Submission) -> None:
        write_file(self.folder / "submission.json", to_json(asdict(submission)))

    def unsubmit(self) -> None:
        (self.folder / "submission.json").unlink(missing_ok=True)

    @property
    def has_ended(self) -> bool:
        return (self.folder / "report.json").exists()

    def read(self) -> NodeReport:
        found = json.loads((self.folder / "report.json").read_bytes())
        parts = {"outcome": Outcome(**found["outcome"]), "machine": Machine(**found["machine"])}
        return NodeReport(**(found | parts))

    def end(self, report: NodeReport) -> None:
        write_file(self.folder / "report.json", to_json(asdict(report)))

    def note(self, job: str, kind: str) -> Path:
        """Where the job of this name says why it has no report."""
        return self.folder / f"{job}.{kind}"

    def discard(self) -> None:
        self.unsubmit()
        with suppress(OSError):  # a cancelled job may still be writing
            remove(self.folder)


class Tickets:
    """They are not under the build's temporary folder, which each start empties."""

    def __init__(self, layout: Layout) -> None:
        folder = layout.work / "slurm"
        self.jobs, self._runs, self._copies = folder / "jobs", folder / "runs", folder / "copies"
        self._latest: tuple[str, Path] | None = None

    def __getitem__(self, run: str) -> Ticket:
        return Ticket(self._runs / run)

    def submitted(self) -> dict[Ticket, Submission]:
        tickets = map(Ticket, sorted(self._runs.glob("*")))
        return {ticket: found for ticket in tickets if (found := ticket.submission)}

    def warn_of_jobs(self, progress: Progress) -> None:
        left = [each for ticket, each in self.submitted().items() if not ticket.has_ended]
        if names := sorted({each.name for each in left}):
            progress.warn(
                f"Slurm may still have {counted(len(left), 'run')} of this folder. With --executor "
                f"slurm they are collected; `scancel --name NAME` ends them: {', '.join(names)}."
            )

    def copy_of(self, artifact: Path) -> Path:
        """Jobs run from a copy, since the artifact can be rewritten while they wait."""
        names = sorted(walk(artifact, lambda path: path in MADE_BY_USE))
        found = [(name, (artifact / name).lstat()) for name in names]
        stamp = digest([[name, s.st_ino, s.st_size, s.st_mtime_ns] for name, s in found])
        if not self._latest or self._latest[0] != stamp:
            self._prune()
            self._copies.mkdir(parents=True, exist_ok=True)
            copy = Path(tempfile.mkdtemp(dir=self._copies)) / "artifact"
            self._latest = stamp, copy_artifact(artifact, copy)
        return self._latest[1]

    def _prune(self) -> None:
        used = {Path(each.artifact).parent for each in self.submitted().values()}
        ended = [Ticket(path.parent) for path in self._runs.glob("*/report.json")]
        used |= {Path(ticket.read().artifact).parent for ticket in ended}
        for folder in set(self._copies.glob("*")) - used:
            remove(folder)
