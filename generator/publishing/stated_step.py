"""The step that the user stated for a card's weights, kept in the card for the next `card` command."""

import hashlib
import os
import re
from pathlib import Path

from generator.analysis.verdict import measured_at
from generator.formats.card.sections import END, START
from generator.model import words
from generator.model.errors import ReportError
from generator.model.report import Report
from generator.model.timeline import TICKS_PER_EPOCH
from generator.publishing.shipped import Stated

WEIGHTS_PATTERNS = ("*.safetensors", "*model*.bin", "*.gguf", "*.onnx", "*.h5", "*.msgpack")
# Weights can be too large to read whole, so their digest is of evenly spaced samples.
SAMPLE_COUNT = 256
SAMPLE_BYTES = 4096

_COMMENT = re.compile(r"<!-- trainer-report:stated (?P<unit>step|epoch)=(?P<place>\d+(?:\.\d+)?) (?P<digest>\w+) -->")
_SENTENCE = re.compile(r"in this repository are from \*\*(?P<unit>step|epoch) (?P<place>\d[\d,]*(?:\.\d+)?)\*\*")


def stated_comment(report: Report, folder: Path, step: int) -> str:
    """Return the comment that records a stated step, and the run and the weights that it was stated for."""
    place = f"step={step}" if report.progress.timeline.has_steps else f"epoch={step / TICKS_PER_EPOCH:f}"
    return f"<!-- trainer-report:stated {place} {_digest(report, folder)} -->\n"


def stated_earlier(readme: str, report: Report, folder: Path) -> Stated | None:
    """Return what the README's comment records. Raises ReportError if that was stated for other weights."""
    comment = _COMMENT.search(_our_section(readme))
    if comment is None:
        return None
    if comment["digest"] != _digest(report, folder):
        unit = comment["unit"]
        cause = f"its card was given --{unit} {float(comment['place']):.10g}, but for other weights or another run"
        raise ReportError(f"{folder}: {cause}; say which {unit} these are from with --{report.progress.timeline.unit}")
    return _as_stated(comment)


def described_earlier(readme: str, report: Report) -> Stated | None:
    """Return the step that a card without the comment describes, if the run is as it was when the card was written.

    The files would then give the same step again, so any other step was the user's.
    """
    section = _our_section(readme)
    sentence = _SENTENCE.search(section)
    timeline = report.progress.timeline
    if sentence is None or sentence["unit"] != timeline.unit:
        return None
    stated = _as_stated(sentence)
    step = stated.step if stated.step is not None else round((stated.epoch or 0) * TICKS_PER_EPOCH)
    end = re.escape(timeline.figure(report.progress.step))
    has_same_end = re.search(rf"(?:after|at {timeline.unit}) {end}\b(?![.,]\d)", section)
    has_same_figures = all(f"| {words.number(value)} |" in section for _, value in measured_at(report, step))
    return stated if has_same_end and has_same_figures else None


def _our_section(readme: str) -> str:
    return readme.rpartition(START)[2].partition(END)[0] if START in readme else ""


def _as_stated(found: re.Match[str]) -> Stated:
    place = float(found["place"].replace(",", ""))
    if found["unit"] == "step":
        return Stated(int(place), None, is_from_card=True)
    return Stated(None, place, is_from_card=True)


def _digest(report: Report, folder: Path) -> str:
    """Return a digest of the folder's weights, and of the run's first evaluation, which stays as the run goes on."""
    digest = hashlib.sha256()
    first_losses = report.log.run.history.series("eval_loss").values[:1]
    digest.update(" ".join(f"{loss:.2g}" for loss in first_losses).encode())
    for path in sorted({path for pattern in WEIGHTS_PATTERNS for path in folder.glob(pattern) if path.is_file()}):
        try:
            with path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                for offset in range(0, size, max(SAMPLE_BYTES, size // SAMPLE_COUNT)):
                    file.seek(offset)
                    digest.update(file.read(SAMPLE_BYTES))
        except OSError as error:
            raise ReportError(f"{path}: can't be read ({error.strerror}); check its permissions") from None
    return digest.hexdigest()[:12]
