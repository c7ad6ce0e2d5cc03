"""Boxes are checked against ManiSkill's own meshes, poses and constants."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.envs.maniskill.library import find_task
from onlooker.envs.maniskill.simulation import ManiSkillSimulation


def seen(simulation):
    return simulation.graph().map(lambda array: array[0].numpy())


def assert_wraps(graph, name, world_points, env):
    """The points touch all six faces of the box, and its z is the most upright of its axes."""
    to_base = np.linalg.inv(env.agent.robot.pose.to_transformation_matrix()[0].numpy())
    node = graph.index(name)
    axes = Rotation.from_quat(graph.quat_wxyz[node], scalar_first=True).as_matrix()
    local = (world_points @ to_base[:3, :3].T + to_base[:3, 3] - graph.center[node]) @ axes
    np.testing.assert_allclose(local.max(0), graph.size[node] / 2, atol=6e-4)
    np.testing.assert_allclose(local.min(0), -graph.size[node] / 2, atol=6e-4)
    assert axes[2, 2] >= np.abs(axes[2, :2]).max()


@pytest.mark.parametrize(
    ("env_id", "solids", "markers"),
    [
        ("PickCube-v1", ["cube"], {"goal_site": (0.05, 0.05, 0.05)}),
        ("PushCube-v1", ["cube"], {"goal_region": (0.2, 0.2, 0.001)}),
        ("RollBall-v1", ["ball"], {"goal_region": (0.2, 0.2, 0.001)}),  # Its robot is turned.
        ("StackCube-v1", ["cubeA", "cubeB"], {}),
        ("PullCubeTool-v1", ["cube", "l_shape_tool"], {}),
        ("PlaceSphere-v1", ["sphere", "bin"], {}),
        ("PegInsertionSide-v1", ["peg", "box_with_hole"], {}),  # Each reset draws new sizes.
    ],
)
def test_each_object_has_its_box(env_id, solids, markers):
    simulation = ManiSkillSimulation(env_id, 1, seed=3)
    simulation.reset()
    graph, env = seen(simulation), simulation.instances[0].env
    assert graph.track_ids == (*solids, *markers, "hand")
    assert [node.label for node in graph.nodes] == list(graph.track_ids)
    actors, to_base = env.scene.state_dict_registry.actors, env.agent.robot.pose.inv()
    for name in solids:
        # A merged actor gives no mesh, and the one that it was merged from does.
        actor = env.scene.actors.get(f"{name}_0", actors[name])
        assert_wraps(graph, name, actor.get_first_collision_mesh().vertices, env)
    for name, size in markers.items():
        place = (to_base * actors[name].pose).p[0]
        np.testing.assert_allclose(graph.center[graph.index(name)], place, atol=1e-5)
        np.testing.assert_allclose(graph.size[graph.index(name)], size, atol=1e-6)
    tool = to_base * env.agent.tcp.pose
    np.testing.assert_allclose(graph.center[-1], tool.p[0], atol=1e-5)
    assert abs(graph.quat_wxyz[-1] @ tool.q[0].numpy()) == pytest.approx(1, abs=1e-5)
    assert graph.size[-1, 1] == pytest.approx(float(env.agent.robot.qpos[0, -2:].sum()), abs=1e-5)


def test_a_tumbled_object_keeps_an_upright_box():
    simulation = ManiSkillSimulation("PullCubeTool-v1", 1)
    env = simulation.instances[0].env
    for turn in Rotation.random(24, random_state=0):
        state = torch.tensor([0, 0, 0.3, *turn.as_quat(scalar_first=True), *[0] * 6]).float()
        simulation.show({"actors": {"l_shape_tool": state}})
        points = env.l_shape_tool.get_first_collision_mesh().vertices
        assert_wraps(seen(simulation), "l_shape_tool", points, env)


def test_a_third_party_s_scene_with_a_hinge_a_mesh_and_look_alikes(tmp_path):
    import trimesh

    base = find_task("PushCube-v1").cls
    import sapien
    from mani_skill.utils.building import actors
    from mani_skill.utils.registration import register_env

    trimesh.creation.cone(0.02, 0.05).export(tmp_path / "cone.stl")

    @register_env("OnlookerChest-v0", max_episode_steps=7, override=True)
    class Chest(base):
        def _load_scene(self, options):
            super()._load_scene(options)
            for name, red in (("left", 1), ("right", 1), ("black", 0)):
                actors.build_cube(self.scene, 0.02, [red, 0, 0, 1], name)
            cone = self.scene.create_actor_builder()
            cone.add_convex_collision_from_file(str(tmp_path / "cone.stl"), scale=(1, 2, 3))
            self.cone = cone.build("cone")
            chest = self.scene.create_articulation_builder()
            body = chest.create_link_builder()
            body.set_name("body")
            body.add_box_collision(half_size=(0.05, 0.08, 0.03))
            lid = chest.create_link_builder(body)
            lid.set_name("lid")
            lid.set_joint_name("hinge")
            lid.add_box_collision(sapien.Pose([0, 0.08, 0]), (0.05, 0.08, 0.005))
            hinge = sapien.Pose([0, -0.08, 0.04])
            lid.set_joint_properties("revolute", [[0, 2]], hinge, sapien.Pose())
            chest.initial_pose = sapien.Pose([0, 0.3, 0.03])
            self.chest = chest.build("chest", fix_root_link=True)

    simulation = ManiSkillSimulation("OnlookerChest-v0", 1)
    env = simulation.instances[0].env
    assert simulation.step_limit == 7
    labels = {node.track_id: node.label for node in simulation.nodes}
    assert labels.pop("right") == "left"
    assert all(name == label for name, label in labels.items())
    assert {"black", "chest/body", "chest/lid"} < set(labels)

    opened = env.chest.get_state()
    opened[0, 13] = 1.2
    simulation.show({"articulations": {"chest": opened}})
    corners = np.array(list(product((-0.05, 0.05), (0, 0.16), (-0.005, 0.005))))
    lid = Rotation.from_euler("x", 1.2).apply(corners) + np.array([0, 0.22, 0.07])
    assert_wraps(seen(simulation), "chest/lid", lid, env)
    assert_wraps(seen(simulation), "cone", env.cone.get_first_collision_mesh().vertices, env)
