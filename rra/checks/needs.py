"""What a study needs besides its code and its packages, and which of its files were not read."""

import ast
import re
from collections.abc import Iterator

from rra.base.files import is_lfs_pointer
from rra.checks.code.context import CheckContext
from rra.checks.code.devices import CUDA_ONLY, gpu_uses, required_gpus
from rra.codebase.filenames import is_code
from rra.codebase.python.nodes import argument, callee, string
from rra.records.checked import Need, NeedKind

_Sign = tuple[str, int | None, str]  # a file, a line, and what it shows

_MOST_OF_A_KIND = 5
_STARTS_GPUS = r"\btorchrun\b|\bdeepspeed +-|--gres[= ]gpu|--gpus\b|CUDA_VISIBLE_DEVICES=\W?[\d$]"
_FETCHES = {
    "from Hugging Face": r".*\.from_pretrained|huggingface_hub\.\w*download|transformers\.pipeline"
    r"|(?:datasets|evaluate)\.load(?:_dataset|_metric)?|vllm\.LLM"
    r"|sentence_transformers\.(?:SentenceTransformer|CrossEncoder)",
    "a library's data": r"torch_geometric\.datasets\.(?!Fake|Karate)[A-Z]\w+|ogb\..*Dataset"
    r"|dgl\.data\.\w+Dataset|sklearn\.datasets\.fetch_\w+|openml\..*get_\w+|ucimlrepo\.fetch\w+"
    r"|tensorflow_datasets\.load|.*keras\.datasets\..*load_data|(?:nltk|kagglehub)\.\w*download"
    r"|seaborn\.load_dataset",
    "a library's weights": r"torch\.hub\.\w*load\w*|.*\.(?:load_state_dict_from_url|load_url)"
    r"|clip\.load|lpips\.LPIPS|tiktoken\.\w*encoding\w*",
    "from the web": r"(?:gdown|wget)\.\w*download\w*|.*\.(?:urlretrieve|urlopen|download_url)"
    r"|requests\.get|pooch\.retrieve|.*\.download_and_extract_archive|.*keras\.utils\.get_file",
}
_FETCHING_COMMAND = (
    r"\b(?:wget|curl) .*(?:https?|ftp)://(?!\S*(?:conda|install|get-pip|\.whl))"
    r"|\bgdown +\S|\b(?:hf|huggingface-cli|kaggle \w+) download\b|\bdownload\.file\("
)
_DATA_HOSTS = re.compile(
    r"(?:drive\.google|pan\.baidu|dropbox|kaggle|figshare|onedrive\.live|\w+\.box)\.com"
    r"|(?:zenodo|physionet|image-net)\.org/(?!badge)|osf\.io|1drv\.ms"
)
_BY_HAND = re.compile(
    r"(?i)\b(?:download|obtain|request|place|put)\b[^.\n]{0,80}"
    r"\b(?:data|datasets?|checkpoints?|weights)\b"
    r"|\b(?:data|datasets?|checkpoints?|weights)\b[^.\n]{0,60}\b(?:can|must|should) be downloaded"
)
_SECRET = re.compile(r"[A-Z][A-Z\d_]*_(?:API_?KEY|ACCESS_KEY|SECRET|SECRET_KEY|TOKEN)|API_KEY")
_SERVICES = (
    r"(?:openai|anthropic|cohere|together|groq|mistralai)\.[A-Z][\w.]*|litellm\.a?completion"
    r"|google\.(?:generativeai\.configure|genai\.Client)|huggingface_hub\.login"
)
_FROM_GIT = re.compile(
    r"""(?:\bgit\+|\bgit *= *["'])(?:\w+://)(?:[^/@\s]*@)?([\w.-]+/[\w./-]+)"""
    r"""|\binstall_git(?:hub|lab)\(\s*["']([\w./-]+)"""
    r"|(?:\binstall |@ *|^)https://(git(?:hub|lab)\.com/[\w.-]+/[\w.-]+)/(?:-/)?archive/"
)
_DECLARES = re.compile(
    r"(?i)\.(?:toml|lock|in|cfg|ya?ml|r|rmd|def)$|(?:req|env|dep)[^/]*\.txt$"
    r"|(?:^|/)(?:setup\.py|pipfile|dockerfile[^/]*)$"
)


def needs_of(context: CheckContext) -> Iterator[Need]:
    """For each kind, the first few different signs of it."""
    kinds: dict[NeedKind, Iterator[_Sign]] = {
        "gpu": _gpus(context),
        "download": _downloads(context),
        "data": _data(context),
        "key": _keys(context),
        "git": _git_packages(context),
    }
    for kind, signs in kinds.items():
        found: dict[str, Need] = {}
        for path, line, what in signs:
            found.setdefault(what, Need(kind=kind, what=what, path=path, line=line))
            if len(found) == _MOST_OF_A_KIND:
                break
        yield from found.values()


def unread_files(context: CheckContext) -> list[str]:
    """Copied libraries, code in another language, and Python that is too large or broken."""
    read = {module.path for module in context.modules if module.is_read and module.text}
    read |= {*context.scripts, *context.overflow} - context.unparsed
    paths = (path for path in context.paths if is_code(path) and path not in read)
    return list(context.libraries) + [
        path
        for path in paths
        if not path.lower().endswith("makefile")
        and (context.code.raw / path).lstat().st_size
        and not (context.code.raw / path).is_symlink()
    ]


