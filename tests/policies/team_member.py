"""What each process of test_team.py's torchrun does. It leaves its findings in a file."""

import io
import os
import signal
import sys
from contextlib import redirect_stderr
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import torch

from onlooker.cli.main import main
from onlooker.graph_reward import probe
from onlooker.policies import team, training
from onlooker.policies.grasping import distilling
from onlooker.policies.grasping import training as grasping
from onlooker.policies.motion.tracking import lessons
from onlooker.policies.motion.tracking import training as tracking
from onlooker.policies.motion.tracking.imagination import Imagination, ImaginationSettings
from onlooker.policies.networks import ActorCritic, seeded
from onlooker.policies.ppo import Observation, Ppo, PpoSettings
from onlooker.policies.soap import Soap
from onlooker.policies.training import Trainer
from tests.policies.test_ppo import Mirror

TRAININGS = {"drawer": "teach", "mug": "train", "track": "train"}
REFUSED = (
    "eval drawer",
    "teach match-regions --out {out}",
    "teach drawer --method task --out {out}",
)
_ports = count(29600)


def updates_from(worlds, device="cpu"):
    """PPO's and SOAP's states after learning from a slice of 32 worlds' fixed data."""
    with seeded(0):
        model, weights = ActorCritic(2, 3, 2, hidden=(8,)).to(device), torch.randn(3, 3)
        drawn = torch.randn(5, 32, 7) + torch.linspace(-2, 2, 32)[:, None]
    features, action, reward, chance = drawn[:, worlds].to(device).split([3, 2, 1, 1], -1)
    head = (torch.arange(32, device=device)[worlds] % 2).expand(5, -1)
    last, counts = Observation(features[4], head[4]), head >= 0
    settings = PpoSettings(updates=2, minibatch=2 * head.shape[1], max_gradient_norm=1e9)
    ppo = Ppo(model, SimpleNamespace(observe=lambda: last), settings, torch.Generator(device))
    rollout = (features, head, action, -chance[..., 0].abs(), reward[..., 0], counts)
    soap = Soap([weights := weights.to(device).requires_grad_()])
    soap.rate = 0.3
    for _ in range(4):
        (paid,) = ppo._replay_improve(*(part[:4] for part in (*rollout, ~counts, ~counts)))
        soap.minimise((features @ weights - reward).square().mean() / 100)
    return [model.state_dict(), ppo.optimizer_state(), paid, soap.state, weights.detach()]


def learn_from_each_other(device):
    """Each process acts for one head only. Returns both heads' answers to 0.5."""
    with seeded(0):
        model = ActorCritic(2, 1, 1, hidden=(32, 32)).to(device)
    generator = torch.Generator(device).manual_seed(team.rank())
    mirror = Mirror(generator)
    mirror.head.fill_(team.rank())
    ppo = Ppo(model, mirror, PpoSettings(updates=6, minibatch=128, discount=0.0), generator)
    for _ in range(20):
        ppo.iterate()
    shown, heads = torch.full((2, 1), 5.5, device=device), torch.arange(2, device=device)
    return model(shown, heads).detach().flatten().tolist()


def shrink_trainings():
    distilling.MUGS, distilling.UPDATES, distilling._MUGS_PER_JOB, grasping._MUGS = 2, 2, 2, 4
    lessons._SYNTHESISED, tracking._WORTH_COMPILING = 2, torch.inf
    settings = ImaginationSettings(2, 2, 12, warm_up_rounds=1, window=2, horizon=3)
    tracking.Imagination = partial(Imagination, settings=settings)
    training.PpoSettings = partial(PpoSettings, rollout_steps=8, updates=2)
    probe.ROUNDS, probe.Probe._correct = (1, 100, 250), nudge_reward


def nudge_reward(self, seed):
    next(self._reward.parameters()).detach().add_(1e-3)
    return 1, 1, 0


def command(line, interrupted_rank=None):
    """Run a command. One process gets Ctrl-C in its second iteration."""
    os.environ["MASTER_PORT"], trainers, iterate = str(next(_ports)), [], Trainer._iterate

    def interrupting(trainer, rate_scale):
        trainers.append(trainer)
        if len(trainers) == 2 and team.rank() == interrupted_rank:
            signal.raise_signal(signal.SIGINT)
        return iterate(trainer, rate_scale)

    Trainer._iterate = interrupting
    with redirect_stderr(io.StringIO()) as said:
        found = {"code": main(line.split()), "said": said.getvalue()}
    Trainer._iterate = iterate
    for trainer in trainers[:1]:
        lesson, optimizer = trainer._lesson, trainer._learner.optimizer_state()
        shared = {name: part for name, part in optimizer.items() if "." in name}
        shared |= {name: part for name, part in lesson.state_dict().items() if "reward." in name}
        found["shared"] = shared | lesson.model.state_dict()
        found["history"] = [entry | {"seconds": 0} for entry in trainer.record.history]
        found["qpos"] = lesson.worlds.physics.qpos.clone()
    return found


def take_part(folder, device):
    # Each command joins a team anew, and so needs a store of its own.
    os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "False"
    os.environ["MASTER_PORT"], rank, written = str(next(_ports)), int(os.environ["RANK"]), []
    with team.joined(device):
        found = {"updates": updates_from(slice(16 * rank, 16 * rank + 16), device)}
        found["answers"] = learn_from_each_other(device)
        if rank:
            team.await_summons()

    def note_writes(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event == "os.mkdir") and str(arguments[0]).startswith(str(folder)):
            written.append(str(arguments[0]))

    sys.addaudithook(note_writes)
    shrink_trainings()
    for task, name in TRAININGS.items():
        line = f"{name} {task} --device {device} --out {folder / task}"
        begin = "--resume" if task == "drawer" else "--num-envs 16"
        found[task] = [command(f"{line} {begin}", 1), command(f"{line} --resume", 0)]
    found["refused"] = [command(line.format(out=folder / "refused")) for line in REFUSED]
    torch.save(found | {"written": list(written)}, folder / f"{rank}.pt")


if __name__ == "__main__":
    take_part(Path(sys.argv[1]), sys.argv[2])
