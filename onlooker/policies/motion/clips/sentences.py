"""Timed sentences, from a table or from subtitles."""

import html
import re
from pathlib import Path
from typing import NamedTuple

from onlooker.core.errors import OnlookerError
from onlooker.perception import video
from onlooker.policies.motion.clips.clip import MIN_SECONDS
from onlooker.policies.motion.clips.tables import (
    SENTENCE_HEADINGS,
    Row,
    checked_sentence,
    read_lines,
    read_table,
)
from onlooker.policies.motion.human.body import Human

# Seconds by which a sentence may begin before the motion, and outlast either recording.
_EARLY, _LATE = 0.1, 0.5
_SECONDS = "(time)?(in)?(s|secs?|seconds|(hh?)?mm?ss)?"
_HEADINGS = {
    "start": f"t?(start|begin|from|onset){_SECONDS}",
    "end": f"t?(end|stop|to|finish){_SECONDS}",
    "sentence": SENTENCE_HEADINGS,
}
_NUMBER = r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?"
_TIME = re.compile(rf"(?:(?:(\d{{1,3}}):)?(\d{{1,3}}):)?({_NUMBER}) ?(?:s|sec)?")
_CUE = re.compile(r"\s*(\S+)\s*-->\s*(\S+)")
_MARKUP = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")


class Span(NamedTuple):
    start: float
    end: float
    sentence: str
    place: str


def read_spans(path: Path) -> list[Span]:
    """In the order of their starts. They may overlap, as when one action has several wordings."""
    if path.suffix.lower() in (".srt", ".vtt"):
        rows = _cues(path)
    else:
        rows = read_table(path, _HEADINGS, tuple(_HEADINGS), _begins_with_times)
    spans = sorted({span[:3]: span for span in map(_span, rows)}.values())
    if late := next((span for span in spans if span.end > video.MAX_SECONDS), None):
        raise OnlookerError(
            f"{late.place} ends at {late.end:g} s, and a video may last {video.MAX_SECONDS} s. "
            "Give times in seconds since the video's first frame."
        )
    return spans


def check_spans(spans: list[Span], video_seconds: float, human: Human, offset: float) -> None:
    """Each must lie where there is both video and motion."""
    first, last = max(offset, 0), min(offset + human.seconds, video_seconds)
    for start, end, _, place in spans:
        shared = min(end, last + 0.05) - max(start, first - 0.05)
        if start < first - _EARLY or end > last + _LATE or shared < MIN_SECONDS - 1e-9:
            raise OnlookerError(
                f"{place} runs from {start:g} to {end:g} s, which is not all both filmed and "
                f"captured: the video lasts {video_seconds:.1f} s, and the motion runs from "
                f"{offset:.1f} to {offset + human.seconds:.1f} s of it, at {human.fps:.6g} frames "
                "a second. Give times on the video's clock, or mend --offset or --fps."
            )


def _begins_with_times(cells: list[str]) -> bool:
    return all(map(_TIME.fullmatch, cells[:2]))


def _span(row: Row) -> Span:
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if end - start < MIN_SECONDS - 1e-9:
        raise OnlookerError(
            f"{row.place} runs from {start:g} to {end:g} s, and a clip must last at least "
            f"{MIN_SECONDS} s. Mend its times, or remove it."
        )
    return Span(start, end, checked_sentence(row), row.place)


def _seconds(row: Row, column: str) -> float:
    if not (found := _TIME.fullmatch(row.cells[column])):
        raise OnlookerError(
            f"{row.place} has the {column} {row.cells[column][:40]!r}. Give the time since the "
            "video's first frame, as seconds (62.5) or as minutes and seconds (1:02.5)."
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _cues(path: Path) -> list[Row]:
    """SubRip and WebVTT both put a line of times above the text, and a blank line under it."""
    lines, rows = [line.strip() for line in read_lines(path)] + [""], []
    timed = [number for number, line in enumerate(lines) if "-->" in line]
    for number, following in zip(timed, [*timed[1:], len(lines)], strict=False):
        text = lines[number + 1 : following]
        if "" in text:
            text = text[: text.index("")]
        elif text and text[-1].isdigit():  # The next cue's number.
            text.pop()
        start, end = found.groups() if (found := _CUE.match(lines[number])) else ("", "")
        sentence = " ".join(html.unescape(_MARKUP.sub("", " ".join(text))).split())
        cells = {"start": start, "end": end, "sentence": sentence}
        rows.append(Row(f"{path}, line {number + 1},", cells))
    if not rows:
        raise OnlookerError(
            f"{path} has no subtitles. Each needs a line such as 00:00:01,000 --> 00:00:04,000."
        )
    return rows
