"""Reads the triangles of a mesh file, and no other file."""

import codecs
import io
from pathlib import Path

import numpy as np
import trimesh

from onlooker.core.errors import OnlookerError

FORMATS = ("obj", "stl", "ply", "glb")
MAX_BYTES = 128 * 2**20
MAX_FACES = 2_000_000
_SPECK = 0.005
_EXPORT_AGAIN = "Export it again as triangles, in OBJ, STL, PLY or GLB."
_DECIMATE = "Decimate it: 20,000 triangles are plenty."


def read_mesh(path: Path) -> trimesh.Trimesh:
    """All the file's parts as one mesh, in the file's own unit and frame."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise OnlookerError(f"{path} is not named as a mesh of a known format. {_EXPORT_AGAIN}")
    if not path.is_file():
        raise OnlookerError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise OnlookerError(f"{path} is larger than {MAX_BYTES // 2**20} MiB. {_DECIMATE}")
    try:
        # Given bytes, trimesh has no folder in which to find materials, textures or buffers.
        content = io.BytesIO(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        scene = trimesh.load_scene(content, file_type=kind, process=False, skip_materials=True)
        nodes = [scene.graph[node] for node in scene.graph.nodes_geometry]
        placed = [(transform, scene.geometry[name]) for transform, name in nodes]
    except Exception as error:  # The parsers raise whatever a damaged file happens to cause.
        raise OnlookerError(f"{path} cannot be read ({error}). {_EXPORT_AGAIN}") from error
    parts = [(at, part) for at, part in placed if len(getattr(part, "faces", ()))]
    if sum(len(part.faces) for _, part in parts) > MAX_FACES:
        raise OnlookerError(f"{path} has more than {MAX_FACES:,} triangles. {_DECIMATE}")
    mesh = trimesh.util.concatenate([_placed(path, *part) for part in parts])
    if not isinstance(mesh, trimesh.Trimesh) or not mesh.area > 0:
        raise OnlookerError(f"{path} holds no surface. {_EXPORT_AGAIN}")
    return _without_specks(mesh)


def _without_specks(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """Drop tiny loose parts that lie outside the box around the large ones."""
    joined = trimesh.Trimesh(mesh.vertices, mesh.faces)
    part = trimesh.graph.connected_component_labels(joined.face_adjacency, len(mesh.faces))
    large = (np.bincount(part, mesh.area_faces) > _SPECK * mesh.area)[part]
    if mesh.area_faces[large].sum() < 0.9 * mesh.area:  # Loose triangles are no specks.
        return mesh
    corners = mesh.triangles[large].reshape(-1, 3)
    inside = (mesh.triangles >= corners.min(0)) & (mesh.triangles <= corners.max(0))
    mesh.update_faces(large | np.isin(part, part[inside.all(-1).any(-1)]))
    mesh.remove_unreferenced_vertices()
    return mesh


def _placed(path: Path, transform: np.ndarray, part: trimesh.Trimesh) -> trimesh.Trimesh:
    vertices, faces = part.vertices, part.faces
    are_triples = faces.shape[1:] == vertices.shape[1:] == (3,)
    if not are_triples or faces.min() < 0 or faces.max() >= len(vertices):
        raise OnlookerError(f"{path} has faces whose vertices are missing. {_EXPORT_AGAIN}")
    largest = np.finfo(np.float32).max
    if not all((np.abs(values) <= largest).all() for values in (vertices, transform)):
        raise OnlookerError(f"{path} has coordinates that are not finite. {_EXPORT_AGAIN}")
    bare = trimesh.Trimesh(vertices, faces, process=False).apply_transform(transform)
    bare.remove_unreferenced_vertices()
    return bare
