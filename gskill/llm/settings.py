"""What a config says about one model."""

from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from gskill.core.model_size import LARGE, SMALL, ModelSize

LOCAL = "local"
SCRIPTED = "scripted"


class Prices(BaseModel):
    """Dollars per million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(min_length=1)
    api_base: str | None = None
    # The name of a variable, never the key, because configs are committed and copied into runs.
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    gguf: Path | None = None
    small: bool | None = None  # too small to write EDITS; by default only `local` is taken to be
    tool_calls: bool | None = None  # by default, as LiteLLM's catalog says
    context_tokens: int | None = Field(default=None, ge=512)
    prices: Prices | None = None
    max_tokens: int = Field(default=4096, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    timeout: float = Field(default=600, gt=0)
    retries: int = Field(default=6, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"name": value}
        if isinstance(value, dict) and str(value.get("name")).lower().endswith(".gguf"):
            return value | {"name": LOCAL, "gguf": value["name"]}
        if isinstance(value, dict) and value.get("gguf"):
            return {"name": LOCAL} | value
        return value

    @field_validator("api_base")
    @classmethod
    def _plain_url(cls, value: str | None) -> str | None:
        if value is not None:
            parts = urlsplit(value)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("must be a URL that starts with http:// or https://")
            if parts.password:
                raise ValueError("must not hold a password; name a variable in api_key_env")
        return value

    @model_validator(mode="after")
    def _gguf_is_local(self) -> Self:
        if self.gguf and self.name != LOCAL:
            raise ValueError(f"gguf works only with the model `{LOCAL}`")
        return self

    @property
    def builtin(self) -> bool:
        return self.name in (LOCAL, SCRIPTED)

    @property
    def identity(self) -> dict[str, Any]:
        """What shapes an attempt, and so belongs in a rollout's key."""
        always = {"name", "gguf", "temperature", "max_tokens"}
        if_set = {"small", "tool_calls", "context_tokens"}
        shaping = always | {name for name in if_set if getattr(self, name) is not None}
        return self.model_dump(mode="json", include=shaping)

    @property
    def size(self) -> ModelSize:
        return SMALL if (self.name == LOCAL if self.small is None else self.small) else LARGE

    @property
    def deterministic(self) -> bool:
        """Whether asking again can only repeat the answer. Hosted models vary even at 0."""
        return self.name == SCRIPTED or (self.name == LOCAL and not self.temperature)

    @property
    def label(self) -> str:
        if self.name == SCRIPTED:
            return "scripted (a stand-in that checks the loop; its numbers are not results)"
        if self.name == LOCAL:
            return f"local ({self.gguf.name if self.gguf else 'SmolLM2-1.7B-Instruct, 4-bit'})"
        return self.name
