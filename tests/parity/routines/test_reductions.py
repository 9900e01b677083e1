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


@pytest.mark.parametrize("p", [2, 1, 0, 2.5, -1, math.inf, -math.inf])
@pytest.mark.parametrize(
    ("shape", "dims", "dtype"),
    [((3, 37), (-1,), torch.half), ((4, 3, 5), (), torch.bfloat16), ((9001, 3), (0,), torch.float)],
)
def test_norm(device, p, shape, dims, dtype):
    x = sample(shape, dtype)
    norm = torch.linalg.vector_norm(x.double(), p, dims or None, True)
    check(device, "aclnnNorm", x, Scalar(p, torch.float32), dims, True, Expect(norm, dtype, norm))


@pytest.mark.parametrize("p", [2, 0, -1, math.inf, -math.inf])
def test_norm_special_values(device, p):
    x = torch.tensor([[1, math.nan, 2], [0, -math.inf, 0], [0, 0, 0]])
    norm = torch.linalg.vector_norm(x, p, 1)
    check(device, "aclnnNorm", x, Scalar(p, torch.float32), (1,), False, Expect(norm))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
@pytest.mark.parametrize(
    ("shape", "dim"), [((), 0), ((1, 1, 5, 33), 3), ((7, 2, 3), -3), ((0, 2), 1), ((3, 13000), 1)]
)
def test_argmax(device, dtype, shape, dim):
    x = sample(shape, dtype)
    check(device, "aclnnArgMax", x, dim, False, Expect(x.argmax(dim), torch.int32))


def test_argmax_special_values(device):
    x = torch.full((3, 9000), -math.inf)
    x[1, 7], x[1, 5000], x[1, 8999] = math.inf, math.nan, math.nan
    x[2, 0], x[2, 1] = math.nan, 1
    for values in (x, torch.tensor([[2**63 - 2, 2**63 - 1]])):
        check(device, "aclnnArgMax", values, 1, True, Expect(values.argmax(1, True)))


def test_refusals(device):
    x, out = sample((3, 4)), sample((3,))
    refused(device, "aclnnReduceSum", x, (1, -1), False, x.dtype, out, says="distinct axes")
    refused(device, "aclnnReduceSum", x, (0,), False, x.dtype, out, says=r"out is .*\[4\]")
    refused(device, "aclnnReduceSum", x, (1,), False, 999, out, says="dtype is")
    refused(device, "aclnnMean", x, (1,), False, torch.int32, out, says="floating or complex")
    refused(device, "aclnnMean", x, (1,), False, torch.complex64, out, says="can't be cast")
    refused(device, "aclnnNorm", x, Scalar(2, x.dtype), (2,), False, out, says="dim is")
    refused(device, "aclnnArgMax", x[:, :0], 1, False, out.long(), says="non-empty")
