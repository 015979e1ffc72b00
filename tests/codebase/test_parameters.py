"""A command's flags, configs and constants, read without running the code."""

import textwrap

import pytest

from rra.base.tree import Hasher
from rra.codebase.parameters import UNKNOWN, interface_of
from rra.codebase.revision import Revision
from rra.records.plan import Experiment

ARGPARSE = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("--learning-rate", "-l", type=float, default=1e-3)
parser.add_argument("--model", choices=["a", "b"], required=True)
parser.add_argument("--aug", type=bool, default=True)
parser.add_argument("--fast", action="store_true")
parser.add_argument("--seed", type=int, default=0)
parser.set_defaults(seed=7)
args = parser.parse_args()
random.seed(1)
go(args.data, args.learning_rate, args.model, args.aug, args.fast)
"""


@pytest.fixture
def read(tmp_path):
    def interface(command, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        code = Revision(tmp_path, Hasher().tree(tmp_path))
        return interface_of(code, Experiment(id="x", command=command))

    return interface


def values(interface):
    return {each.name: interface.value(each) for each in interface.parameters}


def named(interface, name):
    return next(each for each in interface.parameters if each.name == name)


@pytest.mark.parametrize(
    "start",
    [
        "python sub/x.py",
        "cd sub && A=1 python3 -u x.py",
        "python -m sub.x",
        "torchrun --nproc_per_node 2 sub/x.py",
    ],
)
def test_argparse(read, start):
    found = read(f"{start} d --learn=0.5 --model a --aug False > log", {"sub/x.py": ARGPARSE})
    assert values(found) == {
        "data": "d",
        "learning_rate": 0.5,
        "model": "a",
        "aug": True,
        "fast": False,
        "seed": 7,
    }
    assert found.complete and not found.unknown() and not found.missing()
    assert [each.name for each in found.parameters if not each.used] == ["seed"]


def test_two_dashes_end_a_flags_values(read):
    script = ARGPARSE.replace('"--fast", action="store_true"', '"--fast", nargs="*"')
    found = read("python x.py --model a --fast 8 8 -- d", {"x.py": script})
    assert values(found)["data"] == "d" and not found.missing()
    command = found.with_value(named(found, "seed"), "1")
    assert command.index("--seed 1") < command.index(" -- ")


def test_faults_of_a_command(read):
    found = read("python x.py --rate 1 --model c", {"x.py": ARGPARSE})
    assert found.unknown() == ["--rate"]
    assert [each.name for each in found.missing()] == ["data"]
    assert [(each.name, text) for each, text in found.rejected()] == [("model", "c")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("learning_rate", "0.1", "python x.py 'a b'  -l 0.1 --fast | tee log"),
        ("seed", "{seed}", "python x.py 'a b'  -l 0.5 --fast --seed {seed} | tee log"),
        ("fast", "false", "python x.py 'a b'  -l 0.5 | tee log"),
        ("aug", "False", "python x.py 'a b'  -l 0.5 --fast --aug '' | tee log"),
    ],
)
def test_a_value_is_set_and_the_rest_left_as_written(read, name, text, expected):
    found = read("python x.py 'a b'  -l 0.5 --fast | tee log", {"x.py": ARGPARSE})
    assert found.with_value(named(found, name), text) == expected


def test_only_the_parser_that_the_script_uses_counts(read):
    options = """
        import argparse
        def for_text():
            parser = argparse.ArgumentParser()
            parser.add_argument("--words", default=5)
            return parser.parse_known_args()[0]
        def for_images():
            argparse.ArgumentParser().add_argument("--pixels")
        if __name__ == "__main__":
            argparse.ArgumentParser().add_argument("--own")
    """
    script = 'from options import for_text\nprint "words", for_text().words\n'
    found = read("python x.py --pixels 3", {"x.py": script, "options.py": options})
    assert (values(found), found.unknown(), found.swallows) == ({"words": 5}, ["--pixels"], True)


def test_a_parser_that_a_library_adds_to_is_not_complete(read):
    script = ARGPARSE.replace("args = ", "Trainer.add_argparse_args(parser)\nargs = ")
    assert read("python x.py d --model a --gpus 1", {"x.py": script}).unknown() == []


def test_subcommands(read):
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--seed", type=int)
        commands = parser.add_subparsers()
        fit = commands.add_parser("fit")
        fit.add_argument("--lr", type=float, default=0.1)
        show = commands.add_parser("show")
        show.add_argument("file")
        parser.parse_args()
    """
    found = read("python x.py fit", {"x.py": script})
    assert (values(found), found.missing()) == ({"seed": None, "lr": 0.1}, [])
    assert found.with_value(named(found, "seed"), "1") == "python x.py --seed 1 fit"


