"""Each command's arguments. They have the names and defaults of the Python function's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, UseAppendAction, arg

from onlooker import api
from onlooker.workflows.names import Learner, Method

Seed = Annotated[int, arg(help="Fixes every random choice.")]
Device = Annotated[api.Device, arg(help="Where to compute.")]
Policy = Annotated[
    Positional[str],
    arg(metavar="POLICY", help="A run folder, an .onnx file, or a bundled policy's name."),
]
Mugs = Annotated[
    list[Path] | None,
    arg(metavar="PATH...", help="For a mug policy: meshes, or folders of them, to use."),
]
Motions = Annotated[
    list[Path] | None,
    arg(metavar="PATH...", help="For track: G1 or human motion files, or folders of them."),
]
Rig = Annotated[
    Path | None, arg(metavar="FILE", help="A TOML file with the camera, table and gains.")
]
Params = Annotated[
    Path | None, arg(metavar="FILE", help="A ROS 2 parameter file, like those in launch/.")
]
Objects = Annotated[
    str | None,
    arg(metavar="NAMES", help='Such as "red cup,plate". By default, what moves and what it meets.'),
]
ObjectsFile = Annotated[
    Path | None,
    arg(metavar="FILE", help="With depth: the objects' sizes and colours, as in objects.toml."),
]
Variant = Annotated[
    str | None,
    arg(
        metavar="NAME",
        help="For match-regions: demo, jitter, colour, shape or layout. To evaluate the G1's "
        "scenes: unseen-kinds, blind, shuffled-images or shuffled-sentences.",
    ),
]
Task = Annotated[Positional[str], arg(metavar="TASK", help="A name from `onlooker list`.")]


@dataclass(kw_only=True)
class Command:
    json: bool = False
    """Print one JSON object on standard output, and nothing else."""


@dataclass(kw_only=True)
class Training(Command):
    out: Annotated[Path | None, arg(metavar="RUN")] = None
    """The run folder, by default one under runs/."""
    seed: Seed = 0
    device: Device = "auto"
    minutes: Annotated[float | None, arg(metavar="FLOAT")] = None
    """A time budget for training."""
    resume: bool = False
    """Carry on with an interrupted run."""
    num_envs: Annotated[int | None, arg(metavar="INT")] = None
    """Worlds simulated at once, by default as suits the device."""
    episodes: int = 200
    """Episodes in the final evaluation."""
    learner: Learner | None = None
    """For a taught task: Onlooker's own PPO, as by default, or one of Stable-Baselines3's."""
    steps: Annotated[int | None, arg(metavar="INT")] = None
    """For a taught task: a budget of control steps."""


@dataclass(kw_only=True)
class Teach(Training):
    """Learn a reward, stages and a policy from demonstrations."""

    task: Annotated[Positional[str | None], arg(metavar="TASK")] = None
    """A name from `onlooker list`. Without --demos, a script demonstrates it."""
    demos: Annotated[Path | None, arg(metavar="DIR")] = None
    """Demonstrations to learn from, or recordings as `import` takes them."""
    objects: Objects = None
    objects_file: ObjectsFile = None
    scene: Annotated[Path | None, arg(metavar="FILE")] = None
    """An MJCF file to practise in, in place of the scene that is rebuilt from --demos."""
    rig: Rig = None
    method: Method | None = None
    """A baseline's reward in place of ours."""
    variant: Variant = None
    demonstrations: Annotated[int | None, arg(metavar="INT")] = None
    """How many the script shows, by default 25."""


@dataclass(kw_only=True)
class Train(Training):
    """Train a policy for mugs or for the G1, or on a reward that is already learned."""

    task: Task
    reward: Annotated[Path | None, arg(metavar="RUN|task|sparse")] = None
    """A run's learned reward, the hand-written one or true success. Only taught tasks need it."""
    rig: Rig = None
    motions: Motions = None
    clips: Annotated[Path | None, arg(metavar="DIR")] = None
    """For the G1's scenes: recorded clips from `import`, to join the synthesised ones."""
    model: Annotated[str | None, arg(metavar="NAME")] = None
    """For the G1's scenes: a vision-language model to tune, in place of the small decoder."""
    base: Annotated[str | None, arg(metavar="RUN")] = None
    """For the G1's scenes: start from this. With --clips or --model only the generator is trained,
    and otherwise only the tracker."""


