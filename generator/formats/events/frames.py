"""An event file's bytes -> the messages that pass their checksums.

The file is a sequence of frames: a 64-bit length, its checksum, an `Event` message of that length, and its checksum.
"""

import os
import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np
from google_crc32c import value as crc32c

HEADER_BYTES = 12
FOOTER_BYTES = 4
BATCH_BYTES = 32_768  # several hundred scalars

_HEADER = struct.Struct("<QI")
_POSSIBLE_HEADER = re.compile(rb"(?=(?!\0{4}).{4}\0{4}.{4})", re.DOTALL)  # with a length from 1 byte to 4 GB
_MASK_DELTA = 0xA282EAD8


def message_batches(file: BinaryIO) -> Iterator[list[bytes] | None]:
    """Yield the intact messages, a few at a time, and None in place of each damaged stretch.

    Images can make a file far larger than its scalars, so it is never read whole. A last frame that is incomplete is
    no damage: the file may be growing.
    """
    size = os.fstat(file.fileno()).st_size
    position = 0
    while len(header := _read_at(file, position, HEADER_BYTES)) == HEADER_BYTES:
        length = _message_length(header)
        if length is None:
            yield None
            position = _next_header(file, position + 1)
            continue
        frame_bytes = HEADER_BYTES + length + FOOTER_BYTES
        if position + frame_bytes > size:
            return
        block = _read_at(file, position, max(frame_bytes, BATCH_BYTES))
        messages, ends = _whole_frames(block)
        if not messages:
            return
        first = 0
        for damaged in _failed_checksums(block, messages, ends):
            yield messages[first:damaged]
            yield None
            first = damaged + 1
        yield messages[first:]
        position += ends[-1] + FOOTER_BYTES


def _read_at(file: BinaryIO, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)


def _masked(checksums: Any) -> Any:
    """Rotate and shift a CRC-32C, or an array of them, as TensorFlow does before storing it."""
    return (((checksums >> 15) | (checksums << 17)) + _MASK_DELTA) & 0xFFFFFFFF


@lru_cache(maxsize=1024)  # a file has few lengths of message
def _message_length(header: bytes) -> int | None:
    """Return the length that a frame's header gives, or None if the header fails its checksum."""
    length, checksum = _HEADER.unpack(header)
    if _masked(crc32c(header[:-FOOTER_BYTES])) != checksum:
        return None
    return int(length)


def _next_header(file: BinaryIO, position: int) -> int:
    """Find the first intact header from this position on, or else the end of the file."""
    while len(block := _read_at(file, position, BATCH_BYTES)) >= HEADER_BYTES:
        for match in _POSSIBLE_HEADER.finditer(block):
            if _message_length(block[match.start() : match.start() + HEADER_BYTES]) is not None:
                return position + match.start()
        position += len(block) - HEADER_BYTES + 1
    return position + len(block)


def _whole_frames(block: bytes) -> tuple[list[bytes], list[int]]:
    """Return the block's messages and where each ends, up to the first frame that is cut off or has a bad header."""
    messages = []
    ends = []
    last_end = len(block) - FOOTER_BYTES
    position = 0
    while (start := position + HEADER_BYTES) <= last_end:
        length = _message_length(block[position:start])
        if length is None or (end := start + length) > last_end:
            break
        messages.append(block[start:end])
        ends.append(end)
        position = end + FOOTER_BYTES
    return messages, ends


def _failed_checksums(block: bytes, messages: list[bytes], ends: list[int]) -> list[int]:
    """Return the indexes of the messages that don't match the checksum stored after them."""
    computed = np.fromiter(map(crc32c, messages), np.uint32, len(messages))
    number_at_each_byte = np.ndarray(len(block) - FOOTER_BYTES + 1, "<u4", block, strides=(1,))
    failed: list[int] = np.flatnonzero(_masked(computed) != number_at_each_byte[ends]).tolist()
    return failed
