import json
import os
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import onlooker
from onlooker.cli.main import main
from onlooker.core import g1
from onlooker.policies.motion.files import load_motion
from onlooker.workflows.motion import retarget as workflow
from onlooker.workflows.motion.inputs import load_motions

STANDING = np.tile(np.r_[0, 0, g1.STANDING_HEIGHT, 0, 0, 0, 1, g1.STANDING_JOINTS], (31, 1))
GMR = {
    "fps": 30,
    "root_pos": STANDING[:, :3],
    "root_rot": STANDING[:, 3:7],
    "dof_pos": STANDING[:, 7:],
}


@pytest.fixture
def clips(tmp_path, monkeypatch):
    """Three motions of a second each, among files that are none."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "clips"
    (folder / "more").mkdir(parents=True)
    np.savetxt(folder / "stand.csv", STANDING, delimiter=",")
    np.savez(folder / "more/stand.npz", **GMR)
    np.savez(folder / "human.npz", poses=np.zeros((61, 156)), trans=np.zeros((61, 3)), fps=60)
    (folder / "more/stand.pkl").write_bytes(pickle.dumps(GMR))
    np.savez(folder / "shape.npz", betas=np.zeros(16), gender="female")
    (folder / "captions.csv").write_text("file,caption\nstand.csv,stands still\n")
    (folder / "._stand.csv").write_bytes(b"\0")
    (folder / "README.md").write_text("Motions.")
    return folder


def run(capsys, line):
    code = main(["retarget", *line.split()])
    printed = capsys.readouterr()
    return code, printed.out + printed.err


def test_folders_and_files_load_once_each_at_the_robots_rate(clips):
    steps = []
    motions = load_motions([clips, clips / "stand.csv"], lambda *step: steps.append(step[1]))
    assert [motion.name for motion in motions] == ["human", "stand", "stand-2"]
    assert {(motion.fps, len(motion)) for motion in motions} == {(50, 51)}
    assert steps == pytest.approx([0, 1 / 3, 2 / 3, 1])


def test_one_input_and_an_npz_path_give_that_file(clips, tmp_path):
    result = onlooker.retarget("clips/stand.csv", "new/stand.npz", fps=60)
    assert (result.frames, result.seconds) == (26, 0.5)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["stand.npz"]
    assert load_motion(tmp_path / "new/stand.npz").fps == 50


def test_several_inputs_give_a_folder(clips, tmp_path):
    result = onlooker.retarget(clips, "out")
    assert [each.out.name for each in result.motions] == ["human.npz", "stand.npz", "stand-2.npz"]
    assert (result.frames, result.seconds) == (3 * 51, 3)
    assert len(load_motions([tmp_path / "out"])) == 3


def test_the_command_prints_json(clips):
    line = [sys.executable, "-m", "onlooker", "retarget", "clips/stand.csv", "--out", "a.npz"]
    environment = os.environ | {"PYTHONPATH": str(Path(onlooker.__file__).parents[1])}
    done = subprocess.run([*line, "--json"], capture_output=True, check=True, env=environment)
    details = {"source": "clips/stand.csv", "out": "a.npz", "fps": 50, "warnings": []}
    length = {"frames": 51, "seconds": 1}
    assert json.loads(done.stdout) == length | {"motions": [details | length]}


def test_the_command_shows_warnings(clips, capsys):
    np.savez("high.npz", **GMR | {"root_pos": np.add(GMR["root_pos"], (0, 0, 0.1))})
    code, printed = run(capsys, "high.npz --out low.npz")
    assert code == 0
    assert "10 cm above the floor" in printed


def test_flags_settle_what_is_refused(clips, capsys):
    np.savez("unsure.npz", **{key.replace("root_rot", "root_quat"): GMR[key] for key in GMR})
    for name, flag in (
        ("unsure.npz", "--quat-order xyzw"),
        ("clips/more/stand.pkl", "--allow-pickle"),
    ):
        code, printed = run(capsys, f"{name} --out out")
        assert code == 2
        assert flag in printed
        assert run(capsys, f"{name} --out out {flag}")[0] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("clips broken.bvh --out out", "broken.bvh"),
        ("clips missing.bvh --out out", "missing.bvh does not exist"),
        ("clips/README.md --out out", "README.md holds no motion"),
        ("clips/captions.csv --out out", "no rows of numbers"),
        ("clips --out out.npz", "there are 3"),
        ("clips --out broken.bvh", "is a file"),
        ("clips --out out --fps 0", "--fps"),
        ("clips --out clips/more", "stand.npz already exists"),
        ("clips/stand.csv --out clips/human.npz", "human.npz already exists"),
        ("clips/human.npz --out out --bone-map bones.json", "bones.json"),
        ("--out out", "No input"),
    ],
)
def test_bad_input_changes_nothing(clips, capsys, tmp_path, line, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    (tmp_path / "broken.bvh").write_text("HIERARCHY\nROOT Hips\n{")
    before = contents()
    code, printed = run(capsys, line)
    assert code == 2
    assert cause in printed
    assert contents() == before


def test_a_full_disk_keeps_the_finished_motions_for_resume(clips, tmp_path, monkeypatch):
    save = workflow.save_motion

    def save_until_full(path, motion):
        if path.stem == "stand-2":
            raise OSError("No space left on device")
        save(path, motion)

    monkeypatch.setattr(workflow, "save_motion", save_until_full)
    with pytest.raises(OSError):
        onlooker.retarget(clips, "out")
    finished = {path: path.stat().st_ino for path in (tmp_path / "out").glob("*.npz")}
    monkeypatch.setattr(workflow, "save_motion", save)
    assert onlooker.retarget(clips, "out", resume=True).frames == 3 * 51
    assert len(finished) == 2
    assert all(path.stat().st_ino == inode for path, inode in finished.items())


def test_real_human_and_robot_files_convert_together(data, tmp_path):
    with tarfile.open(data / "human_motion/cmu_bvh.tar.xz") as archive:
        member = next(each for each in archive if each.name.endswith(".bvh"))
        (tmp_path / "take.bvh").write_bytes(archive.extractfile(member).read())
    result = onlooker.retarget([tmp_path / "take.bvh", data / "g1_motion"], tmp_path / "out")
    assert len(result.motions) == 12
    for written in result.motions:
        motion = load_motion(written.out)
        assert (len(motion), list(motion.warnings)) == (written.frames, written.warnings)
