"""The syntax of a row filter. Python's parser splits the text into a tree, and nothing in it is ever run."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

MOST_CHARACTERS = 20_000
DEEPEST = 50
NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_OPERATORS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_TOKEN = re.compile(
    rf"""(?P<text>"[^"]*"|'[^']*')|`(?P<quoted>[^`]+)`|(?P<date>\d+[-/]\d+[-/]\d+)
    |(?P<number>{NUMBER})|(?P<word>[^\W\d][\w.]*)|(?P<sign>[<>=!]=|<>|&&|\|\||\S)""",
    re.VERBOSE,
)
_WORDS = {"and": "and", "or": "or", "not": "not", "in": "in", "is": "is", "missing": "None", "null": "None"}
_SIGNS = {"=": "==", "<>": "!=", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}
_EXAMPLE = 'Write conditions such as price > 0 and city in ["Oslo", "Bergen"] and `floor area` is not missing.'


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Value:
    """A value as it was written. The column that it is compared with decides what it means."""

    text: str


@dataclass(frozen=True)
class Comparison:
    column: Column
    operator: str
    other: Column | Value


@dataclass(frozen=True)
class Among:
    column: Column
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Missing:
    column: Column


@dataclass(frozen=True)
class Logic:
    operator: Literal["and", "or", "not"]
    parts: tuple["Condition", ...]


Condition = Column | Comparison | Among | Missing | Logic


def parse_filter(text: str) -> Condition:
    """Parse a condition, or raise ValueError."""
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"The filter is longer than the limit of {MOST_CHARACTERS:,} characters.")
    operands: dict[str, Column | Value] = {}
    tokens = []
    for token in _TOKEN.finditer(text):
        part = _read_token(token)
        if not isinstance(part, str):
            name = f"_{len(operands)}"
            operands[name], part = part, name
        tokens.append(part)
    try:
        return _condition(ast.parse(" ".join(tokens), mode="eval").body, operands, 0)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"{text[:200]!r} is not a condition. {_EXAMPLE}") from None


def columns_in(condition: Condition) -> Iterator[str]:
    match condition:
        case Column(name):
            yield name
        case Logic(_, parts):
            for part in parts:
                yield from columns_in(part)
        case Comparison(column, _, Column(name)):
            yield from (column.name, name)
        case _:
            yield condition.column.name


def _read_token(token: re.Match[str]) -> Column | Value | str:
    """Return an operand, or the Python spelling of a keyword or sign."""
    text = token[0]
    match token.lastgroup:
        case "text":
            return Value(text[1:-1])
        case "quoted":
            return Column(text[1:-1])
        case "date" | "number":
            return Value(text)
        case "word":
            return Value(text) if text.lower() in ("true", "false") else _WORDS.get(text.lower(), Column(text))
    # A "#" would make Python ignore the rest.
    return "?" if text == "#" else _SIGNS.get(text, text)


def _condition(node: ast.expr, operands: dict[str, Column | Value], depth: int) -> Condition:
    if depth > DEEPEST:
        raise ValueError(f"The filter is nested deeper than the limit of {DEEPEST} levels.")
    match node:
        case ast.BoolOp(operator, values):
            parts = tuple(_condition(value, operands, depth + 1) for value in values)
            return Logic("and" if isinstance(operator, ast.And) else "or", parts)
        case ast.UnaryOp(ast.Not(), operand):
            return Logic("not", (_condition(operand, operands, depth + 1),))
        case ast.Compare(first, operators, others):
            links = zip([first, *others], operators, others, strict=False)
            return Logic("and", tuple(_link(*link, operands) for link in links))
        case ast.Name(name) if isinstance(column := operands[name], Column):
            return column
    raise SyntaxError


def _link(left: ast.expr, operator: ast.cmpop, right: ast.expr, operands: dict[str, Column | Value]) -> Condition:
    """Read one comparison of a chain such as `0 < price < 10`."""

    def operand(node: ast.expr) -> Column | Value:
        if not isinstance(node, ast.Name):
            raise SyntaxError
        return operands[node.id]

    first = operand(left)
    if sign := _OPERATORS.get(type(operator)):
        second = operand(right)
        if isinstance(first, Column):
            return Comparison(first, sign, second)
        if isinstance(second, Column):
            return Comparison(second, sign.translate(str.maketrans("<>", "><")), first)
    if not isinstance(first, Column):
        raise SyntaxError
    test: Condition
    if isinstance(operator, ast.Is | ast.IsNot) and isinstance(right, ast.Constant) and right.value is None:
        test = Missing(first)
    elif isinstance(operator, ast.In | ast.NotIn):
        items = [operand(item) for item in (right.elts if isinstance(right, ast.List | ast.Tuple) else [right])]
        if names := [item.name for item in items if isinstance(item, Column)]:
            raise ValueError(f'A list holds values, and text needs quotes: write "{names[0]}".')
        test = Among(first, tuple(item for item in items if isinstance(item, Value)))
    else:
        raise SyntaxError
    return Logic("not", (test,)) if isinstance(operator, ast.IsNot | ast.NotIn) else test
