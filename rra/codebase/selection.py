"""Select and copy the code's files, without caches, keys and links that lead outside."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import remove, replacing
from rra.base.layout import is_output
from rra.base.tree import Hasher, is_litter, walk
from rra.codebase.archive import check_size
from rra.codebase.git import ignored_paths

_SECRET = re.compile(
    r"\.env(\.(?!example|sample|template)\w+)?|\.netrc|\.pypirc|\.git-credentials"
    r"|id_(rsa|dsa|ecdsa|ed25519)|kaggle\.json|\.ssh|\.aws"
)
_TOOL_CACHES = (".hg", ".svn", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache")
_EPOCH = 946_684_800
_OWN_PLAN = "rra.toml"  # it is meant for us, whatever git is told
OUTER_LINK = "a link that leaves the code"


@dataclass
class Selection:
    """Which paths under `top` are the code. It notes what it leaves out."""

    top: Path
    obeys_git: bool = False  # `top` is, or lies in, a repository of its own
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    ignored: dict[str, bool] = field(default_factory=dict)  # by git, and whether it is a folder

    def __post_init__(self) -> None:
        self._by_git = ignored_paths(self.top) - {_OWN_PLAN} if self.obeys_git else set()
        self._nested: set[str] = set()

    def skip(self, path: str) -> bool:
        if is_litter(path) or path.rpartition("/")[2] in _TOOL_CACHES:
            return True
        is_folder = os.path.isdir(f"{self.top}/{path}")
        if is_folder and is_output(self.top, path):
            return True
        if path in self._by_git:
            self.ignored[path] = is_folder
            return True
        if why := reason_to_leave(self.top, path):
            self.left_out[os.fsencode(path).decode(errors="replace")] = why
        elif self.obeys_git and is_folder and path not in self._nested:
            self._nested.add(path)
            if os.path.lexists(f"{self.top}/{path}/.git"):  # a submodule has rules of its own
                self._by_git |= {f"{path}/{each}" for each in ignored_paths(self.top / path)}
        return bool(why)


def copy_code(
    code: Selection,
    raw: Path,
    hasher: Hasher,
    name: str,
    keep: Callable[[str], object],
    parts: Mapping[str, Selection],
) -> None:
    """Make `raw` hold the code, and each of `parts` in the folder that it is listed under.

    `keep` is called with each path of `raw` before it is replaced.
    """
    top, skip = code.top, code.skip
    try:
        _check_count(top, skip, name)
        paths: dict[str, tuple[Path, str, str]] = {}
        size = 0
        for prefix, part in {"": code, **{f"{at}/": part for at, part in parts.items()}}.items():
            for inner in walk(part.top, part.skip):
                paths[prefix + inner] = (part.top, prefix, inner)
                size += os.lstat(f"{part.top}/{inner}").st_size
                check_size(name, len(paths), size)
        if not paths:
            raise RraError(f"{name} holds no files.", hint="Give the folder that has the code.")
        have = hasher.tree(raw)
        for path in have.keys() - paths:
            keep(path)
            remove(raw / path)
        for path, (origin, prefix, inner) in sorted(paths.items()):
            file = origin / inner
            if path not in have or have[path] != hasher.file(file):
                keep(path)
                copy_entry(origin, raw / prefix, inner)
            elif not file.is_symlink() and _mode(file) != _mode(raw / path):
                (raw / path).chmod(_mode(file))
        copy_folders(top, raw, skip)
    except PermissionError as error:
        raise RraError(f"Cannot read {error.filename}.", hint="Check its permissions.") from None


def _check_count(top: Path, skip: Callable[[str], bool], name: str) -> None:
    """By names alone, which is ten times as fast as to ask for each file's status."""
    count = 0
    for folder, folders, files in os.walk(top):
        prefix = os.path.relpath(folder, top)
        folders[:] = [each for each in folders if not skip(os.path.normpath(f"{prefix}/{each}"))]
        check_size(name, count := count + len(files), 0)


def may_hold_a_key(path: str) -> bool:
    return any(map(_SECRET.fullmatch, path.split("/")))


def reason_to_leave(top: Path, path: str) -> str | None:
    """Asked of every file, so no Path is made for a plain one."""
    if re.search("[\udc80-\udcff\n]", path):
        return "its name is not one line of UTF-8"
    if _SECRET.fullmatch(path.rpartition("/")[2]):
        return "it may hold a key"
    try:
        if stat.S_ISREG(os.lstat(f"{top}/{path}").st_mode):
            return None
    except (FileNotFoundError, NotADirectoryError):
        return None
    if (full := top / path).is_symlink():
        leads_to = Path(os.path.realpath(full))
        return None if leads_to.is_relative_to(top.resolve()) else OUTER_LINK
    if full.is_dir() and ((full / "pyvenv.cfg").is_file() or (full / "conda-meta").is_dir()):
        return "an installed environment"
    return None


def _mode(path: Path) -> int:
    return 0o755 if path.stat().st_mode & 0o100 else 0o644


def copy_entry(origin: Path, target: Path, path: str, *, aside: Path | None = None) -> None:
    """Copy one file or link between two trees."""
    source, copy = origin / path, target / path
    if copy.is_dir() and not copy.is_symlink():
        remove(copy)
    with replacing(copy, aside=aside) as temporary:
        if source.is_symlink():
            points_to = os.readlink(source)
            if os.path.isabs(points_to) or f"../{origin.name}/" in points_to:
                points_to = os.path.relpath(os.path.realpath(source), source.parent.resolve())
            temporary.unlink()
            temporary.symlink_to(points_to)
        else:
            shutil.copyfile(source, temporary)
            temporary.chmod(_mode(source))
            # make decides by these times, so every copy of the code must show the same ones.
            os.utime(temporary, (_EPOCH, _EPOCH))


def copy_folders(origin: Path, target: Path, skip: Callable[[str], bool] = is_litter) -> None:
    """Code often writes into a folder that it expects to find, empty."""
    for folder, folders, _ in os.walk(origin):
        paths = {name: os.path.relpath(Path(folder, name), origin) for name in folders}
        folders[:] = [n for n, p in paths.items() if not (origin / p).is_symlink() and not skip(p)]
        for name in folders:
            if not os.path.lexists(target / paths[name]):
                (target / paths[name]).mkdir(parents=True)