def _in_lines(
    context: CheckContext, paths: list[str], pattern: str | re.Pattern[str]
) -> Iterator[tuple[str, int, re.Match[str]]]:
    search = re.compile(pattern).finditer
    for path in paths:
        for number, line in enumerate(context.code.text(path).split("\n"), 1):
            for found in search(line):
                if path in context.readmes or not re.match(r"\s*#(?!SBATCH)", line):
                    yield path, number, found


def _gpus(context: CheckContext) -> Iterator[_Sign]:
    if signs := list(_required_gpus(context)):
        yield from signs
        return
    for module in context.modules:
        for node in [*gpu_uses(module), *module.calls(r"torch\.cuda\.\w+")][:1]:
            yield module.path, node.lineno, "the code can use one, and may run without"


def _required_gpus(context: CheckContext) -> Iterator[_Sign]:
    for module in context.modules:
        for node in required_gpus(module)[:1]:
            yield module.path, node.lineno, "CUDA, with no other way"
        for name in module.imported.values():
            if found := CUDA_ONLY.match(name):
                yield module.path, None, f"{found[0]}, which is for CUDA"
    for path, line, _ in _in_lines(context, [*context.readmes, *context.scripts], _STARTS_GPUS):
        yield path, line, "a command that asks for one"


def _downloads(context: CheckContext) -> Iterator[_Sign]:
    for source, pattern in _FETCHES.items():
        for module, call in context.calls(pattern):
            yield module.path, call.lineno, source
    for module in context.modules:
        for keyword in module.all(ast.keyword):
            is_on = getattr(keyword.value, "value", None) is True
            if is_on and keyword.arg in ("download", "pretrained"):
                what = "data" if keyword.arg == "download" else "weights"
                yield module.path, keyword.lineno, f"a library's {what}"
        for call in module.calls(r"pandas\.read_\w+|numpy\.(?:loadtxt|genfromtxt)"):
            given = argument(call, 0)
            if given and re.match("https?://", string(module.value(given) or given) or ""):
                yield module.path, call.lineno, "from the web"
    others = [m.path for m in context.modules if m.notebook]
    others += filter(context.code.is_r, context.paths)
    paths = [*context.scripts, *context.readmes, *others]
    for path, line, _ in _in_lines(context, paths, _FETCHING_COMMAND):
        yield path, line, "from the web"


def _data(context: CheckContext) -> Iterator[_Sign]:
    for path, line, host in _in_lines(context, context.readmes, _DATA_HOSTS):
        yield path, line, f"files at {host[0].rstrip('/')}"
    for path, line, said in _in_lines(context, context.readmes, _BY_HAND):
        if "automatic" not in said.string.lower():
            yield path, line, "files that the reader is told to fetch"
    yield from _absent_files(context)
    for path in context.paths:
        if path.endswith(".dvc"):
            yield path, None, "files kept by DVC"
    if "filter=lfs" in context.code.text(".gitattributes"):
        pointers = (path for path in context.paths if is_lfs_pointer(context.code.raw / path))
        if pointer := next(pointers, None):
            yield pointer, None, "files kept by Git LFS"


def _absent_files(context: CheckContext) -> Iterator[_Sign]:
    """Those that are read from a folder of data which is not shipped."""
    shipped = {each.rpartition("/")[2] for each in context.folders}
    for module, call in context.calls(r"open|pandas\.read_\w+|numpy\.load\w*|.*\.loadmat"):
        given, mode = argument(call, 0), string(argument(call, 1, "mode")) or "r"
        path = (given and string(module.value(given) or given)) or ""
        folder = re.match(r"(?i)(?:\.\.?/)*(data\w*)/", path)
        is_read = callee(call) != "open" or mode.startswith("r")
        if folder and is_read and folder[1] not in shipped:
            yield module.path, call.lineno, f"files in {folder[1]}/, which is not shipped"


def _keys(context: CheckContext) -> Iterator[_Sign]:
    for module in context.modules:
        for node in module.all(ast.Constant):
            parent = module.parent(node)
            is_read = isinstance(parent, ast.Subscript) or callee(parent) in ("get", "getenv")
            if is_read and _SECRET.fullmatch(name := string(node) or ""):
                yield module.path, node.lineno, name
    for module, call in context.calls(_SERVICES):
        yield module.path, call.lineno, f"for {module.name(call.func).partition('.')[0]}"
    paths = [*context.readmes, *context.scripts]
    for path, line, found in _in_lines(context, paths, rf"\b({_SECRET.pattern})="):
        yield path, line, found[1]
    for path, line, _ in _in_lines(context, paths, r"\b(?:huggingface-cli|hf auth) login"):
        yield path, line, "for huggingface_hub"


def _git_packages(context: CheckContext) -> Iterator[_Sign]:
    declaring = [path for path in context.paths if _DECLARES.search(path)]
    notebooks = [module.path for module in context.modules if module.notebook]
    paths = [*declaring, *context.readmes, *context.scripts, *notebooks]
    for path, line, found in _in_lines(context, paths, _FROM_GIT):
        name = (found[1] or found[2] or found[3]).removesuffix(".git")
        if name.rpartition("/")[2].lower() not in context.view.names:
            yield path, line, name
    for folder in context.submodules:
        yield ".gitmodules", None, f"the submodule {folder}"
