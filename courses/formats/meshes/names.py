"""What a designer means by the name of an object."""

import re
from typing import Literal

Role = Literal["start", "finish"]

_LONGEST = 100  # characters of a name that are read
_SOLIDS = "pad|platform|plate|block"
_VOLUMES = "zone|area|trigger|volume"
# Only these words may go with a role's own. Any other may make it a wall, or an enemy's.
_EITHER_SIDE = (
    f"{_VOLUMES}|point|marker|empty|player|character|hero|team|red|blue|level|race|main|default"
)
_BEFORE = f"(?:{_EITHER_SIDE}|info|bp|sm)*"  # the last are engines' prefixes
_AFTER = (
    f"(?:{_EITHER_SIDE}|{_SOLIDS}|location|position|pos|spot|here|line|gate|flag|box|cube|part"
    "|mesh|clone|copy|col|colonly|convcol|convcolonly)*"  # the last are Godot's import hints
)
_ROLES: dict[Role, re.Pattern[str]] = {
    "start": re.compile(f"{_BEFORE}(?:start|starting|spawn){_AFTER}"),
    "finish": re.compile(f"{_BEFORE}(?:finish|finishing|goal){_AFTER}"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_HINT = re.compile("start|spawn|finish|goal", re.IGNORECASE)


def role_of(name: str) -> Role | None:
    """`SpawnLocation` and `player_start.001` are starts. `StartingWall` and `Spawner` are not."""
    if not hints_at_a_role(name):
        return None
    letters = _letters(name)
    return next((role for role, names in _ROLES.items() if names.fullmatch(letters)), None)


def hints_at_a_role(name: str) -> bool:
    return _HINT.search(name, 0, _LONGEST) is not None


def says_solid(name: str) -> bool:
    return re.search(_SOLIDS, _letters(name)) is not None


def says_volume(name: str) -> bool:
    return re.search(_VOLUMES, _letters(name)) is not None


def says_zipline(name: str) -> bool:
    return _letters(name).startswith("zipline")


def says_only_zipline(name: str) -> bool:
    """A group of ziplines has such a name, where a `ZiplineTower` may hold other lines."""
    return _letters(name) in ("zipline", "ziplines")


def _letters(name: str) -> str:
    """In lower case, without the numbers and lone letters that tell copies apart."""
    return "".join(word for word in _WORD.findall(name[:_LONGEST]) if len(word) > 1).lower()
