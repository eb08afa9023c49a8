import numpy as np
import pytest

from railgrind.common.errors import InputError
from railgrind.common.files.tables import read_table

ROWS = [[1234.5, -2.25, 0.0], [3.0, 4.125, 1e-3], [-5.5, 6.0, 7.75]]
CLEAN = "x,y,z\n1234.5,-2.25,0\n3,4.125,1e-3\n-5.5,6,7.75\n"
BODY = CLEAN.removeprefix("x,y,z\n")


@pytest.fixture
def read(tmp_path):
    def read(content, names="xyz", **limits):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, names, **limits)

    return read


def xyz(table):
    return table.numbers(*(table.find(name) for name in "xyz")).tolist()


def each_line(form, text=CLEAN):
    return "".join(form.format(line, number) + "\n" for number, line in enumerate(text.split()))


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "aligned with tabs": CLEAN.replace(",-", "\t\t-").replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": each_line('"{}"', CLEAN.replace(",", '","')),
    "quoted decimal commas": each_line('"{}"', CLEAN.replace(",", '","').replace(".", ",")),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": CLEAN.replace(",", "\t").replace(".", ",").replace("1234", "1.234"),
    "typographic minus": CLEAN.replace("-", "−"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "windows-1252": ("Nürburgring – Süd\n" + CLEAN).encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "units": "X (m),y_m,z [m]\n" + BODY,
    "units and spaces": "x (m) y (m) z (m)\n" + BODY.replace(",", " "),
    "units row": "x,y,z\nm,m,m\n" + BODY,
    "units row with others": "x,y,z,v\nm,m,m,km/h\n" + each_line("{},7", BODY),
    "title": "My track, by me, today\n\n" + CLEAN,
    "title with numbers": "Saved 25 12 2024\n" + CLEAN.replace(",", " "),
    "details above": "Points,3\nScale,1\n" + CLEAN,
    "comment header": "# made by a tool\n# x y z\n" + BODY,
    "comments": CLEAN.replace("\n3,", "\n# a bend\n#1,2,3\n3,"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing delimiter": each_line("{},"),
    "index": ",x,y,z\n" + each_line("{1},{0}", BODY),
    "index headed #": "#,x,y,z\n" + each_line("{1},{0}", BODY),
    "notes": "x,y,z,note\n" + BODY.replace("0\n", '0,"up, ""then""\n\n# down\n"\n'),
    "notes with numbers": "x\ty\tz\tnote\n" + each_line("{}\tTurn {}", BODY).replace(",", "\t"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert xyz(read(content)) == ROWS


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,,3", "line 4: column 'y' is missing"),
        ("1,3", "line 4: a cell is missing"),
        ("1,2,3,4", "line 4: too many cells"),
        ("1,nan,3", "line 4: column 'y' is 'nan', not a finite"),
        ("1,2,1e999", "line 4: column 'z' is '1e999'"),
        ("1_0,2,3", "line 4: column 'x' is '1_0'"),
        ("#N/A,2,3", "line 4: column 'x' is '#N/A'"),
        ('1,2,"3\n4"', "line 4: column 'z' is '3"),
        ("x,y,z", "line 4: column 'x' is 'x'"),
        ('1,2,"3', "line 4: a quote is never closed"),
    ],
)
def test_a_broken_row_is_refused_by_its_line(read, row, message):
    with pytest.raises(InputError, match=f"table.csv: {message}"):
        xyz(read(f"x,y,z\n1,2,3\n\n{row}\n4,5,6\n7,8,9\n"))


@pytest.mark.parametrize("row", ["oops,2,3", "1,,", "#DIV/0!,2,3"])
@pytest.mark.parametrize("header", ["", "x,y,z\n"])
def test_a_broken_first_row_is_not_taken_for_a_title(read, header, row):
    with pytest.raises(InputError, match=f"line {1 + bool(header)}: "):
        read(f"{header}{row}\n{BODY}").numbers(0, 1, 2)


def test_a_comma_that_could_mark_thousands_is_not_guessed(read):
    with pytest.raises(InputError, match=r"line 3: .*'1,250' could mark decimals or thousands"):
        xyz(read("x\ty\tz\n0\t0\t0\n1,250\t0\t0\n"))


def test_two_columns_of_one_name_are_refused(read):
    with pytest.raises(InputError, match="columns 1 and 3 are both named 'x'"):
        read("x,y,X_m\n1,2,3\n").find("x")


def test_text_columns_keep_what_looks_like_a_comment(read):
    table = read('player,t,x\nAnn Lee,0,1\n#1,0,2\n# note, 1, 2\n"Bo, Jr",1,3\n', ["player", "t"])
    assert table.texts(0) == ["Ann Lee", "#1", "Bo, Jr"]
    assert table.lines == [2, 3, 5]
    np.testing.assert_array_equal(table.numbers(2), [[1], [2], [3]])


@pytest.mark.parametrize("rows", ['"a,1,2\nb,3,4\n"a,5,6\n', '1,2,"a\n3,4,b\n5,6,a"\n'])
def test_quotes_do_not_pair_across_rows(read, rows):
    with pytest.raises(InputError, match="line 2: a quote is never closed"):
        read("x,y,z\n" + rows)


def test_a_quoted_name_may_hold_a_line_break(read):
    table = read('name,x,y\na,1,2\n"b\nc",3,4\na,5,6\n')
    assert (table.texts(0), table.commented_rows) == (["a", "b\nc", "a"], [])


def test_a_delimiter_in_a_name_does_not_shift_a_row_into_an_empty_column(read):
    with pytest.raises(InputError, match="line 3: too many cells"):
        read("name,x,y,note\na,1,2,\nb,0,3,4,\na,5,6,\n")


def test_limits_are_the_callers(read):
    assert len(read(CLEAN, max_rows=3)) == 3
    with pytest.raises(InputError, match="3 rows; the limit is 2"):
        read(CLEAN, max_rows=2)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN, max_bytes=10)
