"""Makes the bundled generator, with the test data's training takes as its real clips.

python -m benchmarks.errands_bundle DATA OUT

It differs from `onlooker train g1-errands --clips` in its split, which is the tracker's.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import onlooker
from benchmarks.track_held_out import files_by_take
from benchmarks.track_split import HELD_OUT, TRAINING
from onlooker.policies.library import GENERATOR_FILE
from onlooker.policies.motion.clips.store import read_clips
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.training import train_generator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a stopped run carries on there")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        raw, folder = Path(scratch, "raw"), Path(scratch, "clips")
        files_by_take(arguments.data, raw)
        captions = arguments.data / "human_motion" / "captions.csv"
        onlooker.import_demonstrations([raw], folder, sentences=captions)
        clips = read_clips(folder)
    held_out = {take for takes in HELD_OUT.values() for take in takes}
    split = ([clip for clip in clips if clip.source in takes] for takes in (TRAINING, held_out))
    generator = train_generator(Job("", arguments.out / "parts" / GENERATOR_FILE), *split)
    generator.save(arguments.out / GENERATOR_FILE)
    print(generator.notes["tokeniser"])


if __name__ == "__main__":
    main()
