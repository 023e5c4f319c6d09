"""No verdict rests on an answer that the agent was shown, or on something that gskill withheld."""

import io
import json
import re
import threading
from pathlib import Path

import pytest

from gskill.agents.router_signature import routing_among
from gskill.checks.documents import text_of
from gskill.checks.exhibit import exhibit
from gskill.checks.judge_signatures import Score, Verify
from gskill.core.cases import RubricCheck, TextCheck, TextPattern
from gskill.core.model import Reply
from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.tree import File
from gskill.llm.programs import outputs_of
from gskill.skills.leaks import LeakAudit
from gskill.suites.answers import load_for_trial
from gskill.suites.load import load_suite
from tests.support.cli import gskill
from tests.support.evals import _at_home  # noqa: F401
from tests.support.model_server import completion, error, model_server
from tests.support.projects import make


def page(body, more="", name="pins"):
    described = "description: Knows the pins. Use when asked for one."
    return f"---\nname: {name}\n{described}\n{more}---\n{body}\n"


def asking(*checks, **more):
    return json.dumps([{"prompt": "Which pin opens the gate?", "assertions": [*checks], **more}])


CASES = [
    {
        "prompt": f"Which pin opens gate {n}?",
        "assertions": [{"type": "contains", "value": f"PIN-{n}"}],
    }
    for n in range(4)
]
HAS_PIN = {"type": "contains", "value": "PIN-7"}


def reading(body):
    """A perfect reader, and an honest judge."""
    text = "\n".join(str(message["content"]) for message in body["messages"])
    if "Say whether that matters" in text:
        return json.dumps({"needed": "picture" in text})
    if "You grade" in text:
        given, _, work = text.rpartition("[[ ## work ## ]]")
        holds = "PIN-7" in work and ("matches" not in work or "PIN-7" in given)
        return json.dumps({"quote": "PIN-7" * holds, "reason": "So.", "holds": holds})
    return " ".join(re.findall(r"PIN-\d+", text)) or "I do not know."


def running(*commands):
    def answer(body):
        if "shell" not in body["messages"][0]["content"]:
            return reading(body)
        turn = len(body["messages"]) // 2 - 1
        return f"```bash\n{commands[turn]}\n```" if turn < len(commands) else reading(body)

    return answer


def evaluate(files, answer=reading, *more, folder="pins"):
    make(Path(), files)
    with model_server(answer) as server:
        model = ["--model", "openai/made-up", "--api-base", server.url, "--yes", "--runs", 1]
        return gskill("eval", folder, *model, "--no-ai-suggestions", *more)


def test_a_cost_that_the_server_does_not_report_is_called_unknown():
    files = {"pins/SKILL.md": page(""), "pins/evals/evals.json": asking(HAS_PIN)}
    assert "Spent: unknown" in evaluate(files, [completion("Hi.", tokens=None)]).out


def test_the_first_request_keeps_to_the_attempts_time_limit():
    make(Path(), {"pins/SKILL.md": page(""), "pins/evals/evals.json": asking(HAS_PIN)})
    over = threading.Event()
    with model_server(lambda _: str(over.wait()), greets=False) as server:
        model = ["--model", "openai/made-up", "--api-base", server.url, "--yes", "--runs", 1]
        done = gskill("eval", "pins", *model, "--no-ai-suggestions", "--timeout", 0.3)
        over.set()
    assert done.code == 1 and "1 failed" in done.out


def test_an_earlier_answer_is_kept_back_though_the_skill_names_its_file():
    run = "pins/runs/1/with_skill"
    files = {f"{run}/grading.json": "{}", f"{run}/outputs/report.md": "PIN-7"}
    make(Path(), {"pins/SKILL.md": page("Write it to report.md."), **files})
    assert list(load_for_trial(Path("pins")).files) == ["SKILL.md"]


def test_a_skill_of_commands_gets_a_warning_with_no_tools():
    files = {
        "pins/SKILL.md": page("```bash\ngit commit\n```"),
        "pins/evals/evals.json": asking(HAS_PIN),
    }
    assert "cannot run the skill's commands" in evaluate(files, reading, "--dry-run").out


