"""Techniques that one side has and the other lacks."""

import re
from collections.abc import Iterator, Sequence

from rra.checks.alignment.alignment import Alignment, finding, shown
from rra.checks.alignment.contradictions import ScriptRun
from rra.checks.alignment.elsewhere import Elsewhere
from rra.checks.alignment.settings import Stated
from rra.checks.alignment.settings.techniques import TECHNIQUES, Technique
from rra.checks.alignment.values import Values
from rra.codebase.python.nodes import callee

_MOST_MODULES = 40  # of more, much is a library that is imported and never run
_FITS = re.compile(r"(?i)(?<![a-z])(?:fit|train|backward|minimize|epoch|optim|grad|lr\b)|-=")
_RATE_CHANGES = re.compile(
    r"(?i)\b(?:lr|learning_rate|rate|eta)\b.*(?:[*/]=|[*/].*\b(?:epoch|step))"
)
_KEY_SETTINGS = {
    "learning rate": r"learning[- _]?rate|\blr\b|step[- ]?size",
    "batch size": r"batch",
    "epochs": r"epoch|iteration|\bsteps\b|\bpasses\b|until convergence",
}


def missing(
    stated: Sequence[Stated], runs: Sequence[ScriptRun], elsewhere: Elsewhere
) -> Iterator[Alignment]:
    """Only code that fits something can lack one, and a script that no command runs may have it."""
    fitting = [run for run in runs if _FITS.search(run.values.program.source)]
    for technique in TECHNIQUES:
        said = [s for s in stated if s.name == technique.name and s.is_own]
        claims = [(s, run) for s in said for run in fitting if run.scope.fits(s)]
        claims = [(s, run) for s, run in claims if s.is_first_person or run.values.is_small]
        if not claims or not all(each.value for each in said):
            continue
        words = elsewhere.words.union(*(_words(run.values) for run in runs))
        if not any(re.search(technique.trace, word, re.I) for word in words):
            yield _missing(technique, claims[0][0], claims[0][1].values)


def _words(values: Values) -> set[str]:
    """Of the code that can run. A flag that nothing reads, a help text or a comment is none."""
    program, parameters = values.program, values.interface.parameters
    strings = {text for unit in program.units for text in unit.strings}
    strings |= {str(values.interface.value(each)) for each in parameters if each.used}
    words = {text for text in strings if re.fullmatch(r"[\w.]{1,60}", text)}
    words -= {each.leaf for each in parameters}
    words |= {*filter(program.reads, program.uses), *program.passed}
    words |= {each.name for each in parameters if each.used}
    words |= {origin for each in program.modules.values() for origin in each.imported.values()}
    words |= set(re.findall(r"\bbreak\b", program.source))
    return words | {"schedule"} if _RATE_CHANGES.search(program.source) else words


def _missing(technique: Technique, stated: Stated, values: Values) -> Alignment:
    path, line = values.program.script, 1
    has = f"{path} and the code that it imports have no trace of it"
    for each in values.interface.parameters:
        if re.search(technique.trace, each.leaf, re.I):
            path, line, has = each.path, each.line, f"the code never reads `{each.spelling}`"
    found = finding(
        "missing-implementation",
        "warning",
        technique.name,
        f"The paper uses {technique.name}, but {has}.",
        fix="Add the code that does it, or correct the paper.",
        path=path,
        line=line,
        stated=stated,
    )
    return Alignment(found, technique.name, "used" if stated.value is True else shown(stated.value))


def silent(text: str, values: Values) -> Iterator[Alignment]:
    """What the code does and the paper's whole `text` never mentions."""
    program = values.program
    uses: dict[str, tuple[str, int, str | None]] = {}
    for technique in (each for each in TECHNIQUES if not re.search(each.hinted, text, re.I)):
        for path, call in program.calls:
            if re.fullmatch(technique.calls, callee(call)) and not program.is_under_if(call):
                uses.setdefault(technique.name, (path, call.lineno, None))
    for name, words in ({each.name: each.hinted for each in TECHNIQUES} | _KEY_SETTINGS).items():
        if not re.search(words, text, re.I) and (site := values.certain(name)):
            uses.pop(name, None)
            if site.value:
                uses[name] = site.path, site.line, shown(site.value)
    for name, (path, line, value) in uses.items():
        if len(program.modules) <= _MOST_MODULES or path == program.script:
            does = f"sets {name} to {value}" if value else f"uses {name}"
            message = f"The code {does}, which the paper never mentions."
            fix = "State it in the paper."
            found = finding("paper-silent", "note", name, message, fix=fix, path=path, line=line)
            yield Alignment(found, name, None, value or "used")
