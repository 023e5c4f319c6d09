import json

import pyarrow
import pyarrow.parquet
import pytest

from gskill.core.errors import InputError
from gskill.tasks.rows import MAX_ROWS, read_rows

ROWS = [{"id": "a", "text": "é\u2028"}, {"id": "b", "text": "x"}, {"id": "c", "text": "y"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
LIST = json.dumps(ROWS, indent=2)


def read(tmp_path, data):
    (tmp_path / "rows").write_bytes(data.encode() if isinstance(data, str) else data)
    return read_rows(tmp_path / "rows")


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (LINES, [1, 2, 3]),
        (LINES.replace("\n", "\r\n\r\n").encode("utf-16"), [1, 3, 5]),
        (LIST.encode("utf-8-sig"), [2, 6, 10]),
        (LIST.replace("}\n]", "},\n]"), [2, 6, 10]),
        (json.dumps(ROWS), [1, 1, 1]),
    ],
)
def test_each_row_knows_its_line(tmp_path, data, lines):
    rows = read(tmp_path, data)
    assert [row.value for row in rows] == ROWS
    assert [row.place for row in rows] == [f"line {line}" for line in lines]


@pytest.mark.parametrize(("data", "line"), [(LINES, 2), (LIST, 6)])
@pytest.mark.parametrize("damage", ["x", '"x', "[" * 100_000])
def test_reading_goes_on_past_a_broken_row(tmp_path, data, line, damage):
    first, broken, last = read(tmp_path, data.replace('"x"', damage))
    assert [first.value, last.value] == [ROWS[0], ROWS[2]]
    assert broken.place == f"line {line}" and "not valid JSON" in broken.fault


def test_a_list_that_was_cut_short_says_so(tmp_path):
    *whole, last = read(tmp_path, LIST.removesuffix("]"))
    assert len(whole) == 3 and "does not end" in last.fault


def test_parquet(tmp_path):
    path = tmp_path / "rows.parquet"
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), path)
    assert [(row.place, row.value) for row in read_rows(path)][2] == ("row 3", ROWS[2])
    with pytest.raises(InputError, match="not a whole Parquet file"):
        read(tmp_path, path.read_bytes()[:-20])


def test_parquet_as_other_writers_store_it(tmp_path, monkeypatch):
    columns = {
        "id": [7.0, 8.0],
        "text": ["é".encode(), b"x"],
        "note": pyarrow.array([b"a", b"\xff"]).view(pyarrow.string()),
        "picture": [b"\xff"] * 2,
        "issue": [float("nan")] * 2,
        "made": pyarrow.array([1, 2], pyarrow.timestamp("ns")),
    }
    path = tmp_path / "rows.parquet"
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    first, second = read_rows(path)
    assert first.name == "7"
    assert first.value == {"id": 7, "text": "é", "note": "a", "picture": b"\xff", "issue": None}
    assert (second.place, second.fault) == ("row 2", "It holds text that is not UTF-8.")
    monkeypatch.setattr("gskill.tasks.rows.MAX_BYTES", 10)
    with pytest.raises(InputError, match="holds over 10 bytes"):
        read_rows(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [("", "no rows"), ("[]", "no rows"), (b"\0\1", "not text"), ("{}\n" * (MAX_ROWS + 1), "over")],
    ids=["empty", "empty list", "binary", "long"],
)
def test_a_file_that_cannot_be_used_is_refused(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, data)


@pytest.mark.parametrize(("opening", "between"), [("", "\n"), ("[", ",")])
def test_too_many_rows_are_refused_before_the_file_is_decoded(tmp_path, opening, between):
    rows = between.join([json.dumps({"text": "x" * 500})] * (MAX_ROWS + 1))
    with pytest.raises(InputError, match="over 10,000 rows"):
        read(tmp_path, opening + rows + "\0")  # decoding would refuse the last byte