def test_more_room_for_replies_pays_for_no_attempt_again():
    make(Path(), {"pins/SKILL.md": page(""), "pins/evals/evals.json": asking(HAS_PIN)})
    with model_server(reading) as server:
        model = ["--model", "openai/made-up", "--api-base", server.url, "--yes", "--runs", 1]
        gskill("eval", "pins", *model, "--no-ai-suggestions", "--run-dir", "run")
        for flags in (["--max-tokens", 9000], ["--workers", 2]):
            assert "1 failed" in gskill("resume", "run", *flags).out
    assert len(server.requests) == 2


def test_the_judge_reads_tracked_changes_comments_inner_tables_and_charts():
    from docx import Document
    from docx.oxml import OxmlElement
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    def read(name, made):
        made.save(data := io.BytesIO())
        return text_of(name, File(data.getvalue()))

    document = Document()
    paragraph = document.add_paragraph("Term is ")
    document.add_comment(paragraph.runs, "Too long?")
    paragraph._p.append(inserted := OxmlElement("w:ins"))
    inserted.append(paragraph.add_run("60 days")._r)
    document.add_table(1, 1).cell(0, 0).add_table(1, 1).cell(0, 0).text = "Inner"
    text = read("a.docx", document)
    assert all(it in text for it in ("Term is [inserted: 60 days]", "[comment] Too long?", "Inner"))
    deck, numbers = Presentation(), CategoryChartData()
    numbers.categories = ["May"]
    numbers.add_series("Sold", [7])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, numbers)
    assert "[chart] | May\nSold | 7" in read("a.pptx", deck)


def test_a_suite_and_its_copies_and_results_do_not_reach_the_agent_wherever_they_lie():
    report = "\n".join(f"{case['prompt']} failed: PIN-{n}" for n, case in enumerate(CASES))
    files = {
        "pins/SKILL.md": page("Nothing is known. See notes/last.md."),
        "pins/checks/a.json": json.dumps(CASES),
        "pins/notes/last.md": report,
        "pins/old/benchmark.json": "{}",
        "pins/old/outputs/answer.md": "PIN-1",
        "pins/spare.md": "```yaml\ntrigger: Any pin?\nexpected_agent_response: PIN-2\n```\n",
    }
    done = evaluate(files, reading, "--suite", "pins/checks/a.json")
    assert "4 failed" in done.out and "Kept from the agent" in done.err
    assert list(load_for_trial(Path("pins"), [load_suite(Path("pins/checks/a.json"))]).files) == [
        "SKILL.md"
    ]


def test_a_page_that_the_skill_points_to_may_show_an_example():
    example = f"For example: {CASES[0]['prompt']} PIN-0\n\n```yaml\ntrigger: x\n```\n"
    make(
        Path("pins"),
        {"SKILL.md": page("See how.md."), "how.md": example, "evals.json": json.dumps(CASES)},
    )
    assert "how.md" in load_for_trial(Path("pins"), [load_suite(Path("pins/evals.json"))]).files


@pytest.mark.parametrize(
    "rule, is_quoted",
    [
        (r"Satisfy `queue:\s*billing`.", True),
        (r"Match QUEUE:\\s*billing", True),
        ("So that it names the one queue that the ticket belongs in.", True),
        ("Write `queue: billing` for invoices, and sign with Harbour Desk.", False),
    ],
)
def test_a_rule_may_not_quote_a_check(rule, is_quoted):
    checks = (
        TextCheck(wording="a", match=TextPattern(r"(?i)queue:\s*billing", "regex")),
        TextCheck(wording="b", match=TextPattern("Harbour Desk")),
        RubricCheck(wording="It names the one queue that the ticket belongs in."),
    )
    before, after = (Skill.from_files({"SKILL.md": page(text)}) for text in ("", rule))
    try:
        LeakAudit([Task("a", "File it.", checks=checks)])(before, after)
        assert not is_quoted
    except Rejection as rejection:
        assert is_quoted and "quotes a check" in rejection.detail


