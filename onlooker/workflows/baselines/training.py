"""`teach --method`: a baseline gets our demonstrations, learner, budget and test."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.graph_reward.baselines.layout import Layout
from onlooker.perception.store import open_episodes
from onlooker.policies.networks import seeded
from onlooker.workflows.baselines.arena import Arena
from onlooker.workflows.baselines.methods import BUILDERS, Setting
from onlooker.workflows.baselines.regions_arena import RegionsArena
from onlooker.workflows.baselines.report import write_baseline_report
from onlooker.workflows.baselines.table_arena import TableArena
from onlooker.workflows.run_folder import DEMOS, RunConfig
from onlooker.workflows.schooling import school
from onlooker.workflows.training_result import TrainResult
from onlooker.workflows.venues.regions import RegionsVenue
from onlooker.workflows.venues.table import TableVenue
from onlooker.workflows.venues.venue import Venue


def finish_baseline(
    venue: Venue,
    run: Path,
    config: RunConfig,
    started: float,
    minutes: float | None,
    episodes: int,
    progress: Progress,
) -> TrainResult:
    """For a locked run that holds its demonstrations."""
    method = config.inputs["method"]
    if method == "xirl":
        if config.demos_from is not None:
            raise OnlookerError("--method xirl draws scripted demonstrations anew. Drop --demos.")
        config = replace(config, device="cpu")  # Where its pictures are drawn.
    progress("reward", 0.0, "finding the stages")
    shown = [
        (graph, episode.name)
        for episode in open_episodes(run / DEMOS)
        if (graph := episode.graph())
    ]
    layout = Layout.of(*zip(*shown, strict=True))
    with seeded(config.seed):
        arena = arena_in(venue, config)
        pupil, checks = BUILDERS[method](Setting(run, config, layout, arena, progress))
    progress("reward", 1.0, f"policies: {pupil.stages}")
    report = partial(write_baseline_report, config=config, parts=pupil.lesson.parts, checks=checks)
    return school(venue, pupil, run, config, started, minutes, episodes, progress, report)


def arena_in(venue: Venue, config: RunConfig) -> Arena:
    if isinstance(venue, RegionsVenue):
        return RegionsArena(venue, config)
    assert isinstance(venue, TableVenue), "--method is refused elsewhere"
    return TableArena(venue, config)
