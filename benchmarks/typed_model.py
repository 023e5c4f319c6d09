"""A Messages server whose replies are typed at a shell, so a run can use a model with no API.

    python -m benchmarks.typed_model serve FOLDER     prints the `model:` entry for a config
    python -m benchmarks.typed_model FOLDER start     takes the oldest waiting conversation
    python -m benchmarks.typed_model FOLDER run ID    stdin is a command for the shell tool
    python -m benchmarks.typed_model FOLDER call ID   stdin is [{"name": TOOL, "input": {...}}]
    python -m benchmarks.typed_model FOLDER answer ID stdin is the final reply
    python -m benchmarks.typed_model FOLDER wait ID   waits on for a result that is slow to come

Whoever answers is shown all that the program sent: its system prompt, its tools and its messages.
A token is four characters, tools included. The bill follows the program's own cache marks, at
Sonnet's prices. Thinking is not counted.
"""

import itertools
import json
import queue
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_PATIENCE = 540  # seconds that one command waits for news
_LONGEST_PRINTED = 25_000  # characters; a longer message goes to a file
_SHORTEST_REAL_REQUEST = 400  # characters; a shorter one only tests the connection
_ENDED = "The conversation has ended. Stop here."
# A conversation that is given up too soon keeps its call's reserve, and so stalls the others.
_NO_RESULT = "There is no result yet. Use `wait`, and stop if this is said three times in a row."


def text_of(content):
    if isinstance(content, str):
        return content
    texts = []
    for block in content or ():
        if block["type"] == "tool_result":
            texts.append(f"[tool result]\n{text_of(block.get('content'))}")
        elif block["type"] == "tool_reference":
            texts.append(f"[tool loaded: {block['tool_name']}]")
        else:
            texts.append(block.get("text", ""))
    return "\n".join(texts)


def history_of(body):
    """Return what tells one conversation from another: its opening, and the calls made since."""
    messages = body["messages"]
    calls = [
        [block["name"], block["input"]]
        for message in messages
        if message["role"] == "assistant" and not isinstance(message["content"], str)
        for block in message["content"]
        if block["type"] == "tool_use"
    ]
    return [text_of(body.get("system")), text_of(messages[0]["content"]), len(calls)], calls


class Conversation:
    def __init__(self, name, opening):
        self.name = name
        self.opening = opening
        self.calls = []
        self.shell = "bash"
        self.requests = queue.Queue()
        self.replies = queue.Queue()
        self._messages_shown = 0
        self._tools_shown = set()

    def news(self, seconds):
        """Return what the program has sent since the last look, or None if it sends no more."""
        try:
            body = self.requests.get(timeout=seconds)
        except queue.Empty:
            return None
        parts = []
        if not self._messages_shown:
            parts.append(f"[system]\n{text_of(body.get('system'))}")
        for tool in body.get("tools", ()):
            if tool["name"] not in self._tools_shown:
                self._tools_shown.add(tool["name"])
                schema = json.dumps(tool.get("input_schema"))
                parts.append(f"[tool {tool['name']}]\n{tool.get('description')}\nInput: {schema}")
        self.shell = "Bash" if "Bash" in self._tools_shown else "bash"
        for message in body["messages"][self._messages_shown :]:
            if message["role"] != "assistant":
                parts.append(f"[{message['role']}]\n{text_of(message['content'])}")
        self._messages_shown = len(body["messages"])
        return "\n\n".join(parts)


class Exchange:
    """Hands the program's requests to whoever types, and their replies back."""

    def __init__(self):
        self.waiting = queue.Queue()
        self._conversations = {}
        self._expecting = []  # conversations whose last reply asked for tools
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def reply_to(self, request):
        from tests.support.providers import Call, Say

        if len(request.text) < _SHORTEST_REAL_REQUEST:
            return [Say("OK")]
        conversation = self._conversation_of(request.body)
        conversation.requests.put(request.body)
        reply = conversation.replies.get()
        if isinstance(reply, str):
            return [Say(reply)]
        with self._lock:
            conversation.calls += [[call["name"], call["input"]] for call in reply]
            self._expecting.append(conversation)
        return [Call(call["name"], call["input"]) for call in reply]

    def _conversation_of(self, body):
        (system, first, made), calls = history_of(body)
        with self._lock:
            alike = [
                each
                for each in self._expecting
                if each.opening == [system, first] and len(each.calls) == made
            ]
            if alike:
                # A program may tidy a call's arguments, so equal calls are only preferred.
                conversation = max(alike, key=lambda each: each.calls == calls)
                conversation.calls = calls
                self._expecting.remove(conversation)
                return conversation
            conversation = Conversation(f"c{next(self._numbers)}", [system, first])
            conversation.calls = calls
            self._conversations[conversation.name] = conversation
        self.waiting.put(conversation)
        return conversation

    def play(self, verb, name, typed):
        if verb == "waiting":
            return str(self.waiting.qsize())
        if verb == "start":
            try:
                conversation = self.waiting.get(timeout=_PATIENCE)
            except queue.Empty:
                return "Nothing is waiting. Stop here."
            return f"Your conversation's id is {conversation.name}.\n\n{conversation.news(5)}"
        conversation = self._conversations[name]
        if verb == "wait":
            return conversation.news(_PATIENCE) or _NO_RESULT
        if verb == "answer":
            conversation.replies.put(typed)
            return _ENDED
        if verb == "run":
            calls = [{"name": conversation.shell, "input": {"command": typed}}]
        else:
            try:
                given = json.loads(typed, strict=False)
                calls = [{"name": call["name"], "input": call["input"]} for call in given]
            except (ValueError, KeyError, TypeError) as error:
                return f"Nothing was sent, since that is no JSON list of calls: {error!r}"
        conversation.replies.put(calls)
        return conversation.news(_PATIENCE) or _NO_RESULT


def serve(folder):
    from tests.support.providers import provider

    exchange = Exchange()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = exchange.play(*asked).encode(errors="replace")
            self.send_response(200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with (
        provider("messages", exchange.reply_to) as model,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as desk,
    ):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "port").write_text(str(desk.server_port))
        print(f"model: {{name: {model.model}, api_base: '{model.api_base}', timeout: 3000}}")
        print(f"ANTHROPIC_API_KEY={model.key}", flush=True)
        desk.serve_forever()


def type_in(folder, verb, name=""):
    typed = sys.stdin.read().strip() if verb in ("run", "call", "answer") else ""
    address = f"http://127.0.0.1:{(folder / 'port').read_text()}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(address, json.dumps([verb, name, typed]).encode()) as response:
        news = response.read().decode()
    if len(news) > _LONGEST_PRINTED:
        path = folder / f"message-{abs(hash(news))}.txt"
        path.write_text(news)
        news = f"{news[:60]}...\nThis message is long. Read all of it from {path}."
    print(news)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(Path(sys.argv[2]))
    else:
        type_in(Path(sys.argv[1]), *sys.argv[2:])
