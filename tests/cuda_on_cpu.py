"""Compile a CUDA kernel as C++, and run it on NumPy arrays. This tests its arithmetic, indices and barriers."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

COMPILER = shutil.which("c++")
SHIM = Path(__file__).with_suffix(".h")
ENTRY_POINTS = """
extern "C" const char* parameters() { return signature(KERNEL); }
extern "C" bool run(unsigned blocks, unsigned count, void** values) { return launch(KERNEL, blocks, count, values); }
"""
MARGIN = 300  # elements on each side of an array: more than a block's threads can overshoot by
GUARD = 0x7F800001  # the bits of a signalling NaN: any arithmetic on it gives another NaN
one_at_a_time = threading.Lock()  # the shim keeps its state in globals


@functools.cache
def compiled(source, name):
    with tempfile.TemporaryDirectory() as folder:
        command = [COMPILER, "-std=c++17", "-shared", "-fPIC", f"-DKERNEL={name}", "-include", SHIM, "-x", "c++", "-"]
        subprocess.run([*command, "-o", f"{folder}/kernel.so"], input=source + ENTRY_POINTS, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/kernel.so")
    library.parameters.restype, library.run.restype = ctypes.c_char_p, ctypes.c_bool
    return library


def launch(source, name, blocks, threads, arguments):
    """Arrays are run between margins of NaN, which spoil any read beyond their ends, and show any write there."""
    library = compiled(source, name)
    given = [f"*{x.dtype}" if isinstance(x, np.ndarray) else np.asarray(x).dtype.name for x in arguments]
    if given != (expected := library.parameters().decode().split()):
        raise TypeError(f"{name} takes {expected}, but got {given}")
    arrays = {place: x for place, x in enumerate(arguments) if isinstance(x, np.ndarray)}
    if not all(x.flags.c_contiguous for x in arrays.values()) or not (blocks > 0 and 0 < threads <= 1024):
        raise ValueError(f"{name} needs contiguous arrays, at least one block, and at most 1024 threads in each")
    padded = {place: np.pad(x.ravel().view(np.int32), MARGIN, constant_values=GUARD) for place, x in arrays.items()}
    values = [np.array(padded[i][MARGIN:].ctypes.data if i in padded else x) for i, x in enumerate(arguments)]
    with one_at_a_time:
        met = library.run(blocks, threads, (ctypes.c_void_p * len(values))(*[x.ctypes.data for x in values]))
    assert met, f"not all the threads of {name} reached a barrier"
    for place, memory in padded.items():
        assert {*memory[:MARGIN], *memory[-MARGIN:]} == {GUARD}, f"{name} wrote outside array {place}"
        arrays[place][...] = memory[MARGIN:-MARGIN].view(arrays[place].dtype).reshape(arrays[place].shape)
