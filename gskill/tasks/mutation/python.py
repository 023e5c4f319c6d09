"""Python, read with libcst."""

import codecs
from collections.abc import Mapping, Sequence

import libcst as cst
from libcst.metadata import ByteSpanPositionProvider, CodeSpan, MetadataWrapper

from gskill.syntax.python import parse_cst
from gskill.tasks.mutation.syntax import SyntaxNode

_SIDES = {"left": "left", "right": "right"}

# A libcst class to its role, and each part's name to the attribute that holds it.
_ROLES: dict[type[cst.CSTNode], tuple[str, dict[str, str]]] = {
    cst.FunctionDef: ("function", {"name": "name", "parameters": "params", "body": "body"}),
    cst.ClassDef: ("class", {"name": "name", "body": "body"}),
    cst.IndentedBlock: ("block", {}),
    cst.If: ("if", {"condition": "test", "then": "body", "else": "orelse"}),
    cst.For: ("loop", {}),
    cst.While: ("loop", {}),
    cst.Try: ("wrapper", {"body": "body"}),
    cst.With: ("wrapper", {"body": "body"}),
    cst.Assign: ("assignment", {}),
    cst.AugAssign: ("assignment", {}),
    cst.Return: ("return", {"value": "value"}),
    cst.Raise: ("raise", {"value": "exc"}),
    cst.Break: ("jump", {}),
    cst.Continue: ("jump", {}),
    cst.BinaryOperation: ("binary", _SIDES),
    cst.BooleanOperation: ("binary", _SIDES),
    cst.Comparison: ("binary", {"left": "left"}),
    cst.Call: ("call", {"callee": "func"}),
    cst.Attribute: ("member", {"object": "value"}),
    cst.Name: ("name", {}),
    cst.Integer: ("literal", {}),
    cst.Annotation: ("type", {}),
}

_UNWANTED = (
    cst.BaseParenthesizableWhitespace,
    cst.TrailingWhitespace,
    cst.EmptyLine,
    cst.Comma,
    cst.Dot,
    cst.LeftParen,
    cst.RightParen,
)


def parse_python(source: bytes) -> SyntaxNode | None:
    code = source.removeprefix(codecs.BOM_UTF8)
    module = parse_cst(code.decode())
    spans = MetadataWrapper(module, unsafe_skip_copy=True).resolve(ByteSpanPositionProvider)
    # The spans are of the text that libcst would write, which in rare files is not what it read.
    if module.code.encode() != code:
        return None
    return _Converter(source, len(source) - len(code), spans).convert(module)


class _Converter:
    def __init__(self, source: bytes, offset: int, spans: Mapping[cst.CSTNode, CodeSpan]) -> None:
        self._source = source
        self._offset = offset
        self._spans = spans

    def convert(self, original: cst.CSTNode) -> SyntaxNode:
        original = _innermost(original)
        inner = [child for child in original.children if not isinstance(child, _UNWANTED)]
        children = {child: self.convert(child) for child in inner}
        role, attributes = _ROLES.get(type(original), ("", {}))
        node = SyntaxNode(self._source, *self._range(original), role, list(children.values()))
        for part, attribute in attributes.items():
            if child := children.get(getattr(original, attribute)):
                node.parts[part] = child
        match original:
            case cst.Name(value="True" | "False"):
                node.role = "literal"
            case cst.Comparison(comparisons=[first, *_]):
                node.parts["right"] = children[first].children[-1]
            case cst.Call(args=arguments):
                node.arguments = [children[argument] for argument in arguments]
            case cst.ClassDef(bases=bases):
                for base in bases:
                    children[base].role = "base"
        return node

    def _range(self, original: cst.CSTNode) -> tuple[int, int]:
        """libcst leaves an expression's own parentheses and a definition's decorators out."""
        before = getattr(original, "decorators", ())
        after: Sequence[cst.CSTNode] = ()
        if isinstance(original, cst.BaseExpression):
            before, after = original.lpar, original.rpar
        first = self._spans[before[0] if before else original]
        last = self._spans[after[-1] if after else original]
        return self._offset + first.start, self._offset + last.start + last.length


def _innermost(original: cst.CSTNode) -> cst.CSTNode:
    """Past the nodes that only hold one other."""
    match original:
        case cst.SimpleStatementLine(body=[statement]):
            return statement
        case cst.Else(body=body):
            return body
        case cst.Arg(value=value, keyword=None, star=""):
            return value
    return original
