"""Each model against tensors computed with its authors' code; the JSON files name the commits."""

import json
import re
from pathlib import Path

import pytest
import torch
from building import config
from replaying import take_gpu_paths
from safetensors.torch import load_file

from tsbench.attention.legendre import legendre_filters
from tsbench.attention.probsparse import ProbSparseAttention
from tsbench.models.contract import Batch, Shape
from tsbench.runs.build import build_model

GOLDEN = Path(__file__).parents[1] / "golden"
CASES = sorted(path.stem for path in GOLDEN.glob("*.safetensors"))
TASK = ("lookback", "horizon", "channels", "calendar_features")
OF_ATTENTION = (
    "factor",
    "modes",
    "order",
    "self_groups",
    "self_modes",
    "skip_levels",
    "cross_groups",
    "projector_hidden",
)

# From the golden files' names to ours, by the models that need each.
RENAMES = [
    ("informer", r"^encoder\.(\d)", lambda m: f"encoder.{2 * int(m[1])}"),
    ("informer", r"^distil\.(\d)", lambda m: f"encoder.{2 * int(m[1]) + 1}"),
    ("wdformer", r"\.norm_([qkv])", r".attn.norm_\1"),
    ("fedformer", r"^enc_block", "encoder.0.attn.block"),
    ("fedformer", r"^dec_block", "decoder.0.self_attn.block"),
    ("fedformer", r"^cross_block", "decoder.0.cross_attn.block"),
    ("fedformer", r"block\.(real|imag)", r"block.weights.\1"),
    ("autoformer|fedformer", r"^decoder\.norm", "decoder_norm"),
    ("(?!patchtst|crossformer|tide)", r"^encoder\.(\d)", r"encoder.layers.\1"),
    ("transformer|informer|nonstationary", r"^decoder\.(\d)", r"decoder.layers.\1"),
    ("", r"^(?!tau|delta|revin)", "model."),
    ("duet|rlinear|timemixer", r"^revin", "norm"),
    ("", r"^(tau|delta)", r"projectors.\1"),
]
# These cancel in the reference, so our models do without them.
CANCELLING = {"autoformer": r"attn\.q\.bias|coder.norm\.bias", "fedformer": r"coder.norm\.bias"}


def our_name(case, name):
    for models, pattern, replacement in RENAMES:
        if re.match(models, case):
            name = re.sub(pattern, replacement, name)
    return name


def our_layout(case, name, tensor):
    if name.endswith((".real", ".imag")):  # from [groups, out, in, bins]
        return (tensor if tensor.ndim == 4 else tensor[None]).permute(3, 0, 2, 1)
    if case in ("patchtst", "timexer") and name == "head.weight":  # from feature-major to patch-major
        return tensor.unflatten(1, (16, -1)).mT.flatten(1)
    return tensor


def load_case(case):
    about, tensors = (
        json.loads((GOLDEN / f"{case}.json").read_text()),
        load_file(GOLDEN / f"{case}.safetensors"),
    )
    sizes = about["config"]
    settings = {
        f"{'attention' if k in OF_ATTENTION else 'model'}.{k}": v for k, v in sizes.items() if k not in TASK
    }
    shape = Shape(*(sizes.get(key, 0) for key in TASK))
    model = build_model(config(model=about["model"].removesuffix("_fourier"), **settings), shape)
    ours, filled = model.state_dict(), set()
    for key, tensor in tensors.items():
        kind, _, name = key.partition(".")
        if kind in ("param", "draw") and not re.search(CANCELLING.get(case.partition("_")[0], "^$"), name):
            ours[our_name(case, name)].copy_(our_layout(case, name, tensor))
            filled.add(ours[our_name(case, name)].data_ptr())
    assert [n for n, t in ours.items() if t.data_ptr() not in filled and "num_batches" not in n] == []
    for part in model.modules():
        if isinstance(part, ProbSparseAttention):
            part.sample_keys = lambda part=part: part.key_samples
    for key in (key for key in tensors if key.startswith("noise.")):
        model.model.get_submodule(key.removeprefix("noise.")).noise = lambda like, key=key: tensors[key]
    x = tensors["input.x"]
    past = tensors.get("input.x_calendar", x[..., :0])
    future = tensors.get("input.y_calendar", tensors["input.y"][..., :0])[:, -shape.horizon :]
    origin = tensors.get("input.origin", torch.zeros(len(x), dtype=torch.long))
    return model, Batch(x, past, future, origin), tensors, about


@pytest.fixture(params=["as shipped", "long-sequence paths", "large-matrix paths", "oneDNN", "GPU paths"])
def code_path(request, monkeypatch):
    """The golden cases are small, so the paths that large inputs take are forced in turn."""
    if request.param == "long-sequence paths":
        for module in ("attention.autocorrelation", "attention.probsparse"):
            monkeypatch.setattr(f"tsbench.{module}._DENSE_UP_TO", 0)
        monkeypatch.setattr("tsbench.attention.full._UNFUSED_ON_CPU_UP_TO", 0)
    elif request.param == "large-matrix paths":
        monkeypatch.setattr("tsbench.attention.autocorrelation._is_short", lambda x: True)
    elif request.param == "GPU paths":
        take_gpu_paths(monkeypatch)
    elif request.param == "oneDNN":
        products = request.getfixturevalue("onednn_products")
        monkeypatch.setattr("tsbench.kernels.linear._MIN_MULTIPLICATIONS", 1)
        monkeypatch.setattr("tsbench.kernels.linear._MIN_WEIGHTS_TO_TRANSPOSE", 0)
    yield
    if request.param == "oneDNN":
        assert products


@pytest.mark.parametrize("case", CASES)
def test_output_and_gradient_equal_the_reference(case, code_path):
    model, batch, tensors, about = load_case(case)

    def same(actual, key):
        torch.testing.assert_close(actual, tensors[f"expect.{key}"], atol=1e-4, rtol=0)

    with torch.no_grad():
        same(model.eval()(batch), "eval")
    forecast, terms, _ = model.train().forecast(batch)
    same(forecast, "train")
    error = forecast - tensors["input.y"]
    loss = (
        error.square().mean()
        + sum(terms.values())
        + sum(model.loss_terms(forecast, tensors["input.y"]).values())
    )
    same(loss[None], "loss")
    loss.backward()
    same(model.get_parameter(our_name(case, about["gradient_of"])).grad, "grad")


def test_legendre_filters_equal_the_reference_and_stay_orthogonal_at_order_8():
    tensors = load_file(GOLDEN / "fedformer_wavelet.safetensors")
    expected = torch.cat([tensors["expect.lowpass"], tensors["expect.highpass"]])
    torch.testing.assert_close(torch.tensor(legendre_filters(3)).float(), expected, atol=1e-5, rtol=0)
    filters = torch.tensor(legendre_filters(8))
    torch.testing.assert_close(filters @ filters.T, torch.eye(16).double())
