"""One side of bench/sweep.py: times every out-of-place operator, in Foothill or in PyTorch.

It lists its cases, and then answers each `SECONDS CASE` with the median seconds of a call.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from ctypes import byref, c_uint64, c_void_p
from functools import partial
from itertools import pairwise
from statistics import median
from time import perf_counter

import torch
from binding import Argument, Device, DeviceCall, Scalar, exported_operators
from dtypes import DTYPE_BY_NAME
from expectation import plain
from subject import Subject

SHAPE = (1024, 1024)
DTYPES = ("f32", "f16")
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


def foothill_call(subject: Subject, arguments: list[Argument], cleanup: ExitStack):
    """Both phases and the synchronisation. The workspace is always empty."""
    device = subject.device
    prepared = DeviceCall(device, subject.name, arguments, cleanup)
    needed, executor = c_uint64(), c_void_p()
    phase_one = partial(prepared.phase_one, *prepared.passed, byref(needed), byref(executor))
    phase_two = partial(prepared.phase_two, None, needed, executor, device.stream)
    synchronize = partial(device.runtime.aclrtSynchronizeStream, device.stream)
    return lambda: device.check(phase_one() or phase_two() or synchronize())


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


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    # Wakes the threads and fills the caches.
    call()
    times = [perf_counter()]
    while times[-1] - times[0] < seconds:
        call()
        times.append(perf_counter())
    # A sample is so short that one lost time slice would decide a mean.
    return median(end - start for start, end in pairwise(times))


def main(side: str) -> None:
    device = Device() if side == "foothill" else None
    if device:
        torch.set_num_threads(1)
    listed = {key: rest for key, *rest in cases(device)}
    # The protocol has room for the bytes that a case moves, which the sweep does not use.
    print(*(f"{key}/0/0" for key in listed), "", sep="\n", flush=True)

    current, call = None, None
    with ExitStack() as cleanup:
        for request in sys.stdin:
            seconds, key = request.split()
            if key != current:
                cleanup.close()
                current, (subject, dtype) = key, listed[key]
                arguments = arguments_of(subject, dtype, SHAPE)
                if device:
                    call = foothill_call(subject, arguments, cleanup)
                else:
                    _, call = pytorch_call(subject, arguments)
            print(median_seconds(call, float(seconds)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
