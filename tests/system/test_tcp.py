"""The programs over TCP and TLS, with OpenSSL's own tools as the referee."""

import os
import re
import shlex
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import pytest
from client_process import job_flags
from daemon_process import DEADLINE_SECONDS, SMALL_PPO, policy_bytes

LOOPBACK = "127.0.0.1:0"
FILES = ["actor.token", "client.token", "tls.crt", "tls.key"]


def openssl(*words, succeeds=True):
    done = subprocess.run(
        ["openssl", *words],
        input="",
        capture_output=True,
        text=True,
        errors="replace",
        timeout=DEADLINE_SECONDS,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.fixture
def run_daemon(client, bin_dir):
    """Starts fastrld as a user would, in the client's environment."""

    def run(*flags):
        process = subprocess.Popen(
            [bin_dir / "fastrld", *flags], cwd=client.cwd, env=client.env, stderr=subprocess.PIPE, text=True
        )
        client.started.append(process)
        return process

    return run


def test_credentials_are_private_valid_and_never_overwritten(client):
    folder = client.cwd / "keys"
    hosts = ["--host", "node7.lab.example", "--host", "192.0.2.7", "--host", "localhost"]
    made = client.json("credentials", "--out", "keys", *hosts)
    assert sorted(Path(file["path"]).name for file in made.values() if file["created"]) == FILES
    secrets = [folder / name for name in FILES if name != "tls.crt"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *secrets)] == [0o700, 0o600, 0o600, 0o600]
    first = contents(folder)
    assert (
        re.fullmatch(b"[0-9a-f]{64}\n", first["client.token"])
        and first["client.token"] != first["actor.token"]
    )

    verify = ["verify", "-purpose", "sslserver", "-x509_strict", "-CAfile", folder / "tls.crt"]
    for name in ("node7.lab.example", "localhost", socket.gethostname()):
        openssl(*verify, "-verify_hostname", name, folder / "tls.crt")
    for number in ("192.0.2.7", "127.0.0.1", "::1"):
        openssl(*verify, "-verify_ip", number, folder / "tls.crt")
    openssl(*verify, "-verify_hostname", "node8.lab.example", folder / "tls.crt", succeeds=False)
    assert "CA:FALSE" in openssl("x509", "-noout", "-text", "-in", folder / "tls.crt")

    assert client.text("credentials", "--out", "keys", *hosts).count("kept ") == 4
    assert "not a certificate for node8" in client.refusal("credentials", "--out", "keys", "--host", "node8")
    assert contents(folder) == first
    (folder / "actor.token").unlink()
    client.run("credentials", "--out", "keys")
    assert [name for name in FILES if contents(folder)[name] != first[name]] == ["actor.token"]
    (folder / "tls.crt").unlink()
    assert "without its tls.crt" in client.refusal("credentials", "--out", "keys")
    for host in ("a,DNS:b", "node:7433", "[::1]", "a..b"):
        assert "not a host's name" in client.refusal("credentials", "--out", "other", "--host", host)
    assert not (client.cwd / "other").exists()


@pytest.mark.parametrize("out", [[], ["--out", "it's $mine"]])
def test_the_commands_that_credentials_prints_work(client, run_daemon, out):
    printed = client.text("credentials", "--host", "localhost", *out).splitlines()
    serve, ask, _ = [line for line in printed if line.startswith("  ")]
    daemon = run_daemon(*shlex.split(serve.replace(":7433", ":0"))[1:])
    assert "(TLS)" in daemon.stderr.readline()
    data = Path(client.env["XDG_DATA_HOME"]) / "fastrl"
    tcp, local = (data / "addresses").read_text().splitlines()
    assert tcp.startswith("0.0.0.0:") and local == f"unix:{data}/fastrld.sock"

    remote = shlex.split(ask.replace(":7433", tcp.removeprefix("0.0.0.0")))[1:]
    remote.remove("list")
    assert client.json(*remote, "submit", "--watch", *job_flags(SMALL_PPO))["state"] == "succeeded"
    daemon.terminate()
    assert daemon.wait(DEADLINE_SECONDS) == 0
    assert not (data / "addresses").exists()


