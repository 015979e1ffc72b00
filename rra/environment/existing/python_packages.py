"""The Python packages of an environment, from their .dist-info and .egg-info."""

import base64
import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.parser import HeaderParser
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from rra.base.errors import RraError
from rra.base.files import read_text, sha256_file
from rra.base.requirements import name_of
from rra.codebase.remote import GitSource
from rra.environment.existing.clones import Clone, local_folder, public_origin
from rra.environment.existing.conda_records import CondaRecords, edit_fault
from rra.environment.existing.places import Folder
from rra.environment.existing.snapshot import Package, with_needs
from rra.environment.fit import FilesOf
from rra.environment.names import curated
from rra.environment.wants import torch_indexes
from rra.execution.indexes.declared import has_public_releases
from rra.execution.network import without_password

_INSTALLERS = ("pip", "wheel", "setuptools", "uv")  # an environment has them unasked
# Compiled again at any time; no code; the certificates that this machine trusts.
_NO_EDIT = re.compile(r"\.pyc$|\.dist-info/|\.(?:pem|crt)$")
_PROJECTS = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass
class _Installed:
    site: Folder
    info: Path
    linked_to: Path | None = None  # the project of `setup.py develop`

    def __post_init__(self) -> None:
        self._distribution = PathDistribution(self.info)
        is_alone = self.info.is_file()
        text = read_text(self.info) if is_alone else self.text("METADATA") or self.text("PKG-INFO")
        said = HeaderParser().parsestr(text)
        self.name, self.version = name_of(said.get("Name", "")), said.get("Version", "").strip()

    def text(self, name: str) -> str:
        return read_text(self.info / name) if (self.info / name).is_file() else ""

    @cached_property
    def files(self) -> dict[str, tuple[str, str]]:
        """The hash and size of each file in site-packages, as its installer noted them."""
        rows = (row for row in csv.reader(self.text("RECORD").splitlines()) if len(row) == 3)
        return {path: (said, size) for path, said, size in rows if not path.startswith(("..", "/"))}

    @cached_property
    def origin(self) -> dict[str, Any]:
        if self.linked_to:
            return {"url": self.linked_to.as_uri(), "dir_info": {}}
        with suppress(ValueError, KeyError, TypeError):
            if isinstance((said := json.loads(self.text("direct_url.json")))["url"], str):
                return dict(said)
        return {}

    @property
    def modules(self) -> tuple[str, ...]:
        code = (path for path in self.files if path.endswith((".py", ".so")))
        tops = {re.split("[/.]", path)[0] for path in code} | {*self.text("top_level.txt").split()}
        return tuple(sorted(filter(str.isidentifier, tops))) or (self.name.replace("-", "_"),)

    def requirements(self, python: str, extras: set[str]) -> Iterator[Requirement]:
        with suppress(UnicodeDecodeError):
            for line in self._distribution.requires or ():
                with suppress(ValueError, KeyError):
                    asked = _requirement(line)
                    versions = {"python_version": python, "python_full_version": f"{python}.99"}
                    given = (versions | {"extra": extra} for extra in ("", *extras))
                    if not asked.marker or any(map(asked.marker.evaluate, given)):
                        yield asked


def _requirement(line: str) -> Requirement:
    """Without its versions, which old packages write in forms that are no longer valid."""
    head, _, marker = line.partition(";")
    named = re.match(r"\s*[\w.-]*\s*(?:\[.*?\])?", head)
    return Requirement((named[0] if named else "") + (f"; {marker}" if marker.strip() else ""))


def _in_site(site: Folder) -> Iterator[_Installed]:
    patterns = ("*.dist-info", "*.egg-info", "*.egg/EGG-INFO")
    found = [path for pattern in patterns for path in site.path.glob(pattern) if path.exists()]
    for path in sorted(found, key=lambda path: -path.stat().st_mtime):  # some outlive an upgrade
        if not path.name.startswith("~"):  # what is left of an uninstall that was cut short
            yield _Installed(site, path)
    for link in sorted(site.path.glob("*.egg-link")):
        folder, project, *_ = [*read_text(link).splitlines(), ".", "."]
        for info in (site.path / folder).glob("*.egg-info"):
            if name_of(info.stem) == name_of(link.stem):
                yield _Installed(site, info, (site.path / folder / project).resolve())


