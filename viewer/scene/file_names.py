"""Names under which Bullet can open files. On Windows it takes only ASCII ones (bullet3 #3000)."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from pathlib import Path


@contextmanager
def bullet_names(*paths: Path) -> Iterator[list[str]]:
    """They hold within the block, and leave out a non-ASCII folder that the paths have in common.

    That is usually the user's own, in which both the package and the temporary files lie.
    """
    awkward = [path for path in paths if not str(path).isascii()]
    on_one_drive = len({path.drive for path in awkward}) == 1
    moved = awkward if on_one_drive else []
    with chdir(os.path.commonpath([path.parent for path in moved])) if moved else nullcontext():
        yield [os.path.relpath(path.resolve()) if path in moved else str(path) for path in paths]
