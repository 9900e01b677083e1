"""Calls the toolkit at $ASCEND_HOME_PATH with PyTorch's CPU tensors, through device memory."""

import ctypes
import os
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

import torch

Number = bool | int | float | complex
Argument = torch.Tensor | Number
# The dtypes that each parameter allows, in the order of the call.
Parameters = dict[str, list[torch.dtype]]

DTYPES = [
    ("bool", torch.bool, 12),
    ("u8", torch.uint8, 4),
    ("u16", torch.uint16, 7),
    ("u32", torch.uint32, 8),
    ("u64", torch.uint64, 10),
    ("s8", torch.int8, 2),
    ("s16", torch.int16, 6),
    ("s32", torch.int32, 3),
    ("s64", torch.int64, 9),
    ("f16", torch.float16, 1),
    ("bf16", torch.bfloat16, 27),
    ("f32", torch.float32, 0),
    ("f64", torch.float64, 11),
    ("c32", torch.complex32, 33),
    ("c64", torch.complex64, 16),
    ("c128", torch.complex128, 17),
]
DTYPE_BY_NAME = {name: dtype for name, dtype, _ in DTYPES}
ACL_DATA_TYPE = {dtype: code for _, dtype, code in DTYPES}

# As torch_npu passes them.
SCALAR_DTYPE = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
FORMAT_BY_RANK = {3: 47, 4: 0, 5: 30}
FORMAT_ND = 2

MALLOC_HUGE_FIRST = 0
HOST_TO_DEVICE = 1
DEVICE_TO_HOST = 2
PARAM_INVALID = 161002


class AclError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"status {status}: {message}")
        self.status = status


def toolkit() -> Path:
    if "ASCEND_HOME_PATH" not in os.environ:
        raise RuntimeError("ASCEND_HOME_PATH is not set: source the toolkit's set_env.sh")
    return Path(os.environ["ASCEND_HOME_PATH"])


def listed_operators() -> dict[str, Parameters]:
    """What `foothill ops` prints."""
    listing = subprocess.check_output([toolkit() / "bin/foothill", "ops"], text=True)
    operators = {}
    for paragraph in listing.split("\n\n")[1:]:
        title, *lines = paragraph.splitlines()
        operators[title.split(":")[0]] = {
            parameter: [DTYPE_BY_NAME[name] for name in names]
            for parameter, *names in map(str.split, lines)
        }
    return operators


def int64_array(values: Sequence[int]) -> ctypes.Array[c_int64]:
    return (c_int64 * len(values))(*values)


class Device:
    """Device 0 and a stream on it."""

    def __init__(self) -> None:
        self.runtime, self.meta, self.operators = (
            ctypes.CDLL(str(toolkit() / f"lib64/lib{name}.so"))
            for name in ("ascendcl", "nnopbase", "opapi")
        )
        self.runtime.aclGetRecentErrMsg.restype = ctypes.c_char_p
        self.meta.aclCreateTensor.restype = c_void_p
        self.meta.aclCreateScalar.restype = c_void_p
        self.stream = c_void_p()
        self._check(self.runtime.aclInit(None))
        self._check(self.runtime.aclrtSetDevice(0))
        self._check(self.runtime.aclrtCreateStream(byref(self.stream)))

    def close(self) -> None:
        self._check(self.runtime.aclrtDestroyStream(self.stream))
        self._check(self.runtime.aclrtResetDevice(0))
        self._check(self.runtime.aclFinalize())

    def run(self, name: str, arguments: Sequence[Argument]) -> None:
        """Runs both phases, then copies the whole storage of every tensor back to the host."""
        with ExitStack() as cleanup:
            descriptors = []
            downloads = []
            for argument in arguments:
                if isinstance(argument, torch.Tensor):
                    storage = argument.untyped_storage()
                    host, size = c_void_p(storage.data_ptr()), storage.nbytes()
                    memory = self._allocate(size, cleanup)
                    self._copy(memory, host, size, HOST_TO_DEVICE)
                    downloads.append((host, memory, size))
                    descriptors.append(self._describe_tensor(argument, memory, cleanup))
                else:
                    descriptors.append(self._describe_scalar(argument, cleanup))

            needed, executor = c_uint64(), c_void_p()
            phase_one = getattr(self.operators, f"{name}GetWorkspaceSize")
            self._check(phase_one(*descriptors, byref(needed), byref(executor)))
            workspace = self._allocate(needed.value, cleanup)
            self._check(getattr(self.operators, name)(workspace, needed, executor, self.stream))
            self._check(self.runtime.aclrtSynchronizeStream(self.stream))
            for host, memory, size in downloads:
                self._copy(host, memory, size, DEVICE_TO_HOST)

    def _check(self, status: int) -> None:
        if status != 0:
            raise AclError(status, (self.runtime.aclGetRecentErrMsg() or b"").decode())

    def _allocate(self, size: int, cleanup: ExitStack) -> c_void_p:
        memory = c_void_p()
        if size > 0:
            self._check(self.runtime.aclrtMalloc(byref(memory), c_size_t(size), MALLOC_HUGE_FIRST))
            cleanup.callback(lambda: self._check(self.runtime.aclrtFree(memory)))
        return memory

    def _copy(self, target: c_void_p, source: c_void_p, size: int, kind: int) -> None:
        if size > 0:
            count = c_size_t(size)
            self._check(self.runtime.aclrtMemcpy(target, count, source, count, kind))

    def _describe_tensor(
        self, view: torch.Tensor, memory: c_void_p, cleanup: ExitStack
    ) -> c_void_p:
        tensor = c_void_p(
            self.meta.aclCreateTensor(
                int64_array(view.shape),
                c_uint64(view.dim()),
                ACL_DATA_TYPE[view.dtype],
                int64_array(view.stride()),
                c_int64(int(view.storage_offset())),
                FORMAT_BY_RANK.get(view.dim(), FORMAT_ND),
                int64_array([view.untyped_storage().nbytes() // view.element_size()]),
                c_uint64(1),
                memory,
            )
        )
        cleanup.callback(self.meta.aclDestroyTensor, tensor)
        return tensor

    def _describe_scalar(self, number: Number, cleanup: ExitStack) -> c_void_p:
        value = torch.tensor(number, dtype=SCALAR_DTYPE[type(number)])
        scalar = c_void_p(
            self.meta.aclCreateScalar(c_void_p(value.data_ptr()), ACL_DATA_TYPE[value.dtype])
        )
        cleanup.callback(self.meta.aclDestroyScalar, scalar)
        return scalar
