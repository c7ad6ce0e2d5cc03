import io
import json
import re
import zipfile

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.human import reading, smpl
from onlooker.policies.motion.human.body import JOINTS, PARTS
from onlooker.policies.motion.human.reading import read_human
from onlooker.policies.motion.retargeting.retarget import retarget

# A left side, with y up and z forward: each part's parent and offset in metres.
SIDE = {
    "hip": ("root", (0.09, -0.05, 0)),
    "knee": ("hip", (0, -0.43, 0)),
    "ankle": ("knee", (0, -0.41, 0)),
    "toe": ("ankle", (0, -0.06, 0.13)),
    "shoulder": ("root", (0.18, 0.45, 0)),
    "elbow": ("shoulder", (0.28, 0, 0)),
    "wrist": ("elbow", (0.25, 0, 0)),
}
MIXAMO = "{S}UpLeg {S}Leg {S}Foot {S}ToeBase {S}Arm {S}ForeArm {S}Hand"
ACCLAIM = ("femur", "tibia", "foot", "toes", "humerus", "radius", "wrist")
Y_UP, Z_UP, X_DOWN = (Rotation.from_euler("xz", a, True) for a in ((0, 0), (90, 90), (0, 90)))


def pose(frames):
    """Every bone's rotation in its parent, and the root's path."""
    rng = np.random.default_rng(0)
    times = np.arange(frames)[:, None] / 30
    turns = {
        bone: Rotation.from_rotvec(rng.uniform(-0.2, 0.2, 3) + 0.2 * np.sin(times) * rng.random(3))
        for bone in ("root", *JOINTS)
    }
    return turns, [0, 0.95, 0] + times * [0, 0, 0.1]


def joints(frames):
    """In `JOINTS` order with y up, by a route of their own."""
    turns, path = pose(frames)
    placed = {"root": (path, turns["root"])}
    for joint in JOINTS:
        side, part = joint.split("_")
        parent, offset = SIDE[part]
        at, turn = placed[parent if parent == "root" else f"{side}_{parent}"]
        offset = np.multiply(offset, [1 if side == "left" else -1, 1, 1])
        placed[joint] = (at + turn.apply(offset), turn * turns[joint])
    return np.stack([placed[joint][0] for joint in JOINTS], axis=1)


def bvh(
    names=MIXAMO, prefix="", unit=1.0, order="ZXY", axes=Y_UP, frames=3, without=(), rest=False
):
    turns, path = pose(frames)
    spelled = dict(zip(PARTS, names.split(), strict=True))
    turning = " ".join(f"{axis}rotation" for axis in order)
    columns = [axes.apply(path) / unit]

    def angles(bone):
        columns.append((axes * turns[bone] * axes.inv()).as_euler(order, degrees=True))

    def children(side, parent):
        text = ""
        for part, (inner, offset) in SIDE.items():
            if inner == parent and f"{side}_{part}" not in without:
                name = spelled[part].format(S=side.title(), s=side[0])
                x, y, z = (
                    axes.apply(np.multiply(offset, [1 if side == "left" else -1, 1, 1])) / unit
                )
                angles(f"{side}_{part}")
                text += f"JOINT {prefix}{name}\n{{\nOFFSET {x} {y} {z}\nCHANNELS 3 {turning}\n"
                text += children(side, part) + "}\n"
        return text

    angles("root")
    tree = children("left", "root") + children("right", "root")
    rows = np.hstack(columns)
    rows = np.vstack([np.zeros((int(rest), rows.shape[1])), rows])
    return (
        f"HIERARCHY\nROOT {prefix}root\n{{\nOFFSET 0 0 0\n"
        f"CHANNELS 6 Xposition Yposition Zposition {turning}\n{tree}}}\n"
        f"MOTION\nFrames: {len(rows)}\nFrame Time: 0.033333\n"
    ) + "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)


