"""`--env-from`: read the environments in which the code worked, and remember what they held."""

import os
from collections.abc import Sequence
from pathlib import Path

from rra.pipeline.context import BuildContext
from rra.records.plan import Plan


def env_from_faults(ctx: BuildContext, plan: Plan | None, own: Sequence[Path]) -> list[str]:
    """All that keeps them from being locked, each with its fix. It installs and runs nothing.

    `own` are the study's folders: CODE, and the working copy. Empty without the option.
    """
    return [
        f"--env-from: {prefix} does not exist. Give the folder of the environment."
        for prefix in ctx.options.env_from
        if not os.path.exists(prefix)
    ]
