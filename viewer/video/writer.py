"""Video files, made with no display."""

from collections.abc import Iterable
from contextlib import closing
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


class Format(NamedTuple):
    size: tuple[int, int]  # pixels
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


def check_video(path: Path, force: bool) -> None:
    format_of(path)
    check_output(path, _VIDEO, force)


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in VIDEO_FORMATS:
        raise InputError(f"{path}: the name of a video ends in {' or '.join(VIDEO_FORMATS)}")
    return VIDEO_FORMATS[path.suffix.lower()]


def write_video(path: Path, frames: Iterable[tuple[Scenery, Shot]], camera: Camera) -> None:
    """`frames` come at the rate of the path's format."""
    kind = format_of(path)
    large = (kind.size[0] * kind.oversampling, kind.size[1] * kind.oversampling)
    with marking(path, _VIDEO) as scratch, closing(Offscreen()) as offscreen:
        scratch.touch()  # an unwritable place is refused now, and in plain words
        encoder = imageio_ffmpeg.write_frames(
            str(scratch.absolute()),
            kind.size,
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
                encoder.send(with_hud(np.asarray(image.reduce(kind.oversampling)), shot.readout))
        if not scratch.stat().st_size:
            raise InputError(f"{path}: ffmpeg could not write it")
