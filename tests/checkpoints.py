"""Tiny pretrained checkpoints with random weights, saved as their libraries save them."""

import pytest
import torch

LEVELS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
STEPS = 16  # that each forecasts in one pass
_T5 = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
_CHRONOS = {"context_length": 256, "input_patch_size": 4, "input_patch_stride": 4, "quantiles": LEVELS}
_CHRONOS |= {"use_reg_token": True}


def _bolt():
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    own = {"chronos_config": _CHRONOS | {"prediction_length": STEPS}, "decoder_start_token_id": 0}
    return ChronosBoltModelForForecasting(
        T5Config(**_T5, **own, chronos_pipeline_class="ChronosBoltPipeline")
    )


def _chronos2():
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

    own = _CHRONOS | {"output_patch_size": 4, "max_output_patches": STEPS // 4, "use_arcsinh": True}
    config = Chronos2CoreConfig(**_T5, chronos_config=own, chronos_pipeline_class="Chronos2Pipeline")
    return Chronos2Model(config)


def _timesfm():
    from transformers import TimesFm2_5Config, TimesFm2_5ModelForPrediction

    sizes = {"hidden_size": 8, "intermediate_size": 8, "head_dim": 4, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 2, "patch_length": 4, "context_length": 256}
    output = {"horizon_length": STEPS, "output_quantile_len": STEPS, "quantiles": LEVELS}
    return TimesFm2_5ModelForPrediction(TimesFm2_5Config(**sizes, **output))


MODEL_OF = {"bolt": "chronos", "chronos2": "chronos", "timesfm": "timesfm"}


def saved(kind, tmp_path_factory):
    """The folder of a checkpoint, which is made once."""
    pytest.importorskip("transformers" if kind == "timesfm" else "chronos")
    folder = tmp_path_factory.getbasetemp() / f"checkpoint-{kind}"
    if not folder.exists():
        torch.manual_seed(0)
        network = {"bolt": _bolt, "chronos2": _chronos2, "timesfm": _timesfm}[kind]()
        for parameter in network.parameters():  # some start too small for any input to matter
            if parameter.dim() > 1:
                torch.nn.init.normal_(parameter, std=0.25)
        network.save_pretrained(folder)
    return str(folder)
