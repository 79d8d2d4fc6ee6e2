"""The raw messages of a ROS 2 bag: MCAP, sqlite or a folder of them, even one that was cut off."""

import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import apsw
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from rosbags.rosbag2 import Reader, ReaderError
from rosbags.serde import SerdeError
from zstandard import ZstdError

from firewalker.errors import BadInput
from firewalker.file_types import FileType, identify
from firewalker.job import Job, Progress
from firewalker.options import read_yaml

DAMAGE = (
    *(McapError, ReaderError, SerdeError, ZstdError, apsw.Error, struct.error),
    *(ValueError, KeyError, RuntimeError, MemoryError, OverflowError),
)
"""What the libraries raise for bytes that make no sense."""
_MESSAGES_PER_REPORT = 5000
_READING_SHARE = 0.5
"""Of the progress; decoding is the rest."""


class Topic(NamedTuple):
    """A recorded topic."""

    name: str
    """In full, as /ant/odom."""
    type: str
    """As nav_msgs/msg/Odometry."""


RawMessage = tuple[Topic, int, bytes]
"""The topic, the nanosecond of the message's arrival, and its CDR bytes."""


class Bag:
    """Its attributes are complete once `messages` has been read to the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.robot = ""
        """The robot's description as JSON, which only our own recorder stores."""
        self.is_whole = True
        """False if a file ends early or is damaged; all before that place is read."""

    def messages(self, is_wanted: Callable[[Topic], bool], job: Job) -> Iterator[RawMessage]:
        """The messages of the wanted topics, in the order of the files."""
        parts = self._parts()
        for index, part in enumerate(parts):

            def report(share: float, before: int = index) -> None:
                job.report(Progress(_READING_SHARE * (before + share) / len(parts)))

            is_mcap = part.is_file() and identify(part) is not FileType.SQLITE
            read = self._read_mcap if is_mcap else self._read_with_rosbags
            try:
                yield from read(part, is_wanted, report)
            except OSError as error:
                raise BadInput(f"Cannot read {part}: {error.strerror or error}.") from error
            except DAMAGE:
                self.is_whole = False

    def _parts(self) -> list[Path]:
        """The files to read in turn, or the folder itself if its bag is compressed."""
        found = identify(self.path)
        if self.path.is_dir():
            return self._parts_in(self.path)
        if found is FileType.BAG_METADATA:
            return self._parts_in(self.path.parent)
        if found is FileType.SQLITE and self.path.suffix != ".db3":
            raise BadInput(f"{self.path} is an SQLite database; a bag's name must end in .db3.")
        if found is FileType.ROS1_BAG:
            raise BadInput(f"{self.path} is a ROS 1 bag; convert it with rosbags-convert.")
        if found is FileType.COMPRESSED:
            raise BadInput(f"{self.path} is compressed; give its bag's folder, or unpack it.")
        if found in (FileType.MCAP, FileType.SQLITE) or not self._has_content():
            return [self.path]
        what = f"{found.words}, not" if found else "not"
        raise BadInput(f"{self.path} is {what} an MCAP file or a ROS 2 bag; give a recording.")

    def _has_content(self) -> bool:
        try:
            return self.path.stat().st_size > 0
        except OSError as error:
            raise BadInput(f"Cannot read {self.path}: {error.strerror}.") from error

    def _parts_in(self, folder: Path) -> list[Path]:
        """A recorder that was killed leaves no metadata.yaml, so the files are listed instead."""
        metadata = folder / "metadata.yaml"
        about = read_yaml(metadata).get("rosbag2_bagfile_information") if metadata.exists() else {}
        if not isinstance(about, dict):
            raise BadInput(f"{metadata} does not describe a ROS 2 bag; give a recording.")
        if about.get("compression_format"):
            return [folder]
        files = [file for file in folder.iterdir() if file.suffix in (".mcap", ".db3")]
        if not files:
            raise BadInput(f"{folder} is a folder with no .mcap or .db3 file; give a recording.")
        listed = {Path(str(name)).name for name in about.get("relative_file_paths") or ()}
        present = [file for file in files if file.name in listed]
        if present:
            self.is_whole = len(present) == len(listed)
            files = present
        elif len({re.sub(r"_\d+$", "", file.stem) for file in files}) > 1:
            raise BadInput(f"{folder} holds several recordings; give one of them.")
        return sorted(files, key=lambda file: (len(file.name), file.name))  # _9 before _10

    def _read_mcap(
        self, file: Path, is_wanted: Callable[[Topic], bool], report: Callable[[float], None]
    ) -> Iterator[RawMessage]:
        """As a stream, since an unfinished file has no index."""
        types: dict[int, str] = {}
        topics: dict[int, Topic] = {}
        size = file.stat().st_size
        with file.open("rb") as stream:
            for count, record in enumerate(StreamReader(stream, validate_crcs=True).records):
                if isinstance(record, Message):
                    if record.channel_id in topics:
                        yield topics[record.channel_id], record.log_time, record.data
                elif isinstance(record, Schema):
                    types[record.id] = record.name
                elif isinstance(record, Metadata) and record.name == "firewalker":
                    self.robot = record.metadata.get("robot", "")
                elif isinstance(record, Channel) and record.message_encoding == "cdr":
                    topic = Topic(record.topic, types.get(record.schema_id, ""))
                    if is_wanted(topic):
                        topics[record.id] = topic
                if count % _MESSAGES_PER_REPORT == 0:
                    report(stream.tell() / size)

    def _read_with_rosbags(
        self, path: Path, is_wanted: Callable[[Topic], bool], report: Callable[[float], None]
    ) -> Iterator[RawMessage]:
        with Reader(path) as reader:
            topics = {each.id: Topic(each.topic, each.msgtype) for each in reader.connections}
            connections = [each for each in reader.connections if is_wanted(topics[each.id])]
            total = max(sum(each.msgcount for each in connections), 1)
            # With no connections, rosbags would give every message.
            messages = reader.messages(connections) if connections else ()
            for count, (connection, arrival, data) in enumerate(messages):
                yield Topic(connection.topic, connection.msgtype), arrival, bytes(data)
                if count % _MESSAGES_PER_REPORT == 0:
                    report(count / total)
