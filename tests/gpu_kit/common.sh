# Sourced by the kit's commands: selects its toolkit and the GPU, or ends with the reason why not.

kit=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$kit/toolkit/set_env.sh"
export FOOTHILL_DEVICE=cuda

# A machine with PyTorch's CUDA build has NVRTC among its Python packages.
if [[ -z ${FOOTHILL_NVRTC:-} && $(foothill info 2>&1) == *"NVRTC is missing"* ]]; then
  FOOTHILL_NVRTC=$("${PYTHON:-python3}" -c '
import glob, os, sys
found = [f for p in sys.path for f in glob.glob(glob.escape(p) + "/nvidia/*/lib/libnvrtc.so.*")]
print(os.path.dirname(max(found, key=os.path.basename, default="")))' || true)
  export FOOTHILL_NVRTC
fi
foothill info
