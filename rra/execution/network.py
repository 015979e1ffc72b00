"""What a job that may use the network must inherit to reach it."""

import os
import re
from pathlib import Path

_FILES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s@]+@", "", text)


def network_access() -> tuple[dict[str, str], list[Path]]:
    """Variables for proxies and certificates, and the files that they name."""
    names = [*_FILES, *_PROXIES, *map(str.lower, _PROXIES)]
    env = {name: os.environ[name] for name in names if os.environ.get(name)}
    files = [Path(part) for name in _FILES for part in env.get(name, "").split(os.pathsep) if part]
    return env, [path for path in files if path.is_absolute()]
