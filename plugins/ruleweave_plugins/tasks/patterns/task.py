"""`task = "patterns"`."""

import json
from pathlib import Path

import attrs

from ruleweave.files import check_writable, write_text
from ruleweave_plugins.tasks.patterns.output.report import as_json, summary
from ruleweave_plugins.tasks.patterns.patterns import Finder, load_patterns
from ruleweave_plugins.tasks.patterns.reading.inputs import Source


@attrs.frozen(kw_only=True, slots=False)
class PatternsTask(Finder):
    """Find the patterns of `data`, or parse it with a saved `model`, and show the `top` ones.

    `read` says how to read the data, where its suffix does not.
    """

    data: Path
    read: Source = attrs.Factory(Source)
    model: Path | None = None
    top: int = attrs.field(default=15, validator=attrs.validators.ge(0))
    seed: int = 0

    def check(self) -> None:
        """Read the data and the model or the specs."""
        grids, _ = self.source(self.read).read(self.data)
        if self.model:
            load_patterns(self.model)
        else:
            self.check_relations(grids)

    def run(self, out: Path) -> str:
        """Write patterns.json, a picture of an image's shapes, and the model that was learned."""
        grids, _ = self.source(self.read).read(self.data)
        if self.model:
            parse = load_patterns(self.model).parse(grids)
        else:
            found = self.find(grids)
            found.model.save(self._output(out / "patterns.model"))
            parse = found.parse
        write_text(self._output(out / "patterns.json"), json.dumps(as_json(parse)) + "\n")
        if parse.kind == "image":
            from ruleweave_plugins.tasks.patterns.output.picture import draw_patterns

            draw_patterns(parse, self._output(out / "patterns.png"), self.top)
        return summary(parse, self.top)

    def _output(self, path: Path) -> Path:
        check_writable(path, *self.read.files(self.data), self.model)
        return path
