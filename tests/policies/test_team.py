import os
import shutil
import subprocess
import sys

import pytest
import torch
from filelock import FileLock

from onlooker.core.errors import OnlookerError
from onlooker.policies import team
from onlooker.policies.checkpoint import load_checkpoint
from onlooker.policies.training import CHECKPOINT_FILE
from onlooker.sim2real.launching.environment import check_isolation, isolation
from tests.policies.team_member import TRAININGS, updates_from

needs_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpus)])
def folder(request, drawer_run):
    """Where two processes have been. Torchrun listens everywhere, so it is given only loopback."""
    try:
        check_isolation()
    except OnlookerError as error:
        pytest.skip(str(error))
    folder = drawer_run.with_name(f"team-{request.param}")
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.copytree(drawer_run, folder / "drawer")
            torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
            torchrun += ["--master-addr", "127.0.0.1", "--master-port", "29500"]
            subprocess.run(
                [
                    *isolation(),
                    *torchrun,
                    "-m",
                    "tests.policies.team_member",
                    folder,
                    request.param,
                ],
                cwd=request.config.rootpath,
                env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"},
                check=True,
                timeout=900,
            )
    return folder


@pytest.fixture(scope="module")
def members(folder):
    return [torch.load(folder / f"{rank}.pt", "cpu") for rank in range(2)]


def test_two_processes_make_the_update_that_one_makes_from_all_their_data(members):
    leader, follower = (member["updates"] for member in members)
    torch.testing.assert_close(leader, follower, rtol=0, atol=0)
    torch.testing.assert_close(leader, updates_from(slice(32)), rtol=1e-3, atol=1e-5)
    assert (leader[-1] - updates_from(slice(16))[-1]).abs().max() > 1e-3


def test_each_process_learns_what_only_the_other_has_practised(members):
    for member in members:
        assert member["answers"] == pytest.approx([0.5, -0.5], abs=0.15)


@pytest.mark.parametrize("task", TRAININGS)
def test_networks_and_decisions_stay_equal_while_the_worlds_differ(members, task):
    for leader, follower in zip(*(member[task] for member in members), strict=True):
        torch.testing.assert_close(leader["shared"], follower["shared"], rtol=0, atol=0)
        assert leader["history"] == follower["history"]
        assert not torch.equal(leader["qpos"], follower["qpos"])
    first, resumed = (found["shared"] for found in members[0][task])
    assert any(not torch.equal(first[name], resumed[name]) for name in first if "actor" in name)


@pytest.mark.parametrize("task", TRAININGS)
def test_ctrl_c_in_either_process_saves_the_run_and_it_resumes(folder, members, task):
    for leader, follower in zip(*(member[task] for member in members), strict=True):
        assert leader["code"] == 130 and "--resume" in leader["said"]
        assert follower["code"] == 0 and follower["said"] == ""
    first, resumed = (found["history"] for found in members[0][task])
    assert len(resumed) == 4 and resumed[:2] == first
    first_run = members[0][task][0]
    parts, notes = load_checkpoint(folder / task / CHECKPOINT_FILE)
    assert notes["record"]["steps"] == 4 * 2 * len(first_run["qpos"]) * (
        4 if task == "track" else 8
    )
    for name, weights in parts["policy"].items():
        assert torch.equal(weights, members[1][task][1]["shared"][name])


def test_only_the_leader_writes(members):
    assert members[0]["written"] and members[1]["written"] == []


def test_what_cannot_be_shared_is_refused_once_and_leaves_nothing(folder, members):
    for leader, follower in zip(*(member["refused"] for member in members), strict=True):
        assert leader["code"] == 2 and "without torchrun" in leader["said"]
        assert follower == {"code": 0, "said": ""}
    assert not (folder / "refused").exists()


def test_more_processes_than_gpus_are_refused(monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(torch.cuda.device_count() + 1))
    with pytest.raises(OnlookerError, match="--nproc-per-node gpu"), team.joined("cuda"):
        pass
