import tarfile
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.track_split import HELD_OUT
from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.envs.rooms.errand import TARGET_GROUPS, Errand
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture
from onlooker.envs.rooms.things import Thing
from onlooker.policies.checkpoint import load_checkpoint, save_checkpoint
from onlooker.policies.library import find_generator
from onlooker.policies.motion.acting.actor import act
from onlooker.policies.motion.acting.figure import figure_of
from onlooker.policies.motion.acting.moves import act_move
from onlooker.policies.motion.clips.clip import Clip
from onlooker.policies.motion.clips.tables import MAX_SENTENCE
from onlooker.policies.motion.generation.decoder import training as decoder_training
from onlooker.policies.motion.generation.decoder.situation import Situation
from onlooker.policies.motion.generation.eyes.features import GIST
from onlooker.policies.motion.generation.eyes.readings import Sighting
from onlooker.policies.motion.generation.fitting import Job, fit
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.planner import Planner, Refusal
from onlooker.policies.motion.generation.recollection import Recollection
from onlooker.policies.motion.generation.selection import judge
from onlooker.policies.motion.generation.tokens import path
from onlooker.policies.motion.generation.tokens import training as tokeniser_training
from onlooker.policies.motion.generation.tokens.tokeniser import SIZES
from onlooker.policies.motion.generation.tokens.training import measure_tokeniser
from onlooker.policies.motion.generation.training import _captioned_lesson
from onlooker.policies.motion.generation.words.lexicon import MEANING
from onlooker.policies.motion.human.reading import read_human
from onlooker.policies.motion.retargeting.retarget import retarget
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.runtime.blending import between_stands, ends_seated


@pytest.fixture(scope="module")
def generator():
    return Generator.load(find_generator("g1-errands"))


def room_of(skill, seed=0):
    return draw_room(skill, np.random.default_rng([91, seed]))


def situation_of(room, **changes):
    others = [thing for thing in room.things if thing is not room.target]
    return Situation(room.errand.skill, replace(room.target, **changes), room.table, others)


def end_of(human):
    return path.ground_poses(human.positions)[-1]


def test_a_path_s_tokens_do_not_drift():
    body = figure_of(act_move("stand still", np.random.default_rng(0))).positions[:1]
    yaw = np.cumsum(np.sin(np.arange(4000) / 70)) / 40
    place = np.cumsum(0.06 * np.exp(1j * yaw))
    poses = np.c_[place.real, place.imag, yaw]
    knots = path.knots_of(path.path_tokens(path.placed_at(poses, body.repeat(len(poses), 0))))
    assert np.abs(knots[5:-5] - poses[:: path.FRAMES][5:-4]).max() < 0.06


