"""Jobs that resolve or install packages. They have the network, and run untrusted code."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rra.base.files import write_file
from rra.execution.engine import Engine, note_if_killed
from rra.execution.indexes.pages import File
from rra.execution.indexes.settings import conda_channel
from rra.execution.interpreter import Interpreter, own_interpreter, uv_program
from rra.execution.network import network_access, without_password
from rra.execution.sandboxes.job import Job, Mount

SETUP_LIMIT = 2 * 3600
INDEX_ERROR = "index error: "  # begins a line that is added to the log of a step that failed
_PASSED_ON = ("UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES")


def set_up(
    engine: Engine,
    argv: Sequence[str],
    log: Path,
    *,
    python: Interpreter,
    mounts: Sequence[Mount],
    env: Mapping[str, str] | None = None,
    is_dated: bool = False,
    files_of: Callable[[str], list[File]] | None = None,
    unpacked: Path | None = None,
) -> bool:
    """Whether the step succeeded. `is_dated`: it takes only releases up to some date.

    `files_of` gives each package's files, in place of the user's indexes alone. `unpacked` is used
    in place of the engine's package cache.
    """
    own, index = own_interpreter(), engine.index
    cache = Mount("packages", unpacked or engine.package_cache, writable=True)
    for mount in mounts:
        mount.host.mkdir(parents=True, exist_ok=True)
    access, files = network_access()
    settings = {
        "RRA_PYTHON": str(python.path),
        "RRA_TOOL_PYTHON": str(own.path),
        "RRA_UV": str(uv_program()),
        **_for_installers(engine, cache, access),
        **(env or {}),
    }
    index.is_dated, index.failures = is_dated, {}
    index.files_of = files_of or index.client.files
    with engine.scratch(on_host=True) as temporary:
        tools = [python.prefix, own.prefix, uv_program(), *files]
        job = Job(
            argv,
            temporary,
            settings,
            [*mounts, cache],
            tools,
            network=True,
            libraries=python.libraries,
        )
        status = engine.start(job, log, SETUP_LIMIT, watch=[log], on_host=True)
    if status and index.failures:
        with log.open("a") as file:
            file.write(f"\n{INDEX_ERROR}{[*index.failures.values()][-1]}\n")
    note_if_killed(log, status)
    return status == 0


def _for_installers(engine: Engine, cache: Mount, access: dict[str, str]) -> dict[str, str]:
    """uv and pip get our index and an empty cache, and read none of the machine's settings."""
    cached, address = engine.host_sandbox.inside(cache), engine.index.address
    if not (empty := cache.host / "settings" / "uv" / "uv.toml").exists():
        write_file(empty, "")  # uv reads only the first of the system's files
    unproxied = ",".join(
        filter(None, ("127.0.0.1", access.get("no_proxy", access.get("NO_PROXY"))))
    )
    return {
        **{name: without_password(value) for name, value in access.items()},
        **{name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)},
        **dict.fromkeys(("NO_PROXY", "no_proxy"), unproxied),
        **dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), f"{address}/simple"),
        "RRA_CONDA_MIRROR": f"{address}/conda",
        "RRA_CONDA_CHANNEL": without_password(conda_channel()),
        "XDG_CONFIG_DIRS": f"{cached}/settings",
        "PIP_CONFIG_FILE": os.devnull,
        "CACHE_ROOT": cached,
        "UV_CACHE_DIR": f"{cached}/uv",
        "PIP_CACHE_DIR": f"{cached}/pip",
        "UV_LINK_MODE": "copy",
        "UV_NO_GITHUB_FAST_PATH": "1",
        "UV_NO_PROGRESS": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "NO_COLOR": "1",
    }
