"""`railgrind plot`"""

from pathlib import Path
from typing import Annotated

import typer

from railgrind.cli.agent import RunArgument, agent_and_episodes
from railgrind.cli.options import (
    ConfigOption,
    CourseOption,
    ForceOption,
    ImportOption,
    ScaleOption,
    SeedOption,
    UpOption,
    given_courses,
)
from railgrind.common.errors import InputError
from railgrind.common.files.outputs import check_output, is_same_file


def plot(
    run: RunArgument = None,
    course: CourseOption = None,
    scale: ScaleOption = None,
    up: UpOption = None,
    seed: SeedOption = 0,
    config: ConfigOption = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The picture: .png, .svg, .pdf or .jpg.")
    ] = Path("lap.png"),
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save each step as a row of a table.")
    ] = None,
    force: ForceOption = False,
    modules: ImportOption = None,
) -> None:
    """Draw an agent's lap, its traces, and the turning radius that the settings give."""
    from railgrind.agents.evaluation.lap_table import LAP_TABLE, save_csv
    from railgrind.agents.evaluation.outputs import save_plot
    from railgrind.agents.evaluation.recording import record_lap
    from railgrind.viewer.plots.pictures import LAP_PLOT, check_picture

    policy, episodes = agent_and_episodes(run, given_courses(course, scale, up), seed, config)
    check_picture(out, LAP_PLOT, force)
    if csv is not None:
        if is_same_file(csv, out):
            raise InputError(f"{csv} cannot be both the picture and the table; name another file")
        check_output(csv, LAP_TABLE, force)
    lap = record_lap(episodes, policy, seed)
    print(f"The agent {lap.summary}.")
    if csv is not None:
        save_csv(csv, lap)
        print(f"Saved {csv}")
    save_plot(out, lap)
    print(f"Saved {out}")
