"""A swapped model beside its unswapped twin."""

import copy
import io
import pickle

import pytest

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from torch import nn  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.nn.utils import parametrizations, prune  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

from tilekit import _packed_copy  # noqa: E402
from tilekit.torch import Linear, swap_linear  # noqa: E402


class Doubling(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.tied = nn.Linear(16, 16), nn.Linear(16, 16, bias=False)
        self.again, self.tied.weight = self.first, self.first.weight
        self.subclass = Doubling(16, 16)
        self.parametrized = parametrizations.weight_norm(nn.Linear(16, 16))
        self.encoder = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True)

    def forward(self, x):
        for layer in (self.first, self.tied, self.again, self.subclass, self.parametrized, self.encoder):
            x = layer(x)
        return x


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(2, 5, 16)


@pytest.fixture
def packings(monkeypatch):
    """Grows by one each time that a weight is packed."""
    calls, pack = [], _packed_copy.pack
    monkeypatch.setattr(_packed_copy, "pack", lambda *arguments: calls.append(1) or pack(*arguments))
    return calls


def twins(model, dtype=None):
    return model, swap_linear(copy.deepcopy(model), dtype)


@pytest.mark.parametrize(("dtype", "error"), [(None, 2e-6), (torch.bfloat16, 1e-2), ("int8", 3e-2)])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_outputs_agree_and_each_layer_packs_once(x, packings, dtype, error, mode):
    with mode():
        plain, swapped = twins(Model(), dtype)
        for _ in range(3):
            assert error / 1000 < (swapped(x) - plain(x)).norm() / plain(x).norm() < error
    assert len(packings) == 4


def test_the_models_structure_stays(x):
    model = Model().eval()
    modules, parameters, state = (
        list(model.modules()),
        list(model.parameters()),
        copy.deepcopy(model.state_dict()),
    )
    model.first.register_forward_hook(lambda module, inputs, output: output + 1)
    with torch.no_grad():
        expected = model(x)
        assert_close(swap_linear(model)(x), expected)
    names = [name for name, module in model.named_modules() if type(module) is Linear]
    assert names == ["first", "tied", "encoder.linear1", "encoder.linear2"]
    assert list(map(id, [*model.modules(), *model.parameters()])) == list(map(id, modules + parameters))
    assert_close(model.state_dict(), state, rtol=0, atol=0)


def step(layer, **options):
    layer.weight.grad = torch.ones_like(layer.weight)
    torch.optim.SGD([layer.weight], lr=0.1, **options).step()


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "one element of .data": lambda layer: layer.weight.data[3, 7:8].fill_(5),
    "through NumPy": lambda layer: layer.weight.detach().numpy().fill(0.25),
    "new .data": lambda layer: setattr(layer.weight, "data", layer.weight.data * 2),
    "transposed .data": lambda layer: setattr(layer.weight, "data", layer.weight.data.T),
    "new parameter": lambda layer: setattr(layer, "weight", nn.Parameter(layer.weight * 2)),
    "bias": lambda layer: layer.bias.data.add_(1),
    "state dict": lambda layer: layer.load_state_dict({k: v * 2 for k, v in layer.state_dict().items()}),
    "optimizer": step,
    "fused optimizer": lambda layer: step(layer, fused=True),
    "pruning": lambda layer: prune.l1_unstructured(layer, "weight", 0.3),
    "shared memory": lambda layer: layer.share_memory().weight.data.add_(1),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@torch.no_grad()
def test_packed_weights_are_never_stale(x, change):
    first, tied = nn.Linear(16, 16), nn.Linear(16, 16)
    tied.weight = first.weight
    plain, swapped = twins(nn.Sequential(first, tied))
    swapped(x)
    for _ in range(2):
        change(plain[0])
        change(swapped[0])
        assert_close(swapped(x), plain(x))


@torch.no_grad()
def test_copies_are_swapped_and_independent(x, packings):
    original = swap_linear(nn.Linear(16, 8), "int8")
    expected, file = original(x), io.BytesIO()
    torch.save(original, file)
    file.seek(0)
    copies = (
        copy.deepcopy(original),
        pickle.loads(pickle.dumps(original)),
        torch.load(file, weights_only=False),
    )
    original.weight.zero_()
    for duplicate in copies * 2:
        assert torch.equal(duplicate(x), expected)
    assert len(packings) == 4


@torch.no_grad()
def test_a_mapped_checkpoint_is_packed_once(x, packings, tmp_path):
    plain, swapped = nn.Linear(16, 8), Linear(16, 8)
    torch.save(plain.state_dict(), tmp_path / "weights.pt")
    swapped.load_state_dict(torch.load(tmp_path / "weights.pt", mmap=True), assign=True)
    for _ in range(2):
        assert_close(swapped(x), plain(x))
    assert len(packings) == 1


def test_gradients_are_pytorchs_or_an_error(x):
    gradients = []
    for model in twins(nn.Sequential(nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, 3), nn.ReLU(inplace=True))):
        inputs = [x.clone().requires_grad_(), *model.parameters()]
        first = torch.autograd.grad(model(inputs[0]).square().sum(), inputs, create_graph=True)
        gradients.append([*first, *torch.autograd.grad(first[0].square().sum(), inputs)])
    assert_close(*gradients)
    with pytest.raises(RuntimeError, match="rounded to int8 has no gradient"):
        Linear(16, 8, packed_dtype="int8")(x).sum().backward()


def count_operations(model, x):
    with FlopCounterMode(display=False) as counter:
        model(x)
    return counter.get_total_flops()


def infer_shape(model, x):
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        return model(x).shape


def add_one_bias(model, x):
    model[0].bias = nn.Parameter(torch.ones(1))
    return model(x)


USES = {
    "nine axes": lambda model, x: model(x[(None,) * 6]),
    "a negated view": lambda model, x: model(torch.complex(x, x).conj().imag),
    "one bias for all": add_one_bias,
    "counting": count_operations,
    "fake tensors": infer_shape,
    "make_fx": lambda model, x: make_fx(model)(-x)(x),
    "a vector": lambda model, x: model(x[0, 0]),
    "no rows": lambda model, x: model(x[:, :0]),
    "float64": lambda model, x: model.double()(x.double()),
    "bfloat16": lambda model, x: model.bfloat16()(x.bfloat16()),
    "autocast": lambda model, x: torch.autocast("cpu")(model)(x),
    "vmap": lambda model, x: torch.vmap(model)(x),
    "trace": lambda model, x: torch.jit.trace(model, -x)(x),
    "script": lambda model, x: torch.jit.script(model)(x),
    "fx": lambda model, x: torch.fx.symbolic_trace(model)(x),
    "compile": lambda model, x: torch.compile(model, backend="eager", fullgraph=True)(x),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_other_uses_of_a_model_still_work(x, use):
    plain, swapped = twins(nn.Sequential(nn.Linear(16, 8)))
    swapped(x)
    assert_close(use(swapped, x), use(plain, x))


def test_a_bad_shape_is_pytorchs_error(x):
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        Linear(15, 8)(x)


def test_a_bad_dtype_changes_nothing():
    layer = nn.Linear(2, 2)
    with pytest.raises(ValueError, match="not as float16"):
        swap_linear(layer, torch.float16)
    assert type(layer) is nn.Linear
