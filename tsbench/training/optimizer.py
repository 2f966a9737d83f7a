"""Fused Adam and AdamW, and a moving average of the weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from tsbench.training.options import TrainerOptions


class FusedAdam:
    """Holds the state for PyTorch's functional Adam.

    `torch.optim.Adam` computes the same, but constructing one imports the compiler, which takes longer
    than training a small model.
    """

    # What torch.amp.GradScaler needs to skip an overflowed step without waiting for the device.
    _step_supports_amp_scaling = True

    def __init__(self, parameters: list[nn.Parameter], options: TrainerOptions) -> None:
        self.parameters, self.options = parameters, options
        self.param_groups = [{"params": parameters}]
        self.first = [torch.zeros_like(p) for p in parameters]
        self.second = [torch.zeros_like(p) for p in parameters]
        self.steps = [torch.zeros((), device=p.device) for p in parameters]

    @property
    def state(self) -> list[Tensor]:
        return [*self.first, *self.second, *self.steps]

    @torch.no_grad()
    def step(self, lr: float, beta1: float) -> None:
        rows = zip(self.parameters, self.first, self.second, self.steps, strict=True)
        reached = [(p, p.grad, *state) for p, *state in rows if p.grad is not None]
        parameters, gradients, first, second, steps = map(list, zip(*reached, strict=True))
        adam(
            parameters,
            gradients,
            first,
            second,
            [],
            steps,
            fused=parameters[0].device.type != "meta",
            grad_scale=getattr(self, "grad_scale", None),
            found_inf=getattr(self, "found_inf", None),
            decoupled_weight_decay=self.options.optimizer == "adamw",
            amsgrad=False,
            beta1=beta1,
            beta2=0.999,
            lr=lr,
            weight_decay=self.options.weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None


class WeightAverage:
    def __init__(self, parameters: list[nn.Parameter], decay: float | None) -> None:
        self.parameters: list[Tensor] = [] if decay is None else list(parameters)
        self.decay = decay
        self.state = copy_of(self.parameters)

    @torch.no_grad()
    def update(self, step: int) -> None:
        if self.decay is not None:
            # A shorter memory at first keeps the initial weights from lingering.
            torch._foreach_lerp_(self.state, self.parameters, 1 - min(self.decay, step / (step + 9)))

    @contextmanager
    def applied(self) -> Iterator[None]:
        current = copy_of(self.parameters)
        overwrite(self.parameters, self.state)
        yield
        overwrite(self.parameters, current)


def copy_of(tensors: list[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]


@torch.no_grad()
def overwrite(tensors: list[Tensor], values: list[Tensor]) -> None:
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)
