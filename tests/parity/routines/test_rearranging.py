import math

import pytest
import torch
from binding import Scalar
from dtypes import SCALAR_DTYPE, is_integral, widest
from harness import BAD_INDEX, Expect, as_is, check, refused, sample
from torch.nn import functional

LARGEST = 2**63 - 1
NHWC = 1


def f32(value: float) -> Scalar:
    return Scalar(value, torch.float32)


def scalars_of(*values: complex) -> list[Scalar]:
    return [Scalar(value, SCALAR_DTYPE[type(value)]) for value in values]


@pytest.mark.parametrize(
    ("shape", "repeats", "dtype"),
    [
        ((), (3,), torch.bool),
        ((1, 5, 1, 32), (1, 1, 1, 2), torch.float32),
        ((3, 2), (2, 1, 3), torch.complex128),
        ((2, 3), (0, 2), torch.int16),
        ((2, 1, 2, 2, 1, 2, 3, 2), (2, 2, 2, 1, 1, 2, 2, 2), torch.bfloat16),
        ((30, 70), (9, 5), torch.float32),
    ],
)
def test_repeat(device, shape, repeats, dtype):
    x = sample(shape, dtype)
    check(device, "aclnnRepeat", x, repeats, Expect(x.repeat(repeats)))


@pytest.mark.parametrize(
    ("shape", "repeats", "dim"),
    [((1, 5, 1, 32), 2, 3), ((2,) * 8, 3, -3), ((3, 2), 0, 0), ((200, 300), 2, 1)],
)
def test_repeat_interleave(device, shape, repeats, dim):
    x = sample(shape)
    wanted = Expect(x.repeat_interleave(repeats, dim))
    check(device, "aclnnRepeatInterleaveIntWithDim", x, repeats, dim, shape[dim] * repeats, wanted)
    flat = x.repeat_interleave(repeats)
    check(device, "aclnnRepeatInterleaveInt", x, repeats, len(flat), Expect(flat))


@pytest.mark.parametrize(
    ("shape", "dim", "dtype"),
    [((3, 4, 2), -2, torch.float16), ((1,), 0, torch.bfloat16), ((200, 300), 0, torch.float32)],
)
def test_repeat_interleave_by_counts(device, shape, dim, dtype):
    x, counts = sample(shape, dtype), (torch.arange(shape[dim]) + 2) % 4
    total, repeated = int(counts.sum()), x.repeat_interleave(counts, dim)
    check(device, "aclnnRepeatInterleaveWithDim", x, counts, dim, total, Expect(repeated))
    wanted = Expect(torch.repeat_interleave(counts.int()))
    check(device, "aclnnRepeatInterleaveTensor", counts.int(), total, wanted)
    grad = sample(repeated.shape, torch.int8).to(dtype)
    sums = torch.stack([part.sum(dim) for part in grad.split(counts.tolist(), dim)], dim)
    check(device, "aclnnRepeatInterleaveGrad", grad, counts, dim, Expect(sums))
    for each in (torch.tensor(2), torch.randint(3, (x.numel(),))):
        flat = x.repeat_interleave(each)
        check(device, "aclnnRepeatInterleave", x, each, len(flat), Expect(flat))


@pytest.mark.parametrize(
    ("counts", "says"), [((1, 1), "adds up to 2, but must add up to 3"), ((-1, 4), "is -1")]
)
def test_wrong_repeat_counts_fail_the_task(device, counts, says):
    arguments = (sample((2,)), torch.tensor(counts), 3, sample((3,)))
    refused(device, "aclnnRepeatInterleave", *arguments, says=says, status=BAD_INDEX)


def test_repeat_counts_are_checked_although_the_output_is_empty(device):
    x, counts = sample((2,)), torch.tensor([0, 1])
    for name, arguments in [
        ("aclnnRepeatInterleave", (x, counts, 0, x[:0])),
        ("aclnnRepeatInterleaveWithDim", (x, counts, 0, 0, x[:0])),
        ("aclnnRepeatInterleaveTensor", (counts, 0, counts[:0])),
    ]:
        refused(device, name, *arguments, says="repeats", status=BAD_INDEX)


@pytest.mark.parametrize(
    ("shape", "dims", "dtype"),
    [
        ((), (), torch.int8),
        ((2, 3, 4, 5), (0, -1, 1, 2), torch.uint16),
        ((0, 2), (1, 0), torch.complex64),
        ((3, 170, 190), (0, 2, 1), torch.float32),
    ],
)
def test_permute(device, shape, dims, dtype):
    x = sample(shape, dtype)
    check(device, "aclnnPermute", x, dims, Expect(x.permute(dims)))


