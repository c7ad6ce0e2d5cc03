import json

import pytest


@pytest.fixture
def reward(tmp_path):
    """Push a block to x = 1, and then to y = 1."""
    import onnx.parser

    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        push (float[B,1,3] center, float[B,1,3] size, float[B,1,4] quat_wxyz)
        => (float[B,2] progress, bool[B,2] at_goal)
        <int64 first = {0}, int64[2] sides = {0, 1}, float goal = {0.95}>
        {
            block = Gather<axis = 1>(center, first)
            progress = Gather<axis = 1>(block, sides)
            at_goal = Greater(progress, goal)
        }
    """)
    rule = {"least_move": 0.5, "rest_seconds": 0.3, "rest_radius": 0.01}
    completion = rule | {"in_view": True, "lasting": False}
    stages = [{"mover": "block", "anchor": None, "completion": completion}] * 2
    metadata = {"kind": "reward", "format_version": 1, "track_ids": ["block"], "space": "3d"}
    model.metadata_props.add(key="onlooker", value=json.dumps(metadata | {"stages": stages}))
    (path := tmp_path / "reward.onnx").write_bytes(model.SerializeToString())
    return path
