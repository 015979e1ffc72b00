"""Reading, editing and the stored diff agree on a file's text, however it was saved."""

import pytest

from rra.base.files import decode
from rra.base.tree import Hasher
from rra.codebase.revision import EditError, Revision
from rra.extract import last_lines, read_lines
from rra.records.diffs import undo
from rra.records.edits import Edit, Replacement

LINES = [
    ("cp1252", "lr = 0.1  # see pages 3–4"),
    ("cp1252", 'reported = "72.5 ± 0.3"'),
    ("gbk", "lr = 0.1  # 学习率"),
    ("shift_jis", "lr = 0.1  # モデルの学習率"),
    ("utf-8", "lr = 0.1  # η ± 5 %"),
    ("utf-8-sig", "lr = 0.1  # é"),
    ("utf-16", "lr = 0.1  # é"),
]


def edited(folder, content, old, new):
    (folder / "train.py").write_bytes(content)
    code = Revision(folder, Hasher().tree(folder))
    replacement = Replacement(path="train.py", find=old, replace=new, lines=True)
    code.apply_edit(
        Edit(section="run", reason="r", trigger="t", replacements=[replacement]), "rule"
    )
    return code


@pytest.mark.parametrize(("encoding", "line"), LINES)
def test_a_line_that_was_read_can_be_replaced(tmp_path, encoding, line):
    before = f"{line}\r\nprint(1)\r\n".encode(encoding)
    assert decode(before) == f"{line}\nprint(1)\n"
    code = edited(tmp_path, before, line, f"{line}\nx = 2")
    after = f"{line}\r\nx = 2\r\nprint(1)\r\n".encode(encoding)
    assert code.read("train.py") == after
    [change] = code.changes[0].files
    assert encoding == "utf-16" or undo(change, after) == before


def test_a_file_in_ascii_takes_new_text_as_utf_8(tmp_path):
    words = "abc def\n" * 10_000
    code = edited(tmp_path, f"{words}lr = 1".encode(), "lr = 1", "η = 1")
    assert code.read("train.py") == f"{words}η = 1".encode()


def test_text_that_the_file_cannot_hold_is_refused(tmp_path):
    with pytest.raises(EditError, match="cannot hold the new text"):
        edited(tmp_path, "# café\nlr = 1\n".encode("cp1252"), "lr = 1", "η = 1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1"])
def test_a_log_reads_the_same_from_its_start_and_from_its_end(tmp_path, encoding):
    lines = [f"epoch {number}: 0.9 ± 0.1" for number in range(50)]
    (log := tmp_path / "stdout.log").write_bytes("\n".join(lines).encode(encoding))
    assert [line for _, line in read_lines(log, is_stream=True)] == lines
    assert last_lines(log) == lines
    assert last_lines(log, 301)[-2:] == lines[-2:]
