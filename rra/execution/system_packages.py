"""The command that would install a program on this machine. It is shown, and never run."""

import os
import shutil

_INSTALLERS = {
    "apt-get": "apt-get install",
    "dnf": "dnf install",
    "zypper": "zypper install",
    "pacman": "pacman -S",
    "apk": "apk add",
    "brew": "brew install",
}
_OTHER_NAMES = {
    ("apt-get", "docker"): "docker.io",
    ("dnf", "docker"): "moby-engine",
    ("brew", "docker"): "--cask docker",
}


def sudo() -> str:
    return "sudo " if os.geteuid() else ""


def install_command(package: str) -> str:
    if not (tool := next(filter(shutil.which, _INSTALLERS), None)):
        return f"install {package}"
    name = _OTHER_NAMES.get((tool, package), package)
    return f"{'' if tool == 'brew' else sudo()}{_INSTALLERS[tool]} {name}"
