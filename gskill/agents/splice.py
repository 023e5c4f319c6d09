"""Put the definitions that a model rewrote back into a Python file, leaving the rest as it was."""

import textwrap
from collections.abc import Sequence

import libcst as cst

from gskill.syntax.errors import Unparsed
from gskill.syntax.python import parse_cst

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
_NOWHERE = cst.Module(body=[])


def splice(source: bytes, answer: str) -> bytes | None:
    """`source` with the answer's code in it, or None if the answer has nothing to put there."""
    new = _parse(answer) or _parse(textwrap.dedent(answer))
    old = _parse(source)
    if new is None:
        return None
    if old is None:
        return new.bytes
    if not any(_name(s) or _is_import(s) for s in new.body):
        return None
    if _is_whole_file(old, new):
        return _encoded(new.with_changes(default_newline=old.default_newline), old.encoding)
    body = list(old.body)
    for statement in new.body:
        if _is_import(statement):
            _add_import(body, statement)
        elif _name(statement):
            _place(body, statement)
        # Anything else is a usage example that came with the answer.
    return _encoded(old.with_changes(body=body), old.encoding)


def defined_names(source: bytes | str) -> set[str]:
    module = _parse(textwrap.dedent(source) if isinstance(source, str) else source)
    return {name.rpartition(".")[2] for name in _outline(module.body)} if module else set()


def _parse(source: bytes | str) -> cst.Module | None:
    try:
        return parse_cst(source)
    except Unparsed:
        return None


def _encoded(module: cst.Module, encoding: str) -> bytes:
    return module.code.encode(encoding, errors="backslashreplace")


def _name(statement: cst.CSTNode) -> str | None:
    if isinstance(statement, cst.FunctionDef | cst.ClassDef):
        return statement.name.value
    if isinstance(statement, cst.SimpleStatementLine):
        match statement.body[0]:
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))]):
                return name
            case cst.AnnAssign(target=cst.Name(value=name)):
                return name
    return None


def _is_import(statement: cst.CSTNode) -> bool:
    return isinstance(statement, cst.SimpleStatementLine) and isinstance(
        statement.body[0], cst.Import | cst.ImportFrom
    )


def _code(statement: Statement) -> str:
    assert isinstance(statement, cst.SimpleStatementLine)
    return _NOWHERE.code_for_node(statement.body[0])


def _members(statement: Statement) -> list[Statement]:
    if isinstance(statement, cst.ClassDef) and isinstance(statement.body, cst.IndentedBlock):
        return [member for member in statement.body.body if isinstance(member, Statement)]
    return []


def _outline(body: Sequence[Statement]) -> set[str]:
    names = {name for statement in body if (name := _name(statement))}
    return names | {f"{_name(s)}.{member}" for s in body for member in _outline(_members(s))}


def _is_whole_file(old: cst.Module, new: cst.Module) -> bool:
    """Whether taking the answer as the file would lose nothing that the answer failed to repeat."""
    if not _outline(old.body) <= _outline(new.body):
        return False
    imports = [sum(map(_is_import, module.body)) for module in (old, new)]
    unnamed = [sum(not _name(statement) for statement in module.body) for module in (old, new)]
    return imports[1] >= imports[0] and unnamed[1] == unnamed[0] + imports[1] - imports[0]


def _add_import(body: list[Statement], statement: Statement) -> None:
    imports = [index for index, existing in enumerate(body) if _is_import(existing)]
    if _code(statement) not in {_code(body[index]) for index in imports}:
        after_docstring = int(cst.Module(body=body[:1]).get_docstring() is not None)
        position = imports[-1] + 1 if imports else after_docstring
        body.insert(position, statement.with_changes(leading_lines=[]))


def _place(body: list[Statement], statement: Statement) -> None:
    """Replace the definition of the same name; a bare method goes to the one class that has it."""
    if _replace(body, statement):
        return
    owners = [i for i, s in enumerate(body) if _name(statement) in _outline(_members(s))]
    if len(owners) == 1 and isinstance(statement, cst.FunctionDef):
        body[owners[0]] = _with_members(body[owners[0]], [statement])
    elif not isinstance(statement, cst.SimpleStatementLine):
        body.append(statement.with_changes(leading_lines=[cst.EmptyLine()] * 2))
    elif str(_name(statement)).lstrip("_").isupper():  # a new constant, not an example's variable
        first = next((i for i, s in enumerate(body) if _name(s)), len(body))
        body.insert(first, statement)


def _replace(body: list[Statement], statement: Statement) -> bool:
    namesakes = [
        index for index, existing in enumerate(body) if _name(existing) == _name(statement)
    ]
    if not namesakes:
        return False
    # Getters, setters and overloads share a name and differ in their decorators.
    alike = [index for index in namesakes if _decorators(body[index]) == _decorators(statement)]
    index = (alike or namesakes)[-1]
    old = body[index]
    if _members(old) and _members(statement):
        body[index] = _with_members(old, _members(statement))
    else:
        body[index] = statement.with_changes(leading_lines=getattr(old, "leading_lines", ()))
    return True


def _decorators(statement: Statement) -> list[str]:
    return [_NOWHERE.code_for_node(d.decorator) for d in getattr(statement, "decorators", ())]


def _with_members(owner: Statement, replacements: Sequence[Statement]) -> Statement:
    assert isinstance(owner, cst.ClassDef)
    members = _members(owner)
    for replacement in replacements:
        if _name(replacement) and not _replace(members, replacement):
            members.append(replacement)
    return owner.with_changes(body=owner.body.with_changes(body=members))
