"""An event file -> its scalars and texts, in the order written."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from generator.formats.events.frames import message_batches
from generator.formats.events.messages import Event, JoinedEvents, JoinedSummaries
from generator.formats.vocabulary import check_key_count
from generator.model.errors import UnreadableError
from generator.model.series import Floats, Steps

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
        """Where the scalars with this tag stand."""
        if tag not in self.tags:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.tag_numbers == self.tags.index(tag))


@dataclass(frozen=True)
class EventFile:
    """`texts` has the last text under each tag. `last_damage` counts the scalars before the last damage, if any."""

    scalars: Scalars
    texts: dict[str, bytes]
    start_time: float | None
    last_damage: int | None


def read_scalars(path: Path) -> EventFile:
    """Read all that is complete and intact in the file, which may be growing and so end in mid-frame."""
    contents = _Contents()
    with path.open("rb") as file:
        for messages in message_batches(file):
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
                self._add_event(Event.FromString(message))
            except DecodeError:
                self.note_damage()

    def _add_plain_scalars(self, messages: list[bytes]) -> bool:
        """Take all the messages at once if each is one scalar with a time and a step, as nearly all are. Says if so."""
        try:
            events = JoinedEvents.FromString(b"".join(messages))
            values = JoinedSummaries.FromString(b"".join(events.summaries[:])).values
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
    """The value of a tensor that holds just one, which is how TensorFlow 2 writes a scalar."""
    listed = tensor.float_val or tensor.double_val
    if len(listed) == 1:
        return float(listed[0])
    layout = _PACKED_TYPES.get(tensor.dtype)
    if layout is None or len(tensor.tensor_content) != layout.size:
        return None
    return float(layout.unpack(tensor.tensor_content)[0])
