import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.motion import Motion
from onlooker.policies.motion.files import load_motion, save_motion, tables
from onlooker.policies.motion.poses import joint_limits, posed
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.variants import retimed
from onlooker.runtime import archives

NAMES = np.array(g1.JOINT_NAMES)
ROOT_NAMES = ["root_x", "root_y", "root_z", "qx", "qy", "qz", "qw"]
# The joint in each of Isaac Lab's columns, as deployment code for the G1 lists them.
ISAAC_LAB_ORDER = [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 22, 4, 10, 16, 23, 5, 11, 17, 24]
ISAAC_LAB_ORDER += [18, 25, 19, 26, 20, 27, 21, 28]


def poses_of(motion):
    return posed(motion.root_pos, motion.root_quat_wxyz, motion.joint_pos)


@pytest.fixture(scope="module")
def motion():
    """On the floor, at 90 degrees of yaw and 20 of pitch, with no two joints alike."""
    t = np.arange(40)[:, None] / 30
    turn = Rotation.from_euler("ZY", (90, 20), degrees=True).as_quat(scalar_first=True)
    quats, root = np.tile(turn, (40, 1)), t * (0.1, 0.2, 0)
    joints = g1.STANDING_JOINTS + 0.1 * np.sin(t + np.arange(29))
    root[:, 2] = -posed(root, quats, joints).lowest
    return Motion(30.0, root, quats, joints, posed(root, quats, joints).key_pos)


@pytest.fixture(scope="module")
def synthetic():
    return {clip.name.split("-")[0]: clip for clip in synthesise(9, seed=0)}


@pytest.fixture
def npz(tmp_path):
    def write(arrays, **changes):
        kept = {key: value for key, value in (arrays | changes).items() if value is not None}
        np.savez(tmp_path / "clip.npz", **kept)
        return tmp_path / "clip.npz"

    return write


@pytest.fixture
def csv(tmp_path):
    def write(lines, encoding="utf-8"):
        (tmp_path / "clip.csv").write_bytes("\n".join(lines).encode(encoding))
        return tmp_path / "clip.csv"

    return write


def xyzw(motion):
    return Rotation.from_quat(motion.root_quat_wxyz, scalar_first=True).as_quat()


def ours(motion):
    fields = ("fps", "root_pos", "root_quat_wxyz", "joint_pos", "key_pos")
    return {"joint_names": NAMES} | {field: getattr(motion, field) for field in fields}


def gmr(motion):
    root = {"root_pos": motion.root_pos, "root_rot": xyzw(motion)}
    return root | {"fps": motion.fps, "dof_pos": motion.joint_pos}


def holosoma(motion):
    qpos = np.hstack([motion.root_pos, motion.root_quat_wxyz, motion.joint_pos[:, ::-1]])
    return {"fps": [30], "joint_pos": qpos, "joint_names": NAMES[::-1]}


def mjlab(motion):
    bodies = {"body_pos_w": motion.key_pos}
    bodies["body_quat_w"] = np.repeat(motion.root_quat_wxyz[:, None], 5, axis=1)
    return bodies | {"fps": [30], "joint_pos": motion.joint_pos}


def beyond_mimic(motion):
    return mjlab(motion) | {"joint_pos": motion.joint_pos[:, ISAAC_LAB_ORDER]}


def table(motion):
    return np.hstack([motion.root_pos, xyzw(motion), motion.joint_pos])


def lines(rows, separator=","):
    return [separator.join(map(str, row)) for row in rows]


def assert_same(loaded, motion):
    assert loaded.fps == pytest.approx(motion.fps)
    assert loaded.warnings == motion.warnings
    for field in ("root_pos", "root_quat_wxyz", "joint_pos", "key_pos"):
        np.testing.assert_allclose(getattr(loaded, field), getattr(motion, field), atol=1e-9)


def assert_refused(path, cause, **options):
    with pytest.raises(OnlookerError, match=cause) as refusal:
        load_motion(path, **options)
    assert path.name in str(refusal.value)


