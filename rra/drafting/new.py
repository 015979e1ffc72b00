"""`new`: a starter in an empty folder; a plan and a CI workflow beside code that is there."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Literal

from rra.artifact.documents import MANIFEST
from rra.artifact.rendering import one_line, plain
from rra.artifact.scaffold import scaffold, scaffolded
from rra.base import shipped
from rra.base.errors import RraError
from rra.base.layout import MARKER, user_cache
from rra.base.record import Record
from rra.base.tree import is_litter
from rra.codebase.git import git
from rra.codebase.source import local_path
from rra.codebase.view import NoFiles, open_view
from rra.drafting.add_files import add_files
from rra.drafting.own_address import checked_address, installed_from
from rra.records import plantext

PLAN, WORKFLOW = "rra.toml", ".github/workflows/rra.yml"


class Started(Record):
    folder: str
    kind: Literal["starter", "existing"]
    added: tuple[str, ...]
    kept: tuple[str, ...]  # they were there, and are as they were
    rra_source: str | None  # as written into the workflow
    notes: tuple[str, ...]
    next: tuple[tuple[str, ...], ...]  # commands for the working folder, each as its words


def new(folder: str = ".", *, rra_source: str | None = None) -> Started:
    """Runs none of the folder's code, and changes no file that is there."""
    source = installed_from() if rra_source is None else checked_address(rra_source)
    try:
        root = _root(folder)
        is_empty = not root.exists() or all(map(_is_no_code, root.iterdir()))
        kept = [] if is_empty else [n for n in (PLAN, WORKFLOW) if os.path.lexists(root / n)]
        files, notes, is_runnable = _starter(root, source, is_empty), [], True
        if not is_empty:
            files = {name: files[name] for name in (PLAN, WORKFLOW) if name not in kept}
        if not is_empty and PLAN in files:
            files[PLAN], is_runnable = _sketched(root)
            lacking = "no task" if is_runnable else "no command and no task"
            notes.append(f"{PLAN} has {lacking} yet: fill in what it marks as OPEN.")
    except OSError as error:
        raise RraError(
            f"Cannot use {error.filename or folder}: {error.strerror}.",
            hint="Fix that, or give another folder.",
        ) from None
    add_files(root, files)
    if WORKFLOW in files:
        notes += _about_workflow(root, source)
    elif rra_source:
        notes.append("--rra-source was not used, since the workflow was there.")
    return Started(
        folder=str(root),
        kind="starter" if is_empty else "existing",
        added=tuple(sorted(files)),
        kept=tuple(kept),
        rra_source=source if WORKFLOW in files else None,
        notes=(*notes, *_ignored(root, sorted(files))),
        next=tuple(_next(root, is_runnable=is_runnable, is_whole=is_empty)),
    )


def _root(folder: str) -> Path:
    other = "Give a new folder, or the one that has your code."
    if not folder or "://" in folder:
        raise RraError("DIR must be a folder on this machine.", hint=f"{other} Clone a URL first.")
    given = Path(os.path.expanduser(folder))
    root = Path(os.path.realpath(given))
    if re.search("[\udc80-\udcff\x00-\x1f\x7f-\x9f]", str(root)):
        raise RraError(f"The path {str(root)!a} is not one line of UTF-8 text.", hint=other)
    if os.path.lexists(given) and not given.is_dir():
        raise RraError(f"{folder} is not a folder.", hint=other)
    if ".git" in root.parts or ((root / "HEAD").is_file() and (root / "objects").is_dir()):
        raise RraError(f"{folder} is git's own folder.", hint="Give its work tree, or a clone.")
    is_artifact = (root / MANIFEST).is_file() and (root / "verify.sh").is_file()
    if is_artifact or any((each / MARKER).is_file() for each in (root, *root.parents)):
        raise RraError(f"{folder} belongs to a build or an artifact of rra.", hint=other)
    return root


def _is_no_code(path: Path) -> bool:
    return is_litter(path.name) or os.path.isfile(path / "pyvenv.cfg")


def _starter(root: Path, source: str | None, builds_on_push: bool) -> dict[str, bytes]:
    template, title = shipped.templates() / "starter", one_line(root.name) or "A study"
    context = json.loads((template / "cookiecutter.json").read_bytes()) | {
        "title_toml": plantext.value(title),
        "title_markdown": plain(title),
        "output": f"../{_output_name(root)}",
        "rra_source": source or "",
        "builds_on_push": builds_on_push,
    }
    with tempfile.TemporaryDirectory(prefix="rra-new-") as staging:
        files = scaffolded(scaffold(template, context, Path(staging)))
    return files | {"rra.schema.json": (shipped.schemas() / "plan.schema.json").read_bytes()}


def _sketched(root: Path) -> tuple[bytes, bool]:
    """The plan, and whether it has a real command."""
    from rra.checks.paper import found_paper
    from rra.codebase.revision import Revision
    from rra.drafting.starter_plan import sketch

    try:
        with open_view(str(root)) as view:
            made = sketch(view.code, found_paper(view).paper, view.names[-1])
    except NoFiles:
        made = sketch(Revision(root, {}), None, root.name)
    return made.text.encode(), made.has_command


def _about_workflow(root: Path, source: str | None) -> Iterator[str]:
    if not source:
        yield (
            "The workflow does not know where to get rra, and fails until you set the repository "
            "variable RRA_SOURCE, such as to git+https://HOST/PATH@COMMIT."
        )
    elif source.startswith("git+ssh"):
        yield (
            "The workflow gets rra over ssh, for which a runner has no key. Give it one, or set "
            "the repository variable RRA_SOURCE to an https address."
        )
    if prefix := git(root, "rev-parse", "--show-prefix").text.rstrip("/"):
        yield (
            f"GitHub reads workflows only at a repository's top. Move {WORKFLOW} there, and set "
            f"its CODE to {prefix}; or make this folder a repository of its own."
        )


def _ignored(root: Path, names: list[str]) -> Iterator[str]:
    if names and (ignored := git(root, "check-ignore", "--", *names).text.split()):
        yield f"git ignores {', '.join(ignored)}; git add -f overrides that."


def _output_name(root: Path) -> str:
    """It needs no quoting, in a shell or in Markdown."""
    return (re.sub(r"[^\w.]+", "-", root.name).strip("-.")[:50] or "study") + "-build"


def _output(root: Path) -> Path:
    """A folder that `build` will accept: outside the code, and not taken."""
    is_free = root.parent != root and os.access(root.parent, os.W_OK)
    parent, name = root.parent if is_free else user_cache() / "builds", _output_name(root)
    paths = (parent / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _shown(path: Path) -> str:
    """Short where it is near, and never such that it could pass for an option or a URL."""
    near = os.path.relpath(path)
    if near.startswith("../.."):
        return str(path)
    is_plain = local_path(near) == path if near[0] not in "-~" else False
    return near if is_plain else f"./{near}"


def _next(root: Path, *, is_runnable: bool, is_whole: bool) -> Iterator[tuple[str, ...]]:
    code, output = _shown(root), _shown(_output(root))
    yield "rra", "check", code
    if is_runnable:
        yield "rra", "build", code, "-o", output
    if is_whole:
        yield "bash", f"{output}/artifact/verify.sh"
