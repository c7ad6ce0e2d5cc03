"""A sketch as RViz markers."""

import numpy as np
from geometry_msgs.msg import Point, Vector3
from PIL import ImageColor
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from onlooker.sim2real.panda.topics import BASE_FRAME
from onlooker.sim2real.ros.messages import header, to_pose
from onlooker.sim2real.seeing.sketch import Sketch

_LINE_WIDTH, _TEXT_HEIGHT, _HIDDEN_ALPHA = 0.002, 0.02, 0.4
_UNTURNED = (1, 0, 0, 0)
# So that what a dead node drew does not pass for the present.
_LIFETIME_SECONDS = 1


def to_markers(
    sketch: Sketch, time: float, frame: str = BASE_FRAME, size: float = 1.0
) -> MarkerArray:
    """`size` is a factor on lines and letters, which suit a table."""
    markers = [Marker(header=header(time, frame), action=Marker.DELETEALL)]
    for outline in sketch.outlines:
        red, green, blue = (channel / 255 for channel in ImageColor.getrgb(outline.colour))
        colour = ColorRGBA(r=red, g=green, b=blue, a=_HIDDEN_ALPHA if outline.hidden else 1.0)
        ends = outline.lines.reshape(-1, 3).astype(float)
        above = np.append(ends[:, :2].mean(0), ends[:, 2].max() + size * _TEXT_HEIGHT)
        lines = Marker(
            id=0,
            type=Marker.LINE_LIST,
            pose=to_pose((0, 0, 0), _UNTURNED),
            scale=Vector3(x=size * _LINE_WIDTH),
            points=[Point(x=x, y=y, z=z) for x, y, z in ends.tolist()],
        )
        label = Marker(
            id=1,
            type=Marker.TEXT_VIEW_FACING,
            pose=to_pose(above, _UNTURNED),
            scale=Vector3(z=size * _TEXT_HEIGHT),
            text=outline.label,
        )
        for marker in (lines, label):
            marker.header, marker.ns, marker.color = markers[0].header, outline.name, colour
            marker.lifetime.sec = _LIFETIME_SECONDS
            markers.append(marker)
    return MarkerArray(markers=markers)
