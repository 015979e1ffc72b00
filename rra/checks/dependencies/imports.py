"""What the code imports, against what it declares and what it holds."""

import posixpath
import re
from collections.abc import Iterator

from rra.base.requirements import name_of
from rra.base.units import listed
from rra.checks.code.context import CheckContext
from rra.checks.code.notebooks import is_from_colab
from rra.checks.code.sources import is_ignored, missing, missing_sources, needed_by
from rra.checks.dependencies.declared import DeclaredPackages
from rra.codebase.dependencies.packaging_files import package_names
from rra.codebase.python.imports import Import
from rra.environment.facts import brought_by, named, table
from rra.environment.names import is_known, is_standard, meant, providers
from rra.environment.wants import candidates
from rra.records.checked import finding
from rra.records.results import Finding, Severity

# An unknown name is lost source or an undeclared package. Its words tell which is likelier.
_HOMEMADE = re.compile(
    r"(?i)(?:^|_)(?:utils?|utilities|helpers?|models?|data|datasets?|(?:data)?loaders?|configs?"
    r"|common|lib|src|my|train\w*|layers|loss\w*|networks?|nets?|modules|tools|core|functions"
    r"|(?:pre)?process\w*|eval\w*|metrics|params|settings|constants|options|args|main|custom"
    r"|private|local|features?|splits?|experiments?|baselines?|plots?|plotting|optim|solvers?|methods?"
    r"|analysis|simulat\w+|sampl\w+|encoders?|augment\w*|transforms|paths|stats|ours?)(?:_|$)"
)
_PUBLISHED = re.compile(
    r"(?i)^(?:py|torch|tf_|tensorflow_|jax|scikit|keras_|mm|dm_|gym|open)|_(?:py)?torch$|py$"
)
_COMPILED = re.compile(r"\.(?:cpp|c|cu|f90|i|ipynb|pyd)$")
_EXTENSION = re.compile(r"""(?:Extension|add_module)\(\s*(?:name\s*=\s*)?["']?(\w+)""")


def _is_package(module: str) -> bool:
    return bool(providers(module)) or module in named("modules")


def _is_homemade(module: str) -> bool:
    return bool(_HOMEMADE.search(module)) and not _is_package(module)


def _is_given(imported: Import) -> bool:
    """By Python, by a notebook's kernel, or by Colab, which has a check of its own."""
    is_kernels = imported.top == "IPython" and imported.path.endswith((".ipynb", ".qmd"))
    is_pythons = is_standard(imported.top) or imported.top in named("given")
    return is_pythons or is_kernels or is_from_colab(imported)


def _own_names(context: CheckContext) -> set[str]:
    """What the code may give besides its .py files: folders, links, and what it compiles."""
    code = context.code
    names = {_COMPILED.sub("", posixpath.basename(path)) for path in (*code.tree, *context.folders)}
    for path in (path for path in code.tree if path.endswith(("setup.py", "CMakeLists.txt"))):
        names.update(_EXTENSION.findall(code.text(path)))
    projects = (
        *context.view.names,
        *package_names(code),
        *map(posixpath.basename, context.submodules),
    )
    return names | {name.lower().replace("-", "_") for name in projects}


def _outside(context: CheckContext) -> list[Import]:
    """For each module that the code does not hold, the import that is surest to run."""
    own = _own_names(context)

    def is_own(each: Import) -> bool:
        homes = context.graph.homes(each.top)
        if not _is_package(each.top):  # code can put any folder on sys.path
            return bool(homes) or not own.isdisjoint((each.top, each.top.lower()))
        is_vendored = any(f"{home}/setup.py" in context.code.tree for home in homes)
        return is_vendored or any(h in (".", "src") or each.path.startswith(f"{h}/") for h in homes)

    def doubt(each: Import) -> tuple[bool, ...]:
        is_idle = each.path not in context.reached
        return each.optional, is_idle, not each.always, each.path.endswith(".ipynb")

    modules = (each for each in context.modules if posixpath.basename(each.path) != "setup.py")
    found: dict[str, Import] = {}
    for each in sorted((each for module in modules for each in needed_by(module)), key=doubt):
        if each.top and each.top not in found and not _is_given(each) and not is_own(each):
            found[each.top] = each
    return list(found.values())


