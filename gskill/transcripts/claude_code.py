"""Read the files that Claude Code keeps in `~/.claude/projects`."""

import re
from collections.abc import Mapping
from typing import Any

from gskill.core.transcript import Step
from gskill.llm.apis.wire import text_of
from gskill.transcripts.recording import (
    SHELL,
    Entries,
    Gap,
    Recording,
    ToolUse,
    UserMessage,
    text_at,
)
from gskill.transcripts.typed import typed_part

_TOOLS = {"Bash": SHELL, "Read": "read", "Grep": "search", "Glob": "search"}
_TOOLS |= dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit")

# `claude -p` and the SDKs have other entry points. Early releases recorded none.
_CLIENTS_OF_PEOPLE = (None, "cli", "claude-vscode", "claude-jetbrains", "claude-desktop")
# Each of these fields is absent, or has one of these values, where a person typed the message.
_WHEN_TYPED = {
    "isMeta": (False,),
    "isSidechain": (False,),
    "isCompactSummary": (False,),
    "commandMode": ("prompt",),
    "turnOrigin": ("human",),
    "promptSource": ("typed", "queued", "sdk"),  # the editors and the app go through the SDK
}

_INTERRUPTED = "[Request interrupted by user"
_REFUSED = "The user doesn't want to proceed with this tool use"
_COMMIT = re.compile(r"^([0-9a-f]{7,64}) (.*)", re.MULTILINE)


def read_claude_code(entries: Entries) -> Recording:
    """Return the session that the lines of one file record."""
    reader = _Reader()
    for entry in entries:
        reader.take(entry)
    return reader.recording


class _Reader:
    def __init__(self) -> None:
        self.recording = Recording()
        self._stopped = False  # whether the user has stopped the agent since it last spoke

    def take(self, entry: Mapping[str, Any]) -> None:
        recording = self.recording
        recording.session = recording.session or text_at(entry, "sessionId")
        recording.folder = recording.folder or text_at(entry, "cwd")
        kind = entry.get("type")
        if kind == "attachment":
            self._take_attachment(entry)
        elif kind == "assistant":
            self._take_calls(entry)
        elif kind == "user":
            self._take_results(entry)
            self._take_message(entry, entry["message"]["content"])

    def _take_attachment(self, entry: Mapping[str, Any]) -> None:
        attachment = entry["attachment"]
        if attachment.get("type") == "session_context":
            status = text_at(attachment["context"], "gitStatus")
            self.recording.commits |= _COMMIT.findall(status.partition("Recent commits:")[2])
        elif attachment.get("type") == "queued_command":  # it came while the agent was working
            self._take_message({**entry, **attachment}, attachment.get("prompt", ""))

    def _take_calls(self, entry: Mapping[str, Any]) -> None:
        self._stopped = False
        for block in _blocks(entry["message"]["content"], "tool_use"):
            if tool := _TOOLS.get(block["name"]):
                step = Step(tool, text_at(block["input"], "command", "pattern", "file_path"))
                self.recording.begin(ToolUse(block["id"], step, text_at(entry, "cwd")))

    def _take_results(self, entry: Mapping[str, Any]) -> None:
        for block in _blocks(entry["message"]["content"], "tool_result"):
            output = text_of(block.get("content"))
            failed = bool(block.get("is_error"))
            if failed and output.startswith(_REFUSED):
                self._stopped = True
                # The host may add a paragraph of its own after the user's reason.
                reason = output.partition("the user said:")[2].strip().partition("\n\n")[0]
                self._take_message(entry, reason)
            elif "toolDenialKind" not in entry and not output.startswith("<tool_use_error>"):
                self.recording.end(block["tool_use_id"], output, failed)

    def _take_message(self, entry: Mapping[str, Any], content: Any) -> None:
        if entry.get("entrypoint") not in _CLIENTS_OF_PEOPLE:
            self.recording.gaps.add(Gap.NOT_A_PERSON)
            return
        if not _is_typed(entry):
            return
        for block in _blocks(content, "text"):
            if block["text"].startswith(_INTERRUPTED):
                self._stopped = True
            elif text := typed_part(block["text"]):
                self.recording.events.append(UserMessage(text, self._stopped))


def _is_typed(entry: Mapping[str, Any]) -> bool:
    """Return whether every field that tells of a message's sender speaks of a person."""
    origin = entry.get("origin") or {"kind": "human"}
    if origin.get("kind") != "human":
        return False
    return all(entry.get(name) in (None, *values) for name, values in _WHEN_TYPED.items())


def _blocks(content: Any, kind: str) -> list[Mapping[str, Any]]:
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return [block for block in content if block["type"] == kind]
