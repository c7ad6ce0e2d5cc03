import math

import mujoco
import numpy as np
import pytest
import torch

from onlooker import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.core.stages import Segment, Stage
from onlooker.envs.rebuilt.building import Look, build_scene, completed
from onlooker.envs.rebuilt.task import Region, SceneTask, gap_between
from onlooker.envs.robots.panda import Command
from onlooker.envs.simulation import Simulation

SHARE = np.concatenate([np.zeros(10), np.linspace(0, 1, 30), np.ones(10)])
CUTS = (Segment(0, 10, 40, 50),)


def demos_of(sizes, local_paths, spread=0.05, count=12):
    """`local_paths(rng)` gives x, y, z and yaw for each object, in a frame put at random."""
    rng, demos = np.random.default_rng(0), []
    nodes = tuple(Node(name, name, "hand" if name == "hand" else "object") for name in sizes)
    for _ in range(count):
        paths = [np.column_stack(np.broadcast_arrays(*p, SHARE)[:4]) for p in local_paths(rng)]
        x, y, z, yaw = np.stack(paths, 1).transpose(2, 0, 1)
        turn = rng.uniform(-0.3, 0.3)
        flat = (x + 1j * y) * np.exp(1j * turn) + 0.5 + rng.uniform(-spread, spread, 2) @ [1, 1j]
        center = np.stack([flat.real, flat.imag, z], -1) + rng.normal(0, 0.001, (*z.shape, 3))
        half = (yaw + turn + rng.normal(0, 0.01, z.shape)) / 2
        quat = np.stack([np.cos(half), 0 * z, 0 * z, np.sin(half)], -1)
        size, ones = np.broadcast_to(list(sizes.values()), center.shape), np.ones(z.shape)
        graph = SceneGraph(nodes, "3d", np.arange(50) / 10, center, size, quat, ones, ones)
        demos.append((graph, CUTS))
    return demos


def rebuilt(demos, mover, looks=None):
    names = demos[0][0].ids_with_role("object")
    return build_scene(demos, names, [Stage(mover, None)], looks or {}, 0.0)


def drawer():
    sizes = {"cabinet": (0.24, 0.2, 0.1), "drawer": (0.22, 0.16, 0.06), "hand": (0.02, 0.016, 0.05)}
    out = 0.01 + 0.15 * SHARE
    return demos_of(sizes, lambda _: [(0, 0, 0.05, 0), (out, 0, 0.05, 0), (out + 0.14, 0, 0.06, 0)])


def into_tray(rng):
    start, arc = rng.uniform(-0.03, 0.03), 0.1 * np.sin(math.pi * SHARE)
    block = (
        start * (1 - SHARE),
        -0.2 * (1 - SHARE),
        0.02 + 0.012 * SHARE + arc,
        rng.uniform(-1, 1),
    )
    return [(0, 0, 0.03, 0), block]


TRAY = {"tray": (0.16, 0.16, 0.06), "block": (0.04, 0.04, 0.04)}


def settled(task, body, position):
    simulation = Simulation(task, 8)
    scene = simulation.scene
    scene.place(body, position(scene), scene.uniform(0, 0))
    for _ in range(8):
        simulation.step(Command(scene.arm.position, scene.arm.quat_wxyz, torch.zeros(8).bool()))
    return simulation


def test_a_drawer_slides_in_its_cabinet_and_has_a_handle_where_it_was_held():
    model = mujoco.MjModel.from_xml_string(rebuilt(drawer(), "drawer"))
    joint = model.joint("drawer")
    assert joint.type == mujoco.mjtJoint.mjJNT_SLIDE
    assert joint.axis == pytest.approx([1, 0, 0])
    assert joint.range == pytest.approx([0, 0.16], abs=0.012)
    assert model.body("drawer").parentid == model.body("cabinet").id
    handle = model.geom(model.ngeom - 1)
    assert abs(handle.pos[0] - 0.14) < handle.size[0] - 0.01
    assert 2 * handle.size[1] == pytest.approx(0.016, abs=0.001)


@pytest.mark.parametrize("lid", [False, True])
def test_an_arc_is_a_hinge(lid):
    angle, radius = 1.2 * SHARE, 0.1
    x, away = radius * (np.cos(angle) - 1), radius * np.sin(angle)
    part = (x, 0, 0.155 + away, 0) if lid else (x, 0.11 + away, 0.075, angle)
    sizes = {"box": (0.2, 0.2, 0.15), "flap": (0.2, 0.2, 0.01) if lid else (0.2, 0.02, 0.14)}
    scene = rebuilt(demos_of(sizes, lambda _: [(0, 0, 0.075, 0), part]), "flap")
    model = mujoco.MjModel.from_xml_string(scene)
    data, box = mujoco.MjData(model), model.body("box")
    assert model.joint("flap").type == mujoco.mjtJoint.mjJNT_HINGE
    limits = model.joint("flap").range
    data.qpos[0] = 1.2 * np.sign(limits.sum())
    assert limits[0] <= data.qpos[0] <= limits[1]
    mujoco.mj_kinematics(model, data)
    opened = (data.body("flap").xpos - box.pos) @ data.body("box").xmat.reshape(3, 3)
    end = [np.broadcast_to(value, SHARE.shape)[-1] for value in part[:3]]
    assert opened == pytest.approx(np.subtract(end, (0, 0, 0.075)), abs=0.008)


