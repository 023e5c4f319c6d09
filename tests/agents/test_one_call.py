import pytest

from gskill import Skill
from gskill.agents.answer import AnswerAgent
from gskill.agents.one_call import OneCallAgent
from gskill.agents.registry import agent_for
from gskill.agents.router import RouterAgent
from gskill.agents.settings import AgentSettings
from gskill.core.model import Reply
from gskill.core.model_size import LARGE
from gskill.core.rollout import AgentResources
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.tree import File, Tree
from gskill.llm.settings import ModelSettings
from tests.support import toy

BUGGED = {"a.py": b"def a():\n    return 0\n", "b.go": b"package b\r\n// bug\r\n"}


class Canned:
    def __init__(self, reply):
        self.reply = reply

    def ask(self, request, meter):
        self.time_limit = request.time_limit
        self.prompt = request.messages[-1]["content"]
        return self.reply


def attempt(reply, paths=("a.py",), skill=None, cut_off=False):
    tree = Tree({path: File(data) for path, data in BUGGED.items()})
    task = Task("t", "It is wrong.", Workspace(tree), fix=dict.fromkeys(paths, File(b"THE FIX")))
    model = Canned(Reply(reply, cut_off=cut_off))
    made = OneCallAgent().attempt(skill or toy.start(), task, AgentResources(model, None, None, 0))
    return {path: file.data for path, file in made.changes.items()}, model.prompt


def test_it_sees_the_file_the_issue_and_then_the_skill_but_no_answers():
    files = {"SKILL.md": toy.HEADER + "A rule.", "references/more.md": "A page."}
    _, prompt = attempt("", skill=Skill.from_files(files | {"evals/notes.md": "THE ANSWER"}))
    order = [prompt.index(text) for text in ("return 0", "It is wrong.", "A rule.", "A page.")]
    assert order == sorted(order)
    assert not any(text in prompt for text in ("THE FIX", "THE ANSWER", "package b"))


@pytest.mark.parametrize(
    "reply",
    [
        "Here:\n```python\ndef a():\n    return 1\n```\nDone.",
        "```\r\ndef a():\r\n    return 1\r\n```",
        "def a():\n    return 1\n",
        "```python\ndef a():\n    return 1\n```\n```\n>>> a()\n1\n```",
    ],
)
def test_forms_of_reply(reply):
    assert attempt(reply)[0] == {"a.py": b"def a():\n    return 1\n"}


def test_several_files_each_keep_their_line_ends():
    reply = "b.go\n```go\npackage b\n```\na.py:\n```python\ndef a():\n    return 1\n```"
    changes, _ = attempt(reply, paths=BUGGED)
    assert changes == {"a.py": b"def a():\n    return 1\n", "b.go": b"package b\r\n"}


@pytest.mark.parametrize("reply", ["```python\ndef a():\n    return 1", "def a():\n    return 1"])
def test_a_reply_that_was_cut_off_is_no_patch(reply):
    assert attempt(reply, cut_off=True)[0] == {}


def test_it_is_given_every_page_that_is_text():
    pages = {"NOTES.MD": "A page.", "broken.md": b"\0\0"}
    _, prompt = attempt("", skill=Skill.from_files({"SKILL.md": toy.HEADER} | pages))
    assert "A page." in prompt and "broken.md" not in prompt


@pytest.mark.parametrize(
    ("given", "of_task", "limit"),
    [({}, None, None), ({"max_time": "90s"}, None, 90), ({"max_time": "90s"}, 5, 5)],
)
def test_max_time_limits_the_one_call_unless_the_task_has_its_own(given, of_task, limit):
    settings = AgentSettings(name="one-call", **given)
    for agent in (
        agent_for(settings, ModelSettings(name="scripted")),
        AnswerAgent(LARGE, settings.call_time),
        RouterAgent(LARGE, settings.call_time),
    ):
        model = Canned(Reply("No."))
        task = Task("t", "Do it.", timeout=of_task)
        agent.attempt(toy.start(), task, AgentResources(model, None, None, 0))
        assert model.time_limit == limit


def test_no_limit_changes_the_key_that_stored_runs_have():
    assert AgentSettings(name="one-call", max_steps=3, max_time=90).identity == "one-call"
