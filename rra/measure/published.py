"""Find a published artifact in a folder, an archive or a git repository, and take a copy of it."""

from pathlib import Path

from rra.artifact.documents import MANIFEST
from rra.artifact.validate import validate_folder
from rra.base.errors import RraError
from rra.base.files import digest, remove
from rra.base.layout import Layout
from rra.base.tree import Hasher
from rra.base.units import counted
from rra.codebase.archive import unpack
from rra.codebase.git import Repository
from rra.codebase.remote_archive import is_archive_address, unpack_remote
from rra.codebase.selection import copy_entry, copy_folders
from rra.codebase.source import local_path
from rra.execution.network import without_password
from rra.records.manifest import Manifest
from rra.verdict.recheck import recheck

_FORMS = "Give an artifact's folder, its zip or tar file, or its git URL."


def check_exists(given: str) -> None:
    if (path := local_path(given)) and not (given and path.exists()):
        raise RraError(f"ARTIFACT {given!r} does not exist.", hint=_FORMS)


def obtain(given: str, ref: str | None, layout: Layout, hasher: Hasher) -> tuple[Path, Manifest]:
    """Its folder, which is only to be read, and its manifest. It must be valid."""
    name, top = without_password(given), _top(given, ref, layout)
    found = (
        [top] if (top / MANIFEST).is_file() else sorted(p.parent for p in top.glob(f"*/{MANIFEST}"))
    )
    found = [each for each in found if not each.is_symlink()]
    if len(found) != 1:
        many = f"{counted(len(found), 'artifact')}, in {', '.join(each.name for each in found)}"
        raise RraError(f"{name} holds {many if found else f'no {MANIFEST}'}.", hint=_FORMS)
    manifest, findings = validate_folder(found[0].resolve(), hasher)
    findings += recheck(manifest) if manifest else []
    errors = [f"{each.place}: {each.message}" for each in findings if each.severity == "error"]
    if errors or not manifest:
        raise RraError(
            "\n".join([f"{name} is not a valid artifact, so nothing was run.", *errors[:5]]),
            hint="rra validate lists every fault. To try a change of your own, run the artifact as "
            "it was published, and edit the copy in the output folder.",
        )
    return found[0].resolve(), manifest


def _top(given: str, ref: str | None, layout: Layout) -> Path:
    path, staging = local_path(given), layout.temporary / "artifact"
    if is_archive_address(given):
        return unpack_remote(given, ref, staging)[0]
    if path and path.is_file():
        if ref:
            raise RraError(f"--ref needs a git repository, and {given} is a file.")
        return path.parent if path.name == MANIFEST else unpack(path, staging)[0]
    is_bare = path and (path / "HEAD").is_file() and (path / "objects").is_dir()
    if path and not (ref or is_bare or "://" in given):
        return path
    mirror = layout.work / f"git-{digest(given)[:12]}"
    repository = (
        Repository.at(path) if path else Repository.mirror(given, mirror, fetch=not mirror.exists())
    )
    if not (repository and (commit := repository.find(ref or "HEAD"))):
        raise RraError(f"{without_password(given)} has no git commit {ref or 'HEAD'!r}.")
    repository.export(commit, staging)
    return staging


def copy_artifact(origin: Path, manifest: Manifest, layout: Layout) -> None:
    """Only what the manifest lists. The copy appears whole, or not at all."""
    staging = layout.temporary / "copy"
    remove(staging)
    for path in (*manifest.files, MANIFEST):
        copy_entry(origin, staging, path)
    (staging / "src").mkdir(exist_ok=True)
    copy_folders(origin / "src", staging / "src")
    staging.rename(layout.artifact)
