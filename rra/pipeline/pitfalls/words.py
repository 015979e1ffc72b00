"""Text from a log or from a person, made fit to publish."""

import posixpath
import re

from rra.artifact.validate import MACHINE_PATH, home_of
from rra.base.keys import mask_keys
from rra.base.secrets import secrets
from rra.codebase.revision import Revision
from rra.pipeline.context import BuildContext

NO_FIX = "None was found."
BY_SETUP = "setup/01_environment.sh"


def publishable(ctx: BuildContext, raw: Revision, text: str) -> str:
    """A path that the authors' code spells out is theirs, and is what a reader will search for."""

    def shown(path: re.Match[str]) -> str:
        is_theirs = any(home_of(path[1]) in raw.text(name) for name in raw.tree)
        name = posixpath.basename(path[1].removeprefix(home_of(path[1])))
        return path[0] if is_theirs else f"<local>/{name}".rstrip("/")

    return MACHINE_PATH.sub(shown, mask_keys(ctx.engine.scrub(text), secrets()))
