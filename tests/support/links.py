"""Small papers and scripts, and the links that drafting makes between them."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

from rra.base.tree import walk
from rra.codebase.commands import find_commands
from rra.codebase.revision import Revision
from rra.drafting.cells import claims_of
from rra.drafting.drafter import Drafter
from rra.drafting.links import link
from rra.drafting.router import Router
from rra.drafting.routes import Routes
from rra.drafting.selection import Choice, choose, own_names
from rra.drafting.shown import shown_claims
from rra.drafting.trial import Trial
from rra.paper.reader import read_paper
from tests.support.studies import write


def paper(table, caption="Test accuracy (%).", text="", title="A Study"):
    head, *rows = (f"| {line.strip()} |" for line in table.strip().split("\n"))
    rule = "|" + "---|" * (head.count("|") - 1)
    grid = "\n".join([head, rule, *rows])
    return f"# {title}\n\n{text}\n\n## Results\n\nTable 1: {caption}\n\n{grid}\n"


def claims(folder, text, choice=None):
    write(folder, {"paper.md": text})
    read = read_paper(folder / "paper.md")
    names = own_names(read, "code")
    return claims_of(read, choose(read, names, choice or Choice()), names, set())


def routes(folder, files):
    write(folder, files)
    code = Revision(folder, dict.fromkeys(walk(folder), ""))
    return Routes(code, find_commands(code))


def links(folder, text, files, choice=None):
    write(folder / "code", files)
    code = Revision(folder / "code", dict.fromkeys(walk(folder / "code"), ""))
    commands = find_commands(code)
    found = claims(folder, text, choice) if text else shown_claims(commands, set())
    router = Router(Routes(code, commands))
    found = [router.informed(claim) for claim in found]
    tried = router.routes(found)
    every = dict.fromkeys(route for each in tried.values() for route in each.routes)
    trials = [Trial(f"e{number}", route, route) for number, route in enumerate(every)]
    _try(folder, files, trials)
    return link(found, trials, tried)


def drafter(folder, text, files, choice):
    """With its trials made."""
    code = routes(folder / "code", files).code
    write(folder, {"paper.md": text})
    source = SimpleNamespace(name="code")
    made = Drafter(code, source, read_paper(folder / "paper.md"), None, choice)
    _try(folder, files, made.trials)
    return made


def _try(folder, files, trials):
    write(folder, {"bin/python": f'#!/bin/sh\nexec {sys.executable} -SE "$@"\n'})
    (folder / "bin/python").chmod(0o755)
    env = os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    for number, trial in enumerate(trials):
        run = folder / f"run{number}"
        shutil.copytree(folder / "code", run / "files")
        for step in trial.route.steps:
            where = run / "files" / step.experiment.workdir
            with (run / "stdout.log").open("w") as out, (run / "stderr.log").open("w") as errors:
                line = ["bash", "-ec", step.experiment.line]
                subprocess.run(line, cwd=where, env=env, stdout=out, stderr=errors, check=True)
        for name in files:
            (run / "files" / name).unlink()
        trial.read(run)


def flags(*declared, prints):
    lines = [f"parser.add_argument({each})" for each in declared]
    head = ["import argparse", "parser = argparse.ArgumentParser()"]
    return "\n".join([*head, *lines, "args = parser.parse_args()", prints, ""])
