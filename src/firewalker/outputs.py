"""The one writer of the files that commands make.

A command calls `check_outputs` before its work and `write_outputs` after it. Between them they
never replace an input, a file that an input refers to, or a file of another kind, and they replace
a set of files whole or not at all.
"""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from firewalker.errors import BadInput, WriteFailed
from firewalker.options import read_yaml

_OPENING_BYTES = 1 << 16


class Kind(NamedTuple):
    """A kind of output, and how to recognise an earlier one, which alone may be replaced."""

    name: str
    """For messages, such as "a report"."""
    recognises: Callable[[Path], bool]


def opening_of(file: Path) -> bytes:
    """The first bytes of a file, by which most kinds are recognised."""
    with file.open("rb") as stream:
        return stream.read(_OPENING_BYTES)


def beginning_with(name: str, opening: bytes) -> Kind:
    """The kind of the files that begin with `opening`."""
    return Kind(name, lambda file: opening_of(file).startswith(opening))


NEW_FILE = Kind("a new file", lambda _: False)
"""For an output that never replaces anything."""
UPDATED_FILE = Kind("a file to update", lambda _: True)
"""For a file that the caller has read, and means to change."""


class Output(NamedTuple):
    """A file to write."""

    path: Path
    kind: Kind
    makes_folder: bool = False
    """Whether missing folders are made, as for `--out DIR`. Otherwise they are refused."""

    def write(self, content: bytes) -> None:
        """`write_outputs` for this file alone."""
        write_outputs({self: content})


def check_outputs(
    outputs: Iterable[Output | None], inputs: Iterable[str | Path | None] = ()
) -> None:
    """Raise `BadInput` for an output that would lose a file, or that cannot be written.

    None stands for an option that was not given. An input that names no file, such as a random
    map, is passed over.
    """
    wanted = [output for output in outputs if output and not _is_stream(output.path)]
    targets = [_target(output) for output in wanted]
    existing = [output for output in wanted if _target(output).exists()]
    if existing:
        _refuse_inputs(existing, inputs)
    for output, target in zip(wanted, targets, strict=True):
        if targets.count(target) > 1:
            raise BadInput(f"{output.path} is named for two outputs; give each its own file.")
        _check_folder(output, target)
        if target.exists():
            _check_replaceable(output, target)


def write_outputs(contents: Mapping[Output, bytes | None]) -> None:
    """Replace all the files or none, whether the disk fills or a signal comes.

    None removes what an earlier run left under that name, so that a set never mixes two runs; a
    file of another kind stays. Raises `WriteFailed` with the system's reason.
    """
    check_outputs(output for output, content in contents.items() if content is not None)
    replacements: list[_Replacement] = []
    for output, content in contents.items():
        if content is None:
            if _target(output).is_file() and output.kind.recognises(_target(output)):
                replacements.append(_Replacement(output, None))
        elif _is_stream(output.path):
            with _naming_the_cause(output.path, ""):
                output.path.write_bytes(content)
        else:
            replacements.append(_Replacement(output, content))

    with _deferred_signals() as received:
        try:
            for replacement in replacements:
                replacement.write_draft()
            for replacement in replacements:
                if received:
                    raise KeyboardInterrupt
                replacement.swap(keep_old=replacement is not replacements[-1])
        except BaseException:
            for replacement in reversed(replacements):
                replacement.undo()
            raise
        for replacement in replacements:
            replacement.backup.unlink(missing_ok=True)


def referred_files(file: Path) -> Iterator[Path]:
    """The files that a YAML file names in any of its values, such as a map's image and layers."""
    if file.suffix.lower() not in (".yaml", ".yml"):
        return
    try:
        content = read_yaml(file)
    except BadInput:  # its own reader will say why
        return
    for name in _strings(content, set()):
        expanded = os.path.expanduser(name)  # noqa: PTH111  # Path's raises for "~nobody"
        beside = file.parent / PureWindowsPath(name).name
        places = (file.parent / expanded, Path(expanded), beside)
        yield from filter(os.path.isfile, places)


