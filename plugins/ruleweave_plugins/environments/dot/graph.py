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
_READ = ("label", "xlabel", "dir", "shape", "style", "color", "initial")  # these have a meaning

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

    nodes: dict[str, Attributes]
    arrows: list[Arrow]


@attrs.frozen
class _Scope:
    """What a graph or subgraph keeps from one of its blocks to the next."""

    defaults: dict[str, Attributes] = attrs.Factory(lambda: {"NODE": {}, "EDGE": {}, "GRAPH": {}})
    nodes: dict[str, None] = attrs.Factory(dict)
    subgraphs: "dict[str, _Scope]" = attrs.Factory(dict)


@attrs.frozen
class _Defaults:
    kind: str
    attributes: Attributes


@attrs.frozen
class _Block:
    statements: "list[_Defaults | _Path | Token]"
    depth: int
    name: str | None = None


@attrs.frozen
class _Path:
    """A node statement, a subgraph, or edges between several of these."""

    ends: tuple[tuple[Token, ...] | _Block, ...]
    attributes: Attributes


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def start(
        self, strict: Token | None, kind: Token, name: Token | None, block: _Block
    ) -> tuple[bool, _Block]:
        if kind.type == "GRAPH":
            raise syntax_error("a model is a digraph; this graph's edges have no direction", kind)
        return strict is not None, block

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
        return name.update(value=name[1:-1]) if name.type == "HTML" else name

    def subgraph(self, *parts: Any) -> Any:
        return attrs.evolve(parts[-1], name=str(parts[0])) if len(parts) > 1 else parts[0]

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
    is_strict, block = _LANGUAGE.parse(text, source)
    flattener, root = _Flattener(is_strict), _Scope()
    try:
        flattener.add_block(block, root, dict(root.defaults))
    except InputError as error:
        raise InputError(error.cause, source) from None
    for (tail, head), (attributes, line) in flattener.pairs.items():
        flattener.draw(tail, head, attributes, line)
    return Graph(flattener.nodes, flattener.arrows)


class _Flattener:
    """Carries out a graph's statements in order, as Graphviz does."""

    def __init__(self, is_strict: bool) -> None:
        self.nodes: dict[str, Attributes] = {}
        self.arrows: list[Arrow] = []
        self._is_strict = is_strict
        # A strict graph has one edge for each pair, which later statements may change.
        self.pairs: dict[tuple[str, str], tuple[Attributes, int | None]] = {}

    def add_block(self, block: _Block, scope: _Scope, outer: dict[str, Attributes]) -> list[str]:
        """Add the statements to the graph, and give all the nodes of their scope."""
        defaults = {kind: outer[kind] | own for kind, own in scope.defaults.items()}
        for statement in block.statements:
            if isinstance(statement, _Defaults):
                scope.defaults[statement.kind] |= statement.attributes
                # The nodes so far share the old defaults, which must stay as they are.
                defaults[statement.kind] = defaults[statement.kind] | statement.attributes
            elif isinstance(statement, Token):
                scope.nodes.update(dict.fromkeys(self._add_plain_lines(statement, defaults)))
            else:
                scope.nodes.update(dict.fromkeys(self._add_path(statement, scope, defaults)))
        return list(scope.nodes)

    def _add_plain_lines(self, run: Token, defaults: dict[str, Attributes]) -> list[str]:
        line, mentioned, nodes = run.line or 1, [], self.nodes
        for first, second, written, space in _PLAIN_LINE.findall(run):
            tail, attributes = first.strip('"'), _plain_attributes(written)
            known = nodes.setdefault(tail, defaults["NODE"])
            mentioned.append(tail)
            if second:
                nodes.setdefault(head := second.strip('"'), defaults["NODE"])
                self._add_edge(tail, head, attributes, defaults["EDGE"], line)
                mentioned.append(head)
            else:
                nodes[tail] = known | attributes
            line += space.count("\n")
        self._check_room(0)
        return mentioned

    def _add_path(self, path: _Path, scope: _Scope, defaults: dict[str, Attributes]) -> list[str]:
        groups: list[list[str]] = []
        for end in path.ends:
            if isinstance(end, _Block):
                inner = scope.subgraphs.setdefault(end.name, _Scope()) if end.name else _Scope()
                groups.append(self.add_block(end, inner, defaults))
                continue
            groups.append([str(name) for name in end])
            for name in groups[-1]:
                attributes = self.nodes.setdefault(name, defaults["NODE"])
                if len(path.ends) == 1:
                    self.nodes[name] = attributes | path.attributes
        line = next((end[0].line for end in path.ends if not isinstance(end, _Block)), None)
        for tails, heads in itertools.pairwise(groups):
            self._check_room(len(tails) * len(heads))
            for tail, head in itertools.product(tails, heads):
                self._add_edge(tail, head, path.attributes, defaults["EDGE"], line)
        return [name for group in groups for name in group]

    def _add_edge(
        self, tail: str, head: str, own: Attributes, defaults: Attributes, line: int | None
    ) -> None:
        if self._is_strict:
            earlier, _ = self.pairs.get((tail, head), (defaults, line))
            self.pairs[tail, head] = earlier | own, line
        else:
            self.draw(tail, head, defaults | own, line)

    def draw(self, tail: str, head: str, attributes: Attributes, line: int | None) -> None:
        """Add the arrows that the picture shows. An invisible edge only serves the layout."""
        if "invis" in attributes.get("style", ""):
            return
        label = attributes.get("label") or attributes.get("xlabel", "")
        direction = attributes.get("dir")
        if direction != "back":
            self.arrows.append(Arrow(tail, head, label, line))
        if direction in ("back", "both"):
            self.arrows.append(Arrow(head, tail, label, line))

    def _check_room(self, edges: int) -> None:
        if len(self.arrows) + len(self.pairs) + edges > MAX_EDGES:
            raise InputError(f"the graph has more edges than the limit of {MAX_EDGES:,}")


@lru_cache(maxsize=4096)
def _plain_attributes(written: str) -> Attributes:
    return {key: value.strip('"') for key, value in _PLAIN_PAIR.findall(written) if key in _READ}
