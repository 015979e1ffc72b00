"""The keys that lie in the environment, and must reach no record."""

import os
import re
from functools import lru_cache

_SECRET = re.compile(r"(?i)(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$")


def secrets() -> list[str]:
    """The longest first, since one may hold another."""
    found = (os.environ.get(name, "").strip() for name in _secret_names(tuple(os.environ)))
    return sorted((each for each in found if len(each) >= 12), key=len, reverse=True)


@lru_cache(maxsize=1)  # it is asked for each line that is printed
def _secret_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SECRET.search(name)]
