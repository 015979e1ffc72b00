"""What a job that may use the network must inherit to reach it."""

import os
import re
from pathlib import Path

_FILES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_INDEXES = (
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_INDEX_STRATEGY",
    "UV_NATIVE_TLS",
    "UV_HTTP_TIMEOUT",
    "UV_HTTP_RETRIES",
    "UV_OFFLINE",
    "RRA_CONDA_CHANNEL",
)


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s@]+@", "", text)


def network_access(*, packages: bool) -> tuple[dict[str, str], list[Path]]:
    """Variables, and the files that they name. Index settings go to set-up jobs only."""
    names = [*_FILES, *_PROXIES, *map(str.lower, _PROXIES), *(_INDEXES if packages else ())]
    env = {name: os.environ[name] for name in names if os.environ.get(name)}
    if packages and os.environ.get("PIP_INDEX_URL") and "UV_INDEX_URL" not in env:
        env.setdefault("UV_DEFAULT_INDEX", os.environ["PIP_INDEX_URL"])
    files = [Path(part) for name in _FILES for part in env.get(name, "").split(os.pathsep) if part]
    return env, [path for path in files if path.is_absolute()]
