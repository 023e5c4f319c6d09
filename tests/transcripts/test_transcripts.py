import json
import platform
import random
import subprocess
from functools import partial
from itertools import count

import pytest
import zstandard

from gskill.agents.installed.claude_code import PROGRAM
from gskill.agents.installed.packages import with_package
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment
from gskill.repository.git import git
from gskill.repository.settings import RepositorySettings
from gskill.transcripts import files
from gskill.transcripts.approval import Approval, approve_listed
from gskill.transcripts.digest import digest_transcripts
from gskill.transcripts.read import read_sessions
from tests.support.providers import KEY, Call, provider
from tests.support.suites import write

THEIRS = "/Users/teammate/code/shop"
NOT_FOUND = "Exit code 127\n/bin/bash: line 1: pytest: command not found"
IDS = count()


@pytest.fixture
def shop(tmp_path):
    tracked = {
        "src/cart.py": "def total(): ...\n",
        "Makefile": "test:\nmigrate:\n\tnpm run build:test -e $DB_PW --local -p 5432\n",
        "README.md": "The admin has a horse, which is correct. No, we use cents.\n",
        "dev": "case $1 in test) ;; esac\n",
        ".env": "DB_PW=tiger42\n",
        "private/notes.md": "walrus7\n",
    }
    folder = write(tmp_path / "shop", tracked)
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", "git@example.com:acme/shop.git")
    git(folder, "add", "--force", ".")
    git(folder, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "Start")
    return folder


def claude(folder, *events, commits="", **fields):
    """An event is an entry, the user's text, or a tool, its input, and any output and failure."""
    usual = {"isSidechain": False, "cwd": str(folder), "sessionId": f"s{next(IDS)}"} | fields
    context = {"type": "session_context", "context": {"gitStatus": f"Recent commits:\n{commits}"}}
    entries = [{"type": "queue-operation"}, usual | {"type": "attachment", "attachment": context}]

    def add(role, content):
        entries.append(usual | {"type": role, "message": {"role": role, "content": content}})

    for event in events:
        if isinstance(event, dict):
            entries.append(usual | event)
            continue
        if isinstance(event, str):
            add("user", event)
            continue
        tool, given, output, failed = (*event, "", False)[:4]
        call = f"toolu_{next(IDS)}"
        name = {"Bash": "command", "Grep": "pattern"}.get(tool, "file_path")
        add("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": {name: given}}])
        result = {"tool_use_id": call, "content": output, "is_error": bool(failed)}
        add("user", [{"type": "tool_result"} | result])
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def codex(folder, *payloads, remote="https://example.com/acme/shop", **fields):
    header = {"id": f"s{next(IDS)}", "cwd": folder, "git": {"repository_url": remote}} | fields
    entries = [{"type": "session_meta", "payload": header}]
    for payload in payloads:
        kind = "response_item" if "call_id" in payload else "event_msg"
        entries.append({"type": kind, "payload": payload})
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def called(name, status, output="", **arguments):
    call = {"call_id": f"call_{next(IDS)}"}
    shown = f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess {status}\nOutput:\n{output}"
    return [
        call | {"type": "function_call", "name": name, "arguments": json.dumps(arguments)},
        call | {"type": "function_call_output", "output": shown},
    ]


def completed(kind, **item):
    return {"type": "item_completed", "item": {"type": kind, "id": f"i{next(IDS)}"} | item}


def scripted(script, *printed):
    call = {"call_id": f"call_{next(IDS)}"}
    texts = ["Script completed\nWall time 0.1 seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": text} for text in texts]
    return [
        call | {"type": "custom_tool_call", "name": "exec", "input": script},
        call | {"type": "custom_tool_call_output", "output": output},
    ]


def approve_all(sentences):
    return Approval({sentence: sentence for sentence in sentences})


def read(shop, *texts, **options):
    named = {f"project/{number}.jsonl": text for number, text in enumerate(texts)}
    return digest_transcripts(write(shop.parent / "transcripts", named), shop, **options)


def lines(shop, *texts):
    return read(shop, *texts, approve=approve_all).text.splitlines()[1:]


