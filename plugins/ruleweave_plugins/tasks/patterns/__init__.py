"""Finding patterns in images, texts and tables, and using them to classify and compress."""

from ruleweave import Offer, hookimpl


@hookimpl
def ruleweave_tasks() -> list[Offer]:
    return [
        Offer("patterns", "Rank the patterns of a file", f"{__name__}.task:PatternsTask"),
        Offer(
            "classify-grids",
            "Classify images by their patterns",
            f"{__name__}.classify_task:ClassifyGridsTask",
        ),
        Offer(
            "thresholds",
            "Compare thresholds of re-expression",
            f"{__name__}.thresholds:ThresholdsTask",
        ),
    ]


@hookimpl
def ruleweave_commands() -> list[Offer]:
    return [
        Offer(
            "patterns",
            "Rank the patterns of an image, text or table",
            f"{__name__}.command:patterns",
        ),
        Offer(
            "compress", "Compress a file by its patterns", f"{__name__}.compress_commands:compress"
        ),
        Offer(
            "decompress", "Restore a compressed file", f"{__name__}.compress_commands:decompress"
        ),
    ]


@hookimpl
def ruleweave_observations() -> list[Offer]:
    summary = "The patterns in a picture or a text, as patterns:MODEL"
    return [Offer("patterns", summary, f"{__name__}.sensors:PatternSensors")]