@pytest.mark.parametrize(
    "files",
    [
        {"pins/SKILL.md": page("Run `sh scripts/pin.sh`."), "pins/scripts/pin.sh": "echo"},
        {"pins/SKILL.md": page("Fill in assets/form.json."), "pins/assets/form.json": "{}"},
        {"pins/SKILL.md": page("Look it up.", "allowed-tools: Bash\n")},
    ],
)
def test_a_skill_that_needs_tools_gets_them_or_a_warning(files):
    files = files | {"pins/evals.json": json.dumps(CASES)}
    assert "Agent: shell" in evaluate(files, reading, "--dry-run").out
    assert "has no tools" in evaluate(files, reading, "--dry-run", "--agent", "one-call").out
    assert (
        "Agent: shell"
        in gskill("evolve", "--skill", "pins", "--model", "scripted", "--dry-run").out
    )


def test_a_skill_that_no_host_loads_by_itself_has_no_trigger_score():
    triggers = json.dumps([{"query": "Give me the pin", "should_trigger": True}])
    files = {
        "pins/SKILL.md": page("PIN-7", "disable-model-invocation: true\n"),
        "pins/triggers.json": triggers,
    }
    assert "never loads the skill" in evaluate(files).complaint
    assert "eval-manual-only" in gskill("lint", "pins", "--evals").out
    done = evaluate(files | {"pins/evals.json": asking(HAS_PIN)})
    assert "1 passed, 1 ungraded" in done.out and "recall" not in done.out.lower()


def test_one_call_is_sent_everything_or_the_case_is_left_ungraded():
    filler = "Ordinary words about this part.\n" * 2000
    files = {"pins/SKILL.md": page("See a.md."), "pins/a.md": f"{filler}PIN-7\n{filler}"}
    files |= {"pins/evals/in.txt": f"{filler}PIN-8\n{filler}"}
    both = asking(HAS_PIN, {"type": "contains", "value": "PIN-8"}, files=["evals/in.txt"])
    assert "1 passed" in evaluate(files | {"pins/evals.json": both}).out
    full = evaluate({}, [error(400, "This exceeds the context window.")])
    assert "1 ungraded" in full.out and "--agent shell" in full.out
    Path("gskill.yaml").write_text("model: {name: openai/made-up, context_tokens: 9000}\n")
    assert "Agent: shell" in evaluate({}, reading, "--dry-run").out


def test_the_judge_sees_the_inputs():
    case = asking("The pin matches in.txt", files=["evals/in.txt"])
    files = {"pins/SKILL.md": page(""), "pins/evals.json": case, "pins/evals/in.txt": "PIN-7"}
    assert "1 passed" in evaluate(files).out


def test_what_the_judge_cannot_see_leaves_only_the_checks_that_need_it_ungraded():
    files = {
        "pins/SKILL.md": page(""),
        "pins/evals.json": asking("The picture is red", "It gives a pin"),
    }
    done = evaluate(files, running(r"printf '\211PNG\0\0' > a.png; echo PIN-7"), "--agent", "shell")
    assert "ungraded 1: The picture is red\n" in done.out and "cannot be shown a.png" in done.out


def test_an_exhibit_shows_things_whole_or_names_them():
    long = File(b"a\n" * 9000 + b"middle\n" + b"b\n" * 9000)
    changes = {"long.txt": long, ".git/hooks/a.sample": File(b"hook"), "gone.txt": None}
    whole, short = (exhibit("Done.", changes, room=room) for room in (10**6, 999))
    assert "middle" in whole.work and "hook" not in whole.work and not whole.unseen
    assert "[deleted gone.txt]" in short.work and short.unseen == (
        "long.txt (too long for the judge)",
    )


def saved(document):
    document.save(data := io.BytesIO())
    return File(data.getvalue())


