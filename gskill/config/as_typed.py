"""A config's values, read as their author typed them wherever YAML would change them."""

import re

import yaml

from gskill.core.errors import LineError
from gskill.core.yaml import compose_yaml, construct_yaml

_TEXT_TAG = "tag:yaml.org,2002:str"
_VARIABLES = ("repository", "env")
_OCTAL = re.compile(r"[-+]?0+[1-7][0-7_]+")
_BASE_60 = re.compile(r"[-+]?[\d_]+(:\d\d?)+(\.\d*)?")


def config_values(text: str, source: str) -> object:
    """Load a config's YAML. All under `repository.env` is text, be it 3.10, 010, True or null."""
    node = compose_yaml(text, source)
    if node is None:
        return None
    return construct_yaml(_as_typed(node, (), source), text, source)


def refuse_truth_values_as_numbers(text: str, source: str, config: object) -> None:
    """Refuse `workers: yes`, which would otherwise count as 1."""

    def check(node: yaml.Node | None, value: object) -> None:
        if isinstance(node, yaml.MappingNode):
            for key, item in node.value:
                check(item, getattr(value, str(key.value), None))
        elif node and node.tag.endswith(":bool") and type(value) in (int, float):
            problem = f"YAML reads {node.value} as a truth value. Write a number."
            raise LineError(source, node.start_mark.line + 1, problem)

    check(compose_yaml(text, source), config)


def _as_typed(node: yaml.Node, keys: tuple[str, ...], source: str) -> yaml.Node:
    """Copy the node that `keys` lead to. An alias may share it with a place where it means more."""
    if isinstance(node, yaml.ScalarNode):
        if keys[:-1] == _VARIABLES:
            return _as_text(node)
        _refuse_odd_number(node, source)
        return node
    if isinstance(node, yaml.SequenceNode):
        items = [_as_typed(item, keys, source) for item in node.value]
        return yaml.SequenceNode(node.tag, items, node.start_mark, node.end_mark)
    pairs = []
    for key, value in node.value:
        if key.tag.endswith(":merge") or not isinstance(key, yaml.ScalarNode):
            pairs.append((key, _as_typed(value, keys, source)))
        else:
            pairs.append((_as_text(key), _as_typed(value, (*keys, key.value), source)))
    return yaml.MappingNode(node.tag, pairs, node.start_mark, node.end_mark)


def _as_text(node: yaml.ScalarNode) -> yaml.ScalarNode:
    return yaml.ScalarNode(_TEXT_TAG, node.value, node.start_mark, node.end_mark)


def _refuse_odd_number(node: yaml.ScalarNode, source: str) -> None:
    if not node.tag.endswith((":int", ":float")):
        return
    if _OCTAL.fullmatch(node.value):
        problem = f"YAML reads {node.value} in base 8. Drop the first zeros, or quote text."
    elif _BASE_60.fullmatch(node.value):
        problem = f"YAML reads {node.value} in base 60. Write a time as 1h30m, or quote text."
    else:
        return
    raise LineError(source, node.start_mark.line + 1, problem)
