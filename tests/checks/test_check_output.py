"""`rra check` on the command line, in each format."""

import json

import pytest
from click.testing import CliRunner

from rra.base.errors import RraError
from rra.cli.check import check
from tests.support.studies import cli, write

FILES = {
    "my code/a,b.py": "open('/home/ann/100%{x}[red]\\x1b[2J.csv')\n",
    "my code/ask.py": "input()\ninput()  # rra: ignore[interactive-prompt] a demo\n",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = CliRunner().invoke(
            check, ["my code", *arguments], standalone_mode=False, catch_exceptions=False
        )
        return done.return_value, done.stdout

    return run


def test_text(run):
    assert run() == (
        1,
        "my code/a,b.py:1: error absolute-path /home/ann/100%{x}[red] [2J.csv is a path on the "
        "authors' machine.\n"
        "    fix: Use a path relative to the code, or take it from a flag or an environment "
        "variable.\n"
        "my code/ask.py:1: warning interactive-prompt input() waits for a person. A run with "
        "closed input fails here.\n"
        "    fix: Take the answer from a flag or an environment variable.\n\n"
        "No paper was compared; --paper FILE gives one.\n"
        "1 error, 1 warning in 2 files and 0 commands; 1 silenced.\n",
    )


def test_one_kind_does_not_flood_and_fail_on_moves_the_line(run, tmp_path):
    write(tmp_path, {"my code/a,b.py": "input()\n" * 20})
    status, text = run()
    assert (status, text.count("warning interactive-prompt"), text.count("fix:")) == (0, 5, 1)
    assert "16 more like this" in text and "21 warnings" in text
    status, text = run("--all", "--fail-on", "warning")
    assert (status, text.count("warning interactive-prompt")) == (1, 21)


def test_sarif(run):
    document = json.loads(run("--format", "sarif")[1])
    [one] = document["runs"]
    error, _, silenced = one["results"]
    rules = [rule["id"] for rule in one["tool"]["driver"]["rules"]]
    assert (document["version"], rules) == ("2.1.0", ["absolute-path", "interactive-prompt"])
    assert (error["level"], error["ruleIndex"], error["suppressions"]) == ("error", 0, [])
    assert error["message"]["text"].startswith("/home/ann/100%{{x}}[red]")
    assert error["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20code/a%2Cb.py"},
        "region": {"startLine": 1},
    }
    [suppression] = silenced["suppressions"]
    assert (suppression["kind"], suppression["justification"]) == ("inSource", "a demo")


def test_github(run):
    error, warning, *summary = run("--format", "github")[1].splitlines()
    assert error.startswith(
        "::error file=my code/a%2Cb.py,line=1,title=absolute-path::/home/ann/100%25{x}[red] [2J"
    )
    assert warning.startswith("::warning ") and "%0Afix: Take" in warning
    assert len(summary) == 2


def test_json_and_the_exit_status(tmp_path):
    write(tmp_path, FILES)
    done = cli("check", "--json", cwd=tmp_path / "my code")
    first = json.loads(done.stdout)["findings"][0]
    assert (done.returncode, first["path"], first["line"]) == (1, "a,b.py", 1)
    done = cli("check", "--json", "--paper", "p.pdf", "--no-paper", cwd=tmp_path)
    assert (done.returncode, "not both" in json.loads(done.stdout)["error"]) == (2, True)


def test_a_given_plan_is_checked_in_place_of_the_codes_own(tmp_path, monkeypatch):
    plan = '[[experiment]]\nid = "main"\ncommand = "python {}.py"\n'
    files = {"code/run.py": "print(1)", "code/rra.toml": plan.format("lost")}
    files |= {"good.toml": plan.format("run"), "stale.toml": plan.format("rum"), "bad.toml": "[["}
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)

    def places(name):
        output = CliRunner().invoke(
            check, ["code", "--plan", name, "--json"], catch_exceptions=False
        )
        return [(x["code"], x["path"], x["line"]) for x in json.loads(output.stdout)["findings"]]

    assert places("good.toml") == []
    assert places("stale.toml") == [("stale-command", "../stale.toml", 3)]
    assert places("bad.toml") == [("plan-invalid", "../bad.toml", None)]
    with pytest.raises(RraError, match=r"absent\.toml"):
        places("absent.toml")
