"""The study's own packages that were installed. A run gets them from its copy of the code."""

import shlex
from graphlib import CycleError, TopologicalSorter

from rra.base.tree import Tree
from rra.codebase.filenames import join
from rra.environment.existing.snapshot import Snapshot

_METADATA = ".rra-installed"
# A run has a home folder of its own. The flags are those of the set-up script.
_R_LIBRARY = (
    """library="$(Rscript -e 'cat(path.expand(Sys.getenv("R_LIBS_USER")))')"; """
    'mkdir -p "$library" ~/.R; '
    "echo 'CFLAGS += -std=gnu11 -fcommon -fpermissive' >~/.R/Makevars"
)


def own_installs(snapshot: Snapshot, tree: Tree) -> tuple[list[str], list[str]]:
    """The folders to import from, and the commands that go before a run."""
    commands = []
    for each in (each for each in snapshot.python.values() if each.is_own):
        # Its modules are found in the code already, but it may ask for its own version.
        info = shlex.quote(f"{_METADATA}/{each.name.replace('-', '_')}-{each.version}.dist-info")
        fields = shlex.join([f"Name: {each.name}", f"Version: {each.version}"])
        commands.append(f"mkdir -p {info}; printf '%s\\n' {fields} >{info}/METADATA")
    roots = [_METADATA] if commands else []
    in_r = {
        name: each
        for name, each in snapshot.r.items()
        if each.is_own and join(each.folder, "DESCRIPTION") in tree
    }
    try:
        order = [*TopologicalSorter({name: in_r[name].needs for name in in_r}).static_order()]
    except CycleError:
        order = [*in_r]
    commands += [_R_LIBRARY] if in_r else []
    for folder in (shlex.quote(f"./{in_r[name].folder}") for name in order if name in in_r):
        commands.append(f'R CMD INSTALL --no-docs --library="$library" {folder}')
    return roots, commands
