"""The environments that builds share, in the user's cache.

    shared-environments/KEY/lock          held while one of this key is checked, made or removed
    shared-environments/KEY/NAME/env      the environment, and all that a job is shown
    shared-environments/KEY/NAME/about    written last, so one without it is unfinished
    shared-environments/KEY/NAME/in-use   held by each command that uses it
    shared-environments/KEY/NAME/uses     a file for each build, which names that build's link

An environment cannot be moved, and is never written to again. So one that has changed is replaced
by another of a new name, even while a build still has the old one.
"""

import os
import re
import secrets
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from rra.base import locks
from rra.base.cache import shared_environments
from rra.base.files import digest, remove, to_json, write_file
from rra.base.record import Record
from rra.execution.installed import listing_of

_KEY = re.compile(r"[0-9a-f]{24}-[0-9a-f]{16}")
_NAME = re.compile(r"[0-9a-f]{8}")
_PAUSE = 0.1  # seconds between two tries for a lock


class Busy(Exception):
    """Another command holds the key's lock."""


class About(Record):
    listing: str
    installed: str  # when
    summary: str
    size: int


@dataclass(frozen=True)
class Entry:
    path: Path

    @classmethod
    def new(cls, key: str) -> "Entry":
        entry = cls(shared_environments() / key / secrets.token_hex(4))
        entry.folder.mkdir(parents=True)
        return entry

    @classmethod
    def linked_by(cls, link: Path) -> "Entry | None":
        """None unless it leads into this user's cache."""
        if not os.path.islink(link):
            return None
        entry = cls(link.readlink().parent)
        return entry if _KEY.fullmatch(entry.key) and entry in entries(entry.key) else None

    @property
    def key(self) -> str:
        return self.path.parent.name

    @property
    def folder(self) -> Path:
        return self.path / "env"

    @property
    def about(self) -> About | None:
        try:
            return About.model_validate_json((self.path / "about").read_bytes())
        except (OSError, ValidationError):
            return None

    @property
    def has_changed(self) -> bool:
        return (about := self.about) is not None and about.listing != listing_of(self.folder)

    def finish(self, about: About) -> None:
        write_file(self.path / "about", to_json(about))

    def hold(self) -> BinaryIO:
        """It is not removed until this file is closed. Needs the key's lock."""
        file = (self.path / "in-use").open("a+b")
        locks.share(file)
        return file

    @property
    def is_in_use(self) -> bool:
        """Needs the key's lock."""
        with suppress(FileNotFoundError), (self.path / "in-use").open("r+b") as file:
            return not locks.try_lock(file)
        return False

    def discard(self) -> None:
        """No command takes it after this. Its files stay while one has it. Needs the key's lock."""
        (self.path / "about").unlink(missing_ok=True)
        if not self.is_in_use:
            remove(self.path)

    def use_by(self, link: Path) -> Path:
        return self.path / "uses" / digest(str(link))[:16]

    @property
    def uses(self) -> list[Path]:
        return sorted(self.path.glob(f"uses/{'?' * 16}"))


def all_keys() -> list[str]:
    return _folders(shared_environments(), _KEY)


def entries(key: str) -> list[Entry]:
    folder = shared_environments() / key
    return [Entry(folder / name) for name in _folders(folder, _NAME)]


def _folders(parent: Path, pattern: re.Pattern[str]) -> list[str]:
    """Only this user's."""
    names = []
    with suppress(OSError):
        for name in filter(pattern.fullmatch, sorted(os.listdir(parent))):
            with suppress(FileNotFoundError):
                status = (parent / name).lstat()
                if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
                    names.append(name)
    return names


def can_share() -> bool:
    """The folder must be this user's alone, on a disk that has locks and may hold programs."""
    try:
        (folder := shared_environments()).mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid != os.getuid():
            return False
        folder.chmod(0o700)
        with (folder / "lock").open("a+b") as file:
            locks.share(file)
        return not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
    except OSError:
        return False


@contextmanager
def locked(key: str, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """`waiting` is called as long as another has the lock. Without it, this raises Busy."""
    path = shared_environments() / key / "lock"
    with _lock(path, waiting):
        try:
            yield
        finally:
            if not entries(key):
                with suppress(OSError):
                    path.unlink()
                    path.parent.rmdir()


def _lock(path: Path, waiting: Callable[[], None] | None) -> BinaryIO:
    """Whoever removes a key's last environment also removes this file."""
    while True:
        with suppress(FileNotFoundError), ExitStack() as stack:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(path.open("a+b"))
            while not locks.try_lock(file):
                if not waiting:
                    raise Busy
                waiting()
                time.sleep(_PAUSE)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                stack.pop_all()
                return file
