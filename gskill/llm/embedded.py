"""Start and stop the embedded model's server."""

import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gskill.core.errors import GskillError
from gskill.core.text import one_line
from gskill.llm import serve
from gskill.llm.catalog import import_litellm


@contextmanager
def serving(weights: Path, context_tokens: int | None = None) -> Iterator[tuple[str, str]]:
    """The server's OpenAI-style address, and the key that keeps other local users out."""
    key = secrets.token_hex(16)
    # -P keeps the user's repository, which is the current folder, off the child's import path.
    command = [sys.executable, "-P", serve.__file__, str(weights)]
    command.append(str(context_tokens or serve.CONTEXT_TOKENS))
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            process_group=0,  # Ctrl-C is for gskill, which then stops the server
        )
        with server:
            assert server.stdin and server.stdout
            try:
                with suppress(BrokenPipeError):
                    server.stdin.write(f"{key}\n".encode())
                import_litellm()  # both take seconds, so overlap them
                address = server.stdout.readline().decode().strip()
                if not address:
                    log.seek(0)
                    last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                    raise GskillError(
                        f"The embedded server could not load {weights} ({one_line(last, 160)}). "
                        "Check that it is a whole GGUF file and that it fits in memory."
                    )
                yield f"{address}/v1", key
            finally:
                server.kill()
