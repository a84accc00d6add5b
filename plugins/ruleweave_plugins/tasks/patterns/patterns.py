"""Finding the patterns of an image, a text, a table or arrays, and keeping them as a model."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.archive import flatten, read_archive, unflatten, write_archive
from ruleweave.errors import InputError
from ruleweave.files import write_text
from ruleweave.grids.bits import Variable
from ruleweave.grids.contracts import Language
from ruleweave.grids.relations import MAX_SHIFT, reach
from ruleweave.options import STORED, Choice, choose
from ruleweave.tables.formats import Format
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.patterns.output.progress import unwatched
from ruleweave_plugins.tasks.patterns.output.tokenizer import as_tokenizer
from ruleweave_plugins.tasks.patterns.parse import (
    BLACK_INK,
    WHITE_INK,
    WHOLES,
    Parse,
    kind_of,
    matches,
    parts_of,
)
from ruleweave_plugins.tasks.patterns.reading.cells import Cells
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.inputs import Source, as_grids, names_a_file

_FILE_KIND, _VERSION = "patterns", 1
DEFAULT_RELATIONS = {
    "text": "sequence",
    "image": "neighbours:radius=2",
    "rooms": "knowledge:rooms.relations",
}


@attrs.frozen(eq=False, slots=False)
class Patterns:
    """A learned `language`, which parses new data of the `kind` that it was learned on.

    `worth` is the fall in entropy that each expression gave when it was made, for each match.
    `gap` keeps documents apart, and `columns` and `formats` are those of a table.
    """

    kind: str
    encoder: str
    language: Language
    worth: NDArray[np.float64]
    gap: int = 0
    columns: Mapping[str, Kind] = attrs.Factory(dict)
    formats: Mapping[str, Format] = attrs.Factory(dict)

    def grids(self, data: Any) -> Any:
        """Data, laid out as the training data was."""
        grids = as_grids(data, None if self.kind in ("image", "text") else self.language.axes)
        if kind_of(grids) != self.kind:
            raise InputError(
                f"the model was learned on {self.kind} data, not {kind_of(grids)} data"
            )
        if isinstance(grids, Cells) and grids.axes != self.language.axes:
            raise InputError(f"the model needs the axes ({', '.join(self.language.axes)})")
        return attrs.evolve(grids, gap=self.gap) if isinstance(grids, Documents) else grids

    def parse(self, data: Any) -> Parse:
        """Find the patterns in new data, of any size.

        Args:
            data: A Path, a text, a list of texts, an array, named arrays, a Pillow image or a
                DataFrame. It must be of the kind that the model was learned on.

        Returns:
            The parse, with `ranked`, `uses`, `positions`, and `tokens` for text or `shape` for
            images.

        Example:
            >>> find_patterns(["to", "be"] * 50).parse("betok").tokens()
            [['be', 'to', 'k']]
        """
        grids = self.grids(data)
        if isinstance(grids, Documents):
            inputs: Any = grids.tokens(self.language.inputs)
        elif isinstance(grids, Cells):
            inputs = grids.bits(self.language.inputs)
        else:
            inputs = _sheet(grids).table(self.columns, self.formats)
        return Parse(self.language, self.worth_of_a_use, grids, self.language.parse(inputs))

    @cached_property
    def worth_of_a_use(self) -> NDArray[np.float64]:
        """A shape or token takes over the savings of its parts, so an alien outranks its legs."""
        if self.kind not in WHOLES:
            return self.worth
        worth = self.worth.tolist()
        for whole, part in zip(*parts_of(self.language), strict=True):
            worth[whole] += worth[part]
        return np.array(worth, np.float64)

    def state(self) -> dict[str, Any]:
        """Everything that `from_state` needs."""
        state = attrs.asdict(self, recurse=False) | {"language": self.language.state()}
        state["formats"] = [[name, str(form)] for name, form in self.formats.items()]
        return {"data": state.pop("kind"), **state}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Patterns":
        """Rebuild from a file that may be damaged."""
        language = choose("encoder", {"name": state["encoder"]}, STORED).plugin.load(
            state["language"]
        )
        worth = np.asarray(state["worth"], np.float64)
        if (
            worth.shape != (len(language.inputs) + len(language.saves),)
            or not np.isfinite(worth).all()
        ):
            raise ValueError("its patterns and their worth do not agree")
        if state["data"] == "text" and any(len(each.name) != 1 for each in language.inputs):
            raise ValueError("its alphabet holds something other than characters")
        if not set(state["columns"].values()) <= set(get_args(Kind)):
            raise ValueError("it has an unknown kind of column")
        gap = range(MAX_SHIFT + 1).index(state["gap"])
        formats = {str(name): Format.parse(str(text)) for name, text in state.get("formats", ())}
        columns = {**state["columns"]}
        return cls(str(state["data"]), state["encoder"], language, worth, gap, columns, formats)

    def save(self, path: Path | str) -> None:
        """Write a model file."""
        write_archive(Path(path), _FILE_KIND, _VERSION, *flatten(self.state()))

    def save_tokenizer(self, path: Path | str) -> None:
        """Write the tokens of a text as a file that HuggingFace's `tokenizers` opens."""
        if self.kind != "text":
            raise InputError("only text has a tokenizer")
        write_text(Path(path), json.dumps(as_tokenizer(self.language), ensure_ascii=False) + "\n")


