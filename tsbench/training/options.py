"""The trainer's settings. conf/trainer/default.yaml holds their defaults and meanings."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from tsbench.core.ranges import Count, Positive, PositiveFloat, Rate, Weight

Fraction = Annotated[float, Meta(ge=0, le=1)]
TRACKERS = ("tensorboard", "mlflow", "wandb")  # each has a setting, an extra, and a subfolder of a run


@dataclass(frozen=True)
class TrainerOptions:
    """The checked values of the `trainer.` settings."""

    max_epochs: Count
    max_steps: Count | None
    patience: Positive
    batch_size: Positive
    accumulate: Positive
    drop_last: bool
    optimizer: Literal["adam", "adamw"]
    lr: PositiveFloat
    beta1: Rate
    weight_decay: Weight
    clip: PositiveFloat | None
    lambda_clip: PositiveFloat | None
    ema: Rate | None
    warmup_epochs: Weight
    warmup_from: Fraction
    warmup_shape: Literal["linear", "flat"]
    schedule: Literal[
        "cosine", "cosine_by_epoch", "restarts", "halving", "exponential", "one_cycle", "constant"
    ]
    restart_epochs: Positive
    restart_growth: Positive
    hold_epochs: Count
    decay: Fraction
    peak_at: Rate
    loss: str
    frequency_loss: Fraction
    horizon_decay: Weight
    device: Annotated[str, Meta(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]
    precision: Literal["auto", "fp32", "tf32", "bf16", "fp16"]
    execution: Literal["eager", "compiled", "captured"]
    checkpoint_seconds: Weight
    tensorboard: bool
    monitor: str = "mse"  # a user's trainer file need not build on the default one
    epoch_steps: Positive | None = None
    mlflow: bool = False
    wandb: bool = False

    @property
    def trackers(self) -> list[str]:
        return [name for name in TRACKERS if getattr(self, name)]
