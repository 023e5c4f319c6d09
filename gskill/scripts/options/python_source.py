"""A Python script's syntax tree, indexed for the readers of its command line."""

import ast
from collections import defaultdict
from typing import Any, TypeVar

from gskill.syntax.python import Function, parse_ast

UNKNOWN: Any = object()

_Node = TypeVar("_Node", bound=ast.AST)


class PythonSource:
    def __init__(self, data: bytes) -> None:
        self.tree = parse_ast(data)
        self.parents: dict[ast.AST, ast.AST] = {}
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        pending: list[ast.AST] = [self.tree]
        for node in pending:
            self._by_type[type(node)].append(node)
            for name in node._fields:
                value = None if name == "ctx" else getattr(node, name, None)
                for child in value if isinstance(value, list) else (value,):
                    if isinstance(child, ast.AST):
                        self.parents[child] = node
                        pending.append(child)
        modules = [alias.name for node in self.of_type(ast.Import) for alias in node.names]
        modules += [node.module or "" for node in self.of_type(ast.ImportFrom)]
        self.imports = {module.partition(".")[0] for module in modules}
        self.definitions: list[Function] = [
            *self.of_type(ast.FunctionDef),
            *self.of_type(ast.AsyncFunctionDef),
        ]
        names = [function.name for function in self.definitions]
        self.functions = {f.name: f for f in self.definitions if names.count(f.name) == 1}

    def of_type(self, kind: type[_Node]) -> list[_Node]:
        return self._by_type[kind]

    def calls_of(self, *names: str) -> list[ast.Call]:
        return [call for call in self.of_type(ast.Call) if name_of(call.func) in names]

    def scope_of(self, node: ast.AST) -> ast.AST:
        """The function around it, or the module."""
        while not isinstance(node := self.parents.get(node, self.tree), Function | ast.Module):
            pass
        return node

    def readers_of(self, name: str, place: ast.AST) -> list[ast.AST]:
        """Wherever the variable that `name` means at `place` may be read."""
        return [n for n in self._named(name, place) if isinstance(n.ctx, ast.Load)]

    def only_value_of(self, name: str, place: ast.AST) -> ast.expr | None:
        """What the variable is given, if it is given something once only."""
        scope = self.scope_of(place)
        if isinstance(scope, Function) and name in (p.arg for p in parameters_of(scope)):
            return None
        stores = [n for n in self._named(name, place) if not isinstance(n.ctx, ast.Load)]
        assignment = self.parents[stores[0]] if len(stores) == 1 else None
        return assignment.value if isinstance(assignment, ast.Assign | ast.AnnAssign) else None

    def comes_first(self, statement: ast.stmt) -> bool:
        """Whether the script's entry reaches the statement before any other branch."""
        holder = self.parents[statement]
        if isinstance(holder, Function):
            if holder.name != "main":
                return False
        elif not (isinstance(holder, ast.Module) or is_main_guard(holder)):
            return False
        body: list[ast.stmt] = getattr(holder, "body", [])
        if statement not in body:
            return False
        earlier = body[: body.index(statement)]
        return not any(isinstance(node, ast.If | ast.Match) for node in earlier)

    def bind(self, function: Function, call: ast.Call) -> dict[str, ast.expr]:
        names = [p.arg for p in (*function.args.posonlyargs, *function.args.args)]
        named = {k.arg: k.value for k in call.keywords if k.arg}
        bound = dict(zip(names, call.args, strict=False)) | named
        return {p.arg: bound[p.arg] for p in parameters_of(function) if p.arg in bound}

    def _named(self, name: str, place: ast.AST) -> list[ast.Name]:
        scope = self.scope_of(place)
        everywhere = [node for node in self.of_type(ast.Name) if node.id == name]
        if scope is self.tree or any(name in node.names for node in self.of_type(ast.Global)):
            return everywhere
        assert isinstance(scope, Function)
        inside = [n for n in everywhere if scope.lineno <= n.lineno <= (scope.end_lineno or 0)]
        local = any(isinstance(node.ctx, ast.Store) for node in inside)
        return inside if local or name in (p.arg for p in parameters_of(scope)) else everywhere


def parameters_of(function: Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def is_main_guard(node: ast.AST) -> bool:
    test = node.test if isinstance(node, ast.If) else None
    return isinstance(test, ast.Compare) and name_of(test.left) == "__name__"


def name_of(node: ast.AST | None) -> str:
    """The last part of a dotted name."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def literal(node: ast.AST | None) -> Any:
    """None for no node, and UNKNOWN for one that is not a literal."""
    if node is None or isinstance(node, ast.Constant):
        return node and node.value
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return UNKNOWN


def literal_words(node: ast.AST | None) -> list[str]:
    """The strings of a literal string, or of a literal collection of nothing else."""
    value = literal(node)
    items = list(value) if isinstance(value, list | tuple | set) else [value]
    return sorted(items) if all(isinstance(item, str) for item in items) else []


def keywords_of(call: ast.Call) -> dict[str, ast.expr]:
    """With "**" for keywords that are unpacked."""
    return {keyword.arg or "**": keyword.value for keyword in call.keywords}
