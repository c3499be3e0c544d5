"""Functions that Numba compiles. Numba is slow to import, so that waits for the first call."""

import logging
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from typing import Any

log = logging.getLogger(__name__)


class Compiled[**Arguments, Result]:
    """A function that Python and other compiled functions can both call. It releases the GIL.

    If `from_python` is given, a call from Python runs that instead.
    """

    def __init__(
        self,
        function: Callable[Arguments, Result],
        from_python: Callable[Arguments, Result] | None = None,
        **options: Any,
    ) -> None:
        update_wrapper(self, function)
        # Numba looks for these two names, and for `_numba_type_`, on what compiled code calls.
        self.py_func, self.targetoptions = function, options
        self._from_python = from_python

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return (self._from_python or self._dispatcher)(*arguments, **named)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        from numba import njit

        try:
            made = njit(cache=True, nogil=True, **self.targetoptions)(self.py_func)
        except RuntimeError:  # neither the package's folder nor the home folder is writable
            _say_that_nothing_is_cached()
            made = njit(nogil=True, **self.targetoptions)(self.py_func)
        return vars(self).setdefault("_dispatcher", made)  # threads that race must share one


def compiled[**Arguments, Result](
    **options: Any,
) -> Callable[[Callable[Arguments, Result]], Compiled[Arguments, Result]]:
    """A decorator that takes the options of `numba.njit`."""
    return lambda function: Compiled(function, **options)


@cache
def _say_that_nothing_is_cached() -> None:
    log.warning(
        "There is no writable folder for compiled code, so each run spends some seconds compiling "
        "it again. Set NUMBA_CACHE_DIR to a writable folder to avoid that."
    )
