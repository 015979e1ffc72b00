"""CODE as a reader would get it, for reading only. A folder is neither copied nor hashed."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rra.base.errors import RraError
from rra.base.layout import is_output
from rra.base.tree import is_litter, walk
from rra.codebase.archive import check_size, unpack
from rra.codebase.copies import copied_libraries
from rra.codebase.git import Repository, ignored_paths
from rra.codebase.remote_archive import is_archive_address, public_address, unpack_remote
from rra.codebase.revision import Revision
from rra.codebase.selection import reason_to_leave
from rra.codebase.source import (
    code_name,
    find_commit,
    has_own_rules,
    is_from_git,
    local_path,
    no_repository,
)
from rra.execution.network import without_password


class NoFiles(RraError):
    """The folder has no file that counts as code."""


@dataclass(frozen=True)
class View:
    code: Revision  # its tree has no hashes
    names: tuple[str, ...]  # what the repository is called, in lower case
    repository: Repository | None = None
    commit: str = "HEAD"
    ignored: frozenset[str] = frozenset()  # on this disk, but git leaves them out

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        return copied_libraries(self.code, self.names)


@contextmanager
def open_view(code: str, ref: str | None = None) -> Iterator[View]:
    path = local_path(code)
    if path and not path.exists():
        raise RraError(
            f"There is no {code}.", hint="CODE is a folder, a git URL, or a zip or tar file."
        )
    names = [code_name(str(path or code))]
    from_git = is_from_git(code, ref)
    has_git = path and (from_git or any((up / ".git").exists() for up in (path, *path.parents)))
    repository = Repository.at(path) if path and path.is_dir() and has_git else None
    if path and path.is_dir() and not from_git:
        names += [code_name(url)] if repository and (url := repository.public_url()) else []
        ignored = frozenset(ignored_paths(path) if has_own_rules(path, repository) else ())
        yield View(_listed(path, code, ignored), _lower(names), repository, ignored=ignored)
        return
    with tempfile.TemporaryDirectory(prefix="rra-check-") as name:
        top = Path(name, "code")
        if path and path.is_file() and not ref:
            yield View(_listed(unpack(path, top)[0], code), _lower(names))
            return
        if is_archive_address(code):
            top = unpack_remote(code, ref, top)[0]
            yield View(_listed(top, public_address(code)), _lower(names))
            return
        if not path:
            repository = Repository.mirror(code, Path(name, "git"), fetch=True)
        if not repository:
            raise no_repository(code)
        commit = find_commit(repository, code, ref)
        repository.export(commit, top)
        listed = _listed(top, without_password(code))
        yield View(listed, _lower(names), repository, commit)


def _lower(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.lower() for name in names))


def _listed(top: Path, name: str, ignored: frozenset[str] = frozenset()) -> Revision:
    def skip(path: str) -> bool:
        last = path.rpartition("/")[2]
        if path in ignored or is_litter(path) or last == ".ipynb_checkpoints":
            return True
        # Asking the disk about each of a million images would take most of the time.
        is_plain = last.isprintable() and re.search(r".\.[A-Za-z]\w*$", last)
        if is_plain or (top / path).is_symlink():  # a link is judged, so it is listed
            return False
        return is_output(top, path) or bool(reason_to_leave(top, path))

    paths: list[str] = []
    for path in walk(top, skip):
        paths.append(path)
        if len(paths) % 1000 == 1:
            check_size(name, len(paths), 0)
    if not paths:
        raise NoFiles(f"{name} holds no files.", hint="Give the folder that has the code.")
    return Revision(top, dict.fromkeys(sorted(paths), ""))
