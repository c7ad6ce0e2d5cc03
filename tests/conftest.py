import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("ONLOOKER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of third-party test data, which is no part of the repository."""
    if not DATA.is_dir():
        pytest.skip("third-party test data is absent: set ONLOOKER_TEST_DATA to its folder")
    return DATA
