"""Readers of office files and PDFs. They run in a process of their own: see `__main__`."""

# The module that reads each kind of file. Each has a function `lines`.
READERS = {
    ".pdf": "pdf",
    ".docx": "word",
    ".pptx": "slides",
    ".xlsx": "sheets",
    ".xlsm": "sheets",
}

EXIT_NO_TEXT = 3
EXIT_PAST_THE_LIMITS = 4

# The last line of a workbook's text, where it applies.
UNCALCULATED = "[formulas shown alone are uncalculated]"
