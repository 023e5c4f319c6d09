"""Small repositories on disk, for tests of `init` and what follows it."""

import subprocess

from gskill.core.tree import File
from gskill.disk.trees import write_changes

CALC = {
    "src/calc/__init__.py": "def add(left, right):\n    return left + right  # The sum of two\n",
    "tests/test_calc.py": "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
}


def make(folder, files):
    write_changes(folder, {path: File(text.encode()) for path, text in files.items()})
    return folder


def git(folder, *arguments):
    settings = ("user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always")
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=folder, check=True, capture_output=True)


def committed(folder, files):
    git(make(folder, files), "init")
    git(folder, "add", ".")
    git(folder, "commit", "--no-gpg-sign", "-m", "Start")
    return folder
