"""The optional libraries, and how to add them."""

from onlooker.core.errors import OnlookerError

EXTRAS = {
    "gpu": ("mujoco-warp>=4.2,<5", "warp-lang>=1.20"),
    "maniskill": ("mani-skill>=3.0.1,<3.1",),
    "realsense": ("pyrealsense2>=2.55",),
    "sb3": ("stable-baselines3>=2.7,<3",),
    "vision": ("transformers>=5",),
}
"""As in pyproject.toml, which an installed package does not have."""


def install_advice(extra: str) -> str:
    """The first command needs no checkout, so it also serves a wheel or an install from git."""
    libraries = " ".join(f'"{requirement}"' for requirement in EXTRAS[extra])
    return f'Run pip install {libraries}, or in Onlooker\'s checkout pip install ".[{extra}]".'


def missing_extra(needed_by: str, extra: str, cause: ImportError | None = None) -> OnlookerError:
    why = f" ({cause})" if cause else ""
    return OnlookerError(f"{needed_by} needs the {extra} extra{why}. {install_advice(extra)}")
