"""From the name that code imports, or that a list gives, to the package that is meant."""

import sys
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from rra.base.requirements import name_of

# Modules of older standard libraries, which the running interpreter may no longer list.
_FORMERLY_STANDARD = """
    __builtin__ __main__ aifc asynchat asyncore audioop cgi cgitb chunk commands ConfigParser
    copy_reg cPickle crypt cStringIO distutils exceptions formatter HTMLParser httplib imghdr imp
    lib2to3 md5 nntplib parser pipes Queue sets sndhdr SocketServer StringIO sunau symbol telnetlib
    thread Tkinter urllib2 urlparse UserDict uu xdrlib
"""


@cache
def _known() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("packages.toml").read_text(encoding="utf-8"))


@cache
def curated(key: str) -> tuple[str, ...]:
    """One of the file's lists of names."""
    return tuple(map(canonicalize_name, _known()[key].split()))


def is_standard(module: str, python: str = "3.99") -> bool:
    since = _known()["standard_from"].get(module, "0")
    is_listed = module in sys.stdlib_module_names or module in _FORMERLY_STANDARD.split()
    return is_listed and Version(python) >= Version(since)


def providers(module: str) -> list[str]:
    """Canonical names of the packages known to give a module, the preferred one first."""
    name = canonicalize_name(module)
    is_same = name in curated("same") or module in _known()["standard_from"]
    names = _known()["other"].get(module, [name] if is_same else [])
    return [canonicalize_name(each) for each in names]


def is_known(package: str) -> bool:
    others = [name_of(name) for names in _known()["other"].values() for name in names]
    return package in curated("same") or package in others


def meant(package: str) -> str:
    return str(_known()["meant"].get(package, package))


def on_conda(package: str) -> str:
    return str(_known()["conda"].get(package, package))


def from_conda(package: str) -> list[str]:
    """The Python packages that a conda package stands in for."""
    return [name for name, there in _known()["conda"].items() if there == package] or [package]
