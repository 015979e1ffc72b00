"""A change that is too long for the change record's page is listed there, with a linked diff."""

from collections.abc import Iterator, Sequence

from rra.artifact.scripts import Files
from rra.base.keys import mask_keys
from rra.base.secrets import secrets
from rra.records.manifest import Change, FileChange, Manifest

DIFFS = "changes/"

_MOST_FILES = 10
_MOST_LINES = 100
_MOST_CHARACTERS = 20_000


def _is_short(files: Sequence[FileChange]) -> bool:
    diff = "".join(file.diff or "" for file in files)
    is_small = diff.count("\n") <= _MOST_LINES and len(diff) <= _MOST_CHARACTERS
    return is_small and len(files) <= _MOST_FILES


def shown_files(change: Change) -> Sequence[FileChange]:
    """Of a long change, its edits to existing files, if those alone are short."""
    edited = [file for file in change.files if file.before and file.after]
    return next(filter(_is_short, (change.files, edited)), ())


def listed_files(change: Change) -> Iterator[tuple[str, list[FileChange]]]:
    """Those that are not shown, by what happened to them."""
    shown = {file.path for file in shown_files(change)}
    kinds: dict[str, list[FileChange]] = {}
    for file in (file for file in change.files if file.path not in shown):
        kind = "Added" if not file.before else "Removed" if not file.after else "Edited"
        kinds.setdefault(kind, []).append(file)
    yield from kinds.items()


def diff_name(change: Change) -> str | None:
    has_file = not _is_short(change.files) and any(file.diff for file in change.files)
    return f"{DIFFS}{change.id}.diff" if has_file else None


def diff_files(manifest: Manifest) -> Files:
    own = secrets()
    return {
        name: b"".join(
            mask_keys(file.diff, own).encode(file.encoding, errors="replace")
            for file in change.files
            if file.diff
        )
        for change in manifest.changes
        if (name := diff_name(change))
    }
