"""The live view in a real browser."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rra
from rra.base.files import remove
from rra.execution.workspace import claim
from rra.records.usage import show_cost, total_cost
from tests.support.browser import console_errors
from tests.support.implementers import ARMS, BLUEPRINT, Implementers, edited, written
from tests.support.model_server import call
from tests.support.scripted_roles import GIVE_UP, role_of, submit
from tests.support.studies import plan_for, write
from tests.support.watch import HOSTILE, append, launched, served, study, until

pytestmark = pytest.mark.server

START = {"event": "start", "command": "build"}


class Page:
    def __init__(self, browser):
        self.run, self.open = browser.execute_script, browser.get
        self._browser = browser

    def text(self, selector="body"):
        """Of what can be seen."""
        script = "const e = document.querySelector(arguments[0]); "
        return self.run(script + "return e?.checkVisibility() ? e.innerText : ''", selector)

    def shows(self, selector, words):
        return until(lambda: words in (text := self.text(selector)) and text)

    def click(self, selector):
        self.run("document.querySelector(arguments[0]).click()", selector)

    def scrub(self, count):
        script = "const m = document.querySelector('#moment'); m.value = arguments[0]; "
        self.run(script + "m.dispatchEvent(new Event('input'))", count)

    def leave(self):
        """While the server still answers. Nothing was made of any text, and all fits a phone."""
        assert self.run(
            "return [window.hit, document.querySelector('body :is(script, img, b)')]"
        ) == [*(None, None)]
        phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        self._browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        assert self.run("return document.documentElement.scrollWidth") <= 360
        self._browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        self.open("about:blank")
        assert console_errors(self._browser) == []


@pytest.fixture
def page(browser):
    browser.get("about:blank")  # the page of a test that failed would go on asking
    console_errors(browser)
    return Page(browser)


def test_a_build_from_before_its_start_through_a_kill_to_its_replay(page, project):
    gate = project.root / "gate"
    project.write(study(gate))
    command = [sys.executable, "-m", "rra", "build", project.code, "-o", project.out]
    with served(project.out) as client:
        page.open(client.url)
        page.shows("#status", "No build yet")
        with subprocess.Popen([*command, "--sandbox", "none"], stderr=subprocess.DEVNULL) as build:
            try:
                page.shows("#running pre", HOSTILE)
                assert page.text("#status") == "Running"
                assert page.text("#role") == "Reproducer, done by rules"
                assert "'<b>{{ 1 }}'" in page.text("#running")
                assert "No sandbox" in page.text("#warnings")
            finally:
                build.kill()
        page.shows("#status", "Killed")
        assert "cut off" in page.text("#ended") and not page.text("#running")

        gate.touch()
        project.build(sandbox="none")
        verdicts = page.shows("#verdicts", "1 task: 1 reproduced")
        assert HOSTILE in verdicts and page.text("#status") == "Finished"
        assert "verify, not scored" in page.text("#ended")
        page.click("#scored")
        assert "not scored" not in page.text("#ended")
        page.click("#ended summary")
        page.shows("#ended pre", "value: 0.8125")

        kinds = [item["event"] for item in client.ask("events")["items"]]
        page.scrub(kinds.index("ran"))  # the last moment before the run ended
        then = page.text()
        assert page.text("#status").split() == ["Replay", "Running"] and "Running (1)" in then
        assert "Killed" in page.text("#timeline") and "rra build resumed" in then
        assert not [words for words in ("reproduced", "exit 0", "Verifying") if words in then]
        assert not page.text("#running pre")
        page.run("document.querySelector('#speed').value = 0.25")
        play = "const b = document.querySelector('#play'); b.click(); return b.innerText"
        assert page.run(f"const go = () => {{ {play} }}; return [go(), go()]") == ["Pause", "Play"]
        page.run("document.querySelector('#speed').value = 64")
        page.click("#play")
        page.shows("#verdicts", "1 task: 1 reproduced")

        (project.record / "events.jsonl").unlink()
        page.shows("#status", "No events")
        assert "main run 0" in page.text("#ended")
        page.leave()


@pytest.mark.usefixtures("isolated")
def test_an_implementation_as_it_is_written(page, project, monkeypatch):
    class Held(Implementers):
        """The Coder's second turn waits."""

        go = threading.Event()

        def _next(self, request):
            if role_of(request.brief) == "Summariser":
                return call("submit", files={"arms.py": f"Summary {HOSTILE}"})
            if role_of(request.brief) == "Coder" and len(self.steps["Coder"]) == 2:
                assert self.go.wait(120)
            return super()._next(request)

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-of-the-scripted-model")
    write(project.root, {"prices.toml": '["anthropic:any"]\ninput = 3\noutput = 15\n'})
    files = [each | {"purpose": HOSTILE} for each in BLUEPRINT["files"]]
    steps = {
        "Architect": [submit(**BLUEPRINT | {"files": files})],
        "Subplanner": [
            *(submit(files=["arms.py"]), submit(repair={"path": "arms.py", "fault": HOSTILE})),
            GIVE_UP,
        ],
        "Coder": [
            *(written("arms.py", ARMS.replace("sample():", "sample()")), submit()),
            edited("arms.py", start=9, new="def sample():"),
            submit(notes={"arms.py": "Rates are fractions."}),
        ],
    }
    with served(project.out) as client, Held(**steps) as cast, ThreadPoolExecutor() as pool:
        work = pool.submit(cast.implement, project, prices=project.root / "prices.toml")
        try:
            page.open(client.url)
            page.shows("#role", "Coder, turn 2, done by anthropic:any")
            page.shows("#memory", f"Summary {HOSTILE}")
            assert page.text("#stage") == "Writing arms.py"
            assert f"Repair arms.py: {HOSTILE}" in page.text("#subplan")
            assert "being repaired" in page.text("#files li") and HOSTILE in page.text("#files")
            assert "arms.py:9" in page.text("#diagnostics")
            assert "passed" not in page.text("#milestones")
            moment, so_far = len(client.ask("events")["items"]), page.text("#cost")
        finally:
            cast.go.set()
        cost = show_cost(total_cost(work.result().usage))
        page.shows("#verdicts", "Nothing was built.")
        assert page.text("#cost") == cost != so_far
        assert "passed" in page.text("#milestones li") and "written" in page.text("#files li")
        assert page.text("#diagnostics") == "None is open."
        assert "def sample()" in page.text("#memory") and "fractions" in page.text("#memory")
        assert "diagnostic, not scored" in page.text("#ended")
        page.scrub(moment)
        assert page.text("#cost") == so_far and "fractions" not in page.text()
        assert "arms.py:9" in page.text("#diagnostics")

        assert "dummy-key" not in (project.record / "events.jsonl").read_text()
        (project.record / "events.jsonl").unlink()
        page.shows("#status", "No events")
        assert page.text("#cost") == cost and "1 of 3 written" in page.text("#writing")
        page.leave()


