"""Where a working copy may lie."""

from pathlib import Path

from rra.base.errors import RraError
from rra.base.record import StrPath
from rra.codebase.git import Repository
from rra.codebase.source import is_from_git, local_path


def checked_copy(worked: StrPath, code: str, ref: str | None, output: StrPath) -> Path:
    """Raises RraError."""
    copy, path = Path(worked).expanduser().resolve(), local_path(code)
    if not (worked and copy.is_dir()):
        raise RraError(f"--worked {worked} is not a folder.", hint="Give your copy of CODE.")
    if copy.is_relative_to(Path(output).expanduser().resolve()):
        raise RraError(
            f"The output folder {output} holds the working copy.", hint="Give -o another."
        )
    if not (path and path.is_dir()) or is_from_git(code, ref):
        return copy
    if copy.is_relative_to(path) or path.is_relative_to(copy):
        how = "is" if copy == path else "lies in" if copy.is_relative_to(path) else "holds"
        hint = "Give the untouched code as CODE, in a folder beside the copy."
        if how == "is" and Repository.at(path):
            hint = "Add --ref with the authors' commit, such as --ref HEAD, to compare with it."
        raise RraError(
            f"The working copy {how} CODE, so your work cannot be told from the authors'.",
            hint=hint,
        )
    return copy
