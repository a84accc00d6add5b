"""Finding the patterns of an image, a text, a table or arrays, and keeping them as a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from ruleweave.archive import flatten, read_archive, unflatten, write_archive
from ruleweave.errors import InputError
from ruleweave.grids.bits import Bits, Variable
from ruleweave.grids.contracts import Language
from ruleweave.grids.relations import MAX_SHIFT, reach
from ruleweave.options import STORED, Choice, choose
from ruleweave.tables.formats import Format
from ruleweave.tables.table import Kind
from ruleweave_plugins.tasks.patterns.parse import Parse, kind_of, worth_of
from ruleweave_plugins.tasks.patterns.reading.cells import Cells
from ruleweave_plugins.tasks.patterns.reading.documents import Documents
from ruleweave_plugins.tasks.patterns.reading.inputs import Source, as_grids

_FILE_KIND, _VERSION = "patterns", 1
_DEFAULT_RELATIONS = {"text": "sequence", "rooms": "knowledge:rooms.relations"}


@attrs.frozen(eq=False)
class Patterns:
    """A learned `language`, which parses new data of the `kind` that it was learned on.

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
        """Parse a Path, a text, texts, arrays or a DataFrame, of any size."""
        grids = self.grids(data)
        if isinstance(grids, Cells | Documents):
            inputs = grids.bits(self.language.inputs)
        else:
            inputs = _sheet(grids).table(self.columns, self.formats)
        return Parse(self.language, self.worth, grids, self.language.transform(inputs))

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
        if worth.shape != (len(language.variables),) or not np.isfinite(worth).all():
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


def load_patterns(path: Path | str) -> Patterns:
    """Read a model file that `Patterns.save` wrote."""
    with read_archive(Path(path), _FILE_KIND, _VERSION) as (header, arrays):
        return Patterns.from_state(unflatten(header, arrays))


@attrs.frozen(eq=False)
class Found:
    """A `model`, and its `parse` of the data that it was learned on."""

    model: Patterns
    parse: Parse


@attrs.frozen(kw_only=True)
class Finder:
    """What to look for: `relations` are generators or spec files, and `encoder` sets the search."""

    relations: tuple[Annotated[Choice, "relations"], ...] = ()
    encoder: Annotated[Choice, "encoder"] = attrs.Factory(lambda: choose("encoder", "reexpression"))

    def find(self, grids: Any) -> Found:
        """Learn from grids, or from a table."""
        plugin, kind = self._plugin(grids), kind_of(grids)
        gap, columns, formats = 0, {}, {}
        if isinstance(grids, Documents):
            gap = _gap(plugin.relations, grids.variables, grids.axes)
            grids = attrs.evolve(grids, gap=gap)
        if isinstance(grids, Cells | Documents):
            inputs: Any = grids.bits(grids.variables)
        else:
            inputs = _sheet(grids).settle()
            columns, formats = inputs.kinds, inputs.formats
        language = cast(Language, plugin.fit(inputs))
        bits: Bits = language.transform(inputs)
        worth = worth_of(language, bits)
        model = Patterns(kind, self.encoder.name, language, worth, gap, columns, formats)
        return Found(model, Parse(language, worth, grids, bits))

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
        if not relations and kind_of(grids) in _DEFAULT_RELATIONS:
            relations = (choose("relations", _DEFAULT_RELATIONS[kind_of(grids)]),)
        return attrs.evolve(plugin, relations=relations)


def finder(relations: object = None, **options: Any) -> Finder:
    """A finder from a generator's name or a spec's text or Path, and the encoder's options."""
    from ruleweave_plugins.tasks.patterns.expansion import relations_option

    wanted = () if relations is None else (choose("relations", relations_option(relations)),)
    return Finder(relations=wanted, encoder=choose("encoder", {"name": "reexpression", **options}))


def find_patterns(
    data: Any, relations: object = None, *, axes: Sequence[str] | None = None, **options: Any
) -> Patterns:
    """Learn the patterns of a Path, a text, a list of texts, arrays or a DataFrame.

    `relations` is a generator's name, or a spec's text or Path. `axes` names the dimensions of
    arrays. The `options` are those of the encoder "reexpression", such as `max_expressions`.
    """
    return finder(relations, **options).find(as_grids(data, axes)).model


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
