"""From the name that code imports to the package that gives it."""

import sys
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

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


def is_standard(module: str) -> bool:
    return module in sys.stdlib_module_names or module in _FORMERLY_STANDARD.split()


def providers(module: str) -> list[str]:
    """Canonical names of the packages known to give a module, the preferred one first."""
    same = {canonicalize_name(name) for name in _known()["same"].split()}
    names = _known()["other"].get(module) or ({canonicalize_name(module)} & same)
    return [canonicalize_name(name) for name in names]


def wheels_only() -> list[str]:
    return list(_known()["wheels_only"].split())
