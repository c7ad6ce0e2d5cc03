"""Loads published models by name."""

from typing import Any

from safetensors import SafetensorError

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import missing_extra


def pretrained(loader: str, name: str, **options: Any) -> Any:
    """`loader` names a class of transformers. No code from the model's own repository is run."""
    try:
        import transformers
    except ImportError as error:
        raise missing_extra("Generating motion", "vision", error) from error
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        return getattr(transformers, loader).from_pretrained(
            name, trust_remote_code=False, **options
        )
    except (OSError, ValueError, SafetensorError) as error:
        raise OnlookerError(
            f"The model {name!r} cannot be loaded ({error}). Check its name. Its first use needs "
            "the network."
        ) from error
