"""What a careless or stalled peer can make the daemon hold. The limits on time are in test_gate.c."""

import contextlib
import re
import resource
import ssl
from pathlib import Path

import pytest
from daemon_process import ENDLESS, SMALL_PPO, bearer, refusal
from grpc_reflection.v1alpha import reflection_pb2
from http2_peer import PING, RESET, Peer, connect, frame, prefixed

MIB = 1 << 20
OK, RESOURCE_EXHAUSTED, UNAUTHENTICATED = 0, 8, 16
LIST = "/fastrl.v1.Jobs/List"
HEALTH_WATCH = "/grpc.health.v1.Health/Watch"
REFLECTION = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"


@pytest.fixture(params=["plain", "tls"])
def daemon(start_daemon, request):
    return start_daemon(tcp="127.0.0.1:0", tls=request.param == "tls")


@contextlib.contextmanager
def growing_less_than(daemon, mebibytes):
    """Bounds the daemon's peak resident size, against its size at the start."""
    process = Path(f"/proc/{daemon.process.pid}")

    def size(field):
        return int(re.search(rf"{field}:\s*(\d+) kB", (process / "status").read_text())[1]) / 1024

    (process / "clear_refs").write_text("5")  # forgets the peak so far
    before = size("VmRSS")
    yield
    daemon.call("List")
    print(f"grew by {size('VmHWM') - before:.1f} MiB")
    assert size("VmHWM") - before < mebibytes


def greeted(daemon):
    """A peer that has shown the client's token, and so may send much."""
    peer = Peer(daemon, daemon.token())
    assert peer.ending(peer.call(LIST))[0] == OK
    return peer


@pytest.mark.parametrize("window", [0, MIB, 1 << 30], ids=["no room", "nearly room", "full socket"])
def test_unread_replies_make_later_requests_wait(daemon, api, window):
    job = daemon.train(SMALL_PPO)
    content = bytes(range(256)) * (MIB // 256)
    (Path(job.run_dir) / "log").write_bytes(content)
    request = api.jobs.ReadFileRequest(id=job.id, path="log").SerializeToString()
    with greeted(daemon) as peer, growing_less_than(daemon, 20):
        peer.set_window(window)
        streams = [peer.call("/fastrl.v1.Jobs/ReadFile", request) for _ in range(60)]
        if window <= MIB:
            peer.catch_up()
        daemon.call("List")
        peer.set_window(1 << 30)
        for stream in streams:
            assert peer.ending(stream)[0] == OK
            assert api.jobs.ReadFileResponse.FromString(bytes(peer.bodies.pop(stream)[5:])).data == content


def test_stalled_watchers_get_little_and_then_the_end(daemon, api):
    job = daemon.submit(ENDLESS)
    with greeted(daemon) as peer:
        peer.set_window(0)
        request = api.jobs.WatchRequest(id=job.id).SerializeToString()
        streams = [peer.call("/fastrl.v1.Jobs/Watch", request) for _ in range(100)]
        peer.catch_up()
        updates = daemon.call("Watch", id=job.id)
        for _ in range(4):
            next(updates)
        last = daemon.call("Cancel", id=job.id)
        peer.set_window(MIB)
        for stream in streams:
            assert peer.ending(stream)[0] == OK
            body = peer.bodies[stream]
            assert body[5 + int.from_bytes(body[1:5], "big") :] == prefixed(last.SerializeToString())


def test_a_stream_of_questions_whose_answers_are_not_read_is_ended(daemon):
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol="fastrl.v1.Jobs")
    with greeted(daemon) as peer, growing_less_than(daemon, 64):
        stream = peer.begin(REFLECTION)
        for _ in range(96):
            peer.write(stream, prefixed(question.SerializeToString()) * 50_000)
        peer.set_window(1 << 30)
        status, message = peer.ending(stream)
    assert status == RESOURCE_EXHAUSTED and "has not read" in message


