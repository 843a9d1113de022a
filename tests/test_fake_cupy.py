"""The stand-in is only worth something if it is as strict as CuPy."""

import inspect

import numpy as np
import pytest

from tests import cuda_on_cpu, fake_cupy


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: x + np.ones(3),
        lambda x: np.ones(3) * x,
        lambda x: x + [1, 2, 3],
        lambda x: np.concatenate([x, np.ones(3)]),
        lambda x: np.asarray(x),
        lambda x: x.__setitem__(slice(None), np.ones(3)),
        lambda x: np.exp(x, where=x > 0),
        lambda x: np.maximum.reduce(x),
        lambda x: np.vecdot(x, x),
        lambda x: np.insert(x, 0, 1),
        lambda x: x.max(initial=0),
        lambda x: np.argsort(x, stable=True),
        lambda x: np.add.at(x.astype(np.int8), [0], 1),
        lambda x: x.flags.writeable,
        lambda x: [0, 1][x.astype(int)[0]],
    ],
)
def test_it_refuses_what_cupy_refuses(misuse):
    with pytest.raises((TypeError, AttributeError)):
        misuse(fake_cupy.ndarray(np.arange(3.0)))


def test_it_wraps_indices_and_counts_syncs():
    x, before = fake_cupy.ndarray(np.arange(3.0)), fake_cupy.syncs
    wrapped, total = x[np.array([4])], x.sum()
    assert isinstance(total, fake_cupy.ndarray) and fake_cupy.syncs == before
    assert (wrapped.item(), float(total), bool(total), len(x[x > 0])) == (1, 3, True, 2)
    assert fake_cupy.syncs == before + 4


def test_all_that_it_offers_is_in_the_real_cupy():
    cupy = pytest.importorskip("cupy", reason="needs CuPy, though no GPU")
    for name, keywords in fake_cupy.FUNCTIONS.items():
        function = getattr(cupy, name)
        assert not keywords or set(keywords.split()) <= set(inspect.signature(function).parameters), name
    for name, keywords in fake_cupy.METHODS.items():
        signature = getattr(cupy.ndarray, name).__doc__.splitlines()[0]
        assert all(keyword in signature for keyword in keywords.split()), signature
    assert all(hasattr(cupy.ndarray, name) for name in fake_cupy.ATTRIBUTES)
    products = cupy._core._routines_linalg
    assert {name: getattr(products, name) for name in fake_cupy.COMPUTE_TYPES} == fake_cupy.COMPUTE_TYPES
    assert callable(products.set_compute_type) and callable(cupy.RawKernel("", "name"))


@pytest.mark.skipif(not cuda_on_cpu.COMPILER, reason="needs a C++ compiler")
def test_a_raw_kernel_is_held_to_its_types_its_arrays_and_its_barriers():
    source = """extern "C" __global__ void number(float* x, long long stop) {
        if (threadIdx.x >= stop) return;
        __syncthreads();
        x[threadIdx.x] = threadIdx.x;
    }"""
    kernel = fake_cupy.modules()["cupy"].RawKernel(source, "number")
    x = fake_cupy.ndarray(np.zeros(4, np.float32))
    kernel((1,), (4,), (x, 4))
    assert x.get().tolist() == [0, 1, 2, 3]
    for threads, arguments, message in [
        (4, (x, 4.0), "takes"),
        (4, (x.astype(np.float64), 4), "takes"),
        (2, (x[::2], 2), "contiguous"),
        (4, (x, 3), "barrier"),
        (5, (x, 5), "wrote outside"),
    ]:
        with pytest.raises((TypeError, ValueError, AssertionError), match=message):
            kernel((1,), (threads,), arguments)
