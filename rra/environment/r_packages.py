"""R packages that are built from source: from git, or from CRAN where conda-forge lacks them."""

import datetime
import io
import os
import re
import tarfile
from functools import cached_property

from rra.base.errors import RraError
from rra.base.files import sha256_bytes
from rra.base.layout import Layout
from rra.codebase.dependencies.r_sources import field, remotes
from rra.codebase.filenames import join
from rra.codebase.git import git
from rra.codebase.languages.r import BASE
from rra.codebase.remote import GitSource
from rra.environment import conda
from rra.environment.git_packages import Pin
from rra.records.manifest import Recipe

_SNAPSHOTS = "https://packagemanager.posit.co/cran"
_FIRST_SNAPSHOT = datetime.date(2017, 10, 10)
_PACKAGE = re.compile(r"(?m)^Package:\s*([A-Za-z][A-Za-z0-9.]*)\s*$")


def solve_with_r(recipe: Recipe, layout: Layout, platform: str) -> tuple[str, str]:
    """The lock of R's source packages, and conda's. Raises conda.Unsolved and RraError."""
    if not recipe.r_sources:
        try:
            return "", conda.solve(recipe, platform)
        except conda.Unsolved as error:
            is_r = any(spec.startswith("r-base") for spec in recipe.conda)
            if error.outage or not is_r or not conda.has("r-base", platform):
                raise
    found = _RPackages(recipe, layout, platform)
    whole = recipe.model_copy(update={"conda": tuple(found.conda)})
    return found.lock, conda.solve(whole, platform)


class _RPackages:
    def __init__(self, recipe: Recipe, layout: Layout, platform: str) -> None:
        self._layout, self._date, self._platform = layout, recipe.date, platform
        self._is_exact = recipe.is_exact  # a version that conda-forge lacks is built from source
        self._git: dict[str, Pin | RraError] = {}  # by the names of package and repository
        self._seen: set[str] = {"r", *BASE.lower().split()}
        self.lock = ""  # each package after those that it needs
        self.conda = [spec for spec in recipe.conda if not spec.startswith("r-")]
        self._specs = {re.split("[=<>!~ ]", s)[0][2:]: s for s in recipe.conda if s[:2] == "r-"}
        self.conda.append(self._specs.get("base", "r-base"))
        for address in recipe.r_sources:
            self._offer(GitSource.parse(address))
        for name in self._specs:
            self._add(name)

    def _offer(self, source: GitSource) -> None:
        if source.name.lower() in self._git:
            return
        try:
            pin = self._git[source.name.lower()] = Pin.of(str(source), self._layout, self._date)
        except RraError as error:  # which does no harm unless the package is needed
            self._git[source.name.lower()] = error
            return
        description = pin.text("DESCRIPTION")
        for name in _PACKAGE.findall(description):
            self._git.setdefault(name.lower(), pin)
        for each in () if self._is_exact else remotes(description):
            self._offer(each)

    def _add(self, name: str) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        pin, spec = self._git.get(name), self._specs.get(name, f"r-{name}")
        if isinstance(pin, RraError):
            why = f"The code takes {name} from git, so no namesake is used. {pin}"
            raise RraError(why, hint=pin.hint)
        if pin:
            description = pin.text("DESCRIPTION")
            if not (found := _PACKAGE.search(description)):
                raise RraError(f"{pin.source} holds no R package.", hint="Name its folder too.")
            if found[1].lower() != name:
                self._add(found[1].lower())
                return
            line = pin.line(found[1])
            for each in _attached(pin):
                self._add(each.lower())
        elif not conda.has(spec if self._is_exact else f"r-{name}", self._platform) and (
            archive := self._from_cran(name, spec)
        ):
            description, line = archive
        else:
            self.conda.append(spec)
            return
        for key in ("Depends", "Imports", "LinkingTo"):
            for item in field(description, key):
                self._add(re.split(r"[\s(]", item)[0].lower())
        self.lock += line

    @cached_property
    def _snapshot(self) -> str:
        day = min(self._date or datetime.date.max, datetime.date.today() - datetime.timedelta(2))
        day -= datetime.timedelta(max(day.weekday() - 4, 0))  # they are taken on working days
        root = os.environ.get("RRA_CRAN_SNAPSHOTS") or _SNAPSHOTS
        return f"{root.rstrip('/')}/{max(day, _FIRST_SNAPSHOT)}/src/contrib"

    def _from_cran(self, name: str, spec: str) -> tuple[str, str] | None:
        """Its DESCRIPTION, and its line of the lock."""
        listing = (_get(f"{self._snapshot}/PACKAGES", name) or b"").decode(errors="replace")
        pattern = rf"(?mi)^Package: ({re.escape(name)})\s*\nVersion: ([\d.-]+)"
        if not (found := re.search(pattern, listing)):
            return None
        package, version = found.groups()
        pinned = re.fullmatch(r"[^=<>!~]+==?([\d._]+)", spec)
        url = f"{self._snapshot}/{package}_{version}.tar.gz"
        if pinned and (wanted := pinned[1].replace("_", "-")) != version:
            url = f"{self._snapshot}/Archive/{package}/{package}_{wanted}.tar.gz"
        if not (content := _get(url, name)):
            return None
        try:
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                member = archive.extractfile(f"{package}/DESCRIPTION")
                description = member.read().decode(errors="replace") if member else ""
        except (tarfile.TarError, KeyError, EOFError, OSError):
            raise RraError(f"{url} is no R package.", hint="Build again later.") from None
        return description, f"{package} @ {url}  # sha256 {sha256_bytes(content)}\n"


def _attached(pin: Pin) -> list[str]:
    """Outside CRAN, nothing makes a package declare those that it loads as it is installed."""
    search = ("grep", "-hE", r"^(library|require)\(", pin.source.ref, "--")
    lines = git(pin.repository.folder, *search, join(pin.source.folder, "R")).output
    return re.findall(r"""(?m)^\w+\(["']?([A-Za-z][\w.]*)""", lines.decode(errors="replace"))


def _get(url: str, package: str) -> bytes | None:
    from rra.base import http  # slow to import

    try:
        with http.Client(retry_pause=1) as client, client.get(url, timeout=60) as response:
            if response.status_code == 404:
                return None
            response.raise_for_status()
            return response.content
    except OSError as error:
        raise RraError(
            f"conda-forge lacks the R package {package}, and CRAN's snapshot could not be "
            f"fetched: {http.reason(error)}",
            hint="Build again when it can be reached, or set RRA_CRAN_SNAPSHOTS to a mirror.",
        ) from None
