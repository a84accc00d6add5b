"""Reading DOT text as nodes and edges with attributes, whatever they stand for."""

import itertools
import re
from functools import lru_cache
from typing import Any, NamedTuple

import attrs
from lark import Token, Transformer, v_args

from ruleweave.errors import InputError
from ruleweave.parsing import Language, syntax_error

MAX_EDGES = 500_000
MAX_NESTING = 50
_READ = ("label", "shape", "style", "color", "initial")  # the attributes that models give a meaning

_ID = r'("[^"]*+"|\w++)'
_PLAIN_LINE = re.compile(rf'{_ID}(?: *-> *{_ID})? *\[((?:[^"\]]++|"[^"]*+")*+)\];?(\s*+)')
_PLAIN_PAIR = re.compile(rf"(\w++)={_ID}")

Attributes = dict[str, str]


class Html(str):
    """A value that was written between angle brackets, without them."""


class Arrow(NamedTuple):
    """An edge of the graph."""

    tail: str
    head: str
    label: str
    line: int | None


@attrs.frozen
class Graph:
    """Nodes, in the order of their first mention, and the edges between them."""

    nodes: dict[str, Attributes] = attrs.Factory(dict)
    arrows: list[Arrow] = attrs.Factory(list)


@attrs.frozen
class _Defaults:
    kind: str
    attributes: Attributes


@attrs.frozen
class _Block:
    statements: "list[_Defaults | _Path | Token]"
    depth: int


@attrs.frozen
class _Path:
    """A node statement, a subgraph, or edges between several of these."""

    ends: tuple[tuple[Token, ...] | _Block, ...]
    attributes: Attributes


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def start(self, strict: Token | None, kind: Token, name: Token | None, block: _Block) -> _Block:
        if kind.type == "GRAPH":
            raise syntax_error("a model is a digraph; this graph's edges have no direction", kind)
        return block

    def block(self, *statements: _Defaults | _Path | Token | None) -> _Block:
        ends = (end for each in statements if isinstance(each, _Path) for end in each.ends)
        depth = max((end.depth + 1 for end in ends if isinstance(end, _Block)), default=0)
        if depth > MAX_NESTING:
            raise InputError(f"subgraphs are nested deeper than the limit of {MAX_NESTING}")
        return _Block([each for each in statements if each], depth)

    def defaults(self, kind: Token, attributes: Attributes) -> _Defaults:
        return _Defaults(kind.type, attributes)

    def setting(self, name: Token, value: Token) -> None:
        return None

    def path(self, *parts: Any) -> _Path:
        return _Path(parts[:-1], parts[-1] or {})

    def nodes(self, *names: Token) -> tuple[Token, ...]:
        return names

    def node(self, name: Token, *port: Token) -> Token:
        return name

    def subgraph(self, *parts: Any) -> Any:
        return parts[-1]

    def attributes(self, *pairs: tuple[Token, Token | None]) -> Attributes:
        return {
            str(name): Html(value[1:-1]) if value.type == "HTML" else str(value)
            for name, value in pairs
            if value is not None and name in _READ
        }

    def attribute(self, name: Token, value: Token | None) -> tuple[Token, Token | None]:
        return name, value

    def quoted(self, *parts: Token) -> Token:
        text = "".join(part[1:-1] for part in parts)
        return parts[0].update(value=text.replace("\\\n", "").replace('\\"', '"'))


_LANGUAGE = Language(
    "dot.lark",
    _Builder(),
    {"NAME": "a name", "QUOTED": "quoted text", "_EDGE_OP": "'->'", "_SUBGRAPH": ""}
    | {"GRAPH": "", "NODE": "", "EDGE": "", "STRICT": ""},
)


def parse_graph(text: str, source: object = None) -> Graph:
    """The one digraph in the text. Subgraphs are flattened, and default attributes applied."""
    block, graph = _LANGUAGE.parse(text, source), Graph()
    try:
        _add_block(graph, block, {"NODE": {}, "EDGE": {}, "GRAPH": {}})
    except InputError as error:
        raise InputError(error.cause, source) from None
    return graph


def _add_block(graph: Graph, block: _Block, outer: dict[str, Attributes]) -> list[str]:
    """Add the statements to the graph, and give the nodes that they mention."""
    defaults, mentioned = dict(outer), []
    for statement in block.statements:
        if isinstance(statement, _Defaults):
            defaults[statement.kind] = defaults[statement.kind] | statement.attributes
        elif isinstance(statement, Token):
            mentioned += _add_plain_lines(graph, statement, defaults)
        else:
            mentioned += _add_path(graph, statement, defaults)
    return list(dict.fromkeys(mentioned))


def _add_plain_lines(graph: Graph, run: Token, defaults: dict[str, Attributes]) -> list[str]:
    line, mentioned, usual = run.line or 1, [], defaults["EDGE"].get("label", "")
    for first, second, written, space in _PLAIN_LINE.findall(run):
        tail, attributes = first.strip('"'), _plain_attributes(written)
        known = graph.nodes.setdefault(tail, defaults["NODE"])
        mentioned.append(tail)
        if second:
            graph.nodes.setdefault(head := second.strip('"'), defaults["NODE"])
            graph.arrows.append(Arrow(tail, head, attributes.get("label", usual), line))
            mentioned.append(head)
        else:
            graph.nodes[tail] = known | attributes
        line += space.count("\n")
    _check_room(graph, 0)
    return mentioned


@lru_cache(maxsize=4096)
def _plain_attributes(written: str) -> Attributes:
    return {key: value.strip('"') for key, value in _PLAIN_PAIR.findall(written) if key in _READ}


def _add_path(graph: Graph, path: _Path, defaults: dict[str, Attributes]) -> list[str]:
    groups: list[list[str]] = []
    for end in path.ends:
        groups.append(_add_block(graph, end, defaults) if isinstance(end, _Block) else list(end))
        for name in groups[-1]:
            attributes = graph.nodes.setdefault(str(name), defaults["NODE"])
            if len(path.ends) == 1 and not isinstance(end, _Block):
                graph.nodes[str(name)] = attributes | path.attributes
    label = (defaults["EDGE"] | path.attributes).get("label", "")
    line = next((end[0].line for end in path.ends if not isinstance(end, _Block)), None)
    for tails, heads in itertools.pairwise(groups):
        _check_room(graph, len(tails) * len(heads))
        pairs = itertools.product(tails, heads)
        graph.arrows.extend(Arrow(str(tail), str(head), label, line) for tail, head in pairs)
    return [name for group in groups for name in group]


def _check_room(graph: Graph, edges: int) -> None:
    if len(graph.arrows) + edges > MAX_EDGES:
        raise InputError(f"the graph has more edges than the limit of {MAX_EDGES:,}")
