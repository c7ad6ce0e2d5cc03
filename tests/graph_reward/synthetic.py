"""Demonstrations drawn from key poses, with a camera's noise."""

from dataclasses import replace

import numpy as np

from onlooker.core.scene_graph import Node, NodeState, SceneGraph

SIZES = {
    "chest": (0.22, 0.28, 0.09),
    "tray": (0.2, 0.24, 0.06),
    "block": (0.04, 0.04, 0.04),
    "bystander": (0.07, 0.05, 0.04),
    "hand": (0.02, 0.08, 0.05),
}
OPEN = 0.16
# When each of the three stages' motion begins and ends, in seconds.
MOTIONS = [(2.0, 3.5), (6.0, 9.0), (12.0, 13.5)]


def graph_of(tracks, times, sizes, space="3d", yaw=0.0, noise=0.0, rng=None):
    rng = rng or np.random.default_rng(0)
    center = np.stack(list(tracks.values()), axis=1).astype(float)
    size = np.broadcast_to([sizes[name] for name in tracks], center.shape)
    free = np.arange(3) < (3 if space == "3d" else 2)
    half = (yaw + 5 * noise * rng.normal(size=center.shape[:2]) * (space == "3d")) / 2
    return SceneGraph(
        tuple(Node(name, name, "hand" if name == "hand" else "object") for name in tracks),
        space,
        np.asarray(times, float),
        center + noise * rng.normal(size=center.shape) * free,
        size + noise * rng.normal(size=center.shape) * free,
        np.stack([np.cos(half), 0 * half, 0 * half, np.sin(half)], axis=-1),
        np.ones(center.shape[:2]),
        np.full(center.shape[:2], NodeState.SEEN, np.int8),
    )


def path(times, keys):
    """Straight lines through {time: position}."""
    return np.stack(
        [np.interp(times, list(keys), axis) for axis in zip(*keys.values(), strict=True)], -1
    )


def chest_scenes(opening, block, times=None, yaw=0.0, origin=(0.5, 0, 0.045), noise=0.0, rng=None):
    """A tray slid out of a chest by `opening`, and a block at `block` in the chest's frame."""
    block = np.atleast_2d(block)
    opening = np.broadcast_to(opening, len(block))
    times = np.arange(len(block)) / 10 if times is None else times
    local = {
        "chest": 0 * block,
        "tray": opening[:, None] * (1, 0, 0),
        "block": block,
        "bystander": 0 * block
        + (0.1, 0.3, -0.025)
        + (rng.uniform(-0.1, 0.1, 3) * (1, 1, 0) if rng else 0),
        "hand": block + np.array([0, 0, 0.1]) * np.sin(times)[:, None],
    }
    cos, sin = np.cos(yaw), np.sin(yaw)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    tracks = {name: track @ turn + origin for name, track in local.items()}
    return graph_of(tracks, times, SIZES, yaw=yaw, noise=noise, rng=rng)


def chest_demo(seed, times=None, regrasp=False, noise=0.002):
    """Slide the tray out, put the block in, and slide the tray back with the block riding along."""
    rng = np.random.default_rng(seed)
    times = np.arange(0, 15.5, 0.1) if times is None else times
    far = OPEN + rng.uniform(-0.008, 0.008)
    start = np.array([*rng.uniform(-0.04, 0.04, 2), 0.065])
    end = np.array([far + 0.02, 0, 0]) + rng.uniform(-0.02, 0.02, 3) * (0.5, 1, 0)
    lifted, above = (start[0], start[1], 0.11), (end[0], end[1], 0.11)
    block = {6: start, 6.7: lifted, 8: above, 9: end}
    if regrasp:
        aside = np.add(start, (0.05, 0, 0))
        block = {4.5: start, 5: lifted, 5.5: aside, 7.3: aside, 7.6: lifted, 8.3: above, 9: end}
    block |= {12: end, 13.5: end - (far, 0, 0)}
    opening = np.interp(times, [2, 3.5, 12, 13.5], [0, far, far, 0])
    origin = (0.5 + rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05), 0.045)
    return chest_scenes(
        opening, path(times, block), times, rng.uniform(-0.3, 0.3), origin, noise, rng
    )


