"""Decode the scalars and texts in a TensorBoard event file, with protobuf alone."""

import os
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError
from google_crc32c import value as crc32c

from generator.model.errors import UnreadableError
from generator.model.series import Floats, Steps
from generator.readers.rows import check_key_count

# TensorFlow's number for a tensor's type -> how one packed value of it is laid out.
_PACKED_TYPES = {1: struct.Struct("<f"), 2: struct.Struct("<d")}


@dataclass(frozen=True)
class Scalars:
    """Four parallel arrays, with an entry for each scalar. `tag_numbers` are places in `tags`."""

    tags: list[str]
    tag_numbers: Steps
    steps: Steps
    values: Floats
    wall_times: Floats

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, part: slice) -> "Scalars":
        return Scalars(self.tags, self.tag_numbers[part], self.steps[part], self.values[part], self.wall_times[part])

    def tag_at(self, place: int) -> str:
        return self.tags[int(self.tag_numbers[place])]

    def places_of(self, tag: str) -> Steps:
        """Return the places of the scalars with this tag."""
        if tag not in self.tags:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.tag_numbers == self.tags.index(tag))


class EventFile(NamedTuple):
    """What one file holds. `texts` has the last text under each tag.

    `last_damage` counts the scalars before the last damaged part, if there is one.
    """

    scalars: Scalars
    texts: dict[str, bytes]
    start_time: float | None
    last_damage: int | None


def read_scalars(path: Path) -> EventFile:
    """Read all that is complete and intact in the file, which may be growing and so end in mid-frame."""
    contents = _Contents()
    with path.open("rb") as file:
        for messages in _message_batches(file):
            if messages is None:
                contents.note_damage()
            elif messages:
                contents.add(messages)
    scalars = contents.scalars()
    if contents.last_damage is not None and not len(scalars):
        raise UnreadableError("not a TensorBoard event file, or too damaged to read; copy it again")
    return EventFile(scalars, contents.texts, contents.start_time, contents.last_damage)


