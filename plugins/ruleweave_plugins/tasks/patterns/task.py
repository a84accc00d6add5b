"""`task = "patterns"`, which the command `patterns` runs too."""

import json
from collections.abc import Callable
from pathlib import Path

import attrs

from ruleweave.errors import InputError
from ruleweave.files import check_writable, write_text
from ruleweave_plugins.tasks.patterns.output.progress import progress_bar
from ruleweave_plugins.tasks.patterns.output.report import as_json, summary
from ruleweave_plugins.tasks.patterns.parse import Parse, kind_of
from ruleweave_plugins.tasks.patterns.patterns import Finder, load_patterns
from ruleweave_plugins.tasks.patterns.reading.inputs import Source


@attrs.frozen(kw_only=True)
class Outputs:
    """The files to write. None is a file that is not wanted."""

    model: Path | None = None
    patterns: Path | None = None
    picture: Path | None = None
    tokenizer: Path | None = None


@attrs.frozen(kw_only=True, slots=False)
class PatternsTask(Finder):
    """Find the patterns of `data`, or parse it with a saved `model`, and show the `top` ones.

    `read` says how to read the data, where its suffix does not. With `tokenizer`, the tokens of a
    text are also written as a file for HuggingFace's `tokenizers`.
    """

    data: Path
    read: Source = attrs.Factory(Source)
    model: Path | None = None
    top: int = attrs.field(default=15, validator=attrs.validators.ge(0))
    tokenizer: bool = False
    seed: int = 0

    def check(self) -> None:
        """Read the data and the model or the specs."""
        grids, _ = self.source(self.read).read(self.data)
        if self.model:
            load_patterns(self.model).grids(grids)
        else:
            self.check_relations(grids)

    def run(self, out: Path) -> str:
        """Write patterns.json, a picture of an image's shapes, and the model that was learned."""

        def outputs(kind: str) -> Outputs:
            return Outputs(
                model=None if self.model else out / "patterns.model",
                patterns=out / "patterns.json",
                picture=out / "patterns.png" if kind == "image" else None,
                tokenizer=out / "tokenizer.json" if self.tokenizer else None,
            )

        return summary(self.write(outputs)[0], self.top)

    def write(self, outputs_for: Callable[[str], Outputs]) -> tuple[Parse, Outputs]:
        """Parse the data, and write the outputs that are wanted for its kind."""
        grids, _ = self.source(self.read).read(self.data)
        outputs = outputs_for(kind_of(grids))
        self._check_outputs(outputs, kind_of(grids))
        if self.model:
            model = load_patterns(self.model)
            parse = model.parse(grids)
        else:
            with progress_bar() as progress:
                model, parse = self.find(grids, progress)
        if outputs.model:
            model.save(outputs.model)
        if outputs.tokenizer:
            model.save_tokenizer(outputs.tokenizer)
        if outputs.patterns:
            write_text(outputs.patterns, json.dumps(as_json(parse)) + "\n")
        if outputs.picture:
            from ruleweave_plugins.tasks.patterns.output.picture import draw_patterns

            draw_patterns(parse, outputs.picture, self.top)
        return parse, outputs

    def _check_outputs(self, outputs: Outputs, kind: str) -> None:
        if outputs.picture and kind != "image":
            raise InputError("only images have a picture", self.data)
        if outputs.tokenizer and kind != "text":
            raise InputError("only text has a tokenizer; --as text reads it as text", self.data)
        paths = [path for path in attrs.astuple(outputs) if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("the outputs need different files", paths[0])
        for path in paths:
            check_writable(path, *self.read.files(self.data), self.model, *self.spec_files)
