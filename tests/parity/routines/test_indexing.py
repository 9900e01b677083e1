import pytest
import torch
from binding import Scalar
from dtypes import is_integral, widest
from harness import Expect, as_is, check, refused, sample

TASK_FAILED = 507035
# One of each element size.
SIZES = [torch.bool, torch.float16, torch.float32, torch.int64, torch.complex128]
# Shape, axis and number of indices.
SLICES = [
    ((9,), 0, 13),
    ((4, 5, 3), -2, 7),
    ((2, 1, 2, 3, 2, 1, 2, 2), 3, 2),
    ((3, 4), 1, 0),
    ((3, 0), 0, 2),
    ((50, 192), 0, 900),
    ((5000, 1), 0, 60000),
    ((70, 300), 1, 1100),
    ((3, 100000), 0, 4),
]
CASES = [(torch.float32, *case) for case in SLICES] + [
    (dtype, *case) for dtype in SIZES for case in SLICES[:2] if dtype != torch.float32
]


@pytest.mark.parametrize(("dtype", "shape", "dim", "count"), CASES)
def test_index_select(device, dtype, shape, dim, count):
    x, index = sample(shape, dtype), torch.randint(shape[dim], (count,))
    check(device, "aclnnIndexSelect", x, dim, index.int(), Expect(x.index_select(dim, index)))


@pytest.mark.parametrize(("dtype", "shape", "dim", "count"), CASES)
def test_index_copy_lets_the_last_win(device, dtype, shape, dim, count):
    x, index = sample(shape, dtype), torch.randint(shape[dim], (count,))
    source = sample(x.index_select(dim, index).shape, dtype)
    last = {place: i for i, place in enumerate(index.tolist())}
    places, winners = (torch.tensor(list(v), dtype=torch.int64) for v in (last, last.values()))
    wanted = x.index_copy(dim, places, source.index_select(dim, winners))
    check(device, "aclnnInplaceIndexCopy", Expect(wanted, before=x), dim, index, source)
    if x.numel() < 100:
        check(device, "aclnnIndexCopy", x, dim, index, source, Expect(wanted))


@pytest.mark.parametrize("index_shape", [(), (6,), (2, 3), (2, 0)])
def test_gather_and_embedding(device, index_shape):
    x, index = sample((3, 5, 4)), torch.randint(-5, 5, index_shape)
    check(device, "aclnnGatherV2", x, 1, index.int(), Expect(x[:, index]))
    check(device, "aclnnEmbedding", x[0], index % 5, Expect(x[0][index]))


def test_indexing_of_rank_0_and_over_the_input(device):
    one, zero = sample(()), torch.tensor(0)
    check(device, "aclnnIndexSelect", one, 0, zero, Expect(one))
    check(device, "aclnnInplaceIndexCopy", Expect(one, before=sample(())), -1, zero, one)
    x, index = as_is(sample((4, 3))), torch.tensor([3, 2, 1, 0])
    check(device, "aclnnGatherV2", x, 0, index, Expect(x[index], before=x))
    check(device, "aclnnInplaceIndexCopy", Expect(x[index], before=x), 0, index, x)
    other = sample((4, 3))
    check(device, "aclnnIndexCopy", other, 0, index, x, Expect(x[index], before=x))
    wanted = Expect(x + x[index], before=x)
    check(device, "aclnnIndexAdd", x, 0, index, x, Scalar(1, torch.int64), wanted)


@pytest.mark.parametrize("dtype", SIZES[:-1])
@pytest.mark.parametrize(("dim", "index"), [(0, (2, 0, 2)), (-1, (-1, 1)), (1, ())])
def test_index_fill(device, dtype, dim, index):
    x = sample((3, 4, 5), dtype)
    positions, value = torch.tensor(index, dtype=torch.int64), Scalar(-1, torch.float32)
    wanted = x.index_fill(dim, positions, -1)
    check(device, "aclnnInplaceIndexFillTensor", Expect(wanted, before=x), dim, index, value)
    check(device, "aclnnIndexFillTensor", x, dim, index, value, Expect(wanted))
    check(device, "aclnnInplaceIndexFill", Expect(wanted, before=x), dim, positions, value)
    check(device, "aclnnIndexFill", x, dim, positions.int(), value, Expect(wanted))


@pytest.mark.parametrize(
    ("dtype", "shape", "dim", "count"), [case for case in CASES if not case[0].is_complex]
)
def test_index_add(device, dtype, shape, dim, count):
    x, index = sample(shape, dtype), torch.randint(shape[dim], (count,))
    source = sample(x.index_select(dim, index).shape, dtype)
    alpha = 1 if dtype == torch.bool or count > 100 else -3
    wide = widest(dtype) if not is_integral(dtype) else dtype
    wanted = x.to(wide).index_add(dim, index, source.to(wide), alpha=alpha)
    scale = (
        x.to(wide).abs().index_add(dim, index, 3 * source.to(wide).abs()) if wide != dtype else None
    )
    expected = Expect(wanted, dtype, scale=scale, ulps=16)
    check(device, "aclnnIndexAdd", x, dim, index, source, Scalar(alpha, torch.int64), expected)


