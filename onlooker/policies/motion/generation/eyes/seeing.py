"""Finds things in a picture, looks closely at each, and places them in the room."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.things import COLOURS, GROUPS, Thing, clearance
from onlooker.policies.motion.generation.eyes.familiarity import Familiarity
from onlooker.policies.motion.generation.eyes.features import features_of, gist_of
from onlooker.policies.motion.generation.eyes.networks import CELLS, Finder, Gauge, cell_windows
from onlooker.policies.motion.generation.eyes.readings import SHIFT, Sighting, on_its_table, read
from onlooker.policies.motion.generation.eyes.windows import (
    VIEW,
    in_training_view,
    shifted,
    shifts_to,
)

_MOST_WINDOWS, _LEAST_HEAT = 16, 0.15
_LEAST_CONFIDENCE, _SURE_ENOUGH_TO_NAME = 0.35, 0.5
_SURE_ENOUGH_IF_STRANGE = 0.95
_SAME_WINDOW = 0.3


class Eyes(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.finder, self.gauge, self.familiarity = Finder(), Gauge(), Familiarity()
        self.eval()

    @torch.no_grad()
    def see(self, image: np.ndarray, camera: Camera) -> list[Sighting]:
        """The surest first, in the frame of the camera's pose, whose floor is at zero.

        Something solid of a doubtful group is given as clutter: to be avoided, but not acted on.
        """
        _check(image)
        if camera.position[2] <= 0:
            raise OnlookerError(
                f"The camera is at a height of {camera.position[2]:g} m. Things are placed by "
                "where they meet the floor, so give its pose in a frame whose floor is at zero."
            )
        images = in_training_view(image, camera)[None].to(self.gauge.out.weight.device)
        pose = np.array([camera.rotation]), np.array(camera.position[2:])
        fine, coarse = features_of(images)
        sure = _SURE_ENOUGH_IF_STRANGE if self.familiarity(coarse) > 1 else _SURE_ENOUGH_TO_NAME
        windows, heats = self._proposals(fine, coarse, *pose)
        if not len(windows):
            return []
        for _ in range(2):
            windows = shifted(windows, self._gauged(images, *pose, windows)["measures"][:, SHIFT])
        answers = self._gauged(images, *pose, windows)
        odds = np.exp(answers["group"] - answers["group"].max(1, keepdims=True)) * (heats + 0.02)
        chances = odds / odds.sum(1, keepdims=True)
        presence = np.sqrt(heats.max(1)) * (1 + np.tanh(answers["present"][:, 0] / 2)) / 2
        kept: dict[int, Sighting] = {}
        for at in np.argsort(-presence)[: (presence > _LEAST_CONFIDENCE).sum()]:
            group, colour = GROUPS[chances[at].argmax()], answers["colour"][at].argmax()
            what = group, list(COLOURS)[colour], bool(answers["round"][at, 0] > 0)
            doubt = np.exp(answers["doubt"][at])
            thing, spread = read(*what, answers["measures"][at], doubt, windows[at], camera)
            confidence = float(presence[at] * chances[at].max())
            if confidence < sure:
                if group in ("mat", "box"):
                    continue
                thing = replace(thing, group="clutter")
            if not any(_same(thing, old.thing, windows[[at, i]]) for i, old in kept.items()):
                kept[at] = Sighting(thing, confidence, spread)
        tables = [one for one in kept.values() if one.thing.group == "table"]
        boxes = [
            on_its_table(one, tables, camera) for one in kept.values() if one.thing.group == "box"
        ]
        seen = [one for one in kept.values() if one.thing.group != "box"]
        seen += [box for box in boxes if box.confidence > sure]
        return sorted(seen, key=lambda one: -one.confidence)

    def finds_strange(self, image: np.ndarray, camera: Camera) -> bool:
        """In a picture unlike those of training, `see` names only what it is very sure of."""
        images = in_training_view(image, camera)[None].to(self.gauge.out.weight.device)
        return bool(self.familiarity(features_of(images)[1]) > 1)

    def gist(self, image: np.ndarray) -> Tensor:
        """(GIST,) frozen features of the whole picture, which need no training."""
        _check(image)
        pixels = torch.from_numpy(image.copy()).permute(2, 0, 1)[None]
        size = (VIEW.height, VIEW.width)
        scaled = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        return gist_of(scaled.to(self.gauge.out.weight.device))[0]

    def _proposals(
        self, fine: Tensor, coarse: Tensor, rotations: np.ndarray, heights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Windows at the peaks of the heat maps, and each group's heat there."""
        logits, shifts = (x[0].cpu() for x in self.finder(fine, coarse, rotations, heights))
        heats = logits.sigmoid()
        maps = heats.T.unflatten(1, (CELLS.height, CELLS.width))
        peaks = (maps * (maps == functional.max_pool2d(maps, 3, 1, 1))).amax(0).flatten()
        best = peaks.topk(_MOST_WINDOWS)
        cells = best.indices[best.values > _LEAST_HEAT].numpy()
        return shifted(cell_windows(rotations, cells), shifts.numpy()[cells]), heats.numpy()[cells]

    def _gauged(
        self, images: Tensor, rotations: np.ndarray, heights: np.ndarray, windows: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The mean of each crop's answers and its mirror image's."""
        mirrored = np.repeat([False, True], len(windows))
        heights, windows = heights.repeat(len(mirrored)), np.tile(windows, (2, 1))
        answers = self.gauge([images[0]] * len(windows), rotations, heights, windows, mirrored)
        return {name: x.unflatten(0, (2, -1)).mean(0).cpu().numpy() for name, x in answers.items()}


def _same(new: Thing, old: Thing, windows: np.ndarray) -> bool:
    alike = np.linalg.norm(shifts_to(windows[:1], windows[1:])) < _SAME_WINDOW
    one_level = (new.group == "box") == (old.group == "box")
    solid = replace(old, group="clutter")
    return bool(alike or (one_level and clearance([solid], new.place) < 0))


def _check(image: np.ndarray) -> None:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise OnlookerError(
            f"The picture is {image.dtype} of shape {image.shape}. Give RGB bytes of shape "
            "(height, width, 3)."
        )
