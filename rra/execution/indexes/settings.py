"""The user's package indexes, from uv's or pip's variables and files."""

import configparser
import os
import re
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from rra.base.errors import RraError
from rra.base.files import read_text
from rra.execution.network import without_password

_YES = ("1", "true", "yes", "on")
_OF_UV = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")


@dataclass(frozen=True)
class Index:
    url: str  # with no password. Empty for uv's own default
    login: tuple[str, str] | None = field(default=None, repr=False)
    is_flat: bool = False  # one list of files, as for --find-links
    is_extra: bool = False


@dataclass(frozen=True)
class IndexSettings:
    indexes: tuple[Index, ...]  # in order of priority
    merges: bool  # as pip does. uv takes a package from the first index that has it
    certificates: str | None = None
    client_certificate: str | None = None
    insecure_hosts: tuple[str, ...] = ()
    offline: bool = False


def index_at(address: str, *, name: str = "", base: Path = Path(), **kind: bool) -> Index:
    """`name` is that of UV_INDEX_<NAME>_PASSWORD. A relative path starts at `base`."""
    if address and "://" not in address:
        address = (base / Path(address).expanduser()).resolve().as_uri()
    parts, prefix = urlsplit(address), f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', name.upper())}_"
    user = os.environ.get(f"{prefix}USERNAME") or unquote(parts.username or "")
    password = os.environ.get(f"{prefix}PASSWORD") or unquote(parts.password or "")
    return Index(without_password(address), (user, password) if user or password else None, **kind)


def conda_channel() -> str:
    return os.environ.get("RRA_CONDA_CHANNEL") or "conda-forge"


def _config_folders() -> tuple[list[Path], Path]:
    """The system's, most important first, and the user's."""
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return [*map(Path, system)], Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _uv_files() -> list[Path]:
    """Most important first."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen)]
    system, own = _config_folders()
    shared = [f for top in (*system, Path("/etc")) if os.path.isfile(f := top / "uv/uv.toml")]
    return [] if _is_on(os.environ.get("UV_NO_CONFIG")) else [own / "uv/uv.toml", *shared[:1]]


def _pip_files() -> list[Path]:
    """Least important first."""
    chosen, (system, own) = os.environ.get("PIP_CONFIG_FILE", ""), _config_folders()
    if chosen == os.devnull:
        return []
    mac = "Library/Application Support/pip"
    folders = [*(top / "pip" for top in system), Path("/etc"), Path("/", mac)]
    if not os.path.isfile(chosen):
        folders += [Path.home() / ".pip", Path.home() / mac, own / "pip"]
    return [*(top / "pip.conf" for top in (*folders, Path(sys.prefix))), Path(chosen)]


def _readable(paths: list[Path]) -> list[Path]:
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]


def files_with_passwords() -> list[Path]:
    """A sandbox must hide these, even where they lie in /etc."""
    netrc = _readable([Path(os.environ.get("NETRC", ""))])
    settings = _readable([*_uv_files(), *_pip_files()])
    held = [path for path in settings if without_password(text := read_text(path)) != text]
    return [path.resolve() for path in (*netrc, *held)]


def _is_on(value: object) -> bool:
    return str(value).lower() in _YES


def _unreadable(path: Path) -> RraError:
    """The parser's own message would quote the line, and so perhaps a password."""
    return RraError(f"{path} is not valid, so your package indexes are unknown.", hint="Fix it.")


def _pip_options() -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in _readable(_pip_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(path))
        except configparser.Error:
            raise _unreadable(path) from None
        for name in filter(parser.has_section, sections):
            sections[name] |= {key.replace("_", "-"): value for key, value in parser.items(name)}
    variables = {
        name[4:].lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.startswith("PIP_") and value
    }
    return sections["global"] | sections["install"] | variables


