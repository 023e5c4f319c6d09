import random

import pytest

from gskill.core.errors import InputError
from gskill.core.yaml import load_yaml

BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


def test_anchors_and_merges_work():
    text = "base: &base {a: 1, b: 2}\nown:\n  <<: *base\n  b: 3\n"
    assert load_yaml(text, "f")["own"] == {"a": 1, "b": 3}
    assert load_yaml("# nothing\n", "f") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: the key 'c' is already set on line 3"),
        ("a: 1\nb: when: x\n", "line 2: .*in quotes"),
        ("a:\n\tb: 1\n", "line 2: .*spaces, not tabs"),
        ("a: 1\nb: 2024-13-45\n", "line 2: .*timestamp"),
        ("a:\u00a01\nb: 2\n", "line 2: .*no-break"),
        ("a: !!bool maybe\n", "line 1: .*bool"),
        ("a: 1\nb: \x07\n", "line 2: .*control"),
        ("a: !!python/object/apply:os.getcwd []\n", "line 1: .*constructor"),
        ("a: 1\n---\nb: 2\n", "line 2: .*single document"),
        ("a: &a [*a]\n", "holds itself"),
        pytest.param(BOMB, "aliases expand", id="alias-bomb"),
        pytest.param("[" * 200_000, "nesting", id="deep-flow"),
        pytest.param("- " * 200_000, "deeper than 64", id="deep-block"),
    ],
)
def test_faults_are_one_line_with_the_place(text, message):
    with pytest.raises(InputError, match=f"^my.yaml, .*{message}") as caught:
        load_yaml(text, "my.yaml")
    assert "\n" not in str(caught.value)


def test_nothing_but_input_errors_escapes():
    pieces = [*"[]{}:,-?#|>'\"\n\t =", ": ", "- ", "a", "&x ", "*x ", "<<: ", "0x", "\ud800", "é"]
    pieces += [f"!!{tag} " for tag in ("int", "float", "set", "omap", "binary", "timestamp", "map")]
    rng, refused = random.Random(0), 0
    for _ in range(5000):
        try:
            load_yaml("".join(rng.choices(pieces, k=rng.randint(1, 9))), "f")
        except InputError:
            refused += 1
    assert 500 < refused < 4900
