"""Errors that date the code: it uses a name that a well-known package has since removed."""

import datetime
import re

from rra.environment.facts import table

# The error, and the first of the month in which the release that removed the name came out.
_REMOVALS = (
    (r"module 'numpy' has no attribute '(?:float|int|bool|object|str|complex)'", (2022, 12)),
    (r"removed in the NumPy 2\.0|module 'numpy' has no attribute '(?:product|alltrue)'", (2024, 6)),
    (r"'(?:DataFrame|Series)' object has no attribute '(?:append|iteritems)'", (2023, 4)),
    (r"'(?:DataFrame|Series)' object has no attribute '(?:ix|as_matrix|get_value)'", (2020, 1)),
    (r"module 'networkx' has no attribute '\w+_(?:matrix|gpickle)'", (2023, 1)),
    (r"load_boston|__init__\(\) got an unexpected keyword argument 'normalize'", (2022, 12)),
    (r"No module named '?sklearn\.(?:cross_validation|grid_search)", (2018, 9)),
    (r"cannot import name '(?:imread|imresize|imsave)' from 'scipy\.misc'", (2019, 5)),
    (
        r"module 'tensorflow' has no attribute '(?:placeholder|Session|app|flags|contrib"
        r"|set_random_seed|variable_scope|reset_default_graph)'|named 'tensorflow\.contrib",
        (2019, 9),
    ),
    (r"module 'PIL\.Image' has no attribute 'ANTIALIAS'", (2023, 7)),
    (r"Weights only load failed", (2025, 1)),
)


def last_worked(error: str) -> datetime.date | None:
    months = (month for pattern, month in _REMOVALS if re.search(pattern, error))
    return next((datetime.date(*month, 1) for month in months), None)


def removed_from(package: str) -> dict[str, str]:
    """Dotted names that it has removed, each with a release that no longer has it."""
    return dict(table("gone").get(package, {}))
