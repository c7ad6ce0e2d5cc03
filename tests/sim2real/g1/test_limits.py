import numpy as np
import pytest

from onlooker.core import g1
from onlooker.envs.robots.g1 import g1_model
from onlooker.sim2real.g1.limits import PERIOD, TargetLimits

LOW, HIGH = g1_model().jnt_range[1:].T


@pytest.mark.parametrize("pace", [1, 0.1])
def test_no_run_of_targets_gets_past_a_limit(pace):
    rng, limits = np.random.default_rng(0), TargetLimits(g1.STIFFNESS, pace)
    limits.rest_at(g1.STANDING_JOINTS)
    sent = [g1.STANDING_JOINTS] * 3
    for _ in range(100):
        wanted, joints = rng.normal(size=29) * rng.choice([0.1, 2, 1e6]), rng.uniform(LOW, HIGH)
        sent += [limits(wanted, joints) for _ in range(rng.choice([1, 2, 5, 40]))]
    reach = g1.MAX_TORQUE / g1.STIFFNESS
    assert ((sent >= LOW - reach - 1e-9) & (sent <= HIGH + reach + 1e-9)).all()
    for order, limit in enumerate((limits.speed, limits.acceleration, limits.jerk), 1):
        used = np.abs(np.diff(sent, order, axis=0)) / PERIOD**order / limit
        assert used.max() == pytest.approx(1)


def test_a_gentle_motion_passes_unchanged():
    limits = TargetLimits(g1.STIFFNESS)
    limits.rest_at(g1.STANDING_JOINTS)
    for time in np.arange(0, 1, PERIOD):
        wanted = g1.STANDING_JOINTS + 0.2 * np.sin(2 * np.pi * time)
        assert limits(wanted, wanted) == pytest.approx(wanted)


@pytest.mark.parametrize("pace", [1, 0.1])
def test_a_joint_is_never_pressed_against_its_stop(pace):
    limits = TargetLimits(g1.STIFFNESS, pace)
    limits.rest_at(g1.STANDING_JOINTS)
    targets = [limits(HIGH + 1, HIGH) for _ in range(200)]
    assert targets[-1] == pytest.approx(HIGH)
