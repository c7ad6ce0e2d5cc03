import subprocess
import sys
from pathlib import Path

import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, folder_contents, locked_folder, read_json, write_json


def test_a_file_is_replaced_only_once_it_is_whole(tmp_path):
    path = tmp_path / "policy.onnx"
    path.write_text("old")
    with atomic_path(path) as temporary:
        temporary.write_text("new")
        assert temporary.suffix == ".onnx"
        assert path.read_text() == "old"
        assert folder_contents(tmp_path) == [path]
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "policy.onnx"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("ne")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_json_round_trips_and_refuses_nan(tmp_path):
    path, content = tmp_path / "run.json", {"format_version": 1, "name": "Würfel"}
    write_json(path, content)
    with pytest.raises(ValueError, match="JSON"):
        write_json(path, {"loss": float("nan")})
    assert read_json(path, 1) == content


@pytest.mark.parametrize(
    "content", [None, b"", b"\xff\xfe", b"[1]", b"{}", b'{"format_version": 1']
)
def test_damaged_json_is_named(tmp_path, content):
    path = tmp_path / "run.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(OnlookerError, match=r"run\.json cannot be read"):
        read_json(path, 1)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    write_json(tmp_path / "run.json", {"format_version": 2})
    with pytest.raises(OnlookerError, match="Upgrade"):
        read_json(tmp_path / "run.json", 1)


def test_a_folder_has_one_writer_until_that_process_dies(tmp_path):
    folder = tmp_path / "runs" / "first"
    program = (
        "import pathlib, sys; from onlooker.core.files import locked_folder\n"
        "with locked_folder(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", program, folder]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(OnlookerError, match="in use"), locked_folder(folder):
            pass
        writer.kill()
    for _ in range(2):
        with locked_folder(folder):
            assert folder_contents(folder) == []


def test_a_file_in_the_folders_place_is_kept(tmp_path):
    path = tmp_path / "run"
    path.write_text("mine")
    with pytest.raises(OnlookerError, match="another --out"), locked_folder(path):
        pass
    assert path.read_text() == "mine"
