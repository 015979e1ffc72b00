"""What `rra check` found, and the codes that it uses."""

from typing import Literal

from pydantic import Field

from rra.base.record import Record
from rra.records.results import Finding, Severity

CODES = {
    "absolute-path": "A path of the authors' machine",
    "background-job": "A script ends without waiting for a job that it started",
    "bool-flag": "A flag of type bool reads the word False as true",
    "broken-link": "A symbolic link leads to nothing",
    "build-import": "setup.py imports a package that an isolated build lacks",
    "cell-order": "A notebook uses a name before any cell defines it",
    "code-after-paper": "The code changed after the paper did",
    "colab-only": "The code imports what exists only on Google Colab",
    "contradiction": "The paper states one thing, and the code does another",
    "declarations-disagree": "Two files pin other versions",
    "directory-order": "A result depends on the order in which the file system lists files",
    "failure-hidden": "A command can fail while its script or notebook succeeds",
    "file-encoding": "A dependency file is saved as UTF-16",
    "forced-backend": "The code forces a plotting backend that needs a screen",
    "gpu-assumed": "The code demands a GPU without asking whether there is one",
    "gpu-fixed": "The number or the index of GPUs is fixed",
    "interactive-prompt": "The code can wait for a person",
    "lfs-pointer": "A file is a Git LFS pointer",
    "missing-file": "The code reads a file that is neither shipped, made nor explained",
    "missing-implementation": "The paper describes what the code does not have",
    "nondeterministic": "A seeded run is told to use algorithms that do not repeat",
    "notebook-argv": "A notebook parses the kernel's command line",
    "notebook-exits": "A cell ends the kernel",
    "notebook-kernel": "A notebook asks for a kernel of the authors' machine",
    "notebook-outputs": "A notebook's stored outputs are not those of one clean run",
    "old-cuda": "A pinned CUDA build is too old for current GPUs",
    "outer-link": "A symbolic link leaves the code",
    "output-folder": "The code writes into a folder that nothing makes",
    "own-url": "The code downloads the repository's own file",
    "page-as-data": "A data file holds a web page",
    "paper-silent": "The code makes a choice that the paper does not state",
    "paper-unread": "The paper, or a part of it, could not be read",
    "parameter-overridden": "A later cell overwrites a notebook's parameter",
    "pins-conflict": "Two pins cannot be installed together",
    "plan-invalid": "rra.toml is not a valid plan",
    "platform-bound": "A dependency file installs on one operating system only",
    "plot-window": "A script waits for a plot window to be closed",
    "python-2": "The code needs Python 2",
    "python-version": "A pin has no wheel for the Python that a reader will use",
    "removed-api": "The code uses a name that the declared versions no longer have",
    "requirement-invalid": "The installer refuses a dependency line or file",
    "seed-ignored": "The seed has no effect",
    "set-order": "A result depends on the order of a set",
    "silence-invalid": "A silence has no reason, or names an unknown code",
    "source-missing": "The code imports a module that the repository does not hold",
    "spread-formula": "The number after ± is a population standard deviation",
    "stale-command": "A documented command does not fit the code",
    "stale-output": "A shipped file can pass for a fresh result",
    "syntax-error": "A file cannot be parsed",
    "system-library": "A package loads a system library that nothing declares",
    "test-rows-dropped": "An evaluation loader drops its last batch",
    "test-selection": "The best score is picked on the test set",
    "tracker-login": "An experiment tracker needs an account",
    "undeclared-dependency": "A package is needed but not declared",
    "unknown-magic": "A notebook uses a magic that IPython lacks",
    "unseeded": "Random numbers are drawn with no seed that could be repeated",
    "working-folder": "A relative path is right only from another folder",
    "wrong-package": "A declared package is not the one that the code needs",
}


class Silenced(Record):
    """A finding that the authors have answered."""

    finding: Finding = Field(description="What would have been reported.")
    reason: str = Field(description="Why it does not matter, in their words.")
    path: str = Field(description="The file that silences it.")
    line: int = Field(description="The line of the silence.")


class Checked(Record):
    """What reading the code, and the paper beside it, has shown."""

    format: Literal[1] = Field(default=1, description="The format version.")
    findings: tuple[Finding, ...] = Field(description="The most severe first, then by place.")
    silenced: tuple[Silenced, ...] = Field(default=(), description="These fail no check.")
    paper: str | None = Field(default=None, description="The paper that the code was held against.")
    paper_found: bool = Field(default=False, description="Whether it was found inside the code.")
    files: int = Field(default=0, description="Python files, notebooks and scripts that were read.")
    commands: int = Field(default=0, description="Documented commands that were found.")


def finding(
    code: str, severity: Severity, path: str | None, line: int | None, message: str, mend: str
) -> Finding:
    message = message.encode(errors="replace").decode()  # a string literal can hold half a pair
    return Finding(
        code=code, severity=severity, message=message, path=path, line=line or None, mend=mend
    )
