import pytest

import onlooker
from onlooker import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.sim2real.launching import environment


@pytest.fixture(autouse=True)
def no_node_can_start(monkeypatch):
    monkeypatch.setenv(environment.PYTHON_VARIABLE, "false")


def test_without_ros_it_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv(environment.PYTHON_VARIABLE)
    monkeypatch.setattr(environment, "CHECKOUT", tmp_path)
    monkeypatch.setattr(environment, "find_spec", lambda _: None)
    with pytest.raises(OnlookerError, match="scripts/ros-env"):
        onlooker.deploy("panda", "drawer", sim=True, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_real_robot_takes_no_count_of_episodes(tmp_path):
    with pytest.raises(OnlookerError, match="--episodes needs --sim"):
        onlooker.deploy("panda", "drawer", episodes=3, out=tmp_path)


def test_a_folder_in_use_is_left_as_it_is(tmp_path):
    (tmp_path / "trials.json").write_text("mine")
    with pytest.raises(OnlookerError, match="is not empty"):
        onlooker.deploy("panda", "drawer", sim=True, out=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("trials.json", "mine")
    ]


def test_a_refused_launch_leaves_its_folder_free(tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("superviser: {ros__parameters: {controller: crisp}}")
    with pytest.raises(OnlookerError, match="superviser"):
        onlooker.deploy("panda", "drawer", sim=True, params=params, out=tmp_path / "out")
    assert not folder_contents(tmp_path / "out")
