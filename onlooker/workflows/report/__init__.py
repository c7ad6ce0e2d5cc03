"""A run's report: one HTML file that needs no network, and its best figure as a picture."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from onlooker.core.files import atomic_path

REPORT = "report.html"
OVERVIEW = "overview.png"
_COMPLETION = "Stage completed, as the reward judges it"


def write_report(run: Path) -> Path:
    """Write `report.html` and `overview.png` from whichever of a run's files are there."""
    from onlooker.workflows.report import charts, page
    from onlooker.workflows.report.contents import read_run

    contents = read_run(run)
    history = contents.training["history"] if contents.training else []
    stages = [f"{number}. move {stage.mover}" for number, stage in enumerate(contents.stages, 1)]
    with charts.styled():
        overview = charts.overview(contents) if contents.featured else None
        figures = {
            "overview": overview,
            "scene_graph": contents.featured and charts.scene_graph(contents),
            "demonstrations": contents.demonstrations and charts.all_demonstrations(contents),
            "learning": history and charts.learning(stages, history, _COMPLETION),
        }
        film = contents.policy and _film(contents.policy, (contents.config or {}).get("seed", 0))
        page.write(run / REPORT, "report.html.jinja", figures, run=contents, film=film)
    if overview:
        with atomic_path(run / OVERVIEW) as temporary:
            charts.with_few_colours(overview).save(temporary, optimize=True)
    return run / REPORT


def _film(policy: Path, seed: int) -> dict[str, Any]:
    from onlooker.policies.library import task_of
    from onlooker.workflows.report import page
    from onlooker.workflows.venues import venue_for

    return page.filmed(venue_for(task_of(policy)).rollout(policy, seed, "cpu", None), episodes=1)
