import json
from dataclasses import asdict
from functools import partialmethod
from types import SimpleNamespace

import pytest

import onlooker
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import BoxNoise, Rig
from onlooker.core.rig_file import read_rig
from onlooker.graph_reward.baselines.cycles import CycleRecipe
from onlooker.graph_reward.baselines.graphirl import GraphIrl
from onlooker.workflows.baselines import bench
from onlooker.workflows.baselines.cells import read_cell
from onlooker.workflows.baselines.methods import BUILDERS
from onlooker.workflows.baselines.report import write_baseline_report
from onlooker.workflows.choices import METHODS


def finished(run, task, method, rate, budget=None, steps=1000, rig=None, **inputs):
    run.mkdir(parents=True)
    inputs |= {} if method == "ours" else {"method": method}
    files = {
        "config": {"task": task, "seed": 0, "steps": budget, "rig": rig, "inputs": inputs},
        "evaluation": {"success_rate": rate, "interval": [0.1, 0.9], "episodes": 10},
        "training": {"steps": steps},
        "cost": {"seconds": 120, "cpu_seconds": 60},
    }
    for name, content in files.items():
        (run / f"{name}.json").write_text(json.dumps({"format_version": 1, **content}))
    (run / "report.html").touch()


@pytest.fixture
def taught(monkeypatch):
    calls = []

    def teach(task, out, method="ours", **flags):
        calls.append((task, out.name, flags))
        rig = flags["rig"] and asdict(read_rig(flags["rig"], Rig()))
        few = {name: flags[name] for name in flags.keys() & {"demonstrations"}}
        finished(out, task, method, 0.8 if method == "ours" else 0.4, rig=rig, **few)

    monkeypatch.setattr(bench, "teach", teach)
    return calls


def test_the_bench_resumes_a_cell_that_teach_began_with_its_reward(tmp_path, monkeypatch):
    def stop_at(last):
        def progress(step, fraction, note):
            if step.endswith(last):
                raise KeyboardInterrupt

        return progress

    monkeypatch.setattr(GraphIrl, "fit", partialmethod(GraphIrl.fit, recipe=CycleRecipe(5, 1e-3)))
    run, flags = tmp_path / "match-regions/graphirl", {"steps": 512, "device": "cpu"}
    small = {"method": "graphirl", "demonstrations": 3, "num_envs": 16}
    with pytest.raises(KeyboardInterrupt):
        onlooker.teach("match-regions", out=run, **small, **flags, progress=stop_at("train"))
    monkeypatch.delattr(GraphIrl, "fit")
    flags |= {"tasks": ["match-regions"], "methods": ["graphirl"], "resume": True}
    with pytest.raises(KeyboardInterrupt):
        onlooker.bench("gordon", out=tmp_path, **flags, progress=stop_at("export"))
    assert json.loads((run / "training.json").read_text())["steps"] == 512
    assert read_cell(tmp_path, "match-regions", "graphirl") is None

    found = {"success_rate": 0.25, "episodes": 4, "mean_score": 0.625, "milestones": []}
    (run / "evaluation.json").write_text(json.dumps({"format_version": 1, **found}))
    config = SimpleNamespace(task="match-regions", inputs=small)
    page = write_baseline_report(run, config, ["task"], [{"order": 0.87}]).read_text()
    assert all(figure in page for figure in ("graphirl", "25.0%", "0.625", "0.87"))


def test_cells_are_kept_added_and_left_empty(tmp_path, taught):
    finished(tmp_path / "rubbish/ours", "rubbish", "ours", 1.0)
    finished(tmp_path / "umbrella/ours", "umbrella", "ours", 0.0)
    flags = {"out": tmp_path, "resume": True, "tasks": ["rubbish", "drawer"]}
    result = onlooker.bench("gordon", **flags, methods=["ours", "gordon", "no-cuts"])
    ran = [f"{task} {row}" for task, row, _ in taught]
    assert ran == ["rubbish gordon", "drawer ours", "drawer gordon", "drawer no-cuts"]
    assert len({flags["steps"] for task, _, flags in taught if task == "drawer"}) == 1
    assert (result.ours, result.baseline, result.ratio) == pytest.approx((0.9, 0.4, 2.25))
    assert "| no-cuts | as ours | as ours | 40.0% (10 to 90)" in result.table
    assert "| xirl |  |  |  |" in (tmp_path / "table.md").read_text()
    assert len(json.loads((tmp_path / "bench.json").read_text())["cells"]) == 6


def test_the_harder_rows_are_ours_on_drawer(tmp_path, taught):
    onlooker.bench("gordon", out=tmp_path, methods=["ours-5-demos", "ours-noisy"])
    (first, _, few), (second, _, noisy) = taught
    assert (first, second, few["demonstrations"], few["rig"]) == ("drawer", "drawer", 5, None)
    assert read_rig(noisy["rig"], Rig()).box_noise == BoxNoise(0.01, 0.01, 0.01, dropout=0.1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"resume": False}, "with --resume"),
        ({"tasks": ["mug"]}, "no task 'mug'"),
        ({"methods": ["gail"]}, "no method 'gail'"),
        ({"seed": 1}, "was run with --seed 0"),
        ({"methods": ["gordon"]}, "had 100,000,000 steps"),
        ({"methods": ["xirl"]}, "had 1,000 steps"),
        ({"methods": ["task"]}, "other flags"),
        ({"methods": ["graphirl"]}, "another rig"),
        ({"steps": 0}, "--steps is 0"),
    ],
)
def test_a_table_that_would_mislead_is_refused(tmp_path, taught, flags, message):
    finished(tmp_path / "rubbish/ours", "rubbish", "ours", 1.0)
    finished(tmp_path / "rubbish/gordon", "rubbish", "gordon", 1.0, steps=10**8)
    finished(tmp_path / "rubbish/xirl", "rubbish", "xirl", 1.0, budget=1000)
    finished(tmp_path / "rubbish/graphirl", "rubbish", "graphirl", 1.0, rig={"table_height": 0.1})
    finished(tmp_path / "rubbish/task", "rubbish", "sparse", 1.0)
    with pytest.raises(OnlookerError, match=message):
        onlooker.bench("gordon", **{"out": tmp_path, "resume": True, "tasks": ["rubbish"]} | flags)
    assert not taught


def test_every_method_on_offer_can_be_built():
    assert {"ours", *BUILDERS} == set(METHODS)
