import contextlib
import math
import random

import attrs
import numpy as np
import pytest

from limits import refusal
from ruleweave.agents.distances import random_walk, shortest_path
from ruleweave.agents.observations import GOAL
from ruleweave.errors import InputError
from ruleweave.options import choose
from ruleweave_plugins.environments.dot.graph import parse_graph
from systems.reference import MODELS, read_model


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "m.dot").write_bytes(text.encode())
        return tmp_path / "m.dot"

    return written


def machine(path, **options):
    plugin = choose("environment", {"name": "dot", "path": path, **options}).plugin
    return plugin.open(np.random.default_rng(0))[0]


def ways(model):
    return {(*cell, *way) for cell, ways in model.transitions.items() for way in ways}


@pytest.mark.parametrize("known", MODELS, ids=lambda known: known.file)
def test_real_models(data, known):
    model = read_model(data / "dot" / known.file)
    assert (len(model.states), len(model.inputs), len(model.outputs)) == known.counts
    alone = machine(data / "dot" / known.file, reset=False, **known.goal)
    assert shortest_path(alone) == pytest.approx(known.shortest, abs=1e-3)
    assert random_walk(alone) == pytest.approx(known.walk, abs=0.05)
    assert random_walk(attrs.evolve(alone, reset="reset")) < math.inf


def test_one_line_with_comments_and_numbers_as_text(write):
    text = 'digraph { /* c */ label="" 4 -> "7" [label="go / 6E00"] 7 -> 4 [label="go/a;b"] '
    model = read_model(write(text + "__start0 -> 7 }"))
    assert list(model.starts) == ["7"]
    assert ways(model) == {("4", "go", "7", "6E00", 1), ("7", "go", "4", "a;b", 1)}


def test_the_whole_language(write):
    text = """\ufeff# from a preprocessor\r
    STRICT DiGraph "x" { graph [rankdir=LR]; NODE [shape=circle]
      start [shape=point]; start -> b
      subgraph cluster_0 { edge [label="x/1"]; a:n -> b:p:s -> nodes; }
      {a; b} -> é [color=red; label="y" + "/say \\"h\\
i\\""][weight=2] // the end
    }"""
    model = read_model(write(text))
    assert list(model.starts) == ["b"]
    assert ways(model) == {
        ("a", "x", "b", "1", 1),
        ("b", "x", "nodes", "1", 1),
        ("a", "y", "é", 'say "hi"', 1),
        ("b", "y", "é", 'say "hi"', 1),
    }


def test_runs_of_plain_edges_read_as_any_others():
    text = """digraph { node [shape=box]
      a -> b [label="x/1"];
      b->c[label="y/2"] c -> a -> d [label="z/3"]

      d -> e [label="u/4"] [label="v/5"]
      e -> a [label="w/6"] /* c */ [label="t/7"] { f -> g [label="s/8"] } -> a [label="r/9"]}"""
    assert parse_graph(text) == parse_graph(text.replace("[label", "[ label"))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ('"GET /a / 200"', [("GET /a", "200")]),
        ('"x/"', [("x", "")]),
        ('"x/1\\ny/2"', [("x", "1"), ("y", "2")]),
        ('"x /\\nlong output"', [("x", "long output")]),
        ('"x/host:8080"', [("x", "host:8080")]),
        ('"x/flag:1"', [("x", "flag:1")]),
        ("<x | y<br />a / b &amp; c>", [("x", "a / b & c"), ("y", "a / b & c")]),
        ("<<table><tr><td>x</td><td>/</td><td>1</td></tr></table>>", [("x", "1")]),
    ],
)
def test_mealy_labels(write, label, expected):
    model = read_model(write(f"digraph {{ a -> a [label={label}] }}"))
    assert ways(model) == {("a", name, "a", output, 1) for name, output in expected}


@pytest.mark.parametrize(
    ("first", "second", "outputs"),
    [
        ('label="s0|off"', 'label="s1|on"', ("off", "on")),
        ('label="{ A | off }"', 'label="{ B | on }"', ("off", "on")),
        ('label="0 / off"', 'label="1 / on"', ("off", "on")),
        ("label=off", "label=on", ("off", "on")),
        ("label=0", "label=1, shape=doublecircle", ("reject", "accept")),
        ("label=s0", "", (None, None)),
    ],
)
def test_outputs_of_states(write, first, second, outputs):
    model = read_model(write(f"digraph {{ s0 [{first}] s1 [{second}] s0 -> s1 [label=x] }}"))
    assert (model.starts["s0"], model.transitions["s0", "x"][0].output) == outputs


def test_stochastic_and_non_deterministic_models(write):
    edges = 'a -> a [label="x/1{}"] a -> b [label="x/2{}"] a -> c [label="x/3{}"]'
    for chances in ([":0.33"] * 3, [""] * 3):
        model = read_model(write(f"digraph {{ {edges.format(*chances)} }}"))
        assert [way.probability for way in model.transitions["a", "x"]] == pytest.approx(
            [1 / 3] * 3
        )
        assert model.outputs == {"1", "2", "3"}
    with pytest.raises(InputError, match=r"line 1: .* of 'x' in state 'a' sum to 0\.6"):
        read_model(write(f"digraph {{ {edges.format(*[':0.2'] * 3)} }}"))


