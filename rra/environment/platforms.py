"""Make a lock that was resolved for one platform serve the others too."""

import re
from collections.abc import Iterator

import tomli_w
from packaging.requirements import Requirement

from rra.base.requirements import name_of

PLATFORMS = ("darwin-arm64", "linux-aarch64", "linux-x86_64")
ELSEWHERE = "# Only on other platforms.\n"  # ends the packages of the lock's own platform

# A freeze names them with no marker, since it was taken on one machine.
_OF_CUDA = re.compile(r"nvidia-.*-cu\d+|nvidia-(?:cu|n[cv]).*|cuda-(?:bindings|toolkit)|triton")
_ENTRY = re.compile(r"(?m)^(\w\S*(?: @ \S+)?)(?: ; (.*?))?( \\\n(?:[ \t].*\n)*|  #.*\n|\n)")


def marker(platform: str) -> str:
    system, machine = platform.split("-")
    return f"sys_platform == '{system}' and platform_machine == '{machine}'"


def others(platform: str) -> list[str]:
    return [each for each in PLATFORMS if each != platform]


def as_project(settings: dict[str, object], platform: str, python: str) -> str:
    """Only in a project's file can uv be told which platforms a universal resolution is for."""
    limit = f"python_version == '{python}' and platform_python_implementation == 'CPython'"
    environments = [f"{marker(each)} and {limit}" for each in others(platform)]
    return tomli_w.dumps({"tool": {"uv": settings | {"environments": environments}}})


def for_any_hardware(lines: tuple[str, ...]) -> tuple[str, ...]:
    """torch's own metadata says where CUDA's libraries and a build such as +cu121 are needed."""
    kept = (line for line in lines if not _OF_CUDA.fullmatch(name_of(line)))
    return tuple(re.sub(r"^([^@;]*==[\w.]+)\+[\w.]+", r"\1", line) for line in kept)


def merged(lock: str, universal: str, platform: str, python: str) -> str:
    """The lock's own entries all stand, with a marker on those that only some platforms need."""
    own = {pin: rest for pin, _, rest in _ENTRY.findall(lock)}
    needed_on = {pin: {platform} for pin in own}
    rests = dict(own)
    for pin, condition, rest in _ENTRY.findall(universal):
        if pin in own or " @ " not in pin:
            needed_on.setdefault(pin, set()).update(_where(condition, platform, python))
            rests.setdefault(pin, rest)
    everywhere = {platform, *PLATFORMS}

    def entry(pin: str) -> str:
        if needed_on[pin] == everywhere or " @ git+" in pin:
            return f"{pin}{rests[pin]}"
        return f"{pin} ; {_condition(needed_on[pin], everywhere)}{rests[pin]}"

    added = "".join(entry(pin) for pin in needed_on if pin not in own and needed_on[pin])
    heading = f"# Also for {' '.join(others(platform))}\n"
    return heading + "".join(map(entry, own)) + (ELSEWHERE + added if added else "")


def _where(condition: str, platform: str, python: str) -> Iterator[str]:
    applies = Requirement(f"x ; {condition}").marker if condition else None
    for each in others(platform):
        system, machine = each.split("-")
        there = {
            "sys_platform": system,
            "platform_system": system.title(),
            "platform_machine": machine,
            "python_version": python,
            "python_full_version": f"{python}.99",
        }
        if not applies or applies.evaluate(there):
            yield each


def _condition(chosen: set[str], everywhere: set[str]) -> str:
    def of(system: str) -> set[str]:
        return {each for each in everywhere if each.startswith(system)}

    systems = {each: each.split("-")[0] for each in chosen}
    parts = {
        f"sys_platform == '{system}'" if of(system) <= chosen else marker(each)
        for each, system in systems.items()
    }
    return " or ".join(sorted(parts))