def test_what_recurs_comes_first_with_paths_of_the_repository(shop):
    def session(folder, *more):
        return claude(
            folder,
            "Never mind the docs, fix the cart.",
            ("Bash", f"cd {folder} && rg -g '*.py' total | grep -v test"),
            ("Read", f"{folder}/src/cart.py"),
            ("Bash", f"pytest {folder}/src 2>&1 | tail -20", NOT_FOUND),
            ("Bash", "make test", "1 passed"),
            *more,
        )

    second = session(THEIRS, ("Edit", f"{THEIRS}/src/cart.py"), "No, prices are in cents.")
    first = session(shop, ("Read", f"{shop}/Makefile"), "Thanks, ship it.")
    hints = read(shop, first, second, approve=approve_all)
    assert (hints.sessions, hints.notes) == (2, ())
    assert set(hints.matched_by.split(", ")) == {"1 by path", "1 by folder name and files"}
    assert hints.text.splitlines()[1:] == [
        "- (2 sessions) `pytest src` failed, and then `make test` worked. `pytest` was not found.",
        '- (1 session) The user said "No, prices are in cents." after an edit of src/cart.py.',
        "- (2 sessions) Searched for `total`, and then read src/cart.py.",
        "- (2 sessions) Read src/cart.py.",
    ]


def test_only_a_remedy_counts_and_not_the_task_itself(shop):
    failing, passing = ("Bash", "npm test", "1 failed", True), ("Bash", "npm test", "ok")
    fixed = claude(shop, failing, ("Edit", "src/cart.py"), ("Bash", "npm test -- cart"), passing)
    flaky = claude(shop, failing, passing, ("Bash", "grep x Makefile", "Exit code 1", True))
    built = claude(shop, failing, ("Bash", "ls"), ("Bash", "npm run build:test"), passing)
    assert lines(shop, fixed, flaky, built) == [
        "- (1 session) `npm test` failed, and worked after `npm run build:test`."
    ]


def test_only_the_users_own_words_are_corrections(shop):
    refusal = (
        "The user doesn't want to proceed with this tool use. So, the user said:\nUse pnpm here"
    )
    main = claude(
        shop,
        ("Bash", "npm install", refusal, True),
        ("Bash", "ls"),
        "<system-reminder>Do not mention this.</system-reminder>",
        "[Request interrupted by user]",
        "Die Tests laufen nur in Docker",
        sessionId="one",
    )
    helper = claude(shop, ("Bash", "ls"), "No, look elsewhere.", isSidechain=True, sessionId="one")
    fork = main.replace('"one"', '"two"')
    assert lines(shop, main, helper, fork) == [
        '- (1 session) The user said "Use pnpm here" after `npm install`.',
        '- (1 session) The user said "Die Tests laufen nur in Docker".',
    ]


def test_both_forms_of_codex_are_read(shop):
    older = codex(
        "/srv/other-name/src",
        *called("exec_command", "running with session ID 7", cmd="tox"),
        *called("write_stdin", "exited with code 2", "error: no env", session_id=7),
        *called("exec_command", "exited with code 0", cmd="tox -e py", workdir="/srv/other-name"),
        {"type": "user_message", "message": "Always pass -q."},
    )
    run = {"cwd": "file:///srv/shop/src", "aggregated_output": "error: no env"}
    newer = codex(
        "/srv/shop",
        completed("CommandExecution", command=["/bin/bash", "-lc", "tox"], exit_code=2, **run),
        *called("exec_command", "running with session ID 8", cmd="tox -e never-ends"),
        *called("exec_command", "exited with code 0", cmd="tox -e py"),
        completed("UserMessage", content=[{"type": "text", "text": "always pass -q"}]),
    )
    assert lines(shop, older, newer) == [
        '- (2 sessions) The user said "Always pass -q." after `tox -e ...`.',
        "- (2 sessions) `tox` in src/ failed, and then `tox -e ...` worked.",
    ]


def test_a_session_is_known_by_what_it_records(shop):
    start = git(shop, "log", "--oneline").decode()
    looks = [("Bash", "cat src/cart.py")] * 3
    git(write(shop / "vendor/other", {"a": ""}), "init", "-q")
    ours = [
        claude("/tmp/anything", *looks, commits=start),
        claude(f"{shop}/.claude/worktrees/gone", *looks),
        claude("C:\\code\\shop", ("Read", "C:\\code\\shop\\src\\cart.py")),
    ]
    others = [
        claude(THEIRS, *looks, commits="1234567 Start"),
        claude(THEIRS, ("Bash", "cat lib/other.rb")),
        claude(f"{shop}-two", *looks),
        claude(shop / "vendor/other", *looks),
        codex(str(shop), remote="https://example.com/rival/shop.git"),
    ]
    hints = read(shop, *ours, *others)
    assert hints.text.splitlines()[1:] == ["- (3 sessions, 7 times) Read src/cart.py."]
    assert hints.notes == (
        "Skipped 5 files, of another repository: "
        "project/3.jsonl, project/4.jsonl, project/5.jsonl and 2 more.",
    )