def test_a_red_node_is_the_start_if_nothing_points_to_one(write):
    assert list(read_model(write('digraph { a -> b [label="x/1"] b [color=red] }')).starts) == ["b"]


def test_a_missing_input_stays_and_shows_a_name_of_its_own(write):
    path = write('digraph { a -> b [label="reset/undefined"] b -> a [label="y/won"] }')
    built = machine(path, goal_output="won")
    ((_, _, target, signal),) = built.edges[built.row[0, 1]].tolist()
    assert (target, built.observations[signal]) == (0, (("value", "undefined+"),))
    assert (built.reset, built.edges[built.row[1, 1]]["target"][0]) == ("reset+", GOAL)


def test_goals_by_node_or_label_and_their_errors(write):
    path = write('digraph { 1 [label=open] 0 -> 1 [label="x/opened"] 2 -> 1 [label="x/far"] s->0 }')
    assert [shortest_path(machine(path, goal_state=name)) for name in ("1", "open")] == [1, 1]
    with pytest.raises(InputError, match=r"unknown goal output 'opend' .did you mean 'opened'"):
        machine(path, goal_output="opend")
    with pytest.raises(InputError, match=r"'far' cannot be reached .* 'opened'"):
        machine(path, goal_output="far")
    with pytest.raises(InputError, match="'2' cannot be reached"):
        machine(path, goal_state="2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected 'digraph'"),
        ("graph { a -- b }", "no direction"),
        ("digraph { a }", "no transitions"),
        ('digraph {\na -> b [label="x/1"]\nb -> a\n}', "line 3: this edge has no label"),
        ('digraph {\na -> b [label="x/1"]\nb -> a [label="y"]\n}', "line 3: expected input/output"),
        ('digraph {\na -> [label="x/1"] }', "line 2, column 6: expected"),
        ("digraph {" + "{" * 5000 + "}" * 5001, "nested deeper"),
    ],
    ids=lambda text: text[:30],
)
def test_errors(write, text, message):
    with pytest.raises(InputError, match=message):
        read_model(write(text))


def test_limits(write):
    many = "{" + " ".join(f"n{n}" for n in range(3000)) + "}"
    assert "more edges than" in refusal("solve", write(f"digraph {{ {many} -> {many} }}"))
    edges = "".join(f'n{n} -> n0 [label="i{n}/o"];' for n in range(2000))
    assert "states times inputs" in refusal("solve", write(f"digraph {{ {edges} }}"))


def test_damaged_files_give_only_input_errors(write):
    text = 'digraph { s->a a [label="{a|1}"] a -> b [label="x/1:0.5"] a -> a [label=<x<br/>2:.5>] }'
    rng, opened = random.Random(0), 0
    for _ in range(500):
        at = rng.randrange(len(text))
        piece = rng.choice([*'"<>{}[]|/:;\\\n-=', "", "->", "1e-9", "label=", "node"])
        with contextlib.suppress(InputError):
            opened += bool(machine(write(text[:at] + piece + text[at + rng.randrange(4) :])))
    assert 0 < opened < 500


@pytest.mark.parametrize(
    "line",
    [
        '"a b" -> "c" [color=red, label="x/]"] c [label=C shape=box]',
        'edge [label="y/1"] a -> b [color=red]; Node [shape=box] c -> a [label="" label="z/2"]',
        '1.5 -> 2 [label="x/1"] a, b [label=B] "a" + "b" [label=AB] a:p -> b [label=x]',
        'a -> b [label="x/1"]\n' * 600,
    ],
)
def test_plain_lines_of_every_kind_read_as_any_others(line):
    text = f"digraph {{ {line} }}"
    assert parse_graph(text) == parse_graph(text.replace(" [", " [ "))


@pytest.mark.parametrize("labels", [("A/off", "B/on"), ("s0\\noff", "s1\\non")])
def test_a_name_beside_an_output_is_not_observed(write, labels):
    text = 'digraph {{ s0 [label="{}"] s1 [label="{}"] s0 -> s1 [label=x] }}'.format(*labels)
    assert read_model(write(text)).outputs == {"on"}


def test_several_transitions_on_one_line_of_a_label(write):
    model = read_model(
        write('digraph { a -> a [label="0/x, 1/y"] a -> a [label="f(1,2)/g(a,b)"] }')
    )
    assert (model.inputs, model.outputs) == (["0", "1", "f(1,2)"], {"x", "y", "g(a,b)"})


@pytest.mark.parametrize(
    "before", ["key [label=Legend]", 'i [shape=point] z -> a [label="x/0"] i -> a [label=start]']
)
def test_decoration_is_not_the_start(write, before):
    model = read_model(write(f'digraph {{ {before} a -> b [label="x/1"] }}'))
    assert list(model.starts) == ["a"]


