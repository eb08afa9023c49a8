import pytest

from railgrind.agents.training import loop


@pytest.fixture(autouse=True)
def undrawn_curves(request, monkeypatch):
    """Drawing takes longer than a short run does, so only a test that asks for it draws."""
    if "drawn_curves" not in request.fixturenames:
        monkeypatch.setattr(loop, "draw_curves", lambda *_: None)


@pytest.fixture
def drawn_curves():
    """Leaves the drawing of curves.png as it is."""