def _strings(value: Any, visited: set[int]) -> Iterator[str]:
    """Every string among nested values. YAML's anchors can make a collection hold itself."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and id(value) not in visited:
        visited.add(id(value))
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner, visited)


def _refuse_inputs(existing: list[Output], inputs: Iterable[str | Path | None]) -> None:
    given = [Path(name).expanduser() for name in inputs if name]
    waiting = [(file, "is an input of this command") for file in given if file.is_file()]
    visited: set[Path] = set()
    while waiting:
        file, role = waiting.pop(0)
        for output in existing:
            if file.samefile(_target(output)):
                raise BadInput(f"{output.path} {role}; choose another name for the output.")
        if file.resolve() not in visited:
            visited.add(file.resolve())
            waiting += [(other, f"is used by the input {file}") for other in referred_files(file)]


def _target(output: Output) -> Path:
    """The file that is really written: a symbolic link stays, and what it points to changes."""
    return Path(os.path.realpath(output.path.expanduser()))


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device such as /dev/stdout, which holds nothing to lose."""
    return path.is_fifo() or path.is_char_device()


def _check_folder(output: Output, target: Path) -> None:
    folder = target.parent
    if output.makes_folder:
        folder = next(parent for parent in target.parents if parent.exists())
    if not folder.exists():
        raise BadInput(f"Cannot write {output.path}, as its folder does not exist; make it first.")
    if not folder.is_dir():
        raise BadInput(f"Cannot write {output.path}, as {folder} is a file and not a folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise BadInput(f"Cannot write {output.path}, as the folder {folder} is read-only.")


def _check_replaceable(output: Output, target: Path) -> None:
    if not target.is_file():
        raise BadInput(f"Cannot write {output.path}, as it is a folder or a disk; name a file.")
    if target.stat().st_size and not output.kind.recognises(target):
        what = "already"
        if output.kind is not NEW_FILE:
            what = f"and is not {output.kind.name} that firewalker made"
        raise BadInput(f"{output.path} exists {what}; remove it, or choose another name.")
    if not os.access(target, os.W_OK):
        raise BadInput(f"Cannot write {output.path}, as it is read-only; choose another name.")


class _Replacement:
    """One file's way from a draft beside its target into the target's place, and back."""

    def __init__(self, output: Output, content: bytes | None) -> None:
        self._output = output
        self._content = content
        self._target = _target(output)
        self._draft = self._target.with_name(f".firewalker-{os.urandom(6).hex()}.part")
        self.backup = self._draft.with_suffix(".old")
        self._new_folders = [folder for folder in self._target.parents if not folder.exists()]
        self._is_swapped = False

    def write_draft(self) -> None:
        """Put the content on the disk, under a hidden name."""
        if self._content is None:
            return
        with _naming_the_cause(self._output.path):
            self._target.parent.mkdir(parents=True, exist_ok=True)
            with self._draft.open("xb") as stream:
                stream.write(self._content)
                stream.flush()
                os.fsync(stream.fileno())
            with suppress(OSError):  # there may be no old file, and FAT has no modes
                shutil.copymode(self._target, self._draft)

    def swap(self, keep_old: bool) -> None:
        """Rename the draft. `keep_old` lets `undo` bring the old file back."""
        with _naming_the_cause(self._output.path):
            if self._target.exists() and (keep_old or self._content is None):
                self._target.rename(self.backup)
            if self._content is not None:
                self._draft.replace(self._target)
        self._is_swapped = keep_old

    def undo(self) -> None:
        """Leave things as they were, however far the other two steps came."""
        with suppress(OSError):
            if self.backup.exists():
                self.backup.replace(self._target)
            elif self._is_swapped:
                self._target.unlink()
        with suppress(OSError):
            self._draft.unlink(missing_ok=True)
            for folder in self._new_folders:
                folder.rmdir()


@contextmanager
def _naming_the_cause(path: Path, outcome: str = " No file was replaced.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteFailed(f"Cannot write {path}: {error.strerror}.{outcome}") from error


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collect the signals that would end the program, and deliver the first one afterwards."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                handlers[number] = signal.signal(number, lambda which, _: received.append(which))
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
