"""Fills the report's template, with every picture and the film inside the page."""

from __future__ import annotations

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL import Image

from onlooker.workflows.drawing import stage_colour
from onlooker.workflows.report import charts
from onlooker.workflows.report.contents import Contents


def render(contents: Contents, overview: Image.Image | None) -> str:
    history = contents.training["history"] if contents.training else []
    figures = {
        "overview": overview,
        "scene_graph": charts.scene_graph(contents) if contents.featured else None,
        "demonstrations": charts.all_demonstrations(contents) if contents.demonstrations else None,
        "learning": charts.learning(contents, history) if history else None,
    }
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent="{:.1%}".format, duration=_duration)
    return templates.get_template("report.html.jinja").render(
        run=contents,
        pictures={name: figure and _embedded(figure) for name, figure in figures.items()},
        film=_film(contents.policy, contents.config) if contents.policy else None,
        stage_colour=stage_colour,
    )


def _film(policy: Path, config: dict[str, Any] | None) -> dict[str, Any]:
    from onlooker.workflows.play import play

    with TemporaryDirectory() as folder:
        video = Path(folder) / "policy.mp4"
        result = play(policy, video=video, seed=config["seed"] if config else 0)
        return {"source": _data_url("video/mp4", video.read_bytes()), "success": result.successes}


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