def test_half_sent_requests_are_refused_past_a_total(daemon):
    request = prefixed(b"\x7a\x80\x80\xc0\x01" + bytes(3 * MIB))  # a field that the schema does not have
    with greeted(daemon) as peer, growing_less_than(daemon, 64):
        streams = [peer.begin(LIST) for _ in range(40)]
        for stream in streams:
            peer.write(stream, request[:-1])
        for stream in streams:
            peer.write(stream, request[-1:])
        endings = [peer.ending(stream) for stream in streams]
    assert [status for status, _ in endings] == [OK] * 11 + [RESOURCE_EXHAUSTED] * 29
    assert "32 MiB" in endings[-1][1]


@pytest.mark.parametrize("kind", ["pings", "calls"])
@pytest.mark.parametrize("has_token", [False, True])
def test_a_peer_that_asks_and_never_reads_is_dropped(daemon, kind, has_token):
    peer = Peer(daemon, daemon.token() if has_token else None)
    peer.ending(peer.call(LIST))

    def batch():
        if kind == "pings":
            return frame(PING, 0, 0, bytes(8)) * 500
        return b"".join(peer.headers("/" + "x" * 900) for _ in range(100))

    with peer, growing_less_than(daemon, 16), pytest.raises((ConnectionError, ssl.SSLError)):
        for _ in range(100_000):
            peer.send(batch())


def test_limits_on_streams_headers_and_messages(daemon):
    with greeted(daemon) as peer:
        long_header = ("x-padding", "0" * 17_000)
        assert peer.ending(peer.begin(LIST, long_header))[0] == "reset"
        stream = peer.begin(LIST)
        peer.write(stream, b"\0" + (4 * MIB + 1).to_bytes(4, "big"))  # only its size
        assert peer.ending(stream) == (
            RESOURCE_EXHAUSTED,
            "a message of 4194305 bytes is past the limit of 4194304 for List",
        )
    with Peer(daemon, daemon.token()) as peer:
        streams = [peer.call(HEALTH_WATCH) for _ in range(129)]
        assert peer.ending(streams[-1]) == ("reset", 7)  # REFUSED_STREAM, which a stock client tries again
        peer.send(frame(RESET, 0, streams[0], bytes(4)))
        assert peer.ending(peer.call(LIST))[0] == OK
        assert not set(streams[1:-1]) & set(peer.endings)


def test_a_peer_without_a_token_gets_little(daemon):
    with Peer(daemon) as peer:
        assert peer.ending(peer.begin(LIST))[0] == UNAUTHENTICATED  # with no byte of the body sent
        assert "limit of 1024" in peer.ending(peer.call(HEALTH_WATCH, bytes(1025)))[1]
        streams = [peer.call(HEALTH_WATCH) for _ in range(9)]
        assert "8 calls" in peer.ending(streams[-1])[1]
        assert not set(streams[:-1]) & set(peer.endings)


@pytest.mark.parametrize("descriptors", [256, 8192])
def test_strangers_cannot_keep_anyone_out(start_daemon, client, descriptors):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < descriptors:
        pytest.skip("the limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, descriptors), hard))
    daemon = start_daemon(tcp="127.0.0.1:0", tls=True, launcher=["prlimit", f"--nofile={descriptors}"])
    with contextlib.ExitStack() as stack, growing_less_than(daemon, 48):
        early = stack.enter_context(greeted(daemon))
        limit = min(1024, descriptors // 4)
        for _ in range(limit + 300):
            stack.enter_context(connect(daemon))
        assert client.json(*daemon.tcp_flags(), "list")["jobs"] == []
        assert len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir())) < limit + 40
        assert early.ending(early.call(LIST))[0] == OK
        with daemon.tcp_channel() as channel:
            serve = channel.unary_unary("/fastrl.v1.Actors/Serve")
            assert "hello" in refusal(serve, b"", metadata=bearer(daemon.token("actor")))[1]
        daemon.train(SMALL_PPO)
