"""The engine of one call: its sandbox, its data, and the paths that must stay private."""

import os
import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rra.base.cache import using_the_cache
from rra.base.errors import RraError
from rra.base.files import write_file
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.record import Record, StrPath
from rra.base.secrets import name_as_secrets
from rra.execution.engine import Engine
from rra.execution.executors import EXECUTORS
from rra.execution.executors.executor import Executor
from rra.execution.executors.sbatch import parse_options
from rra.execution.indexes.settings import files_with_passwords
from rra.execution.interpreter import own_interpreter
from rra.execution.sandboxes.choice import Isolation, choose, sandbox_class
from rra.execution.sandboxes.sandbox import SandboxSettings
from rra.extract.masking import SHORTEST


class ExecutionOptions(Record):
    """Where runs happen. `build`, `run`, `audit` and `bench` take the same options for it."""

    sandbox: str = "auto"
    base_image: str | None = None
    data: str | None = None
    executor: str = "local"
    slurm: dict[str, str] = {}  # options for sbatch
    trust: bool = False  # the code and its plan are the user's own
    pass_env: tuple[str, ...] = ()  # names only


def execution_options(
    sandbox: str,
    base_image: str | None,
    data: StrPath | None,
    executor: str = "local",
    slurm: str | Sequence[str] = (),
    trust: bool = False,
    pass_env: str | Sequence[str] = (),
) -> ExecutionOptions:
    if data and not Path(data).is_dir():
        raise RraError(f"--data {data} is not a folder.", hint="Give the folder that has the data.")
    kind = None if sandbox == "auto" else sandbox_class(sandbox)
    has_queue = _executor_class(executor).has_queue
    if slurm and executor != "slurm":
        raise RraError("--slurm was given, but runs are local.", hint="Add --executor slurm.")
    if has_queue and kind and kind.has_image:
        raise RraError(
            f"--sandbox {sandbox} cannot go with --executor {executor}: a container escapes its "
            "job's limits, and the nodes lack its image.",
            hint="Pass --sandbox auto.",
        )
    return ExecutionOptions.model_validate(
        {
            "sandbox": sandbox,
            "base_image": base_image,
            "data": os.path.abspath(data) if data else None,
            "executor": executor,
            "slurm": parse_options([slurm] if isinstance(slurm, str) else slurm),
            "trust": bool(trust),
            "pass_env": _secret_names([pass_env] if isinstance(pass_env, str) else pass_env),
        }
    )


def _secret_names(names: Sequence[str]) -> list[str]:
    for name in names:
        if not name.isidentifier() or name not in os.environ:  # it may be the value: never shown
            raise RraError(
                "--pass-env was given something that names no variable of the environment.",
                hint="Set it first, as with export HF_TOKEN=..., and give only its name.",
            )
        if len(os.environ[name].strip()) < SHORTEST:
            raise RraError(
                f"--pass-env {name}: a value of under {SHORTEST} characters cannot be kept out of "
                "the logs.",
                hint="If it is no secret, put it in the experiment's env.",
            )
    name_as_secrets(names)
    return sorted(set(names))


@contextmanager
def open_engine(
    layout: Layout,
    where: ExecutionOptions,
    progress: Progress,
    source: Path | None = None,
    *,
    allow_network: bool = False,
    will_run: bool = True,
) -> Iterator[tuple[Engine, Isolation]]:
    """`source` is the folder that the user gave, whose path is kept out of what is published.

    With no sandbox and no trust, NoSandbox is raised: at once if `will_run`, else by a job.
    """
    executor = _executor_class(where.executor)
    settings = SandboxSettings(
        layout.root,
        layout.temporary / "probe",
        private=[*filter(None, [source]), *files_with_passwords()],
        base_image=where.base_image or os.environ.get("RRA_BASE_IMAGE"),
    )
    isolation = choose(
        where.sandbox, settings, trust=where.trust, allow_image=not executor.has_queue
    )
    with ExitStack() as stack:
        stack.callback(isolation.run_sandbox.close)
        stack.enter_context(using_the_cache())
        if isolation.refusal:
            isolation.refusal.halts = True
            if will_run and not isolation.run_sandbox.isolates:
                raise isolation.refusal
        if isolation.warning:
            progress.warn(isolation.warning)
        private = [folder for folder in (source, own_interpreter().prefix) if folder]
        engine = Engine(
            layout,
            isolation.run_sandbox,
            isolation.host_sandbox,
            progress,
            data=_data_root(layout, where.data),
            private=[folder for folder in private if len(folder.parts) > 2],
            allows_network=allow_network or where.trust or where.sandbox == "none",
            secrets=_secret_names([name for name in where.pass_env if name in os.environ]),
            refusal=isolation.refusal,
            closing=stack,
        )
        stack.enter_context(engine.holding)
        engine.executor = stack.enter_context(executor(engine, where.slurm))
        yield engine, isolation


def _executor_class(name: str) -> type[Executor]:
    if name not in EXECUTORS:
        raise RraError(f"--executor must be one of {', '.join(EXECUTORS)}.")
    found: type[Executor] = pkgutil.resolve_name(EXECUTORS[name])
    return found


def _data_root(layout: Layout, given: str | None) -> Path:
    """One that was given is remembered, for as long as it exists."""
    note = layout.work / "data-root"
    if given:
        write_file(note, os.fsencode(Path(given).resolve()))
    chosen = Path(os.fsdecode(note.read_bytes())) if note.is_file() else None
    return chosen if chosen and chosen.is_dir() else layout.work / "data"
