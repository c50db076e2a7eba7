import pytest

from generator.site.assets import cached
from tests.runs import write


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    folder.mkdir()
    monkeypatch.setattr("generator.site.assets.user_cache_path", lambda *_, **__: folder)
    return folder


def cut(files, size):
    for file in files:
        file.write_bytes(file.read_bytes()[:size])


def test_a_whole_file_is_not_made_again(cache_folder):
    cached("script.js", lambda: b"first")
    assert cached("script.js", lambda: b"second") == b"first"


@pytest.mark.parametrize("size", [0, 5, -1])
def test_a_cut_file_is_made_again_and_then_kept(cache_folder, size):
    cached("script.js", lambda: b"first")
    cut(cache_folder.iterdir(), size)
    assert cached("script.js", lambda: b"second") == b"second"
    assert cached("script.js", lambda: b"third") == b"second"


def test_cut_templates_are_compiled_again(cache_folder, build, tmp_path, monkeypatch):
    monkeypatch.setattr("generator.site.assets._vega_runtime", lambda: b"")  # it takes seconds to make
    write(tmp_path / "runs")
    page = build().read()
    compiled = list(cache_folder.glob("__jinja2_*"))
    assert compiled
    for size in (30, 200):  # within the checksum of the source, and within the code
        cut(compiled, size)
        assert build().read() == page
