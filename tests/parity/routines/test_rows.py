"""Operators that map each row to a row: softmax, rotations, gates, scans and sorts."""

import math

import pytest
import torch
import torch.nn.functional as F
from harness import Expect, as_is, check, refused, sample

NARROW = [torch.float32, torch.float16, torch.bfloat16]
ALONG = [((), 0), ((3, 37), -1), ((5, 2, 7), 0), ((2,) * 8, 3), ((0, 4), 1), ((70, 577), 1)]
ALONG += [((300, 277), 0), ((3, 20, 70), 1)]


def aliased(value: torch.Tensor, x: torch.Tensor, **tolerance: object) -> Expect:
    return Expect(value, x.dtype, before=as_is(x), **tolerance)


@pytest.mark.parametrize("dtype", [*NARROW, torch.float64])
@pytest.mark.parametrize(("shape", "dim"), ALONG)
def test_softmax(device, dtype, shape, dim):
    x = sample(shape, dtype)
    y, log = x.double().softmax(dim), x.double().log_softmax(dim)
    check(device, "aclnnSoftmax", x, dim, Expect(y, dtype, y, ulps=8))
    check(device, "aclnnLogSoftmax", x, dim, Expect(log, dtype, 1 - log))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_softmax_special_values_in_place(device, dtype):
    x = sample((6, 40), dtype)
    x[0, 3:] = x[1] = x[2] = -math.inf
    x[2, 5] = math.nan
    x[3, 39] = math.inf
    x[4] += 1e4
    y, log = x.double().softmax(1), x.double().log_softmax(1)
    assert y[1].isnan().all()
    check(device, "aclnnSoftmax", as_is(x), 1, aliased(y, x, scale=y, ulps=8))
    check(device, "aclnnLogSoftmax", as_is(x), 1, aliased(log, x, scale=1 - log))
    x, y, log = (each.repeat(12, 1).T.contiguous() for each in (x, y, log))
    check(device, "aclnnSoftmax", as_is(x), 0, aliased(y, x, scale=y, ulps=8))
    check(device, "aclnnLogSoftmax", as_is(x), 0, aliased(log, x, scale=1 - log))


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(("shape", "dim"), ALONG)
def test_softmax_gradients(device, dtype, shape, dim):
    x, gradient = sample(shape, dtype), sample(shape, dtype)
    y, log, g = x.softmax(dim), x.log_softmax(dim), gradient.double()
    slope = torch._softmax_backward_data(g, y.double(), dim, g.dtype)
    size = y * (g.abs() + (g * y).abs().sum(dim, keepdim=True))
    check(device, "aclnnSoftmaxBackward", gradient, y, dim, Expect(slope, dtype, size))
    slope = torch._log_softmax_backward_data(g, log.double(), dim, g.dtype)
    size = g.abs() + y * g.abs().sum(dim, keepdim=True)
    check(device, "aclnnLogSoftmaxBackward", gradient, log, dim, Expect(slope, dtype, size))


def test_softmax_gradients_of_masked_rows_in_place(device):
    x, g = sample((3, 21)), sample((3, 21))
    x[0, 4:] = -math.inf
    g[1, 20] = math.nan
    for name, y, backward in [
        ("aclnnSoftmaxBackward", x.softmax(1), torch._softmax_backward_data),
        ("aclnnLogSoftmaxBackward", x.log_softmax(1), torch._log_softmax_backward_data),
    ]:
        slope = backward(g.double(), y.double(), 1, torch.float64)
        for overwritten in (g, y):
            check(device, name, as_is(g), as_is(y), 1, aliased(slope, overwritten, scale=1.0))


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("shape", [(3, 5), (0, 4), (2, 0), (60, 700)])
def test_cross_entropy(device, dtype, shape):
    x, labels = sample(shape, dtype), torch.rand(shape).to(dtype)
    loss = -(labels * x.double().log_softmax(1)).sum(1)
    outputs = Expect(loss, dtype, loss), Expect(x.double().softmax(1) - labels, dtype, 1.0)
    check(device, "aclnnSoftmaxCrossEntropyWithLogits", x, labels, *outputs)