@dataclass(kw_only=True)
class Evaluate(Command):
    """Measure a policy's true success on fresh episodes."""

    policy: Policy
    episodes: int = 200
    """How many to run."""
    mugs: Mugs = None
    rig: Rig = None
    report: Annotated[Path | None, arg(metavar="FILE")] = None
    """For a mug policy: also write this new .html file."""
    motions: Motions = None
    model: Annotated[Path | None, arg(metavar="FILE")] = None
    """For track: simulate this MJCF of a G1, with its own shapes and time step."""
    without_odometry: bool = False
    """For track: give the policy no position. Only a fall then fails."""
    variant: Variant = None
    seed: Seed = 0
    device: Device = "auto"


@dataclass(kw_only=True)
class Play(Command):
    """Watch a policy or a motion file in a browser, or film it."""

    policy: Policy
    video: Annotated[Path | None, arg(metavar="FILE")] = None
    """Write this new .mp4 file, and start no viewer."""
    episodes: Annotated[int | None, arg(metavar="INT")] = None
    """How many to play: by default one on film, and until Ctrl-C in the viewer."""
    mugs: Mugs = None
    rig: Rig = None
    motions: Motions = None
    seed: Seed = 0
    device: Device = "auto"
    host: str = "127.0.0.1"
    """The viewer's address. It has no password, so any other opens it to the network."""
    port: int = 8080
    """The viewer's port, or 0 for any that is free."""


@dataclass(kw_only=True)
class Record(Command):
    """Record demonstrations: by a script, by teleoperation, from a camera or from ROS 2."""

    task: Annotated[Positional[str | None], arg(metavar="TASK")] = None
    """A name from `onlooker list`. Leave it out with --camera; with --ros it is optional."""
    out: Annotated[Path, arg(metavar="DIR")]
    """A new folder, or demonstrations of the same task to add to."""
    episodes: Annotated[int | None, arg(metavar="INT")] = None
    """How many to add: by default 25 by a script, and otherwise as many as come before you quit."""
    variant: Variant = None
    teleop: bool = False
    """Move the simulated hand yourself, with keys in the terminal or a browser."""
    camera: Annotated[str | None, arg(metavar="NAME")] = None
    """A webcam's number or path, realsense or realsense:SERIAL, or a video to rehearse with."""
    ros: bool = False
    """Record a camera's topics, between your start and stop."""
    depth: bool = False
    """With a script or --teleop: also store noisy depth, at 640 x 480."""
    objects: Annotated[str | None, arg(metavar="NAMES")] = None
    """With --camera: what to show in the preview, such as "red cup,plate"."""
    lens: Annotated[Path | None, arg(metavar="FILE")] = None
    """With --camera: its calibration, as camera_info.yaml or intrinsics.json."""
    sim: bool = False
    """With --ros: rehearse it, with a simulated camera and demonstrator."""
    rig: Rig = None
    params: Params = None
    host: str = "127.0.0.1"
    """The preview's address. Any other opens it to the network."""
    port: int = 8080
    """The preview's port, or 0 for any that is free."""
    seed: Seed = 0


@dataclass(kw_only=True)
class Marker(Command):
    """Write the marker to print, from which a plain camera's pose is found."""

    out: Annotated[Path, arg(metavar="FILE")]
    """A new .pdf file."""
    side: Annotated[float, arg(metavar="METRES")] = 0.15
    """The black square's side."""


@dataclass(kw_only=True)
class Import(Command):
    """Turn videos, image folders, datasets and bags into demonstrations, or motions into clips."""

    paths: Positional[list[Path]]
    """Videos, image folders, LeRobot datasets, ManiSkill files, ROS 2 bags, or folders of them.
    With --sentences: human motion files or folders, or one chest camera's video and --motion."""
    out: Annotated[Path, arg(metavar="DIR")]
    """A new folder, or demonstrations or clips to add to."""
    fps: Annotated[float | None, arg(metavar="FLOAT")] = None
    """The frame rate of image folders, ManiSkill files and motions. The rest keep their times."""
    camera: Annotated[str | None, arg(metavar="NAME")] = None
    """The camera or topic, where there are several. A part of its name is enough."""
    depth: Annotated[str | None, arg(metavar="NAME")] = None
    """The depth topic or feature, by default the camera's own. `none` leaves depth out."""
    depth_scale: Annotated[float | None, arg(metavar="METRES")] = None
    """One unit of depth, by default 0.001 for whole numbers and 1 for floats."""
    rig: Annotated[Path | None, arg(metavar="FILE")] = None
    """A rig file with the camera's pose, and its lens if the recording does not give that."""
    sentences: Annotated[Path | None, arg(metavar="FILE")] = None
    """Make clips, from a video's start, end and sentence (CSV, SRT, VTT), or file and caption."""
    motion: Annotated[Path | None, arg(metavar="FILE")] = None
    """The motion of the person who wore the camera: BVH, AMC, SMPL or HumanML3D."""
    offset: Annotated[float | None, arg(metavar="SECONDS")] = None
    """The time in the video at which the motion starts. By default it is found from the two."""
    bone_map: Annotated[Path | None, arg(metavar="FILE")] = None
    """Says which bone is which, for a skeleton that is not recognised."""
    skeleton: Annotated[Path | None, arg(metavar="FILE")] = None
    """The .asf file of .amc motions, if it is not beside them."""


