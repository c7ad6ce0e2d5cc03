import json
import os
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest
from filelock import FileLock

DATA = Path(os.environ.get("ONLOOKER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Each worker has one core. Torch and the physics take their number of threads from this.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


# With `--dist=loadfile`, a long file that starts last leaves the other workers idle. The first
# makes `drawer_run`, so those that follow it here do not need that.
LONG_FILES = (
    "tests/workflows/test_teach.py",
    "tests/graph_reward/test_real_videos.py",
    "tests/test_wheel.py",
    "tests/workflows/test_mug.py",
    "tests/policies/grasping/test_learning.py",
    "tests/workflows/test_track.py",
    "tests/workflows/test_own_task.py",
    "tests/policies/test_training.py",
)
QUICK_FOLDERS = ("tests/cli/", "tests/core/", "tests/perception/datasets/")


def pytest_collection_modifyitems(items):
    """Under xdist: long files first, quick ones last, and otherwise those with most tests first."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        return
    sizes = Counter(item.path for item in items)

    def turn(item):
        file = item.nodeid.partition("::")[0]
        place = LONG_FILES.index(file) if file in LONG_FILES else len(LONG_FILES)
        return place, file.startswith(QUICK_FOLDERS), -sizes[item.path], file

    items.sort(key=turn)


@pytest.fixture
def sparse_films(monkeypatch):
    """Episodes are played to their end, but only one moment in fifty is drawn."""
    from onlooker.workflows.play.moment import Rollout

    whole = Rollout.episode
    monkeypatch.setattr(Rollout, "episode", lambda self: islice(whole(self), 0, None, 50))


@pytest.fixture
def brief_reward(monkeypatch):
    """A quarter of the reward's training, which is enough for one stage."""
    from onlooker.graph_reward import learning, training

    monkeypatch.setattr(learning, "Recipe", lambda: training.Recipe(steps=500))


@pytest.fixture(scope="session")
def data():
    """The folder of third-party test data, which is no part of the repository."""
    if not DATA.is_dir():
        pytest.skip("third-party test data is absent: set ONLOOKER_TEST_DATA to its folder")
    return DATA


def pytest_addoption(parser):
    parser.addoption(
        "--only-gpu-skips", action="store_true", help="fail a test that skips, unless for a GPU"
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refuse_skip(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip(collector.config, (yield))


def _refuse_skip(config, report):
    if config.getoption("--only-gpu-skips") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if "GPU" not in reason:
            report.outcome, report.longrepr = "failed", f"Only a GPU test may skip. {reason}"
    return report


@pytest.fixture(scope="session")
def lowering_policy(tmp_path_factory):
    """A drawer policy that lowers the hand for five steps, and then says that it has finished."""
    import onnx.parser

    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18]>
        lower (float[B,N,3] center, float[B,N,3] size, float[B,N,4] quat_wxyz,
               int8[B,N] node_state, float[B,1] state_in)
        => (float[B,3] target_position, float[B,4] target_quat_wxyz, bool[B] grasp, int64[B] stage,
            float[B] progress, bool[B] planned, bool[B] finished, float[B,1] state_out)
        <int64 hand = {-1}, float[3] down = {0, 0, -0.05}, float step = {0.1}, float end = {0.45}>
        {
            position = Gather<axis = 1>(center, hand)
            target_position = Add(position, down)
            target_quat_wxyz = Gather<axis = 1>(quat_wxyz, hand)
            state_out = Add(state_in, step)
            progress = Gather<axis = 1>(state_out, hand)
            finished = Greater(progress, end)
            grasp = Less(progress, progress)
            planned = Identity(grasp)
            stage = Cast<to = 7>(grasp)
        }
    """)
    metadata = {
        "kind": "policy",
        "format_version": 1,
        "task": "drawer",
        "observes": "scene_graph",
        "objects": ["cube"],
        "stages": [{"mover": "cube", "anchor": None}],
        "state": {"reset": [0]},
        "rig": {"arm": {"rate_hz": 10}},
    }
    model.metadata_props.add(key="onlooker", value=json.dumps(metadata))
    path = tmp_path_factory.mktemp("lowering") / "policy.onnx"
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture(scope="session")
def drawer_run(tmp_path_factory):
    """A `teach drawer` run that Ctrl-C stopped once its reward was learned. Copy it to use it."""
    import onlooker

    def interrupt(step, fraction, note):
        if step == "train":
            raise KeyboardInterrupt

    # Workers' temporary folders share a parent, so only the first to ask makes it.
    base = tmp_path_factory.getbasetemp()
    run = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "taught" / "run"
    with FileLock(run.with_suffix(".lock")):
        if not run.exists():
            with pytest.raises(KeyboardInterrupt):
                onlooker.teach("drawer", out=run, num_envs=32, device="cpu", progress=interrupt)
    return run
