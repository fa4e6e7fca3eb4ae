"""Who may call what over TCP, as stock grpcio sees it."""

import json

import grpc
import pytest
from daemon_process import DEADLINE_SECONDS, SMALL_PPO, bearer, refusal
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

LOOPBACK = "127.0.0.1:0"
LIST = "/fastrl.v1.Jobs/List"
SERVE = "/fastrl.v1.Actors/Serve"


def all_methods(daemon):
    """From the daemon's own reflection, so that a new method is covered with no change here."""
    database = ProtoReflectionDescriptorDatabase(daemon.channel)
    services = [DescriptorPool(database).FindServiceByName(name) for name in database.get_services()]
    return [f"/{service.full_name}/{method.name}" for service in services for method in service.methods]


def verdict(channel, method, metadata):
    """Why a call with an empty request is turned away, or "admitted" if the method itself answers."""
    replies = channel.unary_stream(method)(b"", metadata=metadata, timeout=DEADLINE_SECONDS)
    try:
        next(replies)
    except grpc.RpcError as error:
        if error.code().name not in ("NOT_FOUND", "INVALID_ARGUMENT"):
            return error.code().name
    replies.cancel()
    return "admitted"


@pytest.mark.parametrize("tls", [False, pytest.param(True, marks=pytest.mark.sanitized)])
def test_every_method_with_every_kind_of_token(start_daemon, api, tls):
    daemon = start_daemon(tcp=LOOPBACK, tls=tls)
    methods = all_methods(daemon)
    declared = api.jobs.DESCRIPTOR.services_by_name["Jobs"].methods
    assert {SERVE, *(f"/fastrl.v1.Jobs/{method.name}" for method in declared)} < set(methods)
    health = [method for method in methods if method.startswith("/grpc.health.")]
    callers = [
        ([], health, "UNAUTHENTICATED"),
        (bearer(daemon.token()[::-1]), health, "UNAUTHENTICATED"),
        (bearer(daemon.token("actor")), [*health, SERVE], "PERMISSION_DENIED"),
        (bearer(daemon.token()), methods, None),
    ]
    local = {method: verdict(daemon.channel, method, []) for method in methods}
    assert not {"UNAUTHENTICATED", "PERMISSION_DENIED"} & set(local.values())
    assert [local[method] for method in (*health, SERVE, LIST)] == ["admitted"] * 4
    # Down again on the same connection: a token counts only for the call that carries it.
    with daemon.tcp_channel() as channel:
        for metadata, allowed, otherwise in callers + callers[::-1]:
            expected = {method: local[method] if method in allowed else otherwise for method in methods}
            assert {method: verdict(channel, method, metadata) for method in methods} == expected


def test_only_the_exact_token_passes_and_refusals_say_why(start_daemon):
    daemon = start_daemon(tcp=LOOPBACK)
    token = daemon.token()
    with daemon.tcp_channel() as channel:
        near = [token[:-1], token + "0", token.upper(), "", token * 5, f"{token} {token}"]
        wrong = [bearer(text) for text in near] + [[("authorization", token)], bearer("x") + bearer(token)]
        assert {verdict(channel, LIST, metadata) for metadata in wrong} == {"UNAUTHENTICATED"}
        assert verdict(channel, LIST, [("authorization", f"bearer  {token}")]) == "admitted"

        call = channel.unary_unary(LIST)
        assert "authorization: Bearer" in refusal(call, b"")[1]
        assert "not one of this daemon's" in refusal(call, b"", metadata=bearer("x"))[1]
        assert "client.token" in refusal(call, b"", metadata=bearer(daemon.token("actor")))[1]
        assert verdict(channel, "/fastrl.v1.Jobs/Fly", []) == "UNAUTHENTICATED"
        assert verdict(channel, "/fastrl.v1.Jobs/Fly", bearer(token)) == "UNIMPLEMENTED"
    with daemon.tcp_channel() as channel:  # the token is checked before the size
        assert refusal(channel.unary_unary(LIST), bytes(5 << 20))[0] == "UNAUTHENTICATED"


def test_call_credentials_carry_the_token(start_daemon):
    daemon = start_daemon(tcp=LOOPBACK, tls=True)
    trust = grpc.ssl_channel_credentials((daemon.credentials / "tls.crt").read_bytes())
    both = grpc.composite_channel_credentials(trust, grpc.access_token_call_credentials(daemon.token()))
    with grpc.secure_channel(daemon.tcp_address, both, [("grpc.enable_http_proxy", 0)]) as channel:
        assert verdict(channel, LIST, []) == "admitted"


def test_a_tls_port_answers_only_health_in_the_clear(start_daemon):
    daemon = start_daemon(tcp=LOOPBACK, tls=True)
    daemon.tls = False
    with daemon.tcp_channel() as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert reply.status == reply.SERVING
        others = [method for method in all_methods(daemon) if not method.startswith("/grpc.health.")]
        assert {verdict(channel, method, bearer(daemon.token())) for method in others} == {"UNAUTHENTICATED"}
        assert "needs TLS" in refusal(channel.unary_unary(LIST), b"", metadata=bearer(daemon.token()))[1]


def test_a_job_over_tcp_names_no_path_on_the_daemons_machine(start_daemon, api, short_dir):
    daemon = start_daemon(tcp=LOOPBACK)
    policy = f"{daemon.train(SMALL_PPO).run_dir}/policy.safetensors"
    with daemon.tcp_channel() as channel:
        for method in ("Submit", "Check"):

            def refused(job, method=method, **fields):
                request = getattr(api.jobs, f"{method}Request")(job_yaml=json.dumps(job), **fields)
                call = getattr(api.jobs_grpc.JobsStub(channel), method)
                return refusal(call, request, metadata=bearer(daemon.token()))

            code, message = refused(SMALL_PPO, run_dir=str(short_dir / "run"))
            assert code == "PERMISSION_DENIED" and "cannot name a path" in message
            assert "opens no path" in refused({"algo": "bc", "env": "Pendulum-v1", "dataset": policy})[1]
            assert refused(SMALL_PPO | {"init_from": policy})[0] == "INVALID_ARGUMENT"
    assert not (short_dir / "run").exists()
    assert len(daemon.call("List").jobs) == 1
