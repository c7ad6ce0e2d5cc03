"""On made-up tensors: the simulator cannot be installed."""

import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.core.scene_graph import NodeState
from onlooker.envs import isaac_gym
from onlooker.envs.isaac_gym import Hand, IsaacGymScenes, Part, read_origins, read_rows

BODIES = {
    "franka": ["panda_link0", "panda_hand", "panda_leftfinger", "panda_rightfinger"],
    "cabinet": ["frame", "drawer"],
    "cube": ["box"],
}
OBJECTS = {
    "block": Part("cube", (0.04, 0.05, 0.06), label="toy"),
    "tray": Part("cabinet/drawer", (0.2, 0.2, 0.1), offset=(0.1, 0, 0)),
}
TILTED = Rotation.from_euler("ZY", [90, 20], degrees=True)
DOWN = Rotation.from_euler("x", 180, degrees=True)
# In the robot's base frame.
POSES = {
    "cube": ((0.5, 0.1, 0.02), TILTED),
    "cabinet/drawer": ((0.4, -0.2, 0.1), Rotation.from_euler("z", 90, degrees=True)),
    "franka/panda_hand": ((0.3, 0, 0.4), DOWN),
    "franka/panda_leftfinger": ((0.3, 0.015, 0.34), DOWN),
    "franka/panda_rightfinger": ((0.3, -0.015, 0.34), DOWN),
}
ORIGINS = [(0, 0, 0), (2, 0, 0), (0, 2, 0)]


class Gym:
    """Each environment has its actors in another order. Environments are their numbers."""

    def __init__(self, yaw=0.0):
        self.actors = [np.roll(list(BODIES), env).tolist() for env in range(3)]
        self.bodies = [(e, f"{a}/{b}") for e in range(3) for a in self.actors[e] for b in BODIES[a]]
        base = Rotation.from_euler("z", yaw)

        def state(env, name):
            position, rotation = POSES.get(name, ((0, 0, 0), Rotation.identity()))
            xyzw = (base * rotation).as_quat()
            return [*(base.apply(position) + ORIGINS[env]), *xyzw, *range(6)]

        self.root_states = torch.tensor([state(e, a) for e in range(3) for a in self.actors[e]])
        self.body_states = torch.tensor([state(*body) for body in self.bodies])

    def get_env_count(self, sim):
        return 3

    def get_env(self, sim, number):
        return number

    def get_env_origin(self, env):
        return SimpleNamespace(**dict(zip("xyz", ORIGINS[env], strict=True)))

    def get_actor_count(self, env):
        return 3

    def get_actor_name(self, env, actor):
        return self.actors[env][actor]

    def get_actor_index(self, env, actor, domain):
        return {"sim": 3 * env + actor}[domain]

    def get_actor_rigid_body_names(self, env, actor):
        return BODIES[self.actors[env][actor]]

    def find_actor_rigid_body_index(self, env, actor, body, domain):
        return {"sim": self.bodies.index((env, f"{self.actors[env][actor]}/{body}"))}[domain]


@pytest.fixture(autouse=True)
def isaacgym(monkeypatch):
    gymapi = SimpleNamespace(DOMAIN_SIM="sim")
    monkeypatch.setitem(sys.modules, "isaacgym", SimpleNamespace(gymapi=gymapi))


@pytest.mark.parametrize("frame", ["base", "origins"])
def test_boxes_are_found_by_name_in_the_base_frame_with_w_first(frame):
    gym = Gym(yaw=0.7 if frame == "base" else 0)
    where = {"base": "franka"} if frame == "base" else {"origins": read_origins(gym, None)}
    scenes = IsaacGymScenes(read_rows(gym, None), OBJECTS, hand=Hand(), **where)
    graph = scenes.graph(gym.root_states.view(3, -1, 13), gym.body_states, 1.5).map(np.asarray)
    assert graph.track_ids == ("block", "tray", "hand") and graph.nodes[0].label == "toy"
    assert graph.ids_with_role("hand") == ("hand",) and graph.times.tolist() == [1.5] * 3
    centers = [(0.5, 0.1, 0.02), (0.4, -0.1, 0.1), (0.3, 0, 0.4 - 0.1034)]
    np.testing.assert_allclose(graph.center, [centers] * 3, atol=1e-6)
    np.testing.assert_allclose(graph.size[:, 0], [OBJECTS["block"].size] * 3)
    np.testing.assert_allclose(graph.size[:, 2, 1], 0.03, atol=1e-6)
    for node, rotation in ((0, TILTED), (2, DOWN)):
        found = Rotation.from_quat(graph.quat_wxyz[:, node], scalar_first=True)
        assert (found * rotation.inv()).magnitude().max() < 1e-5


def test_a_state_that_blew_up_is_an_absent_box():
    gym = Gym()
    rows = read_rows(gym, None)
    gym.root_states[rows[1]["cube"]] = torch.nan
    graph = IsaacGymScenes(rows, OBJECTS).graph(gym.root_states, gym.body_states)
    assert (graph.state == NodeState.ABSENT).nonzero().tolist() == [[1, 0]]


def test_missing_names_and_wrong_tensors_are_reported():
    gym = Gym()
    rows = read_rows(gym, None)
    scenes = IsaacGymScenes(rows, OBJECTS)
    with pytest.raises(OnlookerError, match="Give body_states"):
        scenes.graph(gym.root_states)
    for states in (gym.root_states[:, :7], gym.root_states[:3]):
        with pytest.raises(OnlookerError, match="root_states has shape"):
            scenes.graph(states, gym.body_states)
    with pytest.raises(OnlookerError, match=r"Give \(3, 3\)"):
        IsaacGymScenes(rows, OBJECTS, origins=ORIGINS[:2])
    del rows[2]["cube"]
    with pytest.raises(OnlookerError, match=r"Environment 2 has no 'cube'.*cabinet/drawer"):
        IsaacGymScenes(rows, OBJECTS)
    gym.actors[1] = ["cube"] * 3
    gym.bodies.append((1, "cube/box"))
    with pytest.raises(OnlookerError, match="two actors named 'cube'"):
        read_rows(gym, None)


def test_the_calls_agree_with_the_published_stubs_and_wrong_ones_do_not(tmp_path):
    published = distribution("isaacgym-stubs").locate_file("isaacgym-stubs/gymapi.pyi")
    (tmp_path / "isaacgym").mkdir()
    (tmp_path / "isaacgym" / "__init__.pyi").touch()
    # As published, two properties have a keyword for a name, and mypy stops there.
    mended = published.read_text().replace("def lambda(", "def lambda_(")
    (tmp_path / "isaacgym" / "gymapi.pyi").write_text(mended)
    source = Path(isaac_gym.__file__).read_text()
    (tmp_path / "adapter.py").write_text(source)
    (tmp_path / "wrong.py").write_text(source.replace("name(env, actor)", "name(sim, actor)"))
    flags = ["--no-site-packages", "--ignore-missing-imports", "--cache-dir", os.devnull]
    command = [sys.executable, "-m", "mypy", *flags, "adapter.py", "wrong.py"]
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=tmp_path, env=alone, capture_output=True, text=True)
    (error,) = [line for line in done.stdout.splitlines() if line.startswith(("adapter", "wrong"))]
    assert error.startswith("wrong.py") and 'type "Sim"; expected "Env"' in error


def test_the_example_pays_the_environment_whose_drawer_opens(example, drawer_run, capsys):
    example("isaac_gym_reward.py")(drawer_run)
    assert "Stages [0, 1]" in capsys.readouterr().out
