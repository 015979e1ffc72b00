"""What loggers and frameworks print around the code's own words."""

import re
from collections.abc import Iterable, Iterator

from rra.base.words import words

_CLOCK = r"\d\d:\d\d:\d\d[.,\d]*(?: [AP]M)?"
_TIME = rf"(?:\d{{2,4}}[-/]\d\d(?:[-/]\d{{2,4}})?[ T]|[IW]\d{{4}} )?{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?"
_LEVEL = r"(?:INFO|DEBUG|WARNING)\b"
_PLACE = r"(?:\d+ )?[\w./]+\.py(?::\d+| ?\[line: ?\d+\]|\(\d+\))|[\w.]+:[\w<>]+:\d+(?= - )"
_GAP = r"(?:[\s|:\])>]|-(?![\d.]))*"
_NAME = r"[A-Za-z_][\w.]*"
_MORE = (
    rf"[\[(]?(?:{_TIME}|{_PLACE}|root(?= ?[]:|-])|__main__|rank:? ?0(?=\])|HYDRA\]\s*(?:#\d+)?)"
    rf"|{_NAME}\.{_NAME}(?= [-|] +[A-Za-z])"
)
_LOG_PREFIX = re.compile(
    rf"^(?:[\[(]?{_TIME}{_GAP}|(?=[\[\w.\]\s|:-]{{,80}}{_LEVEL}))"
    rf"(?:(?:\[?{_NAME}(?::\d+)?{_GAP})??\[?{_LEVEL}(?::{_NAME}:)?{_GAP})?(?:(?:{_MORE}){_GAP})*"
)
_NO_NAME = re.compile(rf"{_TIME}|{_LEVEL}|{_PLACE}|rank:? ?0|HYDRA")
_CHATTER = re.compile(
    r"[GTIH]PU available: (?:True|False)|LOCAL_RANK: \d|`Trainer\.fit` stopped: `max_\w+=\d+`"
    r"|(?:Global seed|Seed) set to \d|Launching \d+ jobs locally"
    r"|(?:Restoring states from the checkpoint path|Loaded model weights from .*checkpoint) at "
)
_STAGE = re.compile(r"(?i)(?:Runningstage\.)?(test|validat)\w* metric")

# The folders that Hydra, Lightning and W&B make, and their files of settings.
OWN_FOLDERS = re.compile(
    r"\bmultirun/(?:[^/]+/[^/]+/\d+/)?|\blightning_logs/|\bversion_\d+/"
    r"|\bwandb/[^/]*run-[^/]+/files/(?:wandb-)?"
)
OWN_FILES = re.compile(
    r"/\.hydra/|/(?:multirun|hparams)\.yaml$|/wandb/(?!.*/files/wandb-summary\.json$)"
)


def without_log_prefix(line: str) -> tuple[str, str]:
    """The line from its message on, and the pattern that its start takes."""
    rest = _LOG_PREFIX.sub("", line, count=1)
    return rest.strip(), r"^\s*" if rest == line else ""


def frame_of(line: str) -> str:
    found = _LOG_PREFIX.match(line)
    return found[0] if found else ""


def logger_in(frame: str) -> str:
    """The logger's name, which the code chose, and which may be that of a method or a split."""
    return next(iter(re.findall(_NAME, _NO_NAME.sub(" ", frame))), "")


def is_chatter(line: str) -> bool:
    """A framework's line about itself, which is no heading and no remark on a result."""
    return bool(_CHATTER.match(without_log_prefix(line)[0]))


def staged(header: str, name: str) -> str:
    """Lightning names the split only in the corner of its table."""
    found = _STAGE.fullmatch(header)
    split = ("test" if found[1].lower() == "test" else "validation") if found else None
    return f"{split} {name}" if split and split not in words(name) else name


def wandb_summaries(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, str, bool]]:
    """Each entry's line number, key and value, and whether the key was logged just once.

    A summary holds a key's last value. The history above it has one mark for each value.
    """
    part, marks = "", dict[str, str]()
    for number, line in lines:
        text = line.removeprefix("wandb:").strip()
        key, _, value = text.rpartition(" ")
        if not text or text in ("Run history:", "Run summary:"):
            part, marks = text, {} if part == "Run summary:" or "history" in text else marks
        elif part == "Run history:":
            marks[key.strip()] = value
        elif part == "Run summary:" and key:
            yield number, key.strip(), value, len(marks.get(key.strip(), "")) == 1
