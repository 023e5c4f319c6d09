import os
import pty
import sys

import pytest

from gskill.cli.approval import approver_for
from gskill.cli.spending import RunFlags

SENTENCES = ["No, use uv.", "No, the password is otter5.", "Never push.", "Always lint."]


@pytest.mark.parametrize(
    ("flags", "approved"),
    [(RunFlags(), ["No, use uv."]), (RunFlags(yes=True), []), (RunFlags(dry_run=True), [])],
)
def test_each_sentence_needs_a_yes_of_its_own_at_the_terminal(monkeypatch, flags, approved):
    user, device = pty.openpty()
    os.write(user, b"y\n\nq\ny\n")
    keys = os.fdopen(device)
    screen = os.fdopen(os.dup(device), "w")
    with keys, screen, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", keys)
        patch.setattr(sys, "stderr", screen)
        approval = approver_for(None, flags)(SENTENCES)
    os.close(user)
    assert list(approval.wording) == approved
