"""Repair rule: the repository's own files are read from the pinned code, not from the web."""

import posixpath
import re
from urllib.parse import unquote

from rra.checks.code.paths import OWN_URL
from rra.pipeline.repairs.case import Case, first_sign
from rra.pipeline.repairs.places import CODE_ROOT
from rra.records.edits import Edit

_DEFAULT_BRANCHES = ("main", "master", "HEAD")


def repair(case: Case) -> Edit | None:
    def local(url: re.Match[str]) -> str:
        path = unquote(url["path"])
        if (url["a"] or url["b"]).lower() not in case.names or path not in case.code.tree:
            return url[0]
        # Another owner's copy, a tag, a commit or another branch may hold another file.
        branch = url[0][: url.start("path") - url.start()].split("/")[-2]
        if branch not in _DEFAULT_BRANCHES or case.owner not in (
            None,
            url[0].split("/")[3].lower(),
        ):
            return url[0]
        # Still an address, so that whatever opened the old one can open this.
        top = f"__import__('os').getenv({CODE_ROOT!r}, {posixpath.relpath('.', case.folder)!r})"
        return f"__import__('pathlib').Path({top}, {path!r}).resolve().as_uri()"

    # requests cannot open a file: address, so code that uses it is left to be blocked.
    paths = [path for path in case.python() if "requests.get(" not in case.code.text(path)]
    replacements = case.rewrite(paths, OWN_URL, local)
    if not replacements:
        return None
    return Edit(
        section="run",
        reason="It downloaded the repository's own files from a branch, which can move. It now "
        "reads the pinned ones.",
        trigger=first_sign(replacements),
        moves_results=False,
        replacements=replacements,
    )
