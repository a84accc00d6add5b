"""The ARO paper's environments: random machines, and files of them."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_environments() -> list[Offer]:
    return [
        Offer(
            "random",
            "Machines from the ARO authors' generator, such as random:50x3",
            f"{__name__}.generator:RandomMachines",
        ),
        Offer(
            "machines",
            "A .jsonl file with one machine a line",
            f"{__name__}.jsonl:MachineFile",
            suffixes=(".jsonl",),
        ),
    ]