def _is_named(module: str, names: set[str]) -> bool:
    if not names.isdisjoint([*candidates(module), re.sub("^sk", "scikit-", module)]):
        return True
    # open_clip is open-clip-torch, and mmcv is mmcv-full.
    plain = re.sub("[-_.]", "", module.lower())
    is_loose = not providers(module) and not _HOMEMADE.fullmatch(module) and len(plain) > 2
    return is_loose and any(plain in name.replace("-", "") for name in names)


def unmet_imports(declared: DeclaredPackages) -> Iterator[Finding]:
    context = declared.context

    def may_be_installed(top: str) -> bool:
        return _is_package(top) or is_standard(top) or name_of(top) in declared.in_files

    yield from missing_sources(context, may_be_installed)
    outside = _outside(context)
    unmet = [each for each in outside if not _is_named(each.top, declared.names)]
    said = [e for e in unmet if _is_named(e.top, declared.in_words) and not _is_homemade(e.top)]
    brought = brought_by(declared.names | {name for each in said for name in candidates(each.top)})
    for each in unmet:
        if is_ignored(context, each.top) and not _is_package(each.top):
            yield missing(context, each, each.top)
        elif each in said:
            continue
        elif _is_package(each.top) or (_PUBLISHED.search(each.top) and not _is_homemade(each.top)):
            yield _undeclared(declared, each, brought)
        else:
            yield from _unknown(declared, each, [other.top for other in outside])
    if said:
        names = listed(sorted(each.top for each in said))
        message = f"Only the README's words ask for {names}, and no installer reads those."
        fix = "List each in a dependency file, with the version that gave the paper's numbers."
        yield finding("undeclared-dependency", "note", said[0].path, said[0].line, message, fix)


def _unknown(declared: DeclaredPackages, each: Import, imported: list[str]) -> Iterator[Finding]:
    context, top = declared.context, each.top
    is_linked = re.search(
        rf"(?i)git(?:hub|lab)\.com/[\w.-]+/[\w.-]*{re.escape(top)}", context.prose
    )
    if context.submodules or (is_linked and not _is_homemade(top)):
        return
    # A declared package that no import accounts for may give a module of any name.
    rare = (name for name in declared.in_files if not is_known(name))
    has_spare = any(not any(_is_named(module, {name}) for module in imported) for name in rare)
    severity: Severity = "note" if has_spare or each.optional else "warning"
    cache = context.code.raw / posixpath.dirname(each.path) / "__pycache__"
    is_lost = _is_homemade(top) or any(cache.glob(f"{top}.*pyc"))
    if is_lost:
        severity = "error" if each.always else "warning"
    # Own modules have names of several words, or give functions. flask_cors extends a package.
    is_likely = "_" in top or any(name.islower() for name in each.names)
    is_lost |= is_likely and top.islower() and not any(map(_is_package, top.split("_")))
    code = "source-missing" if is_lost else "undeclared-dependency"
    message = f"{top} is imported, but it is not in the repository, and nothing declares it."
    fix = f"If it is yours, commit {top}.py. If it is a package, declare it."
    yield finding(code, severity, each.path, each.line, message, fix)


def _undeclared(declared: DeclaredPackages, each: Import, brought: dict[str, str]) -> Finding:
    known = providers(each.top)
    origin = next((brought[name] for name in candidates(each.top) if name in brought), None)
    file = next(iter([*(each.path for each in declared.files), *declared.lists]), None)
    severity: Severity = "note"
    if origin:
        message = f"{each.top} is not declared, and comes only along with {origin}."
    elif each.optional:
        message = f"{each.top} is imported on some paths, but not declared."
    else:
        message = f"{each.top} is imported, but not declared."
        is_sure = each.always and file and known and not _may_come_along(declared, known)
        severity = "error" if is_sure else "warning"
    fix = "Declare the package that gives it, with its version or its address."
    if known:
        package = known[0].removesuffix("-headless")
        fix = f"Add {package} to {file or 'a requirements.txt'}, with its version."
    return finding("undeclared-dependency", severity, each.path, each.line, message, fix)


def _may_come_along(declared: DeclaredPackages, packages: list[str]) -> bool:
    """A package of which nothing is known may bring any of those that packages often bring."""
    brings = table("brings")
    lines = (line for file in declared.files for line in (*file.requirements, *file.conda))
    has_unknown = any(meant(name_of(line)) not in {*brings, "pip"} for line in lines)
    return "setuptools" in packages or (
        has_unknown and not brought_by(brings).keys().isdisjoint(packages)
    )
