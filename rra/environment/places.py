"""Where a build's environment lies: in the cache, where builds share it, or in its own folder."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rra.base.cache import shared_environments
from rra.base.files import digest, remove, sha256_file, unlock, write_file
from rra.base.layout import user_cache
from rra.base.tree import size_of
from rra.environment import shared
from rra.environment.shared import About, Entry
from rra.execution.engine import Engine
from rra.execution.indexes.settings import conda_channel, read_settings
from rra.execution.installed import is_intact, listing_of, note_files
from rra.execution.ledger import now
from rra.execution.network import without_password
from rra.execution.sandboxes.job import system_path

_SYSTEM_LIBRARIES = Path("/etc/ld.so.cache")

# Installs into a folder. The second is a new one to unpack in; with none, the engine's is used.
Install = Callable[[Path, Path | None], None]


class Place(ABC):
    folder: Path  # these three are known once `provide` has returned
    notes: Path  # a folder that lasts as long as the environment does
    listing: str | None = None

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @abstractmethod
    def provide(self, made_from: str, summary: str, log: Path, install: Install) -> None:
        """Install it, unless one that was made from the same is there unchanged."""

    def accept_changes(self) -> None:  # noqa: B027 (no job can change a shared one)
        """After its packages were first imported."""


class OwnPlace(Place):
    def __init__(self, engine: Engine, folder: Path) -> None:
        super().__init__(engine)
        self.folder = self.notes = folder

    def provide(self, made_from: str, summary: str, log: Path, install: Install) -> None:
        made = self.folder / f"rra-made-{digest([made_from, str(self.folder)])[:16]}"
        if self.folder.is_symlink() or not made.is_file() or not is_intact(self.folder):
            remove(self.folder)
            install(self.folder, None)
            note_files(self.folder)
            write_file(made, "")

    def accept_changes(self) -> None:
        if not self._engine.run_sandbox.isolates:  # a package may write to its own folder
            note_files(self.folder)


class SharedPlace(Place):
    """The build has only a link to it, by which it knows the one that it had before."""

    def __init__(self, engine: Engine, link: Path) -> None:
        super().__init__(engine)
        self._link = link

    def provide(self, made_from: str, summary: str, log: Path, install: Install) -> None:
        start = digest([made_from, self._engine.run_sandbox.name, str(shared_environments())])[:24]
        if earlier := Entry.linked_by(self._link):
            with shared.locked(earlier.key, self._wait):
                if earlier.key.startswith(start) and self._is_whole(earlier):
                    return self._take(earlier)  # a build keeps its own, whatever else has changed
                self._leave(earlier)
        key = f"{start}-{digest(self._surroundings())[:16]}"
        with shared.locked(key, self._wait):
            if entry := next(filter(self._is_whole, shared.entries(key)), None):
                self._say_it_is_reused(entry, log)
            return self._take(entry or self._make(key, summary, install))

    def _surroundings(self) -> object:
        """What else decides how a source package is built."""
        settings, machine = read_settings(), self._engine.machine
        libraries = _SYSTEM_LIBRARIES.is_file() and sha256_file(_SYSTEM_LIBRARIES.resolve())
        return [
            [[each.url, each.is_flat] for each in settings.indexes],
            [settings.merges, settings.insecure_hosts, without_password(conda_channel())],
            [machine.system, machine.processor, libraries, system_path()],
        ]

    def _wait(self) -> None:
        self._engine.stop_if_cancelled()
        self._engine.progress.activity("Waiting for another build, which has the same lock")

    def _is_whole(self, entry: Entry) -> bool:
        """Any other is discarded."""
        if entry.has_changed:
            self._engine.progress.warn(
                "The environment for this lock in the cache has changed since it was installed, "
                "so it is not used. It is installed again."
            )
        elif entry.about:
            return True
        with suppress(OSError):  # a killed build's installer may still be writing there
            entry.discard()
        return False

    def _make(self, key: str, summary: str, install: Install) -> Entry:
        """Other packages' build scripts could write what the engine has unpacked, so none of that
        is used. What this job unpacks is removed before the listing, and any hard link with it."""
        entry = Entry.new(key)
        try:
            with self._engine.scratch(on_host=True) as unpacked:
                install(entry.folder, unpacked)
            unlock(entry.folder)
            listing, size = listing_of(entry.folder) or "", size_of(entry.folder)
            entry.finish(About(listing=listing, installed=now(), summary=summary, size=size))
        except BaseException:
            with suppress(OSError):
                entry.discard()
            raise
        return entry

    def _take(self, entry: Entry) -> None:
        self._engine.holding.close()
        self._engine.holding.enter_context(entry.hold())
        write_file(entry.use_by(self._link), os.fsencode(self._link))
        if Entry.linked_by(self._link) != entry:
            remove(self._link)
            self._link.parent.mkdir(parents=True, exist_ok=True)
            self._link.symlink_to(entry.folder)
        self.folder, self.notes = entry.folder, entry.path
        self.listing = about.listing if (about := entry.about) else ""

    def _leave(self, entry: Entry) -> None:
        """A search tries many. One that no other build has used is not kept."""
        self._engine.holding.close()
        self._link.unlink()
        entry.use_by(self._link).unlink(missing_ok=True)
        if not entry.uses:
            entry.discard()

    def _say_it_is_reused(self, entry: Entry, log: Path) -> None:
        day = about.installed[:10] if (about := entry.about) else ""
        line = f"reused the environment that was installed from this lock on {day}; it is unchanged"
        self._engine.progress.event(f"  {line}")
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as file:
            file.write(f"Nothing was installed: rra {line}.\n")


def _suits_conda(engine: Engine, folder: Path) -> bool:
    """Its programs do not start from a path with a space."""
    return engine.run_sandbox.remaps or not re.search(r"\s", str(folder))


def place_for(engine: Engine) -> Place:
    """A job with no sandbox could write to a shared one. A cluster's jobs outlive the command that
    holds it, on nodes that may not see the cache. And a build that has its own keeps that."""
    sandbox = engine.run_sandbox
    own = link = engine.layout.environments / sandbox.name
    if not _suits_conda(engine, own):
        own = user_cache() / "environments" / digest(str(own))[:16]
    if (
        sandbox.isolates
        and not sandbox.has_image
        and not engine.executor.has_queue
        and (own.is_symlink() or not (own / "rra-stamp").exists())
        and _suits_conda(engine, shared_environments())
        and shared.can_share()
    ):
        return SharedPlace(engine, link)
    return OwnPlace(engine, own)
