"""Paths and addresses that are right only on the authors' machine."""

import ast
import re
from collections.abc import Iterator
from urllib.parse import unquote

from rra.checks.code.context import CheckContext
from rra.codebase.filenames import R_SUFFIXES
from rra.codebase.python.access import accesses, is_checked
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, string
from rra.records.checked import finding
from rra.records.results import Finding, Severity

# A quoted address of one file in a repository, whose name is the group `a` or `b`.
OWN_URL = (
    r"""(?P<quote>["'])https?://(?:raw\.githubusercontent\.com/[\w.-]+/(?P<a>[\w.-]+)"""
    r"""|(?:www\.)?git(?:hub|lab)\.com/[\w.-]+/(?P<b>[\w.-]+)(?:/-)?/(?:raw|blob))"""
    r"""/(?:refs/heads/)?[\w.-]+/(?P<path>[^"'?]+)(?:\?raw=\w+)?(?P=quote)"""
)
_MOUNTS = (
    r"home\d*|Users|Volumes|mnt\w*|media|scratch\w*|data\w*|content|root|workspace|work|storage\w*"
    r"|nfs\w*|nas\w*|gpfs\w*|lustre\w*|cluster|projects?|checkpoints?|private|export|srv|raid\w*"
    r"|[sh][sd]d\w*|disk\w*|share[ds]?|global|users?|afs|net|kaggle|local|cephfs|fsx|vol\w*|opt"
)
_MACHINE = (
    rf"(?:/(?:{_MOUNTS})/[\w.]|[A-Za-z]:(?:\\+|/)[\w.-]+[\\/.]"
    r"|~/(?:Desktop|Documents|Downloads|Dropbox)/)"
)
_EXCUSED = re.compile(r"(?i)path[/_-]to|your|/xxx|\.\.\.|<\w|^/opt/(?:conda|ml|homebrew|local)")
_ON_ALL = re.compile(r"/(?:tmp|dev|proc|sys|etc|usr|bin|var|run|lib\w*)(?:/|$)|~/\.")
_DATA_FILE = re.compile(r"(?:/[\w.-]+){3,}\.(?:csv|tsv|np[yz]|pkl|pth?|ckpt|h5|mat|parquet)")
_FIX = "Use a path relative to the code, or take it from a flag or an environment variable."
_STRING_METHODS = ("startswith", "endswith", "replace", "split", "strip", "lstrip", "print")


def authors_paths(context: CheckContext) -> Iterator[Finding]:
    """A folder that the documented container has is on every reader's machine."""
    pattern = r"(?m)^(?:WORKDIR|VOLUME|COPY +\S+) +\W*?(/\w+)|(?:-v|--volume)[ =]\S+?:(/\w+)"
    tops = re.findall(pattern, f"{context.shell}\n{context.prose}")
    mounted = tuple(f"{''.join(top)}/" for top in tops)
    return (each for module in context.modules for each in absolute_paths(module, mounted))


def absolute_paths(module: Module, mounted: tuple[str, ...] = ()) -> Iterator[Finding]:
    opened = [each for each in accesses(module) if not is_checked(module, each.call)]
    seen = set()
    for node in module.all(ast.Constant):
        text = string(node) or ""
        if not re.match(r"/\w|[A-Za-z]:[\\/]|~/", text) or "\n" in text or text in seen:
            continue
        if f"{text}/".startswith(mounted) or _ON_ALL.match(text):
            continue
        uses = [each for each in opened if each.path.startswith(text)]
        # Whatever is opened is a path. Elsewhere `/a/b` may as well be a key or part of a URL.
        is_opened = any(text[0] != "~" or not each.writes for each in uses)
        is_path = is_opened or re.match(_MACHINE, text) or _DATA_FILE.fullmatch(text)
        if not is_path or not _starts_a_path(module, node) or (_EXCUSED.search(text) and not uses):
            continue
        if re.search("(?i)colab|kaggle|host|getuser|platform", module.guards(node)):
            continue
        seen.add(text)
        severity: Severity = "error" if any(module.surely_runs(u.call) for u in uses) else "warning"
        yield module.finding(node, "absolute-path", severity, _message(text), _FIX)


def _message(path: str) -> str:
    return f"{path[:120]} is a path on the authors' machine."


def _starts_a_path(module: Module, node: ast.expr) -> bool:
    """Not the tail of `root + "/data/x"`, a docstring, a help text, or a string to compare with."""
    parent = module.parent(node)
    while isinstance(parent, ast.JoinedStr | ast.BinOp) or (
        isinstance(parent, ast.Attribute) and parent.attr == "format"
    ):
        if isinstance(parent, ast.Attribute):
            parent = module.parent(parent) or parent
        elif node is not (parent.values[0] if isinstance(parent, ast.JoinedStr) else parent.left):
            return False
        assert isinstance(parent, ast.expr)
        node, parent = parent, module.parent(parent)
    if isinstance(parent, ast.keyword):
        return parent.arg not in ("help", "metavar", "description")
    if isinstance(parent, ast.Call):
        is_fallback = callee(parent) in ("get", "getenv") and argument(parent, 1) is node
        asks = callee(parent) in ("exists", "isdir", "isfile", "mount", "route")
        return not (is_fallback or asks or callee(parent) in _STRING_METHODS)
    return not isinstance(parent, ast.Expr | ast.Compare | ast.AugAssign | ast.Subscript)


def paths_in_scripts(context: CheckContext) -> Iterator[Finding]:
    """In shell and R scripts, and in configs."""
    configs = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".gin", *R_SUFFIXES)
    paths = [
        path
        for path in context.paths
        if path.endswith(configs) or re.search(r"(?i)(?:conf|setting|option|param).*\.json$", path)
    ]
    for path in [*context.scripts, *paths]:
        text, seen = context.code.text(path), set()
        if re.search(r"(?m)^(?:dependencies|services):", text):  # conda's prefix; a container's own
            continue
        for number, line in context.lines(path) if re.search(_MACHINE, text) else ():
            found = re.search(rf"""(?:^|[\s=(,\[])["']?({_MACHINE}[^\s"',)\]]*)""", line)
            is_idle = re.match(r"\s*(?:echo|printf)\b|.*\b(?:docker|singularity|apptainer)\b", line)
            if found and not is_idle and not _EXCUSED.search(found[1]) and found[1] not in seen:
                seen.add(found[1])
                yield finding("absolute-path", "warning", path, number, _message(found[1]), _FIX)


def own_urls(context: CheckContext) -> Iterator[Finding]:
    for module in context.modules:
        for node in module.all(ast.Constant) if "://" in module.text else ():
            url = re.fullmatch(OWN_URL, f'"{string(node)}"')
            if not url or re.search("/[0-9a-f]{40}/", url[0]):
                continue
            path, is_ours = (
                unquote(url["path"]),
                (url["a"] or url["b"]).lower() in context.view.names,
            )
            # A copy may lie in a folder of any name, so what the README calls it counts too.
            named = re.escape(url[0].split("/")[3] + "/" + (url["a"] or url["b"]))
            if path in context.code.tree and (is_ours or context.says(named)):
                yield module.finding(
                    node,
                    "own-url",
                    "warning",
                    f"This downloads the repository's own {path} from a branch, which can move.",
                    "Read the local file, so that a run uses the version that it came with.",
                )
