"""The images of tools' results. A transcript names their files, which lie beside it."""

import base64
from pathlib import Path

from pydantic import Field

from rra.base.record import Record

PIXELS_A_TOKEN = 750  # Anthropic's rule of thumb


class Image(Record):
    file: str = Field(pattern=r"^[\w-]+\.(png|jpg)$")
    pixels: int

    @property
    def media_type(self) -> str:
        return "image/png" if self.file.endswith(".png") else "image/jpeg"

    def encoded(self, folder: Path) -> str:
        return base64.b64encode((folder / self.file).read_bytes()).decode()

    def url(self, folder: Path) -> str:
        return f"data:{self.media_type};base64,{self.encoded(folder)}"


def image_at(path: Path) -> Image:
    import PIL.Image

    with PIL.Image.open(path, formats=("PNG", "JPEG")) as opened:
        return Image(file=path.name, pixels=opened.width * opened.height)
