"""Sums, products and truths of all elements along some axes."""

import math

import pytest
import torch
from binding import Scalar
from dtypes import is_integral, widest
from harness import Expect, as_is, check, refused, sample

OVER = [
    ((), (), False),
    ((3, 37), (-1,), True),
    ((4, 3, 5, 2), (2, 0), False),
    ((3, 0), (1,), False),
    ((0, 3), (1,), True),
    ((9001, 5), (0,), False),
    ((9001, 4), (1,), False),
    ((3, 4, 50, 90), (0, 1, 2, 3), True),
]


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.float64, torch.int8, torch.bool, torch.complex64]
)
@pytest.mark.parametrize(("shape", "dims", "keep"), OVER)
def test_sum_and_mean(device, dtype, shape, dims, keep):
    x = sample(shape, dtype)
    if is_integral(dtype):
        check(
            device, "aclnnReduceSum", x, dims, keep, dtype, Expect(x.sum(dims, keep, dtype=dtype))
        )
        return
    wide = x.to(widest(dtype))
    for name, reduce in [("aclnnReduceSum", torch.sum), ("aclnnMean", torch.mean)]:
        out = Expect(reduce(wide, dims, keep), dtype, reduce(wide.abs(), dims, keep), ulps=2)
        check(device, name, x, dims, keep, dtype, out)


def test_sum_and_mean_cast_first(device):
    x = torch.full((2, 3), 2**31 - 1, dtype=torch.int32)
    check(device, "aclnnReduceSum", x, (), True, torch.int64, Expect(x.sum().view(1, 1)))
    x = torch.tensor([1.75, 2.75])
    check(device, "aclnnReduceSum", x, (0,), False, torch.int32, Expect(torch.tensor([3]).int()))
    x = torch.tensor([1, 0, 0], dtype=torch.int16)
    check(device, "aclnnMean", x, (0,), False, torch.half, Expect(x.half().mean().float()))


def test_a_long_sum_does_not_drift(device):
    x = as_is(torch.full((1 << 20,), 0.1))
    total = x.double().sum()
    check(device, "aclnnReduceSum", x, (0,), False, x.dtype, Expect(total, x.dtype, total, ulps=1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("shape", "dims"),
    [((603, 77), (0,)), ((2, 9, 1100), (0, 1)), ((3, 260, 5, 4), (1,)), ((4, 2, 3, 21), (0, 2))],
)
def test_sum_and_mean_over_leading_axes(device, dtype, shape, dims):
    x = sample(shape, dtype)
    for name, reduce in [("aclnnReduceSum", torch.sum), ("aclnnMean", torch.mean)]:
        out = Expect(reduce(x.double(), dims), dtype, reduce(x.double().abs(), dims), ulps=2)
        check(device, name, x, dims, False, dtype, out)


def test_sums_of_broadcast_tensors(device):
    x = sample((7, 1, 9), torch.int8).float().expand(7, 5, 9)
    for dims in [(0,), (1,), (2,), (0, 1), ()]:
        check(device, "aclnnReduceSum", as_is(x), dims, False, x.dtype, Expect(x.sum(dims)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int16])
@pytest.mark.parametrize(("shape", "dims", "keep"), OVER[:-1])
def test_nansum(device, dtype, shape, dims, keep):
    x = sample(shape, torch.int8).to(dtype)
    if dtype.is_floating_point:
        x[x == 3], x[x == -9] = math.nan, math.inf
    total = x.double().nansum(dims, keep)
    check(device, "aclnnReduceNansum", x, dims, keep, torch.float32, Expect(total.float()))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8, torch.complex64])
@pytest.mark.parametrize("shape", [(5, 7), (20, 3), (1, 1), (0, 3)])
def test_trace(device, dtype, shape):
    x = sample(shape, torch.int8).to(dtype)
    check(device, "aclnnTrace", x, Expect(x.trace()))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8])
@pytest.mark.parametrize("length", [0, 37, 60_001])
def test_dot(device, dtype, length):
    a, b = sample((length,), dtype), sample((length,), dtype)
    wide = torch.int64 if is_integral(dtype) else widest(dtype)
    terms = a.to(wide) * b.to(wide)
    check(device, "aclnnDot", a, b, Expect(terms.sum(), dtype, terms.abs().sum()))


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.int8, torch.bool, torch.complex64]
)
@pytest.mark.parametrize(("shape", "dim"), [((), 0), ((3, 0), 1), ((5, 3, 2), -3), ((7, 9001), 1)])
def test_prod(device, dtype, shape, dim):
    x = sample(shape, dtype)
    if is_integral(dtype):
        x = x | 1 if dtype == torch.int8 else x
        check(device, "aclnnProd", x, torch.int64, Expect(x.prod()))
        check(device, "aclnnProdDim", x, dim, True, dtype, Expect(x.prod(dim, True, dtype=dtype)))
        return
    x = 1 + x / 512
    whole, along = x.to(widest(dtype)).prod(), x.to(widest(dtype)).prod(dim)
    check(device, "aclnnProd", x, dtype, Expect(whole, dtype, whole.abs(), ulps=1))
    check(device, "aclnnProdDim", x, dim, False, dtype, Expect(along, dtype, along.abs(), ulps=1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32, torch.complex64])
