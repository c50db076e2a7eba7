"""A location's logs -> the accounts that they give."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from generator.model.errors import UnreadableError
from generator.readers import read_records
from generator.sources.joining.account import Account
from generator.sources.joining.resumes import chain_launches
from generator.sources.location import Location, Place
from generator.sources.paths import natural_order


@dataclass(frozen=True)
class LogReading:
    """The accounts, and why some of the location's own files could not be read."""

    accounts: list[Account]
    failures: dict[Path, str]


def read_logs(location: Location) -> LogReading:
    """The accounts in the location's logs and in the records that it borrows, the one written last at the end."""
    wanted = {*(Place(log) for log in location.logs), *location.borrowed}
    launches = []
    failures = {}
    for file in sorted({place.file for place in wanted}, key=natural_order):
        try:
            records = read_records(file)
        except UnreadableError as error:
            if file in location.logs:
                failures[file] = str(error)
            continue
        for number, record in enumerate(records):
            place = Place(file, number)
            if place in wanted or Place(file) in wanted or record.only_evaluated:
                launches.append(Account(record, (place,)))
    return LogReading(chain_launches(_in_order_of_running(launches)), failures)


def _in_order_of_running(launches: Iterable[Account]) -> list[Account]:
    """Files go by the time at which they begin. Those that don't say keep their order, but resumes come last."""
    launches_by_file: dict[Path, list[Account]] = {}
    for launch in launches:
        launches_by_file.setdefault(launch.places[0].file, []).append(launch)

    def beginning(file_launches: list[Account]) -> tuple[float, int]:
        first = file_launches[0]
        return first.record.start_time or 0, first.start()

    ordered = []
    for file_launches in sorted(launches_by_file.values(), key=beginning):
        ordered += file_launches
    return ordered
