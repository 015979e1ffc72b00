"""The git repositories from which the authors install R packages."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from rra.codebase.dependencies.packaging_files import MALFORMED
from rra.codebase.filenames import R_SUFFIXES
from rra.codebase.remote import GitSource, public_address
from rra.codebase.revision import Revision

_HOSTS = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}
_CALL = re.compile(
    r"\b(?:install_(github|gitlab|bitbucket|git)|pak(?:::pak|::pkg_install)?|renv::install|p_load_gh)"
    r"\(((?:[^()]|\([^()]*\))*)\)"
)
_ARGUMENT = re.compile(r"""(?:(\w+)\s*=\s*)?\\?["']([^"'\\]+)\\?["']""")
_SHORT = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:/([\w./-]*))?(?:@(\S+)|#(\d+))?")
_MAY_INSTALL = re.compile(r"(?i)(?:readme|install|dockerfile|makefile|postbuild).*|.*\.sh")


def r_source(text: str, host: str = "github") -> GitSource | None:
    """As the package remotes writes it: [NAME=][HOST::]OWNER/REPO[/FOLDER][@REF], or an address."""
    kind, _, rest = re.sub(r"^[\w.]+=", "", text.strip()).rpartition("::")
    host, rest = kind or host, re.sub(r"^https://github\.com/", "", rest) if kind != "git" else rest
    if (found := _SHORT.fullmatch(rest)) and (host in _HOSTS or "github.com" in text):
        ref = f"refs/pull/{found[4]}/head" if found[4] else found[3] or ""
        url = f"https://{_HOSTS.get(host, 'github.com')}/{found[1]}"
        return GitSource(url, "" if ref == "*release" else ref, (found[2] or "").strip("/"))
    is_git = host == "git" or rest.startswith("git+")
    return GitSource.parse(rest) if is_git and re.fullmatch(r"\S+[:/]\S+", rest) else None


def field(description: str, name: str) -> list[str]:
    """The items of a field of a DESCRIPTION file."""
    found = re.search(rf"(?m)^{name}:(.*(?:\n[ \t].*)*)", description)
    return [item.strip() for item in found[1].split(",") if item.strip()] if found else []


def remotes(description: str) -> list[GitSource]:
    return list(filter(None, map(r_source, field(description, "Remotes"))))


def r_sources(code: Revision, planned: tuple[str, ...]) -> tuple[str, ...]:
    """The most exact first. A name in the plan says that the public package is meant."""
    found = [
        *filter(None, map(r_source, planned)),
        *_locked(code),
        *remotes(code.text("DESCRIPTION")),
    ]
    for path in code.tree:
        if path.endswith(R_SUFFIXES) or _MAY_INSTALL.fullmatch(posixpath.basename(path)):
            found += () if path.startswith(("renv/", "packrat/")) else _called(code.text(path))
    public = {each.partition("=")[0].lower() for each in planned}
    return tuple(dict.fromkeys(str(each) for each in found if each.name.lower() not in public))


def _locked(code: Revision) -> Iterator[GitSource]:
    with suppress(*MALFORMED):
        for each in json.loads(code.text("renv.lock"))["Packages"].values():
            url, kind = (
                each.get("RemoteUrl"),
                each.get("RemoteType") or each.get("Source", "").lower(),
            )
            if kind in _HOSTS:
                url = f"https://{_HOSTS[kind]}/{each['RemoteUsername']}/{each['RemoteRepo']}"
            if url and (kind in _HOSTS or "git" in kind):
                ref = each.get("RemoteSha") or each.get("RemoteRef", "")
                yield GitSource(public_address(url), ref, each.get("RemoteSubdir", ""))


def _called(text: str) -> Iterator[GitSource]:
    for host, arguments in _CALL.findall(text):
        given = _ARGUMENT.findall(arguments)
        named = dict(given)
        for key, value in given:
            if key in ("", "repo", "url", "pkg") and (source := r_source(value, host or "github")):
                ref, folder = named.get("ref", source.ref), named.get("subdir", source.folder)
                yield GitSource(source.url, ref, folder)
