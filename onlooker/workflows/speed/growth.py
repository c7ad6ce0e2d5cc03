"""The time and memory of three kinds of work, at a size and at ten times that. It prints JSON."""

import json
import multiprocessing
import sys
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from onlooker.graph_reward.learning import learn_reward
from onlooker.workflows.speed.subject import BRIEF, TASK, WORLDS, Stepper, Subject, scripted
from onlooker.workflows.speed.timing import Timing

_DEMONSTRATIONS, _FRAMES, _STEPS = 6, 5000, 8


def time_growth(seed: int) -> list[Timing]:
    graphs = scripted(TASK, 10 * _DEMONSTRATIONS, seed)
    subject = Subject(TASK, graphs[:_DEMONSTRATIONS], BRIEF, seed)

    def practise(worlds: int) -> None:
        stepper = Stepper(subject, worlds, "")
        for _ in range(_STEPS):
            stepper.step()

    def learn(count: int) -> None:
        learn_reward(graphs[:count], seed=seed, _recipe=BRIEF)

    def judge(frames: int) -> None:
        shown = graphs[0]
        slowed = shown[np.arange(frames) * len(shown) // frames]
        subject.reward.judge(replace(slowed, times=np.arange(frames) * np.diff(shown.times)[0]))

    kinds = {"worlds": (practise, WORLDS), "demonstrations": (learn, _DEMONSTRATIONS)}
    kinds["frames"] = (judge, _FRAMES)
    return [
        time_apart(f"{count} {unit}", work, count)
        for unit, (work, size) in kinds.items()
        for count in (size, 10 * size)
    ]


def time_apart(name: str, work: Callable[[int], object], count: int) -> Timing:
    """In a fork, whose peak of memory begins anew."""
    import resource  # Windows has none.

    def peak_mib() -> float:
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20

    def measure() -> None:
        timing, before = Timing(name), peak_mib()
        with timing.running():
            work(count)
        sender.send(replace(timing, added_mib=peak_mib() - before))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=measure)
    process.start()
    sender.close()  # Or a fork that died would be waited for without end.
    timing: Timing = receiver.recv()
    process.join()
    return timing


if __name__ == "__main__":
    print(json.dumps([asdict(timing) for timing in time_growth(int(sys.argv[1]))]))
