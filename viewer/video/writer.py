"""Video files, made with no display."""

from collections.abc import Iterable
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import imageio_ffmpeg
import numpy as np
from PIL import Image

from railgrind.common.errors import InputError
from railgrind.common.files.marks import marked_kind, marking
from railgrind.common.files.outputs import check_output
from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.scenery import Scenery
from railgrind.viewer.shots import Shot
from railgrind.viewer.video.offscreen import Offscreen
from railgrind.viewer.video.overlay import with_hud

Size = tuple[int, int]  # the width and height in pixels

_SHORTEST, _LONGEST = 64, 3840  # pixels to a side


class Format(NamedTuple):
    size: Size  # unless another is asked for
    frame_rate: int  # per second
    oversampling: int  # along each side, to smooth edges
    codec: str
    pixel_format: str
    options: tuple[str, ...]


# A palette for each frame lets ffmpeg stream, and flat colours without dither pack best.
_PALETTES = (
    "split[a][b];[a]palettegen=max_colors=96:stats_mode=single[p];"
    "[b][p]paletteuse=new=1:dither=none"
)
VIDEO_FORMATS = {
    ".mp4": Format((640, 360), 30, 1, "libx264", "yuv420p", ("-crf", "20")),
    ".gif": Format((480, 270), 15, 2, "gif", "pal8", ("-filter_complex", _PALETTES)),
}
_VIDEO = marked_kind("a video")


def check_video(path: Path, force: bool, size: Size | None = None) -> None:
    kind = format_of(path)
    if size is not None:
        _check_size(size, kind)
    check_output(path, _VIDEO, force)


def _check_size(size: Size, kind: Format) -> None:
    is_pair = isinstance(size, tuple | list) and len(size) == 2
    if not is_pair or not all(isinstance(side, Integral) for side in size):
        raise InputError(f"size is a width and a height, as in (1280, 720), not {size!r:.60}")
    asked = f"{size[0]}x{size[1]}"
    if not all(_SHORTEST <= side <= _LONGEST for side in size):
        raise InputError(f"a video's sides are {_SHORTEST} to {_LONGEST} pixels, not {asked}")
    if kind.pixel_format == "yuv420p" and any(side % 2 for side in size):
        raise InputError(f"an .mp4 needs an even width and height, not {asked}")


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in VIDEO_FORMATS:
        raise InputError(f"{path}: the name of a video ends in {' or '.join(VIDEO_FORMATS)}")
    return VIDEO_FORMATS[path.suffix.lower()]


def write_video(
    path: Path, frames: Iterable[tuple[Scenery, Shot]], camera: Camera, size: Size | None = None
) -> None:
    """`frames` come at the rate of the path's format."""
    kind = format_of(path)
    width, height = size or kind.size
    oversampling = min(kind.oversampling, _LONGEST // max(width, height))
    large = (width * oversampling, height * oversampling)
    with marking(path, _VIDEO) as scratch, closing(Offscreen()) as offscreen:
        scratch.touch()  # an unwritable place is refused now, and in plain words
        encoder = imageio_ffmpeg.write_frames(
            str(scratch.absolute()),
            (width, height),
            fps=kind.frame_rate,
            codec=kind.codec,
            pix_fmt_out=kind.pixel_format,
            quality=None,
            macro_block_size=1,
            ffmpeg_log_level="error",
            output_params=list(kind.options),
        )
        with closing(encoder):
            encoder.send(None)
            for scenery, shot in frames:
                image = Image.fromarray(offscreen.picture(scenery, shot, camera, large))
                encoder.send(with_hud(np.asarray(image.reduce(oversampling)), shot.readout))
        if not scratch.stat().st_size:
            raise InputError(f"{path}: ffmpeg could not write it")
