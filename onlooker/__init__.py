"""Show a robot a task, and it learns it."""

from onlooker.api import (
    bench,
    calibrate,
    deploy,
    detect,
    doctor,
    evaluate,
    export,
    generate,
    import_demonstrations,
    list_available,
    marker,
    play,
    record,
    replay,
    retarget,
    reward,
    score,
    segment,
    teach,
    train,
)
from onlooker.core.errors import OnlookerError

__version__ = "0.1.0"

__all__ = [
    "OnlookerError",
    "bench",
    "calibrate",
    "deploy",
    "detect",
    "doctor",
    "evaluate",
    "export",
    "generate",
    "import_demonstrations",
    "list_available",
    "marker",
    "play",
    "record",
    "replay",
    "retarget",
    "reward",
    "score",
    "segment",
    "teach",
    "train",
]
