"""fastrld's gRPC, as stock grpcio sees it."""

import contextlib
import socket

import grpc
import pytest
from daemon_process import DEADLINE_SECONDS, refusal
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

pytestmark = pytest.mark.sanitized
Status = health_pb2.HealthCheckResponse


def test_health_with_default_channel_options(daemon):
    with grpc.insecure_channel(daemon.address) as channel:
        health = health_pb2_grpc.HealthStub(channel)
        for service in ("", "fastrl.v1.Jobs"):
            assert health.Check(health_pb2.HealthCheckRequest(service=service)).status == Status.SERVING
        unknown = health_pb2.HealthCheckRequest(service="100% é")
        assert refusal(health.Check, unknown) == ("NOT_FOUND", 'no service is named "100% é"')
        assert next(health.Watch(unknown)).status == Status.SERVICE_UNKNOWN

        watch = health.Watch(health_pb2.HealthCheckRequest(), timeout=DEADLINE_SECONDS)
        assert next(watch).status == Status.SERVING
        assert daemon.stop() == 0
        assert next(watch).status == Status.NOT_SERVING
        assert refusal(next, watch)[0] == "UNAVAILABLE"


def test_reflection_describes_every_service(daemon):
    database = ProtoReflectionDescriptorDatabase(daemon.channel)
    pool = DescriptorPool(database)
    services = {name: pool.FindServiceByName(name) for name in database.get_services()}
    assert {"fastrl.v1.Actors", "grpc.health.v1.Health", "grpc.reflection.v1.ServerReflection"} < set(
        services
    )
    job = services["fastrl.v1.Jobs"].methods_by_name["Submit"].output_type
    assert job.fields_by_name["evaluation"].message_type.full_name == "fastrl.v1.Evaluation"


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_finds_members_and_goes_on_after_a_miss(daemon, version):
    ask = daemon.channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
        reflection_pb2.ServerReflectionRequest.SerializeToString,
        reflection_pb2.ServerReflectionResponse.FromString,
    )
    symbols = ["fastrl.v1.Jobs.Nothing", "fastrl", "fastrl.v1.Jobs.Submit", "fastrl.v1.Spaces.box"]
    requests = [reflection_pb2.ServerReflectionRequest(file_containing_symbol=name) for name in symbols]
    answers = list(ask(iter(requests), timeout=DEADLINE_SECONDS))
    assert [answer.error_response.error_code for answer in answers] == [5, 5, 0, 0]
    assert [len(answer.file_descriptor_response.file_descriptor_proto) for answer in answers] == [0, 0, 2, 1]


def test_bad_calls_fail_alone(daemon):
    get = daemon.channel.unary_unary("/fastrl.v1.Jobs/Get")
    assert refusal(daemon.channel.unary_unary("/fastrl.v1.Jobs/Fly"), b"")[0] == "UNIMPLEMENTED"
    assert refusal(get, b"\x0a\x05ab") == (
        "INVALID_ARGUMENT",
        "the message is not a valid fastrl.v1.GetRequest",
    )
    assert "UTF-8" in refusal(get, b"\x0a\x01\xff")[1]
    assert refusal(get, bytes(5 << 20))[0] == "RESOURCE_EXHAUSTED"
    code, message = refusal(get, b"\x0a\x7f" + b"1" * 127, compression=grpc.Compression.Gzip)
    assert code == "UNIMPLEMENTED" and "compression" in message
    assert refusal(daemon.channel.stream_unary("/fastrl.v1.Jobs/Get"), iter([]))[0] == "INTERNAL"
    assert list(daemon.call("List").jobs) == []


def test_more_calls_than_one_connection_holds_wait_their_turn(daemon):
    assert list(daemon.call("List").jobs) == []  # the client has now heard the limit
    calls = [
        daemon.jobs.List.future(daemon.api.jobs.ListRequest(), timeout=DEADLINE_SECONDS) for _ in range(500)
    ]
    assert [call.code() for call in calls] == [grpc.StatusCode.OK] * 500


def test_a_peer_that_speaks_no_grpc_holds_up_nobody(daemon):
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as browser:
        silent.connect(str(daemon.socket_path))
        browser.connect(str(daemon.socket_path))
        browser.settimeout(DEADLINE_SECONDS)
        browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with contextlib.suppress(ConnectionResetError):
            while browser.recv(4096):  # until the daemon hangs up
                pass
        assert list(daemon.call("List").jobs) == []
        assert daemon.stop() == 0
