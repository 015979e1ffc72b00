"""Everything that the code declares, in any of its folders."""

import posixpath
import re
from functools import cached_property
from itertools import pairwise

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from rra.base.requirements import name_of
from rra.checks.code.context import CheckContext
from rra.codebase.dependencies import declarations, packaging_files
from rra.codebase.dependencies.entries import is_conda_yaml, is_pip_list
from rra.codebase.dependencies.installs import SCRIPTS
from rra.codebase.dependencies.mentions import also_named, installed_by, line_of
from rra.codebase.dependencies.prose import is_readme
from rra.environment.names import meant
from rra.environment.wants import wants
from rra.records.checked import finding
from rra.records.plan import Overrides
from rra.records.results import Finding, Severity
from rra.records.survey import Declaration, Survey

_SET_UP = re.compile(
    r"(?i)install|requir|depend|set.?up|environment|prereq|packages?\b|librar|tested|software"
    r"|version|using|based on|built|implement"
)


class DeclaredPackages:
    def __init__(self, context: CheckContext) -> None:
        self.context, self.code = context, context.code
        own = set(context.paths)
        folders = sorted({posixpath.dirname(path) or "." for path in own} | {"."})
        notebooks = [module.path for module in context.modules if module.notebook]
        self.all = [
            each
            for each in declarations(self.code, folders, notebooks)
            # frequencies.txt has "req" in its name, and is no list of packages.
            if not each.path.endswith((".txt", ".in")) or self.is_list(each)
        ]
        self.files = [
            each
            for each in self.all
            if not (is_readme(each.path) or each.path.endswith((".ipynb", ".qmd")))
            if not re.fullmatch(SCRIPTS, posixpath.basename(each.path))
        ]
        self.lists = [p for p in context.paths if is_pip_list(p) or is_conda_yaml(self.code, p)]

    def is_list(self, each: Declaration) -> bool:
        pinned = any("=" in line for line in (*each.requirements, *each.conda))
        return pinned or is_pip_list(each.path) or is_readme(each.path)

    def finding(
        self, path: str, package: str, code: str, severity: Severity, message: str, fix: str
    ) -> Finding:
        return finding(code, severity, path, line_of(self.code, path, package), message, fix)

    @cached_property
    def python(self) -> str | None:
        """The version that the authors name, in a file that a tool obeys or else in words."""
        texts = [self.code.text(path) for path in (".python-version", "runtime.txt")]
        texts += re.findall(r"(?im)^FROM\s+\S*python:(\S+)", self.context.shell)
        texts += [each.python or "" for each in self.all]
        return next(
            (found[0] for text in texts if (found := re.search(r"\b[23]\.\d+", text))), None
        )

    @cached_property
    def pins(self) -> dict[str, dict[str, str]]:
        """For each file, its requirements by canonical name, as `build` reads them."""
        found = {each.path: wants(each, Survey(), Overrides(), "3.99") for each in self.all}
        return {path: each.constraints | each.requirements for path, each in found.items()}

    @cached_property
    def in_files(self) -> set[str]:
        lines = [line for e in self.all for line in (*e.requirements, *e.constraints, *e.conda)]
        for path in self.context.paths:
            if posixpath.basename(path) in packaging_files.PROJECTS:
                lines += also_named(self.code, path)
        overrides = self.context.plan.environment.packages if self.context.plan else ()
        names = {name_of(line) for line in (*lines, *overrides)}
        # A line that cannot be locked, such as a git address, still names its package.
        odd = [line for each in self.all for line in each.unusable]
        texts = "\n".join([*lines, *map(self.code.text, self.lists)])
        odd += re.findall(r"(?m)^[^#\n]*?(?:-e |://).*", texts)
        names |= {name_of(word) for line in odd for word in re.findall(r"[A-Za-z][\w-]*", line)}
        return (names | set(map(meant, names))) - {""}

    @cached_property
    def names(self) -> set[str]:
        """With whatever an install command names."""
        told = set(map(name_of, installed_by(f"{self.context.prose}\n{self.context.shell}")))
        images = re.findall(r"(?im)^FROM\s+\S*?(pytorch|tensorflow)", self.context.shell)
        told |= {*images, *(["torchvision"] if "pytorch" in images else [])}
        return self.in_files | told | set(map(meant, told))

    @cached_property
    def in_words(self) -> set[str]:
        """The words of those parts of a README that say what is needed."""
        found, heading, in_code = set(), "", False
        lines = self.context.prose.split("\n")
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            in_code ^= line.lstrip().startswith("```")
            is_title = re.match(r"#+\s*\w|\*\*.*\*\*:?\s*$|<h\d", line) or re.fullmatch(
                r"[=~-]{3,}\s*", following
            )
            if not in_code and (is_title or (line.rstrip().endswith(":") and _SET_UP.search(line))):
                is_part = line.startswith("###") and _SET_UP.search(heading)
                heading = heading if is_part else line
            if _SET_UP.search(f"{heading} {line}"):
                words = re.findall(r"[A-Za-z][\w-]*", line)
                pairs = map("-".join, pairwise(words))
                found |= {name_of(word) for word in (*words, *pairs)}
        return found | set(map(meant, found))


def exact(line: str) -> Version | None:
    """The one release or series that a requirement allows."""
    for pin in Requirement(line.split("\n")[0]).specifier if ";" not in line else ():
        if pin.operator == "==" or (pin.operator == "~=" and pin.version.count(".") > 1):
            try:
                version = Version(pin.version.removesuffix(".*"))
            except InvalidVersion:
                return None
            return version if len(version.release) > 1 else None
    return None
