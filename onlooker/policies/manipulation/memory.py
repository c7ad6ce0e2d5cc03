"""All that a staged policy carries from one step to the next. Zeros start an episode."""

from dataclasses import dataclass

from torch import Tensor

from onlooker.policies.packed import Packed, Shapes

LET_GO, TRAVEL, LEARNED, FINISHED = 0, 1, 2, 3


@dataclass
class Memory(Packed):
    started: Tensor
    stage: Tensor
    """One past the last stage while the hand withdraws at the end."""
    phase: Tensor
    phase_steps: Tensor
    settled: Tensor
    """A running mean of whether the stage's object is at its goal and at rest."""
    progress: Tensor
    grasping: Tensor
    gripper_wait: Tensor
    """Steps until the gripper takes another command."""
    opening: Tensor
    hand_yaw: Tensor
    hand_position: Tensor
    hand_motion: Tensor
    """The last step's change of position and heading."""
    last_action: Tensor
    centers: Tensor
    """Filtered, as are the sizes and headings."""
    sizes: Tensor
    yaws: Tensor
    places: Tensor
    """For each object above, how many inputs further on its box is. Look-alikes change places."""
    record: Tensor
    """Whether each object is waiting, in hand or done."""
    slipping: Tensor
    """For each stage, how near it is to counting as undone."""

    @staticmethod
    def shapes(objects: int = 0, stages: int = 0) -> Shapes:
        return {
            "hand_position": (3,),
            "hand_motion": (4,),
            "last_action": (4,),
            "centers": (objects, 3),
            "sizes": (objects, 3),
            "yaws": (objects,),
            "places": (objects,),
            "record": (objects,),
            "slipping": (stages,),
        }
