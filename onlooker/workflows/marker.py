"""`marker`: the page to print, from which `import` and `record` find a camera's pose."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path, check_new_file
from onlooker.core.rig_file import plausible_range
from onlooker.perception.marker import CELLS, marker_picture

_CELL = 200
_METRES_PER_INCH = 0.0254
# In cells. At a side of 0.15 m this fits A4 and US Letter.
_PAGE, _MARGIN = (8, 10), 1


@dataclass(frozen=True)
class MarkerResult:
    out: Path
    side: float


def write_marker(out: Path, side: float = 0.15) -> MarkerResult:
    """A PDF whose black square is `side` metres across, when printed at its actual size."""
    low, high = plausible_range("marker", "side")
    if not low <= side <= high:
        raise OnlookerError(f"--side is {side}. Give it in metres, from {low:g} to {high:g}.")
    check_new_file(out, "--out", ".pdf")
    with atomic_path(out) as temporary:
        marker_page(side).save(temporary, resolution=CELLS * _CELL * _METRES_PER_INCH / side)
    return MarkerResult(out, side)


def marker_page(side: float) -> Image.Image:
    page = Image.new("1", (_PAGE[0] * _CELL, _PAGE[1] * _CELL), 1)
    left, right = _MARGIN * _CELL, (_MARGIN + CELLS) * _CELL
    page.paste(Image.fromarray(marker_picture(_CELL)), (left, left))
    pen, level, head = ImageDraw.Draw(page), right + _CELL, _CELL // 5
    pen.line([(left, level), (right - head, level)], 0, width=head // 4)
    pen.polygon(
        [(right, level), (right - 2 * head, level - head), (right - 2 * head, level + head)], 0
    )
    lines = (
        f"Print at 100%. The black square's side is {1000 * side:g} mm.",
        "Lay it flat, with the arrow along the robot's x axis.",
        f"In the rig file: [marker] side = {side:g}, position = [x, y]",
    )
    font = ImageFont.load_default(_CELL // 4)
    pen.multiline_text((left, level + 2 * head), "\n".join(lines), 0, font, spacing=head // 2)
    return page
