"""What all records share."""

import os
import posixpath
import sys
from collections.abc import Callable
from typing import Annotated, Any, Final

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from rra.base.errors import RraError

FORMAT = 1
NEWEST_RULE: Final = 2


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def is_inner(path: str) -> bool:
    """Whether a relative path stays in the folder that it starts from."""
    first = posixpath.normpath(path).split("/")[0]
    return bool(path) and "\0" not in path and first not in ("", "..")


def _inner(path: str) -> str:
    if not is_inner(path):
        raise ValueError(f"{path!r} must be a relative path that stays inside the code")
    return sys.intern(posixpath.normpath(path))


def each_text(value: Any, change: Callable[[str], str], only: str = "") -> Any:
    """Plain data, with every text that holds `only` changed."""
    if isinstance(value, dict):
        return {key: each_text(item, change, only) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [each_text(item, change, only) for item in value]
    return change(value) if isinstance(value, str) and only in value else value


def refuse_newer(document: Any, name: str) -> None:
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise RraError(
            f"{name} has format {version}; this rra reads format {FORMAT}.", hint="Upgrade rra."
        )
    rule = document.get("verdict_rule") if isinstance(document, dict) else None
    if isinstance(rule, int) and rule > NEWEST_RULE:
        raise RraError(
            f"{name} was judged by verdict rule {rule}; this rra knows up to {NEWEST_RULE}.",
            hint="Upgrade rra.",
        )


StrPath = str | os.PathLike[str]
InnerPath = Annotated[str, AfterValidator(_inner)]
# Several records list each of a large repository's files, so they share paths and hashes.
_SHARED = AfterValidator(lambda text: sys.intern(text))
Shared = Annotated[str, _SHARED]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$"), _SHARED]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}$")]
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")]
