"""Where things are in a build's folder."""

import os
from dataclasses import dataclass
from pathlib import Path

# Folders that an artifact's scripts make inside it, and that are no part of it.
MADE_BY_USE = (".environment", ".cache", "data", "outputs")
PAPER_FIGURES = "record/paper-figures.json"
REPORT = "report.html"
MARKER = ".rra-build"  # has the format of every file in the folder that states none itself
AUDIT = "audit/audit.json"  # and this has that of the audit's own folder
PAPER_SOURCE = "paper-source"  # in the work folder: the path of the paper that was given


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def artifact(self) -> Path:
        return self.root / "artifact"

    @property
    def src(self) -> Path:
        return self.artifact / "src"

    @property
    def record(self) -> Path:
        return self.root / "record"

    @property
    def plan(self) -> Path:
        return self.record / "plan.toml"

    @property
    def ledger(self) -> Path:
        return self.record / "ledger.jsonl"

    @property
    def results(self) -> Path:
        return self.record / "results.json"

    @property
    def events(self) -> Path:
        """What each call told as it went, for `rra watch`. Nothing else rests on it."""
        return self.record / "events.jsonl"

    @property
    def raw(self) -> Path:
        return self.record / "raw"

    @property
    def hand_in(self) -> Path:
        return self.record / "hand-in.json"

    @property
    def blobs(self) -> Path:
        """Contents of files, each named by its SHA-256."""
        return self.record / "blobs"

    @property
    def transcripts(self) -> Path:
        """One folder for each turn that a model or an outside agent took."""
        return self.record / "transcripts"

    @property
    def work(self) -> Path:
        """Environments and caches. Deleting it loses only time."""
        return self.root / ".work"

    @property
    def environments(self) -> Path:
        """For each sandbox the build's own environment, or a link to a shared one."""
        return self.work / "environments"

    @property
    def hashes(self) -> Path:
        return self.work / "hashes.json"

    @property
    def searched(self) -> Path:
        """The hashes of the artifact's files in which no key was found."""
        return self.work / "searched.json"

    @property
    def desk(self) -> Path:
        """A link to the folder in which an agent that rra has started works."""
        return self.work / "desk"

    @property
    def invocation(self) -> Path:
        """The options of a build that an agent drives."""
        return self.work / "invocation.json"

    @property
    def briefed(self) -> Path:
        """What an agent that drives has been told since it last asked for a whole brief."""
        return self.work / "briefed.txt"

    @property
    def temporary(self) -> Path:
        """Emptied when a build starts."""
        return self.work / "tmp"


def is_output(top: Path, path: str) -> bool:
    """Whether a path under `top` is a folder that rra has made, as after `rra build . -o out`."""
    return os.path.lexists(f"{top}/{path}/{MARKER}")


def user_cache() -> Path:
    """Environments, downloads and compiled code that builds share."""
    if chosen := os.environ.get("RRA_CACHE_DIR"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rra"
