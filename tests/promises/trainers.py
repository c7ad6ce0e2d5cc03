"""The three trainings at their smallest, with their real networks and learners."""

from onlooker.core.rig import mug_rig
from onlooker.envs.humanoid import G1Worlds
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.worlds import MugWorlds
from onlooker.policies.grasping.control import Control, Frames
from onlooker.policies.grasping.practice import GraspPractice
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.imagination import Imagination
from onlooker.policies.motion.tracking.practice import TrackingPractice
from onlooker.policies.training import Schedule, Trainer
from onlooker.workflows.speed.subject import Subject

TRAININGS = ("drawer", "mug", "track")
_WORLDS = 16


def lesson_and_trainer(name, run):
    learner = None
    if name == "drawer":
        lesson = Subject.for_stepping(name, 0).begin(_WORLDS, probed=True)[0]
    elif name == "mug":
        worlds = MugWorlds(generate_mugs(4, seed=1), _WORLDS)
        lesson = GraspPractice(Control(mug_rig(), Frames()), worlds)
    else:
        lesson = TrackingPractice(synthesise(2, seed=0), [1, 1], G1Worlds(_WORLDS))
        learner = Imagination(lesson)
    return lesson, Trainer(lesson, run, Schedule(max_iterations=1), learner)
