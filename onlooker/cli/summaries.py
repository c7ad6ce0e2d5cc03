"""Each command's result, as lines for a person to read."""

from __future__ import annotations

import math
import shlex
from datetime import timedelta
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from collections.abc import Sequence

    from onlooker.policies.evaluation import Evaluation
    from onlooker.policies.grasping.evaluation import MugEvaluation
    from onlooker.policies.motion.errands.evaluation import ErrandEvaluation
    from onlooker.policies.motion.tracking.evaluation import TrackEvaluation
    from onlooker.policies.rates import Rate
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

_MUGS_SHOWN = 10


def training(result: TrainResult) -> list[str]:
    judged_on = ["Judged on unseen synthesised motions."] * hasattr(result, "key_part_error_m")
    return [
        _success(result.success_rate, result.interval, result.episodes),
        *judged_on,
        *_judge(result),
        *_rates(result.judge_checks),
        f"Stages: {result.stages}",
        f"Time: {timedelta(seconds=round(result.seconds))}",
        *([f"Scene: {result.scene}"] if result.scene else []),
        f"Policy: {result.policy}",
        f"Report: {result.report}",
    ]


def _judge(result: object) -> list[str]:
    if getattr(result, "judged_by", None) != "reward":
        return []
    return ["That is the reward's own judgement, in the rebuilt scene: the task has no true test."]


def evaluation(
    result: Evaluation | MugEvaluation | TrackEvaluation | ErrandEvaluation,
) -> list[str]:
    lines = [_success(result.success_rate, result.interval, result.episodes)]
    if hasattr(result, "two_candidates"):
        return lines + _per_errand(cast("ErrandEvaluation", result))
    if hasattr(result, "clips"):
        return lines + _per_clip(cast("TrackEvaluation", result))
    lines += _judge(result) + _rates(result.milestones)
    if hasattr(result, "mugs"):
        lines += _per_mug(cast("MugEvaluation", result))
    return lines


def benchmark(
    result: MugBench | TrackBench | GordonBench | GeneratorBench | SpeedBench,
) -> list[str]:
    if hasattr(result, "timings"):
        return _speed_benchmark(cast("SpeedBench", result))
    if hasattr(result, "table"):
        return [*result.table.splitlines(), result.machine]
    if hasattr(result, "decoders"):
        return [
            *(
                f"{each.name}: {each.success_rate:.1%} of {result.episodes} succeed, and a plan "
                f"takes {each.planning_seconds:.2f} s"
                for each in result.decoders
            ),
            result.machine,
        ]
    if hasattr(result, "pose_error"):
        return _mug_benchmark(cast("MugBench", result))
    return [
        *(
            f"{each.name}: {each.success_rate:.1%} of {result.episodes} succeed, key parts "
            f"{each.key_part_error_m:.3f} m off, after {each.seconds:.0f} s"
            for each in result.variants
        ),
        result.machine,
    ]


def _speed_benchmark(result: SpeedBench) -> list[str]:
    lines = []
    for each in result.timings:
        parts = [f"{each.seconds:.2f} s"]
        parts += [f"{each.cpu_seconds:.2f} s of CPU"] if each.cpu_seconds > 0 else []
        parts += [f"{each.steps:,} steps"] if each.steps else []
        parts += [] if each.success_rate is None else [f"{each.success_rate:.1%} succeed"]
        parts += [] if each.added_mib is None else [f"{each.added_mib:.0f} MiB more"]
        lines.append(f"{each.name}: {', '.join(parts)}")
    if result.ratio > 0:
        by_cpu = f", and {result.cpu_ratio:.2f} by CPU time" if result.cpu_ratio > 0 else ""
        lines.append(
            f"{result.ours:,.0f} {result.unit}, beside {result.baseline:,.0f}: "
            f"{result.ratio:.2f} times as fast{by_cpu}."
        )
    else:
        lines.append(f"There is no ratio of {result.unit}, since a run fell short of that.")
    return [*lines, f"{result.machine}, {_count(result.threads, 'thread')}"]


def _mug_benchmark(result: MugBench) -> list[str]:
    return [
        f"After {result.steps:,} steps, in {result.episodes} episodes, with the mug's frame for:",
        *_rates(result.variants),
        "With both, and a fixed grip or this error added to the frame:",
        *_rates([result.fixed_grip, *result.pose_error]),
        result.machine,
    ]


