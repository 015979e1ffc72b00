"""Share downloads between runs, and nothing that a run has computed.

A file is shared only if it lies in a library's cache and is known to have come from a server:
the hub names it by its own hash, or Python received an HTTP body with the same bytes.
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
        self._bodies.touch()
        env["RRA_BODIES"] = str(self._bodies)
        folders = [str(ARTIFACT / "experiments/online"), env.get("PYTHONPATH")]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, folders))

    def collect(self, experiment: str, listing: Path) -> None:
        """Keep what is new, and list every hash."""
        received = set(self._bodies.read_text().split())
        listed = dict(self._hub_files())
        for name in sorted(set(plain_files(self._home)) - self._before):
            path = self._home / name
            sha256 = self._sha256(path)
            is_blob = name.startswith(HUB) and _is_named_by_content(path, sha256)
            of_a_repository = name.startswith(HUB) and "/" in name[len(HUB) :]
            if is_blob or (name.startswith(CACHES) and not of_a_repository and sha256 in received):
                with suppress(OSError):  # a full disk costs only another download
                    self._keep(path, self._store / ("blobs" if is_blob else "files") / name)
            if not of_a_repository:
                listed[f"~/{name}"] = sha256
        listing.write_text(json.dumps(listed, indent=1) + "\n", encoding="utf-8")
        _warn_of_changes(experiment, listed)

    def _sha256(self, path: Path) -> str:
        path = path.resolve()
        if path not in self._hashes:
            self._hashes[path] = _hash(path)
        return self._hashes[path]

    def _keep(self, path: Path, target: Path) -> None:
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = self._store / f"partial-{os.urandom(6).hex()}"
            try:
                shutil.copyfile(path, partial)
                partial.chmod(0o444)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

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
        now = {name.rpartition("#")[0]: sha256 for name, sha256 in listed.items()}
        for end in (end for end in ends if end["id"] == experiment):
            for name, sha256 in end["fetched"].items():
                if name.startswith("hf://") and now.get(name.rpartition("#")[0], sha256) != sha256:
                    print(f"warning: the hub no longer gives the recorded {name}", file=sys.stderr)
