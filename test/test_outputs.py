"""The writer's rules, on plain files."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from firewalker.csv_files import encode_csv
from firewalker.errors import BadInput, WriteFailed
from firewalker.outputs import NEW_FILE, Output, beginning_with, check_outputs, write_outputs

NOTE = beginning_with("a note", b"note")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def notes(tmp_path):
    """A set that replaces a and b, adds c and removes d."""
    for name in "abd":
        (tmp_path / name).write_bytes(b"note, old")
    wanted = {"a": b"note a", "c": b"note c", "d": None, "b": b"note b"}
    return {Output(tmp_path / name, NOTE): content for name, content in wanted.items()}


def test_a_set_is_replaced_and_nothing_else_is_left(notes, tmp_path):
    (tmp_path / "a").chmod(0o640)
    (tmp_path / "mine").write_bytes(b"mine")
    write_outputs(notes | {Output(tmp_path / "mine", NOTE): None})
    assert contents(tmp_path) == {"a": b"note a", "b": b"note b", "c": b"note c", "mine": b"mine"}
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o640


@pytest.mark.parametrize("trouble", ["error", "ctrl-c"])
@pytest.mark.parametrize("step", range(8))
def test_trouble_at_any_step_leaves_one_whole_set(notes, tmp_path, monkeypatch, step, trouble):
    before = contents(tmp_path)
    calls = []

    def troubled(function):
        def call(*arguments):
            calls.append(function)
            if len(calls) == step + 1 and trouble == "error":
                raise OSError(5, "Input/output error")
            if len(calls) > step and trouble == "ctrl-c":  # again and again, also while undoing
                signal.raise_signal(signal.SIGINT)
            return function(*arguments)

        return call

    for name in ("fsync", "rename", "replace"):
        monkeypatch.setattr(os, name, troubled(getattr(os, name)))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(WriteFailed if trouble == "error" else KeyboardInterrupt):
            write_outputs(notes)
    finally:
        signal.signal(signal.SIGINT, previous)
    is_past_return = (step, trouble) == (7, "ctrl-c")  # during the last rename
    after = {"a": b"note a", "b": b"note b", "c": b"note c"}
    assert contents(tmp_path) == (after if is_past_return else before)


def test_sigterm_leaves_no_draft(tmp_path):
    script = (
        "import os, pathlib, signal; from firewalker.outputs import *\n"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)\n"
        "Output(pathlib.Path('new/folder/a'), NEW_FILE, makes_folder=True).write(b'a')"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert (done.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


def test_an_input_is_known_under_any_name_and_through_other_files(tmp_path):
    (tmp_path / "maps").mkdir()
    image = tmp_path / "maps" / "floor"
    image.write_bytes(b"note")
    (tmp_path / "maps" / "map.yaml").write_text("image: 'C:\\old\\floor'\nloop: &a [*a, ~nobody]")
    (tmp_path / "mission.yml").write_text("ground: {files: [maps/map.yaml, mission.yml]}")
    (tmp_path / "soft").symlink_to(image)
    (tmp_path / "hard").hardlink_to(image)
    for name in ("maps/floor", "maps/../maps/floor", "soft", "hard"):
        with pytest.raises(BadInput, match=r"used by the input .*map\.yaml"):
            check_outputs([Output(tmp_path / name, NOTE)], [tmp_path / "mission.yml", None, "x:1"])


def test_what_is_refused(tmp_path):
    (tmp_path / "mine").write_bytes(b"mine")
    for outputs, words in (
        ([Output(tmp_path / "mine", NOTE)], "is not a note that firewalker made"),
        ([Output(tmp_path / "mine", NEW_FILE)], "exists already"),
        ([Output(tmp_path, NOTE)], "a folder"),
        ([Output(tmp_path / "no" / "a", NOTE)], "does not exist"),
        ([Output(tmp_path / "mine" / "a", NOTE, makes_folder=True)], "is a file"),
        ([Output(tmp_path / "a", NOTE), Output(tmp_path / "a", NEW_FILE)], "two outputs"),
    ):
        with pytest.raises(BadInput, match=words):
            write_outputs(dict.fromkeys(outputs, b"note"))
    assert contents(tmp_path) == {"mine": b"mine"}


def test_a_link_stays_a_link_and_a_pipe_a_pipe(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "link").symlink_to("empty")
    Output(tmp_path / "link", NOTE).write(b"note")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "empty").read_bytes() == b"note"
    reader, writer = os.pipe()
    Output(Path(f"/dev/fd/{writer}"), NOTE).write(b"note")
    assert os.read(reader, 10) == b"note"
    os.close(reader)
    os.close(writer)


def test_text_in_a_csv_stays_text_and_numbers_stay_numbers():
    row = ["=1+1.txt", "+a", "-a", "@a", "\t=a", "a=b", -1.5, None]
    assert encode_csv(["h"], [row]) == b"h\r\n'=1+1.txt,'+a,'-a,'@a,'\t=a,a=b,-1.5,\r\n"
