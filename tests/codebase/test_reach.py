"""The files that a command reaches, as the shell would read it."""

import pytest

from rra.base.tree import Hasher
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.records.plan import Experiment
from tests.support.studies import write

FILES = {"lab/__init__.py": "", "lab/fit.py": "", "sub/Makefile": "all:\n\t$(PYTHON) -m lab.fit\n"}


@pytest.mark.parametrize(
    ("script", "is_reached"),
    [
        ("python -u \\\n  -m lab.fit", True),
        ("python -c 'import lab.fit'", True),
        ('CMD="python -m lab.fit --seed $1"\n$CMD', True),
        ("sbatch <<END\npython -m lab.fit\nEND\n", True),
        ("cd sub && make all", True),
        ("make -C sub", True),
        ("# python -m lab.fit", False),
        ('cd sub\necho "please make sure"', False),
    ],
)
def test_a_module_that_a_script_starts(tmp_path, script, is_reached):
    write(tmp_path, FILES)
    (tmp_path / "run.sh").write_text(script)
    graph = ImportGraph(Revision(tmp_path, Hasher().tree(tmp_path)))
    files = graph.reach(Experiment(id="main", command="bash run.sh")).files
    assert ("lab/fit.py" in files) is is_reached
