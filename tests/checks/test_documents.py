"""Office files are read as their user would see them, and within limits."""

import io
import re
import zipfile
from datetime import datetime, time, timedelta

import pytest
import xlsxwriter
from docx import Document
from docx.oxml import OxmlElement
from openpyxl import Workbook

from gskill.checks.documents import PAST_THE_LIMITS, read_text, text_of
from gskill.checks.exhibit import exhibit
from gskill.checks.formats import UNCALCULATED, sheets, word
from gskill.checks.formats.cell_formats import as_shown
from gskill.checks.scripted import check_file
from gskill.core.cases import FileCheck, TextPattern
from gskill.core.tree import File, Tree

SHEET = "xl/worksheets/sheet1.xml"


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def rewritten(data, part, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == part:
                content, changes = re.subn(old.encode(), new.encode(), content)
                assert changes
            target.writestr(name, content)
    return result.getvalue()


def rows_of(data):
    return list(sheets.lines(io.BytesIO(data)))[1:]


def sums(result=0, mode="auto"):
    book = xlsxwriter.Workbook(data := io.BytesIO())
    book.set_calc_mode(mode)
    sheet = book.add_worksheet()
    sheet.write_column("A1", [20, 22])
    sheet.write_formula("A3", "=SUM(A1:A2)", None, result)
    sheet.write_dynamic_array_formula("B1:B2", "=UNIQUE(A1:A2)")
    book.close()
    return data.getvalue()


def status_of(pattern, name, data, negate=False):
    check = FileCheck(wording="", glob=name, match=TextPattern(pattern, negate=negate))
    return check_file(check, Tree({name: File(data)})).status


@pytest.mark.parametrize(("result", "mode"), [(0, "auto"), (99, "auto"), (0, "manual")])
def test_a_result_that_no_program_calculated_is_not_shown(result, mode):
    expected = ["20 | {=UNIQUE(A1:A2)}", "22", "=SUM(A1:A2)", UNCALCULATED]
    assert rows_of(sums(result, mode)) == expected


@pytest.mark.parametrize("result", [42, 0])
def test_a_calculated_result_is_shown(result):
    calculated = rewritten(sums(result), "xl/workbook.xml", ' fullCalcOnLoad="1"', "")
    assert rows_of(calculated)[-1] == f"=SUM(A1:A2) -> {result}"


def test_a_number_that_a_formula_may_give_is_neither_found_nor_missed():
    data = sums()
    statuses = [status_of(pattern, "a.xlsx", data) for pattern in ("22", "42", "Total")]
    assert statuses == ["pass", "ungraded", "fail"]


def test_a_sheets_stated_size_is_not_believed():
    book = Workbook()
    book.active.append(["Share", 0.256, True])
    book.active["B1"].number_format = "0.0%"
    book.active["A3"] = 0.1 + 0.2
    data = rewritten(saved(book), SHEET, '<dimension ref="[^"]*"', '<dimension ref="A1"')
    assert rows_of(data) == ["Share | 25.6% (stored 0.256) | TRUE", "", "0.3"]


def test_a_sparse_sheet_gives_a_short_text():
    book = Workbook()
    book.active["A1"] = "total"
    book.active["XFD1048576"] = "end"
    text = text_of("a.xlsx", File(saved(book)))
    assert text == "[sheet Sheet]\ntotal\n[row 1048576]\n[XFD1048576] end"


def test_a_document_past_the_limits_gets_no_grade():
    book = xlsxwriter.Workbook(data := io.BytesIO())
    book.add_worksheet().write_column("A1", ["x" * 30_000] * 1000)
    book.close()
    file = File(data.getvalue())
    assert read_text("a.xlsx", file).problem == PAST_THE_LIMITS
    assert status_of("x", "a.xlsx", file.data) == "ungraded"
    assert exhibit("Done.", {"a.xlsx": file}).unseen == (f"a.xlsx ({PAST_THE_LIMITS})",)


def test_an_output_that_is_not_unicode_is_graded_only_on_its_ascii():
    data = "Dziękujemy za zamówienie".encode("cp1250")
    assert status_of(" za ", "a.txt", data) == "pass"
    assert status_of("Dziękujemy", "a.txt", data) == "ungraded"
    assert status_of("Dziękujemy", "a.txt", data, negate=True) == "ungraded"
    assert exhibit("Done.", {"a.txt": File(data)}).unseen


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.256, "0%", "26% (stored 0.256)"),
        (1234.5, '"$"#,##0.00', "$1,234.50 (stored 1234.5)"),
        (12.5, "0.00", "12.50"),
        (2.675, "0.00", "2.68 (stored 2.675)"),
        (0.5, "#.##", ".5 (stored 0.5)"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234) (stored -1234)"),
        (-5, "[$€-407] 0.0", "-€ 5.0 (stored -5)"),
        (0, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "$- (stored 0)"),
        (0, '_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_);_(@_)', "- (stored 0)"),
        (2_500_000, '0.0,,"M"', "2.5M (stored 2500000)"),
        (501, "00000", "00501"),
        (99999, "0.00E+00", "1.00E+05 (stored 99999)"),
        (7, 'General" kg"', "7 kg"),
        (7, ";;;", "(stored 7)"),
        (1.5, "# ?/?", "1.5 (format # ?/?)"),
        (5, "[>9]0;0.0", "5 (format [>9]0;0.0)"),
        (datetime(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(2024, 3, 1), "[$-409]d mmm yyyy;@", "1 Mar 2024 (stored 2024-03-01)"),
        (datetime(2024, 3, 1, 14, 5), "m/d h:mm", "3/1 14:05 (stored 2024-03-01 14:05:00)"),
        (time(14, 5), "h:mm AM/PM", "2:05 PM (stored 14:05:00)"),
        (timedelta(hours=26), "[h]:mm", "26:00 (stored 1 day, 2:00:00)"),
    ],
)
def test_number_formats(value, code, shown):
    assert as_shown(value, code) == shown


