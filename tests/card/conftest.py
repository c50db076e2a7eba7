import pytest


@pytest.fixture
def no_image(monkeypatch):
    """Drawing the image is slow, so it is left to the tests that look at it."""
    monkeypatch.setattr("generator.card.draw_image", lambda *arguments: b"image")


@pytest.fixture
def model(tmp_path):
    """An empty folder for a model."""
    (tmp_path / "model").mkdir()
    return tmp_path / "model"
