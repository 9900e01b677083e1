import pytest
import torch
from harness import Expect, check, refused, sample


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int32, torch.bool])
@pytest.mark.parametrize("sizes", [(3, 5), (0, 4), (300, 700)])
def test_ger(device, dtype, sizes):
    a, b = (sample((size,), dtype) for size in sizes)
    check(device, "aclnnGer", a, b, Expect(torch.outer(a, b)))


def test_ger_refusals(device):
    a = sample((3,))
    refused(device, "aclnnGer", a, a, sample((3, 2)), says=r"out is DT_FLOAT \[3, 2\].*\[3, 3\]")
    refused(device, "aclnnGer", a, a, sample((3, 3), torch.int32), says="can't be cast")
