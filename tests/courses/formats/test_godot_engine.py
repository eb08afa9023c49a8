"""Our points and up vectors against those of Godot 3 itself, where it is installed."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from railgrind import Course

REPORTER = """extends SceneTree
func _idle(_delta):
    var level = load("res://level.tscn").instance()
    root.add_child(level)
    report(level)
    quit()
func report(node):
    if node is Path:
        var rows = []
        for k in range(1, 20):
            var along = node.curve.get_baked_length() * k / 20
            var p = node.global_transform.xform(node.curve.interpolate_baked(along))
            var up = node.curve.interpolate_baked_up_vector(along, true)
            up = node.global_transform.basis.xform(up)
            rows.append([p.x, -p.z, p.y, up.x, -up.z, up.y])
        print("rail ", to_json(rows))
    for child in node.get_children():
        report(child)
"""
# For followers. Godot 3 counts its baked points for a distance, which drifts if they are many.
SLOPE = """bake_interval = 3.0
_data = {
"points": PoolVector3Array( 0, 0, 0, 4, 1, 2, 0, 0, 0, -4, -1, -2, 0, 0, 0, 12, 3, 6 ),
"tilts": PoolRealArray( 0.7, 0.7 )
}
"""


def listed(numbers):
    return ", ".join(f"{number:.6f}" for number in np.ravel(numbers))


def test_a_project_is_placed_and_tilted_as_the_engine_does_it(write, tmp_path):
    if not shutil.which("godot3-server"):
        pytest.skip("godot3-server is not installed")
    rng = np.random.default_rng(0)

    def curve(upright=False):
        points = np.cumsum(rng.uniform((6, -6, -8), (12, 6, 8), (5, 3)), axis=0)
        handles = np.gradient(points, axis=0) / 3
        if upright:
            points, handles = np.array([[0, 0, 0], [0, 9, 0]]), np.array([[0, 3, 0]] * 2)
        numbers = listed(np.hstack([-handles, handles, points]))
        tilts = listed(rng.uniform(-1.5, 1.5, len(points)))
        data = f'"points": PoolVector3Array( {numbers} ),\n"tilts": PoolRealArray( {tilts} )'
        return f"bake_interval = 0.02\n_data = {{\n{data}\n}}\n"

    def moved(scales=(1, 1, 1)):
        basis = Rotation.from_rotvec(rng.normal(size=3)).as_matrix() * scales
        return f"transform = Transform( {listed([*basis, rng.uniform(-20, 20, 3)])} )\n"

    def head(link, kind):
        return (
            f'[gd_scene format=2]\n[ext_resource path="{link}" type="{kind}" id=1]\n'
            f'[sub_resource type="Curve3D" id=1]\n{curve()}'
            f'[sub_resource type="Curve3D" id=2]\n{curve(upright=True)}'
            f'[sub_resource type="Curve3D" id=3]\n{SLOPE}'
        )

    own, instance = "curve = SubResource( 1 )\n", "instance=ExtResource( 1 )"
    write("project.godot", "config_version=4\n")
    write("parts/a.tres", f'[gd_resource type="Curve3D" format=2]\n[resource]\n{curve()}')
    write(
        "parts/bar.tscn",
        f'{head("a.tres", "Curve3D")}[node name="Bar" type="Spatial"]\n{moved()}'
        f'[node name="Line" type="Path" parent="."]\n{moved()}curve = ExtResource( 1 )\n',
    )
    write(
        "parts/heir.tscn",
        f'{head("res://parts/bar.tscn", "PackedScene")}[node name="Heir" {instance}]\n'
        f'[node name="Line" parent="." index="0"]\n{moved()}'
        f'[node name="Pole" type="Path" parent="." index="0"]\ncurve = SubResource( 2 )\n',
    )
    text = (
        f'{head("res://parts/heir.tscn", "PackedScene")}[node name="L" type="Spatial"]\n{moved()}'
    )
    text += f'[node name="A" parent="." groups=[\n"rails",\n] {instance}]\n{moved((2, 1, 0.5))}'
    text += f'[node name="Line" parent="A"]\n{own}'
    text += f'[node name="Added" type="Path" parent="A/Line"]\n{moved((-1, 1, 1))}{own}'
    text += '[node name="Parts" type="Path" parent="."]\ncurve = SubResource( 3 )\n'
    text += "translation = Vector3( 1, 2, 3 )\n"
    text += "rotation_degrees = Vector3( 20, 50, 70 )\nscale = Vector3( 1, 2, 3 )\n"
    for mode in (0, 4):
        text += f'[node name="F{mode}" type="PathFollow" parent="Parts"]\n{moved()}offset = 9.0\n'
        text += f"h_offset = 1.0\nv_offset = 2.0\nrotation_mode = {mode}\n"
        text += f'[node name="Carried" type="Path" parent="Parts/F{mode}"]\n{own}'
    for kind in ("Node", "Node2D", "Panel", "Sprite", "YSort", "Camera", "Navigation", "Area"):
        text += f'[node name="{kind}" type="{kind}" parent="."]\n'
        text += f'[node name="B" parent="{kind}" {instance}]\n'
    rails = Course.load(write("level.tscn", text)).rails

    write("report.gd", REPORTER)
    said = subprocess.run(
        ["godot3-server", "--path", tmp_path, "-s", "report.gd"],
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=60,
    ).stdout
    truths = [np.array(json.loads(line[5:])) for line in said.splitlines() if line[:5] == "rail "]
    assert len(rails) == len(truths) == 22
    for rail, truth in zip(rails, truths, strict=True):
        rows = np.arange(len(rail.ups))
        table = np.hstack([rail.curve.positions, rail.ups, rail.curve.tangents])
        fine = np.linspace(0, rows[-1], 50 * len(rows))
        table = np.column_stack([np.interp(fine, rows, column) for column in table.T])
        distances, nearest = KDTree(table[:, :3]).query(truth[:, :3])
        ups, tangents = table[nearest, 3:6], table[nearest, 6:]
        rolls = np.arctan2(*(np.sum(truth[:, 3:] * a, 1) for a in (np.cross(tangents, ups), ups)))
        assert distances.max() < 0.01
        assert np.degrees(np.abs(rolls)).max() < 0.3
