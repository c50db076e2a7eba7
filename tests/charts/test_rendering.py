import subprocess
import sys

import pytest

from generator import ReportError
from generator.charts.rendering import render_image

SPEC = {"title": "Größe", "mark": "point", "data": {"values": [{"x": 1}]}}


@pytest.mark.parametrize(("image_format", "sign"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", "Größe".encode())])
def test_a_spec_becomes_an_image(image_format, sign):
    assert sign in render_image(SPEC, image_format)


def test_a_spec_that_the_renderer_rejects_gives_one_line():
    with pytest.raises(ReportError, match=r"\Acan't draw the image: .*conversion failed.*\Z"):
        render_image({"mark": "no such mark"}, "svg")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
def test_a_limit_on_address_space_gives_a_message_and_no_stack_trace(tmp_path):
    program = f"""
from generator import ReportError
from generator.charts.rendering import render_image
try:
    render_image({SPEC!r}, "png")
except ReportError as error:
    print(error)
"""
    limited = ["bash", "-c", 'ulimit -v 3000000 -c 0 && exec "$@"', "bash", sys.executable, "-c", program]
    done = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "ulimit -v unlimited" in done.stdout


@pytest.mark.parametrize("image_format", ["png", "svg"])
def test_a_character_that_xml_forbids_is_drawn_as_an_escape(image_format):
    def image(name):
        legend = {"color": {"field": "run", "type": "nominal"}}
        return render_image(
            {**SPEC, "title": name, "data": {"values": [{"run": name}]}, "encoding": legend}, image_format
        )

    assert image("a\x1bb\uffff") == image(r"a\x1bb\uffff")


def test_a_crash_is_not_blamed_on_a_limit(monkeypatch):
    crash = subprocess.CompletedProcess([], -6, b"", b"thread panicked:\nno such font\nstack")
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: crash)
    with pytest.raises(ReportError, match=r"its renderer crashed: thread panicked: no such font\Z"):
        render_image(SPEC, "svg")
