"""Keep compiled templates in the user's cache.

Compiling takes 0.13 s of CPU for the guide and 0.16 s for the report; loading both takes 0.01 s.
A rebuild takes about 1 s. Jinja's FileSystemBytecodeCache would fail a build if the cache is full.
"""

import pickle
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from rra.base.files import digest, sha256_file, write_file
from rra.base.layout import user_cache


class Compiled(jinja2.BytecodeCache):
    """Jinja checks an entry against its template and Python. The name stands for the rest.

    `maker` is the file of the module that sets the environment's options and filters.
    """

    def __init__(self, maker: str) -> None:
        self._basis = [jinja2.__version__, sha256_file(Path(maker).resolve())]

    def _path(self, bucket: Bucket) -> Path:
        return user_cache() / "templates" / digest([*self._basis, bucket.key])[:32]

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            bucket.bytecode_from_string(self._path(bucket).read_bytes())

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            write_file(self._path(bucket), bucket.bytecode_to_string())