@pytest.mark.parametrize(
    ("script", "off"),
    [
        (
            "from absl import flags\nflags.DEFINE_float('lr', 0.1, '')\n"
            "flags.DEFINE_bool('aug', True, '')",
            "--noaug",
        ),
        (
            "import click\n@click.command()\n@click.option('--lr', default=0.1)\n"
            "@click.option('--aug/--no-aug', default=True)\ndef main(lr, aug): pass",
            "--no-aug",
        ),
        (
            "import typer\ndef go(lr: float = 0.1, aug: bool = True): pass\ntyper.run(go)",
            "--no-aug",
        ),
        ("import fire\ndef go(lr=0.1, aug=True): pass\nfire.Fire(go)", "--aug=False"),
        (
            "import optparse\np = optparse.OptionParser()\np.add_option('--lr', type='float')\n"
            "p.add_option('-n', dest='aug', action='store_false')",
            "-n",
        ),
    ],
)
def test_other_libraries(read, script, off):
    assert values(read(f"python x.py --lr 0.5 {off}", {"x.py": script})) == {
        "lr": 0.5,
        "aug": False,
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.yaml", "# one\nfit:\n  lr: 1e-3\n"),
        ("c.json", '{\n"fit": {\n"lr": 0.001}}'),
        ("c.toml", "\n[fit]\nlr = 1e-3\n"),
        ("c.ini", "\n[fit]\nlr = 1e-3\n"),
    ],
)
def test_configs(read, name, text):
    found = read("python x.py", {"x.py": f"load(open('{name}'))['fit']['lr']", name: text})
    assert [(p.name, p.default, p.path, p.line) for p in found.parameters] == [
        ("fit.lr", 0.001, name, 3)
    ]


@pytest.mark.parametrize("text", ["a: [", "- 1", "a: &x [*x]", "a: !!int x", "\0"])
def test_an_unreadable_config_is_empty(read, text):
    assert values(read("python x.py", {"x.py": "open('c.yaml')", "c.yaml": text})) == {}


def test_command_over_config_over_default(read):
    script = ARGPARSE.replace("seed=7", "**load('c.yaml')")
    files = {"x.py": script, "c.yaml": "seed: 3\nlearning_rate: 0.2"}
    found = values(read("python x.py --seed 4", files))
    assert (found["seed"], found["learning_rate"], found["aug"]) == (4, 0.2, True)


def test_hydra(read):
    files = {
        "x.py": "import hydra\n@hydra.main('conf', 'base')\ndef main(cfg): pass",
        "conf/base.yaml": "defaults:\n  - opt: sgd\n  - _self_\nepochs: 5\nseed: 0",
        "conf/opt/sgd.yaml": "lr: 0.1",
        "conf/opt/adam.yaml": "lr: 0.001\nsteps: ${seed}",
    }
    found = read("python x.py opt=adam epochs=9 seed={seed}", files)
    assert values(found) == {
        "opt": "adam",
        "opt.lr": 0.001,
        "opt.steps": UNKNOWN,
        "epochs": 9,
        "seed": UNKNOWN,
    }
    assert found.with_value(named(found, "opt.lr"), "1").endswith("seed={seed} opt.lr=1")


def test_a_shell_script_is_read_and_not_edited(read):
    files = {"x.py": ARGPARSE, "run.sh": "LR=0.3\npython x.py $1 \\\n  -l $LR\n"}
    found = read("bash run.sh d", files)
    assert (values(found)["data"], values(found)["learning_rate"]) == ("d", 0.3)
    assert found.with_value(named(found, "seed"), "1") is None


def test_python_2_is_read_as_the_checks_read_it(read):
    script = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--size", type=int, default=0x10L, help=`16`)
        print "size", parser.parse_args().size
    """
    assert values(read("python old.py", {"old.py": script})) == {"size": 16}


def test_a_console_script_may_have_a_quoted_name(read):
    main = "from pkg.flags import parser\ndef go():\n    print(parser.parse_args().size)\n"
    files = {
        "pyproject.toml": '[project.scripts]\n"my-tool" = "pkg.cli:go"\n',
        "pkg/cli.py": main,
        "pkg/flags.py": """
            import argparse
            parser = argparse.ArgumentParser()
            parser.add_argument("--size", type=int, default=1)
        """,
    }
    assert values(read("my-tool --size 2", files)) == {"size": 2}
