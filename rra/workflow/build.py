"""`build`: from code and a plan to a verified artifact."""

import json
import os
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, get_args

from rra.agents.player import Player
from rra.artifact.documents import MANIFEST
from rra.artifact.writer import ArtifactWriter
from rra.codebase.source import local_path, pin_source
from rra.codebase.worktree import Worktree
from rra.execution.choice import SandboxChoice, choose
from rra.execution.engine import Engine, own_interpreter
from rra.execution.ledger import Ledger
from rra.execution.machine import describe_machine
from rra.records.errors import RraError
from rra.records.files import to_json, write_file
from rra.records.layout import Layout
from rra.records.ledger import GENESIS
from rra.records.planfile import plan_for_command, read_plan_text
from rra.records.progress import Progress
from rra.records.results import Results
from rra.records.tree import Hasher
from rra.records.units import parse_duration
from rra.roles.builder import Builder
from rra.roles.distiller import Distiller
from rra.roles.intake import Intake
from rra.roles.packager import Packager
from rra.roles.planbook import Planbook, PlanText
from rra.roles.planner import Planner
from rra.roles.reproducer import Reproducer
from rra.roles.reviewer import Reviewer
from rra.roles.role import Role
from rra.roles.study import Options, Study
from rra.workflow.controller import Turn
from rra.workflow.workspace import claim

StrPath = str | os.PathLike[str]


class _Warnings(Progress):
    def warn(self, text: str) -> None:
        warnings.warn(text, RuntimeWarning, stacklevel=2)


def build(
    code: StrPath,
    output: StrPath,
    *,
    plan: StrPath | None = None,
    command: str | None = None,
    ref: str | None = None,
    timeout: str | float | None = None,
    jobs: int = 1,
    sandbox: SandboxChoice = "auto",
    base_image: str | None = None,
    data: StrPath | None = None,
    retry: bool = False,
    reason: str | None = None,
    progress: Progress | None = None,
    _player: Player | None = None,
) -> Results:
    """Build `output/artifact` from `code`, or resume that build. The arguments are `rra build`'s.

    Raises RraError for bad input. The paper's code failing is not an error, but a result.
    """
    options = _options(timeout, jobs, sandbox, retry, reason)
    code, path = os.fspath(code), local_path(os.fspath(code))
    if path and not (code and path.exists()):
        raise RraError(
            f"CODE {code!r} does not exist.", hint="Give a folder, a git URL, or a zip or tar file."
        )
    if data and not Path(data).is_dir():
        raise RraError(f"--data {data} is not a folder.", hint="Give the folder that has the data.")
    given = _given_plan(Path(plan) if plan else None, command)
    progress = progress or _Warnings()

    with claim(Path(output), path) as layout, ExitStack() as stack:
        image = base_image or os.environ.get("RRA_BASE_IMAGE")
        isolation = choose(sandbox, layout.root, layout.temporary / "probe", image)
        if isolation.docker:
            stack.callback(isolation.docker.close)
        if isolation.warning:
            progress.warn(isolation.warning)
        private = [folder for folder in (path, own_interpreter().prefix) if folder]
        engine = Engine(
            layout,
            isolation.local,
            progress,
            data=_data_root(layout, data),
            private=[folder for folder in private if len(folder.parts) > 2],
            docker=isolation.docker,
        )
        study = _open_study(code, ref, given, engine, options)
        _play_roles(study, _player)
        results = study.results()
        write_file(layout.record / "results.json", to_json(results))
        return results


def _play_roles(study: Study, player: Player | None) -> None:
    def play(role: Role[Any]) -> None:
        Turn(role, player).play()

    play(Intake(study))
    play(Planner(study))
    play(Reviewer(study, "plan"))
    builder = Builder(study)
    building = Turn(builder, player)
    building.play()
    play(Reproducer(study))
    # An environment wins only when the experiments get past their imports and their API calls.
    while objection := builder.objection():
        building.reopen(objection)
        play(Reproducer(study))
    play(Reviewer(study, "execution"))
    play(Distiller(study))
    play(Reviewer(study, "handoff"))
    play(Packager(study))


def _options(
    timeout: str | float | None, jobs: int, sandbox: str, retry: bool, reason: str | None
) -> Options:
    if jobs < 1:
        raise RraError(f"--jobs is {jobs}, and must be at least 1.")
    if sandbox not in get_args(SandboxChoice):
        raise RraError(f"--sandbox must be one of {', '.join(get_args(SandboxChoice))}.")
    try:
        return Options(None if timeout is None else parse_duration(timeout), jobs, retry, reason)
    except ValueError as error:
        raise RraError(f"--timeout: {error}.") from None


def _given_plan(path: Path | None, command: str | None) -> PlanText | None:
    """Checked at once, so that a slip costs no download."""
    if path and command is not None:
        raise RraError("--plan and --command both say what to run.", hint="Give one of them.")
    given = None
    if path:
        given = PlanText(read_plan_text(path), str(path), path.resolve().parent)
    elif command is not None:
        given = PlanText(plan_for_command(command), "--command", None)
    if given:
        given.parse()
    return given


def _open_study(
    code: str, ref: str | None, given: PlanText | None, engine: Engine, options: Options
) -> Study:
    layout, progress = engine.layout, engine.progress
    ledger = Ledger(layout.record / "ledger.jsonl", _published_head(layout))
    hasher = Hasher(layout.work / "hashes.json")
    worktree = Worktree(layout, hasher)
    progress.stage("Pinning the code")
    for path in worktree.adopt():
        progress.event(f"adopted your edit of src/{path}")
    pinned = pin_source(code, ref, layout, hasher)
    if given and given.folder == layout.record and Path(given.name).name == "plan.toml":
        given = None  # it is the record's own plan
    elif not given and "rra.toml" in pinned.source.files:
        given = PlanText(read_plan_text(layout.raw / "rra.toml"), "rra.toml", layout.raw)
    return Study(
        layout,
        options,
        engine,
        ledger,
        hasher,
        ArtifactWriter(layout, hasher),
        worktree,
        describe_machine(),
        pinned,
        Planbook(layout, given),
    )


def _data_root(layout: Layout, given: StrPath | None) -> Path:
    """One that was given is remembered, for as long as it exists."""
    note = layout.work / "data-root"
    if given:
        write_file(note, os.fsencode(Path(given).resolve()))
    chosen = Path(os.fsdecode(note.read_bytes())) if note.is_file() else None
    return chosen if chosen and chosen.is_dir() else layout.work / "data"


def _published_head(layout: Layout) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((layout.artifact / MANIFEST).read_bytes())["ledger_head"])
    return GENESIS
