"""Eval files on disk."""

import json

from gskill.suites.load import load_suite


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def suite_of(folder, content, name="evals/evals.json"):
    return load_suite(write(folder, {name: content}) / name, folder)


def checks_of(folder, **fields):
    """The checks of one case, and the rules of the notes on it."""
    suite = suite_of(folder, [{"prompt": "Do it.", **fields}])
    return suite.cases[0].checks, [note.rule for note in suite.notes]
