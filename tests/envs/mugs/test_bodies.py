import dataclasses

import mujoco
import numpy as np
import pytest
import torch

from onlooker.envs.mugs import bodies
from onlooker.envs.mugs.bodies import PER_WORLD, shape_worlds
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.loader import load_mug
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.mugs.surface import mug_surface

MUGS = generate_mugs(16, seed=1)
INVERTED = np.arange(16) % 2
TILTS = np.radians(np.linspace(0, 35, 16))
BACKENDS = ["threads", "warp"]


@pytest.fixture(scope="module")
def template(bench):
    return bench.table_spec().compile()


def held(run):
    """Lifted 10 cm with both pads on the handle, throughout the last two seconds."""
    lift = run.poses[-20:, :, 2] - run.poses[0, :, 2]
    return ((lift > 0.1) & run.pads[-20:].all(-1)).all(0)


def looped_mug(gap):
    """A straight mug with a half-round handle, whose inside is `gap` from the wall."""
    angle, reach = np.linspace(0, np.pi, 9), gap + 0.004
    path = np.stack([0.04 + reach * np.sin(angle), 0.05 + 0.03 * np.cos(angle)], -1)
    shape = (0.1, np.full(8, 0.04), path, 0.012, 0.008)
    return Mug("looped", *shape, 0.3, lambda: mug_surface(*shape, 0.004, 0.006))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_shaped_world_equals_the_model_compiled_for_its_mug(
    backend, bench, template, monkeypatch
):
    physics = bench.stand(template, MUGS[:4], INVERTED[:4], backend).physics
    scales = [0.7, 1.0, 1.25, 1.5]
    shape_worlds(physics, MUGS[4:8], torch.tensor(scales))
    for world, (mug, scale) in enumerate(zip(MUGS[4:8], scales, strict=True)):
        heavier = dataclasses.replace(mug, mass=mug.mass * scale)
        monkeypatch.setattr(bodies, "generate_mugs", lambda *_, mug=heavier, **__: [mug])
        model = bench.table_spec().compile()
        for name in PER_WORLD:
            # The world's subtree mass is used by nothing.
            first = int(name == "body_subtreemass")
            values = physics.per_world[name][world, first:].numpy()
            assert values == pytest.approx(getattr(model, name)[first:], rel=1e-5, abs=1e-7), name
        data = mujoco.MjData(model)
        data.qpos = physics.qpos[world].numpy()
        mujoco.mj_kinematics(model, data)
        assert physics.geom_xpos[world].numpy() == pytest.approx(data.geom_xpos, abs=1e-5)
        rotations = physics.geom_xmat[world].flatten(1).numpy()
        assert rotations == pytest.approx(data.geom_xmat, abs=1e-5)


def test_mugs_stand_still_either_way_up(bench, template):
    scene = bench.stand(template, generate_mugs(128, seed=2), np.arange(128) % 2)
    start = scene.pose.clone()
    scene.physics.step(30)
    settled = scene.pose.clone()
    scene.physics.step(100)
    assert (settled - start).abs().max() < 0.002
    assert (scene.pose - settled).abs().max() < 1e-4


def test_a_pinch_lifts_generated_mugs_and_holds_them_steady(bench, template):
    scene = bench.stand(template, MUGS, INVERTED)
    run = bench.pinch_and_lift(scene, TILTS)
    assert held(run).all() and not run.pads[:23].any()
    assert not scene.physics.take_faults().any()
    assert (run.poses[-1] - run.poses[-11]).abs().max() < 0.01
    between_pads = scene.arm.opening.numpy() + 0.003
    assert between_pads == pytest.approx([mug.handle_width for mug in MUGS], abs=0.001)


def test_the_back_ends_agree_on_a_pinch_with_their_own_friction_and_gains(bench, template):
    fields = ("geom_friction", "actuator_gainprm", "actuator_biasprm")
    runs = []
    for backend in BACKENDS:
        scene = bench.stand(template, MUGS[:4], INVERTED[:4], backend, fields)
        friction, gain, bias = (scene.physics.per_world[name].clone() for name in fields)
        friction[2] *= 0.02
        gain[3, :3] *= 0.02
        bias[3, :3] *= 0.02
        for name, values in zip(fields, (friction, gain, bias), strict=True):
            scene.physics.per_world[name].copy_(values)
        runs.append(bench.pinch_and_lift(scene, TILTS[8:12]))
        assert held(runs[-1]).tolist() == [True, True, False, False]
    assert (runs[0].poses - runs[1].poses)[:, :2].abs().max() < 0.001


@pytest.mark.parametrize(
    "name", ["gso_ace_kristen.obj", "ycb_025_mug.obj", "mujoco_mug.obj", "blocky_mug.obj"]
)
def test_a_pinch_lifts_loaded_mugs(name, bench, data):
    mug = load_mug(data / "mugs" / name)
    scene = bench.stand(bench.table_spec(mug).compile(), [mug] * 4, INVERTED[:4])
    run = bench.pinch_and_lift(scene, np.radians([0, 0, 25, 25]))
    assert (run.poses[10] - run.poses[3]).abs().max() < 1e-4
    assert held(run).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loaded", [True, False])
def test_a_mug_hangs_on_a_peg_through_its_handle(loaded, bench, tmp_path):
    mug = looped_mug(gap=0.025)
    if loaded:
        mug.mesh.export(tmp_path / "mug.stl")
        mug = load_mug(tmp_path / "mug.stl")
    spec = bench.table_spec(mug if loaded else None)
    x, z = 0.8 + 0.04 + 0.0125, 0.35
    peg = spec.worldbody.add_body(name="peg")
    peg.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, size=[0.004, 0, 0], fromto=[x, -1, z, x, 1, z])
    spec.add_sensor(
        name="on_peg",
        type=mujoco.mjtSensor.mjSENS_CONTACT,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        objname="peg",
        intprm=(1, 0, 1),
    )
    scene = bench.stand(spec.compile(), [mug], [0])
    scene.pose[0] = torch.tensor([0.8, 0, 0.3, 1, 0, 0, 0])
    scene.physics.step(1)
    assert scene.physics.sensordata[0, -1] == 0
    scene.physics.step(200)
    assert scene.physics.sensordata[0, -1] > 0 and scene.pose[0, 2] > 0.2


def test_a_gap_that_closes_is_warned_of(bench):
    with pytest.warns(UserWarning, match="gap of looped closes"):
        bench.table_spec(looped_mug(gap=0.005))
