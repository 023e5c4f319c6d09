"""Read a config's values as their author typed them, wherever YAML would change them."""

import re

import yaml

from gskill.core.errors import LineError
from gskill.core.yaml import compose_yaml, construct_yaml

_TEXT_TAG = "tag:yaml.org,2002:str"
# These keys lead from the top of the config to its environment variables: `repository.env`.
_ENV_KEY_PATH = ("repository", "env")
# YAML reads a leading zero as base 8. That leaves 07 as 7, which may pass, but turns 010 into 8.
_OCTAL = re.compile(r"[-+]?0+[1-7][0-7_]+")
# YAML reads digits with colons as base 60, so 1:30 becomes 90.
_BASE_60 = re.compile(r"[-+]?[\d_]+(:\d\d?)+(\.\d*)?")


def config_values(text: str, source: str) -> object:
    """Load a config's YAML.

    Each value in `repository.env` stays text, even if it is 3.10, 010, True or null.
    """
    node = compose_yaml(text, source)
    if node is None:
        return None
    as_typed = _as_typed(node, keys=(), source=source)
    return construct_yaml(as_typed, text, source)


def refuse_truth_values_as_numbers(text: str, source: str, config: object) -> None:
    """Raise LineError for a setting such as `workers: yes`, which would otherwise count as 1.

    `config` is the settings object that was validated from `text`. The two are walked together,
    to find a value that is a truth value in the YAML and has become a number in the object.
    """

    def check(node: yaml.Node | None, value: object) -> None:
        if isinstance(node, yaml.MappingNode):
            for key, item in node.value:
                setting = getattr(value, str(key.value), None)
                check(item, setting)
        elif node and node.tag.endswith(":bool") and type(value) in (int, float):
            problem = f"YAML reads {node.value} as a truth value. Write a number."
            raise LineError(source, node.start_mark.line + 1, problem)

    check(compose_yaml(text, source), config)


def _as_typed(node: yaml.Node, keys: tuple[str, ...], source: str) -> yaml.Node:
    """Return the node with its keys and environment variables tagged as text.

    `keys` is the path from the top of the config to the node. Nodes are copied and never changed,
    because a YAML alias can put one node both in `repository.env`, where it must be text, and in
    another setting, where it must stay a number.
    """
    if isinstance(node, yaml.ScalarNode):
        if keys[:-1] == _ENV_KEY_PATH:
            return _as_text(node)
        _refuse_odd_number(node, source)
        return node
    if isinstance(node, yaml.SequenceNode):
        items = [_as_typed(item, keys, source) for item in node.value]
        return yaml.SequenceNode(node.tag, items, node.start_mark, node.end_mark)
    pairs = []
    for key, value in node.value:
        if key.tag.endswith(":merge") or not isinstance(key, yaml.ScalarNode):
            # A merge (`<<`), or a key that is itself a list or mapping, adds no step to the path.
            pairs.append((key, _as_typed(value, keys, source)))
        else:
            inner_keys = (*keys, key.value)
            pairs.append((_as_text(key), _as_typed(value, inner_keys, source)))
    return yaml.MappingNode(node.tag, pairs, node.start_mark, node.end_mark)


def _as_text(node: yaml.ScalarNode) -> yaml.ScalarNode:
    """Return a copy of the scalar that YAML will read as a string."""
    return yaml.ScalarNode(_TEXT_TAG, node.value, node.start_mark, node.end_mark)


def _refuse_odd_number(node: yaml.ScalarNode, source: str) -> None:
    """Raise LineError if YAML would change a number by reading it in base 8 or base 60."""
    if not node.tag.endswith((":int", ":float")):
        return
    if _OCTAL.fullmatch(node.value):
        problem = f"YAML reads {node.value} in base 8. Drop the first zeros, or quote text."
    elif _BASE_60.fullmatch(node.value):
        problem = f"YAML reads {node.value} in base 60. Write a time as 1h30m, or quote text."
    else:
        return
    raise LineError(source, node.start_mark.line + 1, problem)