def load_patterns(path: Path | str) -> Patterns:
    """Read a model file that `Patterns.save` or `ruleweave patterns -o` wrote.

    Args:
        path: The file. Reading it runs no code.

    Returns:
        The model. A file that is damaged raises `InputError`.

    Example:
        >>> find_patterns(["to", "be"] * 50).save("words.model")
        >>> load_patterns("words.model").parse("tobe").tokens()
        [['to', 'be']]
    """
    with read_archive(Path(path), _FILE_KIND, _VERSION) as (header, arrays):
        return Patterns.from_state(unflatten(header, arrays))


class Found(NamedTuple):
    """A `model`, and its `parse` of the data that it was learned on."""

    model: Patterns
    parse: Parse


@attrs.frozen(kw_only=True)
class Finder:
    """What to look for: `relations` are generators or spec files, and `encoder` sets the search."""

    relations: tuple[Annotated[Choice, "relations"], ...] = ()
    encoder: Annotated[Choice, "encoder"] = attrs.Factory(lambda: choose("encoder", "reexpression"))

    def find(
        self, grids: Any, progress: Callable[[int, float], None] = unwatched, as_ink: bool = True
    ) -> Found:
        """Learn from grids, or from a table.

        The shapes of an image are made of its rarer colour, or without `as_ink` of both.
        """
        plugin, kind = self._plugin(grids), kind_of(grids)
        gap, columns, formats = 0, {}, {}
        if isinstance(grids, Documents):
            gap = _gap(plugin.relations, grids.variables, grids.axes)
            variables, grids = grids.variables, attrs.evolve(grids, gap=gap)
            inputs: Any = grids.tokens(variables)
        elif isinstance(grids, Cells):
            is_ink = kind == "image" and as_ink
            inputs = grids.bits([_ink(grids.arrays["pixel"])] if is_ink else grids.variables)
        else:
            inputs = _sheet(grids).settle()
            columns, formats = inputs.kinds, inputs.formats
        language, states = plugin.fit_parse(inputs, progress)
        saves = np.append(np.zeros(len(language.inputs)), language.saves)
        worth = saves / np.maximum(matches(language, states), 1)
        model = Patterns(kind, self.encoder.name, language, worth, gap, columns, formats)
        return Found(model, Parse(language, model.worth_of_a_use, grids, states))

    def source(self, read: Source) -> Source:
        """How to read data, setting aside the target that a spec names."""
        specs = (getattr(each.plugin, "spec", None) for each in self.relations)
        named = next((str(spec.target) for spec in specs if spec and spec.target), None)
        return attrs.evolve(read, target=read.target or named)

    @property
    def spec_files(self) -> list[Path | None]:
        """The files that the relations are read from."""
        return [getattr(each.plugin, "file", None) for each in self.relations]

    def check_relations(self, grids: Any) -> None:
        """Raise what `find` would raise about the relations, without learning."""
        encoder = attrs.evolve(
            self.encoder, plugin=attrs.evolve(self._plugin(grids), max_expressions=0)
        )
        Finder(encoder=encoder).find(grids)

    def _plugin(self, grids: Any) -> Any:
        plugin = self.encoder.plugin
        if not hasattr(plugin, "relations"):
            raise InputError(f"the encoder {self.encoder.name!r} does not learn from relations")
        if (
            not (isinstance(grids, Cells | Documents) and grids.variables)
            and kind_of(grids) != "table"
        ):
            raise InputError("there is nothing to learn from: the data is empty")
        relations = self.relations or plugin.relations
        if not relations and kind_of(grids) in DEFAULT_RELATIONS:
            relations = (choose("relations", DEFAULT_RELATIONS[kind_of(grids)]),)
        return attrs.evolve(plugin, relations=relations)