def read(folder, content, name="clip.bvh", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_human(path, **options)


def assert_is_the_body(human, frames=3):
    """The floor is the reader's to find, so heights may differ by a constant."""
    difference = human.positions - joints(frames)[..., [2, 0, 1]]
    np.testing.assert_allclose(difference - [0, 0, difference[..., 2].mean()], 0, atol=1e-4)


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"unit": 0.01, "prefix": "mixamorig:"},
        {"unit": 0.001, "prefix": "Character1_", "order": "XYZ"},
        {"unit": 0.0254, "axes": Z_UP, "order": "YZX"},
        {"unit": 0.0254 / 0.45, "rest": True},
        {"names": MIXAMO.replace("}", "}_").replace("Leg", "LEG")},
        {"names": "{s}Thigh {s}Shin {s}Foot {s}Toe {s}Shldr {s}ForeArm {s}Hand"},
        {"names": "thigh_{s} calf_{s} foot_{s} ball_{s} upperarm_{s} lowerarm_{s} hand_{s}"},
        {"names": "thigh.{s} shin.{s} foot.{s} toe.{s} upper_arm.{s} forearm.{s} hand.{s}"},
        {"names": "{s}_Hip {s}_Knee {s}_Ankle {s}_Foot {s}_Shoulder {s}_Elbow {s}_Wrist"},
        {"names": MIXAMO.replace("UpLeg", "UpperLeg").replace("}Arm", "}UpperArm")},
    ],
    ids=str,
)
def test_any_usual_skeleton_gives_the_same_robot_pose(tmp_path, style):
    human = read(tmp_path, bvh(**style))
    assert (human.fps, human.name, human.warnings) == (30, "clip", ())
    assert_is_the_body(human)
    plain = retarget(read(tmp_path, bvh()))
    np.testing.assert_allclose(retarget(human).joint_pos, plain.joint_pos, atol=1e-3)


def test_a_downward_axis_does_not_mirror_the_body(tmp_path):
    turned, plain = (retarget(read(tmp_path, bvh(axes=axes))) for axes in (X_DOWN, Y_UP))
    np.testing.assert_allclose(turned.joint_pos, plain.joint_pos, atol=0.02)


def test_an_unknown_unit_is_guessed_from_the_legs_with_a_warning(tmp_path):
    human = read(tmp_path, bvh(unit=0.004))
    assert human.length("hip", "knee", "ankle") == pytest.approx(0.85)
    assert "no usual unit" in human.warnings[0]


def test_a_missing_foot_is_named_beside_the_bones_found(tmp_path):
    with pytest.raises(
        OnlookerError, match=r"clip.bvh.*left_ankle.*LeftLeg, .*RightFoot.*bone map"
    ):
        read(tmp_path, bvh(without=["left_ankle"]))


@pytest.mark.parametrize("name", ["map.toml", "map.json"])
def test_a_bone_map_names_what_cannot_be_told(tmp_path, name):
    text = bvh(names=" ".join(f"Bone{i}{{s}}" for i in range(7)))
    with pytest.raises(OnlookerError, match="Bone0l, Bone1l"):
        read(tmp_path, text)
    table = {joint: f"Bone{i // 2}{joint[0]}" + "\xa0" * (i == 3) for i, joint in enumerate(JOINTS)}
    lines = "\n".join(f'{joint} = "{bone}"' for joint, bone in table.items())
    (tmp_path / name).write_text(json.dumps(table) if "json" in name else lines, "utf-8")
    assert_is_the_body(read(tmp_path, text, bone_map=tmp_path / name))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"left_nose": "a"}', "wrong entry, 'left_nose'"),
        ('{"left_knee": "Absent"}', "no bone 'Absent'"),
        ('{"left_knee": "RightLeg"}', "no bone for left_knee"),
        ("[1]", "not a table"),
        ("[" * 50_000, "Cannot read the bone map"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_bone_map_is_explained(tmp_path, content, cause):
    (tmp_path / "map.json").write_text(content)
    with pytest.raises(OnlookerError, match=cause):
        read(tmp_path, bvh(), bone_map=tmp_path / "map.json")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-100], "declares 3 frames and holds 2"),
        (lambda text: text[:400], "cut short"),
        (lambda text: "", "HIERARCHY"),
        (lambda text: text + "1 2", "do not fit"),
        (lambda text: text.replace("0.950000", "nan"), "not finite"),
        (lambda text: text.replace("0.950000", "tall"), "in place of a number"),
        (lambda text: text.replace("0.033333", "0"), "--fps"),
        (lambda text: text.replace("Frames: 3", "Frames: 999999999999"), "cut short"),
        (lambda text: text.replace("}\n", "", 1), "closing brace"),
        (lambda text: text.replace("Zrotation", "Zscale", 1), "CHANNELS of root"),
        (lambda text: text.replace("JOINT", "JOINT a\n{\n" * 5000 + "JOINT", 1), "nest over"),
        (lambda text: text.replace("JOINT", "JOINT a\n{\n}\n" * 5000 + "JOINT", 1), "1000 bones"),
        (lambda text: bvh(frames=1), "fewer than 2 frames"),
    ],
)
def test_a_damaged_bvh_is_refused_with_its_name_and_the_cause(tmp_path, damage, cause):
    with pytest.raises(OnlookerError, match=f"clip.bvh.*{cause}"):
        read(tmp_path, damage(bvh()))


