"""What a forecast costs: its time and its floating-point operations. Either is None if it cannot be known."""

import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tsbench.core.batch import Batch
from tsbench.training.device import own_random_state

_MAX_PASSES = 9
_ENOUGH_SECONDS = 0.03  # no further pass is timed after this long
_COMPOSITE = torch.DispatchKey.CompositeImplicitAutograd  # operations such as einsum, made of simpler ones


def inference_ms(model: nn.Module, batch: Batch) -> float | None:
    """Milliseconds a window: the median of a few passes over `batch`. The model must be warm already."""
    device, seconds = batch.history.device, list[float]()
    with _harmless():
        while len(seconds) < _MAX_PASSES and sum(seconds) < _ENOUGH_SECONDS:
            _wait_for(device)
            started = time.perf_counter()
            model(batch)
            _wait_for(device)
            seconds.append(time.perf_counter() - started)
        return 1000 * statistics.median(seconds) / len(batch.history)
    return None


def flops(model: nn.Module, batch: Batch) -> int | None:
    """Of the matrix products, convolutions and attention that one more window adds to a forward pass.

    Work on the weights alone, such as folding two maps into one, is done once for any number of windows.
    """

    def count(windows: int) -> int:
        copies = batch.map(lambda part: part[:1].repeat_interleave(windows, dim=0))
        with _uncompiled(), _InsideTorch(), _FlopCounter() as counter:
            model(copies)
        return counter.total

    with _harmless():
        return count(2) - count(1)
    return None


@contextmanager
def _harmless() -> Iterator[None]:
    """A measurement draws no random number of the run's, and its failure is not the run's."""
    with own_random_state(), torch.inference_mode(), suppress(Exception):
        yield


def _uncompiled() -> AbstractContextManager[object]:
    """Compiled code hides its operations. A model that has some has imported the compiler."""
    return torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()


def _wait_for(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


class _InsideTorch(TorchFunctionMode):
    """Stops a model that goes on to compute in NumPy, where nothing is counted.

    Under such a mode, torch's own Transformer layers also leave their fused path, which has no formula.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.numpy, Tensor.__array__) and args[0].is_floating_point():
            raise NotImplementedError("The model computes outside torch.")
        return func(*args, **(kwargs or {}))


class _FlopCounter(TorchDispatchMode):
    """Adds up the formulas of torch's counter, which itself takes seconds to import the compiler."""

    def __init__(self) -> None:
        from torch.utils.flop_counter import flop_registry

        super().__init__()
        self.total = 0
        self.formulas = {str(operator): formula for operator, formula in flop_registry.items()} | _MISSING

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping the compiler is what imports it

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if formula := self.formulas.get(str(func.overloadpacket)):
            output = func(*args, **kwargs)
            self.total += formula(*args, **kwargs, out_val=output)
            return output
        if not torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE):
            return func(*args, **kwargs)
        with self:  # `func.decompose` would import SymPy, which takes half a second
            return func._op_dk(_COMPOSITE, *args, **kwargs)


def _linear(x: Tensor, weight: Tensor, *_: Any, **__: Any) -> int:
    return 2 * x.numel() * len(weight)


def _attention(q: Tensor, k: Tensor, v: Tensor, *_: Any, out_val: Tensor, **__: Any) -> int:
    queries, keys = math.prod(out_val.shape[:-1]), k.shape[-2]
    return 2 * queries * keys * (q.shape[-1] + v.shape[-1])


def _recurrence(x: Tensor, *arguments: Any, **_: Any) -> int:
    """Every step meets each weight matrix once. The weights are the last list of tensors."""
    weights = [argument for argument in arguments if isinstance(argument, list)][-1]
    return 2 * math.prod(x.shape[:-1]) * sum(weight.numel() for weight in weights if weight.dim() == 2)


# Torch has no formula for these, or none for the kernel that they use on a CPU.
_MISSING: dict[str, Callable[..., int]] = {
    "mkldnn._linear_pointwise": _linear,
    "aten.scaled_dot_product_attention": _attention,
    **dict.fromkeys(("aten.lstm", "aten.gru", "aten.rnn_tanh", "aten.rnn_relu"), _recurrence),
}
