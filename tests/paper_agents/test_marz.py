from ruleweave import make_agent, solve


def played(agent, count):
    return "".join(agent.act() for _ in range(count))


def test_prefixes_come_by_length_and_then_alphabet():
    sequences = ["a", "b", "aa", "ab", "ba", "bb", "aaa"]
    assert played(make_agent("marz", actions="ab"), 13) == "".join(sequences)


def test_a_goal_replays_the_sequence():
    agent = make_agent("marz", actions="ab")
    assert played(agent, 6) == "abaaab"
    agent.goal()
    assert played(agent, 2) == "ab"


def test_after_a_success_and_a_failure_it_keeps_the_better_suffix():
    agent = make_agent("marz", actions="ab")
    played(agent, 6)
    agent.goal()
    played(agent, 2)  # "a" has failed twice; "b" has failed twice and succeeded once
    assert played(agent, 2) == "ab"


def test_it_ignores_sensors():
    blind, full = (solve("random:20x3", "marz", observe=each)[0] for each in ("blind", "full"))
    assert blind.steps == full.steps
