"""Solve packages from conda-forge into an explicit lock, which conda itself can install too."""

import datetime
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rra.base.layout import user_cache
from rra.environment.errors import CONDA_CONFLICT
from rra.execution.indexes.settings import conda_channel
from rra.execution.machine import platform_tag
from rra.records.manifest import Recipe

_OF_AN_IMAGE = {"__unix": "0", "__linux": "5.10", "__glibc": "2.36"}  # Debian 12


class Unsolved(Exception):
    def __init__(self, message: str, *, outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage


def solve(recipe: Recipe, platform: str) -> str:
    """Solving reads only metadata, so it runs none of the packages' code."""
    import asyncio

    with ThreadPoolExecutor(1) as pool:  # the caller may have an event loop of its own
        return pool.submit(asyncio.run, _solve(recipe, platform)).result()


def has(name: str, platform: str) -> bool:
    """Whether the channel has any build of a package, or of `name=version`."""
    import asyncio

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _has(name, platform)).result()


def _target(platform: str) -> tuple[list[Any], list[Any]]:
    """The channel's folders, and the system's own packages. Another platform is an image's."""
    import rattler

    noarch = rattler.Subdir("noarch")
    if platform == platform_tag():
        return [rattler.Subdir.current(), noarch], rattler.VirtualPackage.detect()
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _OF_AN_IMAGE.items()
    ]
    return [rattler.Subdir(platform.replace("x86_64", "64")), noarch], system


async def _has(name: str, platform: str) -> bool:
    import rattler
    from rattler import exceptions

    gateway = rattler.Gateway(cache_dir=user_cache() / "conda-index")
    try:
        systems, _ = _target(platform)
        return any(await gateway.query([conda_channel()], systems, [name], recursive=False))
    except exceptions.GatewayError as error:
        raise Unsolved(f"conda-forge could not be reached: {error}"[:300], outage=True) from None


async def _solve(recipe: Recipe, platform: str) -> str:
    import rattler
    from rattler import exceptions

    gateway = rattler.Gateway(cache_dir=user_cache() / "conda-index")
    pip = "pip<19.2" if recipe.python == "3.4" else "pip"  # later ones claim to run on any Python
    specs = [*recipe.conda, *([pip] if recipe.conda_python else [])]
    # The channel's early builds are often gone, or lack a date, so later cut-offs are tried too.
    cut_offs = [recipe.date + datetime.timedelta(days=d) for d in (0, 365)] if recipe.date else []
    # A tool or an interpreter on its own is better new: it has the fixes, and an able pip.
    is_dated = any(
        not re.match(r"python=|swig|just|make|cmake|pandoc|gfortran", s) for s in recipe.conda
    )
    reason, (folders, system) = "", _target(platform)
    tries: list[tuple[datetime.date | None, list[str]]] = [(d, []) for d in cut_offs if is_dated]
    if recipe.date and "r-base" in specs:  # new builds of an old R go before a new R
        tries += [(None, [bound]) for bound in r_bounds(recipe.date)]
    for day, bounds in [*tries, (None, [])]:
        until = datetime.datetime.combine(day, datetime.time.max, datetime.UTC) if day else None
        try:
            records = await rattler.solve(
                [conda_channel()],
                [*specs, *bounds],
                constraints=recipe.conda_builds,
                gateway=gateway,
                platforms=folders,
                virtual_packages=system,
                exclude_newer=until,
            )
        except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
            said = " ".join(re.sub("[│├└─]", " ", str(error)).split())
            reason = said.split("because of: ", 1)[-1]
        except exceptions.GatewayError as error:
            raise Unsolved(
                f"conda-forge could not be reached: {error}"[:300], outage=True
            ) from None
        else:
            size = sum(record.size or 0 for record in records)
            as_of = f"builds up to {day}" if day else "the newest builds"
            if recipe.conda_builds:
                as_of = "what an environment that worked had"
            lines = sorted(f"{r.url}#{(r.sha256 or r.md5 or b'').hex()}\n" for r in records)
            asked = " ".join(sorted({rattler.MatchSpec(x).name.normalized for x in specs}))
            heading = f"# With {as_of}; {size} bytes.\n# Asked for: {asked}\n"
            return f"{heading}@EXPLICIT\n{''.join(lines)}"
    raise Unsolved(f"{CONDA_CONFLICT} {', '.join(recipe.conda)}: {reason}"[:400])


def r_bounds(date: datetime.date) -> list[str]:
    """Up to the R of a date's year, and of the three after. A series begins each spring."""
    years = range(max(date.year, 2016) + 1, max(date.year, 2016) + 5)
    return [
        f"r-base<4.{year - 2020}" if year >= 2020 else f"r-base<3.{year - 2013}" for year in years
    ]


def conda_packages(lock: str) -> dict[str, str]:
    return dict(re.findall(r"/([^/\n]+)-([^-/\n]+)-[^-/\n]+\.(?:conda|tar\.bz2)#", lock))
