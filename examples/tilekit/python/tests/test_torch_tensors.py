"""PyTorch's tensors as the arguments, and its operators as the oracle."""

import itertools
import math
import warnings

import numpy as np
import pytest

import tilekit

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional

from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def assert_same(name, *arguments, **options):
    """tilekit's function gives what PyTorch's of that name gives in float64."""
    widened = [a.double() if torch.is_tensor(a) and a.is_floating_point() else a for a in arguments]
    expected = getattr(F, name)(*widened, **options).to(arguments[0].dtype)
    actual = getattr(tilekit, name)(*arguments, **options)
    torch.testing.assert_close(actual, expected, equal_nan=True)
    return actual


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_operators_take_the_arguments_and_defaults_of_pytorch(dtype):
    x = torch.randn(2, 6, 9, 20, dtype=dtype)
    channel, row = torch.rand(4, 6, dtype=dtype), torch.randn(3, 20, dtype=dtype)
    assert_same("linear", x, row, row[0, :3])
    assert_same("softmax", x, dim=1)
    assert_same("layer_norm", x / 300, (9, 20))
    assert_same("layer_norm", x.transpose(0, 2), (20,), row[0], row[1], 0.1)
    assert_same("rms_norm", x, [20], row[0], 0.1)
    torch.testing.assert_close(tilekit.rms_norm(x / 3000, [20]), F.rms_norm(x / 3000, [20]))
    for layout in (torch.contiguous_format, torch.channels_last):
        images = x.contiguous(memory_format=layout)
        results = (
            assert_same("batch_norm", images, *channel),
            assert_same("max_pool2d", images, 2),
            assert_same("avg_pool2d", images, (3, 2)),
        )
        assert all(result.is_contiguous(memory_format=layout) for result in results)


def test_pooling_has_the_edges_of_pytorch():
    for width, size, stride, padding, ceil in itertools.product(
        (1, 2, 5, 22), (1, 2, 3), (1, 2, 4), (0, 1), (False, True)
    ):
        x, window = torch.randn(2, 7, width), ((3, size), (2, stride), (1, padding))
        calls = [("max_pool2d", dilation, ceil) for dilation in (1, 2)]
        calls += [("avg_pool2d", ceil, *divisor) for divisor in ((True,), (False,), (True, 5))]
        for name, *more in calls:
            try:
                getattr(F, name)(x, *window, *more)
            except RuntimeError:
                with pytest.raises(ValueError, match=r"padding|does not fit"):
                    getattr(tilekit, name)(x, *window, *more)
            else:
                assert_same(name, x, *window, *more)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("queries", "keys"), [(1, 300), (130, 130), (40, 200), (200, 40), (0, 5), (5, 0)])
def test_attention_is_pytorchs(dtype, queries, keys):
    q = torch.randn(2, queries, 4, 64, dtype=dtype).transpose(1, 2)
    k, v = torch.randn(2, keys, 2, 2, 64, dtype=dtype).permute(2, 0, 3, 1, 4)
    padding, sparse = torch.rand(2, 1, 1, keys) > 0.3, torch.rand(queries, keys) > 0.98
    for mask in (None, padding, sparse, torch.randn(4, queries, keys, dtype=dtype)):
        assert_same("scaled_dot_product_attention", q, k, v, mask, enable_gqa=True)
    assert_same("scaled_dot_product_attention", q, k, v, None, 0.0, True, scale=0.2, enable_gqa=True)


@pytest.mark.parametrize("special", [math.nan, math.inf, -math.inf])
def test_special_values_spread_as_in_pytorch(special):
    x, plain = torch.randn(2, 1, 20, 20)
    x[0, 1, 2] = x[0, 3] = special
    assert_same("softmax", x, dim=-1)
    assert_same("softmax", x, dim=1)
    assert_same("layer_norm", x, (20,))
    assert_same("rms_norm", x, (20,))
    assert_same("max_pool2d", x, 3, 2, 1)
    assert_same("avg_pool2d", x, 3, 2, 1)
    for queries in (4, 20):
        assert_same("scaled_dot_product_attention", plain[:, :queries], plain, plain, x[:, :queries])
        assert_same("scaled_dot_product_attention", plain[:, :queries], plain, x)


def test_the_result_is_of_the_first_arguments_kind():
    tensor, array = torch.eye(3), np.full((3, 3), 2, np.float32)
    assert type(tilekit.matmul(array, tensor)) is np.ndarray
    assert type(tilekit.matmul(tensor, array)) is torch.Tensor
    assert tilekit.matmul(array, array, out=tensor) is tensor
    assert tensor.eq(12).all()
    values, scales = tilekit.quantize(tensor)
    assert (values.dtype, scales.dtype, tilekit.matmul(values, values).dtype) == (
        torch.int8,
        torch.float32,
        torch.int32,
    )
    assert tilekit.pack(tensor, torch.bfloat16).dtype == "bfloat16"


def test_tensors_that_memory_cannot_stand_for_are_refused():
    x, freed = torch.ones(2, 2), torch.ones(3, 2)[1:]
    freed.untyped_storage().resize_(0)
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(2, 2)
    with warnings.catch_warnings(action="ignore"):
        cases = {
            "float64": x.double(),
            "device meta": x.to("meta"),
            "sparse": x.to_sparse(),
            "nested": torch.nested.nested_tensor([x]),
            "negated": torch.complex(x, x).conj().imag,
            "no memory": freed,
            "FakeTensor": fake,
        }
    for words, tensor in cases.items():
        with pytest.raises((TypeError, ValueError), match=words):
            tilekit.softmax(tensor)
    with pytest.raises(ValueError, match="overlap"):
        tilekit.softmax(x, out=x[0].expand(2, 2))


@pytest.mark.filterwarnings("ignore")
def test_no_gradient_is_lost_in_silence():
    x = torch.randn(2, 2, requires_grad=True)
    with pytest.raises(ValueError, match="x requires grad"):
        tilekit.softmax(x)
    with pytest.raises(ValueError, match="out requires grad"):
        tilekit.softmax(x.detach(), out=x)
    with torch.no_grad():
        assert_same("softmax", x, dim=0)
    with torch.inference_mode():
        tilekit.softmax(x, out=torch.empty(2, 2))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="tangent"):
        tilekit.softmax(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()))
    with pytest.raises(ValueError, match="traced"):
        torch.jit.trace(lambda traced: tilekit.softmax(traced, 0), x.detach())
    for early in (False, True):
        with pytest.raises(ValueError, match="traced"):
            make_fx(lambda traced: tilekit.softmax(traced, 0), pre_dispatch=early)(x.detach())

    factor = torch.randn(2, 2)
    loss = (x * factor).sum()
    tilekit.softmax(factor, out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