def test_absent_unknown_and_oversize_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(OnlookerError, match=r"absent.bvh: No such file"):
        read_human(tmp_path / "absent.bvh")
    with pytest.raises(OnlookerError, match=r"clip.fbx.*\.bvh, \.amc"):
        read(tmp_path, "", "clip.fbx")
    monkeypatch.setattr(reading, "MAX_TEXT_BYTES", 100)
    with pytest.raises(OnlookerError, match="larger than"):
        read(tmp_path, bvh())


def acclaim(frames=3):
    """A skeleton and a motion. Each bone's channels turn about axes of its own."""
    turns, path = pose(frames)
    tilt = Rotation.from_euler("xyz", [10, 20, 30], degrees=True)
    names = dict(zip(PARTS, ACCLAIM, strict=True))
    tips = dict(SIDE.values())
    bones, tree = "", "root lhip rhip lcollar rcollar\n"
    channels = {"root": np.hstack([path * 0.45 / 0.0254, turns["root"].as_euler("xyz", True)])}
    for side, sign in (("left", 1), ("right", -1)):
        s = side[0]
        vectors = {f"{s}hip": SIDE["hip"][1], f"{s}collar": SIDE["shoulder"][1]}
        for part, (parent, _) in SIDE.items():
            vectors[s + names[part]] = tips.get(part, (0.05, 0, 0))
            above = names.get(parent, "hip" if part == "hip" else "collar")
            tree += f"{s}{above} {s}{names[part]}\n"
            turn = tilt.inv() * turns[f"{side}_{part}"] * tilt
            channels[s + names[part]] = turn.as_euler("xyz", degrees=True)
        for name, vector in vectors.items():
            length = np.linalg.norm(vector)
            x, y, z = np.multiply(vector, [sign, 1, 1]) / length
            bones += f"begin\nname {name}\ndirection {x} {y} {z}\nlength {length * 0.45 / 0.0254}\n"
            bones += "axis 10 20 30 XYZ\n" + "dof rx ry rz\n" * (name in channels) + "end\n"
    skeleton = (
        ":units\nlength 0.45\nangle deg\n:root\norder TX TY TZ RX RY RZ\n"
        f":bonedata\n{bones}:hierarchy\nbegin\n{tree}end\n"
    )
    motion = ":DEGREES\n" + "".join(
        f"{t + 1}\n" + "".join(f"{n} {' '.join(map(str, v[t]))}\n" for n, v in channels.items())
        for t in range(frames)
    )
    return skeleton, motion


def test_an_amc_finds_its_subjects_skeleton(tmp_path):
    skeleton, motion = acclaim()
    with pytest.raises(OnlookerError, match=r"Put 07\.asf there"):
        read(tmp_path, motion, "07_01.amc")
    (tmp_path / "07.asf").write_text(skeleton)
    (tmp_path / "01.asf").write_text("another's")
    human = read(tmp_path, motion, "07_01.amc")
    assert human.fps == 120
    assert_is_the_body(human)
    assert read(tmp_path, motion, "walk.amc", skeleton=tmp_path / "07.asf", fps=60).fps == 60


def test_a_damaged_amc_or_asf_is_refused(tmp_path):
    skeleton, motion = acclaim()
    root = "begin\nname root\ndirection 0 1 0\nlength 1\naxis 0 0 0 XYZ\ndof rx ry rz\nend\n"
    turning = re.sub(r"root( \S+){3}", "root", motion)
    for bones, frames, cause in [
        (skeleton, motion[:-100], "cut short.*2 of 3 frames"),
        (skeleton, motion.replace("ltoes", "tail"), "'tail'"),
        (skeleton[:-40], motion, "skeleton.*cut short"),
        (skeleton[:500], motion, "skeleton.*cut short"),
        (skeleton.replace("lfoot ltoes", "lfoot lfemur"), motion, "two parents"),
        (skeleton.replace(":hierarchy", f"{root}:hierarchy"), turning, "root has no position"),
    ]:
        (tmp_path / "a.asf").write_text(bones)
        with pytest.raises(OnlookerError, match=f"a.amc.*{cause}"):
            read(tmp_path, frames, "a.amc")


