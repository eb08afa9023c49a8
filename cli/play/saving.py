"""Saving tuned settings: all of them to a file of their own, or what moved into the user's."""

import itertools
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
import tomlkit
from tomlkit.exceptions import TOMLKitError

from railgrind.cli.play.sliders import in_unit, moved
from railgrind.common.errors import InputError
from railgrind.common.files.outputs import OutputKind, check_output, is_same_file
from railgrind.common.files.text import read_text, read_toml
from railgrind.common.files.units import length_unit
from railgrind.common.files.writing import replacing
from railgrind.config import Config


def _is_as_saved(path: Path) -> bool:
    """With every table, and nothing of a person's, such as a comment or a unit."""
    tables = read_toml(path)
    is_plain = read_text(path).splitlines() == tomli_w.dumps(tables).splitlines()
    return is_plain and tables.keys() == {"format", *Config.model_fields}


_ALL_SETTINGS = OutputKind("a settings file", _is_as_saved)
_USERS_SETTINGS = OutputKind("settings", lambda path: True, edits=True)


class SettingsFile(NamedTuple):
    path: Path
    kind: OutputKind = _ALL_SETTINGS
    force: bool = False

    @staticmethod
    def chosen(save: Path | None, config: Path | None, force: bool) -> "SettingsFile":
        """What `--save`, `--config` and `--force` ask for, if it may be written."""
        is_edit = save is not None and config is not None and is_same_file(save, config)
        file = SettingsFile(
            save or _unused_name(), _USERS_SETTINGS if is_edit else _ALL_SETTINGS, force
        )
        check_output(*file)
        return file

    def save(self, last_saved: Config, config: Config) -> None:
        check_output(*self)  # it may have been edited during the game
        if self.kind.edits:
            _edit(self.path, last_saved, config)
        else:
            config.save(self.path)


def unit_of(config: Path | None) -> str:
    """That of the lengths in the file of `--config`, which has been checked."""
    return _unit_in({} if config is None else read_toml(config))


def _unit_in(tables: Mapping[str, Any]) -> str:
    if (unit := length_unit(tables.get("units", "metres"))) is None:
        raise LookupError("units")
    return unit


def _unused_name() -> Path:
    names = itertools.chain(["tuned.toml"], (f"tuned-{k}.toml" for k in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists())


def _edit(path: Path, before: Config, after: Config) -> None:
    text = read_text(path)
    try:
        document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
        unit = _unit_in(document)
        for table, key, *values in moved(before, after):
            old, new = (in_unit(unit, f"{table}.{key}", value) for value in values)
            _set(document.setdefault(table, {}), key, old, new)
    except (TOMLKitError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path}: is no settings file any more; mend it, and save again") from None
    with replacing(path.resolve()) as scratch:  # so that a link stays one
        newline = "\r\n" if "\r\n" in text else "\n"
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8", newline=newline)
        shutil.copymode(path, scratch)


def _set(table: Any, key: str, old: Any, new: Any) -> None:
    if not isinstance(new, list) or key not in table:
        table[key] = new
    else:  # each entry may have a comment
        for index, value in enumerate(new):
            if value != old[index]:
                table[key][index] = value
