"""Episodes of match-regions, seen from above."""

from collections.abc import Iterator

from onlooker.envs.regions.picture import pictures
from onlooker.envs.regions.simulation import RegionsSimulation
from onlooker.policies.pushing.policy_file import Pusher
from onlooker.policies.seeds import evaluation_seed
from onlooker.workflows.play.moment import Moment, Rollout

_SIZE = 480


class RegionsRollout(Rollout):
    def __init__(self, pusher: Pusher, variant: str | None, seed: int, device: str) -> None:
        self._pusher = pusher
        self._arena = RegionsSimulation(
            1, variant=variant, seed=evaluation_seed(seed), device=device
        )
        super().__init__(None, self._arena.period, max(len(pusher.stages), 1))

    def _moments(self) -> Iterator[Moment]:
        arena = self._arena
        arena.reset()
        for done, progress in self._pusher.drive(arena):
            stage = min(int(done[0]), self.stages - 1)
            yield Moment.pictured(
                pictures(arena, _SIZE)[0].numpy(),
                float(arena.steps) * self.period,
                1.0 if done[0] > stage else float(progress[0].clip(0, 1)),
                f"Stage {stage + 1} of {self.stages}: score {float(arena.score()):.2f}",
                stage,
            )

    def _succeeded(self) -> bool:
        return bool(self._arena.success() & ~self._arena.spoiled)
