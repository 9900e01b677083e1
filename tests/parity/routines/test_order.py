"""Operators that compare elements: extremes, running extremes, sorts and searches."""

import math

import pytest
import torch
from binding import Scalar
from harness import BAD_INDEX, Expect, as_is, check, check_if_taken, refused, sample

ALONG = [
    ((), 0, torch.float32),
    ((1, 1, 5, 33), 3, torch.float32),
    ((19, 2, 3), -3, torch.bfloat16),
    ((2,) * 8, 4, torch.int64),
    ((4, 21), 1, torch.uint8),
    ((0, 2), 1, torch.float16),
    ((5, 13000), 1, torch.float32),
    ((700, 77), 0, torch.float16),
    ((2, 40, 1100), 1, torch.float32),
]
along = pytest.mark.parametrize(("shape", "dim", "dtype"), ALONG)


def expected(results: tuple[torch.Tensor, ...]) -> list[Expect]:
    return [Expect(result) for result in results]


def special_rows() -> list[torch.Tensor]:
    floats = torch.tensor([-math.inf, math.inf, 0.0, -0.0, 1, 1, -2])[torch.randint(7, (4, 70))]
    floats[1, 69] = floats[2, 0] = floats[2, 40] = floats[3] = math.nan
    ends = torch.tensor([[2**63 - 2, 2**63 - 1, -(2**63) + 1, -(2**63), 2**63 - 1]])
    return [floats, floats.double(), ends, sample((3, 9), torch.bool)]


def check_extremes_along(device, x, dim, keep):
    for name, reduce in [("aclnnMaxDim", torch.max), ("aclnnMinDim", torch.min)]:
        check_if_taken(device, name, x, dim, keep, *expected(reduce(x, dim, keep)))
    check(device, "aclnnAminmaxDim", x, dim, keep, *expected(x.aminmax(dim=dim, keepdim=keep)))
    if x.dtype != torch.bool:
        check(device, "aclnnArgMax", x, dim, keep, Expect(x.argmax(dim, keep), torch.int32))
        check(device, "aclnnArgMin", x, dim, keep, Expect(x.argmin(dim, keep)))


@along
def test_extremes_along_one_axis(device, shape, dim, dtype):
    check_extremes_along(device, sample(shape, dtype), dim, False)


def test_extremes_special_values(device):
    long = torch.full((3, 9000), -math.inf)
    long[1, 7], long[1, 5000], long[1, 8999] = math.inf, math.nan, math.nan
    long[2, 0], long[2, 1] = math.nan, 1
    for x in [long, *special_rows()]:
        check_extremes_along(device, x, 1, True)
    for dtype in torch.float32, torch.bfloat16:
        for x in long, special_rows()[0]:
            check_extremes_along(device, x.repeat(7, 1).T.to(dtype).contiguous(), 0, True)


@pytest.mark.parametrize("length", [15, 16, 17, 63, 64, 71])
def test_an_extreme_is_found_in_every_place(device, length):
    check(device, "aclnnArgMax", torch.eye(length), 1, False, Expect(torch.arange(length)))
    check(device, "aclnnArgMin", -torch.eye(length), 1, False, Expect(torch.arange(length)))


@pytest.mark.parametrize(
    ("shape", "dims", "dtype"),
    [
        ((), (), torch.float32),
        ((4, 3, 5, 2), (2, 0), torch.float16),
        ((3, 5), (), torch.int64),
        ((2, 3), (-1,), torch.bool),
        ((20, 3, 999), (0, 2), torch.float32),
    ],
)
def test_extremes_over_several_axes(device, shape, dims, dtype):
    x = sample(shape, dtype)
    least, greatest = Expect(x.amin(dims, True)), Expect(x.amax(dims, True))
    check(device, "aclnnAmin", x, dims, True, least)
    check(device, "aclnnAmax", x, dims, True, greatest)
    check(device, "aclnnAminmax", x, dims, True, least, greatest)
    check(device, "aclnnMin", x, Expect(x.min()))
    check(device, "aclnnMax", x, Expect(x.max()))
    check(device, "aclnnAminmaxAll", x, Expect(x.min()), Expect(x.max()))


def check_running_extremes(device, x, dim):
    check(device, "aclnnCummax", x, dim, *expected(x.cummax(dim)))
    values, indices = x.cummin(dim)
    check(device, "aclnnCummin", x, dim, Expect(values), Expect(indices, torch.int32))


@along
def test_running_extremes(device, shape, dim, dtype):
    check_running_extremes(device, sample(shape, dtype), dim)


def test_running_extremes_special_values(device):
    for x in special_rows():
        check_running_extremes(device, x, 1)


