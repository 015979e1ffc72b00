"""Progress where there is no terminal, as in a CI log."""

import time

from rra.cli import live


def test_an_old_line_is_not_repeated_and_a_silence_is_broken(monkeypatch, capsys):
    monkeypatch.setattr(live, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(live, "_SILENT_SECONDS", 0.05)
    said, deadline = "", time.monotonic() + 30
    with live.live_progress() as progress:
        for text in ("Installed 6 packages", "Installed 6 packages", "epoch 1"):
            progress.activity(text)
        while "still working" not in said and time.monotonic() < deadline:
            time.sleep(0.02)
            said += capsys.readouterr().err
    assert said.count("Installed") == said.count("epoch 1") == 1 and "still working" in said
