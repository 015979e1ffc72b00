"""Carry out one run in a folder of its own. This machine and a cluster's node do it alike."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Literal

from rra.base import shipped
from rra.base.files import remove, write_file
from rra.base.layout import MADE_BY_USE
from rra.execution.disk_space import require_launcher_had_room
from rra.execution.engine import Engine, has_text
from rra.execution.footprint import footprint_of, links_in
from rra.execution.gpus import driver
from rra.execution.interpreter import own_interpreter, own_libraries
from rra.execution.ledger import now
from rra.execution.network import network_access
from rra.execution.outputs import keep
from rra.execution.process import emptied_if_killed
from rra.execution.reads import Reads, answers_among, outside_files
from rra.execution.request import NO_GPU, Launch, Outcome, Request
from rra.execution.sandboxes.job import INSIDE, Job, Mount, Overlay, Trace
from rra.execution.scratch import scratch_folder
from rra.execution.trace import Opened, read_trace
from rra.extract import last_lines, require_room
from rra.extract.masking import mask_files
from rra.records.footprint import Footprint

_GPU_CHECK_LIMIT = 300
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_OF_NO_CODE = ("mplconfigdir", "cuda_cache_path")  # caches of fonts, and of the GPU's driver
_HUB_VARIABLES = (
    *("HF_ENDPOINT", "HF_HUB_DISABLE_XET"),
    *("HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"),
)


def output_in(folder: Path, request: Request) -> Path:
    """Where a run that is performed in `folder` has its logs and files until it ends."""
    return folder / "out" / request.experiment.id / request.leaf


def perform(launch: Launch, engine: Engine, folder: Path, gpus: Sequence[str]) -> Outcome:
    request, inside = launch.request, engine.run_sandbox.inside
    out, log = output_in(folder, request), folder / "launcher.log"
    secrets = {name: os.environ[name] for name in launch.secrets if name in os.environ}
    watched = [] if secrets else [log, out / "stdout.log", out / "stderr.log"]  # not yet masked
    with (
        nullcontext(folder / "tmp") if engine.run_sandbox.remaps else scratch_folder() as temporary,
        emptied_if_killed(folder, temporary) if secrets else nullcontext(),
    ):
        job, mounts = _job(launch, engine, folder, temporary, gpus)
        gpu_check = _gpu_check(job, engine, mounts) if gpus else None
        job = replace(job, env={**secrets, **job.env})
        start = f"{inside(mounts['out'])}/{request.experiment.id}/{request.leaf}/stdout.log"
        trace = folder / "trace"
        if engine.traces:
            job = replace(job, trace=Trace(trace, start))
        no_gpu = gpu_check and _gpu_fault(gpu_check, launch, engine, log)
        started, clock = now(), time.monotonic()
        status = 1 if no_gpu else engine.start(job, log, launch.limit, watch=watched)
        seconds, ended = time.monotonic() - clock, now()
        if status:
            require_launcher_had_room(log, engine.layout.root)
            require_room(temporary)
        keep(out, log, folder / "kept", within=folder / "out")
        for place in (temporary, *(folder / name for name in ("kept", "out", "upper"))):
            mask_files(place, map(str.strip, secrets.values()))

    remove(folder / "kept" / NO_GPU)
    if no_gpu:
        write_file(folder / "kept" / NO_GPU, engine.scrub(no_gpu))
    traces: dict[Literal["ptrace", "python"], Path] = {"ptrace": trace}
    traces["python"] = mounts["trace"].host / "trace"
    how = next((how for how, path in traces.items() if has_text(path)), None)
    opened = read_trace(traces[how]) if how else Opened()
    data = inside(mounts["data"]) + "/"
    own = [*map(inside, job.mounts), *map(str, (*job.tools, temporary, engine.layout.root))]
    own += map(str, (*job.libraries.files, *own_libraries().files))
    needs = [*map(inside, _needs(mounts))]
    answers = answers_among(opened, inside(mounts["artifact"]), str(engine.layout.record), needs)
    reads = Reads(
        answers=() if request.kind == "verify" else tuple(answers),
        outside=outside_files(opened, own, is_isolated=engine.run_sandbox.isolates),
        missing=tuple(
            p for p in _of_the_copy(opened.missing, engine, mounts) if "__pycache__" not in p
        ),
        footprint=_footprint(launch, opened, engine, mounts) if status is not None else None,
    )
    reads.save(folder / "kept")
    return Outcome(
        started=started,
        ended=ended,
        seconds=round(seconds, 3),
        limit=launch.limit,
        exit=status,
        sandbox=engine.run_sandbox.name,
        network=job.network or not engine.run_sandbox.isolates,
        threads=launch.demand.threads,
        traced=how or "none",
        is_on_cpu=bool(no_gpu)
        or (how == "ptrace" and not any("/libcuda.so" in path for path in opened.read)),
        data_read=[path.removeprefix(data) for path in opened.read if path.startswith(data)],
        code_read=list(
            _of_the_copy([p for p in opened.read if not p.startswith(data)], engine, mounts)
        ),
    )


def _gpu_check(job: Job, engine: Engine, mounts: Mapping[str, Mount]) -> Job:
    inside = engine.run_sandbox.inside
    argv = [f"{inside(mounts['env'])}/bin/python", "-B", f"{inside(mounts['tools'])}/gpu_check.py"]
    return replace(job, argv=[*argv, str(len(job.gpus))], overlay=None, network=False)


def _gpu_fault(check: Job, launch: Launch, engine: Engine, log: Path) -> str | None:
    """Why the run would not have its GPUs. Most code then goes on without a word, on the CPU."""
    key = launch.installed.sha256, *check.gpus
    if key not in engine.working_gpus:
        if engine.start(check, log, _GPU_CHECK_LIMIT, watch=[]) != 0:
            return (last_lines(log) or ["the check did not end"])[-1]
        engine.working_gpus.add(key)
    return None


def _footprint(
    launch: Launch, opened: Opened, engine: Engine, mounts: Mapping[str, Mount]
) -> Footprint | None:
    """With no sandbox, a run can reach the original code, and programs that are not traced."""
    cache = engine.run_sandbox.inside(mounts["cache"]) + "/"
    cached = (path.removeprefix(cache) for path in opened.read if path.startswith(cache))
    if not engine.run_sandbox.isolates or launch.request.overlaid:
        return None
    if any(not path.startswith(_OF_NO_CODE) for path in cached):  # made from what another run read
        return None
    links = dict(links_in(launch.artifact / "src"))
    found = footprint_of(opened, re.compile(_copies(engine, mounts), re.S), links)
    secrets = [secret for name in launch.secrets if (secret := os.environ.get(name, "").strip())]
    return None if found and any(s in path for s in secrets for path in found.named) else found


def _needs(mounts: Mapping[str, Mount]) -> list[Mount]:
    return [mount for name, mount in mounts.items() if name.startswith("needs/")]


def _copies(engine: Engine, mounts: Mapping[str, Mount]) -> str:
    """A pattern for the folders in which a run finds the code."""
    inside = engine.run_sandbox.inside
    origins = [f"{INSIDE}/src", inside(mounts["artifact"]) + "/src"]
    origins += [f"{inside(mount)}/files" for mount in _needs(mounts)]
    return rf"(?:{'|'.join(map(re.escape, origins))}|.*/scratch-\w+/src)"


def _of_the_copy(read: list[str], engine: Engine, mounts: Mapping[str, Mount]) -> Iterator[str]:
    copy = re.compile(f"{_copies(engine, mounts)}/(.+)", re.S)
    return (found[1] for path in read if (found := copy.fullmatch(path)))


def _job(
    launch: Launch, engine: Engine, folder: Path, temporary: Path, gpus: Sequence[str]
) -> tuple[Job, dict[str, Mount]]:
    request, experiment = launch.request, launch.request.experiment
    inside, verifying = engine.run_sandbox.inside, request.kind == "verify"
    needs = [
        Mount(f"needs/{number}", engine.layout.root / need.folder)
        for number, need in enumerate(request.needs)
    ]
    named = [
        Mount("moved artifact" if verifying else "artifact", launch.artifact),
        Mount("env", launch.installed.folder),
        Mount("data", engine.data),
        Mount("cache", launch.cache, writable=True),
        Mount("out", folder / "out", writable=True),
        Mount("hook", shipped.templates() / "hook"),
        Mount("tools", shipped.templates() / "tools"),
        Mount("trace", folder / "traces", writable=True),
    ]
    if launch.network:  # what an agent's run keeps there never reaches a scored one
        store = engine.layout.work / "downloads" / ("agents" if request.is_agents else "runs")
        named.append(Mount("downloads", store, writable=True))
    if verifying and not engine.run_sandbox.remaps:  # it must work in another folder too
        named[0] = Mount(named[0].name, copy_artifact(launch.artifact, folder / named[0].name))
    artifact, *_ = named
    mounts = {mount.name: mount for mount in named} | {"artifact": artifact}
    for path in (*(mount.host for mount in named), temporary):
        path.mkdir(parents=True, exist_ok=True)

    roots = {"ENV": "env", "DATA": "data", "CACHE": "cache", "OUTPUT": "out"}
    env = {f"{root}_ROOT": inside(mounts[name]) for root, name in roots.items()}
    env |= dict.fromkeys(_THREAD_VARIABLES, str(launch.demand.threads))
    access, files = network_access() if launch.network else ({}, [])
    if launch.network:
        env["RRA_DOWNLOADS"] = inside(mounts["downloads"])
        env |= {name: os.environ[name] for name in _HUB_VARIABLES if name in os.environ}
    if experiment.network:
        env["RRA_ONLINE"] = "1"  # for the launchers of earlier releases
    env["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    if gpus and not engine.run_sandbox.has_image:  # Docker brings the driver itself
        libraries, driver_files = driver()
        env |= {"LD_LIBRARY_PATH": libraries} if libraries else {}
        files += driver_files
    # The tracer takes these two away, once it knows that it works.
    env |= {"RRA_HOOK": inside(mounts["hook"]), "RRA_TRACE": f"{inside(mounts['trace'])}/trace"}
    env["RRA_TOOLS"] = inside(mounts["tools"])  # and it passes this on as RRA_WATCH
    if not engine.run_sandbox.isolates:  # the launchers of format 1 would link a user's large files
        env["RRA_COPY_LIMIT"] = str(2**62)
    overlay = None
    if verifying:  # as a reader would run it, with no help from us
        argv = ["bash", f"{inside(artifact)}/verify.sh"]
    else:
        argv = ["bash", f"{inside(artifact)}/experiments/run_{experiment.launcher_id}.sh"]
        argv += [
            *experiment.launcher_arguments,
            str(request.index),
            *(["--smoke"] if request.smoke else []),
        ]
        argv += [f"--variant={request.variant.id}"] if request.variant else []
        env |= {"RRA_ENGINE": "1", "RRA_HIDE": "\n".join(request.hidden)}
        env["RRA_NEEDS"] = "\n".join(map(inside, needs))
        if engine.run_sandbox.overlays:
            overlay = Overlay(launch.artifact / "src", folder / "upper", folder / "overlay")
            overlay.upper.mkdir()
            overlay.work.mkdir()
            env |= {"RRA_SCRATCH": f"{INSIDE}/src", "RRA_UPPER": f"{INSIDE}/upper"}
    job = Job(
        argv,
        temporary,
        env=env | access,
        mounts=[*named, *needs],
        tools=[launch.installed.python.prefix, own_interpreter().prefix, *files],
        network=launch.network,
        gpus=gpus,
        cpus=experiment.resources.cpus,
        memory=launch.demand.memory or None,
        overlay=overlay,
        libraries=launch.installed.python.libraries,
    )
    return job, mounts | {mount.name: mount for mount in needs}


def copy_artifact(origin: Path, target: Path) -> Path:
    """Without what using it has left there."""

    def made_by_use(folder: str, _: list[str]) -> tuple[str, ...]:
        return MADE_BY_USE if folder == str(origin) else ()

    return Path(shutil.copytree(origin, target, symlinks=True, ignore=made_by_use))
