"""What Gemini CLI, Copilot and Cursor load. These follow their documentation, and are untried."""

import posixpath
from dataclasses import replace

from gskill.core.tree import Tree
from gskill.skills.frontmatter import split_document
from gskill.skills.instructions import folder_of, imports_in, kind_of
from gskill.skills.readers.reading import (
    Reading,
    Unsent,
    folder_scope,
    folders_with,
    pattern_scope,
    patterns_in,
    present,
    real_file,
    text_at,
    whole_page,
)
from gskill.skills.readers.settings import GEMINI_SETTINGS, commented_json_settings, texts_in

_GEMINI_HOPS = 5
_COPILOTS_AGENT = {"coding-agent", "cloud-agent"}
_ON_REQUEST = "on request"


def gemini_names(tree: Tree) -> list[str]:
    context = commented_json_settings(tree, GEMINI_SETTINGS).get("context")
    named = context.get("fileName") if isinstance(context, dict) else None
    return texts_in([named] if isinstance(named, str) else named) or ["GEMINI.md"]


def read_gemini(tree: Tree) -> Reading:
    reading = Reading()
    names = gemini_names(tree)
    for folder in folders_with(tree, names):
        # Level by level, since a file is loaded if any chain to it is short enough.
        level = present(tree, folder, names)
        for hops in range(_GEMINI_HOPS + 1):
            level = _load_gemini_level(tree, reading, level, folder_scope(folder), hops)
    reading.unsent = [each for each in reading.unsent if not reading.page_at(each.path)]
    return reading


def _load_gemini_level(
    tree: Tree, reading: Reading, paths: list[str], scope: str, hops: int
) -> list[str]:
    """Add these files to the reading, and return the ones that they import."""
    imported = []
    for path in paths:
        page = replace(whole_page(tree, path, scope), is_imported=hops > 0)
        if reading.page_at(page.real):
            continue
        reading.pages.append(page)
        for found in imports_in(path, page.text):
            if not found.path or not real_file(tree, found.path):
                continue
            imported.append(found.path)
            if hops == _GEMINI_HOPS:
                why = f"Gemini CLI follows {hops} imports in a row, so it never loads {found.path}."
                cure = "Import it from a file earlier in the chain."
                place = (page.real, found.line)
                reading.unsent.append(Unsent(found.path, "too-deep", why, cure, place))
    return imported


def read_copilot(tree: Tree) -> Reading:
    reading = Reading()
    for path in _of_kind(tree, "copilot"):
        document = split_document(text_at(tree, path))
        if _COPILOTS_AGENT & {*patterns_in(document.fields.get("excludeAgent"))}:
            why = f"Copilot's coding agent does not read {path}, because of its excludeAgent."
            reading.unsent.append(Unsent(path, "excluded", why, "Remove that field.", (path, 1)))
            continue
        patterns = patterns_in(document.fields.get("applyTo"))
        if posixpath.basename(path) == "copilot-instructions.md" or patterns == ["**"]:
            scope = folder_scope(folder_of(path))
        elif patterns:
            scope = pattern_scope(patterns)
        else:
            scope = str(document.fields.get("description") or _ON_REQUEST)
        reading.pages.append(replace(whole_page(tree, path, scope), text=document.body))
    return reading


def read_cursor(tree: Tree) -> Reading:
    reading = Reading()
    for path in _of_kind(tree, "cursor"):
        if path.endswith(".md"):
            why = f"Cursor does not read {path}, because a rule's name must end in .mdc."
            reading.unsent.append(Unsent(path, "ignored", why, "Rename it.", (path, 1)))
            continue
        document = split_document(text_at(tree, path))
        patterns = patterns_in(document.fields.get("globs"))
        is_always = document.fields.get("alwaysApply") is True or patterns == ["**"]
        if path.endswith(".cursorrules") or is_always:
            scope = folder_scope(folder_of(path))
        elif patterns:
            scope = pattern_scope(patterns)
        else:
            scope = str(document.fields.get("description") or _ON_REQUEST)
        reading.pages.append(replace(whole_page(tree, path, scope), text=document.body))
    return reading


def _of_kind(tree: Tree, kind: str) -> list[str]:
    return sorted(path for path in tree.files if kind_of(path) == kind and real_file(tree, path))
