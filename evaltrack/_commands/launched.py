"""The store and the experiment of a command that `mlflow run` may have started."""

import contextlib
from collections.abc import Iterator

from evaltrack._options.commands import TrackerOptions
from evaltrack._tracking.address import Launcher, locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import Finder, finder_for
from evaltrack._tracking.tracker import Tracker


@contextlib.contextmanager
def store_and_finder(
    options: TrackerOptions, launcher: Launcher | None
) -> Iterator[tuple[Tracker, Finder]]:
    with connected(locate(options.tracking_uri, launcher.folder if launcher else None)) as tracker:
        finder = finder_for(tracker, options.experiment)
        # `mlflow run` falls back on the experiment `Default` where none was asked for.
        if launcher and launcher.experiment_id != "0" and not finder.named_experiments:
            finder = Finder(tracker, [launcher.experiment_id])
        yield tracker, finder
