"""Share downloads between runs, and nothing that a run has computed.

A file is shared only if it is known to have come from a server: the hub names it by its own hash,
or Python received an HTTP body with the same bytes. One in a library's cache is put there again.
Any other is put nowhere: it is only read in place of a body that its server says is unchanged.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from extract.downloads import DOWNLOAD, changed
from scratch import COPY_LIMIT, Scratch, plain_files

ARTIFACT = Path(__file__).resolve().parent.parent
HUB = ".cache/huggingface/hub/"
# Nothing is unpacked in these. Elsewhere, code could find an archive without its contents.
CACHES = (
    *(HUB, ".cache/torch/hub/checkpoints/", ".cache/clip/", ".cache/whisper/"),
    *(".keras/models/", "scikit_learn_data/openml/"),
)


def _hash(path: Path, kind: str = "sha256", start: bytes = b"") -> str:
    total = hashlib.new(kind, start)
    with path.open("rb") as file:
        for block in iter(lambda: file.read(2**20), b""):
            total.update(block)
    return total.hexdigest()


def _is_named_by_content(path: Path, sha256: str) -> bool:
    """The hub's blobs have a large file's SHA-256 as their name, or a small one's git id."""
    if len(path.name) == 40:
        return path.name == _hash(path, "sha1", b"blob %d\0" % path.stat().st_size)
    return path.name == sha256


def note_saved(temporary: Path, path: Path) -> None:
    """For a program that cannot be watched. Its file is compared, and never shared."""
    path, home = path.resolve(), temporary.resolve() / "home"
    places = {"": Path(os.environ.get("RRA_CODE_ROOT", home / "none")), "~/": home}
    names = [
        f"{sign}{path.relative_to(top)}" for sign, top in places.items() if top in path.parents
    ]
    with (temporary / "bodies/saved").open("a", encoding="utf-8") as log:
        print(json.dumps([next(iter(names), path.name), _hash(path)]), file=log)


class Body(NamedTuple):
    """A line of startup/rra_bodies.py. The last two may be `-`."""

    sha256: str
    size: str
    key: str  # stands for the address, and the version that the server named
    address: str


class Downloads:
    def __init__(self, temporary: Path) -> None:
        self._home, self._bodies = temporary.resolve() / "home", temporary / "bodies"
        default = Path(os.environ["CACHE_ROOT"], "downloads")
        self._store = Path(os.environ.get("RRA_DOWNLOADS") or default)
        self._before = set(plain_files(self._home))
        self._hashes: dict[Path, str] = {}

    def provide(self, env: dict[str, str]) -> None:
        Scratch(self._home, COPY_LIMIT).add_tree(self._store / "blobs")
        Scratch(self._home, sys.maxsize).add_tree(self._store / "files")  # code may rewrite these
        self._bodies.mkdir()
        env["RRA_BODIES"] = str(self._bodies / "received")
        env["RRA_STORED"] = str(self._store / "bodies")
        folders = [str(ARTIFACT / "experiments/startup"), env.get("PYTHONPATH")]  # for gdown too
        env["PYTHONPATH"] = os.pathsep.join(filter(None, folders))

    def collect(self, experiment: str, out: Path) -> None:
        """Keep what is new, and list every hash."""
        words = (line.split() for line in self._lines("received"))
        bodies = [Body(*each) for each in words if len(each) == len(Body._fields)]
        received, sizes = {body.sha256 for body in bodies}, {body.size for body in bodies}
        listed = dict(self._hub_files())
        loose = {name: out / "files" / name for name in plain_files(out / "files")}
        for name in sorted(set(plain_files(self._home)) - self._before):
            path = self._home / name
            sha256 = self._sha256(path)
            if name.startswith(HUB) and _is_named_by_content(path, sha256):
                self._keep(path, self._store / "blobs" / name)
            if name.startswith(HUB) and "/" in name[len(HUB) :]:  # of a repository
                continue
            listed[f"~/{name}"] = sha256
            stored = self._store / "files" / name
            if not name.startswith(CACHES):
                loose[f"~/{name}"] = path
            elif sha256 in received or (stored.is_file() and _hash(stored) == sha256):
                self._keep(path, stored)
                listed[f"{DOWNLOAD}~/{name}"] = sha256
        for name, path in sorted(loose.items()):
            if str(path.stat().st_size) in sizes and self._sha256(path) in received:
                listed[DOWNLOAD + name] = self._sha256(path)
                for key in {each.key for each in bodies if each.sha256 == self._sha256(path)} - {
                    "-"
                }:
                    self._keep(path, self._store / "bodies" / key)
        left = set(listed.values())  # the others were read into memory, or unpacked and removed
        for body in bodies:
            if body.address != "-" and body.sha256 not in left:
                listed[DOWNLOAD + body.address] = body.sha256
        for name, sha256 in map(json.loads, self._lines("saved")):
            listed[DOWNLOAD + name] = sha256
        (out / "downloads.json").write_text(json.dumps(listed, indent=1) + "\n", encoding="utf-8")
        _warn_of_changes(experiment, listed)

    def _lines(self, name: str) -> list[str]:
        log = self._bodies / name
        return log.read_text("utf-8", "replace").splitlines() if log.exists() else []

    def _sha256(self, path: Path) -> str:
        path = path.resolve()
        if path not in self._hashes:
            self._hashes[path] = _hash(path)
        return self._hashes[path]

    def _keep(self, path: Path, target: Path) -> None:
        partial = self._store / f"partial-{os.urandom(6).hex()}"
        try:
            with suppress(OSError):  # a full disk costs only another download
                if not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, partial)
                    partial.chmod(0o444)
                    partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()

    def _hub_files(self) -> Iterator[tuple[str, str]]:
        """As hf://models/OWNER/NAME/FILE@REF#COMMIT. Snapshots are never shared, so are in use."""
        for snapshot in sorted((self._home / HUB).glob("*/snapshots/*")):
            top, commit = snapshot.parent.parent, snapshot.name
            refs = sorted(plain_files(top / "refs"))
            named = [ref for ref in refs if (top / "refs" / ref).read_bytes() == commit.encode()]
            for path in sorted(filter(Path.is_file, snapshot.rglob("*"))):
                name = f"hf://{top.name.replace('--', '/')}/{path.relative_to(snapshot)}"
                yield f"{name}@{named[0] if named else commit}#{commit}", self._sha256(path)


def _warn_of_changes(experiment: str, listed: dict[str, str]) -> None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        ends = json.loads((ARTIFACT / "rra.json").read_bytes())["observations"]["experiments"]
        for end in (end for end in ends if end["id"] == experiment):
            for name in changed(end["fetched"], listed):
                print(f"warning: the server no longer gives the recorded {name}", file=sys.stderr)
