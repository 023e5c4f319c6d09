import pytest

from gskill.core.skill import Skill
from gskill.scripts.index import index_of


def index(files):
    return index_of(Skill.from_files(files))


def helpers(found, reference):
    (node,) = found.resolve(reference)
    return {helper.id for helper in found.helpers(node)}


def test_python_calls_are_followed_through_every_kind_of_import():
    found = index(
        {
            "scripts/run.py": "import lib.text as t\nfrom lib import store\n"
            "from lib.store import Box as B\nfrom extra import *\n\n"
            "def main():\n    t.clean(store.LIMIT)\n    B().size()\n    bonus(key=other)\n\n"
            "def key(): pass\n",
            "scripts/extra.py": "def bonus(): pass\n",
            "scripts/lib/text.py": "from .store import LIMIT\ndef clean(n): return LIMIT\n",
            "scripts/lib/store.py": "LIMIT = 3\nclass Box:\n    def __init__(self): self.size()\n"
            "    def size(self): return 1\n",
        }
    )
    store = "scripts/lib/store.py::"
    assert helpers(found, "main") == {
        "scripts/lib/text.py::clean",
        "scripts/extra.py::bonus",
        *(store + name for name in ("LIMIT", "Box.__init__", "Box.size")),
    }
    assert helpers(found, "clean") == {store + "LIMIT"}
    callers = found.callers(*found.resolve("store.py::size"))
    assert {node.name for node in callers} == {"main", "Box.__init__"}
    assert found.reach("scripts/lib/text.py") == {"scripts/lib/text.py", "scripts/lib/store.py"}


def test_javascript_and_typescript_calls_are_followed():
    found = index(
        {
            "a.js": "const { trim: cut } = require('./b');\nconst b = require('./b.js');\n"
            "const fs = require('fs');\nfunction main() { cut(b.pad(fs.read())); }\nmain();\n",
            "b.js": "const trim = s => s;\nexports.pad = function (s) {};\nexports.trim = trim;\n",
            "fs.js": "function read() {}\n",
            "c.ts": "import go, { Pen as P } from './d.js';\nconst draw = () => go(new P());\n",
            "d.ts": "export class Pen { constructor() { this.ink(); } ink(): void {} }\n"
            "export default function go(p: Pen) {}\n",
        }
    )
    assert helpers(found, "main") == {"b.js::trim", "b.js::pad"}
    assert helpers(found, "draw") == {"d.ts::go", "d.ts::Pen.constructor"}
    assert helpers(found, "Pen.constructor") == {"d.ts::Pen.ink"}


def test_shell_calls_are_followed_into_sourced_files_and_other_languages():
    found = index(
        {
            "bin/go": '#!/bin/bash\n. "$(dirname "$0")/lib.sh"\n'
            "run() { log x; python3 job.py; }\nrun\n",
            "bin/lib.sh": "log() { echo $1; }\n",
            "bin/job.py": "def main(): pass\n",
        }
    )
    assert helpers(found, "run") == {"bin/lib.sh::log", "bin/job.py::main"}
    assert helpers(found, "<statements>#2") == {"bin/go::run"}


@pytest.mark.parametrize("path", ['"$HERE/lib/a.sh"', "${HERE}/lib/a.sh", "./lib/a.sh"])
def test_a_sourced_file_is_found_below_a_variable(path):
    found = index({"go.sh": f"source {path}\nrun() {{ log; }}\n", "lib/a.sh": "log() { :; }\n"})
    assert helpers(found, "run") == {"lib/a.sh::log"}


def test_a_name_that_could_mean_two_nodes_resolves_to_both():
    found = index(
        {"a.py": "def f(): pass\ndef f(): pass\ndef g(): pass\n", "b.py": "def g(): pass"}
    )
    counts = [len(found.resolve(name)) for name in ("a.py::f", "a.py::f#2", "g", "b.py::g", "h")]
    assert counts == [2, 1, 2, 1, 0]


@pytest.mark.parametrize(
    ("path", "data", "reason"),
    [
        ("a.py", "x = 1\ndef f(:\n", "does not parse (line 2"),
        ("a.py", "x = " + "(" * 5000 + ")" * 5000, "does not parse"),
        ("a.js", "function f( {\n", "does not parse"),
        ("a.sh", "if true; then\n", "does not parse"),
        ("a.sh", "echo é".encode("utf-16"), "is not UTF-8"),
        ("a.rb", "puts 1\n", "is not Python, JavaScript"),
        ("tool", "#!/usr/bin/perl\nprint 1;\n", "is not Python, JavaScript"),
    ],
    ids=range(7),
)
def test_a_script_that_cannot_be_read_is_named(path, data, reason):
    found = index({path: data, "notes.txt": "def f(:"})
    assert not found.nodes and list(found.unread) == [path]
    assert found.unread[path].startswith(reason)