def test_a_benchmarks_trial_that_waits_for_an_agent_has_no_known_cost(page, project):
    project.write(study()).build(agent="external")
    with claim(bench := project.root / "bench", None, "bench"), served(bench) as client:
        shutil.copytree(project.out, bench / "papers" / "a&b" / "raw")
        page.open(client.url)
        page.shows("#trials", "Paused for an agent")
        page.click("#trials a")
        page.shows("#role", "Reviewer of the plan, done by an outside agent")
        assert page.text("#status") == "Paused for an agent" and "rra next" in page.text("#ending")
        assert (page.text("#cost"), page.text("#tokens")) == ("unknown", "unknown")
        page.leave()


def test_thousands_of_events_and_a_model_with_no_price(page, tmp_path):
    def spent(model, cost):
        usage = {"role": "coder", "model": model, "requests": 1, "output_tokens": 7, "cost": cost}
        return {"event": "usage", "turn": "001", "usage": usage}

    notes = ({"event": "note", "text": f"Note {n} {HOSTILE}"} for n in range(6000))
    runs = (launched(str(n), index=n) for n in range(3000))
    append(tmp_path, START, *runs, *notes, spent("a", 1), spent("a", 1.5), spent(HOSTILE, None))
    append(tmp_path, {"event": "end", "outcome": "error", "text": HOSTILE})
    with served(tmp_path) as client:
        page.open(client.url)
        page.shows("#ending", HOSTILE)
        assert (page.text("#count"), page.text("#tokens")) == ("3,000", "14")
        assert page.text("#cost") == "unknown" and "at least $1.50" in page.text("#cost-more")
        assert "Note 5999" in page.text() and "Note 5900" not in page.text()
        page.click("#timeline > button")
        assert "Note 5900" in page.text()
        assert page.run("return document.querySelectorAll('*').length") < 2000
        page.leave()


