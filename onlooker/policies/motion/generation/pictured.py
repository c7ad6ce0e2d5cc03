"""The dataset as a vision-language model takes it: a picture, a sentence and tokens."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from onlooker.envs.rooms.camera import BODY_CAMERA, moved
from onlooker.envs.rooms.picture import picture
from onlooker.policies.motion.clips.clip import Clip
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.planner import CONTEXT_STEPS, LAG_STEPS
from onlooker.policies.motion.generation.takes import Take
from onlooker.policies.motion.generation.tokens.path import knots_of
from onlooker.policies.motion.generation.tokens.tokeniser import SIZES
from onlooker.policies.motion.generation.vlm.model import Vlm
from onlooker.policies.motion.generation.vlm.training import Example, train_vlm
from onlooker.policies.motion.generation.words.wording import MOVES, sentence_for, sentence_for_move


def train_on_pictures(
    job: Job,
    model: str,
    takes: Iterable[tuple[Take, np.ndarray]],
    clips: Iterable[tuple[Clip, np.ndarray]],
) -> Vlm:
    """Each take is seen from its start, and from one place on the way to its target."""
    rng, general, scenes = np.random.default_rng(job.seed), [], []
    for clip, tokens in clips:
        sentence = (
            sentence_for_move(clip.sentence, rng) if clip.sentence in MOVES else clip.sentence
        )
        if clip.image is None:
            general.append(Example(None, sentence, tokens))
        else:
            scenes.append(Example(partial(np.asarray, clip.image), sentence, tokens))
    for (room, *_), tokens in takes:
        knots = knots_of(tokens)
        far = np.cumprod(np.linalg.norm(knots[:-LAG_STEPS, :2] - room.target.front, axis=1) > 0.8)
        for step in {0, int(rng.integers(max(far.sum() - 1, 1)))}:
            x, y, yaw = knots[step]
            camera = moved(BODY_CAMERA, Rotation.from_euler("z", yaw).as_matrix(), np.r_[x, y, 0])
            known = CONTEXT_STEPS * bool(step)
            shown = partial(picture, room.things, room.looks, camera)
            rest = tokens[step + LAG_STEPS - known :] if step else tokens
            scenes.append(Example(shown, sentence_for(room, rng), rest, known))
    return train_vlm(job, model, SIZES, general, scenes)
