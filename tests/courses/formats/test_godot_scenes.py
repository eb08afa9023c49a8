"""Scenes that hold other scenes: where their rails go, what is left out, and the limits."""

import re
import time

import pytest
from numpy.testing import assert_allclose

from railgrind import Course
from railgrind.common.errors import InputError
from railgrind.courses.formats.reading import read_course


def curve(length):
    return f'"points": PackedVector3Array({"0, " * 15}{length}, 0, 0)\n'


def scene(*nodes, links=(), uid=""):
    """With the curves "ten" and "five", so many metres along x. Each link's id is its path."""
    text = f'[gd_scene format=3 uid="{uid}"]\n'
    text += "".join(f'[ext_resource path="{link}" id="{link}"]\n' for link in links)
    for name, length in (("ten", 10), ("five", 5), ("none", 0)):
        if any(f'"{name}"' in each for each in nodes):
            text += f'[sub_resource type="Curve3D" id="{name}"]\n{curve(length)}'
    return text + "".join(nodes)


def node(name, kind="", parent=".", x=None, of="", line="", more=""):
    heading = f'name="{name}"' + f' type="{kind}"' * bool(kind)
    heading += f' parent="{parent}"' * bool(parent) + f' instance=ExtResource("{of}")' * bool(of)
    moved = f"transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, {x}, 0, 0)\n" * (x is not None)
    return f"[node {heading}]\n{moved}" + f'curve = SubResource("{line}")\n' * bool(line) + more


ROOT = node("Root", "Node3D", "")
BAR = "res://parts/bar.tscn"


@pytest.fixture
def level(write):
    """Reads a level of these nodes, in a project with a bar from x = 3 to 13."""
    write("project.godot", "")
    bar = node("Bar", "Node3D", "", x=1), node("Line", "Path3D", x=2, line="ten")
    write("parts/bar.tscn", scene(*bar, uid="uid://bar"))
    return lambda *nodes, links=(BAR,): read_course(
        write("levels/level.tscn", scene(*nodes, links=links))
    )


def spans(reading):
    return [tuple(rail["points"][[0, -1], 0].round(6)) for rail in reading.keys["rails"]]


def test_an_instance_replaces_the_transform_of_its_root(level):
    own = node("Own", "Path3D", line="five")
    reading = level(ROOT, own, node("A", of=BAR), node("B", of=BAR, x=20))
    assert spans(reading) == [(0, 5), (3, 13), (22, 32)]
    assert len(reading.notices) == 1


def test_a_change_reaches_one_instance_only(level):
    reading = level(
        ROOT,
        node("A", of=BAR),
        node("Line", parent="A", x=30),
        node("Added", "Path3D", "A/Line", x=100, line="five"),
        node("B", of=BAR),
        node("Line", parent="B", line="five"),
        node("C", of=BAR),
        node("D", of=BAR),
        node("Line", parent="D", more="curve = null\n"),
    )
    assert spans(reading) == [(31, 41), (131, 136), (3, 8), (3, 13)]
    assert "with no curve: Line (line" in reading.notices[1]


def test_an_inherited_scene_adds_and_changes_nodes(level, write):
    first = node("First", "Path3D", line="five").replace("]", ' index="0"]', 1)
    heir = node("Heir", parent="", of="bar.tscn"), node("Line", x=40), first
    write("parts/heir.tscn", scene(*heir, links=["bar.tscn"]))
    link = "../parts/heir.tscn"
    reading = level(ROOT, node("A", of=link, x=100), node("B", of=BAR), links=[link, BAR])
    assert spans(reading) == [(100, 105), (140, 150), (3, 13)]


@pytest.mark.parametrize(
    ("kind", "start"),
    [
        *((kind, 3) for kind in ("Node", "Node2D", "Control", "HBoxContainer", "SubViewport")),
        *((kind, 3) for kind in ("WorldEnvironment", "AnimationPlayer", "NavigationAgent3D")),
        *((kind, 53) for kind in ("StaticBody3D", "GridMap", "Label3D", "Terrain3D", "Decal")),
    ],
)
def test_only_a_parent_with_a_place_passes_it_on(level, kind, start):
    nodes = node("Root", "Node3D", "", x=50), node("Mid", kind), node("A", parent="Mid", of=BAR)
    assert spans(level(*nodes)) == [(start, start + 10)]


