"""Make one run of one experiment. Each run_<id>.sh calls this with its settings.

The run's folder gets stdout.log, stderr.log, files/ (what it wrote), status.json and metrics.json,
and listings/ if it wrote results that are no text.
Variables that start with RRA_ are set by the tool that built the artifact, when it is the caller.
"""

from __future__ import annotations

import argparse
import gc
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import stand_ins
from background import CutOff
from earlier import is_current, made_from, make_room, written
from extract import (
    Kept,
    NoValue,
    Reading,
    find_paths,
    hidden_crash,
    last_lines,
    read_lines,
    read_task,
    reads_to_the_end,
    require_room,
    with_seed,
)
from extract.masking import mask_files
from listing import list_files
from points import launcher_of, with_point
from scratch import COPY_LIMIT, Scratch, ScratchError
from supervise import Ending, note_failed_move, note_failure, supervise, watch_python

HERE = Path(__file__).resolve().parent
ARTIFACT = HERE.parent
BY_ENGINE = bool(os.environ.get("RRA_ENGINE"))

UNATTENDED = {
    "MPLBACKEND": "Agg",
    "QT_QPA_PLATFORM": "offscreen",
    "SDL_VIDEODRIVER": "dummy",
    "WANDB_MODE": "offline",
    "WANDB_DISABLE_GIT": "true",
    "WANDB_ERROR_REPORTING": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "COMET_START_ONLINE": "0",
    "NEPTUNE_MODE": "offline",
    "CLEARML_OFFLINE_MODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
}
# Only compiled code persists between runs. Anything else that is cached could be a stale result.
COMPILE_CACHES = (
    "MPLCONFIGDIR",
    "NUMBA_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "CUDA_CACHE_PATH",
)
NOT_INHERITED = (
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XDG_",
    "R_LIBS",
    "R_HOME",
    "GIT_DIR",
    "GIT_WORK_TREE",
    *("MLFLOW_TRACKING_URI", "WANDB_DIR"),  # the results would go elsewhere
    *("SLURM", "SBATCH_", "SRUN_", "SALLOC_"),  # of a job that the launcher itself runs in
    *("BASH_FUNC_", "BASH_ENV"),  # a cluster's own `module` would go before the stand-in
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="run_<id>.sh", description="Make one run.", allow_abbrev=False
    )
    parser.add_argument("index", nargs="?", type=int, default=0, help="the run, counted from 0")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--smoke", action="store_true", help="the cheap form of the command")
    kind.add_argument("--variant", metavar="NAME", help="an unscored variant")
    for name in ("id", "command", "smoke-command", "workdir", "seeds", "stop", "build", "online"):
        parser.add_argument(f"--{name}", help=argparse.SUPPRESS)
    for name in ("env", "output", "needs", "data", "import-root", "program", "variant-command"):
        parser.add_argument(f"--{name}", action="append", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--secret", action="append", default=[], help=argparse.SUPPRESS)
    parser.add_argument("--grid", help=argparse.SUPPRESS)
    given = parser.parse_args(with_point(sys.argv[1:]))

    variants = dict(pair.split("=", 1) for pair in given.variant_command)
    seeds = [int(seed) for seed in given.seeds.split(",")] if given.seeds else None
    if given.index < 0 or (seeds and given.index >= len(seeds)):
        parser.error(f"there is no run {given.index}; they count from 0")
    if given.smoke and not given.smoke_command:
        parser.error("this experiment has no smoke command")
    if given.variant and given.variant not in variants:
        parser.error(f"no such variant; known: {', '.join(variants) or 'none'}")
    given.secrets = [os.environ.get(name, "").strip() for name in given.secret]
    if not all(given.secrets):
        parser.error(f"set {' and '.join(given.secret)} in the environment first")
    given.seed = seeds[given.index] if seeds else given.index
    command = given.smoke_command if given.smoke else variants.get(given.variant, given.command)
    given.command = with_seed(command, given.seed)
    given.outputs = [os.path.join(given.workdir, with_seed(o, given.seed)) for o in given.output]
    given.planned = dict(with_seed(pair, given.seed).split("=", 1) for pair in given.env)
    return given


def needed_runs(given: argparse.Namespace) -> list[Path]:
    """The folders of the runs that this one starts from. One of other code is made again."""
    if BY_ENGINE:
        return [Path(line) for line in os.environ.get("RRA_NEEDS", "").splitlines()]
    folders = [Path(os.environ["OUTPUT_ROOT"], name, f"run{given.index}") for name in given.needs]
    for name, folder in zip(given.needs, folders):
        if os.environ.get("RRA_REMAKE") or not is_current(folder):
            print(f"{given.id} needs run {given.index} of {name}; making it first", file=sys.stderr)
            script = [*launcher_of(name), str(given.index)]
            subprocess.call(
                script, env={**os.environ, "RRA_REMAKE": ""}
            )  # its own needs came first
        if not is_current(folder):
            raise ScratchError(f"run {given.index} of {name} failed")
    return folders


def prepare(given: argparse.Namespace, temporary: Path) -> tuple[Scratch, list[str]]:
    limit = os.environ.get("RRA_COPY_LIMIT") or given.planned.get("RRA_COPY_LIMIT", str(COPY_LIMIT))
    if not limit.isdecimal():
        raise ScratchError(f"RRA_COPY_LIMIT must be a whole number of bytes, not {limit!r}")
    if os.environ.get("RRA_SCRATCH"):  # an overlay on src/, which costs nothing to make
        root, upper = Path(os.environ["RRA_SCRATCH"]), Path(os.environ["RRA_UPPER"])
        scratch = Scratch(root, int(limit), upper)
    else:
        scratch = Scratch(temporary / "src", int(limit))
        scratch.add_tree(ARTIFACT / "src")
    commit = ARTIFACT / "variants" / given.id / (given.variant or "")
    if given.variant and commit.is_dir():
        for name in json.loads((commit / "removed.json").read_text(encoding="utf-8")):
            scratch.remove(name)
        scratch.add_tree(commit / "files")
    data_root = Path(os.environ["DATA_ROOT"])
    fetch = ["bash", str(ARTIFACT / "setup/02_data.sh"), given.id]
    if given.data and not BY_ENGINE and subprocess.call(fetch, stdout=sys.stderr):
        raise ScratchError("its data is missing, or is not the planned data")
    for name in given.data:
        scratch.add_data(data_root / name, name)
        scratch.add_tree(data_root / f"{name}.unpacked", os.path.dirname(name))
    for folder in needed_runs(given):
        scratch.add_tree(folder / "files")
    removed = [name for pattern in given.outputs for name in scratch.clear_output(pattern)]
    for name in os.environ.get("RRA_HIDE", "").splitlines():
        removed += scratch.remove(name)
    return scratch, removed


def environment(given: argparse.Namespace, scratch: Path, home: Path) -> dict[str, str]:
    env = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
    env.update(UNATTENDED, HOME=str(home), VIRTUAL_ENV=env["ENV_ROOT"])
    env.update({name: os.path.join(env["CACHE_ROOT"], name.lower()) for name in COMPILE_CACHES})
    programs = [
        Path(env["ENV_ROOT"], "bin"),
        Path(env["ENV_ROOT"], "conda/bin"),
        HERE / "notebooks",
    ]
    env["PATH"] = os.pathsep.join([*(str(path) for path in programs if path.is_dir()), env["PATH"]])
    env["RRA_SEED"] = str(given.seed)
    env["RRA_CODE_ROOT"] = str(scratch)
    env["R_PROFILE"] = str(HERE / "knitting.R")
    env["GIT_CEILING_DIRECTORIES"] = str(scratch.parent)
    planned = dict(given.planned)
    imports = [planned.pop("PYTHONPATH", ""), *(str(scratch / r) for r in given.import_root)]
    imports = [folder for folder in [*imports, env.get("RRA_HOOK")] if folder]
    if imports:
        env["PYTHONPATH"] = os.pathsep.join(imports)
    if "LD_LIBRARY_PATH" in planned and env.get("LD_LIBRARY_PATH"):  # Python or a GPU may need it
        planned["LD_LIBRARY_PATH"] += os.pathsep + env["LD_LIBRARY_PATH"]
    return {**env, **planned}


def tasks_of(given: argparse.Namespace) -> list[dict[str, Any]]:
    listed = json.loads((HERE / f"tasks_{given.grid or given.id}.json").read_text(encoding="utf-8"))
    return list(listed[given.id] if given.grid else listed)


def files_with_keys(given: argparse.Namespace) -> list[str]:
    """What the tasks name as `file`, where they read a key or a column."""
    selectors = (task["extract"] for task in tasks_of(given))
    names = {each["file"] for each in selectors if "file" in each and "pattern" not in each}
    return [os.path.join(given.workdir, with_seed(name, given.seed)) for name in sorted(names)]


def read_values(given: argparse.Namespace, out: Path) -> tuple[dict[str, Reading], list[str]]:
    """The tasks' values, and why the others have none."""
    values, lacking, kept = {}, [], Kept()
    for task in tasks_of(given):
        try:
            values[task["id"]] = read_task(
                out,
                task["extract"],
                seed=given.seed,
                scale=task["scale"],
                workdir=given.workdir,
                stop=given.stop,
                kept=kept,
            )
        except NoValue as error:
            lacking.append(f"{task['id']}: no value: {error}")
    return values, lacking


def write_metrics(given: argparse.Namespace, out: Path) -> bool:
    """Whether every task got a value. One that did not is left out, never set to zero."""
    readings, lacking = read_values(given, out)
    metrics = {task: reading.value for task, reading in readings.items()}
    (out / "metrics.json").write_text(json.dumps(metrics, indent=1) + "\n", encoding="utf-8")
    print(*lacking, f"{out / 'metrics.json'}: {json.dumps(metrics)}", sep="\n", file=sys.stderr)
    if not (BY_ENGINE or given.smoke or given.variant):
        show_beside_the_record(given.id, metrics, given.index)
    return not lacking


def show_beside_the_record(experiment: str, metrics: dict[str, float], index: int) -> None:
    sys.path.append(str(ARTIFACT / "reproduce"))
    with suppress(ImportError, OSError, ValueError, KeyError):  # a build may not have ended yet
        from after_run import lines_after

        for line in lines_after(ARTIFACT, experiment, metrics, index):
            print(line, file=sys.stderr)


def was_needed(cut_off: CutOff, given: argparse.Namespace, out: Path) -> bool:
    """Whether a job that was ended could have written, or could yet have changed, a value."""
    if not cut_off.job:
        return False
    takes_last = any(reads_to_the_end(task["extract"]) for task in tasks_of(given))
    return bool(not cut_off.was_silent or given.outputs or takes_last or read_values(given, out)[1])


def was_shown_too_early(log: Path, given: argparse.Namespace, out: Path) -> bool:
    """Whether a value is from a copy of this log's beginning, as after `job >log & tail log`."""
    if set(last_lines(log)[-1:]) <= set(last_lines(out / "stdout.log")):
        return False
    readings = read_values(given, out)[0].values()
    quotes = [reading.quote for reading in readings if reading.path == "stdout.log"]
    with suppress(NoValue):
        lines = read_lines(log, is_stream=True) if quotes else ()
        return any(quote in line for _, line in lines for quote in quotes)
    return False


def launch(given: argparse.Namespace, out: Path, temporary: Path) -> int:
    sources = {} if BY_ENGINE else made_from([given.id, *given.needs])
    scratch, removed = prepare(given, temporary)
    (temporary / "home").mkdir()
    env = environment(given, scratch.root, temporary / "home")
    env["PATH"] = os.pathsep.join([watch_python(temporary / "bin", out), env["PATH"]])
    shown = temporary / "shown"  # see startup/sitecustomize.py
    shown.mkdir()
    env["RRA_SHOWN"] = str(shown)
    stand_ins.install(temporary, out, env, is_online=bool(given.online))
    downloads = None
    if given.online:
        from downloads import Downloads  # slow to import, and most runs are offline

        downloads = Downloads(temporary)
        downloads.provide(env)
    for name, target in (pair.split("=", 1) for pair in given.program):  # the code's entry points
        module, function = target.split(":")
        script = "#!/usr/bin/env python\nimport importlib, sys\n"
        script += f"sys.exit(importlib.import_module({module!r}).{function}())\n"
        (temporary / "bin" / name).write_text(script, encoding="utf-8")
        (temporary / "bin" / name).chmod(0o755)
    folder = scratch.root / given.workdir
    folder.mkdir(parents=True, exist_ok=True)
    ending = Ending(0)
    if given.build:  # a failure leaves its log in place of the command's
        ending = supervise(given.build, scratch.root, env, out, None, given.secrets, echo=False)
    scratch.mark()
    if not ending.status:
        ending = supervise(
            given.command, folder, env, out, given.stop, given.secrets, echo=not BY_ENGINE
        )
    status, stopped, cut_off, late_logs = ending
    if cut_off and was_needed(cut_off, given, out):
        (out / "background.log").write_text(f"{cut_off.job}\n", encoding="utf-8")
        print(f"left running in the background, and ended: {cut_off.job}", file=sys.stderr)
        status = 1
    for name in cut_off.unfinished if cut_off else ():
        if scratch.root in Path(name).parents:
            scratch.remove(os.path.relpath(name, scratch.root))
    note_failed_move(out)
    for log in (Path(name) for name in late_logs if os.path.isfile(name)):
        if out.resolve() not in log.parents and was_shown_too_early(log, given, out):
            note_failure(out, f"{log.name} was printed while a background job still wrote to it")
    require_room(temporary)  # else a file that was cut short could give a value
    unmade = [pattern for pattern in given.outputs if not find_paths(scratch.root, pattern)]
    keyed = files_with_keys(given)
    scratch.collect(out / "files", [*given.outputs, *(f"{folder}/*.wandb" for folder in keyed)])
    if any(shown.iterdir()):
        shutil.copytree(shown, out / "files/shown.figures", symlinks=True, dirs_exist_ok=True)
    mask_files(out, given.secrets)
    if downloads:
        mask_files(temporary / "home", given.secrets)  # not even the hash of a login is listed
        mask_files(temporary / "bodies", given.secrets)
        downloads.collect(given.id, out)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    crash = None if status or stopped else hidden_crash(out)
    if not (status or crash):
        list_files(out, keyed, env, given.secrets, others=BY_ENGINE)
    summary = {
        "launcher": 2,
        "completed": not (status or crash or unmade),
        "exit": status,
        "stopped": stopped,
        "removed": removed,
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 3),
        "peak_memory": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }
    if not BY_ENGINE:
        summary.update(made_from=sources, written=written(out), tasks=tasks_of(given))
    (out / "status.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    if status or crash:
        print(f"{given.id} failed: {crash or f'exit status {status}'}", file=sys.stderr)
        return status if BY_ENGINE else status or 1
    for pattern in unmade:
        print(f"{given.id} did not write {os.path.normpath(pattern)}", file=sys.stderr)
    # The engine reads the values again for itself, and wants the command's own status.
    return 0 if (write_metrics(given, out) and not unmade) or BY_ENGINE else 1


def temporary_folder() -> Path:
    """Not by tempfile, which is slow to import."""
    chosen = os.environ.get("TMPDIR", "")
    parent = chosen if os.path.isdir(chosen) and os.access(chosen, os.W_OK) else "/tmp"
    folder = Path(parent, f"scratch-{os.urandom(6).hex()}").absolute()
    folder.mkdir(0o700)
    return folder


def main() -> int:
    gc.freeze()  # the imported modules stay, so the collector can pass them over at exit
    given = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    suffix = ".smoke" if given.smoke else f".{given.variant}" if given.variant else ""
    out = Path(os.environ["OUTPUT_ROOT"], given.id, f"run{given.index}{suffix}")
    make_room(out)
    temporary = temporary_folder()
    try:
        return launch(given, out, temporary)
    except (ScratchError, OSError) as error:
        print(f"launcher error: {error}", file=sys.stderr)
        return 125
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        if not (out / "status.json").exists():  # it was cut short
            mask_files(out, given.secrets)


if __name__ == "__main__":
    sys.exit(main())
