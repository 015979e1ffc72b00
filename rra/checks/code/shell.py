"""Shell scripts that succeed although their work has failed, or is not done."""

import re
from collections.abc import Iterator

from rra.checks.code.context import CheckContext
from rra.codebase.commands.targets import recipes_of
from rra.codebase.shell import steps_of
from rra.records.checked import finding
from rra.records.results import Finding

_CANNOT_FAIL = {"echo", "printf", "cat", "date", "env", "git", "pip"}
_MINDS_JOBS = {"wait", "kill", "trap", "disown", "pkill"}


def shell_faults(context: CheckContext) -> Iterator[Finding]:
    """Once of each kind for each script."""
    makefiles = [path for path in context.paths if path.rpartition("/")[2].lower() == "makefile"]
    for path in [*context.scripts, *makefiles]:
        text = context.code.text(path)
        scripts = [each.script for each in recipes_of(text)] if path in makefiles else [text]
        steps = [step for script in scripts for step in steps_of(script)]
        piped = [s.number for s in steps if s.feeds == "tee" and s.program not in _CANNOT_FAIL]
        if piped and not re.search(r"(?m)^[^#]*(?:pipefail|PIPESTATUS)|^#!.*pipefail", text):
            how = "SHELL := bash -o pipefail" if path in makefiles else "set -euo pipefail"
            yield finding(
                "failure-hidden",
                "warning",
                path,
                piped[0],
                "A pipe has the exit status of tee, so a crash before it counts as success.",
                f"Put `{how}` at the top.",
            )
        # nohup says that the job is meant to outlive the script.
        jobs = [s.number for s in steps if s.in_background and "nohup" not in s.text]
        if jobs and _MINDS_JOBS.isdisjoint(word.text for step in steps for word in step.words):
            yield finding(
                "background-job",
                "warning",
                path,
                jobs[0],
                "The script does not wait for this job, so it can end, as a success, before the "
                "work has.",
                "Keep the job's $!, and `wait` for it at the end.",
            )
