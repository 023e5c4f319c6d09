"""Tell whether a command fails for the sandbox's sake, from its words or from its output."""

import re

from gskill.untestable.commands import Command

NO_NETWORK = "needs the network, which the sandbox lacks"
_NO_SERVICE = "needs a service that the sandbox does not run"
_NO_REMOTE = "needs the repository's remote or history, which the sandbox lacks"
_NO_LOGIN = "needs a login or a key, which the sandbox lacks"
_NO_RIGHTS = "needs rights that the sandbox does not give"
_NO_SCREEN = "needs a screen or a browser, which the sandbox lacks"

# These are never run, since what they are for lies outside any sandbox.
_BY_WORDS = (
    (r"git (push|pull|fetch|clone|rebase|blame|bisect|log|submodule update)\b", _NO_REMOTE),
    (r"(gh|glab|ssh|scp|aws|gcloud|az|vercel|netlify|fly|flyctl|heroku|firebase)\b", NO_NETWORK),
    (r"(docker|docker-compose|podman|kubectl|helm)\b", _NO_SERVICE),
    (r"(sudo|apt|apt-get|brew)\b", _NO_RIGHTS),
    (r"(p?npm|yarn|bun|cargo|uv|poetry|pdm|hatch) (publish|add|update|upgrade)\b", NO_NETWORK),
    (r"(twine upload|go get|cargo install|uv tool install|pipx install)\b", NO_NETWORK),
    (r"(p?npm|bun) (install|i)( -\S+)* [^-\s]", NO_NETWORK),
    (r"(curl|wget) .*https?://(?!localhost|127\.)", NO_NETWORK),
)
_BY_OUTPUT = (
    (
        r"(?i)failure in name resolution|could not resolve host|name or service not known"
        r"|network is unreachable|dns error|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED)\b"
        r"|no such host|dial (tcp|udp)|network (connectivity|access) (is|was|has been) disabled"
        r"|network was disabled|ERR_PNPM_NO_OFFLINE|module lookup disabled|but --offline was"
        r"|using offline mode|no matching distribution found|networking is disabled",
        NO_NETWORK,
    ),
    (
        r"(?i)connection refused|ECONNREFUSED|(couldn't|could not|failed to|cannot) connect to"
        r"|is the server running",
        _NO_SERVICE,
    ),
    (
        r"No configured push destination|does not appear to be a git repository"
        r"|unknown revision or path|bad revision|Not a valid object name|no upstream configured"
        r"|No names found, cannot describe",
        _NO_REMOTE,
    ),
    (
        r"(?i)(not logged in|unable to locate credentials|authentication required)"
        r"|(?-i:[A-Z_]+_(KEY|TOKEN|SECRET|URL))\W.{0,30}(not set|required|missing|must be set)"
        r"|(missing|KeyError:).{0,40}(?-i:[A-Z_]+_(KEY|TOKEN|SECRET|URL))",
        _NO_LOGIN,
    ),
    (r"(?i)read-only file system|\bEROFS\b", _NO_RIGHTS),
    (
        r"(?i)cannot open display|no DISPLAY|browserType\.launch|Executable doesn't exist",
        _NO_SCREEN,
    ),
)
# Each is how a shell or a task runner says that a program is absent. The group is its name.
_MISSING_PROGRAM = re.compile(
    r"^(?:\S*sh|make(?:\[\d+\])?|\S*env): (?:(?:line )?\d+: )?\W?([\w.+-]+)\W?: "
    r"(?:command not found|not found|No such file or directory)$"
    r"|Failed to spawn: `([\w.+-]+)`"
    r"|Command not found: ([\w.+-]+)"
    r"|Command \"([\w.+-]+)\" not found"
    r"|python[\d.]*: No module named '?([\w.]+)",
    re.MULTILINE,
)
_MISSING_PACKAGE = re.compile(
    r"No module named '([\w.]+)'"
    r"|Cannot find (?:module|package) '([@\w][^']*)'"
)
_MISSING_FILE = re.compile(
    r"no such file|\bENOENT\b"
    r"|(\b(file|folder|directory|path)\b|\w\.\w).{0,80}(not found|does not exist)"
    r"|(not found|does not exist): \S+\.\w",
    re.IGNORECASE,
)


def cause_in_words(command: Command) -> str:
    """Return why no sandbox could run the command, or nothing if it must be tried."""
    line = " ".join(command.words)
    for pattern, cause in _BY_WORDS:
        if re.match(pattern, line):
            return cause
    return ""


def cause_in_output(output: str) -> str:
    """Return what the sandbox lacked, by a command's output, or nothing if it shows no lack."""
    for pattern, cause in _BY_OUTPUT:
        if re.search(pattern, output):
            return cause
    if program := missing_program(output):
        return _lacks(program)
    return ""


def missing_program(output: str) -> str:
    """Return the name of the program that the output says is absent, if any."""
    found = _MISSING_PROGRAM.search(output)
    return found[found.lastindex or 0] if found else ""


def cause_in_imports(output: str) -> str:
    """Return which package was absent. In an attempt that may be the agent's own mistake."""
    package = missing_package(output)
    return _lacks(package) if package else ""


def missing_package(output: str) -> str:
    """Return the name of the package that the output says is absent, if any."""
    found = _MISSING_PACKAGE.search(output)
    return found[found.lastindex or 0] if found else ""


def cause_in_files(output: str) -> str:
    """Return that a file was absent. That excuses only an example, whose reader supplies one."""
    return _lacks("a file") if _MISSING_FILE.search(output) else ""


def _lacks(name: str) -> str:
    return f"needs {name}, which the sandbox does not have"
