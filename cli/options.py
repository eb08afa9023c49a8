"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

CourseOption = Annotated[
    str | None,
    typer.Option(
        "--course",
        metavar="COURSE",
        help="A course, circuit or rail file, a folder of them, or a built-in name.",
    ),
]
ScaleOption = Annotated[
    float | None,
    typer.Option("--scale", help="Metres per unit of a circuit or rail file: 0.01 for cm."),
]
UpOption = Annotated[
    str | None,
    typer.Option("--up", metavar="y|z", help="The axis that points up in a circuit or rail file."),
]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings, as a TOML file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="The seed of every random draw.")]