@pytest.mark.parametrize("skill", TARGET_GROUPS)
def test_an_acted_errand_survives_retargeting_and_is_judged_by_its_target(skill):
    room = room_of(skill)
    motion = act(room).motion
    human = figure_of(motion, path.ROBOT_FRAMES)
    again = retarget(human)
    assert np.abs(again.key_pos - motion.key_pos[: len(again)]).mean() < 0.005
    assert ends_seated(again) is (skill == "sit")
    assert (between_stands(again)[0].root_pos[-1, 2] < 0.6) == (skill == "sit")

    right, beside = (judge(human, situation_of(room, y=room.target.y + y)) for y in (0, 0.25))
    assert right.miss < 0.07
    assert beside.miss > 0.15
    x, y = human.positions[len(human) // 3, 0, :2]
    blocked = replace(situation_of(room), others=[Thing("clutter", "red", x, y, 0, 0.1, 0.1, 1)])
    assert judge(human, blocked).cost > right.cost + 0.5
    sliding = replace(human, positions=human.positions + np.arange(len(human))[:, None, None] / 50)
    assert judge(sliding, situation_of(room)).skating > right.skating + 0.2


def test_an_interrupted_fit_ends_as_an_unbroken_one(tmp_path):
    def trained(name, stop_at=None):
        torch.manual_seed(0)
        model, calls = torch.nn.Linear(3, 1), []

        def loss_of(rng):
            if len(calls) == stop_at:
                raise KeyboardInterrupt
            calls.append(1)
            inputs = torch.randn(8, 3) + rng.normal()
            return (model(inputs)[:, 0] - inputs.sum(1)).square().mean()

        fit(model, loss_of, Job("fit", tmp_path / f"{name}.safetensors"), 150, 0.1)
        return model.weight.detach(), len(calls)

    whole, _ = trained("whole")
    with pytest.raises(KeyboardInterrupt):
        trained("broken", stop_at=60)
    resumed, steps = trained("broken")
    assert steps == 90
    assert torch.equal(resumed, whole)
    assert torch.allclose(whole, torch.ones(1, 3), atol=0.05)
    assert trained("broken")[1] == 0


def test_the_tokeniser_learns_motions_that_it_has_not_seen(tmp_path, monkeypatch):
    humans = [figure_of(motion) for motion in synthesise(20, seed=0)]
    unseen = [figure_of(motion) for motion in synthesise(3, seed=1)]
    monkeypatch.setattr(tokeniser_training, "_VARIED_STEPS", 1500)
    errors = []
    for steps in (1, 50):
        monkeypatch.setattr(tokeniser_training, "_STEPS", steps)
        job = Job("tokeniser", tmp_path / f"{steps}.safetensors")
        errors.append(
            measure_tokeniser(tokeniser_training.train_tokeniser(job, humans, humans), unseen)
        )
    assert errors[1].key_part_error_m < min(0.05, 0.8 * errors[0].key_part_error_m)
    assert errors[1].root_error_m < 0.04


def test_the_bundled_tokeniser_carries_held_out_real_clips(generator, data, tmp_path):
    takes = {f"{take}.amc" for kind in HELD_OUT.values() for take in kind}
    with tarfile.open(data / "human_motion" / "cmu_asfamc.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    humans = [read_human(file) for file in sorted(tmp_path.rglob("*.amc")) if file.name in takes]
    assert not {human.name for human in humans} & set(generator.notes["clips"])
    errors = measure_tokeniser(generator.tokeniser, humans)
    assert errors.clips >= 10
    assert errors.key_part_error_m < 0.05
    assert errors.root_error_m < 0.1


def test_the_decoder_learns_to_go_where_it_is_told(generator, tmp_path, monkeypatch):
    monkeypatch.setattr(decoder_training, "_PHASES", {"only": (1, 130, 0.3)})
    monkeypatch.setattr(decoder_training, "_BATCH", 96)
    tokeniser, rng = generator.tokeniser, np.random.default_rng(0)

    def lesson(move, situation):
        tokens = tokeniser.encode(path.on_grid(figure_of(act_move(move, rng))))
        return decoder_training.Lesson(tokens, [(0, situation)])

    goals = {"step left": 0.4, "step right": -0.4}
    told = {m: Situation("avoid", Thing("mat", "", 0, y, 0, 0.3, 0.3, 0)) for m, y in goals.items()}
    moves = {"turn left": Situation("move", context=np.array([3.0, 0]))}
    moves["turn right"] = Situation("move", context=np.array([0, 3.0]))
    lessons = ([lesson(*each) for each in group.items()] for group in (told, moves))
    job = Job("decoder", tmp_path / "decoder.safetensors")
    decoder = decoder_training.train_decoder(job, tokeniser.quantiser, *lessons)

    def end(situation):
        nothing = np.zeros((0, len(SIZES)), int)
        tokens = decoder.sample(tokeniser.quantiser, situation, nothing, 1, torch.Generator())
        return end_of(tokeniser.decode(tokens)[0])

    assert [end(told[move])[1] for move in goals] == pytest.approx([*goals.values()], abs=0.15)
    assert end(moves["turn left"])[2] > 1
    assert end(moves["turn right"])[2] < -1


def test_a_filmed_clip_with_the_longest_sentence_is_learned_as_a_move(generator, monkeypatch):
    monkeypatch.setattr(generator.eyes, "gist", lambda _: torch.ones(GIST))
    monkeypatch.setattr(generator.words, "embed", lambda _: np.ones((1, MEANING)))
    clip = Clip(None, "a" * MAX_SENTENCE, "take", np.zeros((192, 256, 3), np.uint8))
    lesson = _captioned_lesson(generator.eyes, generator.words, clip, np.zeros((2, len(SIZES))))
    assert lesson.situations[0][1].skill == "move"


@pytest.mark.parametrize("entries", [b"\xff\xfe\xfd", b'{"kick": [', b"7"])
def test_a_generator_with_a_damaged_lexicon_is_refused(tmp_path, entries):
    parts, notes = load_checkpoint(find_generator("g1-errands"))
    parts["words"]["lexicon.entries"] = torch.tensor(list(entries), dtype=torch.uint8)
    save_checkpoint(tmp_path / "generator.safetensors", parts, notes)
    with pytest.raises(OnlookerError, match=r"generator\.safetensors is damaged"):
        Generator.load(tmp_path / "generator.safetensors")


def test_nearer_looks_outweigh_far_ones_and_other_things_stay_apart():
    ball, seen = Thing("ball", "red", 2, 0, 0, 0.1, 0.1, 0.2, is_round=True), Recollection()
    seen.add([Sighting(ball, 1, 0.1)])
    others = [replace(ball, y=1.5), replace(ball, group="mat")]
    seen.add([Sighting(thing, 1, 0.02) for thing in (*others, replace(ball, x=2.1))])
    assert seen.things[1:] == others
    assert seen.things[0].x == pytest.approx(2.098, abs=0.002)


def test_a_mat_that_is_mistaken_for_an_obstacle_stays_a_mat_but_a_thing_on_it_counts():
    mat, seen = Thing("mat", "red", 2, 0, 0, 0.3, 0.3, 0.01), Recollection()
    seen.add([Sighting(mat, 1, 0.1)])
    ghost = replace(mat, group="clutter", x=2.1, top=0.4)
    others = [replace(ghost, colour="blue"), replace(ghost, x=1)]
    seen.add([Sighting(thing, 0.5, 0.02) for thing in (ghost, *others)])
    assert seen.things == [mat, *others]


def test_the_words_choose_between_two_things_and_a_second_look_changes_the_plan(generator):
    room = next(r for n in range(50) if (r := room_of("kick", n)).has_rival and r.errand.colour)
    image = picture(room.things, room.looks, BODY_CAMERA)
    for ball in (thing for thing in room.things if thing.group == "ball"):
        planner = Planner(generator, f"kick the {ball.colour} ball", image, BODY_CAMERA)
        assert np.linalg.norm(end_of(planner.choice.human)[:2] - ball.place) < 0.45

    assert not planner.warnings
    assert "2 things fit" in Planner(generator, "kick the ball", image, BODY_CAMERA).warnings[0]

    before, moved = planner.choice.tokens, replace(ball, y=ball.y + 0.2)
    things = [moved if thing is ball else thing for thing in room.things]
    assert planner.look_again(picture(things, room.looks, BODY_CAMERA), BODY_CAMERA, 4)
    np.testing.assert_array_equal(planner.choice.tokens[:4], before[:4])
    misses = [judge(planner.choice.human, Situation("kick", at)).miss for at in (moved, ball)]
    assert misses[0] < misses[1]


@pytest.mark.parametrize(
    ("sentence", "skill"),
    [
        ("walk to the goal", "avoid"),
        ("kick the ball", "kick"),
        ("sit on the sofa", "sit"),
        ("put the box on the table", "box"),
        ("place the carton on the desk", "box"),
        ("put the box under the table", None),
        ("kick the box", None),
        ("stop kicking the ball", None),
        ("I don't think you should sit down", None),
        ("pick up the ball", None),
    ],
)
def test_the_bundled_reader_takes_the_plainest_sentences(generator, sentence, skill):
    reading = generator.words.read(sentence)
    assert (reading and reading.errand) == (skill and Errand(skill))


@pytest.mark.parametrize("sentence", ["run", "high jump"])
def test_a_move_that_would_topple_the_robot_is_refused(generator, sentence):
    with pytest.raises(Refusal, match="runs or jumps"):
        Planner(generator, sentence, picture([], 0, BODY_CAMERA), BODY_CAMERA)


def test_no_motion_is_given_where_none_clears_the_things(generator):
    room = room_of("avoid")
    ring = [
        Sighting(
            Thing("clutter", "red", 0.8 * np.cos(a), 0.8 * np.sin(a), a, 0.05, 0.3, 1), 1, 0.01
        )
        for a in np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generator.eyes, "see", lambda *_: [Sighting(room.target, 1, 0.01), *ring])
        with pytest.raises(Refusal, match="None of 24 motions"):
            Planner(generator, "walk to the mat", np.zeros((192, 256, 3), np.uint8), BODY_CAMERA)


@pytest.mark.parametrize(
    ("sentence", "axis", "least", "most"),
    [("walk forward", 0, 0.9, 2), ("turn to the right", 2, -2, -1.1), ("step left", 1, 0.25, 0.6)],
)
def test_plain_moves_need_nothing_in_view(generator, sentence, axis, least, most):
    planner = Planner(generator, sentence, picture([], 0, BODY_CAMERA), BODY_CAMERA)
    assert least < end_of(planner.choice.human)[axis] < most
