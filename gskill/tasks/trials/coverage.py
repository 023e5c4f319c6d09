"""Which lines of Go, JavaScript or TypeScript the suite reaches at all."""

import re
import shlex
from dataclasses import replace

from gskill.checks.run import run_tests
from gskill.core.tree import Changes, File
from gskill.syntax.languages import SYNTAXES, source_language
from gskill.tasks.mutation.parsing import parse
from gskill.tasks.mutation.syntax import SyntaxNode
from gskill.tasks.trials.plain import CodeUnderTest

Reached = dict[str, set[int]]

# Every runner passes `process` on to the code under test, whatever else it replaces or rewrites.
_RECORDER = b"""\
const { appendFileSync } = require("fs");
const seen = new Set();
process.gskillReached = (probe) => {
  if (!seen.has(probe)) appendFileSync(__dirname + "/out/reached", probe + "\\n");
  seen.add(probe);
};
"""


def reached_lines(subject: CodeUnderTest) -> Reached | None:
    """None where it cannot be measured. That only costs time: a bug that breaks a test ran."""
    languages = {SYNTAXES[x].project for x in map(source_language, subject.source_files) if x}
    if subject.suite.runner == "go" or languages == {"go"}:
        return _go(subject) or None
    return (_javascript(subject) or None) if languages == {"javascript"} else None


def _go(subject: CodeUnderTest) -> Reached:
    option = 'export GOFLAGS="$GOFLAGS -coverpkg=./... -coverprofile=$gskill_coverage/out/reached"'
    sources, reached = set(subject.source_files), Reached()
    blocks = re.findall(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]", _record(subject, option, {}))
    for name, first, last in set(blocks):
        # The name is an import path, which ends in the file's own.
        tails = (name[slash.end() :] for slash in re.finditer("/", name))
        if path := next((tail for tail in tails if tail in sources), None):
            reached.setdefault(path, set()).update(range(int(first), int(last) + 1))
    return reached


def _javascript(subject: CodeUnderTest) -> Reached:
    """By probes in the source, since transpilers move what the engine's own coverage points at."""
    files = subject.workspace.tree.files
    probes: list[tuple[str, tuple[int, int]]] = []
    probed = {}
    for path in subject.source_files:
        if ".d." not in path and (root := parse(path, files[path].data)):
            blocks = [root, *(node for node in root.walk() if node.role == "block")]
            probed[path] = replace(files[path], data=_with_probes(path, blocks, len(probes)))
            probes += [(path, block.lines) for block in blocks]
    option = 'export NODE_OPTIONS="$NODE_OPTIONS --require \\"$gskill_coverage/recorder.cjs\\""'
    hit = set(_record(subject, option, probed).split())
    reached: Reached = {}
    for number, (path, (first, last)) in enumerate(probes):
        if str(number) in hit:
            reached.setdefault(path, set()).update(range(first, last + 1))
        elif path in reached:
            reached[path] -= set(range(first + 1, last))
    return reached


def _with_probes(path: str, blocks: list[SyntaxNode], first_number: int) -> bytes:
    """A probe at the start of each block, and for the file itself at its end. No line moves."""
    host = b"globalThis" if source_language(path) == "javascript" else b"(globalThis as any)"
    source, pieces, done = blocks[0].source, [], 0

    def probe(index: int) -> bytes:
        return b";%b.process?.gskillReached?.(%d);" % (host, first_number + index)

    for index, block in enumerate(blocks[1:], 1):
        pieces += [source[done : block.start + 1], probe(index)]
        done = block.start + 1
    return b"".join([*pieces, source[done:], b"\n", probe(0), b"\n"])


def _record(subject: CodeUnderTest, option: str, changes: Changes) -> str:
    """What one run of the suite leaves in out/reached; nothing if recording broke the tests."""
    with subject.sandboxes.open(subject.workspace) as sandbox:
        folder = f"{sandbox.scratch}/coverage"
        sandbox.write(changes)
        sandbox.write({"recorder.cjs": File(_RECORDER), "out/reached": File(b"")}, folder)
        command = f"gskill_coverage={shlex.quote(folder)}\n{option}\n{subject.suite.command}"
        run = run_tests(sandbox, replace(subject.suite, command=command))
        recorded = sandbox.read(f"{folder}/out").files.get("reached", File(b""))
    intact = sum(map(run.has_passed, subject.passing)) >= 0.9 * len(subject.passing)
    return recorded.data.decode(errors="replace") if intact else ""
