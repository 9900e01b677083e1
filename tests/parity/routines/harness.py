"""Runs a routine in several layouts and settings, and judges each element."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest
import torch
from binding import (
    PARAM_INVALID,
    PARAM_NULLPTR,
    AclError,
    Device,
    exported_signatures,
    instruction_sets,
)
from distortions import distortions
from dtypes import convert, is_integral, widest, working_type

GUARD = 0x5A
BAD_INDEX = 507035
DISTORTED_CASES = int(os.environ.get("FOOTHILL_TEST_DISTORTED_CASES", "3"))  # For each operator.
MAY_USE_ONEDNN = re.compile("mm$|mv$|matmul|convolution|attention", re.IGNORECASE)
distorted: Counter[str] = Counter()


@dataclass
class Expect:
    """Stands in the place of an output, or with `before` of a tensor that is updated.

    Without a `scale` the result must be exact. With one, an element may be off by its dtype's
    rounding, plus `ulps` units of the working type at that scale: the size of its terms.
    `rounded_terms` is the sum of the sizes of those terms that oneDNN gets rounded to bf16.
    """

    value: torch.Tensor  # From PyTorch, in f64 where that matters.
    dtype: torch.dtype | None = None  # Of the output, if not that of `value`.
    scale: torch.Tensor | float | None = None
    ulps: float = 4
    before: torch.Tensor | None = None
    room: tuple[int, ...] | None = None  # The descriptor's shape, where data gives the real one.
    rounded_terms: torch.Tensor | float = 0

    def initial(self) -> torch.Tensor:
        if self.before is not None:
            return self.before
        shape = torch.Size(self.value.shape if self.room is None else self.room)
        blank = guarded(shape.numel(), self.dtype or self.value.dtype).view(shape)
        if self.room is not None:
            blank.is_room = blank.is_fixed = True
        return blank

    def judge(self, actual: torch.Tensor, context: str, onednn: bool = False) -> None:
        assert self.room is None or actual.shape == self.value.shape, f"{context}: {actual.shape}"
        rounded = convert(self.value, actual.dtype)
        if is_integral(actual.dtype):
            assert torch.equal(actual, rounded), f"{context}:\n{actual}\nis not\n{rounded}"
            return
        got, wanted = (t.to(widest(actual.dtype)) for t in (actual, rounded))
        good = (got == wanted) | (got.isnan() & wanted.isnan())
        if self.scale is not None:
            own = torch.finfo(actual.dtype)
            working = torch.finfo(working_type(actual.dtype)).eps
            bound = own.eps * (self.value.abs() + own.tiny) + self.ulps * working * self.scale
            if onednn and actual.dtype == torch.bfloat16:
                bound = bound + own.eps / 2 * self.rounded_terms
            good |= ((got - self.value).abs() <= bound) & wanted.isfinite()
        assert good.all(), (
            f"{context}: {(~good).sum()} of {good.numel()} differ, from "
            f"{(~good).nonzero()[0].tolist()}:\n{got[~good][:5]}\nis not\n{self.value[~good][:5]}"
        )


def guarded(count: int, dtype: torch.dtype) -> torch.Tensor:
    value = 1 if dtype == torch.bool else GUARD
    return torch.full(((count + 1) * dtype.itemsize,), value, dtype=torch.uint8).view(dtype)[:count]


def sample(shape: tuple[int, ...], dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Normal values, or small whole ones."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if is_integral(dtype):
        return torch.randint(-9 if dtype.is_signed else 0, 10, shape).to(dtype)
    return torch.randn(shape, dtype=widest(dtype)).to(dtype)


def laid_out(tensor: torch.Tensor, order: list[int], step: int, gap: int) -> torch.Tensor:
    """A copy amid guard values, whose axes lie in this order from the innermost."""
    strides, stride = [0] * tensor.dim(), step
    for axis in order:
        strides[axis] = stride
        stride = stride * tensor.shape[axis] + gap
    copy = guarded(stride + 16, tensor.dtype).as_strided(tensor.shape, strides, 3 if gap else 8)
    copy.copy_(tensor)
    copy.acl = getattr(tensor, "acl", {})
    return copy


def inner_first(tensor: torch.Tensor) -> list[int]:
    return list(reversed(range(tensor.dim())))


LAYOUTS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "dense": lambda t: laid_out(t, inner_first(t), 1, 0),
    "rows with gaps": lambda t: laid_out(t, inner_first(t), 1, 3),
    "reversed axes": lambda t: laid_out(t, list(range(t.dim())), 1, 0),
    "every second": lambda t: laid_out(t, inner_first(t), 2, 1),
}


def as_is(tensor: torch.Tensor, **overrides: object) -> torch.Tensor:
    """Keeps an input's own strides. `overrides` replace those of Device's descriptor."""
    kept = tensor.detach()
    kept.acl = overrides
    kept.is_fixed = True
    return kept


def _leaves(arguments: tuple) -> Iterator:
    for argument in arguments:
        for leaf in argument if type(argument) is list else [argument]:
            if isinstance(leaf, torch.Tensor | Expect):
                yield leaf


def _placed(argument: object, layout: str) -> object:
    if type(argument) is list:
        return [_placed(member, layout) for member in argument]
    if isinstance(argument, Expect):
        return _placed(argument.initial(), layout)
    if isinstance(argument, torch.Tensor) and not hasattr(argument, "is_fixed"):
        return LAYOUTS[layout](argument)
    return argument


def _storage(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())


def _run(
    device: Device, name: str, arguments: tuple, layout: str, context: str
) -> list[torch.Tensor]:
    placed = [_placed(argument, layout) for argument in arguments]
    bits = []
    results = device.run(name, placed)
    shared = len({t.untyped_storage().data_ptr() for t in _leaves(placed)}) < len(results)
    for leaf, given, result in zip(_leaves(arguments), _leaves(placed), results, strict=True):
        if isinstance(leaf, Expect):
            leaf.judge(result, context, device.uses_onednn)
            bits.append(_storage(result).clone())
            result.copy_(given.as_strided(result.shape, result.stride()))
        if not shared:
            assert torch.equal(_storage(result), _storage(given)), f"{context}: a stray write"
    assert bits, "nothing was checked"
    return bits


def _survive_distortions(device: Device, name: str, valid: list) -> None:
    """With one argument changed, a call is refused with a cause or runs. It never crashes."""
    for place, parameter in enumerate(exported_signatures()[name]):
        for changed in distortions(parameter.type, valid[place]):
            try:
                device.run(name, [*valid[:place], changed, *valid[place + 1 :]])
            except AclError as error:
                assert error.status in (PARAM_NULLPTR, PARAM_INVALID, BAD_INDEX), error
                assert name in error.message


def _check_with_onednn(device: Device, name: str, arguments: tuple) -> None:
    context = f"{name} in oneDNN"
    bits = []
    for threads in 1, 3:
        device.use(instruction_sets()[0], threads, onednn=True)
        bits.append(_run(device, name, arguments, "dense", context))
    assert all(map(torch.equal, *bits)), f"{context}: threads change the bits"
    for layout in list(LAYOUTS)[1:]:
        _run(device, name, arguments, layout, f"{context}, with {layout}")


def check(device: Device, name: str, *arguments: object) -> None:
    """In each layout, on each instruction set, fused and decomposed, and on 1 and 3 threads.

    The number of threads must not change a bit.
    Tuples become arrays of integers and lists lists of tensors. An Expect whose `before` is
    `as_is` a view of an input makes the two overlap.
    """
    best, *others = instruction_sets()
    device.use(best, threads=1)
    alone = _run(device, name, arguments, "dense", f"{name} on one thread")
    for instruction_set in others:
        device.use(instruction_set)
        _run(device, name, arguments, "dense", f"{name} on {instruction_set}")
    device.use(best, threads=3)
    together = _run(device, name, arguments, "dense", name)
    assert all(map(torch.equal, alone, together)), f"{name}: threads change the bits"
    if MAY_USE_ONEDNN.search(name):
        _check_with_onednn(device, name, arguments)
    device.use(best, decomposed=True)
    for layout in ("dense", "every second"):
        _run(device, name, arguments, layout, f"{name} decomposed, with {layout}")
    device.use(best)
    for layout in list(LAYOUTS)[1:]:
        _run(device, name, arguments, layout, f"{name} with {layout}")
    if sum(output.numel() for output in alone) < 20_000 and distorted[name] < DISTORTED_CASES:
        distorted[name] += 1
        _survive_distortions(device, name, list(map(materialised, arguments)))


def takes(name: str, dtype: torch.dtype) -> bool:
    """Whether the operator's first tensor may have this dtype."""
    return dtype in next(p for p in exported_signatures()[name] if "Tensor" in p.type).dtypes


def check_if_taken(device: Device, name: str, first: torch.Tensor, *arguments: object) -> None:
    """For a case that several operators share, not all of which list its dtype."""
    if takes(name, first.dtype):
        check(device, name, first, *arguments)
    else:
        refused(device, name, first, *map(materialised, arguments), says="not implemented for")


def check_once(device: Device, name: str, *arguments: object) -> None:
    """Only with dense tensors and the device's present settings."""
    _run(device, name, arguments, "dense", name)


def materialised(argument: object) -> object:
    """With a tensor in the place of each Expect."""
    return _placed(argument, "dense")


def refused(
    device: Device, name: str, *arguments: object, says: str, status: int = PARAM_INVALID
) -> None:
    """By either phase, or by the synchronise. `says` is a regex of the message."""
    with pytest.raises(AclError, match=says) as caught:
        device.run(name, arguments)
    assert caught.value.status == status
