import json
import struct
import sys

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.envs.mugs import mesh_file
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.loader import UNITS, load_mug
from onlooker.envs.mugs.mug import resample_path

MUGS = generate_mugs(16, seed=5)
# Height in metres, the file's up axis, and its unit.
REAL = {
    "gso_ace_kristen.obj": (0.135, 2, 1),
    "gso_cole_classic_blue.obj": (0.095, 2, 1),
    "gso_room_essentials.obj": (0.105, 2, 1),
    "gso_threshold_bead.obj": (0.115, 2, 1),
    "ycb_025_mug.obj": (0.081, 2, 1),
    "mujoco_mug.obj": (0.0719, 1, 0.01),
    "bigym_mug.obj": (0.105, 1, 1),
    "object_sim_mug.stl": (0.105, 2, 1),
    "blocky_mug.obj": (0.1, 2, 1),
}


def scattered(mesh, seed, unit="m"):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    pose[:3, 3] = np.random.default_rng(seed).normal(size=3)
    return mesh.copy().apply_transform(pose).apply_scale(1 / UNITS[unit])


def saved(mesh, path):
    mesh.export(path)
    return path


def assert_same_shape(found, mug):
    assert found.height == pytest.approx(mug.height, abs=0.001)
    assert found.profile == pytest.approx(mug.profile, abs=0.002)
    assert found.mesh.bounds == pytest.approx(mug.mesh.bounds, abs=0.002)
    assert found.handle_width == pytest.approx(mug.handle_width, abs=0.001)
    assert found.handle_thickness == pytest.approx(mug.handle_thickness, abs=0.001)
    assert found.handle_path == pytest.approx(mug.handle_path, abs=0.008)
    off_line = KDTree(resample_path(mug.handle_path, 500)).query(found.handle_path[1:-1])[0]
    assert off_line.max() < 0.002


def assert_refused(path, cause):
    with pytest.raises(OnlookerError, match=cause) as refusal:
        load_mug(path)
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize("index", range(len(MUGS)))
def test_any_placement_unit_and_format_gives_the_mug_back(index, tmp_path):
    mesh = scattered(MUGS[index].mesh, index, list(UNITS)[index % 4])
    found = load_mug(saved(mesh, tmp_path / f"mug.{mesh_file.FORMATS[index // 4]}"))
    assert_same_shape(found, MUGS[index])
    assert found.mass == pytest.approx(MUGS[index].mass, rel=0.12)


@pytest.mark.parametrize("name", REAL)
def test_real_mugs_come_out_upright_with_the_handle_along_x(name, data):
    height, up, unit = REAL[name]
    mug = load_mug(data / "mugs" / name)
    assert mug.height == pytest.approx(height, abs=0.0015)
    original = trimesh.load_mesh(data / "mugs" / name, process=False)
    level = (original.triangles_center[:, up] - original.bounds[0, up]) * unit
    assert mug.mesh.triangles_center[:, 2] == pytest.approx(level, abs=0.002)
    tip = mug.mesh.vertices[np.hypot(*mug.mesh.vertices[:, :2].T).argmax()]
    assert abs(tip[1]) < 0.011
    assert tip[0] == pytest.approx(mug.handle_path[:, 0].max() + mug.handle_thickness / 2, abs=2e-3)


def test_holes_and_flipped_faces_do_not_matter(tmp_path):
    mug, random = MUGS[0], np.random.default_rng(0)
    mesh = mug.mesh.subdivide()
    faces = mesh.faces[random.random(len(mesh.faces)) > 0.05]
    faces[::2] = faces[::2, ::-1]
    torn = scattered(trimesh.Trimesh(mesh.vertices, faces), 1)
    assert_same_shape(load_mug(saved(torn, tmp_path / "torn.obj")), mug)


def test_parts_are_placed_by_the_scene(tmp_path):
    scene = trimesh.Scene()
    for shift, part in enumerate(MUGS[1].mesh.split()):
        move = trimesh.transformations.translation_matrix((shift, 0, 0))
        scene.add_geometry(part.apply_transform(np.linalg.inv(move)), transform=move)
    assert_same_shape(load_mug(saved(scene, tmp_path / "parts.glb")), MUGS[1])


