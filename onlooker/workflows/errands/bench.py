"""`bench generator`: the small decoder beside the vision-language model, at equal time."""

from dataclasses import dataclass
from pathlib import Path

from onlooker.core.errands import ALL_ERRANDS, ERRANDS
from onlooker.core.progress import Progress, prefixed
from onlooker.perception.smolvlm import DEFAULT_NAMER
from onlooker.policies.library import GENERATOR_FILE, find_generator, find_policy
from onlooker.policies.motion.errands.evaluation import evaluate_errands
from onlooker.policies.motion.generation.fitting import Job
from onlooker.policies.motion.generation.generator import Generator
from onlooker.policies.motion.generation.training import with_new_decoder
from onlooker.workflows.doctor import describe_machine
from onlooker.workflows.run_folder import BENCH_JSON, open_run, write_result
from onlooker.workflows.training_result import check_budget

GENERATOR, _MINUTES = "generator", 15.0
_DECODERS = {"small decoder": None, "SmolVLM": DEFAULT_NAMER}


@dataclass(frozen=True)
class Contender:
    name: str
    success_rate: float
    interval: tuple[float, float]
    planning_seconds: float
    failures: dict[str, int]


@dataclass(frozen=True)
class GeneratorBench:
    ours: float
    baseline: float
    ratio: float | None
    unit: str
    machine: str
    episodes: int
    decoders: list[Contender]


def bench_generator(
    out: Path | None,
    minutes: float | None,
    episodes: int,
    seed: int,
    device: str,
    resume: bool,
    progress: Progress,
) -> GeneratorBench:
    """Both get the same takes, and the bundled tokeniser, eyes, words and tracker."""
    check_budget(minutes, episodes)
    with open_run(f"bench-{GENERATOR}", out, resume, seed, device, None) as (run, config):
        bundled, contenders = Generator.load(find_generator(ALL_ERRANDS)), []
        for name, model in _DECODERS.items():
            path = run / f"{name.replace(' ', '-')}-{GENERATOR_FILE}"
            told = prefixed(progress, name)
            checkpoint, seconds = run / "parts" / path.name, 60 * (minutes or _MINUTES)
            job = Job("decoder", checkpoint, seconds, config.seed, config.device, told)
            if not path.exists():
                with_new_decoder(bundled, job, model).save(path)
            skills, policy = ERRANDS[ALL_ERRANDS], find_policy(ALL_ERRANDS)
            found = evaluate_errands(policy, path, skills, episodes, config.seed, progress=told)
            figures = found.success_rate, found.interval, found.planning_seconds, found.failures
            contenders.append(Contender(name, *figures))
        ours, baseline = (each.success_rate for each in contenders)
        ratio = ours / baseline if baseline else None
        result = GeneratorBench(
            ours, baseline, ratio, "success rate", describe_machine(), episodes, contenders
        )
        write_result(run / BENCH_JSON, result)
    return result
