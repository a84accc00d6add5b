"""The contract check of relation generators."""

from ruleweave.errors import InputError
from ruleweave.grids.bits import Variable
from ruleweave.grids.contracts import RelationsPlugin
from ruleweave.grids.relations import checked
from ruleweave.testing.samples import require, trying

_LETTERS = [Variable(letter, "char", exclusive=True) for letter in "abc"]
_SAMPLES = (
    ("a table", [*(Variable(f"x{index}") for index in range(9)), *_LETTERS], ("row",)),
    ("a text", _LETTERS, ("doc", "pos")),
    ("an image", [Variable("pixel")], ("image", "y", "x")),
)


def check(plugin: RelationsPlugin) -> None:
    """Ask for the relations of a table, a text and an image. It may refuse all but one."""
    combinations = 0
    for name, variables, axes in _SAMPLES:
        with trying(f"relations() of {name}"):
            try:
                first, second = (list(plugin.relations(variables, axes)) for _ in range(2))
            except InputError:
                continue
        with trying(f"reading the relations of {name}"):
            checked(first, len(variables), len(axes))
        require(first == second, f"relations() of {name} must be the same each time it is called")
        combinations += sum(relation.combinations for relation in first)
    require(combinations, "relations() must relate something in a table, a text or an image")