@pytest.mark.parametrize(
    ("slip", "message"), [("go:1.5", "sum to 1.5"), ("go", "expected :probability after 'go'")]
)
def test_one_faulty_probability_does_not_turn_the_others_into_names(write, slip, message):
    text = (
        f'digraph {{ a -> a [label="go:0.5"] a -> b [label="go:0.5"]\n b -> a [label="{slip}"] }}'
    )
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_model(write(text))


def shop(nodes, label="GET /{}"):
    edges = (f'{a} -> {b} [label="{label.format(b)}"]' for a in ("s0", "s1") for b in ("s0", "s1"))
    return f"digraph {{ {nodes} {' '.join(edges)} __start0 -> s0 }}"


@pytest.mark.parametrize(
    ("nodes", "label", "kind", "outputs"),
    [
        ("s1 [shape=doublecircle]", "GET /{}", "a DFA", {"accept", "reject"}),
        ("s0 [label=home] s1 [label=cart]", "GET /{}", "a Moore machine", {"home", "cart"}),
        ("s0 [label=home] s1 [label=cart]", "GET /{}:1.0", "an MDP", {"home", "cart"}),
        ("s1 [shape=doublecircle]", "GET /{} / TLS:1.0", "a Mealy machine", {"TLS:1.0"}),
    ],
)
def test_the_kind_comes_from_all_the_evidence_and_is_said(
    write, caplog, nodes, label, kind, outputs
):
    caplog.set_level("INFO", "ruleweave")
    model = read_model(write(shop(nodes, label)))
    assert (model.inputs, model.outputs) == (["GET /s0", "GET /s1"], outputs)
    assert caplog.messages == [f"m.dot is read as {kind} that starts in s0."]


def test_a_tie_is_refused_and_the_user_can_settle_it(write):
    path = write(shop("s1 [shape=doublecircle]", "go/{}"))
    with pytest.raises(InputError, match="add :kind=mealy or :kind=dfa"):
        read_model(path)
    assert machine(path, kind="dfa").actions == ("go/s0", "go/s1")
    assert machine(path, kind="mealy").actions == ("go",)


def test_a_guessed_start_is_said_and_can_be_set(write, caplog):
    caplog.set_level("INFO", "ruleweave")
    path = write('digraph { a -> b [label="x/1"] b [color=red] }')
    assert list(read_model(path).starts) == ["b"] and "b, the red node" in caplog.text
    assert list(read_model(path, start="a").starts) == ["a"]
    with pytest.raises(InputError, match="both 'a' and 'b' are red"):
        read_model(write('digraph { node [color=red] a -> b [label="x/1"] }'))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("a -> a [label=0.3] a -> b [label=0.7] b -> a [label=1]", "Markov chain"),
        ('a -> a [label="1/3"] a -> b [label="2/3"] b -> a [label="100%"]', "Markov chain"),
        ("a -> b [label=buy] a -> c [label=wait] b -> d [label=0.3] b -> e [label=0.7]", "Markov"),
        ("a -> b [label=yes] a -> c [label=no] b -> d [label=yes] b -> e [label=no]", "tree"),
    ],
)
def test_other_graphs_are_refused(write, edges, message):
    with pytest.raises(InputError, match=message):
        read_model(write(f"digraph {{ {edges} }}"))


def test_graphs_are_read_as_graphviz_reads_them():
    def edges(text):
        return [arrow[:3] for arrow in parse_graph(text).arrows]

    assert edges('strict digraph {a->b[label="x/0"]; <a>->b[label="x/1"]; a->b}') == [
        ("a", "b", "x/1")
    ]
    reopened = "digraph { subgraph s { edge [label=x] a } subgraph s { b -> b } -> c }"
    assert edges(reopened) == [("b", "b", "x"), ("a", "c", ""), ("b", "c", "")]


def test_edges_count_as_they_are_drawn(write):
    edges = 'b -> a [dir=back, xlabel="x/1"] b -> c [dir=both, label="y/2"] a -> c [style=invis]'
    model = read_model(write(f"digraph {{ i -> a {edges} }}"))
    assert ways(model) == {
        ("a", "x", "b", "1", 1),
        ("b", "y", "c", "2", 1),
        ("c", "y", "b", "2", 1),
    }


@pytest.mark.parametrize(
    ("more", "inputs", "warns"),
    [
        ("t -> s [label=b]", ["a", "b"], False),
        ("", ["a", "a, b"], True),
        ("s -> s [label=a]", ["a", "a, b"], False),
    ],
)
def test_a_list_of_inputs_is_split_if_that_completes_the_machine(
    write, caplog, more, inputs, warns
):
    model = read_model(write(f'digraph {{ s -> t [label="a, b"] t -> t [label=a] {more} }}'))
    assert (model.inputs, "is taken as one input" in caplog.text) == (inputs, warns)


def test_probabilities_may_be_percentages(write):
    model = read_model(write('digraph { a -> b [label="go: 75%"] a -> a [label="go: 25%"] }'))
    assert [way.probability for way in model.transitions["a", "go"]] == [0.75, 0.25]