@pytest.mark.parametrize(
    ("dim", "start", "end", "step"),
    [(-1, 0, 4, 1), (1, -5, LARGEST, 2), (0, -99, -1, 1), (1, 4, 2, 1), (2, 1, 9, LARGEST)],
)
def test_slice(device, dim, start, end, step):
    x = sample((3, 7, 6), torch.float16)
    kept = torch.tensor(list(range(x.shape[dim]))[start:end:step], dtype=torch.int64)
    check(device, "aclnnSlice", x, dim, start, end, step, Expect(x.index_select(dim, kept)))


@pytest.mark.parametrize(
    ("shapes", "dim"),
    [
        ([(2, 3, 4), (2, 0, 4), (2, 1, 4)], 1),
        ([(0,), (2, 3), (2, 5)], -1),
        ([(0,), (0,)], 0),
        ([(1, 2)] * 40, 0),
        ([(300, 200), (300, 170)], 1),
    ],
)
def test_cat(device, shapes, dim):
    parts = [sample(shape) for shape in shapes]
    check(device, "aclnnCat", parts, dim, Expect(torch.cat(parts, dim)))


def test_cat_promotes_before_it_casts(device):
    parts = [torch.tensor([2049, 3], dtype=torch.int32), sample((3,), torch.float16)]
    check(device, "aclnnCat", parts, 0, Expect(torch.cat(parts).float()))


@pytest.mark.parametrize(
    ("shape", "dim", "dtypes"),
    [
        ((2, 3), -1, (torch.uint8, torch.int8, torch.bool)),
        ((), 0, (torch.complex128,) * 2),
        ((2, 0), 1, (torch.uint16,)),
        ((200, 300), 1, (torch.float32,) * 3),
    ],
)
def test_stack(device, shape, dim, dtypes):
    parts = [sample(shape, dtype) for dtype in dtypes]
    check(device, "aclnnStack", parts, dim, Expect(torch.stack(parts, dim)))


@pytest.mark.parametrize(
    ("shape", "sizes", "dim"), [((2, 5, 3), (1, 0, 4), -2), ((300, 400), (150, 250), 1)]
)
def test_split(device, shape, sizes, dim):
    x = sample(shape)
    parts = [Expect(part) for part in x.split(sizes, dim)]
    check(device, "aclnnSplitWithSize", x, sizes, dim, parts)


@pytest.mark.parametrize(
    ("shape", "dims", "dtype"),
    [
        ((2, 3, 4, 5), (0, -1, 2), torch.bool),
        ((3, 1, 4), (2, 1, 0), torch.complex128),
        ((3, 2), (), torch.float16),
        ((), (0,), torch.int64),
        ((0, 2), (1,), torch.float32),
        ((3, 170, 190), (1, 2), torch.float32),
        ((5, 77), (1,), torch.float16),
        ((40, 3, 33), (0, 2), torch.float64),
        ((2, 131), (1,), torch.int8),
    ],
)
def test_flip(device, shape, dims, dtype):
    x = sample(shape, dtype)
    check(device, "aclnnFlip", x, dims, Expect(x.flip(dims)))


@pytest.mark.parametrize(
    ("shape", "shifts", "dims"),
    [
        ((3, 4, 5), (1, -7, 2), (-1, 1, 2)),
        ((3, 4), (5,), ()),
        ((), (1,), ()),
        ((0, 2), (1,), (0,)),
        ((300, 400), (200,), (1,)),
    ],
)
def test_roll(device, shape, shifts, dims):
    x = sample(shape)
    check(device, "aclnnRoll", x, shifts, dims, Expect(x.roll(shifts, dims)))


def test_output_over_the_input(device):
    x = as_is(sample((5, 5)))
    check(device, "aclnnRoll", x, (2,), (0,), Expect(x.roll(2, 0), before=x))
    check(device, "aclnnPermute", x, (1, 0), Expect(x.T, before=x))
    check(device, "aclnnFlip", x, (0, 1), Expect(x.flip(0, 1), before=x))
    check(device, "aclnnTril", x, 0, Expect(x.tril(), before=x))


@pytest.mark.parametrize(
    ("shape", "pad", "dtype"),
    [
        ((2, 3, 4, 5), (1, 2, 0, 3, 1, 0, 0, 0), torch.float16),
        ((4, 5), (-1, 2, 1, -2), torch.int8),
        ((2, 3), (-3, 2), torch.complex64),
        ((0, 3), (0, 0, 1, 1), torch.float64),
        ((), (), torch.float32),
        ((300, 300), (5, 7, 200, 1), torch.float32),
    ],
)
def test_constant_pad(device, shape, pad, dtype):
    x = sample(shape, dtype)
    check(device, "aclnnConstantPadNd", x, pad, f32(-3), Expect(functional.pad(x, pad, value=-3)))


