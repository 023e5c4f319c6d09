"""A tiny, exact world for searches: a task passes when the skill holds the word that it needs."""

import json
import shutil
import sys

import pytest

import gskill

HEADER = "---\nname: toy\ndescription: Fixes toys. Use when a toy is broken.\n---\n\n"
WORDS = ("alpha", "bravo", "charlie", "delta")


def start(body=""):
    return gskill.Skill.from_files({"SKILL.md": HEADER + body})


def tasks(split, count, words=WORDS):
    return [{"split": split, "n": n, "needs": words[n % len(words)]} for n in range(count)]


def edits(*items):
    return f"<EDITS>{json.dumps({'edits': list(items)})}</EDITS>"


def append(text, path="SKILL.md"):
    return edits({"path": path, "append": f"{text}\n"})


def evaluate(skill, task):
    return gskill.Outcome(float(task["needs"] in skill.text("SKILL.md")))


def propose(skill, evidence):
    return append(f"- Mind {evidence[0].task['needs']}.")


def optimize(skill=None, **options):
    defaults = {
        "train": tasks("train", 12),
        "val": tasks("val", 8),
        "test": tasks("test", 8),
        "evaluate": evaluate,
        "propose": propose,
        "max_rollouts": 200,
    }
    return gskill.optimize(skill or start(), **defaults | options)


def events(folder, kind):
    lines = (folder / "journal.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def counted(function):
    def wrapper(*arguments):
        wrapper.calls.append(arguments)
        return function(*arguments)

    wrapper.calls = []
    return wrapper


def cut_copy(source, target, share):
    """What a kill leaves: the journal up to some byte."""
    shutil.copytree(source, target)
    data = (source / "journal.jsonl").read_bytes()
    size = int(len(data) * share)
    (target / "journal.jsonl").write_bytes(data[:size])
    # A line that lacks only its newline is whole.
    return data[: size + 1].rpartition(b"\n")[0].count(b'"event":"rollout"')


def installable(optimizer):
    """That name, or a skipped test."""
    if optimizer == "gepa" and sys.version_info >= (3, 15):
        pytest.skip("gepa has no release for this Python")
    return optimizer
