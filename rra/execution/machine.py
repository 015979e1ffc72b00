"""The hardware that runs have."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

from rra.execution import gpus
from rra.records.machine import Machine


def platform_tag() -> str:
    return f"{platform.system().lower()}-{platform.machine()}"


def describe_machine() -> Machine:
    processor = platform.machine()
    with suppress(OSError):
        named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        processor = named[1] if named else processor
    return Machine(
        system=" ".join([platform.system(), platform.machine(), *platform.libc_ver()]).strip(),
        processor=processor,
        cores=_cores(),
        memory=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        gpus=tuple(gpus.models()),
    )


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
