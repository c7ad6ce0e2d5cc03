import shutil
from pathlib import Path

from onlooker.workflows.reward import episodes_of
from onlooker.workflows.train import _copy_reward

STORED = Path(__file__).parents[1] / "promises" / "stored"


def test_a_copied_reward_keeps_the_looks_that_score_finds_its_objects_by(tmp_path):
    source, run = shutil.copytree(STORED / "run", tmp_path / "source"), tmp_path / "run"
    looks = [Path("demos/objects.toml"), Path("demos/episode_0000/examples.json")]
    for file in looks:
        shutil.copy(STORED / file, source / file)
    run.mkdir()
    _copy_reward(source, episodes_of(source), run)
    for file in looks:
        assert (run / file.name).read_bytes() == (STORED / file).read_bytes()