@pytest.mark.parametrize("is_round", [False, True])
def test_a_thing_falls_into_its_container_and_rests_where_it_was_seen_to(is_round):
    scene = rebuilt(demos_of(TRAY, into_tray), "block", {"tray": Look(round=is_round)})
    goal = Region("block", "tray", None, (0, 0, 0.002), (0.02, 0.02, 0.002))
    task = SceneTask(scene, list(TRAY), [goal])
    assert (
        settled(task, "block", lambda s: s.position("tray") + s.point(0, 0, 0.06)).success().all()
    )
    assert not Simulation(task, 8).success().any()


def test_starts_cover_those_shown_and_never_overlap():
    def scattered(rng):
        return [
            (*rng.uniform(-0.1, 0.1, 2), 0.02, 0),
            (0.25, 0.1 * SHARE**3, 0.02 + 0.1 * np.sin(math.pi * SHARE), 0),
        ]

    sizes = {"base": (0.07, 0.04, 0.04), "block": (0.04, 0.04, 0.04)}
    demos = demos_of(sizes, scattered, spread=0.1)
    scene = Simulation(SceneTask(rebuilt(demos, "block"), list(sizes), []), 400).scene
    drawn, shown = scene.position("base").numpy(), np.array([g.center[0, 0] for g, _ in demos])
    assert (drawn.min(0) < shown.min(0) + 0.005).all() and (
        drawn.max(0) > shown.max(0) - 0.005
    ).all()
    assert (np.ptp(drawn, axis=0) < 1.25 * np.ptp(shown, axis=0)).all()
    assert (scene.position("base") - scene.position("block")).norm(dim=-1).min() > 0.05


def test_the_gap_between_footprints():
    square, pose = torch.tensor([0.1, 0.1, 0.1]), torch.zeros(4)
    others = torch.tensor([[0.3, 0, 0, 0], [0.3, 0, 0, math.pi / 4], [0.05, 0.05, 0, 0]])
    gaps = gap_between(pose, square, others, square)
    assert gaps.tolist() == pytest.approx([0.2, 0.25 - 0.05 * math.sqrt(2), -0.05], abs=1e-6)


OWN_SCENE = """<mujoco><worldbody>
  <body name="tray" mocap="true"><geom type="box" size="0.08 0.08 0.03"/></body>
  <body name="block"><freejoint/><geom type="sphere" size="0.02"/></body>
</worldbody></mujoco>"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<freejoint/>", '<joint type="free"/>'),
        ("<worldbody>", '<compiler fusestatic="true"/><worldbody>'),
    ],
)
def test_a_users_scene_keeps_its_shapes_and_takes_the_demonstrated_starts(old, new):
    scene = completed(OWN_SCENE.replace(old, new), rebuilt(demos_of(TRAY, into_tray), "block"))
    simulation = Simulation(SceneTask(scene, list(TRAY), []), 50, rig=Rig(table_height=-0.1))
    assert mujoco.mjtGeom.mjGEOM_SPHERE in simulation.model.geom_type
    mean = simulation.scene.position("block").mean(0)
    assert mean.tolist() == pytest.approx([0.5, -0.2, -0.08], abs=0.03)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"block"', '"cube"', "no body named 'block'.*tray, cube"),
        ("<worldbody>", '<include file="secret.xml"/><worldbody>', "<include>"),
        ("<worldbody>", '<extension><plugin plugin="x"/></extension><worldbody>', "<extension>"),
        ("<mujoco>", '<!DOCTYPE a [<!ENTITY b "c">]><mujoco>', "DOCTYPE"),
        ("</mujoco>", "", "not XML"),
        ("mujoco>", "robot>", "not <mujoco>"),
        ("<freejoint/>", "", "cannot move"),
        ("<worldbody>", '<worldbody><geom name="table" type="box" size="1 1 0.05"/>', "a plane"),
        ("sphere", "ellipsoid", "MuJoCo refuses"),
        ("<freejoint/>", "<body>" * 40 + "</body>" * 40, "nested"),
        (
            "</mujoco>",
            '<custom><numeric name="block/size" data="40 40 40"/></custom></mujoco>',
            "metres",
        ),
        (
            "</mujoco>",
            '<custom><numeric name="tray/start" data="0 1"/></custom></mujoco>',
            "7 numbers",
        ),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(old, new, cause):
    ours = rebuilt(demos_of(TRAY, into_tray, count=3), "block")
    goal = Region("block", None, None, (0, 0, 0), (1, 1, 1))
    with pytest.raises(OnlookerError, match=cause):
        SceneTask(completed(OWN_SCENE.replace(old, new), ours), list(TRAY), [goal])
