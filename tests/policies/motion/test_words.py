import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from safetensors.torch import load, save

from benchmarks.words import outcome
from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.errand import Errand
from onlooker.envs.rooms.layouts import Room
from onlooker.envs.rooms.things import Thing
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.pretrained import pretrained
from onlooker.policies.motion.generation.words import training, wording
from onlooker.policies.motion.generation.words.lexicon import FAMILIES, FEATURES, MODEL
from onlooker.policies.motion.generation.words.model import LABELS, Words
from onlooker.policies.motion.generation.words.wording import (
    FAULTS,
    MOVES,
    THING_SKILLS,
    Writer,
    phrases,
    sentence_for,
    sentence_for_move,
    spelt_out,
)

SPLITS = ("training", "validation", "unseen")
CAPTIONS = ["run/jog, veer left", "drink soda", "soccer - kick ball", "walk on uneven terrain"]


def room_with(errand, group, kind):
    target = Thing(group, errand.colour or "green", 2, 0, 0, 0.2, 0.2, 0.3, kind=kind)
    return Room((target,), errand, target, None, False, 0)


def sentences(room, unseen):
    rng = np.random.default_rng(0)
    return [sentence_for(room, rng, unseen).lower() for _ in range(200)]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return Job("words", tmp_path_factory.mktemp("words") / "words.safetensors")


@pytest.fixture(scope="module")
def words(job):
    pytest.importorskip("transformers")
    return training.train_words(job, CAPTIONS, steps=280)


@pytest.mark.parametrize("unseen", [False, True])
def test_a_sentence_says_what_the_errand_sets_and_no_more(unseen):
    by_side = sentences(room_with(Errand("kick", side="left"), "ball", "football"), unseen)
    assert all("left" in sentence for sentence in by_side)
    assert not any(re.search(r"\b(red|green|blue|beach)\b", sentence) for sentence in by_side)
    by_colour = sentences(room_with(Errand("box", "red", "", "blue"), "box", "carton"), unseen)
    for colour in ("red", "blue"):
        lists = (phrases(split)["words"].get(colour, []) for split in ("training", "unseen"))
        names = "|".join(name.removeprefix("{shade} ") for names in lists for name in names)
        assert all(re.search(names, sentence) for sentence in by_colour)
    assert len(set(by_colour)) > 190
    assert "left" in sentence_for_move("step left", np.random.default_rng(0), unseen).lower()


def test_only_unseen_wording_names_an_unseen_kind():
    room = room_with(Errand("sit"), "seat", "stool")
    assert not any("stool" in sentence for sentence in sentences(room, False))
    assert sum("stool" in sentence for sentence in sentences(room, True)) > 100


@pytest.mark.parametrize("label", [label for label in LABELS if label != "gibberish"])
def test_the_splits_share_no_shape_however_its_choices_fall(label):
    listed = (phrases(split)["shapes"].get(label, []) for split in SPLITS)
    shapes = [set().union(*map(spelt_out, texts)) for texts in listed]
    assert not [shape for first, second in combinations(shapes, 2) for shape in first & second]


def test_a_batch_reads_as_its_sentences_do_alone():
    model, lengths = Words().eval(), torch.tensor([3, 9, 1])
    features = torch.randn(13, FEATURES, generator=torch.Generator().manual_seed(0))
    rows = torch.arange(13) * 400
    together = torch.cat(model.train()(rows, features, lengths), 1)
    sentences = zip(rows.split(lengths.tolist()), features.split(lengths.tolist()), strict=True)
    for row, sentence in zip(together, sentences, strict=True):
        alone = torch.cat(model.eval()(*sentence, torch.tensor([len(sentence[0])])), 1)[0]
        torch.testing.assert_close(row, alone, atol=1e-4, rtol=0)