def test_sums_of_halves_are_rounded_once(device):
    x, index = torch.full((2,), 2048, dtype=torch.float16), torch.zeros(4, dtype=torch.int64)
    ones, wanted = torch.ones(4, dtype=torch.float16), torch.tensor([2052, 2048]).half()
    check(device, "aclnnIndexAdd", x, 0, index, ones, Scalar(1, torch.int64), Expect(wanted))


@pytest.mark.parametrize(
    ("tokens", "words", "width", "padding", "scales", "dtype"),
    [
        ((2, 9), 5, 3, 2, False, torch.float32),
        ((2, 9), 5, 3, -1, True, torch.bfloat16),
        ((), 3, 4, 7, True, torch.float32),
        ((0,), 3, 4, 0, True, torch.float16),
        ((8, 100), 300, 130, -1, False, torch.float32),
        ((3, 50), 40, 1100, 2, False, torch.bfloat16),
    ],
)
def test_embedding_backward(device, tokens, words, width, padding, scales, dtype):
    indices, grad = torch.randint(words, tokens), sample((*tokens, width), dtype)
    wanted, scale = (
        torch.ops.aten.embedding_dense_backward(terms, indices, words, padding, scales)
        for terms in (grad.double(), grad.double().abs())
    )
    given = indices.half() if scales else indices
    out = Expect(wanted, dtype, scale)
    check(device, "aclnnEmbeddingDenseBackward", grad, given, words, padding, scales, out)


@pytest.mark.parametrize("count", [0, 30, 70000])
def test_bincount(device, count):
    x, weights = torch.randint(9, (count,), dtype=torch.uint8), sample((count,), torch.int8)
    check(device, "aclnnBincount", x, None, 12, Expect(x.bincount(minlength=12)))
    wanted = Expect(x.bincount(weights, 9), torch.float64)
    check(device, "aclnnBincount", x.long(), weights, 0, wanted)


def test_bincount_counts_past_the_precision_of_its_output(device):
    count = 2**24 + 2
    zeros = torch.zeros(count, dtype=torch.uint8)
    assert device.run("aclnnBincount", [zeros, None, 0, torch.zeros(1)])[-1].item() == count


def test_an_index_out_of_range_fails_the_task(device):
    x, index = sample((3, 2)), torch.tensor([0, 3, -4])
    one = Scalar(1, torch.float32)
    for name, arguments, says in [
        ("aclnnIndexSelect", (x, 0, index, x.clone()), r"index\[1\] is 3.*least 0 and less than 3"),
        ("aclnnIndexSelect", (x, 0, -index.abs(), x.clone()), r"index\[1\] is -3"),
        ("aclnnGatherV2", (x, 0, -index.abs(), x.clone()), r"index\[2\] is -4.*at least -3"),
        ("aclnnEmbedding", (x, index[None], sample((1, 3, 2))), r"indices\[0, 1\] is 3"),
        ("aclnnInplaceIndexCopy", (x, 0, index, x.clone()), r"index\[1\] is 3"),
        ("aclnnIndexAdd", (x, 0, -index.abs(), x, one, x.clone()), r"index\[1\] is -3"),
        ("aclnnInplaceIndexFill", (x, 0, index, one), r"index\[1\] is 3"),
        ("aclnnEmbeddingDenseBackward", (x, index, 3, 0, False, x.clone()), r"indices\[1\] is 3"),
        ("aclnnBincount", (index, None, 0, index.clone()), r"self\[1\] is 3"),
    ]:
        refused(device, name, *arguments, says=f"(?s){name}.*{says}", status=TASK_FAILED)


def test_indexing_refusals(device):
    x, index = sample((3, 2)), torch.tensor([0, 1])
    refused(device, "aclnnIndexSelect", x, 2, index, x, says="dim is 2")
    refused(device, "aclnnIndexSelect", x, 0, index[None], x, says="index is .*rank 0 to 1")
    refused(device, "aclnnGatherV2", x, 0, index, x, says=r"out is .*\[2, 2\]")
    refused(device, "aclnnGatherV2", x, 0, index.view([1] * 7 + [2]), x, says="rank 0 to 7")
    refused(device, "aclnnEmbedding", x[0], index, x, says="weight is .*rank 2")
    refused(device, "aclnnInplaceIndexCopy", x, 0, index, x, says=r"source is .*\[2, 2\]")
    refused(device, "aclnnInplaceIndexCopy", x, 1, index, x.half(), says="dtype of selfRef")
    one = Scalar(1, torch.float32)
    refused(device, "aclnnInplaceIndexFillTensor", x, 0, (0, 3), one, says="which 3 is not")
    refused(device, "aclnnIndexAdd", x, 0, index, x, one, x, says=r"source is .*\[2, 2\]")
    refused(device, "aclnnEmbeddingDenseBackward", x, index, 3, 0, False, x, says="of 3 elements")
    refused(device, "aclnnBincount", index, None, 3, index, says="minlength is 3")
    refused(device, "aclnnBincount", index, x[0], 0, index.clone(), says="cast")
