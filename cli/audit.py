"""`railgrind audit`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from railgrind.audit.conventions import DEFAULT_JITTER, Conventions
from railgrind.audit.facing import DEGREES
from railgrind.audit.log import read_log
from railgrind.cli.options import ConfigOption, JsonOption, ScaleOption
from railgrind.common.errors import InputError
from railgrind.common.files.text import printable
from railgrind.config import as_config
from railgrind.controllers.constants import TURN
from railgrind.courses.lookup import as_course

if TYPE_CHECKING:
    from railgrind.audit.verdict import Audit

_MOST_LISTED = 20  # violations of one player


def audit(
    log: Annotated[
        Path,
        typer.Argument(metavar="LOG", help="A table of time, x, y, z, and perhaps yaw and player."),
    ],
    config: ConfigOption = None,
    course: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Where it was played, so walls and rails are known."),
    ] = None,
    scale: ScaleOption = None,
    units: Annotated[
        str | None,
        typer.Option(metavar="metres|studs|cm|mm|ft|in", help="Else as the headings say, or m."),
    ] = None,
    up: Annotated[
        str | None, typer.Option(metavar="y|z", help="The log's upward axis; else z.")
    ] = None,
    player: Annotated[
        str | None, typer.Option(metavar="COLUMN|none", help="The players' column; else by name.")
    ] = None,
    yaw: Annotated[
        str | None, typer.Option(metavar="COLUMN|none", help="The yaw's column; else by name.")
    ] = None,
    degrees: Annotated[
        bool | None, typer.Option("--degrees/--radians", help="The yaw's unit; else worked out.")
    ] = None,
    yaw_turn: Annotated[
        float | None, typer.Option(metavar="N", help="A whole turn in any other unit, such as 256.")
    ] = None,
    yaw_axes: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The axes faced at yaw 0 and 90°: -z,-x for Roblox."),
    ] = None,
    ground: Annotated[
        float | None,
        typer.Option(metavar="HEIGHT", help="As logged for a standing player; else worked out."),
    ] = None,
    jitter: Annotated[
        float, typer.Option(metavar="MS", help="How far a row's time may be off, either way.")
    ] = DEFAULT_JITTER * 1000,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw speed against turn rate.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check a movement log against the server's rules.

    Exits with 0 for a clean log, 1 for violations and 2 for a bad file.
    """
    from railgrind.audit import verdict
    from railgrind.audit.footing import impossible_speed

    if scale is not None and course is None:
        raise InputError("--scale is for the file of --course; the log's unit is --units")
    if degrees is not None:
        if yaw_turn is not None:
            raise InputError("--yaw-turn gives the yaw's unit; leave out --degrees and --radians")
        yaw_turn = DEGREES if degrees else TURN
    settings, place = as_config(config), None if course is None else as_course(course, scale)
    if plot is not None:
        from railgrind.audit.samples import turning_samples
        from railgrind.viewer.plots.audit import check_plot_path, plot_audit

        check_plot_path(plot)
    up = None if up is None else up.lower()
    given = Conventions(units, up, player, yaw, yaw_turn, yaw_axes, ground, jitter / 1000)
    movement = read_log(log, given, impossible_speed(settings))
    if plot is not None and movement.facing is None:
        raise InputError(f"{log}: --plot draws turn rates; name the yaw's column with --yaw")
    result = verdict.audit(movement, settings, place)
    if plot is not None:
        plot_audit(*turning_samples(result), settings, log.name, plot)
    text = json.dumps(result.as_json(), indent=2, allow_nan=False) if as_json else _report(result)
    # A name that the terminal cannot encode must not turn the verdict into a crash.
    encoding = sys.stdout.encoding or "ascii"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
    raise typer.Exit(1 if result.breaches else 0)


def _report(result: "Audit") -> str:
    players, violations = result.players, result.violations
    lines, first = [f"The log may be misread. {doubt}" for doubt in result.doubts], 0
    for player in players:
        if player.violations and len(players) + len(player.name) > 1:
            lines.append(f"{printable(player.name) or '(no name)'}: {player.violations:,}")
        lines += [
            f"  {v.start:.2f} to {v.end:.2f} s, line {v.line}: {v.reason} "
            f"{v.observed:.2f} {v.unit}, limit {v.limit:.2f}"
            for v in violations[first : first + min(player.violations, _MOST_LISTED)]
        ]
        if player.violations > _MOST_LISTED:
            lines.append(f"  and {player.violations - _MOST_LISTED:,} more, which --json lists")
        first += player.violations
    blamed = sum(player.violations > 0 for player in players)
    verdict = f"Violations: {len(violations):,}, by {blamed:,} of" if blamed else "Clean:"
    seconds = sum(player.seconds for player in players)
    lines.append(
        f"{verdict} {len(players):,} player{'s' * (len(players) > 1)} "
        f"in {seconds:,.1f} s of play ({len(result.log.time):,} rows)."
    )
    read_as = result.log.read_as
    facing = result.log.facing
    heights = ", ".join(f"{height:.2f}" for height in result.footing.heights[:5])
    lines.append(
        f"Read as: time in {read_as['time']}; {read_as['units']}, {read_as['up']} up; "
        + (f"yaw in {facing.unit} on axes {facing.axes}" if facing else "no yaw")
        + (f"; standing at {heights} m." if heights else ".")
    )
    lines += [f"Note: {note}" for note in result.log.notes]
    return "\n".join(lines + [f"Not judged: {what}" for what in result.not_judged])
