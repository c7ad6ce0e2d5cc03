import tracemalloc

import numpy as np
import pytest
from PIL import Image

from onlooker.core.errors import OnlookerError
from onlooker.core.files import locked_folder
from onlooker.perception.store import open_episodes
from onlooker.perception.video import write_video
from onlooker.workflows.detecting import detect
from onlooker.workflows.importing import import_demonstrations

GREYS = [np.full((32, 48, 3), 20 * i, np.uint8) for i in range(12)]


def test_a_varying_frame_rate_keeps_real_times(tmp_path, encode, draw, blobs):
    times = np.r_[np.arange(30) / 30, 1 + np.arange(15) / 15]
    path = encode(tmp_path / "vfr.mp4", [draw(("red", 0.2 + 0.3 * t, 0.5)) for t in times], times)
    (imported,) = import_demonstrations([path], tmp_path / "demos").episodes
    assert (imported.frames, imported.width, imported.height) == (45, 160, 120)
    assert imported.seconds == pytest.approx(2.0, abs=1e-3)

    detect(tmp_path / "demos", ["red square"], model=blobs)
    graph = open_episodes(tmp_path / "demos")[0].graph()
    np.testing.assert_allclose(graph.times, times, atol=1e-3)
    for part in (slice(30), slice(30, None)):
        speed = np.polyfit(graph.times[part], graph.center[part, 0, 0], 1)[0]
        assert speed == pytest.approx(0.3, rel=0.05)


def test_odd_sizes_are_kept(tmp_path, encode):
    images = [image[:31, :45].copy() for image in GREYS]
    path = encode(tmp_path / "odd.webm", images, codec="libvpx-vp9")
    import_demonstrations([path], tmp_path / "demos")
    np.testing.assert_allclose(list(open_episodes(tmp_path / "demos")[0].frames()), images, atol=5)


def test_folders_give_their_own_videos_or_else_their_subfolders(tmp_path, encode):
    for name in ["chunk-10/a.mp4", "chunk-2/ep10.MP4", "chunk-2/ep9.mp4", "chunk-2/raw/ep9.mp4"]:
        encode(tmp_path / "videos" / name, GREYS)
    for name in ["LICENSE", "chunk-2/ep9.json", "chunk-2/._ep9.mp4"]:
        (tmp_path / "videos" / name).write_text("not a video")
    result = import_demonstrations([tmp_path / "videos"], tmp_path / "demos")
    assert [episode.source for episode in result.episodes] == ["ep9.mp4", "ep10.MP4", "a.mp4"]


def test_image_folders_are_ordered_and_turned_upright(tmp_path):
    folder = tmp_path / "frames"
    folder.mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    for index, image in enumerate(GREYS):
        Image.fromarray(image).save(folder / f"frame{index}.JPG", exif=exif)
    for fps in (None, 0, float("nan")):
        with pytest.raises(OnlookerError, match="--fps"):
            import_demonstrations([folder], tmp_path / "demos", fps=fps)

    (imported,) = import_demonstrations([folder], tmp_path / "demos", fps=4).episodes
    assert (imported.seconds, imported.width, imported.height) == (3.0, 32, 48)
    frames = open_episodes(tmp_path / "demos")[0].frames()
    np.testing.assert_allclose([frame.mean() for frame in frames], 20 * np.arange(12), atol=3)

    Image.new("RGB", (8, 8)).save(folder / "thumbnail.png")
    with pytest.raises(OnlookerError, match=r"thumbnail\.png is 8 x 8"):
        import_demonstrations([folder], tmp_path / "demos", fps=4)
    (folder / "thumbnail.png").write_bytes(b"\x89PNG")
    with pytest.raises(OnlookerError, match=r"thumbnail\.png is damaged"):
        import_demonstrations([folder], tmp_path / "demos", fps=4)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("hello\n" * 500), "not a video"),
        (lambda path: path.mkdir(), "holds no videos"),
        (lambda path: write_video(path, GREYS[:1], 30), "only one frame"),
    ],
)
def test_one_bad_file_adds_nothing(tmp_path, encode, make, cause):
    good, bad, demos = encode(tmp_path / "good.mp4", GREYS), tmp_path / "bad.mp4", tmp_path / "d"
    import_demonstrations([good], demos)
    before = sorted(demos.rglob("*"))
    make(bad)
    with pytest.raises(OnlookerError, match=rf"bad\.mp4.*{cause}"):
        import_demonstrations([good, bad], demos)
    assert sorted(demos.rglob("*")) == before
    assert import_demonstrations([good], demos).episodes[0].name == "episode_0001"


def test_a_folder_in_use_is_refused(tmp_path, encode):
    path = encode(tmp_path / "a.mp4", GREYS)
    with locked_folder(tmp_path / "demos"), pytest.raises(OnlookerError, match="in use"):
        import_demonstrations([path], tmp_path / "demos")


def test_frames_are_not_held_in_memory(tmp_path, encode, draw):
    images = [draw()] * 300
    path = encode(tmp_path / "long.mp4", images)
    tracemalloc.start()
    import_demonstrations([path], tmp_path / "demos")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * images[0].nbytes
