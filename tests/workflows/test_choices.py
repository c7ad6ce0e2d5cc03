import json

import pytest

import onlooker


def interrupt(step, fraction, note):
    raise KeyboardInterrupt


def begin(run, **flags):
    with pytest.raises(KeyboardInterrupt):
        onlooker.teach("rubbish", out=run, device="cpu", progress=interrupt, **flags)


@pytest.mark.parametrize(
    ("task", "flags", "message"),
    [
        ("rubbish", {"method": "gordn"}, "'gordn'.*gordon"),
        ("rubbish", {"learner": "dqn"}, "'dqn'.*sb3-ppo"),
        ("rubbish", {"method": "gordon", "learner": "sb3-ppo"}, "--learner"),
        ("rubbish", {"variant": "layout"}, "--variant is for match-regions"),
        ("rubbish", {"demonstrations": 1}, "at least 2"),
        ("rubbish", {"steps": 0}, "--steps"),
        ("match-regions", {"variant": "colors"}, "colour"),
    ],
    ids=str,
)
def test_a_bad_choice_is_refused_before_any_work(tmp_path, task, flags, message):
    with pytest.raises(onlooker.OnlookerError, match=message):
        onlooker.teach(task, out=tmp_path / "run", progress=interrupt, **flags)
    assert not (tmp_path / "run").exists()


def test_a_default_that_is_spelled_out_is_the_same_choice(tmp_path):
    begin(tmp_path, method="ours", demonstrations=25)
    assert json.loads((tmp_path / "config.json").read_text())["inputs"] == {}
    begin(tmp_path, resume=True, learner="ppo", demonstrations=25)


@pytest.mark.parametrize("flags", [{"method": "ours"}, {"demonstrations": 25}], ids=str)
def test_a_run_is_not_resumed_as_the_default_if_it_began_otherwise(tmp_path, flags):
    begin(tmp_path, method="sparse", demonstrations=5)
    with pytest.raises(onlooker.OnlookerError, match=f"another --{next(iter(flags))}"):
        onlooker.teach("rubbish", out=tmp_path, resume=True, **flags)
    begin(tmp_path, resume=True)
