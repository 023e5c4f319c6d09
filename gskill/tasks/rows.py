"""The rows of a JSON, JSON Lines or Parquet file, each with its place in the file."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from gskill.core.errors import InputError
from gskill.core.text import one_line, skip_space
from gskill.disk.files import read_document

MAX_BYTES = 200_000_000
MAX_ROWS = 10_000

_SPACE = re.compile(r"\s*")
_BETWEEN_ROWS = re.compile(r"[\s,\[\ufeff]*")
_PIECE = 4_000_000  # characters that are held at a time while rows are counted
_DECODER = json.JSONDecoder(strict=False)  # a tab or a line break typed inside a string is harmless
_Model = TypeVar("_Model", bound=BaseModel)


class ImportedRow(NamedTuple):
    place: str
    value: Any
    fault: str = ""  # why it could not be read

    @property
    def name(self) -> str | None:
        fields = self.value if isinstance(self.value, dict) else {}
        name = fields.get("instance_id", fields.get("id"))
        return None if name is None else str(name)

    def has(self, *fields: str) -> bool:
        return isinstance(self.value, dict) and any(field in self.value for field in fields)

    def read_as(self, model: type[_Model]) -> _Model:
        if not isinstance(self.value, dict):
            raise InputError(self.fault or "It is not a JSON object.")
        try:
            # Tables write null for a column that a row lacks.
            return model.model_validate({k: v for k, v in self.value.items() if v is not None})
        except ValidationError as errors:
            error = errors.errors()[0]
            field, message = error["loc"][0], error["msg"].removeprefix("Value error, ")
            cause = " is missing" if error["type"] == "missing" else f": {one_line(message)}"
            raise InputError(f"`{field}`{cause}.") from None


def read_rows(path: Path) -> list[ImportedRow]:
    source = _parquet_rows(path) if _is_parquet(path) else _json_rows(path)
    rows = list(islice(source, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise _too_many(path)
    if not rows:
        raise InputError(f"{path} holds no rows. Check the file.")
    return rows


def _too_many(path: Path) -> InputError:
    return InputError(f"{path} has over {MAX_ROWS:,} rows. Keep only your repository's rows.")


def _is_parquet(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():  # peeking at a pipe would use up its start
            with path.open("rb") as file:
                return file.read(4) == b"PAR1"
    return False


def _parquet_rows(path: Path) -> Iterator[ImportedRow]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs the extra `parquet`: pip install '.[parquet]'.") from None
    try:
        table = pyarrow.parquet.ParquetFile(path)
        if table.metadata.num_rows > MAX_ROWS:
            raise _too_many(path)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise InputError(f"{path} holds over {MAX_BYTES:,} bytes. Keep only the rows you need.")
        # No task needs a time, and Python cannot hold every time that Parquet can.
        columns = [f.name for f in table.schema_arrow if not pyarrow.types.is_temporal(f.type)]
        number = 0
        for batch in table.iter_batches(64, columns=columns):
            for index in range(batch.num_rows):
                number += 1
                yield _parquet_row(f"row {number}", batch.slice(index, 1))
    except (pyarrow.ArrowException, OSError) as error:
        cause = one_line(str(error), 120)
        raise InputError(f"{path} is not a whole Parquet file ({cause}). Copy it again.") from None


def _parquet_row(place: str, batch: Any) -> ImportedRow:
    """Return the one row of `batch`, with its values as JSON would give them."""
    try:
        [row] = batch.to_pylist()
        return ImportedRow(place, {name: _as_in_json(value) for name, value in row.items()})
    except UnicodeDecodeError:
        return ImportedRow(place, None, "It holds text that is not UTF-8.")
    except (ValueError, OverflowError) as error:
        return ImportedRow(place, None, f"A value cannot be read ({one_line(str(error), 120)}).")


def _as_in_json(value: Any) -> Any:
    """Some writers store text as bytes. pandas stores a gap as NaN, and 7 beside a gap as 7.0."""
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):  # a column that no task needs may hold a picture
            return value.decode()
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _json_rows(path: Path) -> Iterator[ImportedRow]:
    """The items of a list, or one object after another. Reading goes on past a broken one."""
    if _starts_with_too_many_rows(path):
        raise _too_many(path)
    text = read_document(path, MAX_BYTES)
    position = skip_space(text, 0)
    in_list = text.startswith("[", position)
    position = skip_space(text, position + in_list)
    line, counted = 1, 0
    while position < len(text) and not (in_list and text[position] == "]"):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, end = _DECODER.raw_decode(text, position)
            yield ImportedRow(f"line {line}", value)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too deep or too long")
            yield ImportedRow(f"line {line}", None, f"It is not valid JSON ({cause}).")
            end = _next_row(text, position)
        position = skip_space(text, end)
        if text.startswith(",", position):
            position = skip_space(text, position + 1)
    if in_list and text[position:].strip() != "]":
        place = f"line {line + text.count(chr(10), counted, position)}"
        yield ImportedRow(place, None, "The list does not end here as it should.")


def _starts_with_too_many_rows(path: Path) -> bool:
    """Count a large file's rows up to any broken one, without holding the file or its rows."""
    with suppress(OSError):
        if not path.is_file() or not _PIECE < path.stat().st_size <= MAX_BYTES:
            return False
        with path.open(encoding="utf-8", errors="replace") as file:
            return len(list(islice(_row_ends(file), MAX_ROWS + 1))) > MAX_ROWS
    return False


def _row_ends(file: TextIO) -> Iterator[int]:
    rest = ""
    while len(rest) < _PIECE and (piece := file.read(_PIECE)):
        text = rest + piece
        position = 0
        # The piece ends in the middle of a row, which is tried again with the next piece.
        with suppress(ValueError, RecursionError):
            while between := _BETWEEN_ROWS.match(text, position):
                _, position = _DECODER.raw_decode(text, between.end())
                yield position
        rest = text[position:]


def _next_row(text: str, broken: int) -> int:
    """The next line that opens an object at the broken row's indentation."""
    margin = _SPACE.match(text, text.rfind("\n", 0, broken) + 1, broken)
    found = re.compile(rf"\n(?={margin[0] if margin else ''}\{{|\]\s*\Z)").search(text, broken)
    return found.end() if found else len(text)
