"""The bundled policy and its reward, on what the camera shows of the drawer."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.live_boxes import episode
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import NodeState
from onlooker.envs.simulation import Simulation
from onlooker.envs.tasks import make_task
from onlooker.policies.library import find_policy
from onlooker.runtime.policy import Policy
from onlooker.sim2real.panda.half_turn import Attempt
from onlooker.sim2real.seeing import objects, wire
from onlooker.sim2real.seeing.progress import PolicyFollower


class Watched(Policy):
    """It acts as it does on the robot, and keeps what it saw."""

    def __init__(self, simulation):
        super().__init__(find_policy("drawer"))
        self._attempt, self._arm = Attempt(Policy(self.path)), simulation.scene.arm
        self.graphs, self.wrist = [], []

    def act(self, graph, state):
        self.graphs.append(replace(graph, times=np.array([len(self.graphs) / self.rate_hz])))
        self.wrist.append(float(self._arm.joints[0, 6]))
        return self._attempt.act(graph), state


def test_the_drawer_is_done_from_images_and_the_monitor_follows_it():
    rig = replace(Rig(), camera=Rig().camera.scaled(0.5))
    simulation = Simulation(make_task("drawer"), 1, seed=0, rig=rig)
    policy, things, rng = (
        Watched(simulation),
        objects.things_for("drawer"),
        np.random.default_rng(0),
    )
    success, rows = episode(policy, simulation, things, rng, disturbed=False)
    _, states, misses, *_ = np.transpose(rows)
    assert success
    assert np.abs(policy.wrist).max() < 2, "the hand turned the way that nears the wrist's stop"
    assert set(states) == {NodeState.SEEN, NodeState.INFERRED}
    assert np.median(misses) < 0.005 and misses.max() < 0.03

    monitor = PolicyFollower(policy.path)
    graphs = [wire.decode_graph(wire.encode_graph(graph)) for graph in policy.graphs]
    progress, stages = np.transpose([monitor.update(graph) for graph in graphs])
    assert monitor.update(graphs[-1]) is None
    assert list(dict.fromkeys(stages)) == [0, 1, 2]
    assert progress[0] < 0.1 and progress[-1] > 0.9
    monitor.reset()
    assert monitor.update(replace(graphs[0], state=0 * graphs[0].state)) is None
    assert monitor.update(graphs[1]).stage == 0


def test_the_objects_that_a_policy_needs_must_be_described(tmp_path):
    with pytest.raises(OnlookerError, match=r"'pour'.*jug, glass"):
        objects.things_for("pour", wanted=["jug", "glass"])
    path = tmp_path / "objects.toml"
    path.write_text('[jug]\nsize = [0.1, 0.1, 0.2]\ncolours = ["#2040c0"]')
    with pytest.raises(OnlookerError, match="lacks glass"):
        objects.things_for("drawer", path, ["jug", "glass"])


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1, "time": 0}'])
@pytest.mark.parametrize("decode", [wire.decode_graph, wire.decode_mug])
def test_a_strangers_message_is_refused_by_topic(decode, text):
    with pytest.raises(OnlookerError, match="/onlooker/"):
        decode(text)
