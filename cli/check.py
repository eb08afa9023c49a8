"""`railgrind check`: what a course file holds, and what is wrong with its design."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from railgrind.cli.options import (
    INTERRUPTED,
    ConfigOption,
    ForceOption,
    JsonOption,
    ScaleOption,
    UpOption,
)
from railgrind.common.errors import InputError
from railgrind.common.files.text import printable
from railgrind.config import as_config
from railgrind.courses.course import Course
from railgrind.courses.formats.reading import read_course
from railgrind.courses.locations import locate

if TYPE_CHECKING:
    from railgrind.agents.search.playtest import Playtest
    from railgrind.courses.check.problem import Area
    from railgrind.courses.check.review import Corner, Review

_MOST_AREAS = 8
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
        typer.Option(
            metavar="FILE.png", help="Draw the course and the run, from above and from the side."
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="The most to search; 6 million by default.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the search.")] = 0,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Play a course by search, and say what is wrong with its design.

    Exits with 1 if the design has a problem, and with 2 if the file cannot be read.
    """
    path, settings = locate(file), as_config(config)
    if path.is_dir():
        raise InputError(f"{path}: is a folder; check takes one file")
    reading = read_course(path, scale, up)
    course = reading.build(Course)

    from railgrind.agents.search.playtest import STEPS
    from railgrind.agents.search.verdict import check_course

    if plot is not None:
        from railgrind.viewer.plots.course import course_figure
        from railgrind.viewer.plots.pictures import COURSE_PLOT, check_picture, save_picture

        check_picture(plot, COURSE_PLOT, force)
    found, played, is_cut_short = check_course(
        course, settings, STEPS if steps is None else steps, seed
    )
    notices = [*reading.notices, *found.notices]
    if plot is not None:
        route, marks = (
            played.run.positions if played.run else None,
            (played.traps, played.unreached),
        )
        save_picture(plot, COURSE_PLOT, course_figure(course, found, route, *marks))
    if as_json:
        report = {
            "name": course.name,
            "ground": course.ground,
            "platforms": len(course.platforms),
            "triangles": _triangles(course),
            "sources": [source._asdict() for source in reading.sources],
            "notices": notices,
            **{key: asdict(found)[key] for key in ("circuit", "rails", "gaps", "problems")},
            "run": played.run and {"time": played.run.time, "actions": played.run.actions.tolist()},
            "traps": list(map(asdict, played.traps)),
            "unreached": list(map(asdict, played.unreached)),
            "steps": played.steps,
        }
        print(json.dumps(report, indent=2, default=str))
    else:
        for line in _describe(course, notices, found, played):
            print(printable(line))
    if is_cut_short:
        raise typer.Exit(INTERRUPTED)
    if found.problems:
        raise typer.Exit(1)


def _triangles(course: Course) -> int:
    return sum(len(mesh.faces) for mesh in course.meshes)


def _describe(
    course: Course, notices: list[str], found: "Review", played: "Playtest"
) -> Iterator[str]:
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
            way = _WAYS.get(gap.crossed_by or "", "no run crossed it")
            yield f"  gap to the next: {gap.distance:,.1f} m, rising {gap.rise:z.1f} m; {way}"
    if played.run:
        yield f"time to beat: {played.run.time:,.2f} s"
    yield from _describe_areas("trap", played.traps)
    yield from _describe_areas("not reached", played.unreached)
    yield from (f"problem: {problem.message}" for problem in found.problems)
    if not found.problems:
        yield "no problems found"


def _describe_areas(label: str, areas: "list[Area]") -> Iterator[str]:
    for each in areas[:_MOST_AREAS]:
        x, y, z = each.position
        what = f"rails[{each.rail}]" if each.area is None else f"about {each.area:,.0f} m²"
        yield f"{label}: {what} at ({x:z.1f}, {y:z.1f}, {z:z.1f})"
    if len(areas) > _MOST_AREAS:
        yield f"{label}: {len(areas) - _MOST_AREAS} more, which --json lists"


def _describe_corner(corner: "Corner | None") -> Iterator[str]:
    if corner is not None:
        yield (
            f"  tightest corner: radius {corner.radius:,.1f} m at {corner.at:,.0f} m; "
            f"allows {corner.speed:.1f} m/s"
        )
