"""Pin CODE, whether folder, git URL or archive, as a raw copy in the record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from rra.base.errors import RraError
from rra.base.files import digest, remove, to_json, write_file
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.record import Record
from rra.base.saved import read_saved
from rra.base.tree import Hasher
from rra.codebase.archive import check_size, unpack
from rra.codebase.git import SUBMODULE, Repository
from rra.codebase.remote_archive import is_archive_address, public_address, unpack_remote
from rra.codebase.selection import Selection, copy_code
from rra.codebase.submodules import Submodules, is_empty
from rra.execution.network import without_password
from rra.records.history import HISTORY, History
from rra.records.manifest import Source

_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:")


class _Saved(Record):
    asked: str  # a hash of what the user named, to tell a resumed build from a new input
    source: Source


@dataclass(frozen=True)
class Pinned:
    source: Source
    repository: Repository | None
    ignored: Mapping[str, bool] = field(default_factory=dict)  # as in Selection; never published


def local_path(code: str) -> Path | None:
    """Where CODE is on this machine; None for a remote URL."""
    if code.startswith("file://"):
        return Path(unquote(urlparse(code).path)).resolve()
    return None if _URL.match(code) else Path(code).expanduser().resolve()


def code_name(address: str) -> str:
    if is_archive_address(address):
        address = public_address(address).removesuffix("/content")
    return re.split("[/:]", re.sub(r"(/?\.git|\.zip|\.tgz|\.tar(\.\w+)?)?/*$", "", address))[-1]


def is_from_git(code: str, ref: str | None) -> bool:
    """Whether CODE stands for a commit, and not for files as they lie on the disk."""
    path = local_path(code)
    is_bare = path and (path / "HEAD").is_file() and (path / "objects").is_dir()
    return bool(ref or (_URL.match(code) and not is_archive_address(code)) or is_bare)


def no_repository(code: str) -> RraError:
    shown = public_address(code) if is_archive_address(code) else code
    return RraError(
        f"{shown} is not a git repository with a commit, or git is not installed.",
        hint="--ref needs one. For a plain folder or an archive, give its path alone.",
    )


def find_commit(repository: Repository, code: str, ref: str | None) -> str:
    if commit := repository.find(ref or "HEAD"):
        return commit
    raise RraError(
        f"{without_password(code)} has no commit, tag or branch {ref or 'HEAD'!r}.",
        hint="Check --ref against `git log`.",
    )


def pin_source(
    code: str, ref: str | None, layout: Layout, hasher: Hasher, keeper: Keeper
) -> Pinned:
    store = layout.record / "source.json"
    path = local_path(code)
    saved = read_saved(store, _Saved)
    if path and path.is_file():  # before the minutes that it would take to hash
        check_size(path.name, 1, path.stat().st_size)
    asked = digest(
        [
            str(path or code),
            "://" in code,
            ref,
            hasher.file(path) if path and path.is_file() else None,
        ]
    )
    earlier = saved.source if saved and saved.asked == asked else None
    facts: dict[str, Any] = {"name": code_name(str(path or code)) or "code"}

    repository = None
    if path is None and not is_archive_address(code):
        mirror = layout.work / f"git-{digest(code)[:12]}"
        repository = Repository.mirror(code, mirror, fetch=earlier is None)
    elif path and path.is_dir():
        repository = Repository.at(path)
    from_git = is_from_git(code, ref)
    if from_git and not repository:
        raise no_repository(code)
    history = repository.history() if repository else History()
    write_file(layout.record / HISTORY, to_json(history))
    is_folder = path and path.is_dir() and not from_git
    is_whole = earlier and earlier.submodules.keys().isdisjoint(earlier.left_out)
    if earlier and is_whole and not is_folder and hasher.tree(layout.raw) == earlier.files:
        return Pinned(earlier, repository)

    staging = layout.temporary / "source"
    absent: dict[str, str] = {}
    if repository:
        commit = earlier.commit if earlier and from_git else None
        commit = commit or find_commit(repository, code, ref)
        url = repository.public_url() if path else without_password(code)
        facts |= {"commit": commit, "url": url, "date": repository.last_change(commit)}
    if repository and from_git:
        absent, top = repository.export(facts["commit"], staging), staging
    elif path and path.is_file():
        top, facts["date"] = unpack(path, staging)
    elif path:
        top = path
    else:
        top, facts["date"] = unpack_remote(code, ref, staging)
        facts["url"] = public_address(code)
    selection = Selection(top, obeys_git=bool(is_folder and has_own_rules(top, repository)))
    modules = Submodules(layout.work / "submodules", layout.temporary / "submodules")
    if repository:
        modules.take(repository, facts["commit"], facts["url"], lambda at: is_empty(top / at))
        absent = {at: why for at, why in absent.items() if why != SUBMODULE} | modules.absent
    ours = saved.source.files if saved else {}

    def keep(name: str) -> None:
        keeper.keep(layout.raw / name, [ours.get(name)])

    copy_code(selection, layout.raw, hasher, facts["name"], keep, modules.parts)
    remove(staging)
    remove(modules.staging)
    for at, part in modules.parts.items():
        absent |= {f"{at}/{inner}": why for inner, why in part.left_out.items()}
    files = hasher.tree(layout.raw)
    source = Source(
        kind="git" if from_git else "folder" if is_folder else "archive",
        dirty=bool(is_folder and repository and repository.differs(facts["commit"], files)),
        left_out=dict(sorted((absent | selection.left_out).items())),
        ignored=len(selection.ignored),
        submodules=modules.sources,
        files=files,
        **facts,
    )
    write_file(store, to_json(_Saved(asked=asked, source=source)))
    return Pinned(source, repository, selection.ignored)


def has_own_rules(folder: Path, repository: Repository | None) -> bool:
    """A download that merely lies in someone's repository is not bound by what that ignores."""
    return bool(repository) or (folder / ".git").exists()
