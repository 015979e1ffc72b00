"""This machine's NVIDIA GPUs, and what a job must be shown to use them."""

import os
import re
import shutil
from itertools import takewhile
from pathlib import Path

from rra.execution.process import capture
from rra.execution.sandboxes.job import SYSTEM

_WSL = "/usr/lib/wsl/lib"
_DRIVER_FILE = re.compile(r"lib(?:cuda|nvidia|nvcuvid|nvoptix|nvdxg|dxcore|\w+_nvidia).*\.so")


def models() -> list[str]:
    """One for each GPU that we may use."""
    if not (program := shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=_WSL)):
        return []
    listed = capture([program, "--query-gpu=name", "--format=csv,noheader"], limit=20)
    found = listed.text.splitlines() if listed.ok else []
    if "CUDA_VISIBLE_DEVICES" not in os.environ or not found:
        return found
    numbered = {str(number): model for number, model in enumerate(found)}
    any_one = " or ".join(dict.fromkeys(found))
    chosen = takewhile(lambda name: name in numbered or not name.isdigit(), _chosen())
    return [numbered.get(name, any_one) for name in chosen]


def names(count: int) -> list[str]:
    """How CUDA_VISIBLE_DEVICES names them."""
    return _chosen()[:count] or [str(number) for number in range(count)]


def _chosen() -> list[str]:
    """CUDA stops reading at the first name that is none, such as -1."""
    given = (name.strip() for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","))
    return list(takewhile(re.compile(r"[0-9]+|(?:GPU|MIG)-.+").fullmatch, dict.fromkeys(given)))


def devices() -> list[Path]:
    """WSL has /dev/dxg in place of the others."""
    return sorted([*Path("/dev").glob("nvidia*"), *Path("/dev").glob("dxg")])


def driver() -> tuple[str | None, list[Path]]:
    """The folder for LD_LIBRARY_PATH, and the driver's files that are not in the system's folders.

    The rest of the user's LD_LIBRARY_PATH would go before the environment's own libraries.
    """
    searched = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), _WSL, "/run/opengl-driver/lib"]
    folders = [f for f in searched if f.startswith("/") and os.path.isfile(f"{f}/libcuda.so.1")]
    if not folders:
        return None, []
    own = [file for file in Path(folders[0]).iterdir() if _DRIVER_FILE.match(file.name)]
    files = [*own, *map(Path.resolve, own)]
    return folders[0], [path for path in files if not any(map(path.is_relative_to, SYSTEM))]
