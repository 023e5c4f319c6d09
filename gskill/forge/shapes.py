"""Write a pytest judge for an answer's shape: its JSON keys, or the fixed starts of its lines."""

import json
import re

from gskill.core.cases import PytestCheck
from gskill.forge.claims import TestableClaim

_MOST_PARTS = 8
_CODE = {"bash", "sh", "shell", "console", "python", "py", "js", "javascript", "ts", "typescript"}
_CODE |= {"go", "java", "rust", "c", "cpp", "ruby", "tsx", "jsx", "sql", "html", "mermaid", "dot"}
# A heading or a label, up to where a placeholder or the writer's own text begins.
_FIXED_START = re.compile(
    r"(#{1,6} [^\[{<(\n:]{2,60}|(?:[-*] )?(?:\*\*)?\w[\w -]{1,30}(?:\*\*)?[:：])"  # noqa: RUF001
)
_TOP_KEY = re.compile(r'^( +)"([^"\\\n]+)"\s*:', re.MULTILINE)

_HEAD = '''"""Written by gskill forge. The answer's path is in AI_OUTPUT_FILE."""

{imports}
from pathlib import Path

ANSWER = Path(os.environ["AI_OUTPUT_FILE"]).read_text(encoding="utf-8")
'''
_JSON_TEST = """KEYS = {wanted}


def test_the_answer_is_json_with_the_keys():
    starts = [at for at in (ANSWER.find("{{"), ANSWER.find("[")) if at >= 0]
    assert starts, "the answer holds no JSON"
    value, _ = json.JSONDecoder().raw_decode(ANSWER, min(starts))
    for item in (value or [{{}}]) if isinstance(value, list) else [value]:
        assert [key for key in KEYS if key not in item] == []
"""
_LINES_TEST = """STARTS = {wanted}


def test_the_answer_has_the_lines():
    lines = [line.replace("*", "").lstrip("#- ").casefold() for line in ANSWER.splitlines()]
    missing = [s for s in STARTS if not any(line.startswith(s.casefold()) for line in lines)]
    assert missing == []
"""


def shape_check(source: TestableClaim, case_id: str) -> PytestCheck | None:
    if keys := _json_keys(source):
        wording, imports, test = "The answer is JSON with", "import json\nimport os", _JSON_TEST
    elif keys := _line_starts(source):
        wording, imports, test = "The answer has lines that start with", "import os", _LINES_TEST
    else:
        return None
    return PytestCheck(
        wording=f"{wording} {', '.join(f'`{key}`' for key in keys)}",
        group="instruction",
        test_file=f"evals/test_{re.sub(r'[^a-z0-9]', '_', case_id.lower())}.py",
        source=_HEAD.format(imports=imports) + test.format(wanted=repr(keys)),
    )


def _json_keys(source: TestableClaim) -> list[str]:
    block = source.block.strip()
    if not block.startswith(("{", "[")) or source.language in _CODE:
        return []
    try:
        value = json.loads(block)
    except (ValueError, RecursionError):
        # A template with comments or "..." in it. Its least indented keys are the top ones.
        keys = _TOP_KEY.findall(block)
        return [key for indent, key in keys if indent == min(i for i, _ in keys)][:_MOST_PARTS]
    value = value[0] if isinstance(value, list) and value else value
    return list(value)[:_MOST_PARTS] if isinstance(value, dict) else []


def _line_starts(source: TestableClaim) -> list[str]:
    if source.language in _CODE:
        return []
    found = (_FIXED_START.match(line) for line in source.block.split("\n"))
    starts = (start[1].replace("*", "").lstrip("#- ").rstrip() for start in found if start)
    return list(dict.fromkeys(filter(None, starts)))[:_MOST_PARTS]