def slide(keys, seconds=6.0, rate=30, seed=0, name="cup"):
    """One object in an image, through {time: (x, y)}."""
    times = np.arange(0, seconds, 1 / rate)
    track = path(times, {time: (*place, 0) for time, place in keys.items()})
    rng = np.random.default_rng(seed)
    return graph_of({name: track}, times, {name: (0.1, 0.15, 0)}, "2d", noise=0.003, rng=rng)


def slide_demo(seed, **options):
    start, end = np.random.default_rng(seed).uniform(-0.04, 0.04, (2, 2)) + np.array(
        [(0.3, 0.6), (0.7, 0.3)]
    )
    return slide({2: start, 4: end}, seed=seed, **options)


def tidy_demo(seed, order, misplaced=()):
    """Things put into a bin in `order`, one every 3 s. The `misplaced` go beside it."""
    rng = np.random.default_rng(seed)
    times = np.arange(0, 3 * len(order) + 3, 0.1)
    bin_place = np.array([rng.uniform(0.6, 0.8), 0.25, 0])
    tracks = {"bin": path(times, {0: bin_place})}
    for column, name in enumerate(["cup", "pen", "toy"]):
        start = np.array([0.15 + 0.15 * column, 0.8, 0]) + rng.uniform(-0.03, 0.03, 3) * (1, 1, 0)
        end = bin_place + rng.uniform(-0.02, 0.02, 3) * (1, 1, 0)
        end += (-0.65 * (name in misplaced), 0, 0)
        at = 3 * order.index(name) + 1.5 if name in order else 1e3
        tracks[name] = path(times, {at: start, at + 1.5: end})
    sizes = dict.fromkeys(tracks, (0.06, 0.08, 0)) | {"bin": (0.25, 0.25, 0)}
    return graph_of(tracks, times, sizes, "2d", noise=0.002, rng=rng)


def pair_demo(seed, first=None, placed=2, apart=0.12):
    """Two like cups are put on a board, each in turn. Either may go first, and to either side."""
    rng = np.random.default_rng(seed)
    times = np.arange(0, 9, 0.1)
    board = np.array([0.5, 0.2, 0.005]) + rng.uniform(-0.04, 0.04, 3) * (1, 1, 0)
    first = rng.integers(2) if first is None else first
    tracks = {"board": path(times, {0: board})}
    for cup, side in enumerate(rng.permutation([-1, 1])):
        start = np.array([0.4 + 0.2 * cup, -0.15, 0.025]) + rng.uniform(-0.02, 0.02, 3) * (1, 1, 0)
        end = board + (apart / 2 * side, 0, 0.03) + rng.uniform(-0.01, 0.01, 3) * (1, 1, 0)
        turn, up = int(cup != first), np.array([0, 0, 0.08])
        at = 1 + 4 * turn if turn < placed else 1e3
        keys = {at: start, at + 0.5: start + up, at + 1.7: end + up, at + 2.2: end}
        tracks[f"cup {cup + 1}"] = path(times, keys)
    sizes = dict.fromkeys(tracks, (0.04, 0.04, 0.05)) | {"board": (0.25, 0.15, 0.01)}
    graph = graph_of(tracks, times, sizes, noise=0.002, rng=rng)
    return replace(graph, nodes=tuple(Node(name, name.split()[0]) for name in tracks))


def replay(graph, frames):
    """The frames in the order given, at the graph's mean rate."""
    frames = np.asarray(frames)
    return replace(graph[frames], times=np.arange(len(frames)) * np.diff(graph.times).mean())


def backwards(graph):
    return replay(graph, np.arange(len(graph))[::-1])


def with_gap(graph, name, frames):
    center, state = graph.center.copy(), graph.state.copy()
    center[frames, graph.index(name)], state[frames, graph.index(name)] = 0, NodeState.ABSENT
    return replace(graph, center=center, state=state)
