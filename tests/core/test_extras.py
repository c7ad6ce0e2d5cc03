from pathlib import Path

import tomllib

from onlooker.core.extras import EXTRAS, missing_extra


def test_the_advice_installs_what_the_extra_would():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for extra, requirements in EXTRAS.items():
        assert list(requirements) == project["optional-dependencies"][extra]
    message = str(missing_extra("Detection", "vision"))
    assert 'pip install "transformers>=5"' in message and 'pip install ".[vision]"' in message
