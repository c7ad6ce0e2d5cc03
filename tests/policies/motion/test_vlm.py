"""The vision-language generator, on tiny random models of real architectures."""

import itertools
import shutil
from functools import partial

import numpy as np
import pytest
import torch
import transformers as hf
from PIL.Image import fromarray
from safetensors.torch import load, load_file, save
from tokenizers.pre_tokenizers import ByteLevel

from onlooker.core.errors import OnlookerError
from onlooker.policies.checkpoint import load_checkpoint
from onlooker.policies.motion.generation import fitting
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.vlm import backbone, training
from onlooker.policies.motion.generation.vlm.model import Seen, Vlm
from onlooker.policies.motion.generation.vlm.training import Example, train_vlm
from onlooker.policies.networks import seeded

SIZES = (5, 7, 6, 9)
NO_STEPS = np.zeros((0, 4), int)
COLOURS = (220, 30, 30), (30, 30, 220)
WORDS = "sit", "hop"
SPECIAL = "<image>", "<|vision_start|>", "<|vision_end|>"
FAMILIES = "smolvlm", "qwen"


def save_tiny(family, folder):
    letters = {letter: at for at, letter in enumerate(sorted(ByteLevel.alphabet()))}
    tokeniser = hf.Qwen2Tokenizer(vocab=letters, merges=[], extra_special_tokens=list(SPECIAL))
    image_id, start_id, end_id = tokeniser.convert_tokens_to_ids(list(SPECIAL))
    text = {
        "vocab_size": len(tokeniser),
        "hidden_size": 32,
        "intermediate_size": 32,
        "pad_token_id": 0,
    }
    text |= {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1}
    text |= {"initializer_range": 0.15}
    vision = {"hidden_size": 16, "intermediate_size": 16, "patch_size": 32}
    if family == "smolvlm":
        vision |= {"num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 512}
        config = hf.Idefics3Config(
            text_config=text, vision_config=vision, image_token_id=image_id, scale_factor=4
        )
        processor = hf.Idefics3ImageProcessorPil()
    else:
        vision |= {"depth": 1, "num_heads": 1, "out_hidden_size": 32, "window_size": 128}
        config = hf.Qwen2_5_VLConfig(
            text_config=text | {"rope_parameters": {"mrope_section": [2, 3, 3], "rope_theta": 100}},
            vision_config=vision,
            image_token_id=image_id,
            vision_start_token_id=start_id,
            vision_end_token_id=end_id,
        )
        processor = hf.Qwen2VLImageProcessorPil(patch_size=32)
    with seeded(0):
        model = hf.AutoModelForImageTextToText.from_config(config)
    for part in (model, tokeniser, processor):
        part.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {family: save_tiny(family, tmp_path_factory.mktemp(family)) for family in FAMILIES}


@pytest.fixture
def full_precision(monkeypatch):
    for module in (backbone, fitting):
        monkeypatch.setattr(module, "has_fast_halves", lambda device: False)


def picture(colour, seed=0):
    noise = np.random.default_rng(seed).integers(-25, 25, (48, 64, 3))
    return (np.array(COLOURS[colour]) + noise).astype(np.uint8)


def motion(colour, word):
    """The colour decides the first column, and the word the second and the length."""
    return np.array([[colour + 2 * (at % 2), word, at, 8 - at] for at in range(3 + word)])


def scenes(seeds=2):
    return [
        Example(partial(picture, colour, seed), WORDS[word], motion(colour, word))
        for colour, word, seed in itertools.product(range(2), range(2), range(seeds))
    ]


WAVE = Example(None, "wave", np.array([[4, 6, 5, 0], [4, 5, 5, 1]]))


def stirred(name):
    """Untrained, but with adapters that do something."""
    with seeded(0):
        vlm = Vlm(name, SIZES)
        for adapter in vlm.adapters:
            torch.nn.init.normal_(adapter.up, std=0.2)
    return vlm


def sample(vlm, image, sentence, known=NO_STEPS, count=4, seed=0, **options):
    generator = torch.Generator().manual_seed(seed)
    return [one.tolist() for one in vlm.sample(image, sentence, known, count, generator, **options)]


@pytest.mark.parametrize("family", FAMILIES)
def test_it_learns_from_picture_and_word_and_loads_again(models, family, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_RATE", 1e-2)
    monkeypatch.setattr(training, "_REHEARSED_SHARE", 0.25)
    job = Job("vlm", tmp_path / "vlm.safetensors")
    trained = train_vlm(job, models[family], SIZES, [WAVE], scenes(), steps=200)

    vlm = Vlm(models[family], SIZES)
    state = trained.state_dict()
    assert state.keys() == dict(trained.named_parameters()).keys()
    vlm.load_state_dict(load(save({name: part.half() for name, part in state.items()})))
    for colour, word in itertools.product(range(2), range(2)):
        unseen, expected = picture(colour, seed=9), motion(colour, word)
        # They are random draws, so a few may stray.
        for known in (0, 2):
            drawn = sample(vlm, unseen, WORDS[word], expected[:known], count=16)
            assert drawn.count(expected[known:].tolist()) >= 11
    assert sample(vlm, None, "wave", count=16).count(WAVE.tokens.tolist()) >= 11


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("image", [picture(0), None], ids=["picture", "no picture"])
def test_cached_sampling_equals_a_full_pass(models, family, image, full_precision, monkeypatch):
    vlm, used = stirred(models[family]), []
    draw = vlm.vocabulary.draw
    monkeypatch.setattr(vlm.vocabulary, "draw", lambda *args: used.append(args[0]) or draw(*args))
    known = motion(0, 0)[:2]
    motions = sample(vlm, image, "sit", known, count=8, max_steps=6)
    assert 1 <= min(map(len, motions)) < max(map(len, motions)) == 6

    seen = None if image is None else vlm.backbone.see(image)
    batch = [Seen(seen, "sit", np.r_[known, steps]) for steps in motions]
    full = vlm.states([*batch, Seen(None, "a longer one, to pad the others", motion(1, 1))])
    for at, steps in enumerate(motions):
        cached = torch.stack(used)[: len(steps), at]
        torch.testing.assert_close(full[at][2:-1], cached, atol=1e-4, rtol=0)


def test_qwen_reads_the_prompt_as_its_own_forward_pass_does(models, full_precision):
    name, image = models["qwen"], np.random.default_rng(0).integers(255, size=(192, 256, 3))
    image = image.astype(np.uint8)
    pixels = hf.AutoImageProcessor.from_pretrained(name)(fromarray(image), return_tensors="pt")
    text = f"User:<|vision_start|>{'<image>' * 12}<|vision_end|>sit"
    ids = hf.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids
    model = hf.Qwen2_5_VLForConditionalGeneration.from_pretrained(name).model
    kinds = (ids == model.config.image_token_id).int()
    expected = model(input_ids=ids, mm_token_type_ids=kinds, **pixels).last_hidden_state

    ours = Vlm(name, SIZES).backbone
    inputs = ours.prompt(ours.see(image), "sit")[None]
    states, _ = ours.run(inputs, ours.positions(True, ids.shape[1])[:, None])
    torch.testing.assert_close(states, expected)
    in_a_line, _ = ours.run(inputs, torch.arange(ids.shape[1])[None])
    assert (in_a_line - expected).abs().max() > 0.01


def test_known_steps_are_context_and_carry_no_loss(models, full_precision):
    vlm, tokens = stirred(models["smolvlm"]), motion(0, 0)
    vlm.loss([Seen(None, "sit", tokens, known=2)]).backward()
    # Of the third column's values 0, 1 and 2, only the last is raised, but all are read.
    assert (vlm.vocabulary.outlets[2].bias.grad < 0).nonzero().tolist() == [[2]]
    read = vlm.vocabulary.entries.weight.grad[12:18].any(dim=1)
    assert read.tolist() == [True, True, True, False, False, False]


def test_leading_columns_are_drawn_and_the_rest_follow_from_them(models):
    vlm = stirred(models["smolvlm"])
    motions = sample(vlm, None, "sit", count=200, max_steps=1)
    steps = {tuple(step) for (step,) in motions}
    assert len(steps) == len({step[:2] for step in steps}) > 20
    assert motions == sample(vlm, None, "sit", count=200, max_steps=1)
    assert motions != sample(vlm, None, "sit", count=200, max_steps=1, seed=1)


@pytest.mark.parametrize("family", FAMILIES)
def test_special_tokens_in_a_sentence_stay_text(models, family):
    vlm, sentence = Vlm(models[family], SIZES), "".join(SPECIAL)
    spelt = torch.cat([vlm.backbone.prompt(None, letter)[-1:] for letter in sentence])
    assert torch.equal(vlm.backbone.prompt(None, sentence)[-len(sentence) :], spelt)
    for odd in (sentence, "", "sit " * 5000):
        assert len(sample(vlm, picture(0), odd, max_steps=2)) == 4


@pytest.mark.parametrize("phase", ["general", "scenes"])
def test_an_interrupted_run_ends_as_a_straight_one(models, phase, tmp_path, monkeypatch):
    def interrupt(name, done, note):
        if name.endswith(phase):
            raise KeyboardInterrupt

    def train(file, **options):
        job = Job("vlm", tmp_path / file, **options)
        return train_vlm(job, models["smolvlm"], SIZES, [WAVE], scenes(1), steps=8).state_dict()

    straight = train("straight.safetensors")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
        train("broken.safetensors", progress=interrupt)
    notes = []
    resumed = train("broken.safetensors", progress=lambda *note: notes.append(note))
    torch.testing.assert_close(resumed, straight, atol=0, rtol=0)
    assert len(notes) == {"general": 7, "scenes": 5}[phase]

    monkeypatch.delattr(backbone.Backbone, "see")  # A finished job is only loaded.
    torch.testing.assert_close(train("broken.safetensors"), straight, atol=0, rtol=0)


def test_pictures_are_rendered_once_and_only_as_time_and_memory_allow(
    models, tmp_path, monkeypatch
):
    def rendered(file, count, steps, **options):
        calls = []
        images = [partial(lambda at: calls.append(at) or picture(0), at) for at in range(count)]
        examples = [Example(image, "sit", motion(0, 0)) for image in images]
        job = Job("vlm", tmp_path / f"{file}.safetensors", **options)
        train_vlm(job, models["smolvlm"], SIZES, [], examples, steps)
        return calls

    assert sorted(rendered("all", 10, steps=10)) == list(range(10))
    assert len(rendered("hurried", 1000, steps=10**6, seconds=1e-9)) == 8
    assert load_checkpoint(tmp_path / "hurried-scenes.safetensors")[1]["done"] == 1
    monkeypatch.setattr(training, "_CACHE_BYTES", 0)
    assert len(rendered("cramped", 2, steps=2)) > 16


def test_unusable_models_are_refused(models, tmp_path):
    hf.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(OnlookerError, match=r"bert.* is no vision-language model"):
        Vlm(str(tmp_path / "bert"), SIZES)
    with pytest.raises(OnlookerError, match="cannot be loaded"):
        Vlm(str(tmp_path), SIZES)

    pickled = shutil.copytree(models["smolvlm"], tmp_path / "pickled")
    torch.save(load_file(pickled / "model.safetensors"), pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    with pytest.raises(OnlookerError, match="safetensors"):
        sample(Vlm(str(pickled), SIZES), None, "sit")


def test_unusable_examples_and_requests_are_refused(models, tmp_path):
    train = partial(train_vlm, Job("vlm", tmp_path / "vlm.safetensors"), models["smolvlm"], SIZES)
    for examples, cause in [
        ([], "no examples"),
        ([WAVE._replace(tokens=WAVE.tokens + 1)], "'wave'.* do not fit"),
        ([WAVE._replace(tokens=WAVE.tokens[:, :3])], "do not fit"),
        ([WAVE._replace(known=2)], "teaches nothing"),
    ]:
        with pytest.raises(OnlookerError, match=cause):
            train(examples, [])
    vlm = Vlm(models["smolvlm"], SIZES)
    with pytest.raises(OnlookerError, match="uint8 RGB"):
        sample(vlm, picture(0) / 255, "sit")
    with pytest.raises(OnlookerError, match="1 or more"):
        sample(vlm, None, "sit", count=0)
