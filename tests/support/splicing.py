"""Scripts as people save them, and what a model might give back for a part of one."""

import re
from itertools import cycle

from hypothesis import strategies as st

SOURCES = {
    "scripts/a.py": '''#!/usr/bin/env python3
"""Größen."""
import os  # trailing

LIMIT = 41  # é


# Above.
@staticmethod
def area(w, h=2):
    """Doc."""
    # Inside.
    return w * h + 41
# Between.

class Box:
    size = 41

    def grow(self, by):
        if by:
            return 41

print(area(41), os.sep)
''',
    "scripts/b.js": """#!/usr/bin/env node
const fs = require('fs'); // é
const LIMIT = 41;

/** Above. */
function area(w, h = 2) {
    // Inside.
    return w * h + 41;
} // After.

class Box {
    grow(by) {
        return 41;
    }
}
const half = (n) => n / 41; /* same line */ console.log(half(41));
module.exports = { area, Box };
""",
    "scripts/c.ts": """import { x } from './x';
export interface Shape { w: number }
// é
export function area(w: number, h = 2): number {
    return w * h + 41;
}
export const LIMIT: number = 41;
""",
    "scripts/d.sh": """#!/bin/bash
limit=41 # é

# Above.
area() {
    # Inside.
    echo $(( $1 * 41 ))
}
function grow { echo 41; } # After.
area "$limit"
""",
}

styles = st.tuples(st.sampled_from(["\n", "\r\n", "mixed"]), st.booleans(), st.booleans())

_SCRAPS = (
    *('"""', "'", "`", "/*", "*/", "//", "#", "\\", "{", "}", "(", ")", ";", ",", " ", "\t", "\n"),
    *("\r", "\0", "\f", "\u2028", "é", "1", "x", ", z", "<<END\n", "```", "async ", "\npass"),
    *("\ndef area(): pass", "\nfunction area() {}", "\narea() { :; }", "\narea = 0", "\n# note"),
)


def saved(source, end, tabs, final_line_end):
    text = source.replace("    ", "\t") if tabs else source
    text = text if final_line_end else text.rstrip("\n")
    ends = cycle(["\r\n", "\n", "\n"] if end == "mixed" else [end])
    return re.sub("\n", lambda _: next(ends), text).encode()


@st.composite
def _tampered(draw, code):
    for _ in range(draw(st.integers(1, 2))):
        start = draw(st.one_of(st.integers(0, len(code)), st.just(len(code))))
        stop = start + draw(st.sampled_from([0, 0, 1, 5]))
        code = code[:start] + draw(st.sampled_from(_SCRAPS)) + code[stop:]
    return code


def replies_for(code):
    edited = code.replace("41", "42")
    others = st.sampled_from([edited, *SOURCES.values()])
    return st.one_of(_tampered(edited), _tampered(code.strip()), others, st.text(max_size=30))