def test_a_transform_may_be_given_in_parts(level):
    parts = "position = Vector3(1, 2, 3)\nscale = Vector3(2, 1, 1)\n"
    parts += "rotation_degrees = Vector3(0, 90, 90)\n"  # about z first
    (rail,) = level(ROOT, node("P", "Path3D", line="ten", more=parts)).build(Course).rails
    assert_allclose(rail.points[[0, -1]], [[1, -3, 2], [1, -3, 22]], atol=1e-9)
    assert_allclose(rail.ups[0], [0, -1, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "ends"),
    [
        ("", [[4, 0, 0], [4, -5, 0]]),  # its -z points along the path
        ("use_model_front = true\nh_offset = 1\nv_offset = 2\n", [[4, 1, 2], [4, 6, 2]]),
        ("rotation_mode = 0\n", [[4, 0, 0], [9, 0, 0]]),
    ],
)
def test_a_follower_stands_on_its_path_wherever_it_was_saved(level, settings, ends):
    follower = node("F", "PathFollow3D", "P", x=77, more=f"progress = 4.0\n{settings}")
    path, carried = node("P", "Path3D", line="ten"), node("Q", "Path3D", "P/F", line="five")
    points = level(ROOT, path, follower, carried).keys["rails"][1]["points"]
    assert_allclose(points[[0, -1]], ends, atol=1e-6)


@pytest.mark.parametrize("stale", ["res://gone.tscn", "res://other.tscn"])
def test_a_uid_finds_a_scene_that_was_moved(level, write, stale):
    write("other.tscn", scene(node("P", "Path3D", "", line="five"), uid="uid://other"))
    link = f'[ext_resource type="PackedScene" uid="uid://bar" path="{stale}" id="1"]\n'
    assert spans(level(link, ROOT, node("A", of="1"))) == [(3, 13)]


def test_text_that_looks_like_a_node_is_none(level):
    prose = (
        'editor_description = "a \\" b\n' + node("Ghost", "Path3D", x=9).replace('"', "") + '"\n'
    )
    reading = level(ROOT, '; a " comment\n', node("A [1]; b", of=BAR, more=prose))
    assert (spans(reading), reading.notices[1:]) == ([(3, 13)], [])


def test_whatever_is_left_out_is_named(level):
    links = ["res://ramp.glb", "res://packed.scn", "res://lost.tscn", "res://curve.res"]
    reading = level(
        ROOT,
        *(node(f"N{index}", of=link, x=7) for index, link in enumerate(links[:3])),
        node("OnTheModel", "Path3D", "N0", line="ten"),
        node("InTheModel", "Path3D", "N0/Mesh", line="ten"),
        node("Binary", "Path3D", more='curve = ExtResource("res://curve.res")\n'),
        node("Flat", "Path2D"),
        node("Bare", "Path3D"),
        node("Dot", "Path3D", line="none"),
        node("Vanished", line="ten"),
        node("Scripted", "Node3D", more='route = SubResource("five")\n'),
        '[node name="Later" parent="." instance_placeholder="res://later.tscn"]\n',
        links=links,
    )
    assert spans(reading) == [(7, 17)]
    said = "\n".join(notice for notice in reading.notices if "left out" in notice)
    names = ["InTheModel", "Flat", "Bare", "Dot", "Vanished", "later.tscn", "no Path3D: line 8 "]
    assert [name for name in links + names if name not in said] == []
    assert "OnTheModel" not in said


def test_a_scene_that_holds_itself_is_refused(level, write):
    back = "levels/level.tscn"
    write("b.tscn", scene(ROOT, node("A", of=back), links=[back]))
    with pytest.raises(InputError, match=r"holds itself \(level.tscn > b.tscn > level.tscn\)"):
        level(ROOT, node("B", of="res://b.tscn"), links=["res://b.tscn"])


