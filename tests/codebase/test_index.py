"""The one index of Python: what each of its views takes from a file that is not plain."""

import ast
import json

from rra.base.tree import Hasher
from rra.codebase.languages import modules_of
from rra.codebase.python.flow import Flow
from rra.codebase.python.program import Program
from rra.codebase.revision import Revision
from tests.support.studies import write


def code_of(folder, files):
    write(folder, files)
    return Revision(folder, Hasher().tree(folder))


def notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": each} for each in sources]})


def test_the_audit_takes_no_file_for_read_of_which_a_part_was_skipped(tmp_path):
    files = {
        "new.py": "x = 1",
        "old.py": "print 'x'",
        "whole.ipynb": notebook("x = 1", "print(x)"),
        "broken.py": "LR = 0.1\nx = = 1\n",
        "cell.ipynb": notebook("x = 1", "x = = 1"),
        "shell.ipynb": notebook("x = !cat result.txt"),
    }
    code = code_of(tmp_path, files)
    assert Program(code, "broken.py", []).modules["broken.py"].constants == {"LR": (0.1, 1)}
    assert list(Flow(modules_of(code, files)).modules) == ["new.py", "old.py", "whole.ipynb"]


def test_two_files_with_the_same_text_keep_their_own_nodes(tmp_path):
    files = {"a.py": "x = 0.5", "b.py": "x = 0.5"}
    flow = Flow(modules_of(code_of(tmp_path, files), files))
    assert list(map(flow.path_of, flow.all(ast.Constant))) == ["a.py", "b.py"]
