"""TensorBoard event files, read without TensorFlow or TensorBoard."""

from pathlib import Path

from generator.formats.record import Format, Record

MAX_EVENTS_BYTES = 2_000_000_000

_VERSION_MARK = b"brain.Event"
_FIRST_EVENT_BYTES = 64


def _recognises(file_name: str, head: bytes) -> bool:
    return "tfevents" in file_name or _VERSION_MARK in head[:_FIRST_EVENT_BYTES]


def _read(path: Path) -> list[Record]:
    from generator.formats.events.launches import records_of
    from generator.formats.events.scalars import read_scalars

    return records_of(read_scalars(path), path.parent.name)


FORMAT = Format("events", ("*tfevents*",), _recognises, MAX_EVENTS_BYTES, _read)
