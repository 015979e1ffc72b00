"""Slurm on one machine: a job runs when it is submitted, and an array's tasks run in turn."""

from __future__ import annotations

import fcntl
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from .calling import Call, Refusal, read_options

# Most only say where and when a job runs. One that changes what runs, and is not handled below,
# is left out so that it is refused: --multi-prog, --container, --prolog, --hold and the like.
_SHARED = """
    account/A= acctg-freq= begin/b= chdir/D= cluster-constraint= clusters/M= comment= constraint/C=
    contiguous core-spec/S= cores-per-socket= cpu-freq= cpus-per-gpu= cpus-per-task/c= deadline=
    delay-boot= dependency/d= distribution/m= error/e= exclude/x= exclusive? export= gpu-bind=
    gpu-freq= gpus/G= gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags= hint=
    input/i= job-name/J= licenses/L= mail-type= mail-user= mcs-label= mem= mem-bind= mem-per-cpu=
    mem-per-gpu= mincpus= network= nice? no-kill/k? nodelist/w= nodes/N= ntasks/n= ntasks-per-core=
    ntasks-per-gpu= ntasks-per-node= ntasks-per-socket= open-mode= output/o= overcommit/O
    oversubscribe/s partition/p= prefer= priority= profile= propagate? qos/q= quiet/Q reservation=
    signal= sockets-per-node= spread-job switches= tasks-per-node= thread-spec= threads-per-core=
    time/t= time-min= tmp= use-min-nodes verbose/v wckey=
"""
_SBATCH = f"""{_SHARED} array/a= get-user-env? ignore-pbs kill-on-invalid-dep= no-requeue parsable
    requeue wait/W wait-all-nodes= workdir= wrap="""
_SRUN = f"""{_SHARED} accel-bind= cpu-bind= disable-status/X exact immediate/I? kill-on-bad-exit/K?
    label/l mpi= overlap preserve-env/E pty quit-on-interrupt unbuffered/u wait/W="""
_OLDER_NAMES = {"workdir": "chdir", "tasks-per-node": "ntasks-per-node"}
_FROM_VARIABLES = {
    "array": "SBATCH_ARRAY_INX",
    "error": "SBATCH_ERROR",
    "export": "SBATCH_EXPORT",
    "job-name": "SBATCH_JOB_NAME",
    "output": "SBATCH_OUTPUT",
}
_TO_VARIABLES = (
    *("cpus-per-task", "gpus", "gpus-per-node", "gpus-per-task"),
    *("ntasks", "ntasks-per-gpu", "ntasks-per-node"),
)
_SUBMITIT = b"-m submitit.core._submit"  # it writes a job's input only when sbatch has returned
_HOST = "localhost"
_MOST_TASKS = 100_000


def sbatch(call: Call) -> int:
    given, rest = _options(call.words, _SBATCH)
    if "wrap" in given and rest:
        raise Refusal("--wrap takes no script")
    if "wrap" in given:
        name, text = "wrap", f"#!/bin/sh\n{given['wrap']}\n".encode()
    elif rest:
        name, text = os.path.basename(rest[0]), Path(rest[0]).read_bytes()
    else:
        name, text = "sbatch", sys.stdin.buffer.read()
    lines = os.fsdecode(text).split("\n")
    inherited = {key: os.environ[v] for key, v in _FROM_VARIABLES.items() if v in os.environ}
    options = {"job-name": name, **_directives(lines), **inherited, **given}
    _check_dependency(call, options.get("dependency", ""))
    indexes = _indexes(options["array"]) if "array" in options else []
    job = _take_ids(call, len(indexes) or 1)
    script = call.temporary / f"job-{job}"  # a copy, as the caller may write the next job over it
    script.write_bytes(text)
    shell = lines[0][2:].split() if lines[0].startswith("#!") else ["bash"]
    command = [*shell, str(script), *rest[1:]]

    env = _exported(options.get("export", "ALL"))
    env = {k: v for k, v in env.items() if not k.startswith("SLURM_") or k == "SLURM_CONF"}
    env.update(_allocation(options))
    if "export" in options:
        env["SLURM_EXPORT_ENV"] = options["export"]
    ids = range(job, job + (len(indexes) or 1))
    env["RRA_OPEN_JOBS"] = " ".join([os.environ.get("RRA_OPEN_JOBS", ""), *map(str, ids)])
    if "parsable" in options or "quiet" not in options:
        print(job if "parsable" in options else f"Submitted batch job {job}", flush=True)
    # Not our own output, from which the caller may be reading the job's id.
    with (call.out / "stdout.log").open("ab") as out, (call.out / "stderr.log").open("ab") as err:
        is_later = _SUBMITIT in text
        if is_later:
            _go_on_in_the_background(call, out, err)
        for position, number in enumerate(ids):
            env.update(SLURM_JOB_ID=str(number), SLURM_JOBID=str(number))
            what = f"the job {name}"
            if indexes:
                env.update(_array_variables(job, indexes, position))
                what = f"task {indexes[position]} of {what}"
            options.setdefault("input", os.devnull)
            status = _start(call, command, what, options, env, (out, err))
            if status and not is_later:
                return status
    return 0


