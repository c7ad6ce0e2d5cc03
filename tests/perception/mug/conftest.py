import numpy as np
import pytest

from onlooker.envs.mugs.generator import generate_mugs


@pytest.fixture(scope="session")
def mugs():
    return generate_mugs(12, seed=7)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
