"""The values and the layouts that operators are given."""

import itertools
import random
from collections.abc import Callable
from functools import cache
from math import inf, nan, prod

import torch
from dtypes import components, widest

Shape = tuple[int, ...]
Layout = Callable[[torch.Tensor], torch.Tensor]

POOL_SIZE = 2**18


def seed(number: int) -> None:
    random.seed(number)
    torch.default_generator.manual_seed(number)


@cache
def pool(dtype: torch.dtype) -> torch.Tensor:
    seeded = {"size": (POOL_SIZE,), "generator": torch.Generator().manual_seed(0)}
    if dtype.is_floating_point or dtype.is_complex:
        sizes = 2.0 ** torch.randint(-4, 8, **seeded)
        return (torch.randn(dtype=widest(dtype), **seeded) * sizes).to(dtype)
    if dtype == torch.bool:
        return torch.randint(2, **seeded).bool()
    bits = torch.randint(-(2**63), 2**63 - 1, **seeded)
    return (bits >> torch.randint(64 - 8 * dtype.itemsize, 64, **seeded)).to(dtype)


def random_values(dtype: torch.dtype, shape: Shape) -> torch.Tensor:
    """Floats of many magnitudes; integers of every width up to the whole range."""
    count = prod(shape)
    start = random.randrange(POOL_SIZE - count)
    return pool(dtype)[start : start + count].view(shape).clone()


@cache
def special_values(dtype: torch.dtype, extremes: bool) -> torch.Tensor:
    if dtype.is_complex:
        values = [0, 1, -1 + 0j, 1j, 2 - 3j]
        if extremes:
            parts = [0.0, -0.0, 0.5, -1, 2.5, -2.5, inf, -inf, nan]
            values += itertools.starmap(complex, itertools.product(parts, parts))
        return torch.tensor(values, dtype=torch.complex128).to(dtype)
    if dtype.is_floating_point:
        values = [0.0, -0.0, 1, -1, 0.3, 0.5, -0.5, 2, -2.5, 3, -3, 2052, inf, -inf, nan]
        if extremes:
            info = torch.finfo(dtype)
            values += [info.max, info.min, info.tiny, info.tiny * info.eps, -info.tiny / 2]
        return torch.tensor(values, dtype=torch.float64).to(dtype)
    if dtype == torch.bool:
        return torch.tensor([False, True])
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    integers = [low, high, -7, -1, 0, 1, 2, 7, 25, 100, 2049, 2**24 + 1, 2**53, 2**53 + 1]
    return torch.tensor([value for value in integers if low <= value <= high], dtype=dtype)


def every_value(dtype: torch.dtype) -> torch.Tensor:
    """Of a 16-bit type."""
    return torch.arange(2**16).to(torch.int16).view(dtype)


def whole_range(count: int) -> torch.Tensor:
    """Shuffled f32. Half are random bits, and the rest lie where functions change the most."""
    share = count // 10
    spans = [(torch.rand(share) * 2 - 1) * end for end in (1, 4, 16, 128)]
    signs = torch.randint(2, (2, share)) * 2 - 1
    near_one = signs[0] * (1 + signs[1] * 2 ** (torch.rand(share) * -24))
    bits = torch.randint(2**32, (count - 5 * share,)).to(torch.int32).view(torch.float32)
    return torch.cat([*spans, near_one, bits])[torch.randperm(count)]


# ---- Layouts: each gives a view with the shape of its argument


def dense(tensor: torch.Tensor) -> torch.Tensor:
    return tensor


def transposed(tensor: torch.Tensor) -> torch.Tensor:
    reverse = list(reversed(range(tensor.dim())))
    return tensor.permute(reverse).contiguous().permute(reverse)


def sliced(step: int) -> Layout:
    def layout(tensor: torch.Tensor) -> torch.Tensor:
        padded = random_values(tensor.dtype, tuple(step * extent + 2 for extent in tensor.shape))
        view = padded[(slice(1, -1, step),) * tensor.dim()]
        components(view).copy_(components(tensor))
        return view

    return layout


def expanded(tensor: torch.Tensor) -> torch.Tensor:
    return tensor[..., :1].expand(tensor.shape) if tensor.dim() > 0 else tensor


OUTPUT_LAYOUTS = [dense, transposed, sliced(1), sliced(2)]
INPUT_LAYOUTS = [*OUTPUT_LAYOUTS, expanded]
