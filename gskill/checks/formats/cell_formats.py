"""A cell's value as a spreadsheet shows it in English, by its number format (ECMA-376, 18.8.31).

A format that is not understood here is quoted beside the value, and never applied in part.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

# Quoted text, a bracket, a character with its escape or with the mark for padding, or one alone.
_PIECE = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|.', re.IGNORECASE | re.DOTALL)
_DATE_PIECE = re.compile(rf"am/pm|y+|m+|d+|h+|s+|{_PIECE.pattern}", re.IGNORECASE | re.DOTALL)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_CURRENCY = re.compile(r"\[\$([^\]-]*)(-[^\]]*)?\]")
_DIGITS = re.compile(
    r"(?P<whole>[#?,0]*[#?0])?(?:\.(?P<fraction>[0#?]*))?(?P<thousands>,*)"
    r"(?:[eE]\+(?P<exponent>0+))?"
)
_PLACEHOLDERS = set("0#?")
# Excel shows these built-in formats as the reader's own system writes dates.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")
_DATE_CODES = {
    "yy": "%y",
    "yyyy": "%Y",
    "mm": "%m",
    "mmm": "%b",
    "mmmm": "%B",
    "dd": "%d",
    "ddd": "%a",
    "dddd": "%A",
    "ss": "%S",
    "am/pm": "%p",
}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)  # with room for the largest float


class _UnknownFormat(Exception):
    pass


def as_shown(value: object, code: str) -> str:
    """Write the value as its format does, and after it the stored value if the format hides that.

    For example, 0.256 in the format 0.0% is "25.6% (stored 0.256)".
    """
    stored = _plain(value)
    if isinstance(value, str | bool) or code.lower() in ("general", "@", "", *_LOCAL_DATES):
        return stored
    try:
        shown = _formatted(value, code).strip()
    except _UnknownFormat:
        return f"{stored} (format {code})"
    if stored in shown:
        return shown
    return f"{shown} (stored {stored})".lstrip()


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # all the digits that a spreadsheet keeps
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def _formatted(value: object, code: str) -> str:
    if isinstance(value, int | float):
        return _number(Decimal(_plain(value)), code)
    if isinstance(value, datetime):
        return _moment(value, code)
    if isinstance(value, time):
        return _moment(datetime.combine(date(1900, 1, 1), value), code)
    if isinstance(value, timedelta) and value >= timedelta() and code in ("[h]:mm", "[h]:mm:ss"):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}"
        return f"{clock}:{seconds:02}" if code.endswith("ss") else clock
    raise _UnknownFormat


def _sections(pieces: list[str]) -> list[list[str]]:
    """Split a format into its forms for positive numbers, negative ones, zero and text."""
    sections: list[list[str]] = [[]]
    for piece in pieces:
        if piece == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    return sections


def _number(value: Decimal, code: str) -> str:
    if re.search(r"\[[<>=]", code):  # conditions choose among the sections in another way
        raise _UnknownFormat
    sections = _sections(_PIECE.findall(code))
    if value == 0 and len(sections) > 2:
        return _unsigned(value, sections[2])
    if value < 0 and len(sections) > 1:
        return _unsigned(-value, sections[1])
    text = _unsigned(abs(value), sections[0])
    if value < 0 and re.search("[1-9]", text):
        return f"-{text.lstrip()}"
    return text


def _unsigned(value: Decimal, pieces: list[str]) -> str:
    places = [place for place, piece in enumerate(pieces) if piece in _PLACEHOLDERS]
    if not places:
        general = f"{value:f}"
        return "".join(general if p.lower() == "general" else _literal(p) for p in pieces)
    start = places[0]
    if start > 0 and pieces[start - 1] == ".":
        start -= 1
    stop = places[-1] + 1
    while stop < len(pieces) and pieces[stop] in ",.":
        stop += 1
    digits = _digits(value * 100 ** pieces.count("%"), "".join(pieces[start:stop]))
    return "".join([*map(_literal, pieces[:start]), digits, *map(_literal, pieces[stop:])])


def _digits(value: Decimal, code: str) -> str:
    """Write a number by a run of placeholders, such as #,##0.00 or 0.0E+00."""
    form = _DIGITS.fullmatch(code)
    if form is None:
        raise _UnknownFormat
    whole_code = form["whole"] or ""
    fraction_code = form["fraction"] or ""
    value /= 1000 ** len(form["thousands"])
    power = ""
    if form["exponent"]:
        if whole_code != "0":
            raise _UnknownFormat
        value = Context(prec=len(fraction_code) + 1, rounding=ROUND_HALF_UP).plus(value)
        exponent = value.adjusted() if value else 0
        value = value.scaleb(-exponent)
        power = f"E{exponent:+0{len(form['exponent']) + 1}}"
    rounded = value.quantize(Decimal(1).scaleb(-len(fraction_code)), context=_ROUNDING)
    whole, _, fraction = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(whole_code.count("0"))
    if "," in whole_code:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    if form["fraction"] is None:
        return whole + power
    fraction = fraction.rstrip("0").ljust(fraction_code.count("0"), "0")
    return f"{whole}.{fraction}{power}"


def _moment(value: datetime, code: str) -> str:
    pieces = _sections(_DATE_PIECE.findall(code))[0]
    lowered = [piece.lower() for piece in pieces]
    hour = value.hour
    if "am/pm" in lowered:
        hour = hour % 12 or 12
    numbers = {"d": value.day, "m": value.month, "h": hour, "hh": hour, "s": value.second}
    shown = []
    for place, piece in enumerate(lowered):
        if piece in ("m", "mm") and _means_minutes(lowered, place):
            shown.append(str(value.minute).zfill(len(piece)))
        elif piece in _DATE_CODES:
            shown.append(value.strftime(_DATE_CODES[piece]))
        elif piece in numbers:
            shown.append(str(numbers[piece]).zfill(len(piece)))
        else:
            shown.append(_literal(pieces[place]))
    return "".join(shown)


def _means_minutes(pieces: list[str], place: int) -> bool:
    """Tell whether an m follows the hour or comes before the second. Any other is the month."""
    before = [piece[0] for piece in pieces[:place] if piece[0] in "ymdhs"]
    after = [piece[0] for piece in pieces[place + 1 :] if piece[0] in "ymdhs"]
    return before[-1:] == ["h"] or after[:1] == ["s"]


def _literal(piece: str) -> str:
    """Return what a piece of a format shows, if it stands for no part of the value."""
    if piece.startswith('"'):
        return piece.strip('"')
    if piece.startswith("\\"):
        return piece[1:]
    if piece.startswith(("_", "*")) or _COLOUR.fullmatch(piece):  # these only pad or colour
        return ""
    if currency := _CURRENCY.fullmatch(piece):
        return currency[1]
    if len(piece) > 1 or piece == "@" or (piece.isascii() and piece.isalnum()):
        raise _UnknownFormat
    return piece
