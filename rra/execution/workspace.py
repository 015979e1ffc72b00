"""Claim a build's folder: ours or new, and used by one build at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rra.base import locks
from rra.base.errors import RraError
from rra.base.files import UNFINISHED, remove
from rra.base.layout import MARKER, Layout
from rra.base.record import FORMAT, refuse_newer
from rra.base.tree import walk
from rra.execution.disk_space import naming_a_full_disk
from rra.extract import require_room

_OF_AN_ARTIFACT = ("src", "setup", "experiments", "variants", "artifact", "record")


@contextmanager
def claim(output: Path, code: Path | None, kind: str = "build") -> Iterator[Layout]:
    """A new folder is taken away again if the input is refused before any plan is frozen."""
    with naming_a_full_disk(output), _claim(output, code, kind) as layout:
        yield layout


@contextmanager
def _claim(output: Path, code: Path | None, kind: str) -> Iterator[Layout]:
    root, given = output.expanduser().resolve(), "CODE" if kind == "build" else "the input"
    if code and kind == "run" and any(root.is_relative_to(code / top) for top in _OF_AN_ARTIFACT):
        raise RraError(f"The output folder {output} would alter {code}.", hint="Give -o another.")
    marker = root / MARKER
    made = [folder for folder in (root, *root.parents) if not folder.exists()]
    is_new = not marker.is_file()
    if not is_new and code and code.is_relative_to(root):
        raise RraError(
            f"The output folder {output} holds {given}.",
            hint="Give the original. Your edits to artifact/src are adopted anyway.",
        )
    try:
        is_taken = is_new and root.exists() and (not root.is_dir() or any(root.iterdir()))
        if is_taken and not marker.is_file():  # a build that began with ours may have made it
            raise RraError(
                f"{output} already exists and was not made by rra, so it is left alone.",
                hint="Give -o a new or empty folder.",
            )
        root.mkdir(parents=True, exist_ok=True)
        lock = marker.open("a+")
    except OSError as error:
        raise RraError(
            f"Cannot write to {output}: {error.strerror}.", hint="Give -o another folder."
        ) from None
    with lock:
        if not locks.try_lock(lock):
            raise RraError(
                f"Another build is using {output}.", hint="Wait for it, or give -o another folder."
            )
        if not marker.stat().st_size:
            print(json.dumps({"format": FORMAT, "kind": kind}), file=lock, flush=True)
        with suppress(ValueError):
            refuse_newer(stated := json.loads(marker.read_bytes()), f"The build in {output}")
            if isinstance(stated, dict) and (theirs := stated.get("kind", "build")) != kind:
                raise RraError(
                    f"{output} was made by rra {theirs}, and this is rra {kind}.",
                    hint="Give -o a new folder.",
                )
        layout = Layout(root)
        _tidy(layout)
        require_room(root)
        for folder in (layout.temporary, layout.record):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            yield layout
        except RraError:
            ours = {layout.artifact, layout.record, layout.work, marker}
            has_work = layout.ledger.exists() or layout.transcripts.exists()
            if is_new and not has_work and ours.issuperset(root.iterdir()):
                for path in sorted(ours, key=marker.__eq__):
                    remove(path)
                with suppress(OSError):
                    for folder in made:
                        folder.rmdir()
            raise


def _tidy(layout: Layout) -> None:
    """Remove what a killed call was writing."""
    remove(layout.temporary)
    own = walk(layout.record, lambda path: path in ("raw", "runs", "transcripts"))
    found = [*layout.root.iterdir(), *layout.work.glob("*"), *(layout.record / p for p in own)]
    for path in found:
        if path.name.startswith(UNFINISHED):
            remove(path)