def test_a_saved_motion_comes_back_with_its_targets_and_warnings(motion, tmp_path):
    saved = replace(motion, key_pos=motion.key_pos + 0.03, warnings=("Slowed.",))
    save_motion(tmp_path / "wave.npz", saved)
    loaded = load_motion(tmp_path / "wave.npz")
    assert_same(loaded, saved)
    assert loaded.name == "wave"
    with np.load(tmp_path / "wave.npz", allow_pickle=False) as file:
        assert set(file) == {*ours(motion), "format_version", "warnings"}
        assert (file["format_version"], tuple(file["joint_names"])) == (1, g1.JOINT_NAMES)


def test_a_failed_save_leaves_nothing(motion, tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"PK")
        raise OSError

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError):
        save_motion(tmp_path / "wave.npz", motion)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("layout", [ours, gmr, holosoma, mjlab, beyond_mimic])
def test_every_layout_gives_the_same_motion(motion, npz, layout):
    assert_same(load_motion(npz(layout(motion))), motion)


def test_an_unknown_quaternion_order_is_refused_until_it_is_given(motion, npz, csv):
    for order, quats in (("wxyz", motion.root_quat_wxyz), ("xyzw", xyzw(motion))):
        header = [*ROOT_NAMES[:3], "q0", "q1", "q2", "q3", *NAMES]
        rows = np.hstack([motion.root_pos, quats, motion.joint_pos])
        for path in (npz(gmr(motion), root_rot=None, root_quat=quats), csv(lines([header, *rows]))):
            assert_refused(path, "order of its quaternions.*--quat-order")
            assert_same(load_motion(path, quat_order=order), motion)


def test_quaternions_against_the_formats_custom_are_refused(motion, npz):
    path = npz(gmr(motion), root_rot=motion.root_quat_wxyz)
    assert_refused(path, "in doubt.*--quat-order")
    assert_same(load_motion(path, quat_order="wxyz"), motion)


def test_an_order_that_the_file_names_outranks_the_flag(motion, npz):
    assert_same(load_motion(npz(ours(motion)), quat_order="xyzw"), motion)


def test_shuffled_joints_are_matched_by_name(motion, npz, csv):
    order = np.random.default_rng(0).permutation(29)
    path = npz(ours(motion), joint_names=NAMES[order], joint_pos=motion.joint_pos[:, order])
    assert_same(load_motion(path), motion)
    order = np.random.default_rng(0).permutation(36)
    header = np.r_[ROOT_NAMES, NAMES][order]
    assert_same(load_motion(csv(lines([header, *table(motion)[:, order]]))), motion)


def test_a_missing_joint_is_named(motion, npz, csv):
    path = npz(ours(motion), joint_names=NAMES[1:], joint_pos=motion.joint_pos[:, 1:])
    assert_refused(path, "lacks left_hip_pitch_joint")
    path = csv(lines([[*ROOT_NAMES, *NAMES[:-1]], *table(motion)[:, :-1]]))
    assert_refused(path, "lacks right_wrist_yaw_joint")


def test_unnamed_joints_in_an_unknown_order_are_refused(motion, npz):
    assert_refused(npz(mjlab(motion), joint_pos=motion.joint_pos[:, ::-1]), "Add `joint_names`")


