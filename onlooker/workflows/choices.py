"""The ways to teach that flags choose between."""

from typing import Any, get_args

from onlooker.core.errors import OnlookerError
from onlooker.policies.sb3 import check_installed
from onlooker.workflows.names import Learner, Method
from onlooker.workflows.training_result import check_steps

METHODS, LEARNERS = get_args(Method), get_args(Learner)


def checked_choices(
    method: str | None = None,
    learner: str | None = None,
    variant: str | None = None,
    demonstrations: int | None = None,
    steps: int | None = None,
) -> dict[str, Any]:
    """Those that are given, but for `steps`."""
    for flag, name, names in (("method", method, METHODS), ("learner", learner, LEARNERS)):
        if name not in (None, *names):
            raise OnlookerError(f"There is no {flag} {name!r}. Choose one of: {', '.join(names)}.")
    if learner not in (None, LEARNERS[0]):
        check_installed()
    if demonstrations is not None and demonstrations < 2:
        raise OnlookerError(f"--demonstrations is {demonstrations}. Ask for at least 2.")
    check_steps(steps)
    if method not in (None, METHODS[0]) and learner not in (None, LEARNERS[0]):
        raise OnlookerError(
            f"The baseline {method} is trained by our PPO, as all are. Drop --learner."
        )
    given = {
        "method": method,
        "learner": learner,
        "variant": variant,
        "demonstrations": demonstrations,
    }
    return {flag: value for flag, value in given.items() if value is not None}