@dataclass(kw_only=True)
class Export(Command):
    """Write demonstrations as a LeRobot v3 dataset, labelled and filtered by a reward."""

    demos: Annotated[Positional[Path], arg(metavar="DIR")]
    """A folder of demonstrations."""
    out: Annotated[Path, arg(metavar="DATASET")]
    """A new or empty folder."""
    reward: Annotated[Path | None, arg(metavar="RUN")] = None
    """The run folder whose reward gives the progress and stage columns."""
    only_successes: bool = False
    """Leave out the episodes that the reward does not judge a success."""
    device: Device = "auto"


@dataclass(kw_only=True)
class Detect(Command):
    """Add scene graphs to demonstrations."""

    demos: Annotated[Positional[Path], arg(metavar="DIR")]
    """A folder of demonstrations."""
    objects: Objects = None
    prompt: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="NAME@X,Y")] = ()
    """A point, or a box NAME@LEFT,TOP,RIGHT,BOTTOM, in pixels of the first frame. Repeatable."""
    pick: bool = False
    """Click on the objects, or draw boxes round them, in a browser."""
    ask: bool = True
    """Where a name fits several things: on a terminal, ask which is meant."""
    objects_file: ObjectsFile = None
    flat: bool = False
    """Make 2-D boxes, even where the camera's pose is known."""
    csv: Annotated[Path | None, arg(metavar="FILE")] = None
    """Also write the tracks to this file."""
    device: Device = "auto"


@dataclass(kw_only=True)
class Reward(Command):
    """Learn a reward and its stages from demonstrations or videos."""

    paths: Positional[list[Path]]
    """One folder of demonstrations, or videos and folders of videos."""
    out: Annotated[Path, arg(metavar="RUN")]
    """A new run folder."""
    objects: Objects = None
    seed: Seed = 0
    device: Device = "auto"
    resume: bool = False
    """Keep what an interrupted call finished in --out."""


@dataclass(kw_only=True)
class Score(Command):
    """Judge how far a new video gets with a learned task."""

    run: Annotated[Positional[Path], arg(metavar="RUN")]
    """The run folder that holds the reward."""
    video: Annotated[Positional[Path], arg(metavar="VIDEO")]
    """A video file, or one episode's folder."""
    out: Annotated[Path | None, arg(metavar="PATH")] = None
    """The plot's .png file or a folder for it, by default RUN/scores."""
    device: Device = "auto"


@dataclass(kw_only=True)
class Segment(Command):
    """Find where one subtask ends and the next begins, in each recording."""

    paths: Positional[list[Path]]
    """One folder of demonstrations, or recordings as `import` takes them."""
    camera: Annotated[str | None, arg(metavar="NAME")] = None
    """Which camera or topic, where there are several."""
    fps: Annotated[float | None, arg(metavar="FLOAT")] = None
    """The frame rate of image folders."""


@dataclass(kw_only=True)
class Retarget(Command):
    """Turn human motions, or other tools' G1 motions, into G1 motion files."""

    paths: Positional[list[Path]]
    """BVH, AMC, SMPL or HumanML3D files, G1 .npz or .csv files, or folders of them."""
    out: Annotated[Path, arg(metavar="PATH")]
    """A new .npz file for one motion, or a folder."""
    fps: Annotated[float | None, arg(metavar="FLOAT")] = None
    """The inputs' frame rate, in place of any that they give."""
    bone_map: Annotated[Path | None, arg(metavar="FILE")] = None
    """Says which bone is which, for a skeleton that is not recognised."""
    skeleton: Annotated[Path | None, arg(metavar="FILE")] = None
    """The .asf file of .amc inputs, if it is not beside them."""
    quat_order: Annotated[api.QuatOrder | None, arg(metavar="{wxyz,xyzw}")] = None
    """The order of the root's quaternion, in G1 motions that do not name it."""
    allow_pickle: bool = False
    """Open .pkl files. They can run any code, so only those that you trust."""
    resume: bool = False
    """Keep the motions that are in --out already, and convert the rest."""


