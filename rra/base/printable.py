"""Untrusted text, made safe for a terminal."""

import re

# Controls, and what breaks a line unseen or makes it read in another order than it runs.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    """Line breaks stay, and keys are masked."""
    from rra.base.keys import mask_keys  # slow to load, and `rra --help` does not need it

    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else " ", mask_keys(text))


def one_line(text: str) -> str:
    """A line break could pass for the start of another finding."""
    return " ".join(printable(text).split())
