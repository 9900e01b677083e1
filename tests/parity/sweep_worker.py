"""One side of bench/sweep.py: times every out-of-place operator, in Foothill or in PyTorch."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import torch
from binding import Argument, Device, Scalar, exported_operators
from dtypes import DTYPE_BY_NAME
from expectation import plain
from subject import Subject
from timing import Call, foothill_call, serve

SHAPE = (1024, 1024)
DTYPES = ("f32", "f16", "bf16", "f64")
ALLOCATES, PREALLOCATED = "allocates", "out"


def typical_values(dtype: torch.dtype, shape: tuple[int, ...], domain: tuple[float, float]):
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    return torch.empty(shape).uniform_(*domain).to(dtype)


def arguments_of(subject: Subject, dtype: torch.dtype, shape: tuple[int, ...]) -> list[Argument]:
    """With the first of each scalar's values, and the dtype that the result has."""
    torch.manual_seed(0)
    # PyTorch takes a bool alpha only with bool tensors.
    scalars = [
        Scalar(1, torch.int64) if isinstance(scalar, Scalar) and scalar.value is True else scalar
        for scalar in subject.usual_scalars
    ]
    domain = subject.description.domain
    dtypes = subject.dtypes_near(dtype)
    output = subject.random_case(dtypes).output.dtype
    shapes = subject.input_shapes(shape, scalars)
    tensors = [typical_values(*kind, domain) for kind in zip(dtypes, shapes, strict=True)]
    return subject.arguments(tensors, scalars, torch.zeros(shape, dtype=output))


def pytorch_call(subject: Subject, arguments: list[Argument]) -> tuple[str, Callable[[], object]]:
    given = dict(zip(subject.parameters, arguments, strict=True))
    call = partial(subject.description.pytorch, *(plain(given[p]) for p in subject.taken))
    call()
    try:
        call(out=given[subject.output])
    except (TypeError, RuntimeError):
        return ALLOCATES, call
    return PREALLOCATED, partial(call, out=given[subject.output])


def cases(device: Device | None) -> Iterator[tuple[str, Subject, torch.dtype]]:
    """Those that both sides have."""
    for name in exported_operators():
        subject = Subject(device, name)
        for short_name in () if subject.in_place else DTYPES:
            dtype = DTYPE_BY_NAME[short_name]
            if dtype not in subject.inputs[-1].dtypes:
                continue
            try:
                form, _ = pytorch_call(subject, arguments_of(subject, dtype, (4, 4)))
            except NotImplementedError:
                continue
            yield f"{form}/{name.removeprefix('aclnn')}/{short_name}", subject, dtype


def main(side: str) -> None:
    device = Device() if side == "foothill" else None
    if device:
        torch.set_num_threads(1)
    listed = {key: rest for key, *rest in cases(device)}

    def prepare(key: str, cleanup: ExitStack) -> Call:
        subject, dtype = listed[key]
        arguments = arguments_of(subject, dtype, SHAPE)
        if device:
            return foothill_call(device, subject.name, arguments, cleanup)
        return pytorch_call(subject, arguments)[1]

    serve(listed, prepare)


if __name__ == "__main__":
    main(sys.argv[1])
