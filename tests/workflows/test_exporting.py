import json

import numpy as np
import onnx.parser

from onlooker import export
from onlooker.core.files import write_json
from onlooker.perception.store import add_episode
from tests.graph_reward.synthetic import graph_of, path, with_gap


def write_reward(run):
    """For sliding the cup from x = 0.3 to 0.7. No stage looks at the pen."""
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        slide (float[B,2,3] center, float[B,2,3] size, float[B,2,4] quat_wxyz)
        => (float[B,1] progress, bool[B,1] at_goal)
        <int64[1] cup = {0}, int64 first = {0}, float most = {0.65}>
        {
            place = Gather<axis = 1>(center, cup)
            progress = Gather<axis = 2>(place, first)
            at_goal = Greater(progress, most)
        }
    """)
    rule = {"least_move": 0.2, "rest_seconds": 0, "rest_radius": 1, "in_view": 1, "lasting": 1}
    stages = [{"mover": "cup", "anchor": None, "completion": rule}]
    metadata = {"kind": "reward", "format_version": 1, "track_ids": ["cup", "pen"], "space": "2d"}
    model.metadata_props.add(key="onlooker", value=json.dumps(metadata | {"stages": stages}))
    (run / "reward.onnx").write_bytes(model.SerializeToString())
    write_json(run / "reward.json", {"format_version": 1})


def test_only_an_object_of_some_stage_must_be_seen_for_a_success(tmp_path):
    write_reward(tmp_path)
    times = np.arange(0, 4, 0.2)
    cup, pen = path(times, {1: (0.3, 0.5, 0), 2: (0.7, 0.5, 0)}), path(times, {0: (0.1, 0.1, 0)})
    whole = graph_of(
        {"cup": cup, "pen": pen}, times, dict.fromkeys(["cup", "pen"], (0.1, 0.1, 0)), "2d"
    )
    frames = np.zeros((len(times), 32, 32, 3), np.uint8)
    for unseen in ("pen", "cup"):
        graph = with_gap(whole, unseen, slice(None))
        add_episode(tmp_path / "demos", source=unseen, times=times, frames=frames, graph=graph)
    result = export(tmp_path / "demos", tmp_path / "out", reward=tmp_path, only_successes=True)
    assert result.failures == {"episode_0001": "'cup' is never seen (cup)"}
