"""The set-up around the robot, which training and deployment must agree on."""

from dataclasses import dataclass, field

import numpy as np

from onlooker.core import g1, panda
from onlooker.core.camera import Camera, Vector


def _table_camera() -> Camera:
    return Camera.looking_at((1.12, -0.52, 0.62), (0.42, 0.07, 0.13), 640, 480, vertical_fov=0.72)


@dataclass(frozen=True)
class ArmControl:
    """A Cartesian impedance controller that receives targets at a fixed rate."""

    rate_hz: float = 10.0
    latency: float = 0.03
    linear_stiffness: float = 1000.0
    linear_damping: float = 110.0
    angular_stiffness: float = 40.0
    angular_damping: float = 4.0
    target_linear_speed: float = 0.45
    target_angular_speed: float = 1.2
    max_lead: float = 0.05
    """How far a target may be from the hand, which bounds the force on an obstacle."""
    workspace_low: Vector = (0.25, -0.5, 0.012)
    workspace_high: Vector = (0.72, 0.5, 0.6)

    def can_lift(self, grip: np.ndarray, approach: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Whether the hand can be at `grip` (..., 3), pointing along `approach`, and rise."""
        path = grip + np.multiply.outer((0, 0.08, 0.16), np.broadcast_to((0, 0, 1), grip.shape))
        sideways = np.array([margin, margin, 0])
        inside = (path > self.workspace_low + sideways) & (path < self.workspace_high - sideways)
        return np.asarray((inside.all(-1) & panda.within_reach(path, approach, margin)).all(0))


@dataclass(frozen=True)
class GripperControl:
    """The Franka Hand: it opens or grasps, late and slowly, and finishes one command at a time."""

    delay: float = 0.4
    speed: float = 0.1
    force: float = 20.0

    @property
    def command_seconds(self) -> float:
        return self.delay + panda.MAX_OPENING / self.speed


@dataclass(frozen=True)
class BoxNoise:
    """Standard deviations of a detected box, and the share of frames in which it is missed."""

    lateral: float = 0.002
    depth: float = 0.003
    size: float = 0.002
    yaw: float = 0.02
    dropout: float = 0.02


@dataclass(frozen=True)
class DepthNoise:
    """The faults of a stereo depth camera such as a RealSense."""

    axial: float = 0.0027
    """Standard deviation at 1 m. It grows with the square of the range."""
    correlated: float = 0.5
    """The share of its variance that neighbouring pixels have in common."""
    step: float = 0.001
    holes: float = 0.01
    """The share of the image lost in random blobs."""
    grazing_angle: float = 1.35
    """Surfaces tilted further than this from facing the camera count as edges."""
    edge_dropout: float = 0.35
    """The share of edge pixels with no reading."""
    flying: float = 0.05
    """The share of edge pixels that land between the near and the far surface."""


@dataclass(frozen=True)
class G1Motors:
    """How a G1's motors answer their commands."""

    variant: int = len(g1.JOINT_NAMES)
    """How many joints it has."""
    stiffness: float = 1.0
    """What the motors deliver, as a factor on the commanded gain. So is `damping`."""
    damping: float = 1.0
    latency: float = 0.0075
    """From a reading of the sensors until the command that answers it takes effect."""

    @property
    def missing_joints(self) -> tuple[str, ...]:
        return g1.MISSING_JOINTS[self.variant]


@dataclass(frozen=True)
class Mount:
    """A camera's optical frame in the frame of the hand's tool point."""

    position: Vector
    quat_wxyz: tuple[float, float, float, float]


@dataclass(frozen=True)
class Marker:
    """A printed square that lies on the table, from which a camera's pose is found."""

    side: float
    position: tuple[float, float]
    """Its centre's x and y in the base frame."""
    heading: float = 0.0
    """The direction of its arrow, anticlockwise from the base frame's x."""


@dataclass(frozen=True)
class Rig:
    """The defaults describe the simulated rig."""

    camera: Camera = field(default_factory=_table_camera)
    arm: ArmControl = field(default_factory=ArmControl)
    gripper: GripperControl = field(default_factory=GripperControl)
    box_noise: BoxNoise = field(default_factory=BoxNoise)
    depth_noise: DepthNoise = field(default_factory=DepthNoise)
    table_height: float = 0.0
    """The table's top in the base frame."""
    g1: G1Motors = field(default_factory=G1Motors)
    wrist_camera: Mount | None = None
    marker: Marker | None = None


def mug_rig() -> Rig:
    """The default for mugs: a firm grip, and a camera that looks down past the hand."""
    camera = Camera.looking_at((0.75, 0.0, 0.8), (0.53, 0.0, 0.05), 640, 480, vertical_fov=0.74)
    arm = ArmControl(workspace_low=(0.22, -0.5, 0.012), workspace_high=(0.8, 0.5, 0.6))
    return Rig(camera=camera, arm=arm, gripper=GripperControl(force=50.0))
