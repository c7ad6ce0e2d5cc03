"""Judges sampled motions by the errand's own criteria, against the things as they were seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from onlooker.envs.rooms.things import Thing, clearance
from onlooker.policies.motion.acting.gestures import GRIPS_WITHIN, ONTO_TABLE
from onlooker.policies.motion.generation.decoder.situation import Situation
from onlooker.policies.motion.generation.tokens.path import ground_poses
from onlooker.policies.motion.human.body import Human

_ROOM_FOR_HIPS, _ROOM_FOR_LIMBS, _NEAR_OWN = 0.45, 0.2, 0.07
_STRIKING_SPEED = 2.3
_ONTO_SEAT, _ABOVE_SEAT = 0.14, 0.03
_PALM_PAST_WRIST = 0.08
_NEVER_DONE = 1.0
_FASTEST, _AIRBORNE = 1.5, 0.1


@dataclass(frozen=True)
class Judgement:
    miss: float
    """Metres from doing what was asked."""
    clearance: float
    """The least, of the hips from all that is not to be used."""
    intrusion: float
    """Metres by which the body comes nearer to things than is comfortable."""
    skating: float
    """Mean m/s of the slower foot, which a tracker cannot follow."""

    @property
    def cost(self) -> float:
        return self.miss + 1.5 * self.intrusion + 0.5 * self.skating


def judge(human: Human, situation: Situation) -> Judgement:
    target, hips = situation.target, human.part("hip").mean(1)[:, :2]
    feet = np.concatenate([human.part("ankle"), human.part("toe")], 1)[..., :2]
    used = [thing for thing in situation.others if _is_used(thing, situation)]
    others = [thing for thing in situation.others if thing not in used]
    limbs = np.concatenate([feet, human.part("wrist")[..., :2]], 1)
    least = float(clearance(others, hips).min())
    used += [target] if target and target.group == "seat" else []
    lacking = (
        _ROOM_FOR_HIPS - least,
        _ROOM_FOR_LIMBS - clearance(others, limbs).min(),
        _NEAR_OWN - clearance(used, feet).min(),
    )
    speeds = np.linalg.norm(np.diff(feet, axis=0), axis=-1) * human.fps
    miss = _MISSES[situation.skill](human, target, situation.table) if target else 0.0
    return Judgement(float(miss), least, float(np.clip(lacking, 0, 1).sum()), speeds.min(1).mean())


def is_too_lively(human: Human) -> bool:
    """Whether it runs or jumps, which topples a robot that starts from standing."""
    hips, lowest_toe = human.part("hip").mean(1), human.part("toe")[..., 2].min(1)
    speeds = np.linalg.norm(np.diff(hips, axis=0), axis=1) * human.fps
    return bool(speeds.max() > _FASTEST or np.ptp(lowest_toe) > _AIRBORNE)


def _is_used(thing: Thing, situation: Situation) -> bool:
    """The tables that a box goes from and to, and other boxes, which stand on theirs."""
    return situation.skill == "box" and thing.group in ("table", "box")


def _off_goal(human: Human, goal: Thing, _: Thing | None) -> float:
    return float(np.linalg.norm(human.part("hip")[-1, :, :2].mean(0) - goal.place))


def _off_ball(human: Human, ball: Thing, _: Thing | None) -> float:
    """A toe should meet it while swinging fastest, and no foot before."""
    toes = human.part("toe")[..., :2]
    velocity = np.diff(toes, axis=0) * human.fps
    towards = ball.place - human.part("hip")[-1, :, :2].mean(0)
    ahead = velocity @ (towards / (np.linalg.norm(towards) + 1e-6))
    near = np.linalg.norm(toes[:-1] - ball.place, axis=-1) < ball.half_depth + 0.3
    frame, foot = np.unravel_index((ahead * near).argmax(), ahead.shape)
    swing = slice(max(frame - 2, 0), frame + 3)
    weights = ahead[swing, foot].clip(0) ** 2 + 1e-9
    middle, way = (
        weights @ part[swing, foot] / weights.sum()
        for part in ((toes[1:] + toes[:-1]) / 2, velocity)
    )
    speed = np.linalg.norm(way) + 1e-6
    off = np.linalg.norm(middle + ball.half_depth * way / speed - ball.place)
    stumble = _NEAR_OWN - clearance([ball], toes[: max(frame - 5, 1)]).min()
    return float(off + 0.2 * max(_STRIKING_SPEED - ahead[frame, foot], 0) + max(stumble, 0))


def _off_seat(human: Human, seat: Thing, _: Thing | None) -> float:
    hips, facing = human.part("hip")[-1].mean(0), ground_poses(human.positions[-1:])[0, 2]
    inwards = -np.array([np.cos(facing), np.sin(facing)])
    along = inwards if seat.is_round else seat.ahead
    wanted = np.r_[seat.place + (_ONTO_SEAT - seat.half_depth) * along, seat.top + _ABOVE_SEAT]
    return float(np.linalg.norm(hips - wanted) + 0.2 * np.linalg.norm(along - inwards))


def _off_box(human: Human, box: Thing, table: Thing | None) -> float:
    """The hands should close on it, stay closed, and open over the table."""
    wrists, forearms = human.part("wrist"), human.part("wrist") - human.part("elbow")
    palms = wrists + _PALM_PAST_WRIST * forearms / np.linalg.norm(forearms, axis=-1, keepdims=True)
    across = wrists[:, 0] - wrists[:, 1]
    closed = np.flatnonzero(np.linalg.norm(across, axis=-1) < GRIPS_WITHIN)
    if table is None or not len(closed):
        return _NEVER_DONE
    first, last, middle = closed[0], closed[-1], (box.top - box.bottom) / 2 + 0.04
    taken = palms[first].mean(0) - np.r_[box.place, box.bottom + middle]
    left = palms[last].mean(0) - np.r_[table.front + ONTO_TABLE * table.ahead, table.top + middle]
    askew = abs(across[first, :2] @ box.ahead) / GRIPS_WITHIN
    let_go = last - first + 1 > len(closed) or last == len(human) - 1
    return float(np.linalg.norm(taken) + 0.6 * np.linalg.norm(left) + 0.15 * askew + let_go)


_MISSES: dict[str, Callable[[Human, Thing, Thing | None], float]] = {
    "avoid": _off_goal,
    "kick": _off_ball,
    "sit": _off_seat,
    "box": _off_box,
}
