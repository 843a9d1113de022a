"""A strict stand-in for CuPy, backed by NumPy, so that the "cuda" tests run without a GPU.

It offers only what is listed here, refuses what CuPy refuses, wraps bad indices around as CuPy does, and counts each
time that the host would have to wait for the device. test_fake_cupy.py holds the lists against the real CuPy.
"""

import operator
import types

import numpy as np
import scipy.special

from tests import cuda_on_cpu

# Each function and method, with the keywords that it may be given.
FUNCTIONS = {
    **dict.fromkeys(["where", "broadcast_to", "may_share_memory", "isclose", "vdot", "flip", "argwhere"], ""),
    **dict.fromkeys(["concatenate", "stack", "argpartition", "take_along_axis", "take"], "axis"),
    **dict.fromkeys(["zeros_like", "ones_like", "empty_like", "full_like"], "dtype order shape"),
    **dict.fromkeys(["argmax", "argmin"], "axis keepdims"),
    "argsort": "axis kind",
}
METHODS = {
    **dict.fromkeys(["reshape", "transpose", "view", "ravel", "swapaxes"], ""),
    **dict.fromkeys(["max", "min", "any", "all"], "axis keepdims"),
    "sum": "axis dtype keepdims",
    "cumsum": "axis dtype",
    "astype": "order copy",
    "copy": "order",
}
ATTRIBUTES = ["shape", "ndim", "size", "dtype", "itemsize", "strides", "nbytes", "T", "mT"]
COMPUTE_TYPES = {"COMPUTE_TYPE_DEFAULT": 1, "COMPUTE_TYPE_TF32": 7}
syncs = 0


def _sync():
    global syncs
    syncs += 1


def _unwrap(value):
    """An operand of a kernel: our arrays and numbers, but neither NumPy's arrays nor lists."""
    if isinstance(value, ndarray):
        return value._values
    if isinstance(value, np.ndarray | list):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _argument(value):
    return type(value)(map(_argument, value)) if isinstance(value, list | tuple) else _unwrap(value)


def _wrap(value):
    """Full reductions give 0-d arrays, not scalars."""
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _call(function, allowed, args, kwargs):
    if unknown := set(kwargs) - set(allowed.split()):
        raise TypeError(f"CuPy's {function.__name__} is not known to take {unknown}")
    return _wrap(function(*map(_argument, args), **{name: _argument(value) for name, value in kwargs.items()}))


def _key(key, shape):
    """Index arrays may be NumPy's, or lists. Those out of range wrap around; a mask has to be counted first."""
    parts = [part._values if isinstance(part, ndarray) else part for part in (key if type(key) is tuple else (key,))]
    parts = [np.array(part) if isinstance(part, list) else part for part in parts]
    if any(isinstance(part, np.ndarray) and part.dtype == bool for part in parts):
        _sync()
        return tuple(parts)
    axis, spare = 0, len(shape) - sum(part is not None and part is not ... for part in parts)
    for position, part in enumerate(parts):
        if isinstance(part, np.ndarray) and part.dtype.kind in "iu" and shape[axis]:
            parts[position] = part.astype(np.int64) % shape[axis]
        axis += spare if part is ... else part is not None
    return (*parts, *[...] * all(part is not ... for part in parts))


