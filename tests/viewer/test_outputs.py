"""No command loses a file of the user's, and each may write its own output again."""

import csv
import os
from pathlib import Path
from xml.etree import ElementTree

import imageio_ffmpeg
import pytest
from matplotlib.figure import Figure
from PIL import Image
from rig import RAIL_GRIND, variant

import railgrind
from railgrind.cli.main import main
from railgrind.common.files.outputs import check_output
from railgrind.viewer.plots.pictures import COURSE_PLOT, LAP_PLOT, PICTURE_SUFFIXES, save_picture

DRIVER = railgrind.scripted_policy(RAIL_GRIND)
LOG = "time,x,y,z,yaw\n" + "".join(f"{k / 10},{k / 10},0,0.5,0\n" for k in range(40))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rails").mkdir()
    for name, text in {
        "rail.csv": "x,y,z\n0,0,5\n5,0,5\n",
        "rails/one.csv": "x,y,z\n0,0,5\n5,0,5\n",
        "course.toml": 'ground = false\n[[rails]]\nfile = "rail.csv"\n',
        "game.toml": "jump.speed = 5\n",
        "mine.py": "",
        "match.csv": LOG,
        "match.svg": LOG,
    }.items():
        Path(name).write_text(text)
    Path("link.csv").symlink_to("rail.csv")
    os.link("rail.csv", "twin.csv")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*.*") if path.suffix != ".pyc"}


def run(words):
    with pytest.raises(SystemExit) as stopped:
        main(words.split())
    return stopped.value.code


def assert_refused(words, cause, capsys):
    before = files()
    assert run(words) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert files() == before


@pytest.mark.parametrize(
    "words",
    [
        "plot --course rail.csv --csv rail.csv",
        "plot --course rail.csv --csv rails/../link.csv",
        "plot --course rail.csv --csv twin.csv",
        "plot --course course.toml --csv rail.csv",
        "plot --course rails --csv rails/one.csv",
        "plot --config game.toml --csv game.toml",
        "plot --import mine.py --csv mine.py",
        "plot policy.onnx --csv policy.onnx",
        "play --course course.toml --save course.toml",
        "audit match.svg --plot match.svg",
    ],
)
def test_not_even_force_replaces_an_input(words, capsys):
    Path("policy.onnx").write_bytes(railgrind.load_policy(RAIL_GRIND).model)
    assert_refused(f"{words} --force", "is an input", capsys)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("plot --course course.toml", "lap.png"),
        ("plot --course course.toml --csv match.csv", "match.csv"),
        ("check course.toml --plot mine.pdf", "mine.pdf"),
        ("audit match.csv --plot mine.svg", "mine.svg"),
        ("watch --course course.toml --seconds 0.1 --video mine.mp4", "mine.mp4"),
        ("watch --course course.toml --seconds 0.1 --video mine.gif", "mine.gif"),
    ],
)
def test_a_users_file_goes_only_by_force_and_an_output_is_written_again(words, name, capsys):
    if name.endswith(PICTURE_SUFFIXES):
        Figure().savefig(name)
    else:
        Path(name).write_text(LOG)
    assert_refused(words, "--force", capsys)
    assert run(f"{words} --force") == 0
    first = Path(name).stat().st_ino
    assert run(words) == 0
    assert Path(name).stat().st_ino != first
    if name.endswith((".mp4", ".gif")):
        assert imageio_ffmpeg.count_frames_and_secs(name)[0] >= 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plot --out lap.png --csv ./lap.png --force", "both the picture and the table"),
        ("plot --csv rails --force", "no plain file"),
        ("play --save game.toml", "--force"),
        ("train --out match.csv", "no folder"),
    ],
)
def test_other_places_that_cannot_take_an_output(words, cause, capsys):
    assert_refused(words, cause, capsys)


@pytest.mark.parametrize("suffix", PICTURE_SUFFIXES)
def test_a_picture_is_known_as_its_own_kind_until_it_is_edited(suffix):
    path = Path(f"plot{suffix}")
    save_picture(path, LAP_PLOT, Figure((1, 1)))
    if suffix == ".svg":
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
    elif suffix != ".pdf":
        with Image.open(path) as picture:
            assert picture.convert("L").getextrema() == (255, 255)
    check_output(path, LAP_PLOT)
    with pytest.raises(ValueError, match="is not a course's plot"):
        check_output(path, COURSE_PLOT)
    edited = bytearray(path.read_bytes())
    edited[100] ^= 1
    path.write_bytes(edited)
    with pytest.raises(ValueError, match="is not a lap's plot"):
        check_output(path, LAP_PLOT)


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [f"{line},note" for line in lines],
        lambda lines: [*lines, "my notes"],
        lambda lines: [*lines, *lines[1:]],
        lambda lines: [lines[0], *lines[2:]],
    ],
    ids=["a column", "a line", "two laps", "cut"],
)
def test_record_keeps_a_table_that_was_worked_on(edit):
    def record(**more):
        railgrind.record(DRIVER, RAIL_GRIND, "lap.csv", course="course.toml", **more)

    Path("lap.csv").touch()  # as a temporary file begins
    record()
    record()
    saved = Path("lap.csv").read_bytes()
    Path("lap.csv").write_bytes("\r\n".join([*edit(saved.decode().splitlines()), ""]).encode())
    with pytest.raises(ValueError, match="force=True"):
        record()
    record(force=True)
    assert Path("lap.csv").read_bytes() == saved


def test_record_keeps_its_course():
    with pytest.raises(ValueError, match="is an input"):
        railgrind.record(DRIVER, RAIL_GRIND, "rail.csv", course="course.toml", force=True)


@pytest.mark.parametrize("name", ["=1+1", "a;=3+3", 'a;"@x', "a; -1", "a\x1b[2J", "a\n=1", "\t+1"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_names_stay_text_in_a_spreadsheet(name, delimiter):
    events = [{"at": 0.5, "name": name}, {"at": 0.5, "name": "+2"}]
    course = railgrind.Course(
        ground=False, rails=[{"points": [(0, 0, 5), (5, 0, 5)], "events": events}]
    )
    env_id = variant(RAIL_GRIND, railgrind.Observation("b;=4", lambda s: s.speed))
    for _ in range(2):
        railgrind.record(lambda seen: [[0, 1, -1]], env_id, "lap.csv", course=course)
    with Path("lap.csv").open(newline="", encoding="utf-8") as file:
        cells = [cell.strip() for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert any("'+2" in cell for cell in cells)
    assert all(cell.isprintable() for cell in cells)
    for cell in cells:
        if cell.startswith(("=", "+", "-", "@")):
            assert (delimiter, cell[0]) == (",", "-")
            float(cell)
