"""Live colour and aligned depth from a RealSense, through the makers' `pyrealsense2`."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from onlooker.core.camera import UNTURNED, Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.extras import install_advice
from onlooker.perception.datasets.calibration import Calibration
from onlooker.perception.datasets.names import listed
from onlooker.perception.datasets.recording import Shot
from onlooker.perception.depth_files import scaled_to_millimetres

_WIDTH, _HEIGHT, _FPS = 640, 480, 30


@contextmanager
def realsense(serial: str) -> Iterator[tuple[Iterator[Shot], Calibration]]:
    """The shots, with depth in millimetres, and the colour lens. No `serial` is the only one."""
    try:
        import pyrealsense2 as rs
    except ImportError as error:
        raise OnlookerError(
            f"pyrealsense2 cannot be loaded ({error}). {install_advice('realsense')} "
            "On Linux it needs the system's libusb-1.0."
        ) from error
    try:
        context, config = rs.context(), rs.config()
        serials = [each.get_info(rs.camera_info.serial_number) for each in context.query_devices()]
        config.enable_device(_chosen(serial, serials))
        config.enable_stream(rs.stream.color, _WIDTH, _HEIGHT, rs.format.rgb8, _FPS)
        config.enable_stream(rs.stream.depth, _WIDTH, _HEIGHT, rs.format.z16, _FPS)
        pipeline = rs.pipeline(context)
        profile = pipeline.start(config)
    except RuntimeError as error:
        raise OnlookerError(
            f"The RealSense does not give {_WIDTH} x {_HEIGHT} at {_FPS} frames a second "
            f"({error}). Use a USB 3 port, and close other programs that use it."
        ) from error
    try:
        lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        yield _shots(pipeline, rs.align(rs.stream.color)), _calibration(lens)
    finally:
        with suppress(RuntimeError):  # It may have been unplugged.
            pipeline.stop()


def _chosen(serial: str, serials: list[str]) -> str:
    if serial in serials or (not serial and len(serials) == 1):
        return serial or serials[0]
    way_out = "Choose with --camera realsense:SERIAL" if serials else "Plug one in"
    raise OnlookerError(f"RealSense cameras found: {listed(serials)}. {way_out}.")


def _calibration(lens: Any) -> Calibration:
    camera = Camera(
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy, (0.0, 0.0, 0.0), UNTURNED
    )
    # As the makers' ROS driver passes its Brown-Conrady models on.
    model = "plumb_bob" if "brown" in lens.model.name else lens.model.name
    return Calibration("The RealSense", camera, model, tuple(lens.coeffs))


def _shots(pipeline: Any, align: Any) -> Iterator[Shot]:
    while True:
        try:
            frames = pipeline.wait_for_frames()
            # The device's own stamps change their clock as it starts up.
            arrival, aligned = time.monotonic(), align.process(frames)
        except RuntimeError as error:
            raise OnlookerError(
                f"No image comes from the RealSense ({error}). Check its cable."
            ) from error
        colour, depth = aligned.get_color_frame(), aligned.get_depth_frame()
        if colour and depth:
            # Copies, because the library has few buffers and stalls while they are held.
            image, readings = np.array(colour.get_data()), np.array(depth.get_data())
            yield Shot(arrival, image, scaled_to_millimetres(readings, depth.get_units()))