def test_office_files_and_pdfs_are_read_as_text():
    from docx import Document
    from openpyxl import Workbook
    from pptx import Presentation
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    memo, book, deck, writer = Document(), Workbook(), Presentation(), PdfWriter()
    memo.add_paragraph("On Friday.")
    memo.add_table(1, 2).rows[0].cells[1].text = "Noon"
    book.active.append(["Sum", "=1+2"])
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Picnic"
    sheet, stream = writer.add_blank_page(99, 99), StreamObject()
    stream.set_data(b"BT /F1 9 Tf (Bring tea) Tj ET")
    font = {
        NameObject("/Type"): NameObject("/Font"),
        NameObject("/BaseFont"): NameObject("/Courier"),
    }
    fonts = DictionaryObject({NameObject("/F1"): DictionaryObject(font)})
    sheet[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    sheet.replace_contents(stream)
    writer.save = writer.write
    assert text_of("a.docx", saved(memo)).startswith("On Friday.\n | Noon")
    assert "Sum | =1+2" in text_of("a.xlsx", saved(book))
    assert "[slide 1]\nPicnic" in text_of("a.PPTX", saved(deck))
    assert text_of("a.pdf", saved(writer)) == "Bring tea"
    assert text_of("a.docx", File(saved(memo).data[:999])) is None


def test_a_sibling_skill_and_the_hosts_variables_are_there():
    files = {
        "all/pins/SKILL.md": page("Read [this](../shared/SKILL.md), and not ../../far.md."),
        "all/pins/evals.json": asking(HAS_PIN),
        "all/shared/SKILL.md": page("It is PIN-7.", name="shared"),
        "all/shared/evals.json": asking({"type": "contains", "value": "PIN-8"}),
        "all/other/SKILL.md": page("It is PIN-9.", name="other"),
        "far.md": "",
    }
    command = 'cat "${CLAUDE_SKILL_DIR}"/../*/* "$CLAUDE_PLUGIN_ROOT/skills/pins/SKILL.md" >&2'
    done = evaluate(files, running(command), "--run-dir", "run", folder="all/pins")
    assert "1 passed" in done.out and "../../far.md, which no sandbox gets" in done.err
    assert not re.search(
        "PIN-[89]", "".join(p.read_text() for p in Path("run").glob("eval-*/**/*.*"))
    )


@pytest.mark.parametrize("expected", ["", "expected_output: made\n"])
def test_a_missing_module_points_to_the_environment(expected):
    script = "def deep(n):\n    return deep(n - 1) if n else __import__('no_such')\ndeep(3)\n"
    case = f"```yaml\nid: a\nscript_cmd: python3 {{SKILL_DIR}}/scripts/a.py\n{expected}```\n"
    files = {"pins/SKILL.md": page(""), "pins/scripts/a.py": script, "pins/TEST.md": case}
    said = evaluate(files, reading, "--skip-agent", "--sandbox", "process").out
    assert "No module named 'no_such'" in said and "--python" in said and "Mend" not in said


@pytest.mark.parametrize(
    "signature, text, meant",
    [
        (Verify, '{"Quote": null, "Holds": "No."}', {"holds": False, "quote": ""}),
        (
            Verify,
            "{'quote': 'true', 'reason': 'r', 'holds': true,}",
            {"holds": True, "quote": "true"},
        ),
        (Verify, '{"result": {"quote": ["a"], "reason": "r", "holds": "yes"}}', {"holds": True}),
        (Verify, '{"quote": "a", "reason": "r", "holds": "partly"}', None),
        (Verify, '{"quote": "a", "reason": "r"}', None),
        (Score, '{"quote": "a", "reason": "r", "score": "8/10"}', {"score": 8}),
        (Score, '{"quote": "a", "reason": "r", "score": "4/5"}', None),
        (routing_among(["pins", "none"]), "`Pins`.", {"skill": "pins"}),
        (routing_among(["pins", "none"]), '{"skill": null}', {"skill": "none"}),
        (routing_among(["pins", "none"]), "pins or none", None),
    ],
)
def test_a_reply_that_plainly_means_one_thing_is_read_so(signature, text, meant):
    found = outputs_of(signature, Reply(text))
    assert found is None if meant is None else found.items() >= meant.items()
