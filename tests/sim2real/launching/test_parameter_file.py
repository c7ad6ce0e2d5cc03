import pytest

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.launching.runner import wired


def read(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    (node,) = wired([Process("supervisor", "")], Arguments(tmp_path, params=tmp_path / "mine.yaml"))
    return node


def test_values_are_read_as_ros_reads_them(tmp_path):
    text = "/supervisor:\n  ros__parameters:\n    a: 1e-3\n    b: [0, 0.5]\n    c: crisp\n"
    assert read(tmp_path, text).parameters == {"a": 0.001, "b": [0, 0.5], "c": "crisp"}
    assert read(tmp_path, "# nothing\n").parameters == {}


def test_a_remap_renames_a_topic_a_service_or_an_action(ros, tmp_path):
    import rclpy
    from franka_msgs.action import Move
    from rclpy.action import ActionClient
    from std_srvs.srv import Trigger

    from onlooker.sim2real.launching.environment import node_command

    rules = '["/a:=/left/a", "/b:=/left/b", "/move:=/left/move"]'
    command = node_command(
        tmp_path, read(tmp_path, f"/**: {{ros__parameters: {{remap: {rules}}}}}")
    )
    context = ros.node.context
    node = rclpy.create_node(
        "any", context=context, cli_args=command[command.index("--ros-args") :]
    )
    assert node.resolve_topic_name("/a") == "/left/a"
    ros.node.create_service(Trigger, "/left/b", print)
    rclpy.action.ActionServer(ros.node, Move, "/left/move", print)
    assert node.create_client(Trigger, "/b").wait_for_service(60)
    assert ActionClient(node, Move, "/move").wait_for_server(60)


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
        ("/**: {ros__parameters: {speed: 0.1}}", "speed, and takes only remap"),
        ("/**: {ros__parameters: {remap: [/a=/b]}}", "remap has '/a=/b'"),
        ("[rig]", "names no nodes"),
    ],
)
def test_a_file_that_would_not_do_what_it_says_is_refused(tmp_path, text, cause):
    with pytest.raises(OnlookerError, match=f"mine.yaml.*{cause}"):
        read(tmp_path, text)
