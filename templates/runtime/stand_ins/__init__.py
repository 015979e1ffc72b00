"""Stand-ins for Slurm, environment managers and Quarto, so that the authors' scripts run whole.

The work is done here and now, in the study's environment. A stand-in that cannot keep a command's
meaning fails the run.
"""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

_ALWAYS = (
    *("sbatch", "srun", "squeue", "scontrol"),
    *("uv", "poetry", "pipenv", "pdm", "conda", "mamba", "micromamba"),
    "quarto",
)
_IDLE = ("module", "ml", "activate", "deactivate", "workon")  # also as `source activate`
# These would reach a real cluster. Where they are absent they stay so, as scripts test for them.
_REFUSED = ("salloc", "scancel", "qsub", "bsub", "condor_submit", "oarsub")
_FETCHERS = ("wget", "curl")


def install(folder: Path, out: Path, env: dict[str, str], *, is_online: bool) -> None:
    """Write them into `folder`/bin, which is first on the PATH, and complete `env`."""
    here = Path(__file__).resolve().parent.parent
    start = (
        "import sys; sys.path.insert(0, sys.argv.pop(1)); from stand_ins.main import main; main()"
    )
    python = [f"{env['ENV_ROOT']}/tool-python", "-I", "-S", "-B", "-X", "utf8", "-c", start]
    line = shlex.join([*python, str(here), str(folder), str(out)])
    scripts = dict.fromkeys(_IDLE, "#!/bin/sh\n")
    optional = (*_REFUSED, *_FETCHERS) if is_online else _REFUSED
    for name in (*_ALWAYS, *(name for name in optional if shutil.which(name, path=env["PATH"]))):
        scripts[name] = f'#!/bin/sh\nexec {line} {name} "$@"\n'
    for name, script in scripts.items():
        (folder / "bin" / name).write_text(script, encoding="utf-8")
        (folder / "bin" / name).chmod(0o755)
    # A login shell takes the system's PATH, and perhaps its real `module` and `conda`.
    profile = f"unset -f module ml conda\nexport PATH={shlex.quote(env['PATH'])}\n"
    for name, text in {".profile": profile, ".bash_profile": profile, ".bashrc": ""}.items():
        Path(env["HOME"], name).write_text(text, encoding="utf-8")
    env["SLURM_CONF"] = "/dev/null"  # so that a real sbatch, called by its path, finds no cluster
    env["RRA_OWN_VARIABLES"] = " ".join([*env, "RRA_OWN_VARIABLES"])
