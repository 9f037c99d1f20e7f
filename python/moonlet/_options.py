"""The Tabular estimators' parameters, which come from the table of the command's options."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from . import _native
from ._threads import thread_count

_Class = TypeVar("_Class", bound=type)
OptionValues = list[tuple[str, str]]


class Option(NamedTuple):
    flag: str
    value_name: str
    repeats: bool
    help: str

    @property
    def name(self) -> str:
        return self.flag.replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return not self.value_name


# The class and `y` settle the first two. A frame is in memory, and has no lines or bytes.
_NOT_OFFERED = {"target", "task", "memory", "header", "encoding", "skip-bad-rows"}
_FIT = [Option(*row) for row in _native.FIT_OPTIONS if row[0] not in _NOT_OFFERED]
_READ = [Option(*row) for row in _native.READ_OPTIONS if row[0] not in _NOT_OFFERED]
_OUR_OWN = {
    "random_state": (None, "scikit-learn's name for seed; it may be a RandomState"),
    "n_jobs": (None, "scikit-learn's name for threads; -1 is every core"),
    "verbose": ("auto", 'Show progress and notes; "auto" does in a terminal or a notebook'),
}


def with_options(*unsuitable: str) -> Callable[[_Class], _Class]:
    """Gives a class a keyword parameter and a docstring entry for each option."""
    offered = {
        option.name: (False if option.is_switch else None, option.help)
        for option in _FIT + _READ
        if option.name not in unsuitable
    } | _OUR_OWN
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    keyword = inspect.Parameter.KEYWORD_ONLY
    signature = inspect.Signature(
        [own, *(inspect.Parameter(name, keyword, default=row[0]) for name, row in offered.items())]
    )

    def decorate(cls: _Class) -> _Class:
        def initialize(self: object, /, **options: Any) -> None:
            signature.bind(self, **options)
            for name, (default, _) in offered.items():
                setattr(self, name, options.get(name, default))

        initialize.__dict__["__signature__"] = signature
        initialize.__name__, initialize.__qualname__ = "__init__", f"{cls.__name__}.__init__"
        type.__setattr__(cls, "__init__", initialize)
        entries = "\n".join(
            f"{name} : default={default!r}\n"
            + textwrap.indent(textwrap.fill(text + ".", 92), "    ")
            for name, (default, text) in offered.items()
        )
        cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("{parameters}", entries)
        return cls

    return decorate


def _texts(option: Option, value: Any) -> list[str]:
    """What would follow the option on a command line, once for each time that it is given."""
    if value is None:
        return []
    if isinstance(value, (bool, np.bool_)) and option.is_switch:
        return ["true"] if value else []
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, str) or not np.iterable(value):
        return [str(value)]
    items = [str(item) for item in value]
    return items if option.repeats else [",".join(items) or "none"]


def _values(options: list[Option], given: Mapping[str, Any]) -> OptionValues:
    return [
        (option.flag, text) for option in options for text in _texts(option, given.get(option.name))
    ]


def _value_of(option: Option, texts: list[str]) -> Any:
    """The parameter that `_texts` would spell so."""
    if option.is_switch:
        return True
    if option.repeats:
        return texts
    if option.value_name == "SIZES":
        return tuple(int(size) for size in texts[-1].split(",") if size != "none")
    number = {"N": int, "X": float, "P": float, "SECONDS": float}.get(option.value_name)
    return number(texts[-1]) if number else texts[-1]


def set_recorded_options(estimator: Any, recorded: OptionValues) -> None:
    """Gives the estimator the parameters that its model was trained with."""
    for option in _FIT + _READ:
        texts = [text for flag, text in recorded if flag == option.flag]
        if texts and hasattr(estimator, option.name):
            setattr(estimator, option.name, _value_of(option, texts))


def threads_of(estimator: Any) -> int:
    if estimator.threads is not None and estimator.n_jobs is not None:
        raise ValueError("n_jobs is another name for threads. Give only one of them.")
    return thread_count(estimator.n_jobs if estimator.threads is None else estimator.threads or -1)


def option_values(estimator: Any) -> tuple[OptionValues, OptionValues]:
    """The options for training, and those for reading."""
    given = estimator.get_params(deep=False) | {"threads": threads_of(estimator)}
    state = estimator.random_state
    if state is not None and estimator.seed is not None:
        raise ValueError("random_state is another name for seed. Give only one of them.")
    if state is not None:
        is_seed = isinstance(state, Integral)
        given["seed"] = state if is_seed else check_random_state(state).randint(2**31 - 1)
    return _values(_FIT, given), _values(_READ, given)
