"""The generator, loaded once and asked for plans."""

from onlooker.policies.devices import resolve_device
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.planner import Planner
from onlooker.policies.motion.retargeting.retarget import retarget
from onlooker.sim2real.g1.errands.plan import Plan
from onlooker.sim2real.g1.errands.settings import Settings
from onlooker.sim2real.g1.errands.view import View


class Planning:
    def __init__(self, settings: Settings) -> None:
        self._generator, self._samples = Generator.load(settings.generator), settings.samples
        self._generator.warm_up(resolve_device(settings.device))

    def __call__(self, sentence: str, view: View, seed: int) -> Plan:
        planner = Planner(self._generator, sentence, view.pixels, view.camera, seed, self._samples)
        situation = planner.situation
        used = [thing for thing in (situation.target, situation.table) if thing]
        motion = retarget(planner.choice.human)
        return Plan(motion, situation.skill, planner.seen.things, used, planner.warnings)
