"""The commands as Python functions. Each imports its workflow only when it is called."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress, silent
from onlooker.workflows.names import Learner, Method

if TYPE_CHECKING:
    from onlooker.policies.evaluation import Evaluation
    from onlooker.policies.grasping.evaluation import MugEvaluation
    from onlooker.policies.motion.errands.evaluation import ErrandEvaluation
    from onlooker.policies.motion.tracking.evaluation import TrackEvaluation
    from onlooker.workflows.baselines.bench import GordonBench
    from onlooker.workflows.calibrate import CalibrateResult
    from onlooker.workflows.deploy import DeployResult
    from onlooker.workflows.detecting import DetectResult
    from onlooker.workflows.doctor import Diagnosis
    from onlooker.workflows.errands.bench import GeneratorBench
    from onlooker.workflows.errands.generate import GenerateResult
    from onlooker.workflows.exporting import ExportResult
    from onlooker.workflows.importing import ImportResult
    from onlooker.workflows.listing import Listing
    from onlooker.workflows.marker import MarkerResult
    from onlooker.workflows.motion.bench import TrackBench
    from onlooker.workflows.motion.retarget import RetargetResult
    from onlooker.workflows.mug.bench import MugBench
    from onlooker.workflows.play import PlayResult
    from onlooker.workflows.record_result import RecordResult
    from onlooker.workflows.replay import ReplayResult
    from onlooker.workflows.reward import RewardResult
    from onlooker.workflows.score import ScoreResult
    from onlooker.workflows.segment import SegmentResult
    from onlooker.workflows.speed.timing import SpeedBench
    from onlooker.workflows.training_result import TrainResult

Device = Literal["auto", "cpu", "cuda"]
Robot = Literal["panda", "g1"]
QuatOrder = Literal["wxyz", "xyzw"]


def teach(
    task: str | None = None,
    *,
    demos: str | Path | None = None,
    objects: str | Sequence[str] | None = None,
    objects_file: str | Path | None = None,
    scene: str | Path | None = None,
    rig: str | Path | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    device: Device = "auto",
    minutes: float | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    episodes: int = 200,
    method: Method | None = None,
    learner: Learner | None = None,
    variant: str | None = None,
    demonstrations: int | None = None,
    steps: int | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Learn a reward, its stages and a policy from demonstrations, then evaluate and report."""
    from onlooker.workflows.teach import teach

    return teach(
        task,
        demos=_optional_path(demos),
        objects=_names(objects or ()),
        objects_file=_optional_path(objects_file),
        scene=_optional_path(scene),
        rig=_optional_path(rig),
        out=_optional_path(out),
        seed=seed,
        device=device,
        minutes=minutes,
        resume=resume,
        num_envs=num_envs,
        episodes=episodes,
        method=method,
        learner=learner,
        variant=variant,
        demonstrations=demonstrations,
        steps=steps,
        progress=progress,
    )


