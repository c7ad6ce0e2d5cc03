"""A simulated G1 is stood up and set walking once. Each test gets a copy that it may spoil."""

from dataclasses import replace
from functools import cache

import pytest

from onlooker.runtime.tracker import MOTION_INPUTS

HEADING = 2.0


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Saves so many seconds of a straight walk, with any of its arrays changed."""
    from onlooker.policies.motion.files.saving import save_motion
    from onlooker.policies.motion.synthesis.library import synthesise

    (walk,) = synthesise(1, seed=3)

    def save(seconds=None, **changes):
        frames = slice(seconds and round(seconds * walk.fps))
        arrays = {name: getattr(walk, name)[frames].copy() for name in MOTION_INPUTS}
        for name, change in changes.items():
            arrays[name] = change(arrays[name])
        file = tmp_path_factory.mktemp("clip") / "walk.npz"
        save_motion(file, replace(walk, **arrays))
        return file

    return save


@pytest.fixture(scope="session")
def staged(clip):
    from benchmarks.g1_rehearsal import Rehearsal

    @cache
    def stage(walks, odometry_topic=""):
        if not walks:
            return Rehearsal(odometry_topic=odometry_topic).stand_up(HEADING)
        rehearsal = stage(False, odometry_topic).fork()
        rehearsal.play(clip(), 2.5)
        return rehearsal

    return stage


@pytest.fixture
def standing(staged):
    return staged(False, "").fork()


@pytest.fixture
def walking(staged):
    return staged(True, "").fork()
