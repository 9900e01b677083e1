"""Every f16 and bf16 input, and a sample of f32 across its whole range."""

from collections.abc import Sequence

import pytest
import torch
from binding import Argument, exported_operators
from subject import Case, Subject
from values import every_value, random_values, whole_range

SAMPLE_SIZE = 2**16


def wide_case(
    subject: Subject, dtype: torch.dtype, scalars: Sequence[Argument], count: int
) -> Case:
    if dtype == torch.float32 and subject.description.whole_range:
        rows = [whole_range(count) for _ in subject.inputs]
    elif dtype == torch.float32:
        rows = [random_values(dtype, (min(count, 2**17),)) for _ in subject.inputs]
    else:
        rows = [every_value(dtype)]
    dtypes = subject.dtypes_near(dtype)
    rows = [
        row if d == dtype else random_values(d, row.shape)
        for row, d in zip(rows, dtypes, strict=True)
    ]
    return subject.row_case(rows, scalars)


def wide_dtypes(subject: Subject) -> list[torch.dtype]:
    """A twin has the same kernels, and so is left out unless it stands alone."""
    if subject.in_place and subject.name.replace("Inplace", "") in exported_operators():
        return []
    unary = len(subject.inputs) == 1 and subject.description.whole_range
    dtypes = [torch.float32, *((torch.float16, torch.bfloat16) if unary else ())]
    return [dtype for dtype in dtypes if dtype in subject.inputs[-1].dtypes]


@pytest.mark.applies(to=wide_dtypes)
def test_accuracy(subject: Subject) -> None:
    others = subject.all_scalars()[1:]
    chosen = subject.random.sample(others, min(len(others), 3))
    cases = [
        wide_case(subject, d, subject.usual_scalars, SAMPLE_SIZE) for d in wide_dtypes(subject)
    ]
    cases += [wide_case(subject, torch.float32, scalars, SAMPLE_SIZE // 4) for scalars in chosen]
    subject.check_on_each_instruction_set(cases)
