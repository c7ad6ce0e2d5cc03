import numpy as np
import pytest

from onlooker.sim2real.seeing import progress, wire
from tests.graph_reward.synthetic import SIZES, graph_of, path


def pushes(rest, rate=10):
    """Along x for two seconds, and after a rest half of the way along y."""
    times = np.arange(0, 5 + rest, 1 / rate)
    keys = {0.5: (0, 0, 0), 2.5: (1, 0, 0), 2.5 + rest: (1, 0, 0), 4 + rest: (1, 0.5, 0)}
    graph = graph_of({"block": path(times, keys)}, times, SIZES)
    return [graph[frame : frame + 1] for frame in range(len(graph))]


def test_a_long_rest_does_not_crowd_out_the_stage_before_it(reward, monkeypatch):
    monkeypatch.setattr(progress, "_MOST_FRAMES", 80)
    follower = progress.RewardFollower(reward)
    standings = list(filter(None, map(follower.update, pushes(rest=10, rate=30))))
    assert len(standings) == 150
    assert standings[-1] == (pytest.approx(0.75), 1)


def test_the_monitor_publishes_progress_and_stage_and_starts_afresh(ros, reward):
    from std_msgs.msg import Empty, Float32, Int32, String

    ros.start("monitor", "onlooker.sim2real.seeing.monitor_node", reward=reward, lockstep=True)
    ros.lead(["monitor"], tick_seconds=0.1)
    values, stages = ros.listen(Float32, wire.PROGRESS_TOPIC), ros.listen(Int32, wire.STAGE_TOPIC)
    graphs, forget = (
        ros.publisher(String, wire.GRAPH_TOPIC),
        ros.publisher(Empty, wire.FORGET_TOPIC),
    )

    def show(graph):
        graphs.publish(String(data=wire.encode_graph(graph)))
        ros.step()

    frames = pushes(rest=1)

    def start():
        forget.publish(Empty())
        ros.step()
        show(frames[0])

    ros.until(lambda: values and stages and forget.get_subscription_count(), start)
    graphs.publish(String(data="not a graph"))
    ros.step()
    for frame in frames[1:]:
        show(frame)
    assert np.diff([value.data for value in values]).min() >= 0
    assert (values[0].data, stages[0].data) == (0, 0)
    assert (values[-1].data, stages[-1].data) == (pytest.approx(0.75), 1)
    assert "cannot be read" in ros.log("monitor") and "Stage 2 of 2: block" in ros.log("monitor")
    start()
    assert (values[-1].data, stages[-1].data) == (0, 0)
