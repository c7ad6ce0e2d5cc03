import json
import math
from pathlib import Path
from subprocess import CompletedProcess

import pytest
import torch

import onlooker
from onlooker.cli.main import parse
from onlooker.core.errors import OnlookerError
from onlooker.policies.training import TrainingRecord
from onlooker.workflows.run_folder import TRAINING_JSON, write_result
from onlooker.workflows.speed import gpu, teach


def without_maniskill(*_):
    raise OnlookerError("It is not installed.")


@pytest.mark.parametrize("mug_success", [0.95, 0.5])
def test_each_training_compiles_anew_and_only_successes_get_a_ratio(
    tmp_path, monkeypatch, caplog, mug_success
):
    commands, caches = [], []

    def run(arguments, env, **_):
        commands.append(command := parse(arguments[3:]))
        caches.append(Path(env["WARP_CACHE_PATH"]))
        assert not caches[-1].exists()
        command.out.mkdir()
        write_result(command.out / TRAINING_JSON, TrainingRecord(seconds=2.0, steps=100))
        result = {"steps": 100, "success_rate": mug_success if command.task == "mug" else 1.0}
        return CompletedProcess(arguments, 0, json.dumps(result))

    monkeypatch.setattr(teach, "subprocess", type("Subprocess", (), {"run": run}))
    monkeypatch.setattr(gpu, "time_pick_cube", without_maniskill)
    result = onlooker.bench("gpu", out=tmp_path, device="cpu", minutes=2, seed=3)

    asked = [(each.task, each.minutes, each.seed) for each in commands]
    assert asked == [(task, 2, 3) for task in ("drawer", "mug", "track")]
    assert len(set(caches)) == 3 and "ManiSkill is left out" in caplog.text
    assert result.baseline == 540 and math.isnan(result.ratio) == (mug_success < 0.9)
    assert result.timings[0].seconds == sum(timing.seconds for timing in result.timings[2:5])
    assert json.loads((tmp_path / "bench.json").read_text())["timings"][0]["steps"] == 300
    with pytest.raises(OnlookerError, match="not empty"):
        onlooker.bench("gpu", out=tmp_path, device="cpu")


def test_a_cpu_never_stands_in_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(OnlookerError, match="no CUDA GPU"):
        onlooker.bench("gpu", out=tmp_path / "bench")
    assert not (tmp_path / "bench").exists()
