import pytest
import torch
from binding import Scalar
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


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize(("dim", "index"), [(0, (2, 0, 2)), (-1, (-1, 1)), (1, ())])
def test_index_fill(device, dtype, dim, index):
    x = sample((3, 4, 5), dtype)
    wanted = Expect(x.index_fill(dim, torch.tensor(index, dtype=torch.int64), -1), before=x)
    check(device, "aclnnInplaceIndexFillTensor", wanted, dim, index, Scalar(-1, torch.float32))


@pytest.mark.parametrize("reduce", [0, 1, 2])
@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.int8, torch.bfloat16, torch.float32, torch.float64]
)
def test_scatter(device, dtype, reduce):
    x, src = sample((4, 3, 5), dtype), sample((4, 7, 6), dtype)
    index = torch.randint(3, (3, 6, 4))
    wide = torch.float32 if dtype == torch.bfloat16 else dtype
    mode = [{}, {"reduce": "add"}, {"reduce": "multiply"}][reduce]
    wanted = x.to(wide).scatter(1, index, src.to(wide), **mode)
    check(device, "aclnnScatter", x, -2, index, src, reduce, Expect(wanted, dtype))


@pytest.mark.parametrize(
    ("shape", "index_shape"), [((), ()), ((3, 2), (0, 2)), ((300, 300), (400, 300))]
)
def test_scatter_shapes(device, shape, index_shape):
    x, src = sample(shape), sample(index_shape)
    index = torch.randint(shape[0] if shape else 1, index_shape)
    check(device, "aclnnScatter", x, 0, index.int(), src, 0, Expect(x.scatter(0, index, src)))


def test_an_index_out_of_range_fails_the_task(device):
    x, index = sample((3, 2)), torch.tensor([0, 3, -4])
    for name, arguments, says in [
        ("aclnnIndexSelect", (x, 0, index, x.clone()), r"index\[1\] is 3.*least 0 and less than 3"),
        ("aclnnIndexSelect", (x, 0, -index.abs(), x.clone()), r"index\[1\] is -3"),
        ("aclnnGatherV2", (x, 0, -index.abs(), x.clone()), r"index\[2\] is -4.*at least -3"),
        ("aclnnEmbedding", (x, index[None], sample((1, 3, 2))), r"indices\[0, 1\] is 3"),
        ("aclnnInplaceIndexCopy", (x, 0, index, x.clone()), r"index\[1\] is 3"),
        ("aclnnScatter", (x, 0, index[:, None], x, 0, x.clone()), r"index\[1, 0\] is 3"),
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
    refused(device, "aclnnScatter", x, 0, index[None], x, 3, x, says="reduce is 3")
    refused(device, "aclnnScatter", x, 0, index[None], x[:, :1], 0, x, says="at most 1 on axis 1")
    z = x.cfloat()
    refused(device, "aclnnScatter", z, 0, index[None], z, 1, z, says="complex")
