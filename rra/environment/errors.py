"""Why a recipe failed: the one sentence of a log that says so, and the kind of failure."""

import re
from typing import Literal

from rra.execution.engine import KILLED
from rra.execution.setup import INDEX_ERROR

# A build stores each error as one string, so these starts are part of its format. Do not reword.
IN_A_RUN = "A run failed: "
UNDATED_INDEX = "The package index gives no upload dates"
CONDA_CONFLICT = "conda-forge cannot give"
AFTER_THE_DATE = "(It was released after the date.)"

_UNREACHABLE = re.compile(
    r"error sending request|dns error|Request failed after|network was disabled|urlopen error"
    r"|HTTP status server error|HTTP status client error \(4(?:08|29) [\w ]+\)"
    r"|error decoding response body|due to network timeout|operation timed out"
    # pip, which takes a download that was cut short for another file
    r"|too many 5\d\d error responses|HTTP error (?:5\d\d|408|429)|Retry\(total=0"
    r"|ReadTimeoutError|IncompleteRead|RemoteDisconnected|DO NOT MATCH THE HASHES"
    r"|No space left on device|Disk quota exceeded"
)
_RAISED = re.compile(
    r"^\W*((?:\w+\.)*\w*(?:Error|Exception): .+|.*\b(?:fatal )?error: (?!Failed to|subprocess).+)",
    re.MULTILINE,
)


def error_kind(stored: str) -> Literal["run", "undated-index", "conda-conflict", "setup"]:
    if stored.startswith(IN_A_RUN):
        return "run"
    if stored.startswith(UNDATED_INDEX):
        return "undated-index"
    return "conda-conflict" if stored.startswith(CONDA_CONFLICT) else "setup"


def failed_build(stored: str) -> str | None:
    """The package that could not be built."""
    found = re.search(r"Failed to (?:download and )?build `([\w.-]+)", stored)
    return found[1] if found else None


def decisive_error(log: str) -> tuple[str, bool]:
    """The sentence, and whether the fault is the machine's own and not the recipe's."""
    text = log[-200_000:]
    flowed = " ".join(re.sub(r"[│├╰─▶×]", " ", text).split())
    if text.rstrip().endswith(KILLED):
        return KILLED, True
    if failed := re.search(f"^{INDEX_ERROR}(.+)\\s*\\Z", text, re.MULTILINE):
        return f"Packages could not be fetched: {failed[1]}", True
    if outage := _UNREACHABLE.search(text):
        if python := re.search(r"Failed to install cpython-(\d+\.\d+)", text):
            advice = "With Docker, give --base-image an image that has it."
            return f"Python {python[1]} could not be fetched: {outage[0]}. {advice}", True
        return f"Packages could not be fetched: {outage[0]}", True
    if because := re.search(r"Because .*?unsatisfiable\.", flowed):
        if "is missing an upload date" in text:
            return f"{UNDATED_INDEX}, so no release counts as old enough.", False
        # Otherwise "there is no version of x" would read as if x did not exist.
        if "filtered by `exclude-newer" in flowed:
            return f"{because[0][:600]} {AFTER_THE_DATE}", False
        return because[0][:600], False
    if absent := re.search(r"No matching distribution found for \S+", text):
        return absent[0], False
    built = re.search(r"Failed to (?:download and )?build `[^`]+`", flowed)
    raised = _RAISED.findall(text)
    said = next((line for line in reversed(raised) if "Error: " in line), raised and raised[0])
    said = said or flowed[-300:] or "It gave no reason."
    return (f"{built[0]}: " if built else "") + said[:300], False
