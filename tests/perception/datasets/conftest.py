import shutil
from pathlib import Path

import pytest


@pytest.fixture
def sample(tmp_path):
    """Unpacks what a format's own library wrote. See make_samples.py."""

    def unpack(name):
        shutil.unpack_archive(Path(__file__).parent / "samples" / f"{name}.zip", tmp_path / name)
        return tmp_path / name

    return unpack


@pytest.fixture
def rig(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_text(
        "[camera]\nposition = [1, 0, 0.5]\nlook_at = [0.5, 0, 0]\n"
        "width = 128\nheight = 96\nfx = 100\nfy = 100\n"
    )
    return path
