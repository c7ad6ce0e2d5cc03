import json
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example():
    """The `main` of a file in examples/."""
    return lambda name: runpy.run_path(str(EXAMPLES / name))["main"]


@pytest.fixture
def ruler(tmp_path):
    """Make a reward whose progress is 1 less a mover's distance from its anchor."""
    import onnx.parser

    def make(*stages, space="3d", **more):
        names = list(dict.fromkeys(name for stage in stages for name in stage[:2]))
        movers, anchors = (
            ", ".join(str(names.index(stage[part])) for stage in stages) for part in (0, 1)
        )
        model = onnx.parser.parse_model(f"""
            <ir_version: 9, opset_import: ["": 18]>
            ruler (float[B,N,3] center, float[B,N,3] size, float[B,N,4] quat_wxyz)
            => (float[B,K] progress, bool[B,K] at_goal)
            <int64[{len(stages)}] movers = {{{movers}}},
             int64[{len(stages)}] anchors = {{{anchors}}},
             int64[1] last = {{2}}, float one = {{1}}, float near = {{0.05}}>
            {{
                from = Gather<axis = 1>(center, movers)
                to = Gather<axis = 1>(center, anchors)
                offset = Sub(from, to)
                distance = ReduceL2<keepdims = 0>(offset, last)
                progress = Sub(one, distance)
                at_goal = Less(distance, near)
            }}
        """)
        rule = {"least_move": 0.2, "rest_seconds": 0.3, "rest_radius": 0.02, "in_view": True}

        def completion(notes):
            return rule | {"lasting": "passing" not in notes, "any_order": "free" in notes}

        metadata = {"kind": "reward", "format_version": 1, "track_ids": names, "space": space}
        metadata["stages"] = [
            {"mover": mover, "anchor": anchor, "completion": completion(notes)}
            for mover, anchor, *notes in stages
        ]
        model.metadata_props.add(key="onlooker", value=json.dumps(metadata | more))
        (tmp_path / "reward.onnx").write_bytes(model.SerializeToString())
        return tmp_path

    return make
