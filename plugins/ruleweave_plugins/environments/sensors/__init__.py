"""Observation functions. They compose, left to right."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_observations() -> list[Offer]:
    states, signals = f"{__name__}.states", f"{__name__}.signals"
    replies = f"{__name__}.replies"
    return [
        Offer("odd", "Whether the state's number is odd", f"{states}:Odd"),
        Offer("modulo", "The state's number modulo n, as modulo:3", f"{states}:Modulo"),
        Offer("landmarks", "A name for n random states, as landmarks:4", f"{states}:Landmarks"),
        Offer("full", "The state's number", f"{states}:Full"),
        Offer("blind", "Nothing but the goal", f"{signals}:Blind"),
        Offer("noise", "Extra random bits, as noise:2", f"{signals}:Noise"),
        Offer("flip", "Each sensor is sometimes wrong, as flip:0.1", f"{signals}:Flip"),
        Offer("bins", "Continuous sensors cut into n ranges, as bins:6", f"{signals}:Bins"),
        Offer("mask", "Ids and times hidden, as mask:[0-9]+", f"{replies}:Mask"),
        Offer("stack", "The last n observations, as stack:3", f"{replies}:Stack"),
    ]
