"""Credentials that the install step may use, and that must be left nowhere afterwards."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.tree import File
from gskill.sandbox.installing import install_variables

_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_FILE_SECRET = re.compile(r"(?i)(?:password|token|_auth)[\s=:\"']+([^\s\"']+)")
_SHORTEST = 6  # anything shorter turns up by chance


@dataclass(frozen=True)
class Credentials:
    variables: dict[str, str]
    home_files: dict[str, File]

    @classmethod
    def gather(cls, names: tuple[str, ...]) -> "Credentials":
        variables, files = {}, {}
        for name in names:
            try:
                if name.startswith("~/"):
                    files[name[2:]] = File((Path.home() / name[2:]).read_bytes())
                else:
                    variables[name] = os.environ[name]
            except (KeyError, OSError):
                raise InputError(
                    f"The install step needs {name}, which is missing here. Provide it, or take "
                    "it out of `repository.credentials`."
                ) from None
        return cls(variables, files)

    @property
    def secrets(self) -> list[str]:
        texts = [file.text for file in self.home_files.values()]
        values = [*self.variables.values()]
        found = [secret for text in texts for secret in _FILE_SECRET.findall(text)]
        for text in (*values, *texts, *install_variables(None).values()):
            found += _URL_PASSWORD.findall(text)
        # Of a key on many lines, the longest line: the others may be headers that all keys share.
        found += [max(value.split("\n"), key=len) for value in values if not _is_url(value)]
        found += [max(text.split("\n"), key=len) for text in texts if "PRIVATE KEY" in text]
        return sorted({secret for secret in found if len(secret) >= _SHORTEST}, key=len)[::-1]

    def redact(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text


def _is_url(value: str) -> bool:
    """One with no user part holds no secret, and installers do record where they downloaded."""
    return bool(re.fullmatch(r"\w+://[^@?\s]+", value))
