"""The written code: which files belong to which stage, and how they become the raw source."""

from collections.abc import Mapping

from rra.artifact.rendering import render
from rra.base.files import sha256_bytes, write_file
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.tree import Hasher
from rra.codebase.revision import Revision
from rra.codebase.source import Pinned
from rra.records.blueprint import STAGES, Stage
from rra.records.implementation import Writing
from rra.records.manifest import Source

README, REQUIREMENTS, PROBE = "README.md", "requirements.txt", "rra_probe.py"
RESERVED = (README, REQUIREMENTS, PROBE, "rra.toml")


def stage_of(state: Writing, path: str) -> Stage:
    """A file that the blueprint lacks belongs to the stage in which it was first planned."""
    planned = (each.stage for each in state.design.files if each.path == path)
    added = (each.stage for each in state.rounds if path in each.subplan.paths)
    return next(planned, None) or next(added, None) or STAGES[-1]


def is_needed(state: Writing, path: str, stage: Stage) -> bool:
    return STAGES.index(stage_of(state, path)) <= STAGES.index(stage)


def files_for(state: Writing, stage: Stage) -> dict[str, str]:
    """The written files that a stage needs, with their hashes."""
    return {path: sha256 for path, sha256 in state.files.items() if is_needed(state, path, stage)}


def remaining(state: Writing, stage: Stage = STAGES[-1]) -> list[str]:
    paths = (each.path for each in state.design.files if each.path not in state.files)
    return [path for path in paths if is_needed(state, path, stage)]


def stored(layout: Layout, contents: Mapping[str, bytes]) -> dict[str, str]:
    for content in contents.values():
        write_file(layout.blobs / sha256_bytes(content), content)
    return {path: sha256_bytes(content) for path, content in contents.items()}


def with_hand_edits(state: Writing, layout: Layout, edited: Revision) -> Writing:
    """A person's edits of unfinished code become part of it, and grant new tries."""
    changed = {path: text for path, text in edited.altered.items() if path not in RESERVED}
    if not changed or not state.blueprint:
        return state
    kept = {path: sha256 for path, sha256 in state.files.items() if path not in changed}
    new = stored(layout, {path: text for path, text in changed.items() if text is not None})
    by_hand = tuple(sorted({*state.by_hand, *changed}))
    return state.altered(files=kept | new, by_hand=by_hand, failures=0, repairs={})


def pin(state: Writing, layout: Layout, hasher: Hasher, keeper: Keeper) -> Pinned:
    """Make record/raw hold the code as it stands, with the two files that rules write."""
    files = {path: (layout.blobs / sha256).read_bytes() for path, sha256 in state.files.items()}
    if design := state.blueprint:
        files[README] = render("guide/readme.md.j2", paper=state.paper, design=design)
        if packages := design.environment.packages:
            files[REQUIREMENTS] = "".join(f"{each}\n" for each in packages).encode()
    layout.raw.mkdir(parents=True, exist_ok=True)
    stored(layout, {path: files[path] for path in files.keys() - state.files.keys()})
    have = hasher.tree(layout.raw)
    for path in [*(have.keys() - files.keys()), *files]:
        is_ours = path in have and (layout.blobs / have[path]).is_file()
        keeper.put(layout.raw / path, files.get(path), [have[path]] if is_ours else ())
    source = Source(name="reimplementation", kind="written", files=hasher.tree(layout.raw))
    return Pinned(source, None)