def finder(relations: object = None, **options: Any) -> Finder:
    """A finder from a generator's name or a spec's text or Path, and the encoder's options."""
    wanted = () if relations is None else (choose("relations", _relations_option(relations)),)
    return Finder(relations=wanted, encoder=choose("encoder", {"name": "reexpression", **options}))


def find_patterns(
    data: Any, relations: object = None, *, axes: Sequence[str] | None = None, **options: Any
) -> Patterns:
    """Learn the tokens of a text, the shapes of an image, or the rules of a table or of arrays.

    Args:
        data: A Path, a text, a list of texts, an array, named arrays, a Pillow image or a
            DataFrame. A string is a text; a file or a folder is given as a Path.
        relations: What may be joined: a generator, such as "neighbours:radius=1", or a spec's text
            or file.
        axes: The names of the dimensions of arrays. The first counts the samples.
        **options: Those of the encoder "reexpression": `threshold`, `max_expressions`, `prune`,
            `reductions`.

    Returns:
        A model, which can `parse` new data and `save` itself.

    Example:
        >>> model = find_patterns(["to", "be"] * 50)
        >>> model.parse("tobeto").tokens()
        [['to', 'be', 'to']]
    """
    return finder(relations, **options).find(as_grids(data, axes)).model


def _relations_option(wanted: object) -> object:
    """A generator's name, a spec's path or a spec's text, as a `relations` option takes it."""
    if isinstance(wanted, os.PathLike) or (isinstance(wanted, str) and names_a_file(wanted)):
        return {"name": "spec", "file": wanted}
    if isinstance(wanted, str) and "(" in wanted and not wanted.endswith(".relations"):
        return {"name": "spec", "text": wanted}
    return wanted


def _ink(pixels: NDArray[Any]) -> Variable:
    is_mostly_white = np.count_nonzero(pixels > 0) > np.count_nonzero(pixels == 0)
    return BLACK_INK if is_mostly_white else WHITE_INK


def _sheet(table: Any) -> Any:
    from ruleweave_plugins.tasks.classify.reading.frames import as_sheet

    return as_sheet(table)


def _gap(generators: Sequence[Choice], variables: Sequence[Variable], axes: Sequence[str]) -> int:
    """How far apart the members of a relation lie in a document, at most."""
    relations = (each for choice in generators for each in choice.plugin.relations(variables, axes))
    across, along = reach(list(relations), len(axes))
    if across:
        raise InputError(f"no token spans two documents, so text cannot be shifted along {axes[0]}")
    return along
