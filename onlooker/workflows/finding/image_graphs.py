"""The 2-D graphs of some episodes. Nothing is stored but the pictures that go with questions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.core.scene_graph import Node
from onlooker.perception.boxes import Detector
from onlooker.perception.examples import Example
from onlooker.perception.graphs import ObjectNotFoundError, Tracking, absent_throughout, track_scene
from onlooker.perception.names import MAX_OBJECTS, nodes_for, tidy_name
from onlooker.perception.pointing import example_of
from onlooker.perception.prompts import Prompt
from onlooker.perception.proposals import propose
from onlooker.perception.smolvlm import Namer
from onlooker.perception.store import Episode
from onlooker.perception.video import Frame
from onlooker.workflows.finding.questions import Ask, Question, questions_about

_MIN_SHARE_OF_EPISODES = 0.25
_PROPOSING_EPISODES = 3


@dataclass(frozen=True, eq=False)
class ImageGraphs:
    trackings: list[Tracking]
    """One for each episode."""
    examples: list[Example]
    prompts: list[Prompt]
    """Those given, and those that answers to questions came to."""
    proposed: list[str]
    unnamed: list[Prompt]
    """Things that take part, but were left out for want of a name that the detector confirms."""
    questions: list[Question]
    """Those that nobody answered."""


def image_graphs(
    episodes: Sequence[Episode],
    objects: Sequence[str],
    prompts: Sequence[Prompt],
    detector: Detector,
    namer: Namer,
    ask: Ask | None = None,
    progress: Progress = silent,
) -> ImageGraphs:
    """With neither objects nor prompts, they are proposed. Raises `ObjectNotFoundError`."""
    names = [objects] if isinstance(objects, str) else list(objects)
    proposing = not names and not prompts
    unnamed: list[Prompt] = []
    if proposing:
        names, unnamed = _proposed(episodes, detector, namer, progress)
    finder = _Finder(episodes, names, prompts, detector)

    def tracked(done: int) -> Tracking:
        return finder.track(
            episodes[done],
            lambda fraction: progress(
                "detect", (done + fraction) / len(episodes), episodes[done].source
            ),
        )

    first = tracked(0)
    asked = questions_about(episodes[0], first.doubts) if ask and not proposing else []
    if answers := [prompt for question in asked if ask for prompt in ask(question)]:
        finder = _Finder(episodes, names, [*prompts, *answers], detector)
        first = tracked(0)
    trackings = [first, *map(tracked, range(1, len(episodes)))]
    if proposing:
        trackings = _without_the_rare(trackings, episodes[0].path.parent)
    else:
        _check_found(trackings, episodes[0].path.parent)

    # A name is asked about once, in the first episode where it fits several things.
    settled, questions = {question.name for question in asked}, []
    for episode, tracking in zip(episodes, trackings, strict=True):
        kept = set(tracking.graph.track_ids) - settled
        doubts = [d for d in tracking.doubts if d.name in kept and not (proposing and d.moves)]
        questions += questions_about(episode, doubts)
        settled |= {question.name for question in questions}
    proposed = [node.label for node in trackings[0].graph.nodes] if proposing else []
    return ImageGraphs(trackings, finder.examples, finder.prompts, proposed, unnamed, questions)


class _Finder:
    """Tracks one set of named and prompted things. A prompt takes the place of its own name."""

    def __init__(
        self,
        episodes: Sequence[Episode],
        names: Sequence[str],
        prompts: Sequence[Prompt],
        detector: Detector,
    ) -> None:
        self._detector = detector
        self.prompts = list(prompts)
        self._nodes, prompted = _nodes(names, prompts)
        homes = [prompt.episode_in(episodes) for prompt in prompts]
        self.examples: list[Example] = []
        self._times: dict[Path, dict[str, float]] = {}
        for track_id, prompt, home in zip(prompted, prompts, homes, strict=True):
            example, time = example_of(track_id, prompt, home, detector)
            self.examples.append(example)
            self._times.setdefault(home.path, {})[track_id] = time

    def track(self, episode: Episode, on_progress: Callable[[float], None]) -> Tracking:
        return track_scene(
            _frames(episode),
            self._nodes,
            self._detector,
            on_progress,
            examples=self.examples,
            pointed=self._times.get(episode.path),
        )


def _nodes(names: Sequence[str], prompts: Sequence[Prompt]) -> tuple[tuple[Node, ...], list[str]]:
    """All the nodes, and the track id of each prompt."""
    listed = [name for name in map(tidy_name, names) if name]
    places: list[int] = []
    for prompt in prompts:
        free = [at for at, name in enumerate(listed) if name == prompt.name and at not in places]
        places.append(free[0] if free else len(listed))
        listed += [] if free else [prompt.name]
    nodes = nodes_for(listed)
    return nodes, [nodes[place].track_id for place in places]


def _frames(episode: Episode) -> Iterator[Frame]:
    return map(Frame, episode.times, episode.frames())


def _proposed(
    episodes: Sequence[Episode], detector: Detector, namer: Namer, progress: Progress
) -> tuple[list[str], list[Prompt]]:
    spread = np.unique(np.linspace(0, len(episodes) - 1, _PROPOSING_EPISODES).round().astype(int))
    names: Counter[str] = Counter()
    unnamed: list[Prompt] = []
    for done, episode in enumerate(episodes[at] for at in spread):
        progress("propose", done / len(spread), episode.source)
        proposal = propose(_frames(episode), detector, namer, list(names))
        names |= Counter(proposal.names)
        unnamed = unnamed or [
            Prompt.of_box("thing", box, episode, time - episode.times[0])
            for time, box in proposal.unnamed
        ]
    progress("propose", 1.0, ", ".join(names))
    if not names:
        raise _nothing_proposed(episodes[0].path.parent, unnamed)
    return list(names.elements())[:MAX_OBJECTS], unnamed


def _nothing_proposed(demos: Path, unnamed: Sequence[Prompt] = ()) -> OnlookerError:
    if unnamed:
        flags = " ".join(prompt.flag for prompt in unnamed)
        return OnlookerError(
            f"Something is moved in {demos}, but the detector confirms no name for it. "
            f"Add {flags} to follow it by its look, or name it with --objects."
        )
    return OnlookerError(
        f"Nothing in {demos} is seen to be moved. Name the objects with --objects "
        '"red cup,plate", or point at them with --pick.'
    )


def _misses(trackings: Sequence[Tracking]) -> Counter[str]:
    return Counter(name for tracking in trackings for name in absent_throughout(tracking.graph))


def _is_rare(misses: int, episodes: int) -> bool:
    """Given enough episodes, the detector sees almost anything in one of them."""
    return episodes - misses < _MIN_SHARE_OF_EPISODES * episodes


def _check_found(trackings: Sequence[Tracking], demos: Path) -> None:
    misses, episodes = _misses(trackings), len(trackings)
    if never := [name for name, count in misses.items() if count == episodes]:
        raise ObjectNotFoundError(never, str(demos))
    for name, count in misses.items():
        if _is_rare(count, episodes):
            where = (
                f"{count} of the {episodes} episodes in {demos}, so the rest is likely a mistake"
            )
            raise ObjectNotFoundError([name], where)


def _without_the_rare(trackings: Sequence[Tracking], demos: Path) -> list[Tracking]:
    misses = _misses(trackings)
    kept = [
        name for name in trackings[0].graph.track_ids if not _is_rare(misses[name], len(trackings))
    ]
    if not kept:
        raise _nothing_proposed(demos)
    return [replace(tracking, graph=tracking.graph.select(kept)) for tracking in trackings]
