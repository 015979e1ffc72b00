"""Repair rule: PyTorch code that assumes a GPU runs on the CPU, when the plan asks for none."""

import re

from rra.pipeline.repairs.case import Case
from rra.records.edits import Edit

_NO_GPU = re.compile(
    r"not compiled with CUDA|no NVIDIA driver|No CUDA GPUs|no CUDA-capable device|on a CUDA device"
    r"|invalid device ordinal|torch\.cuda\.\w+Tensor not available|_cuda_setDevice|libcuda"
)
_USE = (
    r"""(?P<move>\.cuda\([^()]*\))|(?P<type>torch\.cuda\.(?=\w+Tensor))"""
    r"""|(?P<select>torch\.cuda\.(?:set_device|synchronize)\((?:[^()]|\([^()]*\))*\))"""
    r"""|(?P<load>torch\.load\((?:[^(),]|\([^()]*\))+)\)"""
    r"""|(?<![=!]= )(?<![=!]=)(?P<name>f?["']cuda(?::[^"']+)?["'])"""
    r"""(?!\s+(?:if|in)\b|\.format|\s*%)"""
)


def _on_cpu(use: re.Match[str]) -> str:
    if use["load"]:
        return f'{use["load"]}, map_location="cpu")'
    forms = {"move": ".cpu()", "type": "torch.", "select": "None", "name": '"cpu"'}
    return forms[str(use.lastgroup)]


def repair(case: Case) -> Edit | None:
    if not _NO_GPU.search(case.error) or case.experiment.resources.gpus:
        return None
    replacements = case.rewrite(case.python(), _USE, _on_cpu)
    if not replacements:
        return None
    return Edit(
        section="run",
        reason="The code assumes a GPU, and now runs on the CPU, where arithmetic and random "
        "numbers differ. With resources = { gpus = 1 } in the plan it is left as it was.",
        trigger=case.error,
        moves_results=True,
        replacements=replacements,
    )