def start_on_tcp(client, run_daemon):
    """A daemon as the docs start it, and the flags that reach it with TLS."""
    client.run("credentials")
    daemon = run_daemon("--listen", "0.0.0.0:0")
    port = re.search(r":(\d+) \(TLS\)", daemon.stderr.readline())[1]
    folder = Path(client.env["XDG_DATA_HOME"]) / "fastrl/credentials"
    return daemon, folder, ["--connect", f"127.0.0.1:{port}", "--tls-ca", folder / "tls.crt"]


def test_a_client_with_no_flags_finds_a_daemon_that_was_started_for_tcp(client, run_daemon):
    start_on_tcp(client, run_daemon)
    assert client.json("submit", "--watch", *job_flags(SMALL_PPO))["state"] == "succeeded"


def test_a_daemon_with_no_flags_outlasts_the_runtime_directory(client, run_daemon):
    daemon = run_daemon()
    assert client.env["XDG_RUNTIME_DIR"] in daemon.stderr.readline()
    shutil.rmtree(client.env["XDG_RUNTIME_DIR"])  # as a logout does
    assert client.json("submit", "--watch", *job_flags(SMALL_PPO))["state"] == "succeeded"
    daemon.terminate()
    assert daemon.wait(DEADLINE_SECONDS) == 0
    assert not list(Path(client.env["XDG_DATA_HOME"]).rglob("*.sock"))


def test_refused_calls_are_logged_within_a_ration_and_without_their_token(client, run_daemon):
    daemon, folder, flags = start_on_tcp(client, run_daemon)
    client.run("list", *flags, "--token-file", folder / "client.token")
    client.refusal("list", *flags[:2], "--token-file", folder / "client.token")
    client.refusal("list", *flags, "--token-file", folder / "actor.token")
    client.env["FASTRL_TOKEN"] = "a-guess"
    for _ in range(12):
        client.refusal("list", *flags)
    daemon.terminate()
    lines = [line for line in daemon.stderr.read().splitlines() if "listening on" not in line]
    assert [
        re.sub(r"^fastrld: refused a call from 127.0.0.1:\d+, which came with ", "", line) for line in lines
    ] == [
        "no TLS",
        "the actors' token for a client's method",
        *["a wrong token"] * 7,
        "a wrong token; further ones are left out for a while",
    ]


def test_a_full_pipe_on_standard_error_does_not_hold_up_a_refusal(client, run_daemon):
    daemon, folder, flags = start_on_tcp(client, run_daemon)
    client.run("list", *flags, "--token-file", folder / "client.token")
    with Path(f"/proc/{daemon.pid}/fd/2").open("wb", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)
        while pipe.write(b"x"):
            pass
    assert "actor's token" in client.refusal("list", *flags, "--token-file", folder / "actor.token")


@pytest.mark.parametrize("tls", [False, pytest.param(True, marks=pytest.mark.sanitized)])
def test_a_job_is_checked_submitted_and_fetched(start_daemon, client, tls):
    daemon = start_daemon(tcp=LOOPBACK, tls=tls)
    remote = daemon.tcp_flags()
    job = job_flags(
        SMALL_PPO
        | {"steps": 64, "n_epochs": 1, "net_arch": [600, 600], "ortho_init": False, "eval_episodes": 0}
    )
    assert client.json(*remote, "check", *job)["spaces"]
    assert "cannot name a path" in client.refusal(*remote, "check", *job, "--out", "run")
    done = client.json(*remote, "submit", "--watch", *job)
    client.run(*remote, "fetch", done["id"], "--out", "copy")
    original = policy_bytes(daemon.call("Get", id=done["id"]))
    assert len(original) > 1 << 20 and (client.cwd / "copy/policy.safetensors").read_bytes() == original
    warm = client.json(*remote, "submit", "--watch", *job, "--set", "init_from=copy/policy.safetensors")
    assert warm["state"] == "succeeded"