def rotary(x, cos, sin, mode):
    x = x.double()
    if mode == 3:
        x = torch.cat([x[..., 0::2], x[..., 1::2]], -1)
    half = x.shape[-1] // 2
    pairs = x.unflatten(-1, {1: (half, 2, 1), 2: (2, 2, half // 2)}.get(mode, (1, 2, half)))
    turned = torch.stack([-pairs[..., 1, :], pairs[..., 0, :]], -2).flatten(-3)
    return x * cos + turned * sin, (x * cos).abs() + (turned * sin).abs()


@pytest.mark.parametrize("mode", range(4))
@pytest.mark.parametrize(
    ("shape", "table", "dtype"),
    [
        ((1, 70, 9, 64), (1, 70, 1, 64), torch.float32),
        ((2, 3, 5, 44), (3, 1, 44), torch.float32),
        ((2, 3, 20), (2, 3, 1), torch.float16),
        ((4,), (4,), torch.bfloat16),
        ((0, 8), (8,), torch.float32),
    ],
)
def test_rotary(device, mode, shape, table, dtype):
    x, cos, sin = sample(shape, dtype), sample(table, dtype), sample(table, dtype)
    y, scale = rotary(x, cos, sin, mode)
    name = "aclnnRotaryPositionEmbedding"
    check(device, name, x, cos, sin, mode, Expect(y, dtype, scale, ulps=1))
    check(device, name, as_is(x), cos, sin, mode, aliased(y, x, scale=scale, ulps=1))


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(
    ("shape", "dim"), [((2, 3, 38), 2), ((6, 5), -2), ((0, 2), 1), ((60, 1030), -1)]
)
def test_gated_units(device, dtype, shape, dim):
    x = sample(shape, dtype)
    a, b = x.double().chunk(2, dim)
    y = F.silu(a) * b
    check(device, "aclnnSwiGlu", x, dim, Expect(y, dtype, y.abs()))
    for form, left, gate, other in [(0, True, a, b), (1, False, b, a)]:
        gelu = F.gelu(gate, approximate=["none", "tanh"][form])
        outputs = Expect(gelu * other, dtype, (a * b).abs()), Expect(gelu, dtype, gate.abs())
        check(device, "aclnnGeGluV3", x, dim, form, left, *outputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8, torch.complex64])
@pytest.mark.parametrize(("shape", "dim"), ALONG)
def test_cumsum(device, dtype, shape, dim):
    x = sample(shape, dtype)
    wide = x.to(torch.complex128 if dtype.is_complex else torch.float64)
    y = x.cumsum(dim, dtype=dtype) if dtype == torch.int8 else wide.cumsum(dim)
    check(device, "aclnnCumsum", x, dim, dtype, Expect(y, dtype, 0.0))


def test_cumsum_casts_first_and_works_in_place(device):
    x = sample((3, 50)) * 5
    check(device, "aclnnCumsum", x, 1, torch.int32, Expect(x.cumsum(1, dtype=torch.int32)))
    check(device, "aclnnCumsum", as_is(x), 1, x.dtype, aliased(x.double().cumsum(1), x, scale=0.0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
@pytest.mark.parametrize(("shape", "dim"), ALONG)
def test_argsort(device, dtype, shape, dim):
    x, descending = sample(shape, dtype), len(shape) % 2 == 0
    order = x.argsort(dim=dim, descending=descending, stable=True)
    check(device, "aclnnArgsort", x, dim, descending, Expect(order))


@pytest.mark.parametrize("descending", [False, True])
def test_argsort_special_values(device, descending):
    for x in (
        torch.tensor([0.0, math.nan, -0.0, math.inf, -math.nan, -math.inf, 0.0, -1e-44]),
        torch.tensor([2**63 - 1, -(2**63), 2**63 - 2, 0]),
    ):
        order = x.argsort(descending=descending, stable=True)
        check(device, "aclnnArgsort", x, 0, descending, Expect(order))


def test_refusals(device):
    x, odd = sample((3, 6)), sample((3, 3))
    refused(device, "aclnnSoftmax", x, 2, x, says="dim is 2.*from -2 to 1")
    refused(device, "aclnnLogSoftmax", x, 0, odd, says=r"out is .*\[3, 6\]")
    refused(device, "aclnnSoftmaxBackward", x, odd, 0, x, says=r"output is .*\[3, 6\]")
    refused(device, "aclnnLogSoftmaxBackward", x, x, -3, x, says="dim is -3")
    refused(device, "aclnnSoftmaxCrossEntropyWithLogits", x, x, odd, x, says=r"loss is .*\[3\]")
    rope = "aclnnRotaryPositionEmbedding"
    refused(device, rope, x, x, x, 4, x, says="mode is 4")
    refused(device, rope, x, x, x, 2, x, says="multiple of 4")
    refused(device, rope, x, odd, x, 0, x, says="cos is .*broadcasts")
    refused(device, "aclnnSwiGlu", x, 0, odd, says="even extent")
    refused(device, "aclnnGeGluV3", x, 1, 2, True, odd, odd, says="approximate is 2")
    refused(device, "aclnnGeGluV3", x, 1, 0, True, odd, x, says="outGelu is")
    refused(device, "aclnnCumsum", x, 0, torch.float16, x, says="dtype is .*that of out")
    refused(device, "aclnnArgsort", x, 0, False, x.int(), says="out")


def test_a_statistic_may_overwrite_the_weight(device):
    x, gamma = sample((16, 16)), as_is(sample((16,)))
    rstd = (x.double().square().mean(1) + 1e-5).rsqrt()
    y = x * rstd[:, None] * gamma
    outputs = Expect(y, x.dtype, y.abs()), Expect(rstd, x.dtype, rstd, before=gamma)
    check(device, "aclnnRmsNorm", x, gamma, 1e-5, *outputs)
