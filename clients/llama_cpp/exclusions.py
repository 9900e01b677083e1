"""Cases of test-backend-ops that the CANN backend claims, and that no runtime could pass."""

from typing import NamedTuple


class Exclusion(NamedTuple):
    op: str  # As in the table of the step `operators`.
    parameters: str  # An ECMAScript regex, searched for in the text between the parentheses.
    reason: str


BLOCK_TYPES = r"^type=(f8_|i?q\d)"
SKIPPED_EXPERTS = "passes the expert -1 on as an index"

EXCLUSIONS = [
    Exclusion("ADD", BLOCK_TYPES, "passes quantised blocks as elements"),
    Exclusion("CONCAT", BLOCK_TYPES, "passes quantised blocks as elements"),
    Exclusion("FLASH_ATTN_EXT", r"mask_ne23=\[2,2\]", "passes a mask of 2 batches for 4"),
    Exclusion("GET_ROWS", "^type=q8_0,.*vs0=1", "takes a view of Q8_0 for a whole tensor"),
    Exclusion("MUL_MAT_FUSION", "skip=1", SKIPPED_EXPERTS),
    Exclusion("MUL_MAT_ID", "skip=1", SKIPPED_EXPERTS),
    Exclusion("MUL_MAT_ID_FUSION", "skip=1", SKIPPED_EXPERTS),
    Exclusion("SET_ROWS", "^type_src=f16,type_dst=f32", "describes f16 data as f32"),
    Exclusion("SWIGLU_CLAMP", "^type=bf16", "rounds twice, where its reference rounds once"),
    Exclusion("TIMESTEP_EMBEDDING", r"dim=\d*[13579],", "joins two halves into an odd length"),
]