def srun(call: Call) -> int:
    options, command = _options(call.words, _SRUN)
    if ":" in command or _has_several_tasks(options):
        raise Refusal("it would start several tasks at once, and only one can be run here")
    _check_dependency(call, options.get("dependency", ""))
    env = _exported(options.get("export", os.environ.get("SLURM_EXPORT_ENV", "ALL")))
    if "SLURM_JOB_ID" not in env:
        job = str(_take_ids(call, 1))
        env.update(_allocation({"job-name": os.path.basename("".join(command[:1])), **options}))
        env.update(SLURM_JOB_ID=job, SLURM_JOBID=job)
    env.update(_requested(options), SLURM_STEP_NODELIST=_HOST)
    env.update(SLURM_NTASKS="1", SLURM_NPROCS="1", SLURM_STEP_NUM_TASKS="1")
    step = str(_take_ids(call, 1, f"steps-{env['SLURM_JOB_ID']}") - 1)
    env.update(SLURM_STEP_ID=step, SLURM_STEPID=step)
    what = f"srun {' '.join(command)}"
    return _start(call, command, what, options, env, (sys.stdout.buffer, sys.stderr.buffer))


def squeue(call: Call) -> int:
    """Every job has ended by the time that it is asked for."""
    if not {"-h", "--noheader"} & set(call.words):
        print("JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)")
    return 0


def scontrol(call: Call) -> int:
    if call.words[:1] != ["show"]:
        raise Refusal("only `scontrol show` is supported")
    if call.words[1:2] in (["hostname"], ["hostnames"]):
        print(_HOST)
    return 0


def _go_on_in_the_background(call: Call, out: IO[bytes], err: IO[bytes]) -> None:
    """The caller gets its answer now. Such jobs take turns, and the launcher waits for them."""
    turn = os.open(call.temporary / "turn", os.O_WRONLY | os.O_CREAT)
    if os.fork():
        os._exit(0)
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    if "RRA_OPEN_JOBS" not in os.environ:  # else it is the caller's turn, which may wait for this
        fcntl.flock(turn, fcntl.LOCK_EX)


def _options(words: list[str], known: str) -> tuple[dict[str, str], list[str]]:
    found, rest = read_options(words, known)
    return {_OLDER_NAMES.get(name, name): value for name, value in found}, rest


def _directives(lines: list[str]) -> dict[str, str]:
    """The #SBATCH lines before the script's first command."""
    words = []
    for line in lines:
        if line.strip() and not line.lstrip().startswith("#"):
            break
        if re.match(r"#SBATCH\s", line):
            words += shlex.split(line[len("#SBATCH") :], comments=True)
    options, rest = _options(words, _SBATCH)
    if rest:
        raise Refusal(f"{rest[0]} in a #SBATCH line is not an option")
    return options


def _indexes(array: str) -> list[int]:
    indexes: set[int] = set()
    for part in re.sub(r"%\d+$", "", array).strip("[]").split(","):
        found = re.fullmatch(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", part)
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise Refusal(f"--array={array} is not a list of numbers and ranges")
        span = range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1))
        indexes.update(span[: _MOST_TASKS + 1])
        if len(indexes) > _MOST_TASKS:
            raise Refusal(f"--array={array} has more than {_MOST_TASKS:,} tasks")
    return sorted(indexes)


def _array_variables(job: int, indexes: list[int], position: int) -> dict[str, str]:
    first, last, count = indexes[0], indexes[-1], len(indexes)
    step = indexes[1] - first if count > 1 else 1
    values = {"ID": indexes[position], "COUNT": count, "MIN": first, "MAX": last, "STEP": step}
    named = {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in values.items()}
    return {"SLURM_ARRAY_JOB_ID": str(job), **named}


def _check_dependency(call: Call, dependency: str) -> None:
    """Earlier jobs have ended well, or else the run has failed. The calling job has not ended."""
    if "afternotok" in dependency:
        raise Refusal("a job that waits for another to fail is not supported")
    if dependency and (call.temporary / "turn").exists():
        raise Refusal("a job cannot wait for one of submitit's")
    still_open = set(os.environ.get("RRA_OPEN_JOBS", "").split())
    if still_open and ("singleton" in dependency or still_open & {*re.findall(r"\d+", dependency)}):
        raise Refusal("a job cannot wait for the job that submits it, since each runs at once")


def _take_ids(call: Call, count: int, counter: str = "jobs") -> int:
    """The first of `count` new numbers, counted from 1 in each run."""
    with (call.temporary / counter).open("ab") as taken:
        fcntl.flock(taken, fcntl.LOCK_EX)
        first = taken.seek(0, os.SEEK_END) + 1
        taken.write(b"." * count)
    return first


