"""The one spelling of a package's name."""

import re

from packaging.utils import canonicalize_name


def name_of(requirement: str) -> str:
    """Of a requirement for pip or for conda."""
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip())[0])
