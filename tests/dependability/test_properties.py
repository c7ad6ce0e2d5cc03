"""Whatever a user calls an object or a file, it comes back as that text."""

import csv
import json
import os
import shutil
import sys
from dataclasses import asdict

import numpy as np
import onnx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import onlooker
from onlooker.core.camera import Camera
from onlooker.core.rig import Rig
from onlooker.perception.graph_file import read_graph, write_graph
from onlooker.perception.live.things import Thing, read_things, write_things
from onlooker.perception.prompts import Prompt
from onlooker.perception.store import add_episode
from onlooker.perception.tracks_csv import write_tracks
from onlooker.sim2real.seeing.wire import decode_graph, encode_graph
from tests.dependability.parsers import STORED
from tests.promises.make_stored import slide

HOSTILE = '=<script>$\\nosuch$ "a",b {0} %s 杯'
NAMES = st.text(st.sampled_from("=+-@\t\r\n \"',;.\\/<>&${}[]#%a1é杯"), min_size=1, max_size=12)
SEEDED = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@SEEDED
@given(NAMES)
@example(HOSTILE)
def test_a_name_survives_files_and_messages(folder, name):
    graph, thing = slide(2, name=name), Thing(name, (0.1, 0.1, 0.1), ((1, 2, 3),))
    write_graph(folder / "graphs.npz", graph)
    write_things(folder / "objects.toml", [thing])
    assert read_graph(folder / "graphs.npz").nodes == graph.nodes
    assert decode_graph(encode_graph(graph[:1])).nodes == graph.nodes
    assert read_things(folder / "objects.toml") == (thing,)


@SEEDED
@given(NAMES)
@example(HOSTILE)
def test_a_name_is_one_cell_and_no_formula(folder, name):
    write_tracks(folder / "tracks.csv", {name: slide(1, name=name)})
    with (folder / "tracks.csv").open(newline="", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    for cell in (row["episode"], row["object"]):
        assert cell in (name, f"'{name}")
        assert not cell.lstrip().startswith(tuple("=+-@"))


@SEEDED
@given(st.lists(st.integers(0, 8192), min_size=4, max_size=4), st.none() | st.integers(0, 999))
def test_a_printed_prompt_reads_back(pixels, episode):
    prompt = Prompt("cup@home, red", tuple(map(float, pixels)), episode, 1.5)
    assert Prompt.parse(str(prompt)) == prompt


@SEEDED
@given(st.floats(0.01, 10))
def test_a_camera_survives_json(scale):
    camera = Rig().camera.scaled(scale)
    assert Camera.from_dict(json.loads(json.dumps(asdict(camera)))) == camera


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
@pytest.mark.filterwarnings("ignore:Glyph")
def test_hostile_names_reach_plots_and_datasets_as_text(tmp_path):
    run, graph = shutil.copytree(STORED / "run", tmp_path / "run"), slide(40, name=HOSTILE)
    model = onnx.load(run / "reward.onnx")
    for entry in model.metadata_props:
        entry.value = entry.value.replace('"cup"', json.dumps(HOSTILE))
    onnx.save(model, run / "reward.onnx")
    # As a file from a system with another encoding is named.
    name, frames = HOSTILE + os.fsdecode(b"\xe9"), np.zeros((40, 16, 16, 3), np.uint8)
    demos = tmp_path / name
    episode = add_episode(demos, source=name, times=graph.times, frames=frames, graph=graph)
    assert onlooker.score(run, episode.path, out=tmp_path / "plot.png").success
    onlooker.export(demos, tmp_path / "dataset", reward=run)
    files = (path for path in (tmp_path / "dataset/meta").rglob("*") if path.is_file())
    assert any(b"<script>$" in path.read_bytes() for path in files)
