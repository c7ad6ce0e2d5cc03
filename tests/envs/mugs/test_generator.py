import numpy as np
import pytest

from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.template import inertials


def test_a_seed_gives_the_same_mugs_whatever_the_count():
    few, many, other = generate_mugs(3, 1), generate_mugs(9, 1), generate_mugs(3, 2)
    for mug, same, different in zip(few, many, other, strict=False):
        assert np.array_equal(mug.handle_path, same.handle_path)
        assert mug.height != different.height


def test_every_handle_joins_the_wall_and_leaves_a_gap_and_the_table_free():
    for mug in generate_mugs(1000, 0):
        x, z = mug.handle_path.T
        beyond, half = x - mug.radius_at(z), mug.handle_thickness / 2
        assert beyond[[0, -1]] == pytest.approx(0, abs=1e-6)
        assert beyond.max() - half > 0.012 and z[0] - z[-1] - 2 * half > 0.005
        assert half < z.min() and z.max() < mug.height - half


@pytest.mark.parametrize("mug", generate_mugs(8, 4), ids=lambda mug: mug.name)
def test_the_mesh_is_the_hollow_mug_that_the_numbers_describe(mug):
    mesh = mug.mesh
    assert mesh.is_volume
    assert mesh.bounds[:, 2] == pytest.approx((0, mug.height))
    assert mesh.bounds[0, 0] == pytest.approx(-mug.profile.max())
    reach = mug.handle_path[:, 0].max() + mug.handle_thickness / 2
    assert mesh.bounds[1, 0] == pytest.approx(reach, abs=0.001)
    assert mug.mass == pytest.approx(min(2300 * mesh.volume, 0.55), rel=0.12)

    estimate = inertials([mug])
    assert estimate.ipos[0] == pytest.approx(mesh.center_mass, abs=0.005)
    true = mesh.principal_inertia_components * mug.mass / mesh.mass
    assert np.sort(estimate.inertia[0]) == pytest.approx(np.sort(true), rel=0.12)