@pytest.mark.parametrize(
    ("shape", "padding"),
    [((2, 5), (4, 4)), ((2, 3, 6), (-2, 5)), ((0, 2, 3), (1, 0)), ((3, 40, 700), (10, 9))],
)
def test_reflection_pad(device, shape, padding):
    x = sample(shape)
    wanted = functional.pad(x, padding, mode="reflect")
    check(device, "aclnnReflectionPad1d", x, padding, Expect(wanted))


@pytest.mark.parametrize(
    ("shape", "diagonal", "dtype"),
    [
        ((2, 4, 6), 0, torch.float16),
        ((2, 1, 6, 4), -1, torch.bool),
        ((5, 1), -2, torch.int64),
        ((3, 3), LARGEST, torch.float32),
        ((3, 3), -LARGEST - 1, torch.float32),
        ((2, 0), 0, torch.float32),
        ((2, 200, 230), 1, torch.float32),
    ],
)
def test_triangles(device, shape, diagonal, dtype):
    x = sample(shape, dtype)
    near = min(max(diagonal, -1000), 1000)
    check(device, "aclnnTril", x, diagonal, Expect(x.tril(near)))
    check(device, "aclnnTriu", x, diagonal, Expect(x.triu(near)))


def test_triangles_of_infinities(device):
    x = torch.full((2, 4, 5), -math.inf)
    check(device, "aclnnInplaceTriu", Expect(x.triu(1), before=x), 1)
    check(device, "aclnnInplaceTril", Expect(x.tril(-1), before=x), -1)


@pytest.mark.parametrize(
    ("n", "m", "dtype"),
    [(3, 5, torch.bool), (4, 1, torch.int64), (0, 2, torch.int8), (300, 290, torch.float32)],
)
def test_eye(device, n, m, dtype):
    check(device, "aclnnEye", n, m, Expect(torch.eye(n, m, dtype=dtype)))


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("shape", [(3, 5), (4, 3), (10, 3), (8, 3), (5, 1), (3, 3, 3), (2, 0)])
def test_fill_diagonal(device, shape, wrap):
    x = sample(shape, torch.bfloat16)
    wanted = x.clone().fill_diagonal_(7, wrap) if x.numel() else x
    check(device, "aclnnInplaceFillDiagonal", Expect(wanted, before=x), f32(7), wrap)


@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((0.0, 32.0, 1.0), torch.float32),
        ((1.0, 8.0, 2.0), torch.float16),
        ((2.5, -1.0, -0.25), torch.float64),
        ((3, 3, 1), torch.int32),
        ((250, 3, -7), torch.int32),
        ((7, -90000, -1), torch.int32),
        ((2**60 + 1, 2**60 + 9, 3), torch.int64),
        ((-LARGEST, LARGEST, 2**62), torch.int64),
    ],
)
def test_arange(device, bounds, dtype):
    values = list(range(*bounds)) if type(bounds[0]) is int else torch.arange(*bounds).tolist()
    check(device, "aclnnArange", *scalars_of(*bounds), Expect(torch.tensor(values, dtype=dtype)))


def test_arange_truncates_its_scalars_for_an_integer_output(device):
    wanted = torch.arange(0.5, 7, 1.5, dtype=torch.int32)
    check(device, "aclnnArange", *scalars_of(0.5, 7, 1.5), Expect(wanted))


@pytest.mark.parametrize(
    ("bounds", "values", "dtype"),
    [
        ((1, 7, 3), [1, 4, 7], torch.int64),
        ((2, 2, -1), [2], torch.float16),
        ((1.0, -0.25, -0.5), [1, 0.5, 0], torch.float32),
    ],
)
def test_range(device, bounds, values, dtype):
    check(device, "aclnnRange", *scalars_of(*bounds), Expect(torch.tensor(values, dtype=dtype)))


@pytest.mark.parametrize(
    ("start", "end", "steps", "dtype"),
    [
        (0.1, -3.3, 8, torch.float64),
        (1, 2, 1, torch.float16),
        (1 + 2j, -3.0, 5, torch.complex64),
        (1, 2, 0, torch.float32),
        (-2.7, 9.9, 7, torch.int32),
        (-1.0, 1.0, 70001, torch.float32),
    ],
)
def test_linspace(device, start, end, steps, dtype):
    wide = dtype if is_integral(dtype) else widest(dtype)
    wanted = Expect(torch.linspace(start, end, steps, dtype=wide), dtype, scale=1, ulps=2)
    check(device, "aclnnLinspace", *scalars_of(start, end), steps, wanted)


@pytest.mark.parametrize("length", [10, 11])
def test_arange_takes_a_length_from_f32_or_f64(device, length):
    step = f32(0.7)  # A little less than 0.7.
    wanted = torch.arange(length, dtype=torch.float64) * step.tensor.item()
    check(device, "aclnnArange", f32(0), f32(7), step, Expect(wanted, torch.float32))


