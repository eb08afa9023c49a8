"""`railgrind check`: what a course file holds, and what is wrong with its design."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from railgrind.cli.options import ConfigOption, ForceOption, JsonOption, ScaleOption, UpOption
from railgrind.common.errors import InputError
from railgrind.common.files.text import printable
from railgrind.config import as_config
from railgrind.courses.course import Course
from railgrind.courses.formats.reading import read_course
from railgrind.courses.locations import locate

if TYPE_CHECKING:
    from railgrind.courses.check.review import Corner, Review

_WAYS = {"run": "needs no jump", "jump": "a jump clears it", "foot": "crossed on foot"}


def check(
    file: Annotated[
        str, typer.Argument(help="A course, circuit or rail file, or a built-in name.")
    ],
    scale: ScaleOption = None,
    up: UpOption = None,
    config: ConfigOption = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE.png", help="Draw the course from above and from the side."),
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Say what a course file holds and what is wrong with its design.

    Exits with 1 if the design has a problem, and with 2 if the file cannot be read.
    """
    path, settings = locate(file), as_config(config)
    if path.is_dir():
        raise InputError(f"{path}: is a folder; check takes one file")
    reading = read_course(path, scale, up)
    course = reading.build(Course)

    from railgrind.courses.check.review import review

    if plot is not None:
        from railgrind.viewer.plots.course import course_figure
        from railgrind.viewer.plots.pictures import COURSE_PLOT, check_picture, save_picture

        check_picture(plot, COURSE_PLOT, force)
    found = review(course, settings)
    notices = [*reading.notices, *found.notices]
    if plot is not None:
        save_picture(plot, COURSE_PLOT, course_figure(course, found))
    if as_json:
        report = {
            "name": course.name,
            "ground": course.ground,
            "platforms": len(course.platforms),
            "triangles": _triangles(course),
            "sources": [source._asdict() for source in reading.sources],
            "notices": notices,
            **{key: value for key, value in asdict(found).items() if key != "notices"},
        }
        print(json.dumps(report, indent=2, default=str))
    else:
        for line in _describe(course, notices, found):
            print(printable(line))
    if found.problems:
        raise typer.Exit(1)


def _triangles(course: Course) -> int:
    return sum(len(mesh.faces) for mesh in course.meshes)


def _describe(course: Course, notices: list[str], found: "Review") -> Iterator[str]:
    counts = {"platform(s)": len(course.platforms), "triangle(s)": _triangles(course)}
    held = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    place = "on the ground" if course.ground else "over a void"
    yield f"{course.name}: {place}{f', with {held}' if held else ''}"
    yield from (f"note: {notice}" for notice in notices)
    if circuit := found.circuit:
        widths = dict.fromkeys(f"{width:.1f}" for width in (circuit.min_width, circuit.max_width))
        yield (
            f"circuit: {circuit.length:,.1f} m long, {' to '.join(widths)} m wide, "
            f"{circuit.points:,} points{', crosses itself' if circuit.crosses_itself else ''}"
        )
        if course.circuit and course.circuit.heights:
            heights = course.circuit.track.elevations
            yield f"  z from {heights.min():,.1f} to {heights.max():,.1f} m"
        yield from _describe_corner(circuit.tightest_corner)
    for index, rail in enumerate(found.rails):
        yield (
            f"rails[{index}]: {'a zipline, ' if course.rails[index].hang else ''}"
            f"{rail.length:,.1f} m long, {'closed' if rail.closed else 'open'}, "
            f"z from {rail.lowest:,.1f} to {rail.highest:,.1f} m, {rail.points:,} points"
        )
        yield from _describe_corner(rail.tightest_corner)
        for gap in found.gaps[index : index + 1]:
            way = _WAYS.get(gap.crossed_by or "", "nothing clears it")
            yield f"  gap to the next: {gap.distance:,.1f} m, rising {gap.rise:z.1f} m; {way}"
    yield from (f"problem: {problem.message}" for problem in found.problems)
    if not found.problems:
        yield "no problems found"


def _describe_corner(corner: "Corner | None") -> Iterator[str]:
    if corner is not None:
        yield (
            f"  tightest corner: radius {corner.radius:,.1f} m at {corner.at:,.0f} m; "
            f"allows {corner.speed:.1f} m/s"
        )
