"""All that the agent holds, as NumPy records, which Python and compiled code share.

Every size is fixed, so neither memory nor the time of a step grows with experience.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ruleweave.compiled import struct
from ruleweave_plugins.agents.belief.rows import SLOTS

WINDOW = 32768  # the steps remembered
SENSORS = 32
VALUES = 256  # of one sensor; 0 stands for its absence
SYMBOLS = 4096  # a symbol is an observation, as a value for each sensor
PAYOFFS = 8  # a payoff is a class of rewards
PAGES = 2  # of plans, each with SLOTS of them
BLOCK = 32  # the most steps that are resampled, or rehearsed, together
NOISE = 4096
OPENINGS = 16
TRIP = 128  # the steps of the present trip that rules can look back on
NODES = 8192  # of the scout's tree
CONTEXTS = 5  # the ways in which the scout tells nodes apart
BUCKETS = 4093  # for each of them

USELESS = 0.6  # the error rate from which a sensor is left out of plans and rules

UNSEEN = 0  # the symbol of a trip that begins with no observation
EMPTY = 1  # the symbol of the observation with no sensors, later in a trip
ONWARD = 0  # in place of an ending: the trip went on

PLANNED, RANDOM, SCOUTED, ADVISED = range(4)  # the reasons for an action

Record = Any
Records = NDArray[Any]


def record(**fields: Any) -> np.dtype[Any]:
    """Arrays come first and the size is padded, so that rows lie on cache lines."""
    ordered = sorted(fields.items(), key=lambda field: np.dtype(field[1]).itemsize % 64 > 0)
    packed = np.dtype(ordered, align=True)
    layout = {"names": packed.names, "formats": [kind for _, kind in ordered], "aligned": True}
    return np.dtype({**layout, "itemsize": -(-packed.itemsize // 64) * 64})  # type: ignore[call-overload,no-any-return]


def _rows(*shape: int) -> tuple[str, tuple[int, ...]]:
    return "f4", (*shape, SLOTS)


ACTION = record(
    # Counts in the present sample, by the slot in which the action was taken.
    leads=_rows(SLOTS),  # [from, to]
    comes=_rows(SLOTS),  # [to, from]
    ends=_rows(2),  # [~ending]
    pays=_rows(PAYOFFS),
    tries=_rows(),
    # The model that plans are made in.
    forward=_rows(SLOTS),  # [from, to]: the chance of going on to that slot
    backward=_rows(SLOTS),  # [to, from]
    ending=_rows(2),  # [~ending]: its chance
    reward=_rows(),
    gain=_rows(),  # what the step itself is worth: its goal, reward and hope
    ceiling=_rows(),  # its value if the slot could always be seen
    doubt=_rows(),  # 1 if it was never tried, falling to 0
    told=_rows(),  # the tries that an expert's rules stand in for
    worth="f8",  # its value at the belief last weighed
    # Scratch space for moving groups.
    latest=("i4", (SLOTS,)),  # the last step that took it in each slot
    group_outcomes=("f4", (SLOTS + 2,)),  # by target, and then by ending
    group_pays=("f4", (PAYOFFS,)),
    group_tries="f4",
    # The scout's.
    child=("i2", (NODES,)),  # 0 if the action is untried at that node
    uses=("f4", (CONTEXTS, BUCKETS)),
    stands_in="i8",  # scratch: whether it has given the output in question
)

CORE = record(
    # The steps remembered, each with the slot that the present sample puts it in.
    steps="i8",
    symbol=("i2", (WINDOW,)),
    slot=("u1", (WINDOW,)),
    is_pinned=("u1", (WINDOW,)),  # whether it keeps that slot
    action=("i2", (WINDOW,)),
    ending=("i1", (WINDOW,)),  # CUT also marks the present step, whose outcome is not known
    payoff=("u1", (WINDOW,)),
    reward=("f4", (WINDOW,)),
    # What there is to observe.
    sensors="i8",
    values=("i8", (SENSORS,)),
    reading=("i2", (SYMBOLS, SENSORS)),
    observation=("i8", (SYMBOLS,)),  # the first that had the symbol
    symbols="i8",
    known=("i2", (SYMBOLS,)),  # the symbols met so far, in order
    is_known=("u1", (SYMBOLS,)),
    payoffs="i8",
    payoff_reward=("f8", (PAYOFFS,)),
    # The rest of the sample.
    starts=_rows(),
    start_spread="f8",  # the weight of the prior on where trips start
    entries=_rows(),  # how many different transitions enter each slot
    pull=_rows(),  # the prior weight of each slot as a target
    label=_rows(SENSORS),  # the value that each slot shows
    error=("f8", (SENSORS,)),  # the chance that a sensor shows a random value instead
    emission=_rows(SYMBOLS),
    prior="f4",  # its weight, in trials
    welcome=_rows(),  # what is added to each slot's pull; 0 if the slot is closed
    is_narrow="i8",  # whether the upper half of the slots is closed
    was_crowded="i8",  # whether most slots have ever been in use
    is_blurred="i8",  # whether a sensor of many values is noisy
    cursor="i8",  # the next step to resample
    # The rest of the model. A sign is a set of symbols that differ only in useless sensors.
    start=_rows(),
    signs="i8",
    shows=_rows(SLOTS),
    sign_symbol=("i2", (SLOTS,)),
    discount="f8",
    baseline="f8",  # the reward that counts as 0
    reward_scale="f8",
    # A plan is a first action, and the value in each slot of going on as planned.
    plan=_rows(PAGES * SLOTS),
    plan_page=_rows(PAGES, SLOTS),  # the same, as [page, slot, plan]
    plan_action=("i2", (PAGES * SLOTS,)),
    plan_used=("i8", (PAGES * SLOTS,)),
    plan_clock="i8",
    restart_value="f8",
    # The scout's tree of action sequences. Node 0 is the start of a trip.
    scouting="i8",
    nodes="i8",
    parent=("i2", (NODES,)),
    move=("i2", (NODES,)),
    outcome=("i2", (NODES,)),  # a symbol or an ending
    depth=("i2", (NODES,)),
    context=("i2", (NODES, CONTEXTS)),
    shown=("i8", (NODES,)),  # a bit for each symbol on the way there
    node="i8",
    route="i8",  # the end of the shortest way to the goal, or 0
    is_settled="i8",  # nothing that might be shorter is left to try
    clashes="f8",  # how often, of late, the same actions had another outcome
    script=("i2", (2 * NODES,)),  # the actions to take next, last first
    scripted="i8",
    # The run so far.
    belief=_rows(),
    opening=("i2", (OPENINGS,)),  # the first symbols of the latest trips
    trips="i8",
    goals="i8",
    lived="i8",  # steps, remembered or not
    last_goal="i8",
    fresh="i8",  # steps since the last thought
    last_action="i8",
    reason="i8",  # for the last action
    least_reward="f8",
    most_reward="f8",
    mildest_reward="f8",  # the one nearest to 0 that was received
    shock_rate="f8",  # the usual share of outcomes that the model all but ruled out
    alarm="f8",  # the log odds that they have become more frequent
    calm="i8",  # the last step with no such sign
    outdated="i8",  # steps before this one came before a change in the system
    must_think="i8",
    trip_steps="i8",
    is_recorded="i8",  # whether the last remembered step is the present one
    trip_observation=("i8", (TRIP,)),  # by step, modulo TRIP
    trip_action=("i2", (TRIP,)),
    learning="i8",
    # Settings.
    moves="i8",
    user_discount="f8",
    noise=("f4", (NOISE + SLOTS,)),  # 1 / exponential: the best of weights * noise is a fair draw
    uniform=("f4", (NOISE + SLOTS,)),
    log_noise=("f4", (NOISE + SLOTS,)),
    # Scratch space.
    trail=_rows(BLOCK),
    tally=_rows(VALUES),
    spare=_rows(),
    earlier=("i4", (WINDOW,)),  # the step before, among those with the same slot and action
    group=("i4", (WINDOW,)),
)


def blank(kind: np.dtype[Any], count: int) -> Records:
    """Zeroed records that begin on a cache line."""
    raw = np.zeros(count * kind.itemsize + 64, np.uint8)
    first = -raw.ctypes.data % 64
    return raw[first : first + count * kind.itemsize].view(kind).view(np.recarray)


@struct
class Mind:
    core: Annotated[Records, numba.from_dtype(CORE)[::1]]
    actions: Annotated[Records, numba.from_dtype(ACTION)[::1]]
    symbol_of: Annotated[Records, numba.int16[::1]]
    rng: np.random.Generator
