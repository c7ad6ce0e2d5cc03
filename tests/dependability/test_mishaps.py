import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import onlooker
from onlooker import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.perception import store
from onlooker.workflows import reward as workflow
from tests.dependability.mishaps import half_written
from tests.dependability.parsers import STORED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and limits files' sizes")


def test_kills_a_full_disk_and_a_rival_leave_whole_files_and_the_same_result():
    line = [sys.executable, "-m", "benchmarks.kills", "--moments", "2"]
    line += ["--commands", "import", "export"]
    done = subprocess.run(line, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "kill: 2 of 2 struck" in done.stdout and "full disk: 2 of 2 struck" in done.stdout


@pytest.mark.parametrize("name", ["video.mp4", "graphs.npz", "episode.json", "depth/000001.png"])
def test_a_half_written_file_is_noticed(tmp_path, name):
    demos = shutil.copytree(STORED / "demos", tmp_path / "out")
    assert half_written(demos) == []
    path = demos / "episode_0000" / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert path.name in half_written(demos)[0]


def test_an_interrupted_copy_of_an_episode_stays_hidden(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (episode,) = store.open_episodes(STORED / "demos")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(shutil, "copyfile", interrupt)
        store.copy_episode(episode, tmp_path)
    assert folder_contents(tmp_path) == []
    for _ in range(2):
        store.copy_episode(episode, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [episode.name]
    assert half_written(tmp_path) == []


def test_a_resumed_reward_is_not_learned_again_nor_passed_off_as_another(tmp_path, monkeypatch):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    (run / ".lock").touch()
    with pytest.raises(OnlookerError, match="holds more"):
        onlooker.reward(run / "demos", run, resume=True)
    (run / "config.json").unlink()
    monkeypatch.setattr(workflow, "learn_reward", lambda *_, **__: pytest.fail())
    monkeypatch.setattr(workflow, "write_report", lambda run: run / "report.html")
    for demos, seed in ((run / "demos", 1), (STORED / "run/demos", 0)):
        with pytest.raises(OnlookerError, match="other inputs or flags"):
            onlooker.reward(demos, run, seed=seed, resume=True)
    assert onlooker.reward(run / "demos", run, resume=True).stages == 1
