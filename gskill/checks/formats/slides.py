"""The text of a PowerPoint file."""

import io
from collections.abc import Iterator
from typing import Any

from pptx import Presentation


def lines(data: io.BytesIO) -> Iterator[str]:
    """Yield the text, tables, charts and notes of each slide."""
    for number, slide in enumerate(Presentation(data).slides, 1):
        yield f"[slide {number}]"
        for shape in slide.shapes:
            yield from _shape_lines(shape)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            yield f"[notes] {notes.text}"


def _shape_lines(shape: Any) -> Iterator[str]:
    for member in getattr(shape, "shapes", ()):
        yield from _shape_lines(member)
    if getattr(shape, "has_table", False):
        for row in shape.table.rows:
            yield " | ".join(cell.text for cell in row.cells)
    if shape.has_text_frame:
        yield shape.text_frame.text.replace("\v", "\n")  # the library's mark for a line break
    if getattr(shape, "has_chart", False):
        yield from _chart_lines(shape.chart)


def _chart_lines(chart: Any) -> Iterator[str]:
    for plot in chart.plots:
        yield " | ".join(["[chart]", *map(str, plot.categories)])
        for series in plot.series:
            yield " | ".join(map(str, [series.name, *series.values]))
