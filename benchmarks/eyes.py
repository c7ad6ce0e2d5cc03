"""How well the eyes find and measure things in rendered rooms.

python benchmarks/eyes.py WEIGHTS [ROOMS_PER_SKILL [SEED [unseen]]]

Each room is seen from the start, from along the way, and with the pelvis 0.7 to 1.4 m from the
target. With `unseen`, only rooms whose target is of a kind absent from training count.
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from safetensors.torch import load_file

from onlooker.envs.rooms.errand import TARGET_GROUPS
from onlooker.envs.rooms.kinds import KINDS, UNSEEN_KINDS
from onlooker.envs.rooms.layouts import Room, draw_room
from onlooker.envs.rooms.picture import picture, visible_shares
from onlooker.envs.rooms.things import Thing, clearance
from onlooker.policies.motion.generation.eyes.seeing import Eyes
from onlooker.policies.motion.generation.eyes.views import STAGES, draw_camera

SAME_PLACE = 0.45


def rooms(count: int, rng: np.random.Generator, unseen: bool) -> Iterator[Room]:
    for skill, group in TARGET_GROUPS.items():
        left = count * (not unseen or group in UNSEEN_KINDS)
        while left:
            room = draw_room(skill, rng, unseen)
            if unseen != (room.target.kind in KINDS[group]):
                left -= 1
                yield room


def gap(seen: Thing, true: Thing) -> float:
    return float(np.linalg.norm(seen.place - true.place))


def errors(seen: Thing, true: Thing) -> dict[str, float]:
    """In centimetres and degrees."""
    found = {"centre": 100 * np.hypot(gap(seen, true), seen.bottom - true.bottom)}
    if true.group == "box":
        rise = (seen.top + seen.bottom - true.top - true.bottom) / 2
        found["centre"] = 100 * np.hypot(gap(seen, true), rise)
        found["half width"] = 100 * abs(seen.half_width - true.half_width)
    if true.group in ("seat", "table"):
        front = true.place - true.half_depth * (seen if true.is_round else true).ahead
        found = {"front": 100 * np.linalg.norm(seen.front - front)}
        found["top"] = 100 * abs(seen.top - true.top)
    if true.group in ("seat", "table", "box") and not true.is_round:
        found["yaw"] = np.degrees(np.arccos((seen.ahead @ true.ahead).clip(-1, 1)))
    if true.group == "clutter":
        turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ring = true.place + 0.7 * np.c_[np.cos(turns), np.sin(turns)]
        found = {"footprint": 100 * abs(clearance([seen], ring) - clearance([true], ring)).max()}
    return found


def main(weights: str, count: str = "100", seed: str = "1000", unseen: str = "") -> None:
    eyes, rng = Eyes(), np.random.default_rng(int(seed))
    eyes.load_state_dict(load_file(weights))
    rates, misses, false, seconds = defaultdict(list), defaultdict(list), Counter(), []
    for room in rooms(int(count), rng, bool(unseen)):
        for stage in STAGES:
            camera = draw_camera(room, room.target, stage, rng)
            image = picture(room.things, room.looks, camera)
            began = time.process_time()
            sightings = eyes.see(image, camera)
            seconds.append(time.process_time() - began)
            for seen, _, _ in sightings:
                alike = (true for true in room.things if true.group == seen.group)
                near = any(gap(seen, true) < SAME_PLACE for true in alike)
                false[stage, "clutter" if seen.group == "clutter" else "nameable"] += not near
            for true, share in zip(room.things, visible_shares(room.things, camera), strict=True):
                named = true is room.target or (true.group == "table" and not unseen)
                if share < 0.5 or not (named or true.group == "clutter"):
                    continue
                fitting = [one for one in sightings if gap(one.thing, true) < SAME_PLACE]
                if named:
                    what = (true.group, true.colour)
                    fitting = [
                        one for one in fitting if (one.thing.group, one.thing.colour) == what
                    ]
                name = true.kind if unseen and named else true.group
                rates[stage, name].append(bool(fitting))
                if fitting:
                    seen, _, spread = min(fitting, key=lambda one: gap(one.thing, true))
                    for measure, error in (errors(seen, true) | {"spread": 100 * spread}).items():
                        misses[stage, name, measure].append(error)
    print("Things at least half in view. Errors: median / 90th percentile, in cm and degrees.")
    for key, hits in sorted(rates.items()):
        figures = (
            f"{at[2]} {np.median(values):.1f}/{np.percentile(values, 90):.1f}"
            for at, values in misses.items()
            if at[:2] == key
        )
        print(f"{key[0]:6}{key[1]:11}found {sum(hits)}/{len(hits)}", *figures, sep="  ")
    print(f"False sightings in {len(seconds) // len(STAGES)} pictures a stage:", dict(false))
    print(f"CPU time of a look: median {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