def packed(save, *arrays, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


def amass(width=156):
    """Upright in a world with z up, facing -y, with the left knee bent by a right angle."""
    poses = np.zeros((5, width))
    poses[:, 0] = poses[:, 3 * 4] = np.pi / 2
    return {"poses": poses, "trans": np.tile([1.0, 2.0, 0.9], (5, 1)), "mocap_framerate": 60.0}


@pytest.mark.parametrize("width", [72, 156, 165])
def test_smpl_poses_move_the_right_joints(tmp_path, width):
    human = read(tmp_path, packed(np.savez, gender="male", **amass(width)), "a.npz")
    assert human.fps == 60
    left_shin, right_shin = (human.part("ankle") - human.part("knee"))[0]
    np.testing.assert_allclose([left_shin, right_shin], [[0, 0.41, 0], [0, 0, -0.41]], atol=0.05)
    np.testing.assert_allclose(human.part("hip")[0].mean(0)[:2], [1, 2], atol=0.02)


def test_smpl_x_parts_equal_whole_poses(tmp_path):
    whole = amass()
    parts = {"root_orient": whole["poses"][:, :3], "pose_body": whole["poses"][:, 3:66]}
    content = packed(np.savez, trans=whole["trans"], **parts)
    with pytest.raises(OnlookerError, match="--fps"):
        read(tmp_path, content, "a.npz")
    np.testing.assert_allclose(
        read(tmp_path, content, "a.npz", fps=30).positions,
        read(tmp_path, packed(np.savez, **whole), "b.npz").positions,
    )


def joint_array(frames):
    array = np.zeros((frames, 22, 3))
    array[:, [smpl.NAMES.index(joint) for joint in JOINTS]] = joints(frames)
    array[:, 0] = pose(frames)[1]
    return array


def test_humanml3d_joints_and_features_agree(tmp_path):
    array = joint_array(10)
    human = read(tmp_path, packed(np.save, array), "a.npy")
    assert human.fps == 20
    assert_is_the_body(human, 10)

    to_local = Rotation.from_rotvec(np.arange(10)[:, None] * [0, 0.2, 0])
    ground = array[:, 0] * [1, 0, 1]
    features = np.zeros((10, 263))
    features[:, 0], features[:, 3] = 0.1, array[:, 0, 1]
    features[:-1, 1:3] = to_local[1:].apply(np.diff(ground, axis=0))[:, [0, 2]]
    features[:, 4:67] = np.hstack([to_local.apply(array[:, j] - ground) for j in range(1, 22)])
    assert_is_the_body(read(tmp_path, packed(np.save, features), "a.npy"), 10)
    with pytest.raises(OnlookerError, match="normalised"):
        read(tmp_path, packed(np.save, features - 2), "a.npy")


def test_bad_arrays_are_refused_and_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    trap = np.array([Trap()], dtype=object)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 22, 3)}
    huge = packed(np.lib.format.write_array_header_1_0, header)
    with zipfile.ZipFile(tmp_path / "huge.zip", "w") as archive:
        archive.writestr("poses.npy", huge)
    for name, content, cause in [
        ("a.npy", packed(np.save, trap), "pickled"),
        ("a.npz", packed(np.savez, **amass() | {"poses": trap}), "pickled"),
        ("a.npy", huge, "too large"),
        ("a.npz", (tmp_path / "huge.zip").read_bytes(), "too large"),
        ("a.npy", packed(np.save, joint_array(5))[:-9], "cut short"),
        ("a.npz", packed(np.savez, **amass())[:-200], "cut short"),
        ("a.npy", packed(np.save, joint_array(5) + np.inf), "not finite"),
        ("a.npy", packed(np.save, np.zeros((5, 17, 3))), r"\(5, 17, 3\)"),
        ("a.npy", packed(np.save, np.zeros((5, 22, 3))), "no length"),
        ("a.npz", packed(np.savez, **amass(30)), "66 or more"),
        ("a.npz", packed(np.savez, betas=np.zeros(10)), "holds betas"),
    ]:
        with pytest.raises(OnlookerError, match=f"{name}.*{cause}"):
            read(tmp_path, content, name)
    assert not (tmp_path / "unpickled").exists()
