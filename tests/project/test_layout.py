"""No name of a type means two things."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = [ROOT / "recipes", *(path.parent for path in ROOT.glob("*/__init__.py"))]
SOURCES = sorted({*ROOT.glob("*.py"), *(path for each in FOLDERS for path in each.rglob("*.py"))})
CAPITALISED_WORDS = re.compile(r"_?[A-Z]\w*[a-z]\w*")


def type_names(source):
    """A module's classes and aliases. A type variable is a placeholder, and has no meaning."""
    for statement in ast.parse(source).body:
        match statement:
            case ast.ClassDef(name):
                yield name
            case ast.Assign(value=ast.Call(ast.Name("TypeVar" | "ParamSpec"))):
                pass
            case ast.Assign([target]) | ast.AnnAssign(target):
                names = (node.id for node in ast.walk(target) if is_bound(node))
                yield from filter(CAPITALISED_WORDS.fullmatch, names)


def is_bound(node):
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def defined_twice(sources):
    homes = defaultdict(list)
    for module, source in sources.items():
        for name in type_names(source):
            homes[name].append(module)
    return {name: modules for name, modules in homes.items() if len(set(modules)) > 1}


def test_no_type_name_is_defined_in_two_modules():
    sources = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in SOURCES}
    assert {"config.py", "sim/bullet/world.py"} <= sources.keys()
    assert defined_twice(sources) == {}


@pytest.mark.parametrize(
    "other",
    ["class Pace: ...", "Pace, Gait = float, int", "Pace = float", "Pace: TypeAlias = float"],
)
def test_a_second_definition_would_be_seen(other):
    assert defined_twice({"a": "class Pace: ...", "b": other}) == {"Pace": ["a", "b"]}
