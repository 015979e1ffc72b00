"""The manifest without the identity."""

from collections.abc import Mapping
from typing import Any

from rra.artifact.documents import MANIFEST
from rra.publish.export.anonymous.files import Files, Place
from rra.publish.export.anonymous.texts import Use, rewrite
from rra.publish.export.anonymous.tree import AnonymousTree
from rra.records.manifest import Manifest
from rra.records.plan import Plan

# Words for people. In the other fields, which name things or which code reads, a surname stays.
_PROSE = {
    *("title", "reason", "trigger", "message", "mend", "quote", "text", "note", "location", "gap"),
    *("resolution", "sensitivity", "blocked", "symptom", "cause", "fix", "error", "summary"),
    *("description", "caption", "account", "find", "replace", "code_line", "paper_place"),
}
_LEFT_OUT = "it would tell who the authors are"


def anonymous_manifest(manifest: Manifest, files: Files, tree: AnonymousTree) -> Manifest:
    """It lists the files of `tree`, and none of the pages."""
    raw, changes = tree.record(manifest)
    source = manifest.source
    gone = (path for path, moved in tree.moved.items() if not moved and path.startswith("src/"))
    left_out = {files.name(path.removeprefix("src/"), ())[0]: _LEFT_OUT for path in gone}
    for kind, said in (("repository", source.url), ("commit", source.commit)):
        if said:
            files.places.append(Place(action="replaced", path=MANIFEST, kind=kind, text=said))
    bare: dict[str, Any] = {
        "name": "code",
        "url": None,
        "commit": None,
        "dirty": False,
        "files": {},
    }
    document = manifest.model_copy(
        update={
            "anonymous": True,
            "source": source.model_copy(update=bare | {"left_out": source.left_out | left_out}),
            "changes": tuple(each.model_copy(update={"files": ()}) for each in changes),
            "earlier_runs": None,  # its hash is of files as they were
            "files": {},
        }
    ).model_dump(mode="json")
    for later in document["reproductions"]:
        later["by"] = None
    paths = {
        old.removeprefix("src/"): new.removeprefix("src/")
        for old, new in tree.moved.items()
        if new and new != old
    }
    document = _changed(document, "", files, paths)
    document["plan_sha256"] = Plan.model_validate(document["plan"]).sha256
    document["source"]["files"], document["files"] = raw, tree.hashes(manifest)
    for entry, change in zip(document["changes"], changes, strict=True):
        entry["files"] = [step.model_dump(mode="json") for step in change.files]
    return Manifest.model_validate(document)


def _changed(value: Any, key: str, files: Files, paths: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {
            _changed(name, "", files, paths)
            if key in ("left_out", "submodules")
            else name: _changed(each, name, files, paths)
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [_changed(each, key, files, paths) for each in value]
    if not isinstance(value, str) or key.endswith("sha256"):
        return value
    if value in paths and key not in _PROSE:
        return paths[value]
    done = rewrite(files.finder, MANIFEST, value, Use(), "prose" if key in _PROSE else "data")
    files.note("replaced", MANIFEST, ((None, hit) for _, hit in done.taken))
    return done.text