def test_what_cannot_be_read_is_noted_and_links_are_not_followed(shop, tmp_path):
    outside = write(tmp_path / "outside", {"a.jsonl": claude(shop)})
    folder = write(tmp_path / "transcripts", {"notes.txt": "", "odd.jsonl": '{"type": "user"}'})
    (folder / "link.jsonl").symlink_to(outside / "a.jsonl")
    (folder / "linked").symlink_to(outside)
    with pytest.raises(
        InputError, match=r"no Claude Code or Codex transcript.*2 files, since links"
    ):
        read_sessions(folder, shop)
    with pytest.raises(InputError, match="is not a folder"):
        read_sessions(tmp_path / "missing", shop)
    (folder / "noise.jsonl").write_bytes(random.Random(0).randbytes(500))
    hints = read(shop, "\ufeff" + claude(shop).replace("\n", "\r\n") + '{"type": "us')
    assert hints.text == "Nothing recurs in 1 recorded session in this repository."
    assert [note.partition(": ")[2] for note in hints.notes] == [
        *("link.jsonl, linked.", "noise.jsonl, odd.jsonl.", "notes.txt.", "project/0.jsonl.")
    ]


def test_a_long_digest_says_what_it_left_out(shop):
    events = [event for n in range(300) for event in (("Bash", "ls"), f"Do not use module {n}.")]
    text = read(shop, claude(shop, *events), approve=approve_all).text
    shown = text.count("The user said")
    assert 7000 < len(text) <= 8000
    assert text.endswith(f"corrections: {300 - shown}.")


PLACES = [
    "DB_PW={0} make migrate",
    "{0}=1 make migrate",
    "make migrate DB_PW={0}",
    "make migrate # {0}",
    "make {0}",
    "{0} migrate",
    "./dev {0} migrate",
    "sqlcmd -U sa -P {0} -i migrate.sql",
    "mysql -p{0} migrate",
    "npm run migrate --local={0}",
    "psql postgres://app:{0}@db/migrate",
    "git checkout -b {0}/migrate",
    "cd {0} && /opt/{0}/bin/make migrate src/{0}.py src/cart.py::{0}",
    "echo '{0}' | sudo -S make migrate",
]


def secrets():
    rng = random.Random(1)
    yield from ("tiger42", "walrus7", "uncommitted9", "untracked3", "python20261", "correct-horse")
    for _ in range(10):
        yield "".join(rng.choices("abcXYZ0189-_/.!@", k=12))


def test_no_secret_is_sent_wherever_it_stands(shop):
    write(shop, {"src/cart.py": "uncommitted9", "untracked3": "untracked3"})
    settings = RepositorySettings(exclude=["private/"], include=[".env"])
    sessions = []
    for secret in secrets():
        for place in PLACES:
            command = place.format(secret)
            error = f"bash: {secret}: command not found"
            events = [
                {"type": "summary", "summary": secret},
                ("Bash", "make test migrate", error, True),
                ("Bash", command),
                f"No, the password is {secret}",
                ("Bash", command, error, True),
                ("Bash", "make migrate"),
                ("Grep", f"total|{secret}"),
                ("Read", secret),
                ("Edit", secret),
                "No, we use cents.",
            ]
            sessions.append(claude(shop, *events, gitBranch=secret))
        sessions.append(claude(shop / secret, ("Bash", "tox", NOT_FOUND), ("Bash", "tox -e py")))

    def approve_one(sentences):
        return Approval({"No, we use cents.": "No, we use cents."})

    hints = read(shop, *sessions, settings=settings, approve=approve_one)
    assert "`DB_PW=... make migrate`" in hints.text
    assert "Left out" not in hints.text
    assert [secret for secret in secrets() if secret in hints.text] == []
    assert "No, the password is tiger42" in hints.awaiting_approval


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("mysql --local -p admin", "mysql --local -p ..."),
        ("DB_PW=admin make migrate", "DB_PW=... make migrate"),
        ("./dev admin", "./dev ..."),
        ("./dev test 5432", "./dev test ..."),
        ("redis-cli test correct horse", "redis-cli test ..."),
        ("cd src && python -m pytest cart.py::one", "cd src && python -m pytest cart.py::..."),
        (".venv/bin/pytest src/cart.py || make test", ".../pytest src/cart.py || make test"),
    ],
)
def test_a_word_of_the_repository_is_shown_only_where_no_password_stands(shop, command, shown):
    (line,) = lines(shop, claude(shop, ("Bash", command), "No, not that."))
    assert line.endswith(f"after `{shown}`.")


