"""The one reader of folders that someone else has filled."""

import os

import pytest

from rra.base.untrusted import UntrustedFolder


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "given"
    (root / "runs").mkdir(parents=True)
    (root / "runs/log").write_text("0123456789")
    (tmp_path / "outside").write_text("private")
    (root / "file-link").symlink_to("runs/log")
    (root / "folder-link").symlink_to("runs")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    return UntrustedFolder(root)


def test_regular_files_are_read_up_to_a_limit(folder):
    assert folder.read("runs/log", 10) == folder.within("runs").read("log") == b"0123456789"
    assert folder.read("runs/log", 9) is None
    assert folder.tail("runs/log", 3) == (b"789", 10)
    assert folder.names("runs") == folder.walk("runs") == ["log"]


def test_all_else_is_absent(folder, tmp_path):
    links = ["file-link", "folder-link/log", "loop", "loop/log"]
    outside = ["../outside", "runs/../runs/log", str(tmp_path / "outside"), "/runs/log"]
    odd = ["pipe", "pipe/log", "runs", "runs/log/", "", "a\0", "\ud800", "a" * 5000]
    for path in (*links, *outside, *odd):
        assert (folder.is_file(path), folder.read(path)) == (False, None), path
    for path in ("folder-link", "..", str(tmp_path), "pipe", "runs/log"):
        assert folder.names(path) == folder.walk(path) == [], path
    assert folder.within("folder-link").read("log") is None


def test_an_unreadable_file_is_not_taken_for_an_absent_one(folder, monkeypatch):
    def refuse(*_, **__):  # root may read any file, so a mode would not do
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(PermissionError, match="given/runs/log"):
            folder.read("runs/log")
        assert UntrustedFolder(folder.root, ignore_errors=True).read("runs/log") is None