def test_brief_training_reads_new_shapes_and_refuses_faults(words):
    writer = Writer(np.random.default_rng(0), "validation", synonyms=0)
    errands = Counter(outcome(words, writer.example(label)) for label in THING_SKILLS * 6)
    faults = Counter(outcome(words, writer.example(label)) for label in FAULTS * 2)
    assert errands["right"] >= 12, errands
    assert faults["right"] >= 9, faults
    assert words.read("Sit on the blue sofa.").errand == Errand("sit", "blue")
    assert words.read("do not kick the ball") is None


def test_a_stored_reader_is_small_and_needs_no_wording(words, monkeypatch):
    state = words.state_dict()
    stored = save(
        {k: part.half() if part.is_floating_point() else part for k, part in state.items()}
    )
    assert len(stored) < 1_200_000
    monkeypatch.setattr(wording, "load_toml", None)
    wording.phrases.cache_clear()
    wording.rarer_words.cache_clear()
    fresh = Words().eval()
    fresh.load_state_dict(load(stored))
    assert fresh.lexicon.rows == words.lexicon.rows
    assert fresh.read("Sit on the blue sofa, zookeeper.").errand == Errand("sit", "blue")


def test_a_slip_is_mended_and_another_word_is_not(words):
    mended, meant = (words.lexicon.describe(text.split()) for text in ("kcik tabel", "kick table"))
    torch.testing.assert_close(mended, meant)
    assert words.lexicon.describe(["bail"])[0].tolist() == [0]


def test_a_new_word_is_guessed_to_be_of_its_family(words):
    red, blue = (len(FAMILIES) + FAMILIES.index((name,)) for name in ("red", "blue"))
    rows, features = words.lexicon.describe(["reds", "blues"])
    assert not rows.any()
    assert features[0, red] > features[0, blue] and features[1, blue] > features[1, red]


def test_a_move_means_its_name_as_the_text_model_embeds_it(words):
    reading = words.read("Please turn to the left")
    tokens = pretrained("AutoTokenizer", MODEL)("turn left", return_tensors="pt")
    mean = pretrained("AutoModel", MODEL)(**tokens).last_hidden_state[0].mean(0).detach().numpy()
    assert reading.errand == Errand("move")
    np.testing.assert_allclose(reading.meaning, mean / np.linalg.norm(mean), atol=1e-5)
    np.testing.assert_allclose(words.embed(MOVES)[2], reading.meaning, atol=1e-5)


def test_captions_survive_half_precision_and_yield_to_skills(words):
    fresh = Words().eval()
    fresh.load_state_dict(load(save({k: part.half() for k, part in words.state_dict().items()})))
    for sentence, caption in [("Drink a soda", CAPTIONS[1]), ("jog, veer left", CAPTIONS[0])]:
        reading = fresh.read(sentence)
        assert reading.errand == Errand("move")
        np.testing.assert_allclose(reading.meaning, words.embed([caption])[0], atol=1e-3)
    assert fresh.read("kick the soccer ball").errand == Errand("kick")
    assert fresh.read("do not walk on uneven terrain") is None
    other_way = fresh.read("run/jog, veer right")
    assert other_way is None or other_way.meaning @ words.embed(CAPTIONS[:1])[0] < 0.99


def test_a_finished_job_only_loads_and_a_short_one_ends(words, job, monkeypatch, tmp_path):
    shares = []
    short = replace(job, checkpoint=tmp_path / "short.safetensors", seconds=0.2)
    training.train_words(replace(short, progress=lambda name, done, note: shares.append(done)))
    assert shares[-1] == 1 and len(shares) < 200
    monkeypatch.delattr(training, "_lesson")
    again = training.train_words(job)
    assert torch.equal(again.inlet.weight, words.inlet.weight)
    assert again.read("drink soda") is None


@pytest.mark.parametrize(("text", "cause"), [(" \n", "empty"), ("kick " * 61, "305 characters")])
def test_empty_or_long_text_is_an_error(text, cause):
    with pytest.raises(OnlookerError, match=cause):
        Words().read(text)
