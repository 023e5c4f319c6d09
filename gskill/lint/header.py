"""Check whether a host can read SKILL.md, and whether its frontmatter gets the skill chosen."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

import yaml

from gskill.core.proposal import Reason
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import encoding_of, is_legacy, is_text, one_line
from gskill.skills.findings import MAX_NAME, Finding
from gskill.skills.frontmatter import Frontmatter, read_main, text_field

_SPEC_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_HOST_FIELDS = (
    *("when_to_use", "argument-hint", "disable-model-invocation", "user-invocable"),
    "disallowed-tools",
)
_SPELLINGS = {re.sub("[-_]", "", key): key for key in (*_SPEC_FIELDS, *_HOST_FIELDS)}
_FANCY_YAML = {
    yaml.FlowSequenceStartToken: "[a, b] lists",
    yaml.FlowMappingStartToken: "{a: b} mappings",
    yaml.AnchorToken: "anchors",
    yaml.TagToken: "tags",
}

_RESERVED = re.compile(r"(?<![a-z])(anthropic|claude)(?![a-z])", re.IGNORECASE)
_COMMENTED = re.compile(r"^description:[ \t]+[^\s'\"|>#][^\n]*?[ \t]#", re.MULTILINE)
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|(?<!\w)['\u2018].*?['\u2019](?!\w)")
_PERSON = re.compile(
    r"(?:\A|[.!] )(I(?:['\u2019](?:ll|m)| [a-z]+)|We [a-z]+|You (?:can|are|should|will)|Use me)\b"
)
_WHEN = re.compile(
    r"\b(when(ever)?|if|before|after|during|while|trigger\w*|activat\w+|invoke\w*|"
    r"(use|used|useful|apply|applies|load)( \w+){0,3} (for|to|on|in|any|as)|"
    r"(ideal|best|perfect) for|ask(s|ed))\b",
    re.IGNORECASE,
)
_NOT_ENGLISH = re.compile(
    r"\b(que|para|pour|und|der|les|las|los|une|con|een|het|och|yang|della|cuando|quando|wenn)\b"
)
_FEWEST_WORDS = 5
_MAX_DESCRIPTION_READ = 5_000


def refined(finding: Finding, skill: Skill) -> Finding:
    """Return a finding of the validator, adapted for the linter.

    The validator words its findings for a model, and does not tell apart what hosts do.
    """
    if finding.rule == Reason.BROKEN_REFERENCE:
        target = one_line(finding.subject.removeprefix(finding.path), 120)
        message = f"{target} does not exist. Add the file, or correct the path."
        return replace(finding, message=message)
    if finding.rule == Reason.NAME_INVALID and len(finding.subject) > MAX_NAME:
        return replace(finding, rule="skill-name-too-long")
    frontmatter = read_main(skill).frontmatter
    if finding.rule == Reason.FRONTMATTER_MALFORMED and frontmatter and frontmatter.error:
        problem = frontmatter.error.problem
        if not frontmatter.readable:
            return replace(finding, message=f"The frontmatter cannot be read: {problem}")
        rule = "skill-unquoted-colon" if "mapping values" in problem else "skill-unquoted-value"
        message = "This is not valid YAML, and only some hosts mend it. Put the value in quotes."
        return replace(finding, rule=rule, message=message)
    if finding.rule == Reason.NOT_TEXT and finding.path == skill.main_path:
        return replace(finding, rule="skill-unreadable")
    return finding


def header_findings(skill: Skill, *, strict_yaml: bool) -> Iterator[Finding]:
    path = skill.main_path
    if path not in skill.files:
        return
    if path != SKILL_MD:
        rule = "skill-lower-case-file" if path.islower() else Reason.MISSING_SKILL_MD
        message = f"Where letter case counts, hosts do not find {path}. Rename it to {SKILL_MD}."
        yield Finding(rule, path, 1, message)
    if fault := _encoding_fault(skill.files[path].data):
        rule, what = fault
        message = f"{path} {what}, which some hosts cannot read. Save it as plain UTF-8."
        yield Finding(rule, path, 1, message)
    frontmatter = read_main(skill).frontmatter
    if frontmatter and frontmatter.readable:
        faults = [*_keys(frontmatter), *_name(frontmatter, skill), *_description(frontmatter)]
        for rule, key, message in faults:
            yield Finding(rule, path, frontmatter.line_of(key), message)
        if strict_yaml and not frontmatter.error:
            yield from _fancy_yaml(path, frontmatter)


def _encoding_fault(data: bytes) -> tuple[str, str] | None:
    """Return the rule that a text's encoding breaks, and how."""
    if not is_text(data):
        return None
    if is_legacy(data):
        return "skill-not-utf-8", "is not valid UTF-8"
    encoding = encoding_of(data)
    if encoding == "utf-8-sig":
        return "skill-byte-order-mark", "starts with a byte order mark"
    if encoding.startswith(("utf-16", "utf-32")):
        return "skill-utf-16", f"is {encoding.upper()}"
    return None


