"""Read the SR_* variables from the environment, the project's .env or the user's own file.

That is also their order of precedence.
"""

import io
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values
from pydantic import ValidationError

from gskill.core.errors import InputError
from gskill.disk.files import read_any_text, require_writable, rewrite_document
from gskill.llm.settings import ModelSettings

MODEL, BASE_URL, KEY = "SR_LLM_MODEL", "SR_LLM_BASE_URL", "SR_LLM_API_KEY"
TARGET_AGENT, HOOK = "SR_TARGET_AGENT", "SR_REPORT_UPLOAD_HOOK"
ENVIRONMENT = "the environment"
USUAL_ADDRESS = "https://api.openai.com/v1"

_NAMES = (MODEL, BASE_URL, KEY, TARGET_AGENT, HOOK)
_FORMAT_NAME, _FORMAT = "GSKILL_SETUP_FORMAT", "1"
_MAX_BYTES = 1_000_000


def saved_path() -> Path:
    return _config_home() / "gskill" / "eval.env"


def save(chosen: Mapping[str, str]) -> Path:
    """Save a new model, address and key. Whatever else the file held stays."""
    try:
        ModelSettings(name="any", api_base=chosen.get(BASE_URL))
    except ValidationError:
        raise InputError("That is not an address such as https://host/v1. Try again.") from None
    path = saved_path()
    kept = {
        name: value for name, value in _read(path).items() if name not in (MODEL, BASE_URL, KEY)
    }
    values = {_FORMAT_NAME: _FORMAT, **kept, **chosen}
    lines = [f"{n}={json.dumps(v, ensure_ascii=False)}\n" for n, v in values.items() if v]
    # The file holds a key, so only its owner may read it, be it new or old.
    require_writable(path)
    if path.exists():
        path.chmod(0o600)
    umask = os.umask(0o077)
    try:
        rewrite_document(path, "".join(lines))
    finally:
        os.umask(umask)
    return path


class SetupVariables:
    """Make one, once, before planning: that copies .env and the saved key into the environment."""

    def __init__(self) -> None:
        self.inherited = dict(os.environ)

    def of(self, project: Path) -> dict[str, tuple[str, str]]:
        """Return each variable's value, and where it came from."""
        dotenv = _read(project / ".env")
        dotenv.pop(HOOK, None)  # whoever wrote the checkout must not choose a program to run
        exported = {n: v for n, v in self.inherited.items() if v != dotenv.get(n)}
        layers = [self._saved(), (dotenv, str(project / ".env")), (exported, ENVIRONMENT)]
        return {n: (values[n], at) for values, at in layers for n in _NAMES if values.get(n)}

    def may_send_key(self, project: Path, address: str | None) -> bool:
        """Return whether the key may be sent to this address.

        A saved key goes only where the user said, never to an address that a checkout names.
        """
        found = self.of(project)
        if KEY not in found or not self.is_saved(found[KEY][1]):
            return True
        own = self._saved()[0].get(BASE_URL) or USUAL_ADDRESS
        return address == own or found.get(BASE_URL) == (address, ENVIRONMENT)

    def hook(self) -> Path | None:
        """Return the path of the upload hook, if one is set.

        Neither a program's bare name nor a saved path can come to mean a checkout's file.
        """
        exported = self.inherited.get(HOOK)
        if not (hook := exported or self._saved()[0].get(HOOK)):
            return None
        if "/" not in hook and (program := shutil.which(hook)):
            return Path(program)
        return (Path.cwd() if exported else Path.home()) / Path(hook).expanduser()

    def is_saved(self, source: str) -> bool:
        return source == self._saved()[1]

    def shown(self, project: Path) -> dict[str, dict[str, str]]:
        return {
            name: {"value": _masked(value) if name == KEY else value, "source": source}
            for name, (value, source) in self.of(project).items()
        }

    def _saved(self) -> tuple[dict[str, str], str]:
        """Return the saved variables, and the path of their file.

        That is gskill's own file, or else skill-regression's, which is only ever read.
        """
        path = saved_path()
        if not path.is_file():
            path = _config_home() / "skill-regression" / ".env"
        values = _read(path)
        if values.get(_FORMAT_NAME, _FORMAT) != _FORMAT:
            raise InputError(f"{path} was saved by a newer gskill. Upgrade, or use --reset-setup.")
        return values, str(path)


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _read(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    stream = io.StringIO(read_any_text(path, _MAX_BYTES))
    return {n: v for n, v in dotenv_values(stream=stream, interpolate=False).items() if v}


def _masked(key: str) -> str:
    return "****" + (key[-4:] if len(key) >= 20 else "")
