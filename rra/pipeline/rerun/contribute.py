"""A reproducer's changes and observations, entered in their copy of the artifact."""

import datetime
import json
from collections.abc import Mapping
from pathlib import Path

from rra.artifact.documents import CHANGE_LOG, GUIDE, MANIFEST, README, documents
from rra.artifact.long_changes import DIFFS, diff_files
from rra.base.errors import RraError
from rra.base.files import json_bytes, read_text, sha256_bytes
from rra.base.keeper import Keeper
from rra.base.layout import MADE_BY_USE, Layout
from rra.base.tree import Hasher, differing, is_litter
from rra.base.units import listed
from rra.codebase.revision import EditError, Revision
from rra.codebase.selection import reason_to_leave
from rra.measure.rerun import Rerun
from rra.measure.series import Series
from rra.records.manifest import Manifest, Reproduction
from rra.records.results import Results

_PAGES = (GUIDE, CHANGE_LOG, README)


def with_own_edits(
    origin: Path, published: Manifest, layout: Layout, hasher: Hasher, reason: str | None
) -> Manifest:
    """`published` itself, unless src/ of the copy has been edited."""
    found = hasher.tree(layout.artifact, lambda path: is_litter(path) or path in MADE_BY_USE)
    listed_files = published.files
    changed = [
        path
        for path in differing(listed_files, found)
        if path not in (MANIFEST, *_PAGES)
        if path in listed_files or ("/" in path and not path.startswith(DIFFS))
    ]
    if generated := [path for path in changed if not path.startswith("src/")]:
        raise RraError(
            f"In {layout.artifact}, generated files are not as published: {listed(generated)}.",
            hint="Put them back: only src/ can be changed here. For another environment or plan, "
            f"make a new artifact with rra build {layout.src} --plan FILE.",
        )
    if not changed:
        return published
    paths = [path.removeprefix("src/") for path in changed]
    if not reason:
        raise RraError(
            f"You have changed {listed(paths)}, and the change record needs to know why.",
            hint="Give --reason TEXT.",
        )
    code = Revision(origin / "src", published.code)
    code.changes = list(published.changes)
    try:
        code.apply(
            {path: _content(layout.src, path) for path in paths},
            section="correctness",
            reason=reason,
            trigger="A later reproduction.",
            maker="person",
        )
    except EditError as error:
        raise RraError(f"Your edit in {layout.src} cannot be recorded: {error}.") from None
    files = {path: sha for path, sha in listed_files.items() if not path.startswith("src/")}
    files |= {f"src/{path}": sha for path, sha in code.tree.items()}
    return published.model_copy(update={"changes": tuple(code.changes), "files": files})


def _content(src: Path, path: str) -> bytes | None:
    if why := "it is a link" if (src / path).is_symlink() else reason_to_leave(src, path):
        raise EditError(f"{path}: {why}")
    return (src / path).read_bytes() if (src / path).is_file() else None


def contributed(
    rerun: Rerun,
    origin: Path,
    published: Manifest,
    keeper: Keeper,
    results: Results,
    series: Mapping[str, Series],
    by: str | None,
) -> None:
    """The earlier observations stay as they are, and so does what verify.sh requires."""
    manifest, runs = rerun.manifest, [run for each in series.values() for run in each.runs.values()]
    last = max((run.ended for run in runs), default=datetime.date.today().isoformat())
    reproduction = Reproduction(
        date=datetime.date.fromisoformat(last[:10]),
        by=by,
        machine=rerun.machine,
        python_version=rerun.python_version,
        sandboxes=tuple(sorted({run.sandbox for run in runs})),
        changes=tuple(change.id for change in manifest.changes[len(published.changes) :]),
        observations=results,
        ledger_head=rerun.ledger.head,
    )
    manifest = manifest.model_copy(
        update={"reproductions": (*published.reproductions, reproduction)}
    )
    written = documents(manifest)
    pages = {name: written[name] for name in _PAGES if name in manifest.files}
    pages |= {
        name: diff for name, diff in diff_files(manifest).items() if name not in published.files
    }
    files = manifest.files | {name: sha256_bytes(page) for name, page in pages.items()}
    manifest = manifest.model_copy(update={"files": dict(sorted(files.items()))})
    _write_pages(pages, json_bytes(manifest), origin, rerun.engine.layout, keeper)


def withdrawn(origin: Path, layout: Layout, keeper: Keeper) -> None:
    """With no edit left and nothing to contribute, the copy is as published again."""
    published = json.loads(read_text(origin / MANIFEST))["files"]
    pages = {name: (origin / name).read_bytes() for name in _PAGES if name in published}
    _write_pages(pages, (origin / MANIFEST).read_bytes(), origin, layout, keeper)


def _write_pages(
    pages: Mapping[str, bytes], manifest: bytes, origin: Path, layout: Layout, keeper: Keeper
) -> None:
    """A page is ours if it is as published, or if the copy's manifest lists its hash."""
    listing = layout.artifact / MANIFEST
    listed_hashes = read_text(listing) if listing.is_file() else ""
    diffs = (f"{DIFFS}{path.name}" for path in (layout.artifact / DIFFS).glob("C*.diff"))
    withdrawn_diffs = [name for name in diffs if not (origin / name).exists()]
    for name, content in (dict.fromkeys(withdrawn_diffs) | dict(pages)).items():
        found = keeper.hash_of(layout.artifact / name) or ""
        ours = [keeper.hash_of(origin / name), found if found in listed_hashes else None]
        keeper.put(layout.artifact / name, content, ours)
    keeper.put_noted(listing, manifest)