_Faults = Iterator[tuple[str, str, str]]  # a rule, the key that it is about, and a message


def _keys(frontmatter: Frontmatter) -> _Faults:
    for key in frontmatter.fields:
        shown = one_line(key, 60)
        if key not in _SPEC_FIELDS:
            message = f"The specification has no field `{shown}`. Move it under `metadata:`."
            yield "skill-unknown-field", key, message
        meant = _SPELLINGS.get(re.sub("[-_ ]", "", key.lower()), key)
        if meant not in frontmatter.fields:
            yield "skill-field-typo", key, f"`{shown}` is not how hosts spell it. Write `{meant}`."
    if isinstance(frontmatter.fields.get("compatibility"), list | dict):
        message = "`compatibility` must be text. Write it as a sentence."
        yield "skill-compatibility-not-text", "compatibility", message


def _name(frontmatter: Frontmatter, skill: Skill) -> _Faults:
    name, folder = text_field(frontmatter.fields, "name"), skill.folder_name
    if name and folder and len({unicodedata.normalize("NFKC", n) for n in (name, folder)}) > 1:
        message = f"The name {one_line(name, 80)!r} is not its folder's, {folder!r}. Rename one."
        yield Reason.NAME_MISMATCH, "name", message
    if word := _RESERVED.search(name):
        message = f"Anthropic reserves the word {word[0]!r} in names. Choose another name."
        yield "skill-reserved-word", "name", message


def _description(frontmatter: Frontmatter) -> _Faults:
    fields, key = frontmatter.fields, "description"
    text = " ".join(text_field(fields, key)[:_MAX_DESCRIPTION_READ].split())
    if _COMMENTED.search(frontmatter.source) and " #" not in text:
        message = "YAML drops everything from ' #' on. Put the description in quotes."
        yield "skill-description-cut-short", key, message
    if not _is_english(text):
        return
    if person := _PERSON.search(_QUOTED.sub("", text)):
        message = f'The description says "{person[1]}". Use the third person: "Extracts ...".'
        yield "skill-description-person", key, message
    chosen_by_model = fields.get("disable-model-invocation") is not True
    if len(text.split()) < _FEWEST_WORDS:
        message = "The description is too short to choose by. Say what the skill does, and when."
        yield "skill-description-what", key, message
    if chosen_by_model and "when_to_use" not in fields and not _WHEN.search(text):
        message = 'The description does not say when to use the skill. Add "Use when ...".'
        yield "skill-description-when", key, message


def _is_english(text: str) -> bool:
    """Return whether the text seems to be English, the only language that wording rules know."""
    letters = re.sub(r"[\W\d_]", "", text)
    return bool(letters) and letters.isascii() and not _NOT_ENGLISH.search(text)


def _fancy_yaml(path: str, frontmatter: Frontmatter) -> Iterator[Finding]:
    for token in yaml.scan(frontmatter.source, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if what := _FANCY_YAML.get(type(token)):
            message = (
                f"The reference validator reads no {what}. Write one item a line, or use quotes."
            )
            yield Finding("skill-strict-yaml", path, token.start_mark.line + 2, message)