def play(result: PlayResult) -> list[str]:
    outcome = f"Succeeded in {result.successes} of {_count(result.episodes, 'episode')}."
    return [outcome, f"Video: {result.video}"] if result.video else [outcome]


def record(result: RecordResult) -> list[str]:
    return [f"Recorded {_count(result.episodes, 'episode')}. {result.out} holds {result.total}."]


def marker(result: MarkerResult) -> list[str]:
    return [f"Print {result.out} at 100%. Its black square should be {1000 * result.side:g} mm."]


def imported(result: ImportResult) -> list[str]:
    if any(e.sentence for e in result.episodes):
        aligned = [] if result.offset is None else [result.offset]
        return [
            f"Imported {_count(len(result.episodes), 'clip')}.",
            *(f"  {e.name}: {e.seconds:.1f} s, {e.sentence}" for e in result.episodes),
            *(f"The motion starts at {offset:.2f} s of the video." for offset in aligned),
            *result.warnings,
        ]
    return [
        f"Imported {_count(len(result.episodes), 'episode')}.",
        *(
            f"  {e.name}: {e.source}, {e.frames} frames, {e.seconds:.1f} s, {e.width} x {e.height}"
            + ", with depth" * e.depth
            for e in result.episodes
        ),
    ]


def exported(result: ExportResult) -> list[str]:
    return [
        f"Wrote {_count(result.episodes, 'episode')} and {_count(result.frames, 'frame')}, "
        f"at {result.fps:g} a second, to {result.out}.",
        f"Features: {', '.join(result.features)}",
        *(
            f"{'Left out' if name in result.left_out else 'No success in'} {name}: {why}"
            for name, why in result.failures.items()
        ),
        *result.warnings,
    ]


def detection(result: DetectResult) -> list[str]:
    return [
        f"Made scene graphs of {_count(result.frames, 'frame')}.",
        *(f"  {name}: in {share:.0%} of them" for name, share in result.coverage.items()),
        *(f"Not found in {name}: {', '.join(lost)}" for name, lost in result.not_found.items()),
        *([f"Proposed: {', '.join(result.proposed)}"] if result.proposed else []),
        *(f"Left out for want of a name: --prompt {shlex.quote(p)}" for p in result.unnamed),
        *(f"To repeat: --prompt {shlex.quote(p)}" for p in result.prompts),
        f"Perception is {result.verdict}. Each episode's folder has preview.mp4 and quality.json.",
        *(f"  {name}: {'; '.join(q.faults)}" for name, q in result.quality.items() if q.faults),
    ]


def reward(result: RewardResult) -> list[str]:
    failed = [name for name, check in result.audit["checks"].items() if not check["passed"]]
    verdict = f"FAILED {', '.join(failed)}" if failed else "passed"
    return [
        f"Found {_count(result.stages, 'stage')} in {_count(result.episodes, 'demonstration')}.",
        *(
            f"  {number}. move {stage.mover}"
            + (f", relative to {stage.anchor}" if stage.anchor else "")
            for number, stage in enumerate(result.stage_details, 1)
        ),
        *(["They may be done in any order."] if result.any_order else []),
        *(f"Left out {name}: {why}" for name, why in result.left_out.items()),
        *(f"No stage for {name}: {why}" for name, why in result.audit["ignored_objects"].items()),
        f"Audit: {verdict}. {result.audit['note']}",
        f"Reward: {result.reward}",
        f"Report: {result.report}",
    ]


def score(result: ScoreResult) -> list[str]:
    return [
        f"{'Success' if result.success else 'No success'}: progress ends at "
        f"{result.progress[-1]:.2f}, in stage {result.stage[-1] + 1}.",
        *([f"Why: {result.reason}"] if result.reason else []),
        f"Plot: {result.plot}",
    ]


def segmented(result: SegmentResult) -> list[str]:
    return [
        f"{name}: {_count(len(times) + 1, 'subtask')}"
        + (f", cut at {', '.join(f'{time:.1f}' for time in times)} s" if times else "")
        for name, times in result.boundaries.items()
    ]