def test_names_ipv6_variables_and_files_however_saved(start_daemon, client):
    daemon = start_daemon(tcp="localhost:0", tls=True, flags=["--listen", "[::1]:0"] if has_ipv6() else [])
    for name in FILES:
        path = daemon.credentials / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
    token = daemon.token().strip("\ufeff")
    assert daemon.stop() == 0
    # The same port again, at once.
    again = start_daemon(
        tcp=daemon.tcp_address, tls=True, flags=["--listen", "[::1]:0"] if has_ipv6() else []
    )
    assert client.json(*again.tcp_flags(), "list")["jobs"] == []
    client.env |= {"FASTRL_TOKEN": f"{token}\n", "FASTRL_TLS_CA": str(again.credentials / "tls.crt")}
    addresses = (again.data_dir / "addresses").read_text().splitlines()
    assert len(addresses) == 2 + has_ipv6()
    for address in addresses:
        client.env["FASTRL_ADDRESS"] = address
        assert client.json("list")["jobs"] == []


def test_each_mismatch_is_named(start_daemon, client):
    secure = start_daemon("secure", tcp="0.0.0.0:0", tls=True)
    plain = start_daemon("plain", tcp="0.0.0.0:0")
    ours, theirs = secure.credentials / "tls.crt", plain.credentials / "tls.crt"

    def ask(daemon, host, *flags, token="client.token"):
        address = daemon.tcp_address.replace("0.0.0.0", host)
        return ["list", "--connect", address, "--token-file", daemon.credentials / token, *flags]

    # 0.0.0.0 reaches this machine without being a loopback address.
    client.run(*ask(secure, "0.0.0.0", "--tls-ca", ours))
    client.run(*ask(plain, "0.0.0.0", "--insecure"))
    client.run(*ask(plain, "127.0.0.1"))
    for words, cause in [
        (ask(plain, "0.0.0.0"), "does not speak TLS"),
        (ask(plain, "127.0.0.1", "--tls-ca", theirs), "does not speak TLS"),
        (ask(secure, "127.0.0.1"), "needs TLS; give --tls-ca"),
        (ask(secure, "0.0.0.0"), "not trusted by this system"),
        (ask(secure, "127.0.0.1", "--tls-ca", theirs), f"not trusted by {theirs}"),
        (ask(secure, "127.0.0.2", "--tls-ca", ours), "not for the name 127.0.0.2"),
        (ask(secure, "127.0.0.1", "--tls-ca", secure.credentials / "tls.key"), "not a certificate"),
        (ask(secure, "127.0.0.1", "--tls-ca", ours, "--insecure"), "keep one"),
        (ask(plain, "127.0.0.1", token="actor.token"), "an actor's token"),
        (ask(plain, "127.0.0.1", token=secure.credentials / "client.token"), "not one of this daemon's"),
        (ask(plain, "127.0.0.1", token="tls.key"), "one word of ASCII"),
        (ask(plain, "127.0.0.1")[:3], "needs a token"),
        (["list", "--connect", plain.address, "--insecure"], "--insecure is for TCP"),
        (["list", "--connect", "localhost:0"], "names no port"),
    ]:
        assert cause in client.refusal(*words)


def test_what_is_not_a_daemon_is_named_and_gets_no_token_in_the_clear(client):
    client.env["FASTRL_TOKEN"] = "a-secret"
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        port = other.getsockname()[1]
        assert "Connection refused" in client.refusal("list", "--connect", f"127.0.0.1:{port}")
        other.listen()
        other.settimeout(DEADLINE_SECONDS)
        for host, cause in [("127.0.0.1", "does not speak gRPC"), ("0.0.0.0", "does not speak TLS")]:
            process = client.start("list", "--connect", f"{host}:{port}")
            with other.accept()[0] as peer:
                heard = peer.recv(65536)
                peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
                assert cause in process.communicate(timeout=DEADLINE_SECONDS)[1]
            assert heard.startswith(b"PRI * HTTP/2" if host == "127.0.0.1" else b"\x16\x03")


def test_openssl_gets_tls_12_or_later_with_h2(start_daemon):
    daemon = start_daemon(tcp=LOOPBACK, tls=True)
    connect = ["s_client", "-connect", daemon.tcp_address, "-CAfile", daemon.credentials / "tls.crt"]
    connect += ["-verify_return_error", "-verify_ip", "127.0.0.1"]
    for version in ("1.2", "1.3"):
        said = openssl(*connect, "-alpn", "http/1.1,h2", f"-tls{version.replace('.', '_')}")
        assert f"TLSv{version}" in said and "ALPN protocol: h2" in said and "Verification: OK" in said
    assert "alert protocol version" in openssl(
        *connect, "-tls1_1", "-cipher", "ALL@SECLEVEL=0", succeeds=False
    )
    assert "no application protocol" in openssl(*connect, "-alpn", "http/1.1", succeeds=False)
    assert "handshake failure" in openssl(
        *connect, "-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-SHA", succeeds=False
    )


