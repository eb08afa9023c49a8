"""The README's example runs, and the manual's links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_example_finishes_a_lap(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.startswith("finished in ")


def test_the_page_on_extending_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert capsys.readouterr().out.startswith("1.0 1.0 ")


def test_a_level_runs_with_a_games_numbers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "your-own-course.md").read_text(encoding="utf-8")
    part = page.partition("## A level from Blender")[2]
    *files, example = re.findall(r"```(?:obj|toml|python)\n(.*?)```", part, re.DOTALL)
    for name, text in zip(("level.obj", "park.toml", "roblox.toml"), files, strict=True):
        Path(name).write_text(text, encoding="utf-8")
    exec(example, {})
    assert capsys.readouterr().out == "6.4 studs, 120 studs/s, grind\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
