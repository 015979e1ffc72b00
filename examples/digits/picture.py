import struct
import zlib

import numpy as np


def save_png(path, weights, zoom=12):
    """Grey is zero, and white and black are the largest weights of each sign."""
    grey = 127.5 * (1 + weights / abs(weights).max())
    pixels = np.kron(grey, np.ones((zoom, zoom))).astype(np.uint8)
    header = struct.pack(">2I5B", pixels.shape[1], pixels.shape[0], 8, 0, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for chunk in (b"IHDR" + header, b"IDAT" + rows, b"IEND"):
            file.write(struct.pack(">I", len(chunk) - 4) + chunk)
            file.write(struct.pack(">I", zlib.crc32(chunk)))
