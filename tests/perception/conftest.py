from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from onlooker.perception.boxes import Detection, Regions

COLOURS = {"red": (210, 30, 30), "blue": (30, 50, 210), "green": (30, 190, 40)}


@pytest.fixture
def encode():
    """Writes a video with PyAV alone, so that the reader is not checked against our own writer."""

    def encode(
        path,
        images,
        times=None,
        *,
        codec="libx264",
        pix_fmt="yuv420p",
        prepare=lambda stream: None,
        sound_seconds=0,
        options=None,
    ):
        times = np.arange(len(images)) / 30 if times is None else times
        time_base = Fraction(1, 30 if path.suffix == ".avi" else 3000)
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w", options=options) as container:
            quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
            stream = container.add_stream(codec, rate=30, options=quiet)
            stream.height, stream.width = images[0].shape[:2]
            stream.pix_fmt = pix_fmt
            stream.codec_context.time_base = time_base
            prepare(stream)
            if sound_seconds:
                sound = container.add_stream("aac", rate=8000, layout="mono")
                samples = np.zeros((1, 8000 * sound_seconds), np.float32)
                silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
                silence.sample_rate, silence.pts = 8000, 0
                container.mux(sound.encode(silence) + sound.encode())
            for time, image in zip(times, images, strict=True):
                frame = av.VideoFrame.from_ndarray(image, "rgb24")
                frame.pts, frame.time_base = round(time / time_base), time_base
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    # Under root, SVT-AV1 gives its caller's thread real-time priority, which starves other tests.
    def encode_in_a_thread(*arguments, **options):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(encode, *arguments, **options).result()

    return encode_in_a_thread


@pytest.fixture
def draw():
    """Draws squares, each a colour with a centre in image fractions, on a mottled table."""
    table = cv2.resize(np.random.default_rng(0).integers(110, 150, (15, 20), np.uint8), (160, 120))

    def draw(*squares, cover=None):
        image = np.dstack([table] * 3)
        for colour, x, y in squares:
            column, row = round(x * 160), round(y * 120)
            cv2.rectangle(
                image, (column - 10, row - 10), (column + 9, row + 9), COLOURS[colour], -1
            )
            darker = [0.7 * channel for channel in COLOURS[colour]]
            cv2.circle(image, (column - 2, row - 2), 4, darker, -1)
        if cover is not None:
            image[:, round(cover[0] * 160) : round(cover[1] * 160)] = 20
        return image

    return draw


class BlobDetector:
    """Finds patches of the colour that a name begins with, a little off as real detectors are."""

    def __init__(self):
        self.calls = 0

    def __call__(self, image, names):
        self.calls += 1
        return {name: self._blobs(image, COLOURS.get(name.split()[0])) for name in names}

    def _blobs(self, image, colour):
        if colour is None:
            return []
        mask = np.linalg.norm(image.astype(float) - colour, axis=2) < 80
        random = np.random.default_rng(int(image.sum()))
        extent = np.tile(image.shape[1::-1], 2)
        return [
            Detection(
                np.array([x, y, x + width, y + height]) / extent + random.normal(0, 0.004, 4),
                random.uniform(0.3, 0.6),
            )
            for x, y, width, height, area in cv2.connectedComponentsWithStats(np.uint8(mask))[2][1:]
            if area > 0.01 * mask.size
        ]


class RegionBlobDetector(BlobDetector):
    """Also lists every blob, with its colour as its features."""

    def regions(self, image):
        found = [
            (one, k) for k, rgb in enumerate(COLOURS.values()) for one in self._blobs(image, rgb)
        ]
        return Regions(
            np.array([one.box for one, _ in found]).reshape(-1, 4),
            np.eye(len(COLOURS), dtype=np.float32)[[k for _, k in found]],
            np.array([one.score for one, _ in found]),
        )


@pytest.fixture
def region_blobs():
    return RegionBlobDetector()


@pytest.fixture
def blobs():
    return BlobDetector()
