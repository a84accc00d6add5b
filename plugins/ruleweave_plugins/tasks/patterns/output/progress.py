"""A progress bar for long runs, on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def unwatched(expressions: int, share: float) -> None:
    """Take a report of progress, and show nothing."""


@contextmanager
def progress_bar() -> Iterator[Callable[[int, float], None]]:
    """Give a function that shows how many expressions there are, and the share of the work done."""
    if not sys.stderr.isatty():
        yield unwatched
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = BarColumn(), "{task.description}", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("learning", total=1)

        def show(expressions: int, share: float) -> None:
            progress.update(bar, description=f"{expressions:,} expressions", completed=share)

        yield show
