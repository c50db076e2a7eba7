"""A place in the list of readers for a tracker that is not read yet."""

from generator.readers.base import FileGroup, Record

MAX_BYTES = 2_000_000_000


def recognises(file_name: str, head: bytes) -> bool:
    return False


def read(files: FileGroup) -> list[Record]:
    return []
