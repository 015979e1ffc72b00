"""Where another machine can get this rra. It is on no index, so its name alone is never given."""

import json
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from urllib.parse import quote, urlsplit

from rra.base.errors import RraError

# No quote, brace or space, so an address stays text in YAML, in a GitHub expression and in a shell.
_HOST = r"[A-Za-z0-9][\w.-]*(?::\d+)?"
_PATH = r"/[\w.~%+@/-]+"
_ADDRESS = re.compile(
    rf"git\+(?:(?:https?|git)://|ssh://(?:git@)?){_HOST}{_PATH}(?:#subdirectory=[\w.%/-]+)?"
    rf"|https://{_HOST}{_PATH}\.(?:whl|zip|tar\.gz)(?:#sha256=[0-9a-f]{{64}})?",
    re.ASCII,
)


def installed_from() -> str | None:
    """The git address and commit that the installer noted (PEP 610). Never a local path."""
    with suppress(PackageNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        noted = json.loads(distribution("rra").read_text("direct_url.json") or "")
        url, commit = urlsplit(noted["url"]), noted["vcs_info"]["commit_id"]
        # Any other user name, and a query, may be a token.
        user = "git@" if (url.scheme, url.username) == ("ssh", "git") else ""
        host, path = url.netloc.rpartition("@")[2], quote(url.path, safe="/%+")
        address = f"{noted['vcs_info']['vcs']}+{url.scheme}://{user}{host}{path}@{commit}"
        if folder := noted.get("subdirectory"):
            address += f"#subdirectory={quote(folder)}"
        return address if _ADDRESS.fullmatch(address) else None
    return None


def checked_address(given: str) -> str:
    """A refusal does not repeat it, since it may hold a token."""
    if _ADDRESS.fullmatch(given):
        return given
    if re.match(r"[\w+]+://(?!git@)[^/]*@", given):
        raise RraError(
            "--rra-source holds a user name or a password, and the workflow is published.",
            hint="Leave them out. For a private address, set the secret RRA_SOURCE, and write "
            "secrets in place of vars in the workflow.",
        )
    raise RraError(
        "--rra-source is not an address from which a workflow can install rra.",
        hint="Give git+https://HOST/PATH@COMMIT, or the https address of a wheel.",
    )