def test_a_certificate_from_a_labs_authority(start_daemon, client):
    def issue(name, issuer, *extensions):
        signer = (
            ["-CA", client.cwd / f"{issuer}.crt", "-CAkey", client.cwd / f"{issuer}.key"] if issuer else []
        )
        files = ["-keyout", client.cwd / f"{name}.key", "-out", client.cwd / f"{name}.crt"]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
        openssl("req", "-x509", *key, "-subj", f"/CN={name}", *files, *signer, *extensions)
        return (client.cwd / f"{name}.crt").read_text()

    issue("root", None)
    middle = issue("middle", "root")
    folder = client.cwd.parent / "daemon/data/credentials"
    client.run("credentials", "--out", folder)
    (folder / "tls.crt").write_text(
        issue("localhost", "middle", "-addext", "subjectAltName=IP:127.0.0.1") + middle
    )
    (client.cwd / "localhost.key").replace(folder / "tls.key")
    daemon = start_daemon(tcp=LOOPBACK, tls=True)
    ask = ["list", *daemon.tcp_flags()[:4]]
    for trusted in ("root.crt", "middle.crt", "localhost.crt"):
        client.run(*ask, "--tls-ca", trusted)
    ask[2] = ask[2].replace("127.0.0.1", "localhost")  # which is only in the subject
    assert "not for the name localhost" in client.refusal(*ask, "--tls-ca", "root.crt")


def test_the_daemon_refuses_to_listen_unsafely(client, run_daemon):
    def refusal(*flags):
        process = run_daemon("--data-dir", "data", *flags)
        assert process.wait(DEADLINE_SECONDS) == 2
        return process.stderr.read()

    assert "fastrl-client credentials --out" in refusal("--listen", LOOPBACK, "--insecure")
    client.run("credentials", "--out", "data/credentials")
    client.run("credentials", "--out", "other")
    (client.cwd / "data/credentials/tls.crt").unlink()
    for address in ("0.0.0.0:0", "[::]:0"):
        assert f"{address} needs TLS" in refusal("--listen", LOOPBACK, "--listen", address)

    for text, cause in [
        (b"hunter2", "has 7 characters and needs 32"),
        (b"0" * 63 + b"1", "too easy to guess"),
        (b"0123456789" * 4, "too easy to guess"),
        (b"\r\n", "no token in it"),
        (b"x" * 257, "at most 256"),
        ("secret".encode("utf-16"), "ASCII or UTF-8"),
        ((client.cwd / "data/credentials/actor.token").read_bytes(), "are the same"),
    ]:
        (client.cwd / "token").write_bytes(text)
        assert cause in refusal("--listen", LOOPBACK, "--token-file", "token")

    openssl(
        "x509",
        "-in",
        client.cwd / "other/tls.crt",
        "-key",
        client.cwd / "other/tls.key",
        "-days",
        "-1",
        "-out",
        client.cwd / "old.crt",
    )
    openssl(
        "pkey",
        "-in",
        client.cwd / "other/tls.key",
        "-aes128",
        "-passout",
        "pass:word",
        "-out",
        client.cwd / "locked.key",
    )
    for certificate, key, cause in [
        ("other/tls.crt", "data/credentials/tls.key", "is not the key of"),
        ("other/tls.key", "other/tls.crt", "not a certificate"),
        ("other/tls.crt", "locked.key", "has a passphrase"),
        ("old.crt", "other/tls.key", "has expired"),
    ]:
        assert cause in refusal("--listen", LOOPBACK, "--tls-cert", certificate, "--tls-key", key)
    assert "go together" in refusal("--listen", LOOPBACK, "--tls-cert", "other/tls.crt")
    assert "--insecure is for TCP" in refusal("--insecure")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal("--listen", f"127.0.0.1:{taken.getsockname()[1]}")