def test_a_cup_without_a_handle_is_refused(data):
    assert_refused(data / "mugs" / "no_handle_cup.stl", "no handle")


def other_shapes():
    mug, make = MUGS[0], trimesh.creation
    cup, handle = sorted(mug.mesh.split(), key=lambda part: -part.area)
    mirror = np.diag([-1.0, -1, 1, 1])
    return {
        "cup": (cup, "no handle"),
        "two-handles": (mug.mesh + handle.copy().apply_transform(mirror), "more than one handle"),
        "tab": (cup + handle.convex_hull, "no opening"),
        "solid": (cup.convex_hull + handle, "neither of its ends"),
        "box": (make.box((0.1, 0.08, 0.05)), "cannot be used as a mug"),
        "ball": (make.icosphere(radius=0.05), "cannot be used as a mug"),
        "ring": (make.torus(0.05, 0.01), "cannot be used as a mug"),
        "triangle": (trimesh.Trimesh(np.eye(3), [[0, 1, 2]]), "cannot be used as a mug"),
        "giant": (mug.mesh.copy().apply_scale(6), "no mug's size"),
    }


@pytest.mark.parametrize(("name", "case"), other_shapes().items(), ids=list(other_shapes()))
def test_other_shapes_are_refused(name, case, tmp_path):
    assert_refused(saved(scattered(case[0], 3), tmp_path / f"{name}.stl"), case[1])


def test_an_ambiguous_unit_must_be_named(tmp_path):
    across, up = 5.5 / (2 * MUGS[0].profile.max()), 6 / MUGS[0].height
    small = MUGS[0].mesh.copy().apply_scale((across, across, up))
    path = saved(small, tmp_path / "espresso.ply")
    assert_refused(path, "cm or inch")
    assert load_mug(path, unit="cm").height == pytest.approx(0.06, rel=0.01)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.obj", b"", "no surface"),
        ("empty.stl", b"", "no surface|cannot be read"),
        ("points.obj", b"v 0 0 0\nv 1 0 0\n", "no surface"),
        ("line.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no surface"),
        ("nan.obj", b"v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("missing.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "cannot be read|missing"),
        ("text.glb", b"not a mesh at all, but some words", "cannot be read"),
        ("cut.ply", MUGS[0].mesh.export(file_type="ply")[:999], "cannot be read"),
        ("mug.step", b"", "known format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_refused(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path / name, cause)


def test_an_absent_file_is_refused(tmp_path):
    assert_refused(tmp_path / "absent.obj", "not a file")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FACES"])
def test_oversized_meshes_are_refused(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(mesh_file, limit, 1000)
    assert_refused(saved(MUGS[0].mesh, tmp_path / "big.stl"), "Decimate")


def test_files_that_a_mesh_names_are_not_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "named.mtl").write_text("newmtl glaze\nKd 1 0 0\n")
    (tmp_path / "named.bin").write_bytes(bytes(36))
    obj, glb = tmp_path / "mug.obj", tmp_path / "mug.glb"
    obj.write_text("mtllib named.mtl\nusemtl glaze\n" + MUGS[0].mesh.export(file_type="obj"))
    tree = {"asset": {"version": "2.0"}, "buffers": [{"uri": "named.bin", "byteLength": 36}]}
    text = json.dumps(tree).encode().ljust(128)
    chunks = struct.pack("<I4s", 128, b"JSON") + text + struct.pack("<I4s", 36, b"BIN") + bytes(36)
    glb.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)

    opened, watching = [], [True]
    sys.addaudithook(lambda event, args: watching and event == "open" and opened.append(args[0]))
    try:
        load_mug(obj)
        assert_refused(glb, "cannot be read|no surface")
    finally:
        watching.clear()  # An audit hook cannot be removed.
    names = {str(path).rsplit("/", 1)[-1] for path in opened}
    assert {"mug.obj", "mug.glb"} <= names and not {"named.mtl", "named.bin"} & names