@pytest.mark.parametrize(
    ("shape", "size", "dtype"),
    [
        ((2, 3, 4, 5), (8, 10), torch.float16),
        ((1, 2, 7, 11), (5, 23), torch.uint8),
        ((1, 2, 26, 14), (22, 46), torch.float32),
        ((2, 2, 3, 9), (3, 4), torch.float64),
        ((0, 2, 3, 3), (4, 4), torch.float32),
        ((2, 3, 70, 90), (150, 200), torch.float32),
    ],
)
def test_upsample_nearest(device, shape, size, dtype):
    x = sample(shape, dtype)
    wanted = functional.interpolate(x, size, mode="nearest")
    check(device, "aclnnUpsampleNearest2d", x, size, Expect(wanted))
    check(device, "aclnnUpsampleNearest2dV2", x, size, -1.0, 0.0, Expect(wanted))


@pytest.mark.parametrize("scales", [(1.7, 0.6), (0.75, 2.5), (2.1, 3.0)])
def test_upsample_nearest_by_scales(device, scales):
    x = sample((2, 3, 4, 7))
    wanted = functional.interpolate(x, scale_factor=scales, mode="nearest")
    check(device, "aclnnUpsampleNearest2dV2", x, tuple(wanted.shape[2:]), *scales, Expect(wanted))


def test_upsample_nearest_in_nhwc(device):
    x = sample((2, 3, 4, 5))
    wanted = functional.interpolate(x, (7, 9), mode="nearest").permute(0, 2, 3, 1)
    out = Expect(wanted, before=as_is(sample(wanted.shape), format=NHWC))
    check(device, "aclnnUpsampleNearest2d", as_is(x.permute(0, 2, 3, 1), format=NHWC), (7, 9), out)


def test_rearranging_refusals(device):
    x, image = sample((3, 2)), sample((1, 1, 2, 2))
    for name, arguments, says in [
        ("aclnnRepeat", (x, (1,), x), "repeats is .*length from 2 to 8"),
        ("aclnnRepeat", (x, (1, -1), x), "negative"),
        ("aclnnRepeat", (x, (LARGEST, 1), x), "out is"),
        ("aclnnRepeatInterleaveIntWithDim", (x, 1, 0, 4, x), "outputSize is 4, but must be 3"),
        ("aclnnPermute", (x, (0, -2), x), "distinct axes"),
        ("aclnnPermute", (x, (0,), x), "all 2 axes"),
        ("aclnnSlice", (x, 0, 0, 3, 0, x), "step is 0"),
        ("aclnnCat", ([x, x.T], 0, x), r"tensors\[1\] has shape \[2, 3\]"),
        ("aclnnStack", ([x, x.to(torch.uint16)], 0, x.repeat(2, 1, 1)), "promoted together"),
        ("aclnnStack", ([x, x.T], 0, x), "which member 1 lacks"),
        ("aclnnSplitWithSize", (x, (2,), 0, [x[:2]]), "add up to 3"),
        ("aclnnFlip", (x, (1, -1), x), "distinct axes"),
        ("aclnnEye", (-1, 2, x), "n is -1"),
        ("aclnnInplaceFillDiagonal", (image, f32(0), False), "of equal extents"),
        ("aclnnRange", (f32(0), f32(2), f32(1), x[0]), "of length 3"),
        ("aclnnLinspace", (f32(0), f32(2), -1, x[0]), "steps is -1"),
        ("aclnnRepeatInterleave", (x, torch.tensor([1, 1]), 2, x[0]), "of 1 or 6 elements"),
        ("aclnnCat", ([x], 0, x.int()), "can't be cast"),
        ("aclnnRoll", (x, (1, 1), (0,), x), "shifts is"),
        ("aclnnRoll", (x, (1,), (2,), x), "dims is"),
        ("aclnnConstantPadNd", (x, (1,), f32(0), x), "2 pairs"),
        ("aclnnConstantPadNd", (x, (-1, -2), f32(0), x), "crops no more"),
        ("aclnnConstantPadNd", (x, (LARGEST, LARGEST), f32(0), x), "64 bits"),
        ("aclnnReflectionPad1d", (x, (2, 0), x), "padding is"),
        ("aclnnTriu", (x[0], 0, x[0]), "rank 2 to 8"),
        ("aclnnArange", (f32(0), f32(2), f32(-1), x[0]), "step is -1"),
        ("aclnnArange", (f32(0), f32(math.inf), f32(1), x[0]), "end is inf"),
        ("aclnnArange", (f32(0), f32(3), f32(1), x[0]), "of length 3"),
        ("aclnnUpsampleNearest2d", (image, (2, 0), image), "outputSize is"),
        ("aclnnUpsampleNearest2d", (as_is(image, format=NHWC), (1, 2), image), "format of self"),
    ]:
        refused(device, name, *arguments, says=says)