class _Contents:
    """Gathers the scalars and texts of one file's events."""

    def __init__(self) -> None:
        self.texts: dict[str, bytes] = {}
        self.start_time: float | None = None
        self.last_damage: int | None = None
        self._numbers_by_tag: dict[bytes, int] = {}
        self._tag_numbers: list[int] = []
        self._steps: list[int] = []
        self._values: list[float] = []
        self._wall_times: list[float] = []

    def note_damage(self) -> None:
        self.last_damage = len(self._steps)

    def add(self, messages: list[bytes]) -> None:
        if self._add_plain_scalars(messages):
            return
        for message in messages:
            try:
                self._add_event(_CLASSES["Event"].FromString(message))
            except DecodeError:
                self.note_damage()

    def _add_plain_scalars(self, messages: list[bytes]) -> bool:
        """Take all messages at once if each is one scalar with a time and a step. Return whether that was so."""
        try:
            events = _CLASSES["JoinedEvents"].FromString(b"".join(messages))
            values = _CLASSES["JoinedSummaries"].FromString(b"".join(events.summaries[:])).values
        except DecodeError:
            return False
        columns = (events.wall_times, events.steps, events.summaries, values.tags, values.numbers)
        if any(len(column) != len(messages) for column in columns):
            return False
        # A slice is quicker to go through than protobuf's own list.
        tags = values.tags[:]
        for tag in dict.fromkeys(tags):
            self._number_of(tag)
        self._tag_numbers += map(self._numbers_by_tag.__getitem__, tags)
        self._steps += events.steps[:]
        self._values += values.numbers[:]
        self._wall_times += events.wall_times[:]
        return True

    def _add_event(self, event: Any) -> None:
        if self.start_time is None and not self._steps:
            self.start_time = event.wall_time or None
        for entry in event.summary.value[:]:
            value = entry.simple_value
            if not value and not entry.HasField("simple_value"):
                if entry.tensor.string_val:
                    self.texts[entry.tag.decode(errors="replace")] = entry.tensor.string_val[0]
                value = _lone_number(entry.tensor)
                if value is None:
                    continue
            self._tag_numbers.append(self._number_of(entry.tag))
            self._steps.append(event.step)
            self._values.append(value)
            self._wall_times.append(event.wall_time)

    def _number_of(self, tag: bytes) -> int:
        if tag not in self._numbers_by_tag:
            self._numbers_by_tag[tag] = len(self._numbers_by_tag)
            check_key_count(len(self._numbers_by_tag))
        return self._numbers_by_tag[tag]

    def scalars(self) -> Scalars:
        return Scalars(
            tags=[tag.decode(errors="replace") for tag in self._numbers_by_tag],
            tag_numbers=np.array(self._tag_numbers, dtype=np.int64),
            steps=np.array(self._steps, dtype=np.int64).clip(-1, np.iinfo(np.int64).max // 2),
            values=np.array(self._values, dtype=np.float64),
            wall_times=np.array(self._wall_times, dtype=np.float64),
        )


def _lone_number(tensor: Any) -> float | None:
    """Return the value of a tensor that holds just one, which is how TensorFlow 2 writes a scalar."""
    listed = tensor.float_val or tensor.double_val
    if len(listed) == 1:
        return float(listed[0])
    layout = _PACKED_TYPES.get(tensor.dtype)
    if layout is None or len(tensor.tensor_content) != layout.size:
        return None
    return float(layout.unpack(tensor.tensor_content)[0])


# The file is a sequence of frames: a 64-bit length, its checksum, an `Event` message of that length, and its checksum.


HEADER_BYTES = 12
FOOTER_BYTES = 4
BATCH_BYTES = 32_768  # several hundred scalars

_HEADER = struct.Struct("<QI")
_POSSIBLE_HEADER = re.compile(rb"(?=(?!\0{4}).{4}\0{4}.{4})", re.DOTALL)  # with a length from 1 byte to 4 GB
_MASK_DELTA = 0xA282EAD8


def _message_batches(file: BinaryIO) -> Iterator[list[bytes] | None]:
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


# The fields of the `Event` message that hold scalars and text


def message_classes(package: str, messages: Mapping[str, Mapping[str, tuple[int, str]]]) -> Any:
    """Declare protobuf messages. Each field has a number and a type, such as `int64`, `repeated bytes` or `Tensor`.

    Generated classes work with only some versions of protobuf, and clash with those of TensorFlow or W&B, which may be
    loaded beside this package. The classes made here stay outside the default pool, and skip all other fields.
    """
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto2")
    for message_name, fields in messages.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declaration) in fields.items():
            is_repeated, _, type_name = declaration.rpartition(" ")
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if is_repeated else field.LABEL_OPTIONAL
            if type_name in messages:
                field.type_name = f".{package}.{type_name}"
            else:
                field.type = getattr(field, f"TYPE_{type_name.upper()}")
    classes = message_factory.GetMessages([file])  # protobuf 3 keeps all of these in one pool, hence the package
    return {name: classes[f"{package}.{name}"] for name in messages}


_CLASSES = message_classes(
    "events",
    {
        # As in TensorBoard's event.proto, summary.proto and tensor.proto.
        "Event": {"wall_time": (1, "double"), "step": (2, "int64"), "summary": (5, "Summary")},
        "Summary": {"value": (1, "repeated Value")},
        "Value": {"tag": (1, "bytes"), "simple_value": (2, "float"), "tensor": (8, "Tensor")},
        "Tensor": {
            "dtype": (1, "int32"),
            "tensor_content": (4, "bytes"),
            "float_val": (5, "repeated float"),
            "double_val": (6, "repeated double"),
            "string_val": (8, "repeated bytes"),
        },
        # The same bytes, declared another way. Protobuf reads messages that are joined end to end as one, in which
        # each repeated field has the values of them all. So these give a column for each field in a single call.
        "JoinedEvents": {
            "wall_times": (1, "repeated double"),
            "steps": (2, "repeated int64"),
            "summaries": (5, "repeated bytes"),
        },
        "JoinedSummaries": {"values": (1, "JoinedValues")},
        "JoinedValues": {"tags": (1, "repeated bytes"), "numbers": (2, "repeated float")},
    },
)