@pytest.mark.parametrize(("shape", "dim"), [((), 0), ((3, 0), 1), ((5, 3, 2), -3), ((900, 41), 1)])
def test_cumprod(device, dtype, shape, dim):
    x = sample(shape, dtype)
    y = x.cumprod(dim, dtype=dtype) if is_integral(dtype) else x.to(widest(dtype)).cumprod(dim)
    out = Expect(y, dtype, y.abs(), ulps=1)
    check(device, "aclnnCumprod", x, Scalar(dim, torch.int64), dtype, out)


def test_scans_of_bools_and_in_place(device):
    x, last = sample((4, 9), torch.bool), Scalar(-1, torch.int32)
    check(device, "aclnnCumsum", x, 1, torch.int64, Expect(x.cumsum(1)))
    check(device, "aclnnCumprod", x, last, torch.int64, Expect(x.cumprod(1)))
    x = as_is(sample((4, 9), torch.int64))
    check(device, "aclnnCumprod", x, last, x.dtype, Expect(x.cumprod(1), before=x))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.float16, torch.float64])
@pytest.mark.parametrize(("shape", "dims", "keep"), OVER)
def test_all_and_any(device, dtype, shape, dims, keep):
    rare = torch.rand(shape) < (0.1 if math.prod(shape) < 1000 else 1e-4)
    for name, reduce, x in [("aclnnAll", torch.all, ~rare), ("aclnnAny", torch.any, rare)]:
        x = x.to(dtype)
        check(device, name, x, dims, keep, Expect(reduce(x, dims or None, keep)))


def test_all_and_any_special_values(device):
    x = torch.tensor([[math.nan, 1e-45], [-0.0, 0], [0.5, 0]])
    check(device, "aclnnAll", x, (1,), False, Expect(x.all(1)))
    check(device, "aclnnAny", x, (1,), False, Expect(x.any(1)))
    x = torch.tensor([-1, 256], dtype=torch.int64)
    check(device, "aclnnAll", x, (), False, Expect(torch.tensor(True)))


def test_equal(device):
    x, nan = sample((300, 201)), torch.tensor([math.nan])
    changed = x.clone()
    changed[-1, -1] += 1
    whole = sample((3, 4), torch.int8)
    pairs = [(whole, whole.float()), (whole, whole[:1]), (nan, nan.clone()), (nan[0], nan)]
    pairs += [(x, x.clone()), (x, changed), (x[:0], x[:0].int()), (x[:0], x[:, :0])]
    for a, b in pairs:
        check(device, "aclnnEqual", a, b, Expect(torch.tensor([torch.equal(a, b)])))


def test_refusals(device):
    x, out = sample((3, 4)), sample((3,))
    refused(device, "aclnnReduceSum", x, (1, -1), False, x.dtype, out, says="distinct axes")
    refused(device, "aclnnReduceSum", x, (0,), False, x.dtype, out, says=r"out is .*\[4\]")
    refused(device, "aclnnReduceSum", x, (1,), False, 999, out, says="dtype is")
    refused(device, "aclnnMean", x, (1,), False, torch.int32, out, says="floating or complex")
    refused(device, "aclnnMean", x, (1,), False, torch.complex64, out, says="can't be cast")
    refused(device, "aclnnProdDim", x, 1, False, torch.int64, out, says="that of out")
    refused(device, "aclnnTrace", out, out[0], says="rank 2")
    refused(device, "aclnnDot", out, out[:2], out[0], says=r"tensor is .*\[3\]")
    refused(device, "aclnnAll", x, (1,), False, out, says="out not implemented")
    refused(device, "aclnnEqual", x, x, out.bool(), says=r"out is .*\[\]")


def test_an_output_may_lack_or_add_axes_of_extent_one_but_not_move_them(device):
    x = sample((2, 3), torch.int64)
    for shape in [(2, 1), (2,), (1, 2, 1)]:
        check(device, "aclnnReduceSum", x, (1,), True, x.dtype, Expect(x.sum(1).view(shape)))
    moved = x.new_empty(1, 2)
    refused(device, "aclnnReduceSum", x, (1,), True, x.dtype, moved, says=r"out is .*\[2, 1\]")
