"""Training steps and inference beside the peers, taking turns so that noise reaches all alike."""

import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.cases import COMPARED, WITHOUT_PEER, Case, generated_file, other_shapes
from benchmarks.contenders.protocol import Contender
from benchmarks.tables import show
from tsbench.kernels.linear import linear

OURS = "tsbench"
_SECONDS_A_TURN = 0.3
Times = dict[str, float]


def matrix_rate() -> float:
    """Operations a second in a large float32 product, by the faster of PyTorch's two libraries."""
    a, best = torch.randn(2048, 2048), math.inf
    products: list[Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = [torch.matmul, linear]
    for product in products * 3:
        started = time.perf_counter()
        product(a, a)
        best = min(best, time.perf_counter() - started)
    return 2 * 2048**3 / best


def ready(contenders: dict[str, Contender], case: Case, scratch: Path) -> dict[str, Contender]:
    file = generated_file(scratch, case.rows, case.channels)
    return {name: contender for name, contender in contenders.items() if contender.build(case, file)}


def timed(contenders: dict[str, Contender], case: Case, request: str, rounds: int) -> Times:
    """Seconds a batch: the median of `rounds` turns, after one to warm up."""
    per_batch = case.batch if request == "infer" else 1
    turns = {name: [contender.ask(request, 1) * per_batch] for name, contender in contenders.items()}
    for name, contender in contenders.items():
        if turns[name][0] < _SECONDS_A_TURN:  # the first call says little about a short step
            turns[name] = [contender.ask(request, 2) * per_batch]
    for _ in range(rounds):
        for name, contender in contenders.items():
            count = math.ceil(_SECONDS_A_TURN / turns[name][-1])
            turns[name].append(contender.ask(request, count) * per_batch)
    return {name: statistics.median(seconds[1:]) for name, seconds in turns.items()}


def ratio(times: Times) -> float:
    """Against the faster peer."""
    return min((time for name, time in times.items() if name != OURS), default=math.nan) / times[OURS]


def main_shape(contenders: dict[str, Contender], models: list[str], scratch: Path, rounds: int) -> None:
    rates, training, inference = [], [], []
    for case in (case for case in COMPARED + WITHOUT_PEER if case.model in models):
        present = ready(contenders, case, scratch)
        rates.append(matrix_rate())  # beside each model, since a shared machine's speed drifts
        step, batch = (timed(present, case, request, rounds) for request in ("train", "infer"))
        share = contenders[OURS].ask("flops") / step[OURS] / rates[-1]
        training.append(
            [case.model, *(1000 * step.get(n, math.nan) for n in contenders), f"{share:.0%}", ratio(step)]
        )
        inference.append(
            [case.model, *(case.batch / batch.get(n, math.nan) for n in contenders), ratio(batch)]
        )
    rate = f"{min(rates) / 1e9:.0f} to {max(rates) / 1e9:.0f} GFLOP/s on {torch.get_num_threads()} threads"
    title = f"Training step, ms (matrix rate {rate})"
    show(title, ["model", *contenders, "of matrix rate", "ratio"], training, mean_of_last=True)
    show("Inference, windows a second", ["model", *contenders, "ratio"], inference, mean_of_last=True)


def untuned_shapes(contenders: dict[str, Contender], models: list[str], scratch: Path, rounds: int) -> None:
    rows = [
        [case.model]
        + [
            ratio(timed(ready(contenders, shaped, scratch), shaped, "train", rounds))
            for shaped in other_shapes(case).values()
        ]
        for case in COMPARED
        if case.model in models
    ]
    show("Training step on other shapes, ratio", ["model", *other_shapes(COMPARED[0])], rows)
