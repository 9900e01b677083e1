"""Cases of test-backend-ops that the CANN backend claims, and that no runtime could pass."""

from typing import NamedTuple


class Exclusion(NamedTuple):
    op: str  # As in the table of the step `operators`.
    parameters: str  # An ECMAScript regex, searched for in the text between the parentheses.
    reason: str


EXCLUSIONS: list[Exclusion] = []
