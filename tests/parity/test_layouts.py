"""Broadcasting, views and sizes."""

import itertools

import pytest
import torch
from subject import Subject
from values import INPUT_LAYOUTS, OUTPUT_LAYOUTS, dense, random_values, transposed

# The inputs get every arrangement of the shapes of one group.
SHAPE_GROUPS = [
    [(5, 3, 37), (5, 1, 1), (37,)],
    [(70, 3), (70, 1), ()],
    [(2, 1, 2, 1, 3, 1, 2, 5), (3, 1, 2, 1, 2, 1, 1)],
    [(), (1,)],
    [(3, 0, 2), (1, 2)],
]


@pytest.mark.applies(to=lambda subject: subject.description.shapes is None)
def test_broadcasting(subject: Subject) -> None:
    kinds = list(itertools.product(subject.some_dtypes(), subject.all_scalars(2)))
    for shapes in SHAPE_GROUPS:
        for arrangement in itertools.product(shapes, repeat=len(subject.inputs)):
            for dtypes, scalars in subject.sample(kinds, 1):
                subject.check(subject.case(list(map(random_values, dtypes, arrangement)), scalars))


@pytest.mark.applies(to=lambda subject: subject.description.shapes is not None)
def test_inputs_with_shapes_of_their_own(subject: Subject) -> None:
    shapes = [(5, 3, 37), (70, 3), (2, 1, 2, 1, 3, 1, 2, 5), (1, 1), (0, 3, 2)]
    for shape, scalars in itertools.product(shapes, subject.all_scalars()):
        for dtypes in subject.sample(subject.some_dtypes(), 2):
            subject.check(subject.case(subject.random_inputs(dtypes, scalars, shape), scalars))


def test_views(subject: Subject) -> None:
    choices = [INPUT_LAYOUTS] * len(subject.inputs)
    if subject.in_place:
        choices[0] = OUTPUT_LAYOUTS
    outputs = [dense] if subject.in_place else OUTPUT_LAYOUTS
    calls = itertools.product(itertools.product(*choices), outputs, subject.some_dtypes())
    scalars = subject.usual_scalars
    for layouts, output_layout, dtypes in subject.sample(calls, 16):
        tensors = subject.random_inputs(dtypes, scalars, (2, 9, 19))
        views = [layout(tensor) for layout, tensor in zip(layouts, tensors, strict=True)]
        subject.check(subject.case(views, scalars, None, output_layout))


def test_enough_elements_for_threads(subject: Subject) -> None:
    # Even two bool tensors of this size are worth more than one thread.
    shape = (517, 389)
    # The references for u64 work element by element.
    quick = [dtypes for dtypes in subject.some_dtypes() if torch.uint64 not in dtypes]
    kinds = zip(subject.all_scalars(2)[:2] * 2, (dense, transposed), strict=False)
    for dtypes, (scalars, layout) in subject.sample(itertools.product(quick, kinds), 1):
        *tensors, last = subject.random_inputs(dtypes, scalars, shape)
        subject.check(subject.case([*tensors, layout(last)], scalars))
