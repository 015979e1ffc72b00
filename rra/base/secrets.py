"""The keys that lie in the environment, and must reach no record."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

_SECRET = re.compile(r"(?i)(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$")
_named: set[str] = set()


def name_as_secrets(names: Iterable[str]) -> None:
    """From now on their values count, whatever their names and lengths."""
    _named.update(names)


def secrets() -> list[str]:
    """The longest first, since one may hold another."""
    found = (os.environ.get(name, "").strip() for name in _secret_names(tuple(os.environ)))
    named = filter(None, (os.environ.get(name, "").strip() for name in sorted(_named)))
    values = dict.fromkeys([*(each for each in found if len(each) >= 12), *named])
    return sorted(values, key=len, reverse=True)


@lru_cache(maxsize=1)  # it is asked for each line that is printed
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SECRET.search(name)]