class ndarray:
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, values):
        self._values = values

    def __getattr__(self, name):
        if name in ATTRIBUTES:
            return _wrap(getattr(self._values, name))
        if name in METHODS:
            return lambda *args, **kwargs: _call(getattr(self._values, name), METHODS[name], args, kwargs)
        raise AttributeError(f"CuPy's ndarray is not known to have {name!r}")

    @property
    def flags(self):
        return types.SimpleNamespace(c_contiguous=self._values.flags.c_contiguous)

    @property
    def data(self):
        return types.SimpleNamespace(ptr=self._values.ctypes.data)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *inputs, out=None, **kwargs):
        if ufunc is np.add and method == "at":
            target, key, values = inputs
            if target.dtype.name not in ("float32", "float64", "int32", "int64"):
                raise TypeError(f"add.at does not support {target.dtype}")
            return np.add.at(target._values, _key(key, target.shape), _unwrap(values))
        if method != "__call__" or kwargs or ufunc is np.vecdot:
            raise TypeError(f"CuPy is not known to support {ufunc.__name__}.{method} with {kwargs}")
        with np.errstate(all="ignore"):  # a GPU does not warn
            result = ufunc(*map(_unwrap, inputs), **({"out": _unwrap(out[0])} if out else {}))
        return out[0] if out else _wrap(result)

    def __array_function__(self, function, kinds, args, kwargs):
        if function.__name__ not in FUNCTIONS:
            return NotImplemented
        if function is np.may_share_memory and not all(isinstance(x, ndarray) for x in args):
            raise TypeError("Unsupported type numpy.ndarray")
        if function is np.argwhere:
            _sync()
        if function in (np.take, np.take_along_axis):
            axis = kwargs["axis"] if "axis" in kwargs else args[2]
            args = (args[0], args[1] % max(args[0].shape[axis], 1), *args[2:])
        return _call(function, FUNCTIONS[function.__name__], args, kwargs)

    def __getitem__(self, key):
        return _wrap(self._values[_key(key, self.shape)])

    def __setitem__(self, key, value):
        self._values[_key(key, self.shape)] = _unwrap(value)

    def __len__(self):
        return len(self._values)

    def get(self):
        _sync()
        return self._values.copy()

    def item(self):
        return self.get().item()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __repr__(self):
        return repr(self.get())

    def __reduce__(self):
        return ndarray, (self.get(),)

    def __neg__(self):
        return np.negative(self)

    def __abs__(self):
        return np.abs(self)

    def __invert__(self):
        return np.invert(self)


def _operator(name, reflected=False):
    function = getattr(operator, f"__{name}__")

    def method(self, other):
        with np.errstate(all="ignore"):
            result = function(*(_unwrap(other), self._values) if reflected else (self._values, _unwrap(other)))
        return self if name.startswith("i") else _wrap(result)

    return method


for _name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor"]:
    setattr(ndarray, f"__{_name}__", _operator(_name))
    setattr(ndarray, f"__r{_name}__", _operator(_name, reflected=True))
    setattr(ndarray, f"__i{_name}__", _operator(f"i{_name}"))
for _name in ["eq", "ne", "lt", "le", "gt", "ge"]:
    setattr(ndarray, f"__{_name}__", _operator(_name))


def _default_rng(seed):
    generator = np.random.default_rng(seed)
    return types.SimpleNamespace(random=lambda size, dtype: _wrap(generator.random(size, dtype)))


def _as_strided(x, shape, strides):
    return _wrap(np.lib.stride_tricks.as_strided(_unwrap(x), shape, strides))


def _raw_kernel(code, name):
    return lambda grid, block, args: cuda_on_cpu.launch(code, name, *grid, *block, list(map(_unwrap, args)))


def modules():
    """What to put in sys.modules."""
    names = ["cupy", "cupy._core", "cupyx", "cupyx.scipy", "cupyx.scipy.special"]
    made = {name: types.ModuleType(name) for name in names}
    vars(made["cupy"]).update(
        ndarray=ndarray,
        RawKernel=_raw_kernel,
        is_available=lambda: True,
        asarray=lambda x: x if isinstance(x, ndarray) else ndarray(np.array(x, order="K")),
        full=lambda shape, value, dtype: _wrap(np.full(shape, _unwrap(value), dtype)),
        zeros=lambda shape, dtype=float: _wrap(np.zeros(shape, dtype)),
        arange=lambda stop: _wrap(np.arange(stop)),
        random=types.SimpleNamespace(default_rng=_default_rng),
        lib=types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=_as_strided)),
    )
    compute_types = {}
    made["cupy._core"]._routines_linalg = types.SimpleNamespace(
        **COMPUTE_TYPES, set_compute_type=compute_types.__setitem__, get_compute_type=compute_types.__getitem__
    )
    made["cupyx.scipy.special"].erf = lambda x: _wrap(scipy.special.erf(_unwrap(x)))
    return made
