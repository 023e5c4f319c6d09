import os
from unittest import mock

import pytest

from gskill.config.file import load_config, overridden
from gskill.config.flags import overrides_from
from gskill.core.errors import InputError
from gskill.disk.files import bundled


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **overrides):
        (tmp_path / "gskill.yaml").write_bytes(text.encode(encoding))
        overrides = {key.replace("__", "."): value for key, value in overrides.items()}
        return load_config(tmp_path / "gskill.yaml", overrides)

    with mock.patch.dict(os.environ):
        yield load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: local", "unknown key `modle`. Did you mean `model`?"),
        ("budget: {max_rolouts: 3}", "Did you mean `budget.max_rollouts`?"),
        ("max-rollouts: 3", "Did you mean `budget.max_rollouts`?"),
        ("model: {nme: x}", "Did you mean `model.name`?"),
        ("wokers:", "Did you mean `workers`?"),
        ("workers: many", "`workers` must be a valid integer"),
        ("workers: 0", "greater than or equal to 1"),
        ("budget: 5", "keys of its own"),
        ("budget: {max_cost: .nan}", "finite"),
        ("version: 2\nnovelty: 1", "Upgrade gskill"),
        ("- a", "one `key: value` a line"),
        ("seed: 1\nseed: 2", "seed"),
        ("seed: 012", "012 in base 8"),
        ("budget: {max_time: 2:30}", "2:30 in base 60"),
        ("workers: yes", "yes as a truth value"),
        ("model: {name: x, api_base: 'https://me:secret@host'}", "must not hold a password"),
    ],
)
def test_a_bad_config_is_named_in_one_line(load, text, message):
    with pytest.raises(InputError) as raised:
        load(text)
    assert message in str(raised.value) and "gskill.yaml" in str(raised.value)
    assert "\n" not in str(raised.value) and "secret" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(load, encoding):
    text = "skill:\r\n  description: café\r\nbudget:\r\n"
    text += "  max_time: 1h 30m\r\n  max_cost: $5\r\nmodel:\r\n"
    config = load(text, encoding)
    assert (config.skill.description, config.budget.max_time, config.budget.max_cost) == (
        "café",
        5400,
        5,
    )


def test_a_config_that_is_not_unicode_is_refused_but_a_projects_dotenv_is_not(load, tmp_path):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load("skill: {description: café}", "cp1252")
    (tmp_path / ".env").write_bytes("# café\nGSKILL_WORKERS=2\n".encode("cp1252"))
    assert load("seed: 1").workers == 2


@pytest.mark.parametrize(
    "typed",
    [
        *("3.10", "010", "True", "no", "1e3", "1.0e+3", "null", "~", "", "0x1F", "1_000", "1:30"),
        *("2024-01-02", "2024-13-45", ".inf", "+1", "=", "<<"),
    ],
)
def test_variables_are_kept_as_typed(load, typed):
    config = load(f"repository:\n  env:\n    VALUE: {typed}\n    ON: {typed}\n")
    assert config.repository.env == {"VALUE": typed, "ON": typed}
    assert config.notes == ()
    stored = overridden(config.model_dump(mode="json"), {}, config.folder)
    assert stored.repository.env == config.repository.env


def test_an_alias_is_text_among_the_variables_alone(load):
    config = load("repository: {timeout: &t 1.50, env: {<<: {A: 3.10}, T: *t}}")
    assert config.repository.env == {"A": "3.10", "T": "1.50"}
    assert config.repository.timeout == 1.5


def test_flags_beat_the_environment_which_beats_dotenv_which_beats_the_file(load, tmp_path):
    (tmp_path / ".env").write_text("GSKILL_WORKERS=2\nLD_PRELOAD=evil.so\n")
    assert load("workers: 1").workers == 2
    assert "LD_PRELOAD" not in os.environ
    os.environ["GSKILL_WORKERS"] = "3"
    assert load("workers: 1").workers == 3
    assert load("workers: 1", workers=4).workers == 4


def test_another_providers_model_inherits_no_address_key_or_price(load):
    text = "model: {name: openai/a, api_base: 'http://own', api_key_env: K,"
    text += " prices: {input: 1, output: 1}}"
    other = load(text, model__name="anthropic/b").model
    assert (other.api_base, other.api_key_env, other.prices) == (None, None, None)
    sibling = load(text, model__name="openai/b").model
    assert (sibling.api_base, sibling.prices) == ("http://own", None)


def test_paths_in_the_file_start_at_its_folder(load, tmp_path):
    config = load("skill: mine\nmodel: weights.gguf")
    assert (config.skill.path, config.model.gguf) == (tmp_path / "mine", tmp_path / "weights.gguf")


@pytest.mark.parametrize(
    "path", sorted(bundled("configs").glob("*.yaml")), ids=lambda path: path.name
)
def test_the_shipped_configs_load(path):
    assert load_config(path, {}).model


@pytest.mark.parametrize(("given", "meant"), [("b", "p/b"), ("q/b", "q/b"), ("local", "local")])
def test_provider_covers_a_second_model_that_needs_one(given, meant):
    assert (
        overrides_from({"model": "a", "provider": "p", "reflection_model": given})[
            "reflection_model.name"
        ]
        == meant
    )
