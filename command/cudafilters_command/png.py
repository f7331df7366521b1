"""The chunks of a PNG that OpenImageIO does not keep, such as those that say how its codes look."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PIXELS = (b"IHDR", b"IDAT", b"IEND")
LOOK = (b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI", b"sRGB", b"iCCP", b"pHYs")
WORDS = (b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"tIME")

Chunks = list[tuple[bytes, bytes]]


def chunks_of(path: Path) -> Iterator[tuple[bytes, bytes]]:
    data = path.read_bytes()
    at = len(SIGNATURE) if data.startswith(SIGNATURE) else len(data)
    while at + 12 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        yield kind, data[at + 8 : at + 8 + size]
        at += size + 12


def profile_chunk(profile: bytes) -> tuple[bytes, bytes]:
    return b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)


def write_chunks(draft: Path, own: Chunks, added: Chunks) -> None:
    """The added ones follow the header."""
    with draft.open("wb") as file:
        file.write(SIGNATURE)
        for kind, data in [own[0], *added, *own[1:]]:
            file.write(struct.pack(">I", len(data)) + kind + data)
            file.write(struct.pack(">I", zlib.crc32(data, zlib.crc32(kind))))
