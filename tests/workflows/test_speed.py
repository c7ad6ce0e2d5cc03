"""The benchmarks' work and sums. No test asks that anything be fast."""

import json
import math
from importlib.util import find_spec

import numpy as np
import pytest

import onlooker
from onlooker.cli.main import main
from onlooker.core.errors import OnlookerError
from onlooker.workflows.speed import growth, maniskill, sb3, scale, step, teach
from onlooker.workflows.speed.subject import Subject
from onlooker.workflows.speed.timing import Timing, by_rate, by_time


@pytest.fixture(scope="module")
def subject():
    subject = Subject.for_stepping("rubbish", 0)
    subject.task.time_limit = 0.5
    return subject


@pytest.fixture
def tiny(subject, monkeypatch):
    for maker in ("for_stepping", "for_learning"):
        monkeypatch.setattr(Subject, maker, lambda *_: subject)
    for module in (maniskill, sb3, scale, step):
        monkeypatch.setattr(module, "WORLDS", 16)
    monkeypatch.setattr(step, "_MANY_WORLDS", 32)


def checkout(folder, program):
    (folder / "onlooker").mkdir(parents=True)
    (folder / "onlooker" / "__init__.py").touch()
    (folder / "onlooker" / "__main__.py").write_text(program)
    return folder


def test_ratios_say_how_many_times_as_fast_ours_is():
    ours, theirs = Timing("ours", 600, 2.0, 4.0, 0.95), Timing("theirs", 100, 5.0, 5.0, 0.9)
    rates, times = by_rate([ours, theirs], baseline_copies=3), by_time([ours, theirs], 0.9)
    assert (rates.ours, rates.baseline, rates.ratio, rates.cpu_ratio) == (300, 60, 5, 7.5)
    assert (times.ours, times.baseline, times.ratio, times.cpu_ratio) == (2, 5, 2.5, 1.25)
    short = by_time([ours, theirs], 0.95)
    assert short.ours == 2 and all(map(math.isnan, (short.baseline, short.ratio, short.cpu_ratio)))


def test_step_keeps_its_figures_and_prints_them(tiny, tmp_path, capsys):
    assert main(["bench", "step", "--steps", "64", "--out", str(tmp_path)]) == 0
    found = json.loads((tmp_path / "bench.json").read_text())
    assert {"ours", "baseline", "ratio", "unit", "machine"} <= set(found)
    assert [timing["steps"] for timing in found["timings"]] == [64] * 4
    assert "32 worlds, physics alone" in capsys.readouterr().out
    with pytest.raises(OnlookerError, match="not empty"):
        onlooker.bench("step", out=tmp_path)


@pytest.mark.skipif(find_spec("mani_skill") is None, reason="needs the maniskill extra")
def test_maniskill_steps_its_own_task(tiny):
    with scale.one_thread():
        ours, theirs = onlooker.bench("maniskill", steps=64).timings
    assert (ours.steps, theirs.name, theirs.steps) == (64, "PickCube-v1", 4)


@pytest.mark.skipif(find_spec("stable_baselines3") is None, reason="needs the sb3 extra")
def test_learners_that_do_not_succeed_get_no_time(tiny):
    result = onlooker.bench("sb3", steps=1, episodes=2)
    found = [(timing.name, timing.steps, timing.success_rate) for timing in result.timings]
    assert found == [("ppo", 256, 0), ("sb3-ppo", 256, 0)]
    assert math.isnan(result.ours) and math.isnan(result.ratio)


def test_scale_gives_one_thread_and_all_the_same_work(tiny, subject):
    assert [timing.steps for timing in scale.time_threads(subject, 1)] == [128, 128]


def test_each_size_has_its_own_peak_of_memory():
    def fill(mib):
        np.ones(mib * 2**20, np.uint8)

    added = [growth.time_apart("", fill, mib).added_mib for mib in (300, 100)]
    assert added == pytest.approx([300, 100], abs=30)


def test_teach_runs_each_checkouts_own_code(tmp_path, monkeypatch):
    says = """print('{"success_rate": %s, "steps": %s}')"""
    monkeypatch.setattr(teach, "_THIS_VERSION", checkout(tmp_path / "new", says % (1, 5)))
    result = onlooker.bench("teach", against=checkout(tmp_path / "old", says % (0.9, 7)))
    assert [timing.steps for timing in result.timings] == [5, 7]
    assert result.ours > 0 and math.isnan(result.baseline)
    assert onlooker.bench("teach").baseline == 300
    with pytest.raises(OnlookerError, match="no such task"):
        onlooker.bench("teach", against=checkout(tmp_path / "bad", "exit('no such task')"))


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("step", {"steps": 0}, "above zero"),
        ("step", {"against": "."}, "is for teach"),
        ("scale", {"device": "cuda"}, "measures the CPU"),
        ("sb3", {"minutes": 0}, "--minutes"),
        ("teach", {"steps": 5}, "--steps"),
        ("teach", {"against": "nowhere"}, "no checkout"),
    ],
)
def test_flags_that_do_not_fit_are_refused(name, flags, cause):
    with pytest.raises(OnlookerError, match=cause):
        onlooker.bench(name, **flags)
