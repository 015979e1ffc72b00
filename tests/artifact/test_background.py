"""What a command leaves running is waited for, or gives no value."""

import sys

import pytest

from tests.support.launcher import launch
from tests.support.studies import plan_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")

LAST = {"pattern": r"value: (\S+)", "pick": "last"}
ONLY = {"pattern": r"value: (\S+)"}
JOB = "import sys, time; print('value: 1'); time.sleep(float(sys.argv[1])); print('value: 2')"
SERVER = """
    import socket
    server = socket.create_server(("127.0.0.1", 0))
    log = open("server.log", "w")
    print("value: 1", file=log, flush=True)
    server.accept()
"""
READY = "until [ -s server.log ]; do sleep 0.02; done"
BUSY = "import time\nwhile time.process_time() < 2: pass\nprint('value: 2')"
FILES = {"job.py": JOB, "server.py": SERVER, "busy.py": BUSY}
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("command", "extract"),
    [
        ("python job.py 0.2 &", LAST),
        ("setsid env -i $ENV_ROOT/bin/python job.py 0.2 >log 2>&1 &", LAST | {"file": "log"}),
        ("sleep 600 & echo value: 2", LAST),
        (f"python server.py & {READY}; echo value: 2", LAST),
        ("python job.py 600 >log & until [ -s log ]; do :; done; kill $!; echo value: 2", ONLY),
        pytest.param("python busy.py &", ONLY, marks=slow),
        pytest.param("python -c 'import time; time.sleep(600)' & echo value: 2", ONLY, marks=slow),
    ],
)
def test_a_job_is_waited_for_and_a_helper_is_not(tmp_path, command, extract):
    ran = launch(tmp_path, command, FILES, extract, haste=10)
    assert (ran.status, ran.values) == (0, {"value": 2}), ran.said


@pytest.mark.parametrize(
    ("command", "extract", "why"),
    [
        ("nohup python job.py 600 >log &", ONLY | {"file": "log"}, "ended: "),
        ("echo value: 1; (sleep 600; echo value: 2) &", LAST, "left running"),
        ("(sleep 600; echo value: 2) &", ONLY, "left running"),
        (f"python server.py & {READY}", ONLY | {"file": "server.log"}, "did not write"),
        ("bash -c 'cd /home/author/final; echo value: 1'", ONLY, "cd: /home/author/final"),
    ],
)
def test_unfinished_work_gives_no_value(tmp_path, command, extract, why):
    ran = launch(tmp_path, command, FILES, extract, haste=30)
    assert ran.status and not ran.values and why in ran.said, ran.said


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("(echo value: 1; sleep 0.6; exit 3) &", "ended with status 3"),
        ("python job.py 0.6 >log & until [ -s log ]; do :; done; cat log", "still wrote to it"),
    ],
)
def test_a_job_that_fails_or_is_read_too_early_gives_no_value(tmp_path, command, why):
    ran = launch(tmp_path, command, FILES, ONLY)
    assert ran.status and not ran.values and why in ran.said, ran.said


def test_python_keeps_its_input_and_its_interrupt(tmp_path):
    script = "import signal; print(input(), signal.getsignal(2) is signal.default_int_handler)"
    assert launch(tmp_path, "echo in | python a.py", {"a.py": script}).lines == ["in True"]


@slow
@pytest.mark.parametrize(("limit", "code"), [(60, "left-running"), (5, "timed-out")])
def test_the_reason_names_the_job(project, limit, code):
    project.write({"job.py": JOB, "rra.toml": plan_for("python job.py 600 &")})
    task = project.build(timeout=limit).tasks[0]
    assert (task.value, task.reason_code) == (None, code)
    assert "in the background" in task.reason and "job.py 600" in task.reason