STYLES = {
    "plain": lines,
    "spaces": lambda rows: lines(rows, "  "),
    "tabs and a header": lambda rows: lines([[*ROOT_NAMES, *NAMES], *rows], "\t"),
    "numpy's header": lambda rows: lines([["#", *ROOT_NAMES, *NAMES], *rows], " "),
    "decimal commas": lambda rows: [line.replace(".", ",") for line in lines(rows, ";")],
    "a title and blanks": lambda rows: ["Walk 1, 30 fps", "", *lines(rows, ", "), ",,,", ""],
    "windows": lambda rows: [f"{line},\r" for line in lines(rows)],
    "pandas": lambda rows: lines([["", *range(36)], *np.c_[np.arange(len(rows)), rows]]),
    "typeset minus": lambda rows: [line.replace("-", "\N{MINUS SIGN}") for line in lines(rows)],
    "remarks": lambda rows: lines(
        [[*ROOT_NAMES, *NAMES, "remark"], [*rows[0], "slips"], *([*row, ""] for row in rows[1:])]
    ),
    "words, in another order": lambda rows: lines(
        [
            [*ROOT_NAMES, *(name.replace("_", " ").title() for name in NAMES[::-1])],
            *np.c_[rows[:, :7], rows[:, :6:-1]],
        ]
    ),
    "nameless header": lambda rows: lines([[f"col{n}" for n in range(36)], *rows]),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_tables_open_however_they_are_written(motion, csv, style, encoding):
    assert_same(load_motion(csv(STYLES[style](table(motion)), encoding)), motion)


def test_a_tables_rate_comes_from_its_times_or_from_the_user(motion, csv):
    assert load_motion(csv(lines(table(motion))), fps=60).fps == 60
    header, times = ["time", *ROOT_NAMES, *NAMES], np.arange(40) / 25
    assert load_motion(csv(lines([header, *np.c_[times, table(motion)]]))).fps == 25
    assert_refused(csv(lines([header, *np.c_[times**2, table(motion)]])), "steady frame rate")


def test_bad_tables_are_refused_with_the_cause(motion, csv):
    rows = lines(table(motion))
    assert_refused(csv([*rows[:9], rows[9][:200]]), "line 10.*cut short")
    assert_refused(csv([*rows[:9], "oops" + rows[9]]), "no number in line 10")
    assert_refused(csv(lines(table(motion)[:, :30])), "30 columns, not 36")
    assert_refused(csv([]), "no rows")
    assert_refused(csv(rows[:1]), "1 frames")


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("format_version", lambda _: 2, "Upgrade"),
        ("fps", lambda _: None, "--fps"),
        ("fps", lambda _: 0, "0 frames a second"),
        ("fps", lambda _: "fast", "one number"),
        ("root_pos", lambda _: None, "lacks `root_pos`"),
        ("root_pos", lambda values: values[:-1], "shape"),
        ("root_pos", lambda values: 100 * values, "metres"),
        ("root_quat_wxyz", lambda values: 0 * values, "unit quaternion"),
        ("root_quat_wxyz", lambda _: None, "root rotation"),
        ("joint_pos", np.degrees, "degrees"),
        ("joint_pos", lambda values: values[:, :23], "23 columns"),
        ("joint_pos", lambda values: values * np.nan, "frame 0"),
        ("joint_names", lambda names: names.astype(object), "--allow-pickle"),
        ("key_pos", lambda values: values[:, :3], "key parts"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(motion, npz, key, change, cause):
    assert_refused(npz(ours(motion), **{key: change(ours(motion).get(key))}), cause)


def test_a_file_that_is_cut_short_or_absent_is_refused(motion, npz):
    path = npz(ours(motion))
    path.write_bytes(path.read_bytes()[:5000])
    assert_refused(path, "cut short")
    assert_refused(path.with_name("other.npz"), "does not exist")


def test_sizes_are_limited(motion, npz, csv, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    monkeypatch.setattr(tables, "MAX_FRAMES", 10)
    assert_refused(npz(ours(motion)), "shorter clips")
    assert_refused(csv(lines(table(motion))), "shorter clips")


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled_without_leave(motion, npz, tmp_path):
    mark, path = tmp_path / "mark", tmp_path / "clip.pkl"
    path.write_bytes(pickle.dumps(gmr(motion) | {"extra": LeavesAMark(mark)}))
    assert_refused(path, "--allow-pickle")
    assert_same(load_motion(npz(gmr(motion), extra=LeavesAMark(mark))), motion)
    assert not mark.exists()
    assert_same(load_motion(path, allow_pickle=True), motion)
    assert mark.exists()


@pytest.mark.parametrize("field", ["root_pos", "joint_pos"])
def test_a_glitch_inside_a_clip_is_bridged(motion, npz, field):
    values = getattr(motion, field).copy()
    values[20:22, 2] += 2
    loaded = load_motion(npz(ours(motion), **{field: values}))
    assert getattr(loaded, field) == pytest.approx(getattr(motion, field), abs=1e-3)
    assert [warning[:6] for warning in loaded.warnings] == ["Glitch"]


def test_a_lasting_leap_is_closed(motion, npz):
    root = motion.root_pos.copy()
    root[20:, 0] += 3
    loaded = load_motion(npz(gmr(motion), root_pos=root))
    assert loaded.root_pos == pytest.approx(motion.root_pos, abs=0.01)
    assert "jumps 3.00 m at 0.67 s" in loaded.warnings[0]


@pytest.mark.parametrize(("shift", "side"), [(0.12, "above"), (-0.05, "below")])
@pytest.mark.parametrize("kind", ["walk", "jog", "jump"])
def test_feet_are_put_on_the_floor_and_flights_are_kept(synthetic, npz, kind, shift, side):
    clip = synthetic[kind]
    loaded = load_motion(npz(gmr(clip), root_pos=np.add(clip.root_pos, (0, 0, shift))))
    np.testing.assert_allclose(loaded.key_pos, clip.key_pos, atol=0.01)
    assert f"{abs(shift) * 100:.0f} cm {side}" in loaded.warnings[0]


def test_a_climb_is_kept_and_reported(synthetic, npz):
    clip = synthetic["stand"]
    climb = np.outer(np.clip(np.linspace(-0.5, 1, len(clip)), 0, 0.4), (0, 0, 1))
    loaded = load_motion(npz(gmr(clip), root_pos=clip.root_pos + climb))
    assert poses_of(loaded).lowest[-1] > 0.3
    assert "stairs" in loaded.warnings[0]


def test_a_joint_past_its_limit_is_held_there(motion, npz):
    joints = motion.joint_pos.copy()
    joints[:, 13] = 0.8
    loaded = load_motion(npz(gmr(motion), dof_pos=joints))
    assert loaded.joint_pos[:, 13] == pytest.approx(joint_limits()[1][13])
    assert loaded.key_pos == pytest.approx(poses_of(loaded).key_pos)
    assert "waist_roll_joint the furthest, by 0.28 rad" in loaded.warnings[0]


def test_motion_past_a_motors_speed_is_slowed(synthetic, npz):
    hasty = retimed(synthetic["kick"], 4)
    loaded = load_motion(npz(gmr(hasty)))
    assert (np.abs(np.diff(loaded.joint_pos, axis=0)) * loaded.fps <= g1.MAX_SPEED).all()
    assert hasty.seconds < loaded.seconds < 2 * hasty.seconds
    assert loaded.joint_pos[-1] == pytest.approx(hasty.joint_pos[-1])
    assert [warning[:6] for warning in loaded.warnings] == ["Slowed"]


def test_noise_is_refused_and_not_slowed_without_end(motion, npz):
    noise = np.random.default_rng(0).uniform(*joint_limits(), (len(motion), 29))
    assert_refused(npz(gmr(motion), dof_pos=noise, fps=500), "far faster")


def test_recorded_walks_stand_on_the_floor_without_their_glitches(data):
    walks = {p.stem[-3:]: load_motion(p) for p in (data / "g1_motion/twist2").glob("*.npz")}
    for walk in walks.values():
        assert 29.7 < walk.fps < 29.9
        assert walk.root_pos[:, 2].max() < 0.85
        assert np.abs(poses_of(walk).lowest).max() < 0.015
    glitched = {take for take, walk in walks.items() if "Glitch" in walk.warnings[0]}
    assert glitched == {"004", "009", "010"}
    assert "1.83 m" in walks["004"].warnings[0]
    pickled = data / "g1_motion/twist2/0807_yanjie_walk_008.pkl"
    assert_same(load_motion(pickled, allow_pickle=True), walks["008"])


def test_a_holosoma_clip_reaches_its_own_bodies(data):
    (path,) = (data / "g1_motion/holosoma").glob("*.npz")
    loaded = load_motion(path)
    with np.load(path) as file:
        keys = [list(file["body_names"]).index(name) for name in g1.KEY_BODIES]
        np.testing.assert_allclose(loaded.key_pos, file["body_pos_w"][:, keys], atol=0.015)
    assert (loaded.fps, loaded.warnings) == (50, ())
