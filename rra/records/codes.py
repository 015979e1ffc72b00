"""The codes of findings and reasons, which codes.toml lists with their meanings."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def code_table() -> dict[str, dict[str, str]]:
    """For each group, such as `check` or `reasons`, the meaning of each code."""
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
