"""A gRPC client that sends single HTTP/2 frames and reads only when asked to, as no stock one will."""

import socket
import ssl
import struct
from collections import defaultdict
from urllib.parse import unquote

import hpack
from daemon_process import DEADLINE_SECONDS

DATA, HEADERS, RESET, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
INITIAL_WINDOW_SIZE = 4
FRAME_BYTES = 16384


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def prefixed(message):
    return struct.pack(">BI", 0, len(message)) + message


def connect(daemon):
    host, _, port = daemon.tcp_address.rpartition(":")
    return socket.create_connection((host, int(port)), DEADLINE_SECONDS)


class Peer:
    def __init__(self, daemon, token=None):
        self.socket = connect(daemon)
        if daemon.tls:
            context = ssl.create_default_context(cafile=daemon.credentials / "tls.crt")
            context.set_alpn_protocols(["h2"])
            self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self.input = self.socket.makefile("rb")
        self.token = token
        self.encoder, self.decoder = hpack.Encoder(), hpack.Decoder()
        self.last_stream = -1
        self.bodies = defaultdict(bytearray)
        self.endings = {}  # by stream: (gRPC status, message), or ("reset", HTTP/2 error code)
        self.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def headers(self, method, *more):
        """The frame that opens the next stream."""
        fields = [(":method", "POST"), (":path", method), ("content-type", "application/grpc"), *more]
        fields += [("authorization", f"Bearer {self.token}")] if self.token else []
        self.last_stream += 2
        return frame(HEADERS, END_HEADERS, self.last_stream, self.encoder.encode(fields))

    def begin(self, method, *more):
        self.send(self.headers(method, *more))
        return self.last_stream

    def write(self, stream, data):
        pieces = (data[at : at + FRAME_BYTES] for at in range(0, len(data), FRAME_BYTES))
        self.send(b"".join(frame(DATA, 0, stream, piece) for piece in pieces))

    def call(self, method, request=b""):
        stream = self.begin(method)
        self.send(frame(DATA, END_STREAM, stream, prefixed(request)))
        return stream

    def set_window(self, size):
        """How much each stream may be sent. The connection as a whole then has room for all."""
        self.send(frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, size)))
        self.send(frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 29)))

    def read_frame(self):
        head = self.input.read(9)
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        payload = self.input.read(int.from_bytes(head[:3], "big"))
        if kind == DATA:
            self.bodies[stream] += payload
        elif kind == HEADERS and "grpc-status" in (fields := dict(self.decoder.decode(payload))):
            self.endings[stream] = (int(fields["grpc-status"]), unquote(fields.get("grpc-message", "")))
        elif kind == RESET:
            self.endings.setdefault(stream, ("reset", int.from_bytes(payload, "big")))
        elif kind == SETTINGS and not flags & ACK:
            self.send(frame(SETTINGS, ACK, 0))
        return kind

    def ending(self, stream):
        while stream not in self.endings:
            self.read_frame()
        return self.endings[stream]

    def catch_up(self):
        """Reads until the daemon has taken all that was sent."""
        self.send(frame(PING, 0, 0, bytes(8)))
        while self.read_frame() != PING:
            pass