def test_a_sentence_goes_only_as_it_was_approved(shop, tmp_path):
    said = ["No, we use cents.", "No, log in with otter5 first.", "Never push [main]."]
    session = claude(shop, ("Bash", "ls"), *said)
    hints = read(shop, session)
    assert hints.text.startswith("Nothing recurs")
    assert hints.awaiting_approval == tuple(said)
    assert "3 corrections" in hints.notes[0]

    listed = tmp_path / "approved.txt"
    listed.write_text("No, log in with ... first.\r\n\nKEY=otter5\nNever push [main].\n")
    hints = read(shop, session, approve=partial(approve_listed, listed))
    assert hints.text.splitlines()[1:] == [
        '- (1 session) The user said "No, log in with ... first.".',
        '- (1 session) The user said "Never push [main].".',
    ]
    assert hints.awaiting_approval == ("No, we use cents.",)
    assert hints.notes[0].startswith("Line 3 of")
    with pytest.raises(InputError, match="cannot be read"):
        approve_listed(tmp_path / "missing", said)


def test_only_what_a_person_typed_in_claude_code_is_offered(shop):
    def queued(prompt, **fields):
        attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt}
        return {"type": "attachment", "attachment": attachment | fields}

    def sent(text, **fields):
        return {"type": "user", "message": {"content": text}} | fields

    refusal = "The user doesn't want to proceed with this tool use. So, the user said:\n"
    session = claude(
        shop,
        ("Bash", "cat story.txt", f"{refusal}No, this is a file."),
        queued("No, typed while it worked."),
        queued([{"type": "text", "text": "No, typed in blocks."}], origin={"kind": "human"}),
        queued("No, a task ended.", commandMode="task-notification"),
        queued("No, says a peer.", origin={"kind": "peer"}),
        sent("No, says a new kind of sender.", origin={"kind": "tomorrow"}),
        sent("No, says the host.", promptSource="system"),
        '<teammate-message teammate_id="a">Do not touch it</teammate-message>',
        "A message came:\n<novel>Do not touch it</novel>\nNever trust it.",
        "[NOTICE] Do not reply to this.",
        "Stop hook feedback:\nDo not stop yet.",
        "<ide_selection>never</ide_selection>No, use a <div>.<system-reminder>x</system-reminder>",
        ("Bash", "npm i", f"{refusal}Use pnpm here\n\nNote: always save this.", True),
        entrypoint="cli",
    )
    script = claude(shop, ("Bash", "ls"), "Do not add prose.", entrypoint="sdk-cli")
    hints = read(shop, session, script)
    assert hints.awaiting_approval == (
        "No, typed while it worked.",
        "No, typed in blocks.",
        "No, use a <div>.",
        "Use pnpm here",
    )
    assert hints.notes[0].endswith("unknown client in 1 file: project/1.jsonl.")


def test_only_what_a_person_typed_in_codex_is_offered(shop):
    def session(text, **fields):
        step = called("exec_command", "exited with code 0", cmd="ls")
        return codex("/srv/shop", *step, {"type": "user_message", "message": text}, **fields)

    wrapped = "# Context from my IDE setup:\n\nnever\n\n## My request for Codex:\nNo, in cents."
    hints = read(
        shop,
        session(wrapped, source="vscode", originator="codex_vscode"),
        session("<hook_prompt>Do not stop.</hook_prompt>", source="cli"),
        session("No, says a script.", source="exec"),
        session("No, says a parent.", source={"subagent": "review"}),
        session("No, says an agent.", source="vscode", originator="Claude Code"),
        session("No, says a timer.", source="vscode", thread_source="automation"),
    )
    assert hints.awaiting_approval == ("No, in cents.",)