def _of_pip(options: dict[str, str]) -> list[Index]:
    extra = [index_at(url, is_extra=True) for url in options.get("extra-index-url", "").split()]
    listed = [index_at(options.get("index-url", "")), *extra]
    flat = [index_at(url, is_flat=True) for url in options.get("find-links", "").split()]
    return flat if _is_on(options.get("no-index")) else [*listed, *flat]


def _uv_layers() -> list[tuple[dict[str, Any], Path]]:
    """The variables, then each file, as tables of uv.toml with the folder for relative paths."""
    named = [(url, False) for url in os.environ.get("UV_INDEX", "").split()]
    named += [(url, True) for url in os.environ.get("UV_DEFAULT_INDEX", "").split()]
    pairs = ((re.findall(r"^(?:([\w.-]+)=)?(.*)", url)[0], default) for url, default in named)
    variables = {
        "index": [{"name": name, "url": url, "default": default} for (name, url), default in pairs],
        "index-url": os.environ.get("UV_INDEX_URL"),
        "extra-index-url": os.environ.get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": [*filter(None, os.environ.get("UV_FIND_LINKS", "").split(","))],
        "allow-insecure-host": os.environ.get("UV_INSECURE_HOST", "").split(),
    }
    for key in ("index-strategy", "native-tls", "system-certs", "offline"):
        variables[key] = os.environ.get(f"UV_{key.upper().replace('-', '_')}")
    layers = [(variables, Path())]
    for path in _readable(_uv_files()):
        try:
            table = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError:
            raise _unreadable(path) from None
        layers += [(table.get("pip", {}), path.parent), (table, path.parent)]
    return layers


def _of_uv(layers: list[tuple[dict[str, Any], Path]]) -> list[Index]:
    """Empty if they name none."""
    extra, defaults, flat = list[Index](), list[Index](), list[Index]()
    for table, base in layers:
        for each in (each for each in table.get("index", ()) if not each.get("explicit")):
            is_default, is_flat = bool(each.get("default")), each.get("format") == "flat"
            named = {"name": each.get("name", ""), "base": base, "is_flat": is_flat}
            index = index_at(each.get("url", ""), **named, is_extra=not is_default)
            (defaults if is_default else extra).append(index)
        defaults += [index_at(url, base=base) for url in [table.get("index-url")] if url]
        extra += [index_at(u, base=base, is_extra=True) for u in table.get("extra-index-url", ())]
        flat += [index_at(u, base=base, is_flat=True) for u in table.get("find-links", ())]
    if any(table.get("no-index") for table, _ in layers):
        return flat
    return [*extra, *(defaults or [Index("")])[:1], *flat] if extra or defaults or flat else []


def read_settings() -> IndexSettings:
    """One tool's indexes are taken: uv's if it names any, but PIP_INDEX_URL before uv's files."""
    layers, pip = _uv_layers(), _pip_options()

    def uv(key: str) -> Any:
        return next((table[key] for table, _ in layers if table.get(key)), None)

    prefers_pip = os.environ.get("PIP_INDEX_URL") and not any(map(os.environ.get, _OF_UV))
    indexes = [] if prefers_pip else _of_uv(layers)
    bundles = [*map(os.environ.get, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")), pip.get("cert")]
    bundles.append(os.environ.get("SSL_CERT_DIR"))
    if _is_on(uv("native-tls")) or _is_on(uv("system-certs")):
        import ssl

        bundles.append(ssl.get_default_verify_paths().cafile)
    hosts = [*(uv("allow-insecure-host") or ()), *pip.get("trusted-host", "").split()]
    return IndexSettings(
        indexes=tuple(indexes or _of_pip(pip)),
        merges=not indexes or str(uv("index-strategy")).startswith("unsafe"),
        certificates=next((each for each in bundles if each and os.path.exists(each)), None),
        client_certificate=os.environ.get("SSL_CLIENT_CERT") or pip.get("client-cert"),
        insecure_hosts=tuple(host.rpartition("://")[2].rstrip("/") for host in hosts),
        offline=_is_on(uv("offline")),
    )
