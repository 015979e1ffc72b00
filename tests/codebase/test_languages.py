"""What every `Language` must do. A new one needs only its sample here."""

import pytest

from rra.base.tree import Hasher
from rra.codebase.commands import find_commands
from rra.codebase.languages import LANGUAGES, language_of, modules_of
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.records.survey import Survey
from tests.support.studies import write

# A script that loads `helper`, a helper that needs something installed, and how the survey says so.
SAMPLES = {
    "python": ("import helper", 'print "old"', Survey(python="2.7")),
    "Rscript": (
        'source("helper.R")',
        "library(MASS)",
        Survey(r_packages=(("base", None), ("MASS", None))),
    ),
}


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda each: each.interpreter)
def test_a_script_is_found_followed_and_surveyed(tmp_path, language):
    suffixes = language.scripts + language.notebooks
    assert all(language_of(f"a{suffix}") is language for suffix in suffixes)
    main, helper = (name + language.scripts[0] for name in ("main", "helper"))
    loads, needs, expected = SAMPLES[language.interpreter]
    write(tmp_path, {main: loads, helper: needs})
    code = Revision(tmp_path, Hasher().tree(tmp_path))

    [command] = find_commands(code)
    assert command.line == f"{language.interpreter} {main}"
    reached = ImportGraph(code).reach(command.experiment()).files
    assert reached == [main, helper]
    survey = Survey()
    for each in LANGUAGES:  # the others add nothing
        survey = each.with_needs(survey, code, reached, command.line)
    assert survey == expected
    indexed = [module.path for module in modules_of(code, reached)]
    assert indexed == (reached if language.index(code, main) else [])
