"""How minigrad says no. Whatever PyTorch offers and we leave out fails loudly, with what to write instead."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_NUMPY_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}  # PyTorch accepts these too
_INSTEAD = {
    "out": "Assign the result, or write `out.copy_(result)`.",
    "memory_format": "Leave it out, or call `.contiguous()` on the result.",
    "layout": "Leave it out: every tensor is dense.",
    **dict.fromkeys(["fused", "foreach", "capturable"], "Leave it out: it changes only PyTorch's speed."),
}


def refuse(what: str, instead: str) -> NoReturn:
    raise NotImplementedError(f"minigrad does not support {what}. {instead}")


def public(function: Function) -> Function:
    """Guard a public function against keywords that it lacks, and against arrays where tensors belong."""
    parameters = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    known = frozenset(parameters)
    name = function.__qualname__.removesuffix(".__init__")

    def respell(keyword: str, given: Mapping[str, Any]) -> str:
        if _NUMPY_SPELLINGS.get(keyword) in known.difference(given):
            return _NUMPY_SPELLINGS[keyword]
        if keyword not in known:
            offered = ", ".join(each for each in parameters if each != "self")
            refuse(f"the argument `{keyword}` of {name}()", _INSTEAD.get(keyword, f"It takes: {offered}."))
        return keyword

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if kwargs and not (takes_any or known.issuperset(kwargs)):
            kwargs = {respell(keyword, kwargs): value for keyword, value in kwargs.items()}
        try:
            return function(*args, **kwargs)
        except (AttributeError, TypeError):  # look for the usual cause only now, so that good calls pay nothing
            for keyword, value in (dict(zip(parameters, args, strict=False)) | kwargs).items():
                hint = function.__annotations__.get(keyword)
                if getattr(hint, "__name__", hint) == "Tensor" and not hasattr(value, "_array"):
                    raise TypeError(
                        f"{name}() needs a Tensor as `{keyword}`, but got {type(value).__name__}. "
                        "Convert it with minigrad.tensor(...)."
                    ) from None
            raise

    return cast(Function, guarded)


def missing_names(owner: str, instead: Mapping[str, str]) -> Callable[[str], NoReturn]:
    """Make a module's `__getattr__`, which Python calls only for names that the module lacks."""

    def explain(name: str) -> NoReturn:
        advice = instead.get(name, "docs/pytorch.md lists what is offered.")
        raise AttributeError(f"{owner} has no attribute {name!r}. {advice}")

    return explain
