"""Code that assumes the authors' GPUs."""

import ast
import re
from collections.abc import Iterator
from itertools import chain

from rra.base.units import counted
from rra.checks.code.context import CheckContext
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, names_in, string
from rra.records.checked import finding
from rra.records.results import Finding, Severity

CUDA_ONLY = re.compile(
    r"(?:flash_attn|bitsandbytes|deepspeed|vllm|triton|cupy|pycuda|cudf|cuml|apex|xformers"
    r"|mamba_ssm|numba\.cuda|torch\.utils\.cpp_extension\.CUDAExtension)\b"
)
_ASKS = re.compile(r"(?i)cuda|gpu|device|cpu|distributed|world_size|dist_|ddp")
_COUNT = re.compile(r"--(?:nproc[-_]per[-_]node|num[-_]gpus|num[-_]processes)[= ]+(\d+)")
_VISIBLE = re.compile(r"""\bCUDA_VISIBLE_DEVICES=["']?(\d+(?:,\d+)*)""")
_FIX = "Take the devices from a flag or from the caller's CUDA_VISIBLE_DEVICES."


def _is_guarded(module: Module, node: ast.AST) -> bool:
    for branch in module.conditions(node):
        test = branch if isinstance(branch, ast.BoolOp) else getattr(branch, "test", None)
        if isinstance(branch, ast.Try | ast.ExceptHandler) or _ASKS.search(names_in(test)):
            return True
    home = module.scope(node)
    if not isinstance(home, ast.FunctionDef):
        return False
    # `def cuda(self)` runs only when it is asked to, and `if not cuda: return` guards what follows.
    leaves = (n for n in home.body if isinstance(n, ast.If) and isinstance(n.body[-1], ast.Return))
    return bool(_ASKS.search(home.name)) or any(_ASKS.search(names_in(n.test)) for n in leaves)


def _names_a_device(module: Module, node: ast.expr) -> bool:
    parent = module.parent(node)
    if isinstance(parent, ast.keyword):
        return parent.arg in ("device", "map_location")
    if isinstance(parent, ast.Assign):
        targets = [each for each in parent.targets if "device" in names_in(each).lower()]
        return any(module.value(each) is node for each in targets)
    return callee(parent) in ("to", "device")


def gpu_uses(module: Module) -> list[ast.expr]:
    named = [
        node
        for node in module.all(ast.Constant)
        if re.fullmatch(r"cuda(:\d+)?", string(node) or "") and _names_a_device(module, node)
    ]
    moved = module.calls(r".*\.cuda|torch\.cuda\.(?:\w+Tensor|set_device)")
    return sorted([*named, *moved], key=lambda node: node.lineno)


def required_gpus(module: Module) -> list[ast.expr]:
    return [node for node in gpu_uses(module) if not _is_guarded(module, node)]


def assumed_gpus(context: CheckContext) -> Iterator[Finding]:
    """Once for each file. Where the README speaks of a GPU, once for all."""
    if context.plan and any(each.resources.gpus for each in context.plan.experiment):
        return
    is_said = re.search(r"(?i)\bgpus?\b|\bcuda|nvidia|\b[avh]100\b|\b[rg]tx\b", context.prose)
    modules = sorted(context.modules, key=lambda module: module.path not in context.reached)
    uses = [[(module, node) for node in required_gpus(module)] for module in modules]
    for places in filter(None, [list(chain(*uses))] if is_said else uses):
        module, first = places[0]
        more = f", here and at {counted(len(places) - 1, 'more place')}" if places[1:] else ""
        message = f"This fails on a machine with no NVIDIA GPU{more}."
        fix = "Choose the device by torch.cuda.is_available()"
        fix += "." if is_said else ", or say in the README that a GPU is needed."
        yield module.finding(first, "gpu-assumed", "note" if is_said else "warning", message, fix)


def _other_gpus(module: Module) -> Iterator[tuple[ast.expr, str]]:
    for node in module.all(ast.Constant):
        text, parent = string(node) or "", module.parent(node)
        is_choice = isinstance(parent, ast.Compare | ast.List | ast.Tuple)
        if re.fullmatch(r"cuda:[1-9]\d*|/(?i:(?:device:)?gpu):[1-9]", text) and not is_choice:
            yield node, text
        elif isinstance(parent, ast.Assign) and re.fullmatch(r"[1-9](?:[, ]+[1-9])*", text):
            variable = names_in(parent.targets[0])
            if "CUDA_VISIBLE_DEVICES" in variable:
                yield node, f"GPU {text}"
    for call in module.calls(r".*\.cuda|torch\.cuda\.set_device|.*DataParallel"):
        given = argument(call, 1 if "Parallel" in callee(call) else 0, "device", "device_ids")
        for item in given.elts if isinstance(given, ast.List | ast.Tuple) else [given]:
            if isinstance(item, ast.Constant) and isinstance(item.value, int) and item.value:
                yield call, f"GPU {item.value}"


def fixed_gpus(module: Module) -> Iterator[Finding]:
    for node, what in sorted(_other_gpus(module), key=lambda each: each[0].lineno):
        if "device_count" not in module.guards(node):
            message = f"{what} is fixed in the code, and a machine with one GPU does not have it."
            yield module.finding(node, "gpu-fixed", "warning", message, _FIX)
            return


def gpus_in_commands(context: CheckContext) -> Iterator[Finding]:
    """A README's command is easily edited as it is pasted, so there it is only a note."""
    for path in [*context.scripts, *context.readmes, context.plan_name]:
        severity: Severity = "note" if path in context.readmes else "warning"
        for number, line in context.lines(path):
            count, visible = _COUNT.search(line), _VISIBLE.search(line)
            if count and int(count[1]) > 1:
                message = (
                    f"This starts {count[1]} processes, one for each GPU. With fewer GPUs it "
                    "fails, and with fewer processes the effective batch is smaller."
                )
                fix = "Make the count a parameter, and state the total batch size."
                yield finding("gpu-fixed", severity, path, number, message, fix)
                break
            if visible and "0" not in visible[1].split(","):
                message = f"{visible[0]} hides the GPU of a machine that has only one."
                yield finding("gpu-fixed", severity, path, number, message, _FIX)
                break
