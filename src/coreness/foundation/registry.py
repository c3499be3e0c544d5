"""From a name to a dataclass, for selectors, models, datasets and studies."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar, Self

from coreness.foundation.checks import check_choice
from coreness.foundation.plugins import load_plugins
from coreness.foundation.revisions import code_revision


class Registry[T: Component](Mapping[str, type[T]]):
    """The components of one kind. Those in `package` and in plug-ins load on first use."""

    def __init__(self, kind: str, package: str) -> None:
        self.kind, self._package = kind, package
        self._members: dict[str, type[T]] = {}
        self._built_in_loaded = False

    def add(self, name: str, member: type[T]) -> None:
        if not re.fullmatch(
            r"[A-Za-z_][\w-]*", name, re.ASCII
        ):  # it appears in overrides and paths
            raise ValueError(
                f"the {self.kind} name {name!r} must start with a letter, and hold only letters, "
                "digits, _ and -"
            )
        if not member.__module__.startswith("coreness."):
            self._load_built_in()  # so that a clash is reported here, at the plug-in
        earlier = self._members.get(name)
        if earlier and not _redefines(member, earlier):
            place = _file_of(earlier) or earlier.__module__
            raise ValueError(
                f"the {self.kind} name {name!r} is taken by {earlier.__qualname__} in {place}"
            )
        self._members[name] = member

    def make(self, name: str, options: Mapping[str, Any], setting: str | None = None) -> T:
        """The component with these options. An error calls its name `setting`."""
        check_choice(setting or self.kind, name, sorted(self))
        member = self[name]
        if inspect.isabstract(member):
            lacking = ", ".join(sorted(member.__abstractmethods__))  # type: ignore[attr-defined]
            raise ValueError(f"the {self.kind} {name} must define the method {lacking}")
        known = {option.name: option for option in fields(member)}
        for option in options.keys() - known:
            raise ValueError(
                f"{name} has no option {option!r}; it has {', '.join(known) or 'none'}"
            )
        for option in known.keys() - options.keys():
            if known[option].default is MISSING and known[option].default_factory is MISSING:
                raise ValueError(f"{name} needs a value for its option {option!r}")
        return member(**options)

    def code_of(self, name: str) -> str | None:
        """None for a name that only a record knows, such as that of a plug-in that is gone."""
        return self[name].code if name in self else None

    def __getitem__(self, name: str) -> type[T]:
        return _as_dataclass(self._loaded()[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded())

    def __len__(self) -> int:
        return len(self._loaded())

    def _loaded(self) -> dict[str, type[T]]:
        self._load_built_in()
        load_plugins()
        return self._members

    def _load_built_in(self) -> None:
        if not self._built_in_loaded:
            for module in iter_modules(import_module(self._package).__path__):
                if not module.ispkg:  # sub-packages hold heavy code that registers nothing
                    import_module(f"{self._package}.{module.name}")
            self._built_in_loaded = True


def _file_of(member: type) -> str | None:
    return getattr(sys.modules.get(member.__module__), "__file__", None)


def _redefines(member: type, earlier: type) -> bool:
    """Whether a module was reloaded, or a notebook has a new version of its class."""
    same_class = member.__qualname__ == earlier.__qualname__
    return member.__module__ == earlier.__module__ and (same_class or not _file_of(member))


def _as_dataclass[T: Component](member: type[T]) -> type[T]:
    """Without the decorator, a class's settings could be neither set nor recorded."""
    if "__dataclass_fields__" not in vars(member):
        for base in member.__bases__:
            if issubclass(base, Component):
                _as_dataclass(base)
        dataclass(frozen=True)(member)
    return member


def _unpickle(module: str, name: str) -> Component:
    load_plugins()
    member = getattr(import_module(module), name)
    return member.__new__(member)


@dataclass(frozen=True)
class Component:
    """A dataclass of settings. `class X(Base, name="x")` registers it as `x`."""

    registry: ClassVar[Registry[Any]]
    name: ClassVar[str]
    revision: ClassVar[int] = 1
    """Raised whenever released code begins to give other results."""
    code: ClassVar[str]
    """The revision, with a digest of the source if that is edited or a plug-in's."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.code = code_revision(cls.revision, cls.__module__)  # now, before any further edit
        cls.name = cls.__name__ if name is None else name  # never its parent's, which is a key
        if name is not None:
            cls.registry.add(name, cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return super().__new__(_as_dataclass(cls))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A new process can import a plug-in's file only after it has loaded the plug-ins."""
        module, name = type(self).__module__, type(self).__qualname__
        importable = getattr(sys.modules.get(module), name, None) is type(self)
        if not importable or module.partition(".")[0] in ("__main__", "coreness"):
            return super().__reduce_ex__(protocol)
        return _unpickle, (module, name), vars(self)

    def __post_init__(self) -> None:
        """Refuse bad settings."""

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    def identity(self) -> dict[str, Any]:
        """The settings and the code: the key of anything that is cached for this component."""
        return self.settings() | {"code": self.code}
