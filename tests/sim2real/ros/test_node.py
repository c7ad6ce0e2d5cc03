import signal

from onlooker.sim2real.launching.description import Process

TOY = "tests.sim2real.ros.toy_nodes"


def test_a_chain_of_nodes_answers_every_large_image_within_its_tick(ros):
    lockstep = {"lockstep": True}
    ros.start_process(Process("first", TOY, "helper", lockstep, {"relayed": "middle"}))
    ros.start_process(
        Process("second", TOY, "helper", lockstep, {"image": "unused", "seen": "middle"})
    )
    camera = ros.start("camera", TOY, ticks=100, waits_for=["first", "second"])
    assert camera.wait(240) == 0


def test_a_node_brakes_in_simulated_time_however_it_is_stopped(ros):
    from std_msgs.msg import String
    from std_srvs.srv import Trigger

    names = ["interrupted", "terminated", "crashed", "killed"]
    nodes = [ros.start(name, TOY, lockstep=True, braking_seconds=0.5) for name in names]
    ros.lead(names, tick_seconds=0.05)
    braking = ros.listen(String, "braking")
    crash = ros.node.create_client(Trigger, "/crashed/crash")
    ros.until(lambda: crash.service_is_ready() and ros.node.count_publishers("braking") == 4)
    ros.run_for(1)
    assert not braking

    nodes[0].send_signal(signal.SIGINT)
    nodes[1].terminate()
    crash.call_async(Trigger.Request())
    nodes[3].kill()
    for _ in range(40):
        ros.step()
    assert [node.wait(60) for node in nodes] == [0, 0, 1, -signal.SIGKILL]
    reasons = [message.data for message in braking]
    for reason in ("Ctrl-C", "SIGTERM", "ZeroDivisionError: division by zero"):
        assert reasons.count(reason) in (5, 6)
    assert "Stopping: SIGTERM" in ros.log("terminated")


def test_a_mistyped_parameter_is_refused_by_name(ros):
    assert ros.start("relay", TOY, breaking_seconds=1.0).wait(240) == 2
    assert "no parameter breaking_seconds" in ros.log("relay")
    assert "Traceback" not in ros.log("relay")
