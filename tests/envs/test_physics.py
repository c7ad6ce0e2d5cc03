import ctypes
import importlib.util
import logging
import re
import sys
from functools import partial

import mujoco
import pytest
import torch

from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import ARRAY_FIELDS
from onlooker.envs.expert import Script
from onlooker.envs.physics.backends import make_physics
from onlooker.envs.physics.interface import Physics
from onlooker.envs.robots.panda import Command
from onlooker.envs.scene import build_model
from onlooker.envs.simulation import Simulation

needs_warp = pytest.mark.skipif(
    importlib.util.find_spec("mujoco_warp") is None, reason="needs the gpu extra"
)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
WARP_DEVICES = [
    pytest.param("cpu", marks=needs_warp),
    pytest.param("cuda", marks=[needs_warp, needs_gpu]),
]
BACK_ENDS = [
    pytest.param({"backend": "threads"}, id="threads"),
    pytest.param({"backend": "warp"}, id="warp-cpu", marks=needs_warp),
    pytest.param({"device": "cuda"}, id="warp-cuda", marks=[needs_warp, needs_gpu]),
]
POSES = ("xpos", "xquat", "geom_xpos", "geom_xmat")
# For the worst world, where a contact may begin a substep apart. The median gets a thousandth.
TOLERANCES = {"xpos": 1e-3, "geom_xpos": 1e-3, "qpos": 0.01, "geom_xmat": 0.02, "qvel": 0.5}


