"""Watching imports. Audit and profile hooks are called before the deed, so a refused one never happens."""

from __future__ import annotations

import builtins
import gc
import os
import sys

from hookd_daemon.guest import facts, rules, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, NoReturn

_machinery: Any = sys.modules["_frozen_importlib"]
_file_machinery: Any = sys.modules["_frozen_importlib_external"]
_Generator = type(_ for _ in ())
_GUEST = os.path.dirname(__file__)
_TIMES = {"st_mtime", "st_mtime_ns", "st_ctime", "st_size", "getmtime", "getctime", "getsize", "stat"}


class Record:
    """One module's import."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_own = False  # not of the standard library
        self.imports = {name.rpartition(".")[0]} - {""}
        self.found: dict[str, object] = {}  # for each top-level name that was looked for
        self.facts: dict[facts.Question, object] = {}
        self.names: set[str] = set()  # in the code that ran
        self.ran_in: set[str] = set()  # the modules which that code is from
        self.loggers: set[str] = set()  # that it asked for

    def absorb(self, failed: Record) -> None:
        self.found.update(failed.found)
        self.facts.update(failed.facts)
        self.imports |= failed.imports
        self.loggers |= failed.loggers


class Recorder:
    """It cannot be taken out again, so it needs a process of its own."""

    def __init__(self, refuse: Callable[[list[str], str], NoReturn], lists_subclasses: bool) -> None:
        self.records: list[Record] = []
        self.refused: dict[str, str] = {}
        self.is_disposable = False  # only then may a hook's own code run in this process
        self._give_up = refuse
        self._lists_subclasses = lists_subclasses
        self._stack = [Record("")]
        self._known = set(sys.modules)
        self._own: set[str] = set()
        self._seen: set[int] = set()
        self._holders: list[object] = []
        self._snapshot: state.Snapshot | None = None
        self._judging = False
        for module in list(sys.modules.values()):
            self._watch(module)
        self._intercept()

    def _intercept(self) -> None:
        _wrap(builtins, "__import__", self._import)
        _wrap(_machinery, "_find_and_load", self._find_and_load)
        _wrap(_machinery, "_find_spec", self._find_spec)
        if "importlib.util" in sys.modules:  # a .pth file imported it, so it has the real one
            _wrap(sys.modules["importlib.util"], "_find_spec", self._find_spec)
        _wrap(_machinery, "_load_unlocked", self._load)
        _wrap(_file_machinery, "_path_stat", self._stat_module)
        for name in ("stat", "lstat", "access", "listdir", "scandir", "readlink", "getcwd"):
            _wrap(os, name, self._look)
        os.environ._data = _Variables(self._note)  # type: ignore[attr-defined]
        sys.addaudithook(self._audit)

    def _judge(self, judging: bool) -> bool:
        """Switch between a module's own code, and the standard library's or ours. Returns which it was."""
        was, self._judging = self._judging, False
        sys.setprofile(self._profile if judging else None)
        self._judging = judging
        return was

    def _refuse(self, why: str) -> NoReturn:
        self._judge(False)
        self._give_up([record.name for record in self._stack[1:]], why)

    def _note(self, *question: Any) -> None:
        self._stack[-1].facts.setdefault(question, facts.answer(question))

    def _import(self, real: Any, name: str, *arguments: Any, **options: Any) -> Any:
        module = real(name, *arguments, **options)
        wanted = (*arguments, None, None, None)[2] or options.get("fromlist")
        name = getattr(module, "__name__", name) if wanted else name
        self._stack[-1].imports.update([name, *(f"{name}.{item}" for item in wanted or ())])
        return module

    def _find_and_load(self, real: Any, name: str, *arguments: Any) -> Any:
        importer = self._stack[-1]
        importer.imports.add(name)
        if name in sys.modules:
            return real(name, *arguments)
        judging = self._judge(False)
        self._check_unchanged(judging)
        self._stack.append(record := Record(name))
        try:
            if name in self.refused or name.partition(".")[0] in rules.UNFIT_STDLIB:
                self._refuse(self.refused.get(name, "it cannot be shared"))
            return real(name, *arguments)
        except BaseException:
            importer.absorb(record)
            raise
        finally:
            self._stack.pop()
            self._file(record)
            self._take_snapshot(judging)
            self._judge(judging)

    def _file(self, record: Record) -> None:
        """With it go the modules that it put into `sys.modules` by hand, as `os` does with `os.path`."""
        for name in sys.modules.keys() - self._known - {busy.name for busy in self._stack}:
            self._known.add(name)
            self.records.append(record if name == record.name else Record(name))
            self.records[-1].imports.add(record.name)
            record.imports.add(name)
            self._watch(sys.modules[name])

    def _find_spec(self, real: Any, name: str, path: Any, *arguments: Any) -> Any:
        judging, record = self._judge(False), self._stack[-1]
        try:
            spec = real(name, path, *arguments)
            if path is None and getattr(spec, "origin", None) not in ("built-in", "frozen"):
                record.found[name] = facts.view_of().get(name)
            elif path is not None and not all(state.is_stdlib(folder + os.sep) for folder in path):
                self._note("submodule", name.rpartition(".")[2], tuple(path))
            return spec
        finally:
            self._judge(judging)

    def _stat_module(self, real: Any, path: str) -> Any:
        if path.endswith(".py") and not state.is_stdlib(path):
            self._note("stamp", path)
            # Python trusts a cache by size and whole seconds, so one older than its source may be wrong.
            cache = _file_machinery.cache_from_source(path)
            if facts.is_changed_since(path, cache):
                self._note("stamp", cache)
        return real(path)

    def _load(self, real: Any, spec: Any) -> Any:
        if state.is_stdlib(spec.origin):
            return real(spec)
        if spec.origin and type(spec.loader) is not _file_machinery.SourceFileLoader:
            self._refuse("it is not Python source, so what it does cannot be seen")
        if not self.is_disposable:
            self._refuse("only the standard library is loaded ahead here")
        package, _, attribute = spec.name.rpartition(".")
        is_taken = attribute in getattr(sys.modules.get(package), "__dict__", ())
        if is_taken and all(busy.name != package for busy in self._stack):
            self._refuse("it replaces a name in its package")
        record, descriptors = self._stack[-1], _descriptors()
        record.is_own = True
        self._own.add(spec.name)
        self._take_snapshot(True)
        self._judge(True)
        try:
            module = real(spec)
        finally:
            self._judge(False)
            self._check_unchanged(True)
        if _descriptors() != descriptors:
            self._refuse("it keeps a file open")
        self._conclude(record, module)
        return module

    def _conclude(self, record: Record, module: object) -> None:
        if why := rules.why_not_names(record.names, record.imports):
            self._refuse(why)
        if any(self._is_suspended(thing) for thing in gc.get_objects() if type(thing) is _Generator):
            self._refuse("it leaves a generator unfinished")  # whose `finally` is due at exit
        classes = [value for value in vars(module).values() if issubclass(type(value), type)]
        bases = {
            base.__module__ for kind in classes if kind.__module__ == record.name for base in kind.__mro__
        }
        if self._lists_subclasses and bases & self._own - {record.name}:
            self._refuse("its classes would show among another module's subclasses")
        if record.names & _TIMES:  # otherwise it only asked what kind of thing a path is
            for kind, *arguments in list(record.facts):
                if kind in ("stat", "lstat"):
                    self._note("stamp", *arguments)

    def _is_suspended(self, generator: Any) -> bool:
        frame = generator.gi_frame
        is_own = frame is not None and frame.f_globals.get("__name__") in self._own
        return is_own and not generator.gi_running and frame.f_code.co_name != "<genexpr>"

    def _watch(self, module: object) -> None:
        namespace = getattr(module, "__dict__", {})
        is_own = namespace.get("__name__") in self._own
        if namespace.get("__name__") == "functools" and not is_own:
            self._see_through_partial(module)
        values = [value for name, value in namespace.items() if is_own or not name.startswith("_")]
        self._holders += [namespace, *state.reachable(values, self._own, self._seen)]

    def _take_snapshot(self, needed: bool) -> None:
        self._snapshot = state.Snapshot(self._holders) if needed else None

    def _check_unchanged(self, needed: bool) -> None:
        """Otherwise the change would be there in a call that never imports this module."""
        if needed and self._snapshot and not self._snapshot.holds():
            self._refuse("it changes another module")

    def _look(self, real: Any, *arguments: Any, **options: Any) -> Any:
        if self._judging:
            if options.get("dir_fd") is not None or any(isinstance(path, int) for path in arguments[:1]):
                self._refuse("it uses a descriptor")
            kind = "listdir" if real.__name__ == "scandir" else real.__name__
            kind = "lstat" if kind == "stat" and options.get("follow_symlinks") is False else kind
            self._note(kind, *map(os.fspath, arguments[:1]), *arguments[1:])
        return real(*arguments, **options)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._judging or rules.is_harmless_event(event):
            return
        if event != "open":
            self._refuse(f"it calls {event}")
        self._judging = False
        path: Any = arguments[0] if isinstance(arguments[0], int) else os.fspath(arguments[0])
        if why := rules.why_not_open(path, arguments[2]):
            self._refuse(why)
        if (
            not os.fsdecode(path).endswith((".py", ".pyc"))
            or "importlib" not in sys._getframe(1).f_code.co_filename
        ):
            self._note("stamp", path)
        self._judging = True

    def _profile(self, frame: FrameType, event: str, function: Any) -> None:
        if not self._judging:
            return
        if event == "call" and (module := frame.f_globals.get("__name__")) in self._own:
            record, code = self._stack[-1], frame.f_code
            # A loop over it makes no call that is seen. A parameter of that name is not in `co_names`.
            if "stdin" in code.co_names and ("sys" in code.co_names or "sys" in record.imports):
                self._refuse("it uses stdin")
            record.ran_in.add(module)
            record.names.update(
                code.co_names, (text for text in code.co_consts if type(text) is str and text.isidentifier())
            )
        elif event == "call" and module == "logging":
            self._check_logging(frame.f_code.co_name, frame.f_locals)
        elif event == "c_call" and not frame.f_code.co_filename.startswith(("<frozen importlib._", _GUEST)):
            self._check_c_call(function)

    def _check_logging(self, function: str, arguments: dict[str, Any]) -> None:
        if rules.is_logging_deed(function, arguments):
            self._refuse("it logs, or sets up logging")
        if function == "getLogger" and "self" in arguments:  # the manager's, which is not asked for the root
            name = str(arguments["name"])
            if name.partition(".")[0] in rules.STDLIB_LOGGERS:
                self._refuse("it shares a logger with the standard library")
            self._stack[-1].loggers.add(name)

    def _check_c_call(self, function: Any) -> None:
        owner = function.__self__
        if any(owner is stream for stream in _STREAMS):
            self._refuse("it uses stdin, stdout or stderr")
        module = _c_module(owner, function.__name__)
        if not rules.is_pure_call(module, function.__name__):
            self._refuse(f"it calls {module}.{function.__name__}")

    def _see_through_partial(self, functools: Any) -> None:
        """A call from C to C, as in `partial(print, file=stderr)`, is hidden from the profile hook."""
        real = functools.partial

        def call(partial: Any, /, *arguments: Any, **options: Any) -> Any:
            if self._judging and type(partial.func) is type(len):
                self._check_c_call(partial.func)
            return real.__call__(partial, *arguments, **options)

        functools.partial = type("partial", (real,), {"__call__": call})


def _c_module(owner: object, name: str) -> str:
    """The module that a function or method written in C comes from."""
    if type(owner) is type(sys) and getattr(vars(owner).get(name), "__self__", None) is owner:
        return str(vars(owner)["__name__"])
    lineage = (*(owner.__mro__ if issubclass(type(owner), type) else ()), *type(owner).__mro__)  # type: ignore[attr-defined]
    for kind in lineage:
        if type(vars(kind).get(name)).__name__ in _C_METHODS:
            # Python 3.9 has this one down as a builtin.
            return "_contextvars" if kind.__name__ == "ContextVar" else str(kind.__module__)
    return "builtins"


_C_METHODS = ("method_descriptor", "classmethod_descriptor", "builtin_function_or_method")
_STREAMS = [
    layer
    for text in (sys.stdin, sys.stdout, sys.stderr)
    for layer in (text, text.buffer, getattr(text.buffer, "raw", text))
]


def _descriptors() -> object:
    return facts.answer(("listdir", "/dev/fd"))


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    setattr(owner, name, _Wrapped(getattr(owner, name), wrapper))


class _Wrapped:
    """Not a function, which would turn into a method where a class keeps it, as pathlib's did."""

    def __init__(self, real: Callable[..., Any], wrapper: Callable[..., Any]) -> None:
        self._real, self._wrapper = real, wrapper

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._wrapper(self._real, *arguments, **options)


class _Variables(dict):  # type: ignore[type-arg]
    """Stands in for the dictionary behind `os.environ`."""

    def __init__(self, note: Callable[..., None]) -> None:
        super().__init__(facts.answer(("variables",)))
        self._note = note

    def __getitem__(self, name: object) -> object:
        self._note("variable", name)
        return super().__getitem__(name)

    def __iter__(self) -> Any:
        self._note("variables")
        return super().__iter__()
