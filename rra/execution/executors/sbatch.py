"""Submit jobs through submitit, with the plan's resources and the user's options."""

import importlib.util
import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from rra.base.errors import RraError
from rra.execution.interpreter import own_libraries
from rra.execution.libraries import SEARCH
from rra.execution.request import Demand

# A job is found again by its name, its place in an array and its files, so those stay ours.
_OURS = (
    "array chdir clusters error job-name no-requeue nodes ntasks ntasks-per-node open-mode output "
    "requeue signal test-only wait wrap"
)
_MARGIN = 5  # minutes beyond a run's limit, to start, to hash and to let our own deadline act
_MEMORY = {"mem", "mem-per-cpu", "mem-per-gpu"}
_GPUS = {"gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"}

T = TypeVar("T")


def parse_options(given: Iterable[str]) -> dict[str, str]:
    """From KEY=VALUE, where KEY is a long option of sbatch. A KEY alone is a flag."""
    options = {}
    for text in given:
        found = re.fullmatch(r"(?:--)?([a-z][a-z_-]+)(?:=([^\x00-\x1f]+))?", text)
        if not found:
            raise RraError(
                f"--slurm {text!r} is not KEY=VALUE.",
                hint="Name a long option of sbatch, as in --slurm partition=gpu.",
            )
        key = found[1].replace("_", "-")
        if key in _OURS.split():
            raise RraError(f"--slurm cannot set {key}: rra sets it itself.", hint="Leave it out.")
        if key == "cpus-per-task" and not re.fullmatch(r"[1-9][0-9]*", found[2] or ""):
            raise RraError(f"--slurm {text}: cpus-per-task must be a whole number from 1.")
        options[key] = found[2] or ""
    return options


def lacking() -> RraError | None:
    """Why nothing can be submitted from here."""
    if gone := [p for p in ("sbatch", "squeue", "scancel", "sinfo", "srun") if not shutil.which(p)]:
        return RraError(
            f"--executor slurm needs Slurm, and {gone[0]} is not on the PATH.",
            hint="Run rra on the cluster's login node; or pass --executor local.",
        )
    if not importlib.util.find_spec("submitit"):
        return RraError(
            "--executor slurm needs submitit, which is not installed.",
            hint='In the clone of rra: pip install ".[slurm]"',
        )
    for name in ("SBATCH_JOB_NAME", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_WAIT"):
        if name in os.environ:
            return RraError(f"With {name} set, rra would lose its jobs.", hint=f"unset {name}")
    return None


def parameters(demand: Demand, limit: float, options: Mapping[str, str]) -> dict[str, str]:
    """The plan decides cores and memory where it names them. The user decides all else."""
    chosen = {"time": str(math.ceil(limit / 60) + _MARGIN), **options}
    chosen["cpus-per-task"] = str(demand.threads)
    if demand.memory:
        chosen = {key: value for key, value in chosen.items() if key not in _MEMORY}
        chosen["mem"] = f"{math.ceil(demand.memory / 2**20)}M"
    gres = options.get("gres", "")
    if demand.gpus and not (_GPUS & options.keys() or re.search(r"\bgpu\b", gres)):
        chosen["gres"] = ",".join(filter(None, [gres, f"gpu:{demand.gpus}"]))
    return chosen


def _python_settings() -> list[str]:
    """What `module load` set for our Python. With --export=NONE a job inherits none of it."""
    names = ["PYTHONHOME", "PYTHONPATH", *([SEARCH] if own_libraries().folders else [])]
    given = {name: shlex.quote(os.environ[name]) for name in names if name in os.environ}
    if SEARCH in given:  # a node may add its GPU driver's
        given[SEARCH] += f'"${{{SEARCH}:+:${SEARCH}}}"'
    return [f"export {name}={value}" for name, value in given.items()]


def submit(
    work: Callable[[T], None],
    orders: Sequence[T],
    *,
    name: str,
    folder: Path,
    chosen: Mapping[str, str],
    at_once: int,
) -> str:
    """One job, or an array of several. Returns its id."""
    import submitit
    from submitit.core.utils import FailedJobError

    # -P and chdir: nothing may be imported from the user's folder, which can be the paper's code.
    executor = submitit.SlurmExecutor(folder, python=f"exec {shlex.quote(sys.executable)} -P")
    ours = {"chdir": str(folder), "requeue": "", "ntasks": "1"}
    # submitit has defaults of its own for some, under names with underscores.
    given = {key.replace("-", "_"): value or True for key, value in {**chosen, **ours}.items()}
    setup = ["unset SLURM_ARRAY_JOB_ID SLURM_ARRAY_TASK_ID"] if len(orders) == 1 else []
    setup += _python_settings()
    executor.update_parameters(
        job_name=name,
        wckey=None,
        use_srun=False,
        stderr_to_stdout=True,
        array_parallelism=at_once,
        setup=setup,
        additional_parameters=given,
    )
    try:
        return executor.map_array(work, orders)[0].job_id.partition("_")[0]
    except FailedJobError as error:
        said = [re.sub(r"^sbatch: (error: )?", "", line) for line in str(error).splitlines()]
        asked = " ".join(f"--{key}={value}".rstrip("=") for key, value in chosen.items())
        raise RraError(
            f"sbatch refused a job with {asked}: {'; '.join(said)}",
            hint="Change --slurm KEY=VALUE, --timeout, or the plan's resources. "
            "Finished runs are kept.",
        ) from None
