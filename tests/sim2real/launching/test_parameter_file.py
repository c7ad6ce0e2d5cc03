import pytest

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching.parameter_file import read_parameters


def read(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return read_parameters(tmp_path / "mine.yaml", ["supervisor"])


def test_values_are_read_as_ros_reads_them(tmp_path):
    text = "/supervisor:\n  ros__parameters:\n    a: 1e-3\n    b: [0, 0.5]\n    c: crisp\n"
    assert read(tmp_path, text) == {"supervisor": {"a": 0.001, "b": [0, 0.5], "c": "crisp"}}
    assert read(tmp_path, "# nothing\n") == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("superviser: {ros__parameters: {speed: 0.1}}", "superviser, which this launch lacks"),
        ("supervisor: {speed: 0.1}", "under ros__parameters"),
        ("supervisor: {ros__parameters: [1]}", "under ros__parameters"),
        ("supervisor: {ros__parameters: {dry_run: false}}", "dry_run, which the command sets"),
        ("supervisor: {ros__parameters: {speed: 0.1, speed: 1.0}}", "comes twice"),
        ("supervisor: {ros__parameters: {speed: }}", "speed: None"),
        ("supervisor: {ros__parameters: {box: [1, a]}}", "no ROS parameter"),
        ("supervisor: !!python/object/apply:os.getpid []", "cannot be read as YAML"),
        ("[rig]", "names no nodes"),
    ],
)
def test_a_file_that_would_not_do_what_it_says_is_refused(tmp_path, text, cause):
    with pytest.raises(OnlookerError, match=f"mine.yaml.*{cause}"):
        read(tmp_path, text)
