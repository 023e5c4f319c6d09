"""The text of a PDF."""

import io
import logging
from collections.abc import Iterator

from pypdf import PdfReader


def lines(data: io.BytesIO) -> Iterator[str]:
    """Yield the text of each page, and then the form's fields that are filled in."""
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(data)
    for page in reader.pages:
        yield page.extract_text()
    for name, field in (reader.get_fields() or {}).items():
        if field.value:
            yield f"{name}: {field.value}"
