import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

from gskill.cli.output import Terminal
from gskill.core.model import Usage
from gskill.evolve.report.live import SearchStatus, narrate
from gskill.journal.events import KINDS
from gskill.journal.journal import Journal, read_journal
from gskill.report.words import trouble_in
from tests.support.cli import COMMAND

DEMO = ["demo", "--model", "scripted", "--sandbox", "process", "--candidates", "1"]
ROLLOUT = {"event": "rollout", "score": None}


def standing(*events, **caps):
    allowance = {"event": "allowance", "rollouts": 100, "budget": caps, "at": 0}
    rollouts = [ROLLOUT | {"at": 60.0 * minute} for minute in range(1, 11)]
    return SearchStatus(Journal([allowance, *rollouts, *({"at": 600.0} | e for e in events)]))


def gate(passed, before, after):
    return {"event": "gate", "passed": passed, "pairs": [["a", before, after]]}


def test_time_left_is_to_the_nearer_cap():
    assert standing().seconds_left == 90 * 60
    assert standing(max_time=3600).seconds_left == 50 * 60
    assert standing(max_time=500).seconds_left == 0


def test_a_long_pause_is_told_in_minutes():
    assert "in 2m 0s." in trouble_in({"event": "retry", "seconds": 120.0, "reason": "Busy."})


def test_spend_stands_against_its_cap():
    call = {"event": "spend", "usage": vars(Usage(1, 1, 1.5)), "dollars": 1.5}
    assert standing(call, call, max_cost=20).spent == "10 of at most 100 rollouts, $3.00 of $20.00"


def test_a_challenger_that_fails_is_counted_and_is_not_the_best():
    assert standing(gate(False, 0.5, 0.25)).best.startswith("the starting skill, 50%")
    later = standing(gate(True, 0.5, 0.75), gate(False, 0.6, 0.25), {"event": "dropped"})
    assert later.best.startswith("75%")
    assert later.rejected == "at the gate 1, on training tasks 1"


def test_a_pause_is_shown_until_work_goes_on():
    pause = {"event": "retry", "seconds": 30, "reason": "The provider is down."}
    assert "Waiting to try again: The provider is down." in standing(pause).lines()
    assert "Waiting" not in str(standing(pause, ROLLOUT).lines())


def test_plain_lines_off_a_terminal(capsys):
    journal = Journal()
    journal.listeners.append(narrate(journal, Terminal()))
    for event in read_journal(Path(__file__).parents[1] / "journal/format-1/search").events:
        journal.append(KINDS[event.pop("event")], **event)
    said = capsys.readouterr().err
    lines = [line for line in said.splitlines() if line.startswith("Budget: ") and "%" in line]
    assert 1 < len(lines) <= 10 and "Best: " in lines[-1] and "Time left: " in lines[-1]
    assert not set("\x1b\r") & set(said)


def test_each_tenth_is_said_once_though_the_total_moves(capsys):
    terminal = Terminal()
    for done, total in [(11, 109), (11, 114), (12, 114), (23, 115), (23, 119), (24, 119)]:
        terminal.advance("Budget", done, total)
    assert capsys.readouterr().err.splitlines() == ["Budget: 10%", "Budget: 20%"]


def test_a_step_that_begins_again_is_followed_again(capsys):
    terminal = Terminal()
    for done in (1, 2, 1, 2):
        terminal.advance("Tests", done, 2)
    assert capsys.readouterr().err.splitlines() == ["Tests: 50%", "Tests: 100%"] * 2


def test_a_panel_that_is_redrawn_on_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": theirs}
    with subprocess.Popen([*COMMAND, *DEMO], cwd=tmp_path, env=variables, **pipes) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # how a terminal says that the other side has gone
            while data := os.read(ours, 65536):
                screen += data
    os.close(ours)
    assert process.returncode == 0
    for words in (b"of at most 96 rollouts", b"\n  Best: ", b"\n  Time left: ", b"Kept ("):
        assert words in screen
    assert screen.rfind(b"\x1b[?25h") > screen.rfind(b"\x1b[?25l") > 0  # the cursor is given back
