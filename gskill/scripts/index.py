"""A package's definitions, and which of them use which, across files and languages."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from gskill.core.text import with_lf
from gskill.core.tree import Tree
from gskill.scripts.pieces.types import Kind, ParsedScript, ScriptPiece, qualified
from gskill.syntax.errors import Unparsed
from gskill.syntax.languages import is_script, language_of

_LONGEST_RUN = 1500  # bytes of loose statements that make one node
_SUFFIXES = ("", ".py", "/__init__.py", ".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
_FILE_NAME = re.compile(r"[\w-]+\.[a-z]{2,4}\b")


@dataclass(frozen=True)
class ScriptNode:
    """The unit of repair: a function, a constant, or a run of imports or of loose statements."""

    path: str
    name: str
    kind: Kind
    owner: str
    start: int
    end: int
    line: int
    text: str = field(repr=False)  # with its margin, and with LF line ends
    uses: tuple[str, ...] = field(repr=False, compare=False)

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def lines(self) -> range:
        return range(self.line, self.line + self.text.count("\n") + 1)


@dataclass(frozen=True, eq=False)
class Script:
    path: str
    language: str
    data: bytes
    reading: ParsedScript

    @cached_property
    def nodes(self) -> tuple[ScriptNode, ...]:
        nodes = [self._node(run) for run in _runs(self.reading.pieces)]
        totals, seen = Counter(node.name for node in nodes), Counter[str]()
        for position, node in enumerate(nodes):
            if totals[node.name] > 1:
                seen[node.name] += 1
                nodes[position] = replace(node, name=f"{node.name}#{seen[node.name]}")
        return tuple(nodes)

    @cached_property
    def signatures(self) -> dict[str, list[str]]:
        """Every binding of each function, class and export, so a name that is shadowed shows."""
        bindings: dict[str, list[str]] = {}
        for piece in self.reading.pieces:
            for name, signature in piece.declares:
                bindings.setdefault(name, []).append(signature)
        return {name: found for name, found in bindings.items() if any(found)}

    def margin_at(self, offset: int) -> str:
        start = max(self.data.rfind(b"\n", 0, offset), self.data.rfind(b"\r", 0, offset)) + 1
        before = self.data[start:offset]
        return "" if before.strip() else before.decode()

    def _node(self, run: list[ScriptPiece]) -> ScriptNode:
        first, start, end = run[0], run[0].start, run[-1].end
        text = self.data[start:end].decode(self.reading.encoding, errors="replace")
        return ScriptNode(
            self.path,
            qualified(first.owner, first.name or f"<{first.kind}>"),
            first.kind,
            first.owner,
            start,
            end,
            self.data.count(b"\n", 0, start) + 1,
            self.margin_at(start) + with_lf(text),
            tuple(dict.fromkeys(name for piece in run for name in piece.uses)),
        )


@lru_cache(maxsize=256)
def read_script(path: str, data: bytes) -> Script:
    """Raises Unparsed."""
    language = language_of(path, data)
    if language is None:
        raise Unparsed("is not Python, JavaScript, TypeScript or shell")
    try:
        if language == "python":
            from gskill.scripts.pieces.python import read_python

            return Script(path, language, data, read_python(data))
        from gskill.scripts.pieces.trees import read_javascript, read_shell

        data.decode()
        reading = read_shell(data) if language == "shell" else read_javascript(language, data)
    except RecursionError:
        raise Unparsed("is nested too deeply") from None
    except UnicodeDecodeError:
        raise Unparsed("is not UTF-8 text") from None
    return Script(path, language, data, reading)


class ScriptIndex:
    def __init__(self, tree: Tree) -> None:
        self.scripts: dict[str, Script] = {}
        self.unread: dict[str, str] = {}  # a script's path, to the rest of a sentence on why
        for path, file in sorted(tree.files.items()):
            if is_script(path, file):
                try:
                    self.scripts[path] = read_script(path, file.data)
                except Unparsed as error:
                    self.unread[path] = error.reason
        self.nodes = [node for script in self.scripts.values() for node in script.nodes]
        self._named: dict[tuple[str, str], list[ScriptNode]] = {}
        self._methods: dict[str, list[ScriptNode]] = {}
        for node in self.nodes:
            if node.owner:
                self._methods.setdefault(node.name.rpartition(".")[2], []).append(node)
            self._named.setdefault((node.path, unnumbered(node.name)), []).append(node)

    def resolve(self, reference: str) -> list[ScriptNode]:
        """The nodes that `path::name`, `file::name` or a bare name may mean."""
        path, _, name = reference.strip().strip("`").removesuffix("()").rpartition("::")
        path = path.removeprefix("./")
        if exact := [node for node in self.nodes if (node.path, node.name) == (path, name)]:
            return exact
        return [
            node
            for node in self.nodes
            if not path or f"/{node.path}".endswith(f"/{path}")
            if name in (node.name, unnumbered(node.name), unnumbered(node.name).rpartition(".")[2])
        ]

    def helpers(self, node: ScriptNode) -> list[ScriptNode]:
        """What it calls or reads, and the way into each script that it starts."""
        return self._helpers[node]

    def callers(self, node: ScriptNode) -> list[ScriptNode]:
        return [caller for caller, helpers in self._helpers.items() if node in helpers]

    def reach(self, path: str) -> set[str]:
        """The script, and every script that running it may run."""
        reached, pending = {path}, [path] if path in self.scripts else []
        while pending:
            script = self.scripts[pending.pop()]
            used = {helper.path for node in script.nodes for helper in self.helpers(node)}
            new = (used | self._neighbours[script.path]) - reached
            reached |= new
            pending += new
        return reached

    @cached_property
    def _helpers(self) -> dict[ScriptNode, list[ScriptNode]]:
        def of(node: ScriptNode) -> Iterator[ScriptNode]:
            for name in node.uses:
                yield from self._meant(node, name)
            for name in _FILE_NAME.findall(node.text) if node.kind != "imports" else ():
                for path in self.scripts:
                    if posixpath.basename(path) == name and path != node.path:
                        yield from self._entry(path)

        return {node: [n for n in dict.fromkeys(of(node)) if n != node] for node in self.nodes}

    def _entry(self, path: str) -> list[ScriptNode]:
        return self._named.get((path, "main")) or self._named.get((path, "<statements>"), [])

    def _meant(self, node: ScriptNode, name: str) -> list[ScriptNode]:
        script = self.scripts[node.path]
        holder, _, member = name.rpartition(".")
        if holder in ("self", "cls", "this"):
            return self._defined(node.path, qualified(node.owner, member))
        included = (self._module(script, module) for module in script.reading.includes)
        for path in (node.path, *included):
            if found := self._defined(path, name):
                return found
        for local, (module, inner) in script.reading.imports.items():
            if name == local or name.startswith(f"{local}."):
                return self._imported(script, module, inner, name[len(local) :], local)
        if not holder:
            return []
        # Of some object's method, only the name is known. One of that name is very likely it.
        paths = {node.path, *self._neighbours[node.path]}
        methods = [method for method in self._methods.get(member, ()) if method.path in paths]
        return methods if len(methods) == 1 else []

    def _imported(
        self, script: Script, module: str, inner: str, rest: str, local: str
    ) -> list[ScriptNode]:
        path = self._module(script, module)
        submodule = self._module(script, f"{module}/{inner}") if inner else None
        places = [(path, (inner + rest).lstrip(".")), (submodule, rest.lstrip("."))]
        if inner in ("", "default"):
            places += [(path, rest.lstrip(".") or local), (path, "module.exports" + rest)]
        return next(filter(None, (self._defined(*place) for place in places)), [])

    def _defined(self, path: str | None, name: str) -> list[ScriptNode]:
        """A class stands for its constructor."""
        names = (name, f"{name}.__init__", f"{name}.constructor")
        return next(filter(None, (self._named.get((path or "", n)) for n in names)), [])

    @cached_property
    def _neighbours(self) -> dict[str, set[str]]:
        return {path: set(self._loaded_by(script)) for path, script in self.scripts.items()}

    def _loaded_by(self, script: Script) -> Iterator[str]:
        modules = [*script.reading.includes]
        for module, inner in script.reading.imports.values():
            modules += [module, f"{module}/{inner}"]
        return filter(None, (self._module(script, module) for module in modules))

    def _module(self, script: Script, module: str) -> str | None:
        """Scripts often put a folder above their own on the path, so those are tried too."""
        folders = [posixpath.dirname(script.path)]
        if not module.startswith("."):
            if script.language not in ("python", "shell"):
                return None
            while folders[-1]:
                folders.append(posixpath.dirname(folders[-1]))
        stems = [posixpath.normpath(posixpath.join(folder, module)) for folder in folders]
        stems += [stem.removesuffix(".js") for stem in stems]  # as TypeScript names its modules
        paths = (stem + suffix for stem in stems for suffix in _SUFFIXES)
        is_python = script.language == "python"
        known = (self.scripts[path] for path in paths if path in self.scripts)
        return next((s.path for s in known if (s.language == "python") == is_python), None)


@lru_cache(maxsize=16)
def index_of(tree: Tree) -> ScriptIndex:
    return ScriptIndex(tree)


def _runs(pieces: tuple[ScriptPiece, ...]) -> Iterator[list[ScriptPiece]]:
    run: list[ScriptPiece] = []
    for piece in pieces:
        alike = run and (piece.kind, piece.owner) == (run[0].kind, run[0].owner)
        if run and not (alike and not piece.name and piece.end - run[0].start <= _LONGEST_RUN):
            yield run
            run = []
        if piece.kind != "header":
            run.append(piece)
    if run:
        yield run


def unnumbered(name: str) -> str:
    return re.sub(r"#\d+$", "", name)