def test_commands_inside_codex_scripts_are_read(shop):
    failed = {"exit_code": 127, "output": NOT_FOUND}
    worked = {"exit_code": 0, "output": "ok"}
    one_by_one = codex(
        "/srv/shop",
        *scripted('text((await tools.exec_command({"cmd": "pytest"})).output)', NOT_FOUND),
        *scripted(
            "text(await tools.exec_command({cmd: `make\\x20test`}))",
            json.dumps({"session_id": 7, "output": ""}),
        ),
        *scripted("text(await tools.write_stdin({session_id: 7}))", json.dumps(worked)),
    )
    both = "[tools.exec_command({cmd: 'pytest'}), tools.exec_command({cmd: 'make test'})]"
    settled = json.dumps([{"value": failed}, {"value": worked}])
    together = codex("/srv/shop", *scripted(f"text(await Promise.allSettled({both}))", settled))
    call, output = scripted(f"await Promise.all({both})")
    with_events = codex(
        "/srv/shop",
        call,
        completed("CommandExecution", command=["bash", "-lc", "pytest"], exit_code=127),
        completed("CommandExecution", command=["bash", "-lc", "make test"], exit_code=0),
        output,
    )
    unknown_end = codex("/srv/shop", *scripted(f"await Promise.all({both})", "ok"))
    computed = codex("/srv/shop", *scripted("await tools.exec_command({cmd: `ls ${a}`})"))
    hints = read(shop, one_by_one, together, with_events, unknown_end, computed)
    assert hints.text.splitlines()[1:] == [
        "- (3 sessions) `pytest` failed, and then `make test` worked. `pytest` was not found."
    ]
    assert hints.notes == (
        "Skipped commands that a script put together in 1 file: project/4.jsonl.",
    )


def test_compressed_files_are_read_within_bounds(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 3_000_000)
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 10_000)
    step = called("exec_command", "exited with code 0", cmd="ls")
    long = {"type": "user_message", "message": "No, " + "x" * 20_000}
    said = {"type": "user_message", "message": "No, in cents."}
    data = codex("/srv/shop", *step, long, said).encode()
    folder = write(tmp_path / "packed", {"bad.jsonl.zst": "not packed"})
    two_frames = zstandard.compress(data[:50]) + zstandard.compress(data[50:])
    (folder / "good.jsonl.zst").write_bytes(two_frames)
    (folder / "huge.jsonl.zst").write_bytes(zstandard.compress(data + bytes(4_000_000)))
    hints = digest_transcripts(folder, shop)
    assert hints.awaiting_approval == ("No, in cents.",)
    assert hints.notes[:3] == (
        "Skipped 1 file that cannot be unpacked: bad.jsonl.zst.",
        "Skipped overlong lines in 1 file: good.jsonl.zst.",
        "Skipped 1 file that would unpack to more than 3 MB: huge.jsonl.zst.",
    )


def test_what_the_real_claude_code_writes_is_read(shop, tmp_path):
    package = PROGRAM.packages[0]
    with_package(Environment(), package)
    processor = "x64" if platform.machine() == "x86_64" else "arm64"
    program = package.folder(processor) / "node_modules/claude-code/claude"
    turns = [[Call("Bash", {"command": c})] for c in ("sh run-tests", "sh dev test")]
    with provider("messages", [*turns, "Done."]) as server:
        variables = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(write(tmp_path / "home", {".keep": ""})),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [program, "--print", "--model=claude-sonnet-5-5", "--allowed-tools=Bash"]
        for flags, prompt in (([], b"Run the tests."), (["--continue"], b"No, ask me first.")):
            subprocess.run([*command, *flags], input=prompt, cwd=shop, env=variables, check=True)
    clone = tmp_path / "elsewhere"
    git(tmp_path, "clone", "-q", str(shop), str(clone))
    hints = digest_transcripts(tmp_path / "home/.claude/projects", clone)
    assert (hints.sessions, hints.matched_by) == (1, "1 by commit")
    assert hints.awaiting_approval == ()  # `--print` is how scripts call it
    assert "the messages of a script" in hints.notes[0]
    assert "`sh ...` failed, and then `sh dev ...` worked" in hints.text
