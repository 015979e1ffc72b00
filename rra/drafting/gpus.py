"""How many GPUs a command asks for, from reading it and the code that it can load."""

import re

from rra.checks.code.devices import CUDA_ONLY, gpu_uses, required_gpus
from rra.codebase.python.imports import ImportGraph
from rra.codebase.python.module import read_module
from rra.records.plan import Experiment

_COUNT = re.compile(
    r"(?:--nproc[-_]per[-_]node|--num[-_]gpus|--num[-_]processes|--gpus(?:-per-node)?)[= ]+(\d+)"
    r"|--gres[= ]gpu:(?:[\w.-]+:)?(\d+)\b"
)


def needs_gpu(graph: ImportGraph, experiment: Experiment, *, may: bool) -> int:
    """`may`: also for code that uses a GPU only where it finds one."""
    code, reach = graph.code, graph.reach(experiment)
    modules = [
        read_module(code, path) for path in filter(code.is_python, reach.files) if graph.keeps(path)
    ]
    is_needed = any(map(required_gpus, modules)) or any(
        CUDA_ONLY.match(each.top) for each in reach.outside
    )
    is_used = any(
        gpu_uses(m) or m.calls(r"torch\.cuda\.\w+|accelerate\.Accelerator") for m in modules
    )
    scripts = [code.text(path) for path in reach.files if not code.is_python(path)]
    asked = [found for text in (experiment.line, *scripts) for found in _COUNT.finditer(text)]
    if not (is_needed or any(found[2] for found in asked) or (may and is_used)):
        return 0
    return max([1, *(int(found[1] or found[2]) for found in asked)])