def test_word_keeps_list_numbers_and_non_breaking_hyphens():
    document = Document()
    for text in ("Mix", "Bake"):
        document.add_paragraph(text, style="List Number")
    document.add_paragraph("Salt", style="List Bullet")
    paragraph = document.add_paragraph("Call 555")
    paragraph.add_run()._r.append(OxmlElement("w:noBreakHyphen"))
    paragraph.add_run("0100")
    document.add_paragraph("Serve", style="List Number")
    expected = ["1. Mix", "2. Bake", "• Salt", "Call 555-0100", "3. Serve"]
    assert list(word.lines(io.BytesIO(saved(document)))) == expected


def test_words_levels_count_on_and_restart():
    document = Document()
    for list_id, level in [(90, 0), (90, 1), (90, 1), (90, 0), (90, 1), (91, 0), (91, 0)]:
        settings = document.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        settings.get_or_add_numId().val = list_id
        settings.get_or_add_ilvl().val = level
    levels = [
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for level, style, label in [(0, "upperRoman", "%1."), (1, "lowerLetter", "%1(%2)")]
    ]
    lists = (
        f'<w:abstractNum w:abstractNumId="80">{"".join(levels)}</w:abstractNum>'
        '<w:num w:numId="90"><w:abstractNumId w:val="80"/></w:num>'
        '<w:num w:numId="91"><w:abstractNumId w:val="80"/><w:lvlOverride w:ilvl="0">'
        '<w:startOverride w:val="9"/></w:lvlOverride></w:num></w:numbering>'
    )
    data = rewritten(saved(document), "word/numbering.xml", "</w:numbering>", lists)
    labels = [line.split()[0] for line in word.lines(io.BytesIO(data))]
    assert labels == ["I.", "I(a)", "I(b)", "II.", "II(a)", "IX.", "X."]
