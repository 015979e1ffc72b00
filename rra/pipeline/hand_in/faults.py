"""What keeps a hand-in from being built. Each fault comes with its fix."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from rra.base.files import decode
from rra.base.tree import by_folder
from rra.base.units import listed
from rra.codebase.filenames import is_code, join
from rra.codebase.products import rewritten
from rra.codebase.revision import Revision
from rra.codebase.shell import steps_of
from rra.pipeline.context import BuildContext
from rra.pipeline.hand_in.differences import Differences, covers, made_by_runs
from rra.pipeline.hand_in.kinds import AuthorsInputs
from rra.pipeline.stage_results import Targets
from rra.pipeline.stages.integrity import planted_in
from rra.records.edits import Edit, Replacement
from rra.records.plan import Experiment, Plan
from rra.verdict.overrides import unlisted

_MOST_OF_A_FILE = 3


def unexplained(found: Differences, raw: Revision, *, is_dirty: bool) -> Iterator[str]:
    """One fault for them all, which ends in entries that need only their reasons."""
    groups: dict[str, list[str]] = {}
    for each in (each for each in found.taken if each.change is None):
        if each.content is None:
            how = "removed"
        elif each.path not in raw.tree:
            how = "added"
        else:
            how = "made executable" if each.content == raw.read(each.path) else "edited"
        groups.setdefault(how, []).append(each.path)
    if groups:
        entries = (
            f"[[change]]\npaths = {json.dumps(by_folder(paths, raw.tree), ensure_ascii=False)}"
            f'  # {how}\nreason = ""'
            for how, paths in groups.items()
        )
        dirty = " CODE has uncommitted changes; --ref HEAD compares with its commit." * is_dirty
        yield (
            f"These differences from CODE have no reason.{dirty} Undo those that are not needed, "
            "and for the rest add this to the plan, with reasons:\n" + "\n".join(entries)
        )
    for path in found.links:
        yield (
            f"{path} is a link, which the change record cannot hold. Make it in the experiment's "
            "command with ln -s, or name the file in a [[data]] entry."
        )


def refused_edits(given: Targets, found: Differences, code: Revision) -> Iterator[str]:
    """The checks that an agent's edits get."""
    raw = given.raw_code()
    gone = [e.path for e in found.taken if e.content is None and e.kind == "source"]
    known = set(raw.tree.values())
    for each in found.taken:
        if each.content and each.kind == "source" and code.tree.get(each.path) not in known:
            sources = [each.path] if each.path in raw.tree else gone  # it may have been moved
            was = "\n".join(decode(raw.read(path) or b"") for path in sources)
            now = decode(each.content)
            replacement = Replacement(path=each.path, find=was, replace=now)
            edit = Edit(section="run", reason="-", trigger="-", replacements=(replacement,))
            yield from islice(dict.fromkeys(planted_in(given, [edit])), _MOST_OF_A_FILE)


def local_paths(
    folders: Sequence[Path], plan: Plan | None, found: Differences, raw: Revision
) -> Iterator[str]:
    """Runs are made in a new copy, with a new environment, and see none of these folders."""
    texts = {
        f"experiment {each.launcher_id!r}": " ".join([each.line, *each.env.values()])
        for each in (plan.experiment if plan else ())
    }
    for each in (each for each in found.taken if each.content and each.kind == "source"):
        was = set(decode(raw.read(each.path) or b"").split("\n"))
        lines = decode(each.content or b"").split("\n")
        texts[each.path] = "\n".join(x for x in lines if x not in was and x.lstrip()[:1] != "#")
    named = re.compile(rf"(?<![\w.}}])(?:{'|'.join(re.escape(str(f)) for f in folders)})(?![\w.-])")
    for place, text in texts.items():
        if path := named.search(text):
            yield (
                f"{place}: it names {path[0]}, which a run cannot see. Use a path relative to the "
                "code, and plain python or Rscript."
            )


def missing_scripts(plan: Plan, code: Revision, copy: Path) -> Iterator[str]:
    for experiment in plan.covering:
        for script in _scripts(experiment, code, copy):
            fix = "Correct the path, which is relative to workdir."
            if (copy / script).is_file():
                fix = "It was not taken from the working copy: list it in a [[change]]."
            if any((copy / up / "pyvenv.cfg").is_file() for up in Path(script).parents):
                fix = "rra makes the environment, so call the program by its name alone."
            yield f"experiment {experiment.launcher_id!r}: the code has no {script}. {fix}"


def _scripts(experiment: Experiment, code: Revision, copy: Path) -> Iterator[str]:
    """Those that the command starts and that are absent, unless an earlier step may make them."""
    folder, is_first = experiment.workdir, not experiment.needs
    for step in steps_of(experiment.command or ""):
        words = [word.text for word in step.words[:3] if not word.varies]
        if step.program == "cd":
            if len(words) != 2:
                return
            folder = join(folder, words[1])
        elif step.words and step.program not in ("mkdir", "export", "set"):
            started = [w for w in words if is_code(w) and not re.search(r"^-|[*?=\s]", w)][:1]
            started += [step.program] if "/" in step.program and not step.words[0].varies else []
            for path in (join(folder, each) for each in started if not each.startswith("/")):
                is_environments = "/bin/python" in path and (copy / path).exists()
                if path not in code.tree and (is_first or is_environments):
                    yield path
            is_first = False


def data_faults(ctx: BuildContext, given: Targets, code: Revision, copy: Path) -> Iterator[str]:
    """No result comes in as data, or as a saved product of the authors'."""
    plan, asked_for = given.asked, AuthorsInputs(given.raw_code())
    supplied = [each.path for each in plan.data if not each.url]
    results = {*rewritten(code, code.tree, supplied)}
    for path in supplied:
        if path in results or covers(made_by_runs(plan), path):
            yield (
                f"data {path!r}: the code writes this file, so it is a result. Take the entry "
                "out, and let an experiment make the file."
            )
        elif path not in asked_for:
            yield (
                f"data {path!r}: no file of the authors' names it, so it could be a result. Give "
                "its url; or name the file or folder as the authors do; or let an experiment "
                "make it."
            )
        elif (copy / path).exists() and not (ctx.engine.data / path).exists():
            yield f"data {path!r}: give its url, or add --data {copy}."
    handed = [path for path, content in code.altered.items() if content and not is_code(path)]
    for experiment in (each for each in plan.covering if each.shipped):
        if own := sorted({*handed} - {*unlisted(plan, experiment, handed)}):
            yield (
                f"experiment {experiment.launcher_id!r}, shipped: {listed(own, 3)} is not the "
                "authors'. Let an experiment make it, and name that one under needs."
            )