def nested(write, depth, copies, *leaf):
    write("0.tscn", scene(ROOT, *leaf))
    for k in range(1, depth + 1):
        instances = (node(f"N{n}", of=f"res://{k - 1}.tscn") for n in range(copies))
        write(f"{k}.tscn", scene(ROOT, *instances, links=[f"res://{k - 1}.tscn"]))
    return f"res://{depth}.tscn"


def test_instances_of_instances_cost_no_more_than_their_lines(level, write):
    level(ROOT, node("B", of=BAR))
    started = time.process_time()
    top = nested(write, 40, 10, node("Empty", "Path3D"))
    assert spans(level(ROOT, node("A", of=top), node("B", of=BAR), links=[top, BAR])) == [(3, 13)]
    nested(write, 40, 10, node("P", "Path3D", line="ten"))
    with pytest.raises(InputError, match="more rails than the limit of 1,000"):
        level(ROOT, node("A", of=top), links=[top])
    assert time.process_time() - started < 2


def test_depth_is_limited(level, write):
    nested(write, 63, 1, node("P", "Path3D", line="ten"))
    links = ["res://62.tscn", "res://63.tscn"]
    assert spans(level(ROOT, node("A", of=links[0]), links=links)) == [(0, 10)]
    for used in (links[1:], links):  # whether or not the inner scenes are known already
        with pytest.raises(InputError, match="nested deeper than the limit of 64"):
            level(ROOT, *(node(link[6:8], of=link) for link in used), links=links)
    with pytest.raises(InputError, match="nested deeper than the limit of 200"):
        level(ROOT, *(node("N", "Node3D", "." + "/N" * depth) for depth in range(300)))


def test_files_are_limited_in_number_and_size(level, write):
    links = [f"res://{index}.tscn" for index in range(2000)]
    paths = [write(link[6:], ROOT) for link in links]
    with pytest.raises(InputError, match="more files than the limit of 2,000"):
        level(ROOT, *(node(link[6:], of=link) for link in links), links=links)
    with paths[0].open("ab") as file:
        file.truncate(257 * 2**20)
    with pytest.raises(InputError, match="256 MB in all"):
        level(ROOT, node("A", of=links[0]), links=links)


def test_edits_to_many_large_instances_are_limited(level, write):
    top = nested(write, 0, 0, *(node(f"N{index}", "Node3D") for index in range(2000)))
    edited = (node(f"A{k}", of=top) + node("N0", parent=f"A{k}") for k in range(1001))
    with pytest.raises(InputError, match="more nodes than the limit of 2,000,000"):
        level(ROOT, *edited, links=[top])


@pytest.mark.parametrize("stray", ["9.99, 0.01, 0", "9.95, 0, 0.02"])
def test_a_kink_costs_only_its_own_curve(write, stray):
    places = ("0, 0, 0", "10, 0, 0", stray, "20, 0, 3")  # as a double click leaves them
    points = ", ".join(f"{'0, ' * 6}{place}" for place in places)
    kink = f'[sub_resource type="Curve3D" id="kink"]\n"points": PackedVector3Array({points})\n'
    nodes = node("Bent", "Path3D", line="kink"), node("Sound", "Path3D", line="five")
    reading = read_course(write("level.tscn", scene(kink, ROOT, *nodes)))
    assert [rail.length for rail in reading.build(Course).rails] == [pytest.approx(5)]
    assert "1 rail(s)" in reading.notices[0]
    assert re.search(r"too kinked.*: Bent \(line .* near point [23]$", reading.notices[1])


def test_a_linked_curve_that_no_path_uses_is_named(level):
    link = '[ext_resource type="Curve3D" path="res://route.tres" id="1"]\n'
    scripted = node("Scripted", "Node3D", more='route = ExtResource("1")\n')
    reading = level(link, ROOT, node("A", of=BAR), scripted)
    assert reading.notices[1].endswith("as a curve of no Path3D: res://route.tres")


def test_a_top_level_path_ignores_its_parents(level):
    path = node("P", "Path3D", x=2, line="ten", more="top_level = true\n")
    assert spans(level(node("Root", "Node3D", "", x=50), path)) == [(2, 12)]
