"""Packages that no import shows to be missing, or that are not the ones the code needs."""

import ast
import posixpath
import re
from collections.abc import Iterator

from rra.base.requirements import name_of
from rra.checks.code.sources import needed_by
from rra.checks.dependencies.declared import DeclaredPackages
from rra.codebase.python.nodes import callee
from rra.environment.facts import brought_by, table
from rra.environment.names import providers
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_CONTRIB = re.compile(r"cv2\.(?:ximgproc|xfeatures2d|optflow|xphoto|saliency|bgsegm|img_hash|face)")
_BARE_IMAGE = re.compile(r"(?im)^FROM\s+(?:python|ubuntu|debian|nvidia/cuda|pytorch/pytorch)\b")
_MAY_BRING_GL = re.compile(r"(?i)libgl|mesa|ffmpeg|(?:lib|python3?-)opencv|headless|xvfb|\.sh\b")


def backends(declared: DeclaredPackages) -> Iterator[Finding]:
    has = declared.names | declared.in_words | set(brought_by(declared.names))
    for function, packages in table("backends").items():
        pattern = rf".*\.{function}" if function.islower() else rf"torch\..*\.{function}"
        for module, call in declared.context.calls(pattern) if has.isdisjoint(packages) else ():
            message = f"{callee(call)}() loads {packages[0]}, which is not declared."
            severity: Severity = "note" if module.conditions(call) else "warning"
            fix = f"Declare {packages[0]}."
            yield module.finding(call, "undeclared-dependency", severity, message, fix)
            break


def wrong_packages(declared: DeclaredPackages) -> Iterator[Finding]:
    context = declared.context
    imported = {each.top for module in context.modules for each in needed_by(module)}
    for file in declared.files:
        names = [name_of(line) for line in file.requirements if "@" not in line]
        for name, right in table("namesakes").items():
            if name in names and name in imported and name_of(right) not in declared.names:
                texts = f"{context.prose}\n{context.code.text(file.path)}"
                severity: Severity = (
                    "note" if re.search(rf"(?i)git\S+/{name}\b", texts) else "warning"
                )
                message = f"The index's {name} is another project than code means by that name."
                fix = f"Declare {right}."
                yield declared.finding(file.path, name, "wrong-package", severity, message, fix)
        opencvs = list(dict.fromkeys(name for name in names if name in providers("cv2")))
        for name in opencvs[1:2]:
            message = f"{' and '.join(opencvs)} each install cv2, and overwrite one another."
            yield declared.finding(
                file.path, name, "wrong-package", "warning", message, "Keep one."
            )


def plain_opencv(declared: DeclaredPackages) -> Iterator[Finding]:
    opencvs = [name for name in providers("cv2") if name in declared.names]
    from_conda = any("opencv" in line for file in declared.files for line in file.conda)
    if not opencvs or from_conda or any("contrib" in name for name in opencvs):
        return
    for module in (each for each in declared.context.modules if "cv2" in each.text):
        for node in [n for n in module.all(ast.Attribute) if _CONTRIB.fullmatch(module.name(n))][
            :1
        ]:
            severity: Severity = "error" if module.surely_runs(node) else "warning"
            message = f"cv2.{node.attr} is not part of {opencvs[0]}."
            fix = "Declare opencv-contrib-python instead."
            yield module.finding(node, "wrong-package", severity, message, fix)


def system_libraries(declared: DeclaredPackages) -> Iterator[Finding]:
    """Only a Dockerfile says what the system has. Without one, it is a note."""
    context = declared.context
    needy = [name for name in ("opencv-python", "opencv-contrib-python") if name in declared.names]
    if not needy or _MAY_BRING_GL.search(context.shell):
        return
    fix = f"Declare {needy[0]}-headless, or have libgl1 and libglib2.0-0 installed."
    dockerfiles = [p for p in context.paths if posixpath.basename(p).startswith("Dockerfile")]
    for path in dockerfiles:
        if base := _BARE_IMAGE.search(text := context.code.text(path)):
            line = text.count("\n", 0, base.end()) + 1
            message = f"{needy[0]} loads libGL, which this image lacks, so `import cv2` fails."
            yield finding("system-library", "warning", path, line, message, fix)
    is_imported = any(each.top == "cv2" for m in context.modules for each in needed_by(m))
    is_needless = is_imported and not any(context.calls(r"cv2\.imshow"))
    files = [each.path for each in declared.files if needy[0] in map(name_of, each.requirements)]
    if files and is_needless and not dockerfiles and not context.says("(?i)libgl"):
        message = f"{needy[0]} loads libGL, which servers often lack, and the code opens no window."
        yield declared.finding(files[0], needy[0], "system-library", "note", message, fix)
