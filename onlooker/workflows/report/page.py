"""Fills a report's template, with every picture and the film inside the page."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from onlooker.core.files import atomic_path
from onlooker.core.progress import silent
from onlooker.workflows.drawing import stage_colour

if TYPE_CHECKING:
    from onlooker.workflows.play.moment import Rollout


def write(path: Path, template: str, figures: Mapping[str, Any], **values: Any) -> None:
    """Each of `figures` is a matplotlib figure, a picture, or nothing."""
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=_percent, duration=_duration)
    pictures = {name: figure and _embedded(figure) for name, figure in figures.items()}
    html = templates.get_template(template).render(
        pictures=pictures, stage_colour=stage_colour, **values
    )
    with atomic_path(path) as temporary:
        temporary.write_text(html, "utf-8", "replace")


def filmed(rollout: Rollout, episodes: int) -> dict[str, Any]:
    from onlooker.workflows.play.film import film

    with TemporaryDirectory() as folder:
        video = Path(folder) / "policy.mp4"
        film(rollout, episodes, video, silent)
        return {"source": _data_url("video/mp4", video.read_bytes()), "outcomes": rollout.outcomes}


def _embedded(figure: Figure | Image.Image) -> str:
    buffer = BytesIO()
    if isinstance(figure, Figure):
        figure.savefig(buffer, format="svg")
        return _data_url("image/svg+xml", buffer.getvalue())
    figure.save(buffer, "jpeg", quality=92, subsampling=0)
    return _data_url("image/jpeg", buffer.getvalue())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.1f} min"


def _percent(share: float) -> str:
    return "none tried" if math.isnan(share) else f"{share:.1%}"
