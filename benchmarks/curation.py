"""Whether the audit names two videos cut short, and two that run the other way, among real ones.

python benchmarks/curation.py g1_pick_bottle [--seed 0]

`reward` runs on all the videos and two cut copies. Then every usual video is cut at several points,
two at a time, and the originals are taken away, so that only the boxes can give a cut away.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from onlooker.graph_reward.discovery import discover
from onlooker.graph_reward.tracks import prepare
from onlooker.perception.copies import truncated_copies
from onlooker.perception.store import add_episode, open_episodes
from onlooker.perception.video import read_video, write_video
from onlooker.workflows.reward import reward

OBJECT = "yellow can"
OTHER_WAY = {"episode_000002.mp4", "episode_000008.mp4"}
SHARES = (0.25, 0.4, 0.5, 0.6, 0.75)
MOST_OTHERS = 2
FPS = 30


def through_the_command(videos: list[Path], folder: Path, seed: int) -> bool:
    rng, copies = np.random.default_rng(seed), []
    usual = [video for video in videos if video.name not in OTHER_WAY]
    for index in rng.choice(len(usual), 2, replace=False):
        images, share = [frame.image for frame in read_video(usual[index])], rng.uniform(0.3, 0.7)
        copies.append(folder / f"take_{len(copies)}.mp4")
        write_video(copies[-1], images[: int(share * len(images))], FPS)
        print(f"{copies[-1].name} is the first {share:.0%} of {usual[index].name}", flush=True)
    learned = reward([*videos, *copies], folder / "run", objects=[OBJECT], seed=seed)
    named = learned.audit["disagreements"]
    for name, odd in named.items():
        print(f"  {name}: {odd['kind']}: {odd['reason']}")
    wanted = OTHER_WAY | {copy.name for copy in copies}
    return wanted <= set(named) and len(set(named) - wanted) <= MOST_OTHERS


def at_every_cut(folder: Path, count: int) -> None:
    episodes = open_episodes(folder / "run" / "demos")[:count]
    names, graphs = [e.source for e in episodes], [e.graph() for e in episodes]
    usual = [index for index, name in enumerate(names) if name not in OTHER_WAY]
    pairs = list(zip(usual[::2], usual[1::2], strict=False))
    for share in SHARES:
        kinds, others, other_way = Counter(), [], 0
        for pair in pairs:
            cut = [g[: int(share * len(g))] if i in pair else g for i, g in enumerate(graphs)]
            objects, demos, _ = prepare(cut, names)
            odd = discover(demos, objects).disagreements
            kinds.update(odd[index].kind if index in odd else "not named" for index in pair)
            other_way += OTHER_WAY.issubset(names[index] for index in odd)
            others.append(sum(index in usual and index not in pair for index in odd))
        print(
            f"cut at {share:.0%}, without the originals: {dict(kinds)}; both that run the other "
            f"way in {other_way} of {len(pairs)}; at most {max(others)} others",
            flush=True,
        )
    for number, index in enumerate(usual):
        whole, kept = episodes[index], SHARES[number % len(SHARES)] * len(graphs[index])
        frames = list(whole.frames())[: int(kept)]
        times = whole.times[: len(frames)]
        episodes.append(add_episode(folder / "copies", source="copy", times=times, frames=frames))
    found = truncated_copies(episodes)
    right = sum(found.get(count + number) == index for number, index in enumerate(usual))
    print(f"beside their originals: {right} of {len(usual)} found, {len(found) - right} wrongly")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="the g1_pick_bottle folder")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    videos = sorted(arguments.videos.glob("*.mp4"))
    with TemporaryDirectory() as folder:
        met = through_the_command(videos, Path(folder), arguments.seed)
        at_every_cut(Path(folder), len(videos))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
