from fractions import Fraction

import av
import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.perception import video
from onlooker.perception.video import read_video, write_video


def ramp(count=10, height=64, width=96):
    return [np.full((height, width, 3), (20 * i, 120, 60), np.uint8) for i in range(count)]


def noise(count=60):
    return list(np.random.default_rng(0).integers(0, 255, (count, 64, 96, 3), np.uint8))


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("av1.mp4", "libsvtav1", "yuv420p"),
        ("hevc.MOV", "libx265", "yuv420p10le"),
        ("vp9.webm", "libvpx-vp9", "yuv420p"),
        ("h264.mkv", "libx264", "yuv444p"),
        ("h264.avi", "libx264", "yuv420p"),
        ("h264.m2ts", "libx264", "yuv420p"),
        ("mjpeg.avi", "mjpeg", "yuvj420p"),
        ("mpeg4.avi", "mpeg4", "yuv420p"),
    ],
)
def test_codecs_give_the_right_frames_at_the_right_times(tmp_path, encode, name, codec, pix_fmt):
    frames = list(read_video(encode(tmp_path / name, ramp(), codec=codec, pix_fmt=pix_fmt)))
    np.testing.assert_allclose([f.time for f in frames], np.arange(10) / 30, atol=1e-3)
    np.testing.assert_allclose([f.image for f in frames], ramp(), atol=8)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("sound_seconds", [0, 8])
def test_a_late_start_and_longer_sound_change_nothing(tmp_path, encode, name, sound_seconds):
    times = np.arange(10) / 30
    path = encode(tmp_path / name, ramp(), 5 + times, sound_seconds=sound_seconds)
    np.testing.assert_allclose([f.time for f in read_video(path)], times, atol=1e-3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_metadata_is_applied(tmp_path, encode, turns, mirrored):
    image = np.zeros((64, 96, 3), np.uint8)
    image[:32, :32] = 255
    path = encode(
        tmp_path / "phone.mov",
        [image] * 2,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    expected = np.rot90(image, turns)[:, :: -1 if mirrored else 1]
    np.testing.assert_allclose(next(read_video(path)).image, expected, atol=40)


def test_wide_pixels_become_square(tmp_path, encode):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    path = encode(tmp_path / "wide.mp4", ramp(), prepare=widen)
    assert next(read_video(path)).image.shape == (64, 128, 3)


@pytest.mark.parametrize("kept", [0.3, 0.9])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("index_last.mp4", "libsvtav1", None),
        ("index_first.mp4", "libx264", {"movflags": "faststart"}),
        ("cut.mkv", "libx264", None),
        ("cut.avi", "mpeg4", None),
    ],
)
def test_a_copy_cut_short_is_refused(tmp_path, encode, name, codec, options, kept):
    path = encode(tmp_path / name, noise(), codec=codec, options=options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(OnlookerError, match=rf"{name}.*cut short"):
        list(read_video(path))


def test_a_cut_exactly_between_frames_is_refused(tmp_path, encode):
    path = encode(tmp_path / "cut.mp4", noise(), options={"movflags": "faststart"})
    with av.open(str(path)) as container:
        last = max(packet.pos or 0 for packet in container.demux())
    path.write_bytes(path.read_bytes()[:last])
    with pytest.raises(OnlookerError, match="cut short"):
        list(read_video(path))


@pytest.mark.parametrize("name", ["holed.mp4", "holed.mkv"])
def test_damage_in_the_middle_is_refused(tmp_path, encode, name):
    path = encode(tmp_path / name, noise())
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    path.write_bytes(content)
    with pytest.raises(OnlookerError, match=rf"{name}.*(damaged|cut short)"):
        list(read_video(path))


def test_a_playlist_is_not_followed(tmp_path, encode):
    encode(tmp_path / "other.mp4", ramp())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(OnlookerError, match="not a video"):
        next(read_video(tmp_path / "list.mp4"))


def test_limits_are_refused_before_the_first_frame(tmp_path, encode):
    long = encode(tmp_path / "long.mkv", ramp(3), [0, 1, video.MAX_SECONDS + 60])
    with pytest.raises(OnlookerError, match="60 minutes"):
        next(read_video(long))
    wide = encode(tmp_path / "wide.mp4", ramp(2, 16, video.MAX_SIDE_PIXELS + 16))
    with pytest.raises(OnlookerError, match="8192 pixels"):
        next(read_video(wide))


def test_written_video_suits_browsers_at_odd_sizes(tmp_path):
    write_video(tmp_path / "odd.mp4", iter(ramp(10, 31, 45)), 12.5)
    with av.open(str(tmp_path / "odd.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        frames = list(container.decode(stream))
    np.testing.assert_allclose([f.time for f in frames], np.arange(10) / 12.5)
    np.testing.assert_allclose([f.to_rgb().to_ndarray() for f in frames], ramp(10, 32, 46), atol=5)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "video.mp4"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="shape"):
        write_video(path, ramp(3) + ramp(1, 32, 32), 30)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
