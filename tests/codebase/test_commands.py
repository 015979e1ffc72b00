"""Commands as authors write them down."""

import time

import pytest

from rra.base.tree import walk
from rra.codebase.commands import find_commands
from rra.codebase.revision import Revision
from rra.drafting.labelled import in_text
from rra.drafting.shown import is_result
from tests.support.studies import write


def found(folder, files):
    write(folder, {"src/fit.py": "", "go.py": "", "pkg/__main__.py": "", **files})
    commands = find_commands(Revision(folder, dict.fromkeys(walk(folder), "")))
    return [each for each in commands if each.origin != "entry"]


@pytest.mark.parametrize(
    ("readme", "expected"),
    [
        (
            "```sh\n$ git clone x\n$ cd x/src\n$ python fit.py -a 1\n```",
            [("src", "python fit.py -a 1")],
        ),
        (
            "```\npython go.py \\\n  --a 1 \\\n  --b 2  # why\n```",
            [(".", "python go.py --a 1 --b 2")],
        ),
        ("Usage:\n\n    python go.py\n      --a 1\n", [(".", "python go.py --a 1")]),
        ("Run::\n\n  $ cd src\n  $ ./fit.py\n\nOr\n  ./go.py\n", [("src", "python fit.py")]),
        (
            ".. code-block:: sh\n\n   ./go.py -a\n\n.. note::\n\n   ./go.py\n",
            [(".", "python go.py -a")],
        ),
        ("Run `source env/bin/activate; python fit.py`.", [("src", "python fit.py")]),
        ("`CUDA_VISIBLE_DEVICES=3 nohup python -m pkg > log 2>&1 &`", [(".", "python -m pkg")]),
        ("`./go.py --name '#1' | tee log`", [(".", "python go.py --name '#1'")]),
        ("`pip install .`, `python -m pytest`, `python setup.py install`, `python go.py -h`", []),
        ("See `go.py`. <!-- `python go.py` -->", []),
    ],
)
def test_a_readmes_commands(tmp_path, readme, expected):
    assert [(c.workdir, c.line) for c in found(tmp_path, {"README.md": readme})] == expected


def test_loops_and_variables_of_a_script(tmp_path):
    script = 'LR=0.1\nSETS=(a b)\nfor d in "${SETS[@]}"; do\nfor s in {1..2}\ndo\n'
    script += "python go.py --data $d --seed ${s} --lr $LR\ndone\ndone\npython go.py $1\n"
    commands = found(tmp_path, {"all.sh": script})
    assert [c.line for c in commands if not c.has_blanks] == [
        f"python go.py --data {d} --seed {s} --lr 0.1" for d in "ab" for s in "12"
    ]
    assert [c.number for c in commands] == [6, 6, 6, 6, 9]


@pytest.mark.parametrize(
    ("words", "block", "lines"),
    [
        ("- Linear (go.py)\n\nRunning it gives this output:", "acc: 0.5", ["python go.py"]),
        ("When you run `src/fit.py`, it prints", "acc: 0.5", ["python src/fit.py"]),
        ("Running go.py or src/fit.py gives this output:", "acc: 0.5", []),
        ("Running gone.py gives this output:", "acc: 0.5", []),
        ("Run this, and go.py prints more:", "import go\nlr = 0.5", []),
        ("The settings of go.py are:", "lr: 0.5", []),
    ],
)
def test_words_can_stand_for_a_command(tmp_path, words, block, lines):
    commands = found(tmp_path, {"README.md": f"{words}\n```\n{block}\n```\n"})
    assert [(c.line, c.output) for c in commands] == [(line, block) for line in lines]


def test_an_installer_is_no_experiment_and_what_it_installs_is_one(tmp_path):
    setup = "setup(entry_points={'console_scripts': ['tables = pkg:main', 'own = pkg:own']})"
    steps = (
        "python get-pip.py",
        "python ./setup.py install",
        "./bin/buildout",
        "env/bin/tables -a",
    )
    readme = "Run::\n\n" + "".join(f"    $ {step}\n" for step in (*steps, "./bin/own"))
    files = {"setup.py": setup, "get-pip.py": "__name__ == '__main__'", "bin/own": ""}
    write(tmp_path, {**files, "README.rst": readme})
    commands = find_commands(Revision(tmp_path, dict.fromkeys(walk(tmp_path), "")))
    assert [each.line for each in commands] == ["tables -a"]


@pytest.mark.parametrize(
    ("line", "results"),
    [
        ("Best formula: 2.5*x + 0.3", []),
        ("Recovered: 1.0002*exp(x), MSE: 0.01", ["0.01"]),
        ("Expression: sin(x1) + 0.5", []),
        ("Symbolic: log(x) / 2.0", []),
        ("Formula: 0.5 x^2", []),
        ("Equation: 3.14 sin(x)", []),
        ("accuracy: [0.91, 0.85]", []),
        ("accuracy: [0.91 0.85 0.7]", []),
        ("error: (0.17, 0.1, 0.2)", []),
        ("accuracy: array([0.91, 0.85])", []),
        ("Best: SVC(C=0.1, gamma=0.01)", []),
        ("  tol=0.001, verbose=False)", []),
        ("TtestResult(pvalue=0.03127)", ["0.03127"]),
        ("Scores(accuracy=0.9, best=True)", ["0.9"]),
        ("acc: 0.93 - loss: 0.2 - f1 - 0.8", ["0.93", "0.2", "0.8"]),
        ("accuracy: 0.93 * best so far", ["0.93"]),
        ("accuracy: 0.93*", ["0.93"]),
        ("loss: [0.3]", ["0.3"]),
        ("loss: tensor(0.3, device='cpu')", ["0.3"]),
    ],
)
def test_a_part_of_a_formula_a_list_or_an_object_is_no_result(line, results):
    assert [each.token for each in in_text([(1, line)], "stdout") if is_result(each)] == results


def test_the_end_of_a_printed_object_is_no_heading():
    block = (
        "{}\nSVC(C=1, degree=3, gamma=2, kernel='rbf',\n  tol=1, verbose=False)\naccuracy: 0.5\n"
    )
    lines = enumerate((block.format("Plain") + block.format("Fair")).split("\n"), 1)
    numbers = [each for each in in_text(lines, "stdout") if is_result(each)]
    assert [each.context[1] for each in numbers] == ["Plain", "Fair"]


def test_output_belongs_to_the_one_command_above_it(tmp_path):
    readme = "```\npython go.py\n```\nYou should see:\n```\nacc: 0.5\n```\n"
    readme += "```\npython go.py -a\npython go.py -b\n```\nOutput:\n```\nacc: 0.6\n```\n"
    readme += "```\npython go.py -c\n```\nThe config is:\n```\nlr: 0.1\n```\n"
    commands = found(tmp_path, {"README.md": readme})
    assert [c.output for c in commands] == ["acc: 0.5", "", "", ""]
    assert commands[0].output_number == 6


def test_long_lines_take_no_time(tmp_path):
    began = time.process_time()
    [command] = found(tmp_path, {"a.sh": "python go.py" + ' --a "b"' * 200 + " > x" * 200 + " y"})
    lines = ["a b c", "123456 " * 50 + "x", "a=" * 450, "(" * 900, "acc " * 200 + "0.5"]
    assert [number.token for number in in_text(enumerate(lines, 1), "stdout")][-1] == "0.5"
    assert command.script == "go.py" and time.process_time() - began < 5
