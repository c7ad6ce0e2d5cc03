"""A baseline's report: its success, its learning curves and the checks of its reward."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onlooker.core.files import read_json
from onlooker.workflows.report import REPORT, charts, page
from onlooker.workflows.run_folder import EVALUATION_JSON, FORMAT_VERSION, TRAINING_JSON, RunConfig


def write_baseline_report(
    run: Path, config: RunConfig, parts: Sequence[str], checks: Sequence[Mapping[str, Any]]
) -> Path:
    training, found = (
        read_json(run / name, FORMAT_VERSION) for name in (TRAINING_JSON, EVALUATION_JSON)
    )
    with charts.styled():
        learning = charts.learning(parts, training["history"], "Done, as the method judges it")
        page.write(
            run / REPORT,
            "baseline.html.jinja",
            {"learning": learning},
            config=config,
            found=found,
            training=training,
            checks=checks,
        )
    return run / REPORT
