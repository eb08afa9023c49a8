"""A course file may name any file, so no message shows what such a file holds."""

import json
import re

import pytest

from railgrind.common.errors import InputError

SECRET = "hunter2|7391"
TEXTS = {
    "accounts": "hunter2:x:7391:7391:hunter2:/home/hunter2:/bin/sh\n" * 3,
    "logins": "hunter2,pin,hunter2\nhunter2,7391,hunter2\nhunter2,7391,hunter2\n",
    "log": "12 30 7391 hunter2 came\n12 31 hunter2 7391 left\n12 32 7391 hunter2 came\n",
    "key": "-----BEGIN KEY-----\nhunter2+7391/hunter2==\n-----END KEY-----\n",
    "settings": '[node name="hunter2"]\ntoken = "hunter2"\npin = 7391\n',
    "cells": "x,y,z\n0,0,0\n9,hunter2,0\n20,9,0\n",
    "commas": "x\ty\tz\n0\t0\t0\n7,391\t0\t0\n0\t9\t0\n",
    "angles": "x (deg hunter2),y,z\n0,0,0\n9,0,0\n20,9,0\n",
    "headings": "x (hunter2),y,z,hunter2\n0,0,0,a\n9,0,0,b\n20,9,0,c\n",
    "numbers": "1,2,7391,7391\n40,3,7391,7391\n20,30,7391,7391\n",
    "large numbers": "x,y,z\n73910000,0,0\n73910009,0,0\n73910020,9,0\n",
    "rolls": "x,y,z,roll\n0,0,0,739.1\n40,0,0,0\n20,30,0,0\n",
    "vertices": "v hunter2 7391\nf 1 2 3\n",
    "scene": '[gd_scene format=3]\n[node name="Rail" type="Path3D"]\ncurve = hunter2("7391")\n',
    "json": json.dumps({"asset": {"version": "hunter2"}}),
    "json of version 2": json.dumps({"asset": {"version": "2"}, "nodes": "hunter2"}),
}
TABLES = ("[[rails]]", "[circuit]", "[circuit]\nheights = true", "[[meshes]]")
SUFFIXES = ("", ".csv", ".log", ".toml", ".obj", ".stl", ".gltf", ".glb", ".tscn", ".tres")


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_no_reader_shows_a_file_that_a_course_file_names(write, load, caplog, tmp_path, text):
    for suffix in SUFFIXES:
        write(f"private{suffix}", text)
        for table in TABLES:
            caplog.clear()
            try:
                load("a.toml", f'{table}\nfile = "private{suffix}"')
                said = caplog.text
            except InputError as error:
                said = str(error)
                assert "\n" not in said
            plain = re.sub(r"[.,]", "", said.replace(str(tmp_path), ""))
            assert not re.search(SECRET, plain), said


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("logins", "[[rails]]", "private.csv: line 1: no column for x; name the columns"),
        ("cells", "[[rails]]", "private.csv: line 3: column 2 is not a finite number"),
        ("commas", "[[rails]]", "private.csv: line 3: the comma in column 1 could mark"),
        ("numbers", "[circuit]", r"point 1 \(line 1 of private.csv\) has a value out of range"),
        ("large numbers", "[[rails]]", r"row 1 \(line 2 of private.csv\) has a value out of range"),
    ],
)
def test_the_line_and_the_cause_are_named(write, load, name, table, cause):
    write("private.csv", TEXTS[name])
    with pytest.raises(InputError, match=cause):
        load("a.toml", f'{table}\nfile = "private.csv"')


def test_a_file_name_in_place_of_points_is_pointed_to_its_key(load):
    with pytest.raises(InputError, match="to name a file, use the key file"):
        load("a.toml", '[[rails]]\npoints = "rail.csv"')
