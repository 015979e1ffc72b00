"""What differs between the Pythons that rra supports."""

import re

from tests.support import ROOT


def test_no_group_is_repeated_possessively():
    """Before Python 3.11.5, as in Debian 12, `(...)*+` can miss a match. `(?>(...)*)` does not."""
    sources = (ROOT / "rra").rglob("*.py")
    possessive = re.compile(r"(?<![\\(])\)[*+?]\+")
    assert [path.name for path in sources if possessive.search(path.read_text())] == []
