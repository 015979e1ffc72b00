"""Files that are not what their names say: pointers, error pages and links."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from rra.base.files import is_lfs_pointer
from rra.checks.code.context import CheckContext
from rra.codebase.unfetched import unfetched
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_PICTURE = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|mp4|pdf|pptx|key)$")
_DATA = re.compile(r"\.(?:csv|tsv|zip|gz|tgz|tar|bz2|np[yz]|pth?|ckpt|pkl|h5|mat|parquet|bin)$")
_POINTER_SIZES = range(20, 400)
_LARGEST_PAGE = 2**20


def placeholder_files(context: CheckContext) -> Iterator[Finding]:
    """Only the first bytes of small files are read."""
    root = context.code.raw
    for path in context.paths:
        full = root / path
        status = full.lstat()
        if stat.S_ISLNK(status.st_mode):
            yield from _link(root, path)
        elif status.st_size in _POINTER_SIZES and is_lfs_pointer(full):
            is_picture = _PICTURE.search(path) and not re.search("(?i)data", path)
            severity: Severity = "warning" if is_picture else "error"
            yield finding(
                "lfs-pointer",
                severity,
                path,
                1,
                "This is a Git LFS pointer, not the file.",
                "Run `git lfs pull` before packing the code, and tell readers to do so.",
            )
        elif _DATA.search(path) and 0 < status.st_size < _LARGEST_PAGE:
            with full.open("rb") as file:
                is_page = re.match(rb"(?i)\s*<(?:!doctype html|html)", file.read(100))
            if is_page:
                message = (
                    "This is a web page saved under the data's name, as a refused download is."
                )
                yield finding("page-as-data", "error", path, 1, message, "Download it again.")


def unfetched_parts(context: CheckContext) -> Iterator[Finding]:
    for part in unfetched(context.code):
        message = f"A plain clone lacks {part.path}: {part.why}."
        yield finding("part-unfetched", "note", part.named_in, None, message, part.fix)


def _link(root: Path, path: str) -> Iterator[Finding]:
    target = os.fsencode(os.readlink(root / path)).decode(errors="replace")
    # By its text alone: what lies outside the code is none of this check's business.
    leads_to = os.path.normpath(os.path.join(os.path.dirname(path), target))
    if os.path.isabs(target) or leads_to.split("/")[0] == "..":
        message = f"This link leads to {target}, which is outside the code, so no reader has it."
        fix = "Put the real thing here, or say in the README how to make the link."
        yield finding("outer-link", "warning", path, None, message, fix)
    elif not os.path.exists(root / path):
        message = f"This link leads to {target}, which does not exist or leads back here."
        yield finding("broken-link", "warning", path, None, message, "Fix it, or remove it.")
