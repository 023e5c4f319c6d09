"""Print the text of the document on standard input, within limits on time, memory and length.

The one argument is the file's suffix, such as .xlsx.
"""

import io
import resource
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

from gskill.checks import formats

MAX_CPU_SECONDS = 10
MAX_MEMORY_BYTES = 1_000_000_000
MAX_CHARACTERS = 20_000_000


def main(suffix: str) -> int:
    reader = import_module(f"{formats.__name__}.{formats.READERS[suffix]}")
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_CPU, MAX_CPU_SECONDS)
    _limit(resource.RLIMIT_AS, MAX_MEMORY_BYTES)
    try:
        text = _joined(reader.lines(io.BytesIO(sys.stdin.buffer.read())))
    except MemoryError:
        return formats.EXIT_PAST_THE_LIMITS
    except Exception:  # each library has errors of its own for a damaged file
        return formats.EXIT_NO_TEXT
    if suffix == ".pdf" and not text.strip():  # a scan has only pictures
        return formats.EXIT_NO_TEXT
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return 0


def _limit(kind: int, most: int) -> None:
    # This fails where a lower limit is in force already, and for memory on macOS.
    with suppress(ValueError):
        resource.setrlimit(kind, (most, most))


def _joined(lines: Iterable[str]) -> str:
    kept = []
    length = 0
    for line in lines:
        kept.append(line)
        length += len(line) + 1
        if length > MAX_CHARACTERS:
            raise MemoryError
    return "\n".join(kept)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