def train(
    task: str,
    *,
    reward: str | Path | None = None,
    rig: str | Path | None = None,
    motions: str | Path | Sequence[str | Path] | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    device: Device = "auto",
    minutes: float | None = None,
    resume: bool = False,
    num_envs: int | None = None,
    episodes: int = 200,
    learner: Learner | None = None,
    steps: int | None = None,
    clips: str | Path | None = None,
    model: str | None = None,
    base: str | Path | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Train a policy for mugs or the G1, or on the learned reward in the run folder `reward`."""
    from onlooker.workflows.train import train

    return train(
        task,
        reward=_optional_path(reward),
        clips=_optional_path(clips),
        model=model,
        base=base,
        motions=_optional_paths(motions),
        rig=_optional_path(rig),
        out=_optional_path(out),
        seed=seed,
        device=device,
        minutes=minutes,
        resume=resume,
        num_envs=num_envs,
        episodes=episodes,
        learner=learner,
        steps=steps,
        progress=progress,
    )


def evaluate(
    policy: str | Path,
    *,
    episodes: int = 200,
    mugs: str | Path | Sequence[str | Path] | None = None,
    rig: str | Path | None = None,
    report: str | Path | None = None,
    motions: str | Path | Sequence[str | Path] | None = None,
    model: str | Path | None = None,
    without_odometry: bool = False,
    seed: int = 0,
    device: Device = "auto",
    variant: str | None = None,
    progress: Progress = silent,
) -> Evaluation | MugEvaluation | TrackEvaluation | ErrandEvaluation:
    """Measure the true success of a run folder, an .onnx file or a bundled policy."""
    from onlooker.workflows.evaluate import evaluate

    return evaluate(
        policy,
        episodes=episodes,
        mugs=_optional_paths(mugs),
        rig=_optional_path(rig),
        report=_optional_path(report),
        motions=_optional_paths(motions),
        model=_optional_path(model),
        without_odometry=without_odometry,
        seed=seed,
        device=device,
        variant=variant,
        progress=progress,
    )


def play(
    policy: str | Path,
    *,
    video: str | Path | None = None,
    episodes: int | None = None,
    mugs: str | Path | Sequence[str | Path] | None = None,
    rig: str | Path | None = None,
    motions: str | Path | Sequence[str | Path] | None = None,
    seed: int = 0,
    device: Device = "auto",
    host: str = "127.0.0.1",
    port: int = 8080,
    progress: Progress = silent,
) -> PlayResult:
    """Show a policy in a browser, or film it. `episodes` is by default endless, or 1 on film."""
    from onlooker.workflows.play import play

    return play(
        policy,
        video=_optional_path(video),
        motions=_optional_paths(motions),
        mugs=_optional_paths(mugs),
        rig=_optional_path(rig),
        episodes=episodes,
        seed=seed,
        device=device,
        host=host,
        port=port,
        progress=progress,
    )


def record(
    task: str | None,
    out: str | Path,
    *,
    episodes: int | None = None,
    teleop: bool = False,
    camera: str | int | Path | None = None,
    ros: bool = False,
    depth: bool = False,
    objects: str | Sequence[str] | None = None,
    lens: str | Path | None = None,
    sim: bool = False,
    rig: str | Path | None = None,
    params: str | Path | None = None,
    host: str = "127.0.0.1",
    port: int = 8080,
    seed: int = 0,
    variant: str | None = None,
    progress: Progress = silent,
) -> RecordResult:
    """Add demonstrations to `out`: by a script, by teleoperation, from a camera or from ROS 2."""
    from onlooker.workflows.demonstrating import record

    return record(
        task,
        Path(out),
        episodes=episodes,
        teleop=teleop,
        camera=None if camera is None else str(camera),
        ros=ros,
        depth=depth,
        objects=_names(objects or ()),
        lens=_optional_path(lens),
        sim=sim,
        rig=_optional_path(rig),
        params=_optional_path(params),
        host=host,
        port=port,
        seed=seed,
        variant=variant,
        progress=progress,
    )


def marker(out: str | Path, *, side: float = 0.15) -> MarkerResult:
    """Write the marker to print, from which a plain camera's pose is found."""
    from onlooker.workflows.marker import write_marker

    return write_marker(Path(out), side)


def import_demonstrations(
    paths: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    fps: float | None = None,
    camera: str | None = None,
    depth: str | None = None,
    depth_scale: float | None = None,
    rig: str | Path | None = None,
    sentences: str | Path | None = None,
    motion: str | Path | None = None,
    offset: float | None = None,
    bone_map: str | Path | None = None,
    skeleton: str | Path | None = None,
    progress: Progress = silent,
) -> ImportResult:
    """Add videos, image folders, datasets and bags to the demonstrations in `out`: all, or none.

    With `sentences`, add clips instead: of motion files, or of a video and its `motion`.
    """
    from onlooker.workflows.importing import import_demonstrations

    return import_demonstrations(
        _paths(paths),
        Path(out),
        fps=fps,
        camera=camera,
        depth=depth,
        depth_scale=depth_scale,
        rig=_optional_path(rig),
        sentences=_optional_path(sentences),
        motion=_optional_path(motion),
        offset=offset,
        bone_map=_optional_path(bone_map),
        skeleton=_optional_path(skeleton),
        progress=progress,
    )


def export(
    demos: str | Path,
    out: str | Path,
    *,
    reward: str | Path | None = None,
    only_successes: bool = False,
    device: Device = "auto",
    progress: Progress = silent,
) -> ExportResult:
    """Write demonstrations as a LeRobot v3 dataset, labelled by the reward of the run `reward`."""
    from onlooker.workflows.exporting import export

    return export(
        Path(demos),
        Path(out),
        reward=_optional_path(reward),
        only_successes=only_successes,
        device=device,
        progress=progress,
    )


def detect(
    demos: str | Path,
    objects: str | Sequence[str] | None = None,
    *,
    prompt: str | Sequence[str] = (),
    pick: bool = False,
    ask: bool = True,
    objects_file: str | Path | None = None,
    flat: bool = False,
    csv: str | Path | None = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> DetectResult:
    """Add scene graphs of the objects that are named ("a,b"), pointed at, or else moved."""
    from onlooker.workflows.detecting import detect

    return detect(
        Path(demos),
        _names(objects or ()),
        prompts=prompt,
        pick=pick,
        ask=ask,
        objects_file=_optional_path(objects_file),
        flat=flat,
        csv=_optional_path(csv),
        device=device,
        progress=progress,
    )


def reward(
    paths: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    objects: str | Sequence[str] | None = None,
    seed: int = 0,
    device: Device = "auto",
    resume: bool = False,
    progress: Progress = silent,
) -> RewardResult:
    """Learn a reward and its stages from demonstrations or videos, into the run folder `out`."""
    from onlooker.workflows.reward import reward

    return reward(
        _paths(paths),
        Path(out),
        objects=_names(objects or ()),
        seed=seed,
        device=device,
        resume=resume,
        progress=progress,
    )


def score(
    run: str | Path,
    video: str | Path,
    *,
    out: str | Path | None = None,
    device: Device = "auto",
    progress: Progress = silent,
) -> ScoreResult:
    """Judge how far a video gets with the task whose reward is in `run`, and plot it."""
    from onlooker.workflows.score import score

    return score(Path(run), Path(video), out=_optional_path(out), device=device, progress=progress)


def segment(
    paths: str | Path | Sequence[str | Path],
    *,
    camera: str | None = None,
    fps: float | None = None,
    progress: Progress = silent,
) -> SegmentResult:
    """Find where one subtask ends and the next begins, in each recording."""
    from onlooker.workflows.segment import segment

    return segment(_paths(paths), camera=camera, fps=fps, progress=progress)


def retarget(
    paths: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    fps: float | None = None,
    bone_map: str | Path | None = None,
    skeleton: str | Path | None = None,
    quat_order: QuatOrder | None = None,
    allow_pickle: bool = False,
    resume: bool = False,
    progress: Progress = silent,
) -> RetargetResult:
    """Turn human motions, or other tools' G1 motions, into G1 motion files."""
    from onlooker.workflows.motion.inputs import Settings
    from onlooker.workflows.motion.retarget import retarget

    settings = Settings(
        fps, _optional_path(bone_map), _optional_path(skeleton), quat_order, allow_pickle
    )
    return retarget(_paths(paths), Path(out), settings, resume, progress)


def generate(
    image: str | Path,
    text: str,
    out: str | Path,
    *,
    policy: str | Path = "g1-errands",
    rig: str | Path | None = None,
    samples: int = 24,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = silent,
) -> GenerateResult:
    """Write a G1 motion for what a first-person picture shows and a sentence asks, or refuse."""
    from onlooker.workflows.errands.generate import generate

    return generate(
        Path(image),
        text,
        Path(out),
        policy=policy,
        rig=_optional_path(rig),
        samples=samples,
        seed=seed,
        device=device,
        progress=progress,
    )


def deploy(
    robot: Robot,
    policy: str | Path,
    *,
    sim: bool = False,
    episodes: int | None = None,
    dry_run: bool = False,
    rig: str | Path | None = None,
    params: str | Path | None = None,
    mugs: str | Path | Sequence[str | Path] | None = None,
    motions: str | Path | Sequence[str | Path] | None = None,
    text: str | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> DeployResult:
    """Run a policy's ROS 2 nodes on a robot, or with `sim` rehearse them on a simulated one."""
    from onlooker.workflows.deploy import deploy

    return deploy(
        robot,
        policy,
        sim=sim,
        episodes=episodes,
        dry_run=dry_run,
        rig=_optional_path(rig),
        params=_optional_path(params),
        mugs=_optional_paths(mugs),
        motions=_optional_paths(motions),
        text=text,
        out=_optional_path(out),
        seed=seed,
        progress=progress,
    )


def calibrate(
    *,
    rig: str | Path = Path("rig.toml"),
    wrist: bool = False,
    square: float = 0.03,
    views: int = 15,
    sim: bool = False,
    params: str | Path | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> CalibrateResult:
    """Find the camera's pose from views of a printed board, and write it into the rig file."""
    from onlooker.workflows.calibrate import calibrate

    return calibrate(
        Path(rig),
        wrist=wrist,
        square=square,
        views=views,
        sim=sim,
        params=_optional_path(params),
        out=_optional_path(out),
        seed=seed,
        progress=progress,
    )


def replay(
    bag: str | Path,
    *,
    rig: str | Path | None = None,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> ReplayResult:
    """Replay a deployment in simulation, plot the gap, and fit gains and latency into `rig`."""
    from onlooker.workflows.replay import replay

    return replay(Path(bag), rig=_optional_path(rig), out=_optional_path(out), progress=progress)


def bench(
    name: str,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    motions: str | Path | Sequence[str | Path] | None = None,
    episodes: int = 200,
    seed: int = 0,
    device: Device = "auto",
    resume: bool = False,
    tasks: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    against: str | Path | None = None,
    progress: Progress = silent,
) -> MugBench | TrackBench | GordonBench | GeneratorBench | SpeedBench:
    """Train and measure a method beside its baselines, in one run."""
    from onlooker.workflows.bench import bench

    return bench(
        name,
        _optional_path(out),
        steps,
        minutes,
        _optional_paths(motions),
        episodes,
        seed,
        device,
        resume,
        progress,
        tasks=_names(tasks or ()),
        methods=_names(methods or ()),
        against=_optional_path(against),
    )


def list_available() -> Listing:
    """The tasks and the bundled policies."""
    from onlooker.workflows.listing import list_available

    return list_available()


def doctor() -> Diagnosis:
    """What this machine can run, and how to add the rest."""
    from onlooker.workflows.doctor import doctor

    return doctor()


def _optional_path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)


def _optional_paths(paths: str | Path | Sequence[str | Path] | None) -> list[Path]:
    return [] if paths is None else _paths(paths)


def _paths(paths: str | Path | Sequence[str | Path]) -> list[Path]:
    if not paths:
        raise OnlookerError("No input is given. Name at least one file or folder.")
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _names(objects: str | Sequence[str]) -> list[str]:
    return objects.split(",") if isinstance(objects, str) else list(objects)
