"""Things that are pointed at, asked about or proposed, in place of being named."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from queue import Queue
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.files import write_json
from onlooker.perception.example_file import EXAMPLES, read_examples
from onlooker.perception.prompts import Prompt
from onlooker.perception.store import add_episode, open_episodes
from onlooker.perception.video import Frame
from onlooker.workflows import judging
from onlooker.workflows.detecting import detect
from onlooker.workflows.finding.picker import pick_prompts
from onlooker.workflows.finding.questions import ask_on_terminal

TIMES = np.arange(16) / 5
CARRIED = np.interp(TIMES, [0.8, 2.2], [0, 1])


@pytest.fixture
def film(draw):
    """A red square is carried to the top of a blue one. Another red one, and a green, lie still."""

    def film(start):
        still = [("blue", 0.8, 0.45), ("red", 0.3, 0.8), ("green", 0.6, 0.8)]
        return [draw(*still, ("red", start + (0.8 - start) * c, 0.2 + 0.11 * c)) for c in CARRIED]

    return film


@pytest.fixture
def demos(tmp_path, film):
    for start in (0.15, 0.25):
        add_episode(tmp_path / "demos", source="<b>drawn", times=TIMES, frames=film(start))
    return tmp_path / "demos"


def ends(demos, name):
    """The first and last x in each episode."""
    graphs = [episode.graph() for episode in open_episodes(demos)]
    return np.array([graph.center[[0, -1], graph.index(name), 0] for graph in graphs])


def test_prompts_survive_being_written():
    prompt = Prompt.parse(" Lid@Home @ 10, 20.5 ,30,40, time=1.25, episode=episode_0003")
    assert prompt == Prompt("lid@home", (10, 20.5, 30, 40), 3, 1.25)
    assert Prompt.parse(str(prompt)) == prompt


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "cannot be read") for text in ("lid", "@1,2", "a@1,2,3", "a@1,nan", "a@1,2,x=3")),
        ("lid@161,5", "outside the picture.*160 x 120"),
        ("lid@50,50,20,90", "no box"),
        ("lid@5,5,episode=7", "episode_0000 to episode_0001"),
        ("lid@5,5,time=9", "from 0 to 3.00"),
        ("lid@80,60", "nothing that stands out"),
    ],
)
def test_a_bad_prompt_is_explained_and_changes_nothing(demos, blobs, text, cause):
    with pytest.raises(OnlookerError, match=cause):
        detect(demos, prompts=[text], model=blobs)
    assert [episode.graph() for episode in open_episodes(demos)] == [None, None]


@pytest.mark.parametrize("prompt", ["lid@24,24", "lid@118,27,138,47,episode=1,time=2.9"])
def test_what_no_name_finds_is_followed_in_every_episode_from_one_prompt(demos, blobs, prompt):
    detect(demos, ["blue square"], prompts=[prompt], model=blobs)
    moved = ends(demos, "lid")
    # Pointed at where it ends, it is no nearer to one twin than to the other elsewhere.
    known = slice(1, 2) if "episode" in prompt else slice(2)
    np.testing.assert_allclose(moved[known], np.array([[0.15, 0.8], [0.25, 0.8]])[known], atol=0.02)
    np.testing.assert_allclose(ends(demos, "blue square"), 0.8, atol=0.02)


def test_two_prompts_of_one_name_are_found_again_in_a_new_video(
    demos, film, region_blobs, tmp_path, monkeypatch
):
    detect(demos, prompts=["cap@48,96", "cap@24,24"], model=region_blobs)
    np.testing.assert_allclose(ends(demos, "cap#1"), 0.3, atol=0.02)

    write_json(tmp_path / "reward.json", {"format_version": 1, "detector": "blobs"})
    judging.keep_examples(open_episodes(demos), tmp_path)
    reward = SimpleNamespace(space="2d", track_ids=("cap#2", "cap#1"))
    monkeypatch.setattr(judging, "Reward", lambda path: reward)
    monkeypatch.setattr("onlooker.perception.owlvit.OwlVit", lambda *_: region_blobs)
    frames = map(Frame, TIMES, film(0.35))
    graph = judging.Judge(tmp_path, "cpu").detected(tmp_path, frames, lambda done: None)
    np.testing.assert_allclose(graph.center[[0, -1], :, 0], [[0.35, 0.3], [0.8, 0.3]], atol=0.02)

    detect(demos, ["blue square"], model=region_blobs)
    assert read_examples(demos / "episode_0000") == []
    (tmp_path / EXAMPLES).write_text('{"format_version": 1, "examples": [{"png": "AAAA"}]}')
    with pytest.raises(OnlookerError, match="damaged"):
        read_examples(tmp_path)


def test_a_name_that_fits_two_things_comes_with_a_picture_and_flags_that_work(demos, blobs, caplog):
    (question,) = detect(demos, ["red square", "blue square"], model=blobs).ambiguous
    assert (question.name, question.chosen, question.moves) == ("red square", 1, True)
    assert question.picture.read_bytes().startswith(b"\x89PNG")
    assert f"--prompt '{question.prompts[1]}'" in caplog.text
    np.testing.assert_allclose(ends(demos, "red square")[:, 1], 0.8, atol=0.02)

    result = detect(demos, ["red square"], prompts=question.prompts[1:], model=blobs)
    assert (list(result.coverage), result.ambiguous) == (["red square"], [])
    np.testing.assert_allclose(ends(demos, "red square"), 0.3, atol=0.02)


@pytest.mark.parametrize(("typed", "end"), [("7\nleft\n2\n", 0.3), ("\n", 0.8), ("", 0.8)])
def test_an_answer_on_the_terminal_holds_for_all_episodes(demos, blobs, monkeypatch, typed, end):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert detect(demos, ["red square"], ask=ask_on_terminal, model=blobs).ambiguous == []
    np.testing.assert_allclose(ends(demos, "red square")[:, 1], end, atol=0.02)


def test_what_is_moved_and_where_it_is_put_are_proposed(demos, region_blobs):
    result = detect(demos, model=region_blobs, namer=lambda image: ["green one", "hand", "square"])
    assert result.proposed == ["red square", "blue square"]
    np.testing.assert_allclose(ends(demos, "red square"), [[0.15, 0.8], [0.25, 0.8]], atol=0.02)


def test_a_name_that_the_detector_does_not_confirm_is_not_used(demos, region_blobs):
    with pytest.raises(OnlookerError, match=r"confirms no name.*--prompt thing@1\d,1\d,3\d,3\d"):
        detect(demos, model=region_blobs, namer=lambda image: ["green square"])


def test_nothing_is_proposed_where_nothing_moves(tmp_path, film, region_blobs):
    add_episode(tmp_path, source="still", times=TIMES, frames=film(0.2)[:1] * len(TIMES))
    with pytest.raises(OnlookerError, match=r"Nothing.*--objects"):
        detect(tmp_path, model=region_blobs, namer=lambda image: ["square"])


def test_the_page_shows_frames_and_returns_what_was_picked(demos):
    addresses = Queue()
    with ThreadPoolExecutor(1) as pool:
        picked = pool.submit(pick_prompts, open_episodes(demos), ["</script>"], addresses.put)
        address = urlsplit(addresses.get(timeout=30))

        def request(path, prompts=None):
            connection = HTTPConnection(address.hostname, address.port, timeout=30)
            connection.request("POST" if prompts else "GET", path, prompts and json.dumps(prompts))
            with connection.getresponse() as answer:
                return answer.status, answer.read()

        try:
            assert address.hostname == "127.0.0.1"
            page = request(address.path)[1]
            assert b"<b>" not in page and page.count(b"</script>") == 1
            assert request(f"{address.path}frame?episode=1&time=2")[1].startswith(b"\xff\xd8")
            assert request(f"{address.path}frame?episode=5&time=2")[0] == 400
            assert request("/frame?episode=1&time=2")[0] == 404
            assert b"outside the picture" in request(f"{address.path}done", ["lid@500,5"])[1]
        finally:
            request(f"{address.path}done", ["lid@24,24,episode=1,time=0.4"])
    assert picked.result() == [Prompt("lid", (24, 24), 1, 0.4)]
