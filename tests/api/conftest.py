from tests.card.conftest import model, no_image

__all__ = ["model", "no_image"]