class PythonPackages:
    """`own` are the study's folders. Raises RraError and OSError."""

    def __init__(
        self,
        sites: Sequence[Folder],
        python: str,
        conda: CondaRecords,
        own: Sequence[Path],
        files_of: FilesOf,
    ) -> None:
        self._sites, self._python, self._conda = sites, python, conda
        self._own, self._files_of = own, files_of
        self._installed: dict[str, _Installed] = {}
        self._hashes: dict[Path, set[str]] = {}  # packages overwrite each other's files
        for each in (each for site in sites for each in _in_site(site)):
            if each.name and each.name not in curated("elsewhere"):
                self._installed.setdefault(each.name, each)
            for path, (said, _) in each.files.items():
                self._hashes.setdefault(each.site.path / path, set()).add(said.rstrip("="))

    def read(self) -> dict[str, Package]:
        needs = self._needs()
        found = {name: self._package(self._installed[name], needs[name]) for name in sorted(needs)}
        if found.get("rra") and "rra" in found["rra"].modules:
            for name in with_needs(["rra"], found):
                found[name] = found[name].model_copy(update={"is_spare": True})
            del found["rra"]
        return found

    def added_hooks(self) -> list[Path]:
        """Files of no package that Python runs as it starts."""
        sites = [site.path for site in self._sites if not site.is_shared]
        hooks = [path for site in sites for path in site.glob("sitecustomize.py")]
        for path in (path for site in sites for path in sorted(site.glob("*.pth"))):
            is_a_tools = re.search("virtualenv|distutils|easy-install|nspkg|coverage", path.name)
            if re.search(r"(?m)^import\s", read_text(path)) and not is_a_tools:
                hooks.append(path)
        return [
            path for path in hooks if path not in self._hashes and path not in self._conda.hashes
        ]

    def _needs(self) -> dict[str, set[str]]:
        extras = {name: set[str]() for name in self._installed}
        needs, pending = {}, list(self._installed)
        while pending:
            name = pending.pop()
            asked = list(self._installed[name].requirements(self._python, extras[name]))
            needs[name] = {name_of(each.name) for each in asked}
            for each in asked:
                if (other := name_of(each.name)) in extras and each.extras - extras[other]:
                    extras[other] |= each.extras
                    pending.append(other)
        return needs

    def _package(self, each: _Installed, needs: set[str]) -> Package:
        found: dict[str, Any] = {}
        if self._is_condas(each):
            paths = (each.site.path / path for path in each.files if path.endswith(".py"))
            known = (path for path in paths if path in self._conda.hashes and path.is_file())
            edited = [path for path in known if not self._conda.is_unchanged(path)]
            edited = [path for path in edited if not self._is_as_installed(path)]
            found["is_given"] = True
        else:
            edited = self._edited(each)
            try:
                found = self._origin(each)
            except RraError as error:
                found["fault"] = f"{error.message} {error.hint}"
        if edited:
            found["fault"] = edit_fault(each.name, edited)
        return Package(
            name=each.name,
            version=each.version,
            needs=tuple(sorted(needs)),
            modules=each.modules,
            is_spare=(each.site.is_shared or each.name in _INSTALLERS) and not found.get("is_own"),
            **found,
        )

    def _is_condas(self, each: _Installed) -> bool:
        marks = [each.info, *(each.info / name for name in ("INSTALLER", "PKG-INFO", "METADATA"))]
        mark = next((path for path in marks if path.is_file()), each.info)
        is_renamed = mark in self._conda.hashes and each.text("INSTALLER").strip() == "conda"
        return is_renamed or self._conda.is_unchanged(mark)

    def _is_as_installed(self, path: Path) -> bool:
        found = base64.urlsafe_b64encode(bytes.fromhex(digest := sha256_file(path.resolve())))
        said = self._hashes.get(path, set())
        return not said.isdisjoint([f"sha256={found.decode().rstrip('=')}", f"sha256={digest}"])

    def _edited(self, each: _Installed) -> list[Path]:
        """Code is always read. Libraries are large, and read only if they look changed."""
        if (
            re.match("conda|deb|dpkg|rpm|brew|$", each.text("INSTALLER").strip())
            and each.site.is_shared
        ):
            return []  # a system's packager patches files after their hashes are noted
        if each.name == "pip":  # and so does whoever ships the pip that a new environment gets
            return []
        edited = []
        for name, (said, size) in each.files.items():
            path = each.site.path / name
            if not said.startswith("sha256=") or _NO_EDIT.search(name):
                continue
            with suppress(FileNotFoundError, NotADirectoryError):
                status, installed = path.stat(), (each.info / "RECORD").stat().st_mtime
                looks_changed = str(status.st_size) != size or status.st_mtime > installed
                is_read = looks_changed or (name.endswith(".py") and not each.site.is_shared)
                if is_read and not self._is_as_installed(path):
                    edited.append(path)
        return edited

    def _origin(self, each: _Installed) -> dict[str, Any]:
        """The fields that say where it came from. Raises RraError."""
        name, origin = each.name, each.origin
        is_packaged = each.text("INSTALLER").strip() == "conda"  # it names where it was built
        if not origin or is_packaged or has_public_releases(origin["url"]):
            try:
                Version(each.version)
            except InvalidVersion:
                message = f"{name} has the version {each.version!r}, which no index can have."
                raise RraError(message, hint=_name_it(name)) from None
            return {}
        url, inner = without_password(origin["url"]), origin.get("subdirectory", "")
        folder, version_control = local_folder(url), origin.get("vcs_info")
        if folder and "archive_info" not in origin and self._is_own(folder / inner):
            return {"is_given": True, "is_own": True}
        if isinstance(version_control, dict):
            if version_control.get("vcs") != "git" or not (public := public_origin(url)):
                message = f"{name} was installed from {url}, which is no public git repository."
                raise RraError(message, hint=_name_it(name))
            return {"address": str(GitSource(public, version_control.get("commit_id", ""), inner))}
        if not folder:
            return {"address": url + (f"#subdirectory={inner}" if inner else "")}
        if "archive_info" in origin:
            if any(map(folder.is_relative_to, self._own)) and self._holds(each.modules):
                return {"is_given": True, "is_own": True}
            is_public = any(file["filename"] == folder.name for file in self._files_of(name))
            if is_public or torch_indexes(f"{name}=={each.version}"):
                return {}
            message = f"{name} was installed from the file {folder}, which no index has."
            raise RraError(message, hint=_name_it(name))
        return {"address": str(self._commit_of(each, folder / inner))}

    def _commit_of(self, each: _Installed, folder: Path) -> GitSource:
        clone, said = Clone.at(folder), f"{each.name} was installed from the folder {folder}"
        if not clone or not clone.source:
            why = "is no clone of a public git repository" if folder.is_dir() else "is gone"
            raise RraError(f"{said}, which {why}.", hint=_name_it(each.name))
        files = ((path, each.site.path / path) for path in each.files if path.endswith(".py"))
        if edits := clone.edits(files):
            raise RraError(
                f"{said}, and differs from its commit in {edits}.",
                hint="Copy the changed package into the study's code; or to take the commit as it "
                f'is, put packages = ["{each.name} @ {clone.source}"] under [environment].',
            )
        return clone.source

    def _is_own(self, folder: Path) -> bool:
        """It is in the study's folders, or in a copy of one. A clone made inside them is not."""
        folder = folder.resolve()
        for top in filter(folder.is_relative_to, self._own):
            between = [each for each in (folder, *folder.parents) if top in each.parents]
            if any((each / ".git").is_dir() for each in between):
                clone = Clone.at(folder)
                return not (clone and clone.source and not clone.edits())
            return True
        return any(
            (top / name).is_file()
            and (folder / name).is_file()
            and (top / name).read_bytes() == (folder / name).read_bytes()
            and "name" in read_text(top / name)
            for top in self._own
            for name in _PROJECTS
        )

    def _holds(self, modules: Sequence[str]) -> bool:
        forms = [
            f"{inner}{name}{end}"
            for inner in ("", "src/")
            for name in modules
            for end in ("", ".py")
        ]
        return any((top / form).exists() for top in self._own for form in forms)


def _name_it(name: str) -> str:
    return (
        f'Say where it comes from under [environment], as packages = ["{name} @ git+URL@COMMIT"]; '
        "or copy it into the study's code, and install it from there."
    )
