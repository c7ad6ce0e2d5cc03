"""Trains a tracker on the training takes of the test data, or measures one on the held-out takes.

python -m benchmarks.track_held_out DATA train [--minutes 118]
python -m benchmarks.track_held_out DATA POLICY
"""

import argparse
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import onlooker
from benchmarks.track_split import CALM, HELD_OUT, TRAINING

TRIALS = 20


def files_by_take(data: Path, unpacked: Path) -> dict[str, Path]:
    """A take that exists in two formats is used as AMC."""
    for path in (data / "human_motion").glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(unpacked, filter="data")
    found = [*data.glob("g1_motion/*/*.npz"), *unpacked.rglob("*.bvh"), *unpacked.rglob("*.amc")]
    return {path.stem: path for path in found}


def measure(policy: str, data: Path, files: dict[str, Path]) -> None:
    settings = {
        "our model": {},
        "Menagerie's model": {"model": data / "robots/unitree_g1/g1.xml"},
        "no odometry": {"without_odometry": True},
    }
    for label, setting in settings.items():
        for calm in (True, False):
            takes = [
                take for kind, own in HELD_OUT.items() if (kind in CALM) == calm for take in own
            ]
            motions = [files[take] for take in takes]
            found = onlooker.evaluate(
                policy, motions=motions, episodes=TRIALS * len(takes), **setting
            )
            print(
                f"{label}, {'calm' if calm else 'fast'}: {found.success_rate:.1%} of "
                f"{found.episodes}, key parts {found.key_part_error_m:.3f} m, "
                f"links {found.mpjpe_m:.3f} m"
            )
            for clip in found.clips:
                print(
                    f"  {clip.name}: {clip.success_rate:.0%}, {clip.key_part_error_m:.3f} m",
                    *clip.warnings,
                    flush=True,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds human_motion and g1_motion")
    parser.add_argument("policy", help="a policy to measure, or `train`")
    parser.add_argument("--minutes", type=float)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        files = files_by_take(arguments.data, Path(folder))
        policy = arguments.policy
        if policy == "train":
            motions = [files[take] for take in TRAINING]
            policy = onlooker.train("track", motions=motions, minutes=arguments.minutes).policy
        measure(policy, arguments.data, files)


if __name__ == "__main__":
    main()
