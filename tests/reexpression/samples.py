"""Small seeded data with patterns in it, of each kind that the learner serves."""

import attrs
import numpy as np

from ruleweave.grids.bits import MISSING, Bits, Variable
from ruleweave.grids.relations import Member, Relation
from ruleweave.options import Choice, choose


@attrs.frozen
class Given:
    """A relation generator that has its relations already."""

    given: tuple

    def relations(self, variables, axes):
        return self.given


def encoder(relations=(), **options):
    if relations and isinstance(relations[0], Relation):
        relations = [Choice("relations", "given", Given(tuple(relations)))]
    return choose("encoder", {"name": "reexpression", "relations": relations, **options}).plugin


def holes(rng, array, share):
    return np.where(rng.random(np.shape(array)) < share, MISSING, array)


def category(source, codes, size):
    variables = [Variable(f"{source}={level}", source, exclusive=True) for level in range(size)]
    return variables, [np.where(codes < 0, MISSING, codes == level) for level in range(size)]


def generated(name, bits, **options):
    plugin = choose("relations", {"name": name, **options}).plugin
    return bits, list(plugin.relations(bits.variables, bits.grid.axes))


def table(rng, missing=0.0, size=150):
    causes = rng.random((3, size)) < rng.uniform(0.2, 0.8, (3, 1))
    arrays = [holes(rng, causes[i % 3] ^ (rng.random(size) < 0.1), missing) for i in range(7)]
    variables = [Variable(f"x{i}") for i in range(7)]
    for source in ("colour", "shape"):
        codes = np.where(
            rng.random(size) < 0.8, causes[0] + causes[1] * 1, rng.integers(0, 3, size)
        )
        siblings, more = category(source, holes(rng, codes, missing), 3)
        variables, arrays = variables + siblings, arrays + more
    return generated("all-pairs", Bits.from_arrays(variables, arrays))


def text(rng, missing=0.0, size=150):
    words = [rng.integers(0, 4, rng.integers(1, 6)) for _ in range(4)] + [np.zeros(5, int)]
    letters = np.concatenate([words[i] for i in rng.integers(0, 5, 2 * size + 1)])
    variables, arrays = category("char", holes(rng, letters[: 2 * size].reshape(2, -1), missing), 4)
    return generated("sequence", Bits.from_arrays(variables, arrays, ("doc", "pos")))


def image(rng, missing=0.0, size=11):
    pixels, sprite = rng.random((2, size + 3, 16)) < 0.03, rng.random((3, 3)) < 0.7
    for frame, y, x in rng.integers(0, (2, size + 1, 13), (size, 3)):
        pixels[frame, y : y + 3, x : x + 3] = sprite
    pixels = holes(rng, pixels[:, :size, :13], missing)
    return generated(
        "neighbours", Bits.from_arrays([Variable("pixel")], [pixels], ("image", "y", "x"))
    )


def colours(rng, missing=0.0, size=9):
    """Tiles of three colours: tokens in two dimensions."""
    tiles = np.tile(rng.integers(0, 3, (1, 2, 3)), (2, size, 4))[:, :size]
    noisy = np.where(rng.random(tiles.shape) < 0.1, 0, tiles)
    variables, arrays = category("colour", holes(rng, noisy, missing), 3)
    bits = Bits.from_arrays(variables, arrays, ("image", "y", "x"))
    return generated("neighbours", bits, diagonals=False)


def runs(rng, missing=0.0, size=200):
    """Two variables along one axis, in long runs, related in twos and threes."""
    arrays = [holes(rng, np.cumsum(rng.random(size) < 0.15) % 2, missing) for _ in range(2)]
    steps = ((0, 1), (0, 1, 2), (0, 3))
    relations = [Relation(tuple(Member((0, 1), (step,)) for step in each)) for each in steps]
    return Bits.from_arrays([Variable("a"), Variable("b")], arrays, ("time",)), relations


def rooms(rng, missing=0.0, size=30):
    """A view of five tiles, which scrolls when the player moves."""
    world, moves = rng.random((2, size + 6)) < 0.4, np.cumsum(rng.random((2, size)) < 0.3, 1) % 2
    places = (np.cumsum(moves, axis=1) - moves)[..., None] + np.arange(5)
    walls = world[np.arange(2)[:, None, None], places]
    variables = [Variable("move", lacks=("x",)), Variable("wall")]
    arrays = [holes(rng, moves, missing), holes(rng, walls, missing)]
    move, wall, here = (0,), (1,), (0, 0, 0)
    scroll = (Member(wall, (0, 0, 1)), Member(move, here), Member(wall, (0, 1, 0)))
    relations = [Relation(scroll), Relation((Member(move, here), Member(move, (0, 1, 0))))]
    return Bits.from_arrays(variables, arrays, ("game", "turn", "x")), relations


def ink(rng, missing=0.0, size=11):
    """Sprites as one letter on blank paper, related within two cells."""
    bits, _ = image(rng, missing, size)
    bits = attrs.evolve(bits, variables=(Variable("pixel", exclusive=True),))
    return generated("neighbours", bits, radius=2)


def choosy(rng, missing=0.0, size=150):
    """Text in which only some letters are related, and some across a gap."""
    bits, _ = text(rng, missing, size)
    pairs = (((0, 1), (0, 1, 2), 1), ((2, 3), (0, 1, 2, 3), 2), ((3,), (3,), 1))
    return bits, [Relation((Member(a, (0, 0)), Member(b, (0, step)))) for a, b, step in pairs]


def triples(rng, missing=0.0, size=150):
    """Text with a relation of three, which needs packed rows."""
    bits, relations = text(rng, missing, size)
    return bits, [*relations, Relation(tuple(Member(range(4), (0, step)) for step in range(3)))]


ROW_KINDS = [table, triples, image, runs, rooms]
TOKEN_KINDS = [text, choosy, colours, ink]
KINDS = ROW_KINDS + TOKEN_KINDS
