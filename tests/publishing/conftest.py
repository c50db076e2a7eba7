import pytest


@pytest.fixture
def no_picture(monkeypatch):
    """Drawing the picture is slow, so it is left to the tests that look at it."""
    monkeypatch.setattr("generator.card.draw_picture", lambda *arguments: b"picture")


@pytest.fixture
def model(tmp_path):
    """An empty folder for a model."""
    (tmp_path / "model").mkdir()
    return tmp_path / "model"
