"""Messages to and from the host. vmm/abi.h defines them."""

import os
import struct

DEVICE = "/dev/mayfly"

TOOL_CALL = 4
FETCH = 5
FETCH_CANCEL = 6
TOOL_RESULT = 37
TOOL_ERROR = 38
FETCH_RESPONSE = 39
FETCH_ERROR = 40

MESSAGE_MAX = 0x8000000
IOCTL_OPEN_WRITERS = 0x4D01

_HEADER = struct.Struct("<IIHHI")  # size, remaining, type, channel, id
_HEADER_SIZE = _HEADER.size
_FIRST_READ = 16384

_pack = _HEADER.pack
_unpack = _HEADER.unpack_from


class Channel:
    """One open of the device. Replies come back on the channel that asked, and `fd` can be polled."""

    __slots__ = ("fd",)

    def __init__(self) -> None:
        self.fd = os.open(DEVICE, os.O_RDWR)

    def send(self, kind: int, message_id: int, *parts: bytes | bytearray | memoryview) -> None:
        os.writev(self.fd, (_pack(0, 0, kind, 0, message_id), *parts))

    def receive(self) -> tuple[int, int, bytes]:
        """Waits for one message, and returns its type, id and payload."""
        data = os.read(self.fd, _FIRST_READ)
        size, _, kind, _, message_id = _unpack(data)
        payload = data[_HEADER_SIZE:]
        if len(payload) < size:
            payload = self._read_rest(payload, size)
        return kind, message_id, payload

    def _read_rest(self, start: bytes, size: int) -> bytes:
        parts = [start]
        missing = size - len(start)
        while missing:
            parts.append(os.read(self.fd, missing))
            missing -= len(parts[-1])
        return b"".join(parts)

    def close(self) -> None:
        os.close(self.fd)
