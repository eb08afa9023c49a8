import pytest

from railgrind import Course


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    """Load a course from a file of this name and text."""
    return lambda name, text, **options: Course.load(write(name, text), **options)
