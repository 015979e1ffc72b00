"""Show that a job can compute on its GPUs. It runs in the study's Python, from 2.7 on.

usage: gpu_check.py COUNT. The last line that it prints says why not.
"""

import ctypes
import sys

# One real operation each, since a build for another CUDA or another card still sees the device.
FRAMEWORKS = (
    ("torch", "assert (torch.ones(1, device='cuda') + 1).item() == 2"),
    ("jax", "assert (jax.device_put(1, jax.devices('gpu')[0]) + 1) == 2"),
    ("cupy", "assert int(cupy.ones(1).sum()) == 1"),
    ("tensorflow", "assert tensorflow.test.is_gpu_available(), 'it finds no GPU'"),
)


def driver_fault(count):  # type: (int) -> str
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        return "the driver's library cannot be loaded: " + str(error)
    status = driver.cuInit(0)  # it fails if there is no device
    if status == 304:
        return "the sandbox denies the driver something (CUDA error 304); try bubblewrap"
    if status:
        return "the driver does not start: CUDA error " + str(status)
    found = ctypes.c_int(1)
    if count > 1:
        driver.cuDeviceGetCount(ctypes.byref(found))
    return "the driver shows only " + str(found.value) if found.value < count else ""


def framework_fault():  # type: () -> str
    """One that works is enough: another may be there only to load data."""
    faults = []
    for name, operation in FRAMEWORKS:
        try:
            module = __import__(name)
        except ImportError:
            continue
        try:
            exec(operation, {name: module})
        except Exception as error:
            said = " ".join(str(error).split())[:300]
            faults.append(" ".join([name, getattr(module, "__version__", ""), "says:", said]))
        else:
            return ""
    return "; ".join(faults)


if __name__ == "__main__":
    sys.exit(driver_fault(int(sys.argv[1])) or framework_fault() or 0)