@pytest.fixture(autouse=True)
def nothing_is_printed_and_no_log_file_is_left(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    ctypes.CDLL(None).fflush(None)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "WARNING" not in printed.err
    assert not list(tmp_path.iterdir())


def warp_physics(*arguments, **options):
    from onlooker.envs.physics.warp import WarpPhysics

    return WarpPhysics(*arguments, **options)


def is_finite(simulation):
    graph = simulation.graph()
    parts = [simulation.snapshot(), *(getattr(graph, name) for name in ARRAY_FIELDS)]
    return all(part.isfinite().all() for part in parts)


@pytest.mark.parametrize("device", WARP_DEVICES)
@pytest.mark.parametrize("phase", ["free motion", "pulling", "holding the cube"])
def test_warp_agrees_with_threads_over_one_control_step(shown, resume, device, phase):
    during = {
        "free motion": (shown.opening > 0.079) & (shown.position[..., 2] > 0.15),
        "pulling": (shown.pulled > 0.02) & (shown.pulled < 0.14),
        "holding the cube": shown.lifted,
    }[phase].nonzero()
    at = during[torch.linspace(0, len(during) - 1, 64).long()].unbind(1)
    threads = resume(shown.snapshot[at])
    warp = resume(shown.snapshot[at], backend="warp", device=device)
    before = threads.physics.xpos.clone()

    assert not threads.step(shown.command(at)).any()
    assert not warp.step(Command(*(part.to(device) for part in shown.command(at)))).any()

    assert (threads.physics.xpos - before).abs().max() > 0.01
    for name, tolerance in TOLERANCES.items():
        gaps = getattr(warp.physics, name).cpu() - getattr(threads.physics, name)
        gaps = gaps.flatten(1).abs().amax(1)
        logging.info("%s: median %.1e, worst %.1e", name, gaps.median(), gaps.max())
        assert gaps.max() < tolerance, name
        assert gaps.median() < tolerance / 1000, name


@pytest.mark.parametrize("device", WARP_DEVICES)
def test_the_expert_succeeds_on_warp(task, shown, resume, device):
    simulation = resume(shown.snapshot[0], backend="warp", device=device)
    for step in range(len(shown.snapshot)):
        assert not simulation.step(Command(*(p.to(device) for p in shown.command(step)))).any()
    assert task.success(simulation.scene).all()


@pytest.mark.parametrize("options", BACK_ENDS)
def test_poses_are_those_of_the_state_after_a_step(task, hold, options):
    simulation = Simulation(task, 2, **options)
    command = hold(simulation)
    simulation.step(command._replace(position=command.position + 0.1))
    physics, data = simulation.physics, mujoco.MjData(simulation.model)
    for name in ("qpos", "mocap_pos", "mocap_quat"):
        getattr(data, name)[:] = getattr(physics, name)[1].cpu().numpy()
    mujoco.mj_kinematics(simulation.model, data)
    for name in POSES:
        pose = getattr(physics, name)[1].cpu().numpy().ravel()
        assert pose == pytest.approx(getattr(data, name).ravel(), abs=1e-5), name


@pytest.mark.parametrize("options", BACK_ENDS)
@pytest.mark.parametrize("cure", ["reset", "restore"])
@pytest.mark.parametrize("damage", ["nan position", "huge speed", "nan command", "nan seen"])
def test_a_world_that_blows_up_is_flagged_alone_and_recovers(task, hold, options, damage, cure):
    sound, hurt = (Simulation(task, 3, **options) for _ in range(2))
    victim = torch.tensor([False, True, False], device=hurt.device)
    start, command = hurt.snapshot(), hold(hurt)
    if damage == "nan position":
        hurt.physics.qpos[1] = torch.nan
    elif damage == "huge speed":
        hurt.physics.qvel[1] = 1e9
    elif damage == "nan command":
        command.position[1] = torch.nan
    else:
        hurt.physics.qpos[1] = torch.nan
        hurt.physics.refresh()
        hurt._camera.look()

    assert not sound.step(hold(sound)).any()
    assert hurt.step(command).equal(victim)
    assert torch.allclose(hurt.physics.qpos[~victim], sound.physics.qpos[~victim], atol=1e-5)
    hurt.physics.check_capacity()

    if cure == "reset":
        hurt.reset(victim)
    else:
        hurt.restore(victim, start)
    assert is_finite(hurt)
    assert not hurt.step(hold(hurt)).any()
    assert is_finite(hurt)
    assert (hurt.physics.qvel.abs() < 1).all()


@pytest.mark.parametrize("memory", ["12K", "40K"])  # Contacts are dropped; the solver gives up.
def test_threads_out_of_room_stop_with_a_size_that_is_enough(pile, memory):
    cramped = make_physics(pile(f'<size memory="{memory}"/>'), 2)
    cramped.step(100)
    assert cramped.take_faults().all()
    with pytest.raises(OnlookerError, match="<size memory=") as raised:
        cramped.check_capacity()

    roomy = make_physics(pile(re.search("<size.*/>", str(raised.value))[0]), 2)
    roomy.step(400)
    assert not roomy.take_faults().any()
    roomy.check_capacity()


@pytest.mark.parametrize("device", WARP_DEVICES)
def test_warp_grows_until_a_pile_fits(pile, device):
    physics = warp_physics(pile(), 2, device, contacts_per_world=8)
    heights, start = physics.xpos[:, 1:, 2], [part.clone() for part in physics.state]

    def drop():
        for part, values in zip(physics.state, start, strict=True):
            part.copy_(values)
        physics.step(80)
        faults = physics.take_faults()
        physics.check_capacity()
        return faults

    assert drop().all()
    assert any(not drop().any() for _ in range(3))
    reference = make_physics(pile(), 2)
    reference.step(80)
    assert torch.allclose(heights.cpu().double(), reference.xpos[:, 1:, 2], atol=2e-3)


@pytest.mark.parametrize("device", WARP_DEVICES)
def test_warp_out_of_rows_faults_only_the_crowded_world(task, shown, resume, device):
    crowded = shown.snapshot[shown.lifted[:, 0].nonzero()[0, 0], 0]
    source = resume(torch.stack([shown.snapshot[5, 0], crowded])).physics
    physics = warp_physics(build_model(task, Rig()), 2, device, rows_per_world=40)
    for expected in ([False, True], [False, False]):
        for part, values in zip(physics.state, source.state, strict=True):
            part.copy_(values)
        physics.step(3)
        assert physics.take_faults().tolist() == expected
        physics.check_capacity()
    source.step(3)
    assert torch.allclose(physics.xpos.cpu().double(), source.xpos, atol=1e-4)


@needs_warp
@needs_gpu
def test_cuda_work_is_ordered_with_any_stream_and_never_waits_for_the_host(task):
    simulation = Simulation(task, 1024, device="cuda")
    physics, script = simulation.physics, Script(simulation.scene)
    task.demonstrate(simulation.scene, script)
    simulation.step(script.command(0))
    start = [part.clone() for part in physics.state]
    physics.step(10)
    expected = physics.xpos.clone()
    physics.qpos.zero_()
    torch.cuda.synchronize()

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)  # A step that did not wait would start before the writes below.
        torch.cuda.set_sync_debug_mode("error")
        try:
            for part, values in zip(physics.state, start, strict=True):
                part.copy_(values)
            physics.refresh()
            physics.step(10)
            result, faults = physics.xpos.clone(), physics.take_faults()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    torch.cuda.synchronize()
    assert not faults.any()
    assert torch.allclose(result, expected, atol=1e-4)


def test_a_glide_in_one_call_equals_its_substeps(task):
    whole, parts = Simulation(task, 3), Simulation(task, 3)
    parts.physics.glide = partial(Physics.glide, parts.physics)
    arm, start = whole.scene.arm, whole.snapshot()
    command = Command(arm.position - 0.1, arm.quat_wxyz.roll(1, 0), torch.ones(3, dtype=torch.bool))
    for simulation in (whole, parts):
        for _ in range(8):
            simulation.step(command)
    assert torch.equal(whole.snapshot(), parts.snapshot())
    assert not torch.equal(whole.snapshot(), start)


def test_missing_warp_names_the_extra(pile, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_warp", None)
    monkeypatch.delitem(sys.modules, "onlooker.envs.physics.warp", raising=False)
    with pytest.raises(OnlookerError, match=re.escape('pip install ".[gpu]"')):
        make_physics(pile(), 1, "cuda")


@needs_warp
def test_missing_cuda_names_the_way_out(pile, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(OnlookerError, match="--device cpu"):
        make_physics(pile(), 1, "cuda")