def test_an_open_page_follows_an_audit_a_rebuild_a_restart_and_a_new_build(page, project):
    def audit_altered_log():
        for log in project.record.glob("runs/*-scored-*/stdout.log"):
            log.write_text("value: 0.5\n")
        rra.audit(project.out, rerun=False, progress=rra.Progress())

    project.write(study()).build(sandbox="none")
    with served(project.out) as client:
        page.open(client.url)
        page.shows("#verdicts", "1 reproduced")
        audit_altered_log()
        said = page.shows("#verdicts", "1 task: 1 invalid")
        assert "reproduced" not in said and "Do not quote this value" in said
        assert "1 task invalid" in page.text("#verdicts .notice")  # before the lack of a sandbox
        project.build(sandbox="none")
        assert "invalid" not in page.shows("#verdicts", "1 reproduced")

    assert "not up to date" in page.shows("#trouble", "no longer answers")
    assert (page.text("#status"), page.text("#verdicts")) == ("Not known", "")
    audit_altered_log()
    with served(project.out) as again:  # with no port given
        page.shows("#verdicts", "1 task: 1 invalid")
        assert page.run("return location.href") == again.url != client.url

        remove(project.out)
        page.shows("#status", "No build yet")
        until(lambda: not page.text("#verdicts") and not page.text("#report"))
        plan = project.code / "rra.toml"
        plan.write_text(plan.read_text().replace("0.81", "0.31"))
        project.build(sandbox="none")
        page.shows("#verdicts", "1 task: 1 mismatch")

        with (project.out / "report.html").open("a") as report:
            report.write("<script>window.hit = 1</script>")
        page.click("#report")
        until(lambda: page.run("return location.href") == f"{again.url}report.html")
        page.shows(".headline", "1 mismatch")
        until(lambda: page.run("return document.readyState") == "complete")
        assert page.run("return [window.hit, typeof reveal]") == [None, "function"]
    page.open("about:blank")


def test_what_failed_comes_first_and_whole_with_its_next_step(page, project):
    script = """
        import sys
        if sys.argv[1:]:
            raise ValueError("The shapes differ — twice:\\n  left is 3 by 4\\n  right is 5 by 6")
        print("value:", sum(n % 16 < 13 for n in range(160)) / 160)
    """
    long = "a_long_name_" * 6
    more = f"""
        [[experiment]]
        id = "broken"
        command = "python run.py wrongly"
        [[task]]
        id = "failed"
        experiment = "broken"
        extract = {{ pattern = 'value: (\\S+)' }}
        [[task]]
        id = "unread"
        experiment = "main"
        extract = {{ pattern = 'loss: (\\S+)' }}
        [[task]]
        id = "{long}"
        experiment = "main"
        reported = 0.31
        extract = {{ pattern = 'value: (\\S+)' }}
    """
    plan = plan_for("python run.py", task='reported = 0.81\nexperiment = "main"') + more
    project.write({"run.py": script, "rra.toml": plan}).build(sandbox="none")
    with served(project.out) as client:
        page.open(client.url)
        said = page.shows("#verdicts", "4 tasks")
        assert "The shapes differ — twice:" in said and "right is 5 by 6" in said
        rows = page.run(
            "return [...document.querySelectorAll('#verdicts .rows > *')].map(e => e.innerText)"
        )
        assert [row.split()[0] for row in rows] == [long, "failed", "unread", "value"]
        assert ["What to do: " in row for row in rows] == [True, True, True, False]
        assert "The end of stdout.log" in rows[2] and "value: 0.8125" in rows[2]
        assert "no value was obtained" in page.text(".legend")
        page.leave()

    rra.run(
        project.artifact,
        later := project.root / "later",
        tasks=["value"],
        sandbox="none",
        progress=rra.Progress(),
    )
    with served(later) as client:
        page.open(client.url)
        said = page.shows("#verdicts", "3 not tried")
        assert (
            "did not ask for failed" in said and "blocked" not in said and "What to do" not in said
        )
        assert page.text("#verdicts .task").split()[0] == "value"
        page.leave()


def test_a_warning_stands_only_until_a_later_call_leaves_it_out(page, tmp_path):
    ended = {"event": "end", "outcome": "interrupted"}
    append(tmp_path, START, {"event": "warning", "text": "No sandbox."}, ended)
    with served(tmp_path) as client:
        page.open(client.url)
        page.shows("#warnings", "No sandbox.")
        append(tmp_path, START, ended | {"text": "Once more."})
        page.shows("#ending", "Once more.")
        assert not page.text("#warnings") and "No sandbox." in page.text("#timeline")
        page.leave()
