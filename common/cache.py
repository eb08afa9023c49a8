"""Where results that can be computed again are kept between runs."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(*names: str) -> Path | None:
    """A writable folder under `RAILGRIND_CACHE` or the user's cache, or None if there is none."""
    folder = Path(os.environ.get("RAILGRIND_CACHE") or user_cache_path("railgrind"), *names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