def check_ranks(device, x, dim, descending):
    """Among equal values PyTorch's other operators may choose any, so its stable sort judges."""
    ordered = x.sort(dim=dim, descending=descending, stable=True)
    check_if_taken(device, "aclnnSort", x, False, dim, descending, *expected(ordered))
    length = x.shape[dim] if x.dim() else 1
    for k in {1, min(50, length), (length + 1) // 2}:
        best = [t.narrow(dim, 0, k) if x.dim() else t for t in ordered]
        check_if_taken(device, "aclnnTopk", x, k, dim, descending, True, *expected(best))
        if not descending:
            kth = [t.select(dim, k - 1) if x.dim() else t for t in ordered]
            check_if_taken(device, "aclnnKthvalue", x, k, dim, False, *expected(kth))


@pytest.mark.parametrize(("shape", "dim", "dtype"), [*ALONG[:-1], ((8, 3300), 1, torch.float16)])
def test_ranks(device, shape, dim, dtype):
    for descending in (False, True):
        check_ranks(device, sample(shape, dtype), dim, descending)


@pytest.mark.parametrize("descending", [False, True])
def test_ranks_special_values(device, descending):
    for x in special_rows():
        check_ranks(device, x, 1, descending)


def test_top_none_and_sorting_in_place(device):
    x = sample((3, 9))
    check(device, "aclnnTopk", x, 0, 1, True, False, *expected(x.topk(0)))
    values, indices = x.sort()
    check(
        device,
        "aclnnSort",
        as_is(x),
        True,
        1,
        False,
        Expect(values, before=as_is(x)),
        Expect(indices),
    )


def check_medians(device, x, dim):
    check(device, "aclnnMedian", x, Expect(x.median()))
    check(device, "aclnnNanMedian", x, Expect(x.nanmedian()))
    check(device, "aclnnMedianDim", x, dim, True, *expected(x.median(dim, True)))
    check(device, "aclnnNanMedianDim", x, dim, False, *expected(x.nanmedian(dim)))


@along
def test_medians(device, shape, dim, dtype):
    check_medians(device, sample(shape, dtype), dim)


def test_medians_special_values(device):
    floats, _, ends, _ = special_rows()
    check_medians(device, floats[:3], 1)
    check_medians(device, ends, 1)
    # The index of the median of nothing but NaNs is free.
    first = Expect(torch.tensor(0))
    check(device, "aclnnNanMedianDim", floats[3], 0, False, Expect(floats[3, 0]), first)


@pytest.mark.parametrize(
    ("sequence", "sought", "dtypes"),
    [
        ((9,), (), (torch.float32, torch.float32)),
        ((2, 3, 9), (2, 3, 5), (torch.int16, torch.int64)),
        ((3, 0), (3, 2), (torch.float64, torch.float16)),
        ((12,), (4, 0), (torch.uint8, torch.uint8)),
        ((30,), (4, 7), (torch.int32, torch.float16)),
        ((7, 300), (7, 1001), (torch.float16, torch.float32)),
    ],
)
@pytest.mark.parametrize("right", [False, True])
def test_searchsorted(device, sequence, sought, dtypes, right):
    unsorted, values = sample(sequence, dtypes[0]), sample(sought, dtypes[1])
    rows, sorter = unsorted.sort()
    points = torch.searchsorted(rows, values, right=right)
    check(device, "aclnnSearchSorted", rows, values, False, right, None, Expect(points))
    check(device, "aclnnSearchSorted", unsorted, values, True, right, sorter, Expect(points.int()))


@pytest.mark.parametrize("right", [False, True])
def test_searchsorted_scalars_and_special_values(device, right):
    floats = torch.tensor([-math.inf, 0.1, 0.1, 2, math.inf, math.nan])
    for rows in (floats, torch.tensor([0, 1, 2, 2, 3], dtype=torch.int8)):
        for value, dtype in [(0.1, torch.float64), (math.nan, torch.float64), (2, torch.int64)]:
            out = Expect(torch.searchsorted(rows, value, right=right))
            check(device, "aclnnSearchSorteds", rows, Scalar(value, dtype), False, right, None, out)


def test_refusals(device):
    x, out = sample((3, 4)), sample((3,))
    places, indices = out.long(), x.long()
    refused(device, "aclnnArgMax", x[:, :0], 1, False, places, says="non-empty")
    refused(device, "aclnnMax", x[:0], out[0], says="non-empty")
    refused(device, "aclnnAmin", x, (1,), False, out.half(), says="dtype of self")
    refused(device, "aclnnMinDim", x, 1, False, out, indices, says=r"indices is .*\[3\]")
    refused(device, "aclnnCummax", x, 2, x, indices, says="dim is 2")
    refused(device, "aclnnSort", x, True, 1, False, x, places, says="indicesOut is")
    refused(device, "aclnnTopk", x, 5, 1, True, True, x, indices, says="k is 5.*0 to 4")
    refused(device, "aclnnKthvalue", x, 0, 1, False, out, places, says="k is 0.*1 to 4")
    refused(device, "aclnnMedianDim", x[:, :0], 1, False, out, places, says="non-empty")
    refused(device, "aclnnSearchSorted", x, out, False, False, None, places, says="last axis")
    refused(device, "aclnnSearchSorted", out, out, True, False, None, places, says="out is")
    bad = (out, out, False, False, torch.tensor([0, 3, 1]), places)
    refused(device, "aclnnSearchSorted", *bad, says=r"sorter\[1\] is 3", status=BAD_INDEX)
