"""The descriptions themselves."""

import pytest
from binding import exported_operators
from descriptions import DESCRIPTIONS, description_name

pytestmark = pytest.mark.few_kernels


def test_every_exported_operator_is_described() -> None:
    assert set(map(description_name, exported_operators())) - set(DESCRIPTIONS) == set()


def test_every_described_operator_is_exported() -> None:
    assert set(DESCRIPTIONS) - set(map(description_name, exported_operators())) == set()


def test_bounds_above_four_ulp_have_a_reason() -> None:
    assert [name for name, d in DESCRIPTIONS.items() if d.ulps > 4 and not d.reason] == []
