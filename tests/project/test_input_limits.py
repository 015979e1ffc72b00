"""A file that a user names is refused by its size, before it fills the memory."""

import resource

import pytest

import rra
from rra.agents.models.prices import read_prices
from rra.bench.rubrics import read_rubric
from rra.bench.suite import read_suite
from tests.support.studies import PLAN, cli, write

SCORES = "task,value\na,1\n"


def huge(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(3 * 10**9)
    return path


def in_little_memory(*arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    return cli(*arguments, preexec_fn=cap, **options)


@pytest.mark.parametrize("is_endless", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "build code -o out --plan FILE",
        "build code -o out --requirements FILE",
        "score FILE --references small.csv",
        "score small.csv --references FILE",
        "submit out FILE",
    ],
)
def test_a_huge_or_endless_file_is_refused_by_name(project, command, is_endless):
    write(project.standard().root, {"small.csv": SCORES})
    name = "/dev/zero" if is_endless else str(huge(project.root / "big"))
    done = in_little_memory(*command.replace("FILE", name).split(), cwd=project.root)
    assert done.returncode == 2 and f"{name} is larger than 100 MB" in done.stderr
    assert "RRA_MAX_INPUT_BYTES" in done.stderr and not project.out.exists()


def test_standard_input_is_bounded(tmp_path):
    with open("/dev/zero", "rb") as endless:
        done = in_little_memory("submit", tmp_path, "-", stdin=endless)
    assert done.returncode == 2 and "Standard input is larger than 100 MB" in done.stderr


@pytest.mark.parametrize("read", [read_prices, read_rubric, read_suite])
def test_other_inputs_have_the_same_limit(tmp_path, read):
    with pytest.raises(rra.RraError, match="big is larger than 100 MB"):
        read(huge(tmp_path / "big"))


def test_the_codes_own_plan_is_refused_before_the_code_is_copied(project):
    huge(project.standard().code / "rra.toml")
    with pytest.raises(rra.RraError, match=r"rra\.toml is larger than 100 MB"):
        project.build(sandbox="none")
    assert not project.out.exists()


def test_check_names_a_plan_that_is_too_large(project, monkeypatch):
    monkeypatch.setenv("RRA_MAX_INPUT_BYTES", "20")
    [found] = [f for f in rra.check(project.standard().code).findings if f.code == "plan-invalid"]
    assert "larger than 20 bytes" in found.message


def test_the_records_plan_is_bounded_and_a_stored_build_is_not(project, monkeypatch):
    project.standard().build(sandbox="none")
    monkeypatch.setenv("RRA_MAX_INPUT_BYTES", str(len(PLAN)))
    assert rra.validate(project.out).valid and cli("report", project.out).returncode == 0
    assert rra.audit(project.out, rerun=False, progress=rra.Progress()).tasks
    huge(project.record / "plan.toml")
    with pytest.raises(rra.RraError, match=r"record/plan\.toml is larger than"):
        project.build(sandbox="none")


def test_the_limit_moves_and_holds_for_a_pipe(tmp_path, monkeypatch):
    write(tmp_path, {"small.csv": SCORES})
    piped = ("score", "/dev/stdin", "--references", tmp_path / "small.csv")
    monkeypatch.setenv("RRA_MAX_INPUT_BYTES", str(len(SCORES)))
    assert cli(*piped, input=SCORES).returncode == 0
    assert "/dev/stdin is larger than 15 bytes" in cli(*piped, input=SCORES + "\n").stderr
