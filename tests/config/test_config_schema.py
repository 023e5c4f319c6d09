import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from gskill.config.file import load_config
from gskill.core.errors import InputError
from tools.config_schema import TARGET, config_schema

SCHEMA = json.loads(TARGET.read_text())
GOOD = [
    *(path.read_text() for path in sorted(TARGET.parent.glob("*.yaml"))),
    "{model: local, agent: shell, skill: my-skill, judge_model: a/b}",
    "{budget: , workers: , agent: {max_steps: }}",
    "budget: {max_cost: $2.50, max_time: 1h 30m}",
    "budget: {max_cost: 2, max_time: 90}",
    "model: {gguf: small.gguf, prices: {input: 1, output: 2}}",
    "{skill: {editable: '*.md'}, repository: {sources: src, env: {PORT: 5432, DEBUG: true}}}",
]
BAD = [
    "wokers: 2",
    "workers: 0",
    "version: 2",
    "agent: shel",
    "optimizer: best",
    "budget: {max_time: soon}",
    "budget: {max_cost: 0}",
    "agent: {max_time: -1}",
    "skill: {name: Not Valid}",
    "model: {name: a, prices: {input: 1}}",
    "repository: {sources: [1]}",
]


def test_the_committed_schema_is_current():
    assert TARGET.read_text() == config_schema(), "Run `make schema`."
    Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("text", GOOD + BAD)
def test_the_schema_agrees_with_gskill(text, tmp_path):
    (path := tmp_path / "gskill.yaml").write_text(text)
    try:
        accepted = bool(load_config(path, {}))
    except InputError:
        accepted = False
    assert Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text)) == accepted == (text in GOOD)
