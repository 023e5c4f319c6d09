import pytest

from gskill.checks.practices import check_practice, practice_checks
from gskill.core.skill import Skill

# A script, and for each practice that applies whether it is kept.
SCRIPTS = [
    ("a.py", "print('subprocess.run(x) with open(p, \"w\")')  # os.system", {}),
    ("a.py", "from subprocess import run as go\ngo(x)  # timeout", {"timeouts": 0, "error": 0}),
    ("a.py", "import subprocess\nsubprocess.run(x, timeout=None)", {"timeouts": 0, "error": 0}),
    (
        "a.py",
        "import requests\nfor u in us:\n try: requests.get(u, timeout=3)\n except OSError: log(u)",
        {"timeouts": 1, "error": 1, "recoverable": 0},
    ),
    (
        "a.py",
        "import os\nfor u in us:\n os.system(u)\n open(t, 'w').write(u)\n os.replace(t, s)",
        {"timeouts": 0, "atomic": 1, "error": 0, "recoverable": 1},
    ),
    (
        "a.py",
        "p.write_text(p.read_text().replace('a', 'b'))",
        {"atomic": 0, "backups": 0, "error": 0},
    ),
    (
        "a.py",
        "import shutil\nshutil.copy2(p, b)\nt.write_text(p.read_text())\nt.replace(p)\n"
        "try: f()\nexcept: pass",
        {"atomic": 1, "backups": 1, "error": 0},
    ),
    (
        "a.py",
        "import gzip, os\ngzip.open(t, 'wb').write(gzip.open(a).read())\nos.replace(t, b)",
        {"atomic": 1, "error": 0},
    ),
    ("a.js", "try { execSync(c, {timeout: 9}) } catch (e) { log(e) }", {"timeouts": 1, "error": 1}),
    ("a.ts", "fs.writeFileSync(t, x); fs.renameSync(t, p) // fetch(u)", {"atomic": 1}),
    ("a.sh", 'set -eu\ncurl -s "$u" > "$t"\nmv "$t" out', {"timeouts": 0, "atomic": 1, "error": 1}),
    ("a.sh", 'sed -i s/a/b/ "$f" > /dev/null', {"backups": 0}),
    ("a.py", "def (", {}),
    ("test_a.py", "p.write_text('x')", {}),
    ("tests/helper.py", "p.write_text('x')", {}),
    ("a.test.js", "execSync(c)", {}),
    (
        "a.py",
        "import subprocess\nT = None\nsubprocess.run(x, timeout=T)",
        {"timeouts": 0, "error": 0},
    ),
    ("a.py", "import socket\nsocket.create_connection(a, 5)", {"timeouts": 1, "error": 0}),
    ("a.py", "MODE = 'w'\nopen(p, MODE)", {"atomic": 0}),
    ("a.js", "const o = {timeout: 9}, p = {...o}; execSync(c, p)", {"timeouts": 1, "error": 0}),
    ("a.sh", 'O=(--max-time 9)\ncurl "${O[@]}" x\ncurl -sm 9 x', {"timeouts": 1, "error": 0}),
]


@pytest.mark.parametrize(("name", "source", "expected"), SCRIPTS)
def test_practices_are_judged_from_calls_and_not_from_words(name, source, expected):
    skill = Skill.from_files({f"scripts/{name}": source + "\n"})
    found = {
        check.practice.partition("-")[0]: check_practice(check, skill).status == "pass"
        for check in practice_checks(skill)
    }
    assert found == expected
