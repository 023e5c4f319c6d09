"""The text of an Excel workbook: a line for each row, with | between its cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from gskill.checks.formats import UNCALCULATED
from gskill.checks.formats.cell_formats import as_shown

Place = tuple[int, int]  # a row and a column, from 1

# After more empty rows or columns than this, the next cell is given with its address.
_WIDEST_GAP = 20
_NEWER_FUNCTION = re.compile(r"_xl(?:fn|ws|pm)\.")  # prefixes that Excel stores and never shows


def lines(data: io.BytesIO) -> Iterator[str]:
    """Yield each sheet's rows. A formula stands with its result, if a program calculated that."""
    workbook = load_workbook(data, read_only=True, keep_links=False)
    results = None
    if _was_calculated(data):
        results = load_workbook(data, read_only=True, keep_links=False, data_only=True)
    lacks_results = False
    for sheet in workbook.worksheets:
        cells = _filled_cells(sheet)
        texts = {place: _text(cell) for place, cell in cells.items()}
        formulas = {place: cell for place, cell in cells.items() if cell.data_type == "f"}
        if formulas and results is not None:
            lacks_results |= not _add_results(texts, formulas, results[sheet.title])
        elif formulas:
            _drop_placeholders(texts, formulas)
            lacks_results = True
        hidden = "" if sheet.sheet_state == "visible" else ", hidden"
        yield f"[sheet {sheet.title}{hidden}]"
        yield from _rows(texts)
    if lacks_results:
        yield UNCALCULATED


def _was_calculated(data: io.BytesIO) -> bool:
    """Tell whether the results that the file stores for its formulas can be believed.

    Libraries that cannot calculate store 0, or whatever they are told. They also ask Excel to
    calculate afresh, or say that saving did not. openpyxl reports the first of every workbook.
    """
    with zipfile.ZipFile(data) as archive:
        name = next(name for name in archive.namelist() if re.search(r"workbook\d*\.xml$", name))
        settings = ElementTree.fromstring(archive.read(name)).find("{*}calcPr")
    if settings is None:
        return True
    asks_afresh = settings.get("fullCalcOnLoad") in ("1", "true")
    saved_without = settings.get("calcOnSave") in ("0", "false")
    return not asks_afresh and not (saved_without and settings.get("calcMode") == "manual")


def _filled_cells(sheet: Any) -> dict[Place, Any]:
    # The size that a sheet states may be too small, or so large that padding rows to it never ends.
    sheet.reset_dimensions()
    cells = {}
    for row in sheet.iter_rows():
        for cell in row:
            if cell is not EMPTY_CELL and cell.value is not None:
                cells[cell.row, cell.column] = cell
    return cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, DataTableFormula):
        return f"{{=TABLE({value.r1 or ''},{value.r2 or ''})}}"
    if isinstance(value, ArrayFormula):
        return "{" + _NEWER_FUNCTION.sub("", value.text) + "}"
    if cell.data_type == "f":
        return _NEWER_FUNCTION.sub("", value)
    return as_shown(value, cell.number_format)


def _add_results(texts: dict[Place, str], formulas: dict[Place, Any], sheet: Any) -> bool:
    """Put each formula's result after it, and tell whether all have one."""
    is_complete = True
    results = _filled_cells(sheet)
    for place in formulas:
        if place in results:
            texts[place] += f" -> {_text(results[place])}"
        else:
            is_complete = False
    return is_complete


def _drop_placeholders(texts: dict[Place, str], formulas: dict[Place, Any]) -> None:
    """Take out the zeros that a library writes over the rest of an array formula's range."""
    for cell in formulas.values():
        if not isinstance(cell.value, ArrayFormula | DataTableFormula):
            continue
        left, top, right, bottom = range_boundaries(cell.value.ref)
        if (left, top) == (right, bottom):
            continue
        for row, column in list(texts):
            is_covered = top <= row <= bottom and left <= column <= right
            if is_covered and (row, column) not in formulas:
                del texts[row, column]


def _rows(texts: dict[Place, str]) -> Iterator[str]:
    rows: dict[int, dict[int, str]] = {}
    for (row, column), text in sorted(texts.items()):
        rows.setdefault(row, {})[column] = text
    above = 0
    for row, cells in rows.items():
        gap = row - above - 1
        if gap > _WIDEST_GAP:
            yield f"[row {row}]"
        else:
            yield from [""] * gap
        yield _row(row, cells)
        above = row


def _row(row: int, cells: dict[int, str]) -> str:
    shown = []
    before = 0
    for column, text in cells.items():
        gap = column - before - 1
        if gap > _WIDEST_GAP:
            shown.append(f"[{get_column_letter(column)}{row}] {text}")
        else:
            shown += [""] * gap
            shown.append(text)
        before = column
    return " | ".join(shown)
