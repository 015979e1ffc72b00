"""End every process that carries a mark in its environment, and its descendants.

usage: orphans.py MARK; it is run as a script when `rra` was killed and could not do so itself.
"""

import sys
from contextlib import suppress

VARIABLE = "RRA_PROCESS"


def end_marked(mark: str) -> None:
    import psutil

    for _ in range(10):  # one may fork while the others are being found
        marked: list[psutil.Process] = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(VARIABLE) == mark:
                    marked += [process, *process.children(recursive=True)]
        if not marked:
            return
        for process in marked:
            with suppress(psutil.Error):
                process.kill()


if __name__ == "__main__":
    end_marked(sys.argv[1])
