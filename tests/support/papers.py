"""Small PDFs and images, to make papers of."""

import base64
import ctypes
import io
from collections.abc import Iterable
from pathlib import Path

import pypdfium2
import pypdfium2.raw as pdfium
from PIL import Image

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def drawn(
    path: Path,
    texts: Iterable[tuple[float, float, str]],
    rules: Iterable[float] = (),
    invisible: bool = False,
) -> Path:
    """A one-page PDF that draws each text at its x and y, in the order given, and rules at y."""
    with pypdfium2.PdfDocument.new() as pdf:
        page = pdf.new_page(600, 800)
        for x, y, text in texts:
            thing = pdfium.FPDFPageObj_NewTextObj(pdf, b"Helvetica", 10)
            wide = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
            pdfium.FPDFText_SetText(thing, ctypes.cast(wide, pdfium.FPDF_WIDESTRING))
            pdfium.FPDFPageObj_Transform(thing, 1, 0, 0, 1, x, 800 - y)
            if invisible:
                pdfium.FPDFTextObj_SetTextRenderMode(thing, pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
            pdfium.FPDFPage_InsertObject(page, thing)
        for y in rules:
            rule = pdfium.FPDFPageObj_CreateNewRect(95, 800 - y, 200, 0.4)
            pdfium.FPDFPath_SetDrawMode(rule, pdfium.FPDF_FILLMODE_WINDING, False)
            pdfium.FPDFPage_InsertObject(page, rule)
        page.gen_content()
        pdf.save(path)
    return path


def image(colour, form="PNG", size=(40, 30), mode="RGB"):
    Image.new(mode, size, colour).save(out := io.BytesIO(), form)
    return out.getvalue()


def embedded(data, kind="png"):
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))
