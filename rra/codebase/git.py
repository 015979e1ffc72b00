"""Read a git repository without writing to it."""

import datetime
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rra.base.errors import RraError
from rra.base.record import is_inner
from rra.codebase.filenames import CODE_SUFFIXES
from rra.execution import process
from rra.execution.network import without_password
from rra.records.history import History

_CODE_PATTERNS = tuple(f"*{suffix}" for suffix in CODE_SUFFIXES)

_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_BOT = re.compile(r"\[bot\]|dependabot|renovate|snyk|pre-commit|pyup|github-actions", re.IGNORECASE)
_FILTER_COMMAND = r"filter\..+\.(?:clean|process)"
_LIMIT = 3600
SUBMODULE = "a git submodule"


def _environment() -> dict[str, str]:
    """The user's own settings, minus any that point at another repository, and no prompts."""
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
    env = {name: value for name, value in os.environ.items() if name not in elsewhere}
    return {**env, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


def git(
    folder: Path,
    *arguments: str,
    alone: bool = False,
    limit: float = _LIMIT,
    env: dict[str, str] | None = None,
) -> process.Captured:
    """`alone` keeps git from finding a repository above the folder. `env` replaces the user's."""
    env = (env or _environment()) | (
        {"GIT_CEILING_DIRECTORIES": str(folder.parent)} if alone else {}
    )
    return process.capture([*_GIT, *arguments], cwd=folder, env=env, limit=limit)


def ignored_paths(folder: Path) -> set[str]:
    """Files, and whole folders, that lie here and that git is told to ignore."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = git(folder, "ls-files", *options)
    if not listed.ok:
        raise _unreadable(folder, listed.errors)
    return {os.fsdecode(path).rstrip("/") for path in listed.output.split(b"\0") if path}


def _unreadable(folder: Path, said: str) -> RraError:
    """To go on would take its ignored files, and lose its commit and its date."""
    lack = "so its commit and its ignored files are unknown"
    if found := re.search(r"git config --global --add safe\.directory .+", said):
        return RraError(
            f"git will not read {folder}, whose owner is another user, {lack}.",
            hint=f"If you trust that user, run: {found[0]}",
        )
    return RraError(
        f"git cannot read {folder} ({said.partition(chr(10))[0].removeprefix('fatal: ')}), {lack}.",
        hint="Install git or repair the repository; or give a copy of the code with no .git in it.",
    )


@dataclass(frozen=True)
class Repository:
    """A repository, or a folder within one: everything is relative to `folder`."""

    folder: Path

    @classmethod
    def at(cls, folder: Path) -> "Repository | None":
        """None unless git tracks something in this folder."""
        listed = git(folder, "ls-tree", "HEAD")
        if "safe.directory" in listed.errors:
            raise _unreadable(folder, listed.errors)
        return cls(folder) if listed.ok and listed.output else None

    @classmethod
    def mirror(
        cls, url: str, folder: Path, *, fetch: bool, env: dict[str, str] | None = None
    ) -> "Repository":
        """A bare copy of a remote repository, kept in `folder`."""
        if not (folder / "HEAD").is_file():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            done = git(
                folder.parent, "clone", "--quiet", "--bare", "--", url, str(partial), env=env
            )
            if done.ok:
                git(partial, "config", "--unset", "remote.origin.url")  # it may hold a password
                partial.rename(folder)
        elif fetch:
            done = git(
                folder,
                "fetch",
                "--quiet",
                "--tags",
                "--",
                url,
                "+refs/heads/*:refs/heads/*",
                env=env,
            )
        else:
            return cls(folder)
        if not done.ok:
            said = next(iter(re.findall(r"fatal: (.+)", done.errors)), done.errors)
            raise RraError(
                without_password(f"Cannot clone {url}: {said}"),
                hint="Check the address, or clone or download it yourself and give that.",
            )
        return cls(folder)

    def find(self, ref: str) -> str | None:
        for name in (ref, f"origin/{ref}"):
            arguments = ("--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
            if (found := git(self.folder, "rev-parse", *arguments)).ok:
                return found.text
        return None

    def public_url(self) -> str | None:
        url = git(self.folder, "config", "--get", "remote.origin.url").text
        is_top = not git(self.folder, "rev-parse", "--show-prefix").text
        return without_password(url) if is_top and re.match(r"https?://|git[@:]", url) else None

    def history(self) -> History:
        """Of the newest commits, on any branch; and who commits here now."""
        said = "--format=%H%n%an <%ae>%n%cn <%ce>%n%(trailers:key=Co-authored-by,valueonly)"
        log = git(self.folder, "log", "-5000", "--all", said, "--", ".").text
        settings = git(self.folder, "config", "--get-regexp", r"^user\.|^remote\..*url$").text
        pairs = [line.partition(" ")[::2] for line in settings.splitlines()]
        user = dict(pairs).get("user.name", ""), dict(pairs).get("user.email", "")
        people = dict.fromkeys((*re.findall(r"(?m)^(.*) <(.*)>$", log), user))
        return History(
            people=tuple(p for p in people if not _BOT.search(" ".join(p)) and p[0] != "GitHub"),
            remotes=tuple(without_password(url) for key, url in pairs if key.startswith("remote.")),
            commits=tuple(re.findall(r"(?m)^[0-9a-f]{40,}$", log)),
        )

    def differs(self, commit: str, taken: Iterable[str]) -> bool:
        """Whether the folder, of which these paths are `taken`, differs from HEAD, that commit."""
        blobs = self.blobs(commit)
        modules = tuple(f"{path}/" for path, (mode, _) in blobs.items() if mode == "160000")
        if any(path not in blobs and not path.startswith(modules) for path in taken):
            return True
        # A folder can come from a stranger, whose filters `status` would run outside the sandbox.
        filters = git(self.folder, "config", "--local", "--includes", "--name-only", "-z", "--list")
        names = (key for key in filters.text.split("\0") if re.fullmatch(_FILTER_COMMAND, key))
        off = [word for key in names for word in ("-c", f"{key}=")]
        options = ("--porcelain", "--untracked-files=no", "--ignore-submodules=none")
        status = git(self.folder, *off, "status", *options, "--", ".")
        # It does not look at files that are marked assume-unchanged or skip-worktree.
        rows = os.fsdecode(git(self.folder, "ls-files", "-v", "-z").output).split("\0")
        unwatched = [row[2:] for row in rows if row[:1].islower() or row[:1] == "S"]
        hashes = git(self.folder, *off, "hash-object", "--", *unwatched) if unwatched else None
        recorded = [blobs.get(path, ("", ""))[1] for path in unwatched]
        return (
            not status.ok or bool(status.output) or bool(hashes and hashes.text.split() != recorded)
        )

    def last_change(
        self, commit: str, patterns: Sequence[str] = _CODE_PATTERNS
    ) -> datetime.date | None:
        """When a person last changed such files. Bots' bumps and README edits do not count."""
        log = git(self.folder, "log", "-200", "--format=%at %an %ae", commit, "--", *patterns)
        changes = [line.partition(" ") for line in log.text.splitlines()]
        times = [int(time) for time, _, author in changes if not _BOT.search(author)]
        return datetime.datetime.fromtimestamp(max(times), datetime.UTC).date() if times else None

    def first_with(self, commit: str, pattern: str, paths: Sequence[str]) -> str | None:
        """The earliest commit whose change to such files has a line that matches."""
        search = ("--no-textconv", "--no-ext-diff", f"-G{pattern}", "--format=%H")
        found = git(self.folder, "log", *search, commit, "--", *paths).text.split()
        return found[-1] if found else None

    def versions(self, commit: str, path: str) -> list[tuple[str, str]]:
        """Each commit that changed a file, earliest first, with the name that it had then."""
        options = ("--follow", "--relative", "--name-only", "-z", "--format=%H")
        log = git(self.folder, "log", *options, commit, "--", path).output
        return re.findall(r"([0-9a-f]{40,})\0\n([^\0]+)", os.fsdecode(log))[::-1]

    def blobs(self, commit: str) -> dict[str, tuple[str, str]]:
        """Each path's mode and object."""
        listed = git(self.folder, "ls-tree", "-r", "-z", commit).output
        rows = (os.fsdecode(row).split("\t", 1) for row in listed.split(b"\0") if row)
        return {path: (head.split()[0], head.split()[2]) for head, path in rows if is_inner(path)}

    def export(
        self, commit: str, target: Path, wanted: Callable[[str], bool] = lambda _: True
    ) -> dict[str, str]:
        """Write a commit's files as stored, with no history. Returns what is absent, and why.

        A checkout would run filters, and gives up on a repository that lacks one object.
        """
        blobs = {path: blob for path, blob in self.blobs(commit).items() if wanted(path)}
        absent = {path: SUBMODULE for path, (mode, _) in blobs.items() if mode == "160000"}
        files = {path: blob for path, blob in blobs.items() if path not in absent}
        target.mkdir(parents=True, exist_ok=True)
        links: dict[Path, bytes] = {}
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            names, objects, errors = (Path(folder, name) for name in ("in", "out", "err"))
            names.write_text("".join(f"{blob}\n" for _, blob in files.values()))
            argv = [*_GIT, "cat-file", "--batch"]
            status = process.run(
                argv,
                cwd=self.folder,
                env=_environment(),
                limit=_LIMIT,
                stdin=names,
                stdout=objects,
                stderr=errors,
            )
            if status != 0:
                raise RraError(f"Cannot read commit {commit[:12]}: {errors.read_text().strip()}")
            with objects.open("rb") as stream:
                for path, (mode, _) in files.items():
                    header = stream.readline().split()
                    if header[-1] == b"missing":
                        absent[path] = "git does not have its content"
                        continue
                    (target / path).parent.mkdir(parents=True, exist_ok=True)
                    size = int(header[2])
                    if mode == "120000":
                        links[target / path] = stream.read(size)
                    else:
                        with (target / path).open("wb") as file:
                            for start in range(0, size, 2**20):
                                file.write(stream.read(min(2**20, size - start)))
                        (target / path).chmod(0o755 if mode == "100755" else 0o644)
                    stream.read(1)
        for link, points_to in links.items():  # last, so that nothing is written through one
            if not os.path.lexists(link):
                link.symlink_to(os.fsdecode(points_to))
        return absent