@dataclass(kw_only=True)
class Generate(Command):
    """Write a G1 motion for what a picture shows and a sentence asks."""

    image: Annotated[Path, arg(metavar="FILE")]
    """What the standing robot's chest camera sees."""
    text: Annotated[str, arg(metavar="SENTENCE")]
    """Such as "kick the red ball"."""
    out: Annotated[Path, arg(metavar="FILE")]
    """A new .npz file."""
    policy: Annotated[str, arg(metavar="RUN")] = "g1-errands"
    """The run whose generator to use."""
    rig: Annotated[Path | None, arg(metavar="FILE")] = None
    """A rig file with the camera's lens and pose, as seen from the floor under the pelvis."""
    samples: int = 24
    """How many motions to choose from."""
    seed: Seed = 0
    device: Device = "auto"


@dataclass(kw_only=True)
class Deploy(Command):
    """Run a policy on a robot through ROS 2, or rehearse that on a simulated one."""

    robot: Positional[api.Robot]
    """The robot that the policy is for."""
    policy: Policy
    sim: bool = False
    """Add a simulated robot, on a network that no real one can hear."""
    episodes: Annotated[int | None, arg(metavar="INT")] = None
    """With --sim: how many trials to run, by default 5. With 0 it runs until Ctrl-C."""
    dry_run: bool = False
    """Show what would be sent to the robot, and send nothing."""
    rig: Rig = None
    params: Params = None
    mugs: Mugs = None
    motions: Motions = None
    text: Annotated[str | None, arg(metavar="SENTENCE")] = None
    """For the G1's errands: the instruction to plan for, until another is published."""
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """A new folder for the bag, the trials and the logs, by default one under runs/."""
    seed: Seed = 0


@dataclass(kw_only=True)
class Calibrate(Command):
    """Find the camera's pose from views of a printed board. You move the arm; it only listens."""

    rig: Annotated[Path, arg(metavar="FILE")] = Path("rig.toml")
    """The rig file to write the camera into. It is made if it is absent."""
    wrist: bool = False
    """The camera is on the hand, and the board on the table."""
    square: Annotated[float, arg(metavar="METRES")] = 0.03
    """The side of one square of the board, as printed."""
    views: int = 15
    """How many poses to collect."""
    sim: bool = False
    """Rehearse it. The result goes into --out, and --rig is not changed."""
    params: Params = None
    out: Annotated[Path | None, arg(metavar="DIR")] = None
    """A folder for the board and the views, by default a new one. An earlier one is carried on."""
    seed: Seed = 0


@dataclass(kw_only=True)
class Replay(Command):
    """Replay a deployment in simulation, plot the gap, and fit gains and latency."""

    bag: Annotated[Positional[Path], arg(metavar="BAG")]
    """A deployment's folder, or a ROS 2 bag."""
    rig: Annotated[Path | None, arg(metavar="FILE")] = None
    """The rig file to write the fitted values into. It is made if it is absent."""
    out: Annotated[Path | None, arg(metavar="FILE")] = None
    """The plot's .png file."""


@dataclass(kw_only=True)
class Bench(Command):
    """Train and measure a method beside its baselines."""

    name: Annotated[Positional[str], arg(metavar="NAME")]
    """The benchmark: gordon, mug, track, generator, step, maniskill, sb3, scale, teach or gpu."""
    out: Annotated[Path | None, arg(metavar="RUN")] = None
    """The run folder, by default one under runs/."""
    steps: Annotated[int | None, arg(metavar="INT")] = None
    """Each method's budget of control steps. Not for track, generator, teach or gpu."""
    minutes: Annotated[float | None, arg(metavar="FLOAT")] = None
    """For gordon, track, generator and gpu: each method's budget of time."""
    tasks: Annotated[list[str] | None, arg(metavar="TASK...")] = None
    """For gordon: only these tasks."""
    methods: Annotated[list[str] | None, arg(metavar="NAME...")] = None
    """For gordon: only these methods."""
    against: Annotated[Path | None, arg(metavar="DIR")] = None
    """For teach: a checkout of another version, to be timed as the baseline."""
    motions: Motions = None
    episodes: int = 200
    """Episodes for each figure."""
    seed: Seed = 0
    device: Device = "auto"
    resume: bool = False
    """Carry on with an interrupted run."""


@dataclass(kw_only=True)
class List(Command):
    """List the tasks and the bundled policies."""


@dataclass(kw_only=True)
class Doctor(Command):
    """Say what this machine can run, and how to add the rest."""