def retargeted(result: RetargetResult) -> list[str]:
    lines = [f"Wrote {_count(len(result.motions), 'motion')}."]
    for motion in result.motions:
        lines.append(f"  {motion.out}: {motion.frames} frames, {motion.seconds:.1f} s")
        lines += [f"    {warning}" for warning in motion.warnings]
    return lines


def generated(result: GenerateResult) -> list[str]:
    lines = [f"It sees: {', '.join(thing.name for thing in result.seen) or 'nothing'}."]
    if target := result.target:
        side = "left" if target.y > 0 else "right"
        lines.append(
            f"The {target.name} is {target.x:.2f} m ahead and {abs(target.y):.2f} m to the {side}."
        )
    return [*lines, f"Wrote {result.seconds:.1f} s of motion to {result.out}.", *result.warnings]


def deployment(result: DeployResult) -> list[str]:
    outcome = "No trial was marked."
    if result.success_rate is not None:
        outcome = _success(result.success_rate, result.interval, result.episodes)
    return [outcome, f"Bag, trials and logs: {result.out}"]


def calibration(result: CalibrateResult) -> list[str]:
    return [
        f"Residual: {result.residual_px:.2f} pixels and {1000 * result.residual_m:.1f} mm, "
        f"over {_count(result.views, 'view')}.",
        *(f"Left out view {number}, which disagrees with the rest." for number in result.left_out),
        f"Rig: {result.rig}",
    ]


def replayed(result: ReplayResult) -> list[str]:
    return [
        f"Replayed {result.seconds:.1f} s of the {result.robot}.",
        *(
            f"  {name}: {value:.4g} +/- {result.margins[name]:.2g}, from {result.before[name]:.4g}"
            for name, value in result.fitted.items()
        ),
        *(f"  {name}: these movements do not determine it" for name in result.undetermined),
        *(
            f"Gap in {name}: {gap:.3g} before, and {result.gap_after[name]:.3g} after."
            for name, gap in result.gap_before.items()
        ),
        f"Plot: {result.plot}",
        f"Rig: {result.rig}" if result.rig else "To keep the fitted values, add --rig FILE.",
    ]


def listing(result: Listing) -> list[str]:
    return [
        "Tasks:",
        *(f"  {name:<12} {description}" for name, description in result.tasks.items()),
        f"Bundled policies: {', '.join(result.policies) or 'none'}",
    ]


def diagnosis(result: Diagnosis) -> list[str]:
    lines = [result.machine]
    for check in result.checks:
        lines.append(f"{'yes' if check.ok else 'NO':<4} {check.name}, for {check.needed_for}")
        lines += [f"       {text}" for text in (check.detail, check.remedy) if text]
    return lines


def _per_mug(result: MugEvaluation) -> list[str]:
    worst = sorted(result.mugs, key=lambda mug: mug.success_rate)[:_MUGS_SHOWN]
    return [
        "By pose:",
        *_rates(result.poses),
        f"By mug, the worst {len(worst)} of {len(result.mugs)}:",
        *(f"  {mug.name}: {mug.success_rate:.1%} of {mug.episodes}" for mug in worst),
        f"Left out as beyond the arm's reach: {result.left_out:.1%} of placements.",
        *(f"Refused {_count(count, 'time')}: {why}." for why, count in result.refusals.items()),
        *(f"Skipped: {why}" for why in result.skipped.values()),
    ]


def _per_errand(result: ErrandEvaluation) -> list[str]:
    failures = (f"  {count} where {cause}" for cause, count in result.failures.items())
    return [*_rates([*result.scenes, result.two_candidates]), *failures]


def _per_clip(result: TrackEvaluation) -> list[str]:
    lines = [
        f"Key parts are {result.key_part_error_m:.3f} m off, and links {result.mpjpe_m:.3f} m."
    ]
    for clip in result.clips:
        lines.append(f"  {clip.name}: {clip.success_rate:.0%}, {clip.key_part_error_m:.3f} m")
        lines += [f"    {warning}" for warning in clip.warnings]
    return lines


def _rates(rates: Sequence[Rate]) -> list[str]:
    return [f"  {each.name}: {each.rate:.1%}" for each in rates if not math.isnan(each.rate)]


def _success(rate: float, interval: Sequence[float], episodes: int) -> str:
    low, high = interval
    return (
        f"Success: {rate:.1%} of {_count(episodes, 'episode')} "
        f"(95% interval {low:.1%} to {high:.1%})"
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
