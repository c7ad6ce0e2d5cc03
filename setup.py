"""What colcon needs, to build this tree as an `ament_python` package.

Humble's setuptools reads no pyproject.toml, Jazzy's no licence there, and colcon no Python version.
"""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="onlooker",
    license="Apache-2.0",
    python_requires=">=3.10",  # For a robot's computer. MuJoCo needs 3.11.
    packages=find_packages(include=["onlooker", "onlooker.*"]),
    package_data={"": ["py.typed", "*.xml", "*.toml", "*.jinja", "bundled/*"]},
    entry_points={"console_scripts": ["onlooker = onlooker.cli.main:main"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/onlooker"]),
        ("share/onlooker", ["package.xml"]),
        ("share/onlooker/launch", sorted(map(str, Path("launch").glob("*.*")))),
    ],
)
