"""A Vega-Lite spec -> an image's bytes.

The renderer runs in a child process. Its JavaScript engine reserves many gigabytes of address space, and where that
is limited, as on a cluster's login node, it aborts the whole process with no exception to catch.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from generator.model.errors import ReportError

ImageFormat = Literal["png", "svg", "pdf"]

_RENDERER = Path(__file__).with_name("renderer.py")
_MEMORY_SIGNS = ("out of memory", "memoryerror", "failed to map segment", "cannot allocate memory")


def render_image(spec: Mapping[str, Any], image_format: ImageFormat) -> bytes:
    """The chart as a file's content. The spec must hold its data, as nothing is fetched. Raises `ReportError`."""
    command = [sys.executable, "-P", str(_RENDERER), image_format]  # -P: our modules shadow no library's
    try:
        child = subprocess.run(command, input=json.dumps(spec).encode(), capture_output=True, check=False)
    except OSError as error:
        raise ReportError(f"can't draw the image: its renderer didn't start ({error.strerror})") from None
    if child.returncode != 0:
        raise ReportError(f"can't draw the image: {_why_it_failed(child)}")
    return child.stdout


def _why_it_failed(child: subprocess.CompletedProcess[bytes]) -> str:
    complaint = child.stderr.decode(errors="replace").strip()
    if any(sign in complaint.lower() for sign in _MEMORY_SIGNS):
        remedy = "lift the limit with `ulimit -v unlimited`, or use another machine"
        return f"its renderer ran out of address space; {remedy}"
    was_killed = child.returncode < 0
    if was_killed or not complaint:
        return f"its renderer was stopped (status {child.returncode}); check the limits that `ulimit -a` shows"
    return complaint.splitlines()[-1]
