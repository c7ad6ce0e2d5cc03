"""Opening one of Onlooker's own .onnx files."""

import json
from pathlib import Path
from typing import Any

from onnxruntime import InferenceSession, SessionOptions

from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version
from onlooker.core.parsing import MALFORMED, bounded_bytes

METADATA_KEY = "onlooker"


def open_onnx(
    path: Path, kind: str, newest_version: int
) -> tuple[InferenceSession, dict[str, Any]]:
    """A CPU session for the file, and its metadata, which must say that it is a `kind`."""
    try:
        content = bounded_bytes(path)
    except MALFORMED as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise OnlookerError(
            f"{path} cannot be read ({cause}). Give the path of a {kind}'s .onnx file."
        ) from error
    options = SessionOptions()
    # The networks are small: more threads only spin, and take cores from the simulator.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Weights must be in the file. A model that names other files looks for them under this
    # path, which is no folder, and so fails to load.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path)
    )
    try:
        session = InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise OnlookerError(
            f"{path} is damaged, or is no standalone ONNX model ({error}). "
            "Restore it from a copy, or make it again."
        ) from error
    try:
        metadata = json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        found, version = metadata["kind"], int(metadata["format_version"])
    except MALFORMED as error:
        raise OnlookerError(
            f"{path} has no Onlooker metadata. Give a {kind} that Onlooker exported."
        ) from error
    if found != kind:
        raise OnlookerError(f"{path} holds a {found}, not a {kind}. Give a {kind}'s .onnx file.")
    check_version(path, version, newest_version)
    return session, metadata