def _exported(export: str) -> dict[str, str]:
    """What the run itself began with stands for the login environment, and is always kept."""
    items = re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", export)
    has_all = any(item.upper() == "ALL" for item in items)
    own = os.environ["RRA_OWN_VARIABLES"].split()
    env = {
        name: value
        for name, value in os.environ.items()
        if has_all or name in own or name in items or name.startswith("SLURM_")
    }
    for name, value in (item.split("=", 1) for item in items if "=" in item):
        if re.match("['\"]", value):
            raise Refusal(f"--export gives {name} a value in quotes; export it in the script")
        if has_all and env.get(name, value) != value:
            raise Refusal(f"--export=ALL and {name}={value} give {name} two different values")
        env[name] = value
    return env


def _requested(options: dict[str, str]) -> dict[str, str]:
    named = (name for name in _TO_VARIABLES if name in options)
    return {f"SLURM_{name.upper().replace('-', '_')}": options[name] for name in named}


def _allocation(options: dict[str, str]) -> dict[str, str]:
    nodes, cpus = options.get("nodes", "1").split("-")[0], options.get("cpus-per-task", "1")
    env = {
        **dict.fromkeys(("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"), "0"),
        **dict.fromkeys(("SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURMD_NODENAME"), _HOST),
        **dict.fromkeys(("SLURM_JOB_NUM_NODES", "SLURM_NNODES"), nodes),
        **dict.fromkeys(("SLURM_CPUS_ON_NODE", "SLURM_JOB_CPUS_PER_NODE"), cpus),
        "SLURM_JOB_NAME": options["job-name"],
        "SLURM_JOB_PARTITION": options.get("partition", "local"),
        "SLURM_SUBMIT_DIR": os.getcwd(),
        "SLURM_SUBMIT_HOST": _HOST,
        **_requested(options),
    }
    if "ntasks-per-node" in options:
        env.setdefault("SLURM_NTASKS", str(int(nodes) * int(options["ntasks-per-node"])))
    return env


def _has_several_tasks(options: dict[str, str]) -> bool:
    if "ntasks" in options:
        return options["ntasks"] != "1"
    env = {**os.environ, **_requested(options)}
    nodes = options.get("nodes", env.get("SLURM_JOB_NUM_NODES", "1"))
    counts = {nodes, env.get("SLURM_NTASKS", "1"), env.get("SLURM_NTASKS_PER_NODE", "1")}
    gpus = {env[name] for name in ("SLURM_GPUS", "SLURM_GPUS_PER_TASK") if name in env}
    follows_gpus = "SLURM_NTASKS_PER_GPU" in env or len(gpus) > 1
    return counts != {"1"} or (follows_gpus and "SLURM_NTASKS" not in env)


def _file_name(pattern: str, env: dict[str, str]) -> str:
    job = env["SLURM_JOB_ID"]
    values = {
        "%": "%",
        "A": env.get("SLURM_ARRAY_JOB_ID", job),
        "a": env.get("SLURM_ARRAY_TASK_ID", "4294967294"),
        "j": job,
        "J": f"{job}.{env['SLURM_STEP_ID']}" if "SLURM_STEP_ID" in env else job,
        "N": _HOST,
        "n": "0",
        "s": env.get("SLURM_STEP_ID", "batch"),
        "t": "0",
        "u": env.get("USER", "user"),
        "x": env.get("SLURM_JOB_NAME", ""),
    }

    def filled(symbol: re.Match[str]) -> str:
        value = values[symbol[2]]
        return value.zfill(int(symbol[1] or 0)) if value.isdecimal() else value

    return re.sub(rf"%(\d*)([{''.join(values)}])", filled, pattern)


def _start(
    call: Call,
    command: list[str],
    what: str,
    options: dict[str, str],
    env: dict[str, str],
    streams: tuple[IO[bytes], IO[bytes]],
) -> int:
    """Output goes to `streams`, and also to the files that the options name."""
    folder = Path(options.get("chdir", ".")).absolute()
    if not folder.is_dir():
        raise Refusal(f"--chdir: {options['chdir']}: No such file or directory")
    sinks, copiers = list(streams), []
    with ExitStack() as files:
        names = (options.get("output"), options.get("error", options.get("output")))
        for position, name in enumerate(names):
            if not name or name == "none":
                continue
            path = folder / _file_name(name, env)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.open("ab" if options.get("open-mode") == "append" else "wb").close()
            except OSError as error:  # often a folder of the authors' cluster
                print(f"{call.name}: no copy of the output is kept in {path}", file=sys.stderr)
                if path.exists():
                    raise Refusal(f"{path} holds older output: {error.strerror}") from None
                continue
            copier = subprocess.Popen(
                ["tee", "-a", str(path)], stdin=subprocess.PIPE, stdout=streams[position]
            )
            assert copier.stdin
            sinks[position] = files.enter_context(copier.stdin)
            copiers.append(copier)
        source = None
        if options.get("input", "all") not in ("all", "0"):
            name = os.devnull if options["input"] == "none" else _file_name(options["input"], env)
            source = files.enter_context((folder / name).open("rb"))
        status = call.run(
            command, what, env, cwd=folder, stdin=source, stdout=sinks[0], stderr=sinks[1]
        )
    for copier in copiers:
        with suppress(subprocess.TimeoutExpired):  # what the job left running still holds it open
            copier.wait(5)
    return status
