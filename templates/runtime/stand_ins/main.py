"""Hand a command to its stand-in. Arguments: the temporary and output folders, the command."""

from __future__ import annotations

import sys
from pathlib import Path

from . import fetchers, managers, quarto, slurm
from .calling import Call, Refusal

_STAND_INS = {
    "sbatch": slurm.sbatch,
    "srun": slurm.srun,
    "squeue": slurm.squeue,
    "scontrol": slurm.scontrol,
    "quarto": quarto.render,
    "uv": managers.uv,
    **dict.fromkeys(("wget", "curl"), fetchers.fetch),
    **dict.fromkeys(("poetry", "pipenv", "pdm"), managers.project_tool),
    **dict.fromkeys(("conda", "mamba", "micromamba"), managers.conda),
}


def main() -> None:
    temporary, out, name, *words = sys.argv[1:]
    call = Call(name, words, Path(temporary), Path(out))
    try:
        if name not in _STAND_INS:
            raise Refusal("a run never uses a real cluster")
        sys.exit(_STAND_INS[name](call))
    except (Refusal, OSError, ValueError) as error:
        message = f"{name}: error: {error} (this is the artifact's stand-in for {name})"
        print(message, file=sys.stderr)
        call.note_failure(message)
        sys.exit(1)
