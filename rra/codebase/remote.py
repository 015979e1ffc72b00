"""Git repositories that the code names. A stranger chose them, so no login is used for them."""

import datetime
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, unquote

from rra.base.errors import RraError
from rra.base.files import sha256_bytes
from rra.base.record import is_inner
from rra.codebase.git import Repository, git
from rra.execution.network import network_access, without_password

_OWN_COPY = (
    "Only public repositories are fetched. If you have a copy, point git at it: "
    "git config --global url./PATH/TO/COPY.insteadOf ADDRESS"
)


def public_address(url: str) -> str:
    """Authors write ssh for their own convenience, and hosts have closed git://."""
    url = re.sub(r"^(?:ssh://)?[\w.-]+@([\w.-]+):(?!\d+/)/?", r"https://\1/", url)
    return re.sub(r"^(?:ssh|git)://([\w.-]+)(?::\d+)?", r"https://\1", without_password(url))


@dataclass(frozen=True)
class GitSource:
    url: str
    ref: str = ""
    folder: str = ""  # of the package, within the repository

    @classmethod
    def parse(cls, address: str) -> "GitSource":
        """From pip's form, git+URL@REF#subdirectory=FOLDER."""
        url, _, fragment = address.removeprefix("git+").partition("#")
        url, _, ref = public_address(url).partition("@")
        return cls(url, unquote(ref), parse_qs(fragment).get("subdirectory", [""])[0].strip("/"))

    def __str__(self) -> str:
        ref = f"@{self.ref}" if self.ref else ""
        return f"git+{self.url}{ref}" + (f"#subdirectory={self.folder}" if self.folder else "")

    @property
    def name(self) -> str:
        return (self.folder or self.url).rstrip("/").rpartition("/")[2].removesuffix(".git")


def fetch(
    source: GitSource, store: Path, date: datetime.date | None = None
) -> tuple[Repository, GitSource]:
    """A copy in `store`, and the source with a full commit. A branch is taken as of `date`."""
    url, ref = source.url, source.ref or "HEAD"
    if not re.fullmatch(r"https?://[^\s@]+", url) or ".." in re.split(r"[/\\]", unquote(url)):
        raise RraError(f"{url} is no public address, so it is not fetched.", hint=_OWN_COPY)
    if not re.fullmatch(r"\w[\w./+-]*", ref) or not is_inner(source.folder or "top"):
        raise RraError(f"{source} names no valid commit or folder.", hint="Correct the address.")
    store.mkdir(parents=True, exist_ok=True)
    folder = store / sha256_bytes(url.encode())[:16]  # from_source.py looks for this name
    address, env = _access(url, store)
    try:
        repository = Repository.mirror(address, folder, fetch=False, env=env)
    except RraError as error:
        raise RraError(str(error), hint=_OWN_COPY) from None
    commit = repository.find(ref)
    if not commit:  # it is newer than the copy, or on no branch, as a pull request's is
        Repository.mirror(address, folder, fetch=True, env=env)
        git(folder, "fetch", "--quiet", "--", address, f"+{ref}:refs/asked/{ref}", env=env)
        commit = repository.find(ref) or repository.find(f"refs/asked/{ref}")
    if not commit:
        raise RraError(f"{url} has no commit, tag or branch {ref!r}.", hint=_OWN_COPY)
    if date and (ref == "HEAD" or repository.find(f"refs/heads/{ref}")):
        before = ("-1", "--first-parent", f"--before={date}T23:59:59Z", commit)
        commit = git(folder, "rev-list", *before).text or commit
    return repository, replace(source, ref=commit)


def _access(url: str, folder: Path) -> tuple[str, dict[str, str] | None]:
    """Where the user's `insteadOf` leads, and git's environment: None for the user's own."""
    rewritten = git(folder, "ls-remote", "--get-url", url, alone=True).text or url
    if rewritten.startswith(("/", "file://")):
        return rewritten, None
    env = network_access()[0] | {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": os.devnull,  # no .netrc, credential helper or extra header
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
        "GIT_ALLOW_PROTOCOL": "http:https",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
    }
    if bundle := os.environ.get("GIT_SSL_CAINFO") or env.get("SSL_CERT_FILE"):
        env["GIT_SSL_CAINFO"] = bundle
    return without_password(rewritten) if rewritten.startswith("http") else url, env
