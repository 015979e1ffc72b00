"""The parts of an artifact that run: set-up scripts, launchers and their tools."""

import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version

from rra.artifact.rendering import render
from rra.artifact.scaffold import scaffold, scaffolded
from rra.base import shipped
from rra.base.files import digest, remove, to_json
from rra.base.layout import Layout
from rra.base.tree import Hasher
from rra.execution.machine import platform_tag
from rra.records.plan import Experiment, Plan

Files = dict[str, bytes]

# Stands for the launchers in a run's key. Change it only if the same code, environment and seed
# would compute something else under them: every stored run is then made again. It is the hash of
# their text in format 1, whose keys therefore still hold.
LAUNCH_RULES = "cbc55488b87d87168e9b1569730ba7729b92c7cf860f4cff0ae9c9bbe8235930"

_RUNTIME = {
    "experiments": (
        "launch.py",
        "points.py",
        "earlier.py",
        "listing.py",
        "scratch.py",
        "downloads.py",
        "supervise.py",
        "background.py",
        "knitting.R",
        "startup/sitecustomize.py",
        "startup/rra_bodies.py",
    ),
    "experiments/notebooks": ("notebook.py", "run-notebook"),
    "setup": (
        "fetch_data.py",
        "unpacking.py",
        "check.py",
        "conda_install.py",
        "bytecode.py",
        "from_source.py",
    ),
}


def lock_name(platform: str, kind: str = "requirements") -> str:
    return f"setup/{kind}-{platform}.lock"


def launcher_name(experiment: str) -> str:
    return f"experiments/run_{experiment}.sh"


def tasks_name(experiment: str) -> str:
    return f"experiments/tasks_{experiment}.json"


def grid_name(grid: str) -> str:
    return f"experiments/grid_{grid}.json"


def skeleton(layout: Layout, python: str, **choices: str) -> Files:
    """What depends only on the environment, scaffolded by cookiecutter."""
    template = shipped.templates() / "skeleton"
    context = json.loads((template / "cookiecutter.json").read_bytes()) | {
        "python": python,
        # The artifact's tools need a recent Python; the set-up script fetches an older one.
        "image_python": python if int(python.split(".")[1]) >= 10 else "3.11",
        "uv": version("uv"),
        "platform": platform_tag(),
        "rattler": version("py-rattler"),
        **choices,
    }
    made = layout.work / "skeletons" / digest([context, Hasher().tree(template)])[:16]
    if not made.is_dir():
        staging = layout.temporary / "skeleton"
        remove(staging)
        folder = scaffold(template, context, staging)
        made.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(made)
    return scaffolded(made)


def tools() -> Files:
    """The launchers' shared code, and the engine's own extractor."""
    runtime, extractor = shipped.templates() / "runtime", shipped.PACKAGE / "extract"
    files = {f"experiments/extract/{p.name}": p.read_bytes() for p in extractor.glob("*.py")}
    files |= {
        f"experiments/stand_ins/{p.name}": p.read_bytes() for p in runtime.glob("stand_ins/*.py")
    }
    files |= {f"experiments/readers/{p.name}": p.read_bytes() for p in runtime.glob("readers/*.*")}
    for folder, names in _RUNTIME.items():
        files |= {f"{folder}/{name}": (runtime / name).read_bytes() for name in names}
    return files


def data_script(plan: Plan) -> Files:
    return {"setup/02_data.sh": render("02_data.sh.j2", data=plan.data)}


def task_list(plan: Plan, experiment: Experiment) -> list[dict[str, object]]:
    return [
        {"id": t.id, "scale": t.scale, "extract": t.extract.model_dump(exclude_defaults=True)}
        for task in plan.tasks_of(experiment)
        for t in task.readings
        if t.extract
    ]


def task_lists(plan: Plan) -> dict[str, object]:
    """By file. A grid's has a list for each point."""
    return {
        tasks_name(name): {each.id: task_list(plan, each) for each in points}
        if points[0].point
        else task_list(plan, points[0])
        for name, points in plan.points.items()
    }


def launchers(plan: Plan, preparation: Mapping[str, list[tuple[str, str]]]) -> Files:
    """`preparation` has each experiment's options that come from the code, not from the plan."""
    files = {name: to_json(tasks).encode() for name, tasks in task_lists(plan).items()}
    grids: dict[str, dict[str, object]] = {}
    if plan.formulas.tasks or plan.claim:
        files["experiments/formulas.py"] = (
            shipped.templates() / "runtime/formulas.py"
        ).read_bytes()
    for experiment in plan.experiment:
        options = list(launcher_options(plan, experiment))
        options += preparation[experiment.id]
        if experiment.network:  # not among `launcher_options`, which earlier artifacts must have
            options.append(("online", "1"))
        if point := experiment.point:
            grids.setdefault(point.grid, {})[experiment.id] = {
                "at": point.at,
                "runs": len(experiment.run_seeds),
                "options": [f"--{name}={value}" for name, value in options],
            }
        else:
            script = render("launcher.sh.j2", experiment=experiment, options=options)
            files[launcher_name(experiment.id)] = script
    for grid, points in grids.items():
        first = plan.points[grid][0]
        files[launcher_name(grid)] = render("grid_launcher.sh.j2", grid=grid, first=first)
        files[grid_name(grid)] = to_json(points).encode()
    return files


def launcher_options(plan: Plan, experiment: Experiment) -> Iterator[tuple[str, str]]:
    yield "id", experiment.id
    yield "command", experiment.line
    yield "workdir", experiment.workdir
    if experiment.seeds:
        yield "seeds", ",".join(map(str, experiment.seeds))
    if experiment.stop:
        yield "stop", experiment.stop
    if experiment.smoke:
        yield "smoke-command", experiment.smoke
    for variant in experiment.variants:
        yield "variant-command", f"{variant.id}={variant.command or experiment.line}"
    threads = experiment.resources.cpus
    env = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    yield from (("env", f"{name}={value}") for name, value in (env | experiment.env).items())
    yield from (("secret", name) for name in experiment.secrets)
    yield from (("output", output) for output in plan.made_by(experiment))
    yield from (("needs", name) for name in plan.ancestors(experiment))
    yield from (("data", data.path) for data in plan.data_of(experiment))
