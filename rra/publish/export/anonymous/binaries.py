"""Search a file that cannot be rewritten: as it is, inside its archives, and as a PDF."""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import IO

from rra.artifact.archives import Read, Unpacking
from rra.publish.export.anonymous.finder import Finder, Hit, Sureness
from rra.publish.export.anonymous.folding import fold

_PIECE, _OVERLAP = 2**22, 2**10
_LARGEST_PDF = 2**28
_ACCENTED = re.compile(rb"[\xc3-\xc5\xcc][\x80-\xbf]")  # Latin letters and marks in UTF-8
_ENCODINGS = ("utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le", "gb18030", "cp932")


@dataclass(frozen=True)
class Searched:
    hits: list[Hit]
    unread: str | None  # why it was not searched to its end


def search(finder: Finder, file: IO[bytes]) -> Searched:
    hits: dict[str, Hit] = {}
    unpacking = Unpacking(file)

    def take(name: str, read: Read) -> None:
        try:
            found = [*finder.find(name), *_in_stream(finder, read)]
        except ValueError as error:
            unpacking.unread[(name,)], found = str(error), []
        hits.update((hit.text, hit) for hit in found if hit.sureness > Sureness.FAINT)

    for member, read in unpacking.parts():
        take("/".join(member), read)
    file.seek(0)
    take("", file.read)  # an archive too, for its comments and its owners' names
    return Searched(list(hits.values()), next(iter(unpacking.unread.values()), None))


def _in_stream(finder: Finder, read: Read) -> Iterator[Hit]:
    piece = read(_PIECE)
    if b"%PDF-" in piece[:1024]:
        piece += read(_LARGEST_PDF)
        yield from _in_pdf(finder, piece)
    elif piece.startswith(b"\x89PNG"):
        for packed in re.finditer(rb"(?s)[zi]TXt[^\0]+\0.{1,100}?(?=x[\x01\x5e\x9c\xda])", piece):
            yield from _in_bytes(finder, _inflated(piece, packed.end()))
    last = b""
    while piece:
        yield from _in_bytes(finder, last + piece)
        last, piece = piece[-_OVERLAP:], read(_PIECE)


def _in_bytes(finder: Finder, content: bytes) -> list[Hit]:
    """Wide characters lose their zeros, and a name's own letters become UTF-8."""
    for word in finder.accented:
        forms = {unicodedata.normalize(form, word) for form in ("NFC", "NFD")}
        for spelt, encoding in ((spelt, each) for spelt in forms for each in _ENCODINGS):
            with suppress(UnicodeError):
                content = content.replace(spelt.encode(encoding), fold(word).encode())
    has_own_script = any(not fold(word).isascii() for word in finder.accented)
    content = _ACCENTED.sub(lambda found: fold(found[0].decode()).encode(), content)
    text = content.replace(b"\0", b"").decode("utf-8" if has_own_script else "latin-1", "replace")
    # Among many random bytes, some spell a short name in some mix of cases.
    hits = finder.find(text, is_binary=True)
    return [h for h in hits if h.kind != "name" or len(h.text) > 7 or _is_as_written(h.text)]


def _is_as_written(name: str) -> bool:
    return name.istitle() or name.islower() or not name.isascii()


def _inflated(content: bytes, start: int) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(memoryview(content)[start : start + _PIECE], _PIECE)
    return b""


def _in_pdf(finder: Finder, content: bytes) -> Iterator[Hit]:
    """Its pages' text, its metadata, and the packed objects that hold its links."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            yield from finder.find("\n".join(document.get_metadata_dict().values()))
            for page in document:
                text = page.get_textpage().get_text_range()
                yield from finder.find(re.sub("[\xa8\xb4`\u02c6-\u02dd\ufffe\x02]", "", text))
    except pypdfium2.PdfiumError:
        raise ValueError("it is a PDF that cannot be opened") from None
    for stream in re.finditer(
        rb"(?s)/(?:ObjStm|Metadata|EmbeddedFile).{0,300}?stream\r?\n", content
    ):
        yield from _in_bytes(finder, _inflated(content, stream.end()))
