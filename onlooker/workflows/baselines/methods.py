"""Each baseline, from demonstrations to an untrained policy in its worlds."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor, nn

from onlooker.core.progress import Progress
from onlooker.envs.box_camera import HAND
from onlooker.graph_reward.baselines import xirl
from onlooker.graph_reward.baselines.boxes import Frames
from onlooker.graph_reward.baselines.cycles import hold_back
from onlooker.graph_reward.baselines.equal_cuts import cut_equally
from onlooker.graph_reward.baselines.gordon import Gordon, learn_gordon
from onlooker.graph_reward.baselines.graphirl import GraphIrl
from onlooker.graph_reward.baselines.layout import GoalBoxes, Layout
from onlooker.graph_reward.probe import Probe
from onlooker.graph_reward.reward import GraphReward
from onlooker.graph_reward.training import Recipe, train_reward
from onlooker.policies.baselines.flat_practice import Pay
from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.workflows.baselines.arena import Arena
from onlooker.workflows.run_folder import RunConfig
from onlooker.workflows.venues.venue import Pupil

WEIGHTS = "baseline.safetensors"

Checks = list[dict[str, Any]]
"""For each learned reward, how it does on held-back demonstrations."""
ModuleT = TypeVar("ModuleT", bound=nn.Module)


@dataclass(frozen=True)
class Setting:
    run: Path
    config: RunConfig
    layout: Layout
    arena: Arena
    progress: Progress


def _gordon(setting: Setting, hand_terms: bool) -> tuple[Pupil, Checks]:
    layout = setting.layout
    frames = Frames.of(layout.graphs, layout.objects.track_ids)

    def learn() -> tuple[Gordon, Checks]:
        reward, checks = learn_gordon(layout, frames, setting.progress)
        return reward, [asdict(check) for check in checks]

    reward, checks = _kept(
        setting, learn, lambda checks: Gordon(layout, frames, [each["stage"] for each in checks])
    )
    return setting.arena.gordon(reward, layout.demos(reward.chosen.tolist()), hand_terms), checks


def _graphirl(setting: Setting) -> tuple[Pupil, Checks]:
    nodes = (*setting.layout.objects.track_ids, HAND.track_id)
    frames, worlds = Frames.of(setting.layout.graphs, nodes), setting.arena.worlds
    new = GraphIrl(frames)
    reward, checks = _kept(
        setting, lambda: (new, [{"order": new.fit(frames, setting.progress)}]), lambda _: new
    )
    reward.to(worlds.device)

    def pay() -> Tensor:
        graph = worlds.graph().select(nodes)
        return reward(graph.center, graph.size)

    return _flat(setting, pay, -float(reward.distance.farthest_end)), checks


def _xirl(setting: Setting) -> tuple[Pupil, Checks]:
    new, camera = xirl.Xirl(), setting.arena.camera(xirl.SIDE)

    def learn() -> tuple[xirl.Xirl, Checks]:
        videos = setting.arena.videos(xirl.SIDE, xirl.FRAMES_PER_VIDEO)
        shown = list(islice(videos, len(setting.layout.graphs)))
        return new, [{"order": new.fit(shown, setting.progress)}]

    reward, checks = _kept(setting, learn, lambda _: new)
    return _flat(setting, lambda: reward(camera()), -float(reward.distance.farthest_end)), checks


def _task(setting: Setting) -> tuple[Pupil, Checks]:
    return setting.arena.written(setting.layout), []


def _sparse(setting: Setting) -> tuple[Pupil, Checks]:
    return _flat(setting, lambda: setting.arena.worlds.success().float() - 1, 0.0), []


def _equal_cuts(setting: Setting) -> tuple[Pupil, Checks]:
    layout = setting.layout
    layout = cut_equally(layout) if len(layout.discovery.goals) > 1 else layout
    config, reward, demos = setting.config, _our_reward(setting, layout), layout.demos()
    probe = Probe(reward, demos, config.seed)
    return setting.arena.venue.pupil(setting.run, config, reward, demos, probe), []


def _no_cuts(setting: Setting) -> tuple[Pupil, Checks]:
    layout = setting.layout
    if len(layout.discovery.goals) == 1:
        return _equal_cuts(setting)
    return setting.arena.flat(_our_reward(setting, layout), layout.demos(), None), []


BUILDERS: dict[str, Callable[[Setting], tuple[Pupil, Checks]]] = {
    "gordon": partial(_gordon, hand_terms=False),
    "gordon-hand": partial(_gordon, hand_terms=True),
    "graphirl": _graphirl,
    "xirl": _xirl,
    "task": _task,
    "sparse": _sparse,
    "equal-cuts": _equal_cuts,
    "no-cuts": _no_cuts,
}


def _flat(setting: Setting, pay: Callable[[], Tensor], enough: float) -> Pupil:
    paid = Pay(lambda before, after: pay(), enough)
    return setting.arena.flat(GoalBoxes(setting.layout), setting.layout.demos(), paid)


def _our_reward(setting: Setting, layout: Layout) -> GraphReward:
    path, found = setting.run / WEIGHTS, layout.discovery
    if not path.exists():
        examples = hold_back(list(found.examples.values()))[0]
        seed, progress = setting.config.seed, setting.progress
        train_reward(examples, found, layout.objects, Recipe(), seed, "cpu", progress).save(path)
    return GraphReward.load(path)


def _kept(
    setting: Setting,
    learn: Callable[[], tuple[ModuleT, Checks]],
    untrained: Callable[[Checks], ModuleT],
) -> tuple[ModuleT, Checks]:
    """Learn a reward once for the run."""
    path = setting.run / WEIGHTS
    if not path.exists():
        reward, checks = learn()
        save_checkpoint(path, {"reward": reward.state_dict()}, {"layout": [], "checks": checks})
    parts, notes = load_checkpoint(path, [])
    reward = untrained(notes["checks"])
    reward.load_state_dict(parts["reward"])
    return reward.eval().requires_grad_(False), notes["checks"]
