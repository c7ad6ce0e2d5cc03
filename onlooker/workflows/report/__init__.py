"""A run's report: one HTML file that needs no network, and its best figure as a picture."""

from __future__ import annotations

import warnings
from pathlib import Path

from onlooker.core.files import atomic_path

REPORT = "report.html"
OVERVIEW = "overview.png"


def write_report(run: Path) -> Path:
    """Write `report.html` and `overview.png` from whichever of a run's files are there."""
    from matplotlib import style

    from onlooker.workflows.report import charts, page
    from onlooker.workflows.report.contents import read_run

    contents = read_run(run)
    with style.context(["default", charts.STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's text has the name.
        overview = charts.overview(contents) if contents.featured else None
        html = page.render(contents, overview)
    if overview:
        with atomic_path(run / OVERVIEW) as temporary:
            charts.with_few_colours(overview).save(temporary, optimize=True)
    with atomic_path(run / REPORT) as temporary:
        temporary.write_text(html, "utf-8", "replace")
    return run / REPORT
