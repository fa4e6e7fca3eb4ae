"""fastrl.Client, against running daemons."""

import fastrl
import pytest
from daemon_process import wait_until
from package_envs import Pays

SMALL = {"steps": 64, "n_steps": 64, "eval_episodes": 1}


def test_a_jobs_life(daemon, tmp_path, capsys):
    client = fastrl.Client(daemon.address)
    job = client.submit("CartPole-v1", name="--odd name", **SMALL | {"steps": 10**12})
    wait_until(lambda: client.status("--odd name").steps > 0)
    with pytest.raises(TimeoutError, match=f"job {job.id} has not ended"):
        client.wait(job, timeout=0.05)
    with pytest.raises(fastrl.InputError):
        client.delete(job)
    assert client.pause(int(job.id)).state == client.wait(job).state == "paused"
    assert client.resume(job).state in ("queued", "running")
    assert client.cancel(job).state == "cancelled"
    client.delete(job)
    with pytest.raises(fastrl.NotFoundError):
        client.status(job)

    job = client.wait(client.submit("CartPole-v1", **SMALL))
    assert capsys.readouterr().err == ""
    job = client.watch(client.resume(job, steps=128))
    assert (job.state, job.steps) == ("succeeded", 128) and "100%" in capsys.readouterr().err
    assert client.list() == [job]
    assert client.logs(job) == (job.run_dir / "log").read_text()
    assert (
        client.metrics(job, "eval/episodic_return")["eval/episodic_return"].values[-1] == job.eval_return_mean
    )
    assert fastrl.load(client.fetch(job, tmp_path / "copy")).env == "CartPole-v1"


def test_a_failed_job_raises(daemon):
    client = fastrl.Client(daemon.address)
    job = client.submit("Pendulum-v1", learning_rate=1e30, **SMALL)
    with pytest.raises(fastrl.DivergedError) as caught:
        client.wait(job)
    assert caught.value.job.id == job.id and client.status(job).state == "failed"


def test_a_lambda_needs_a_run_directory(start_daemon, tmp_path):
    client = fastrl.Client(start_daemon(actor=None).address)
    with pytest.raises(fastrl.InputError, match="give out"):
        client.submit(lambda: Pays(2))
    assert client.wait(client.submit(lambda: Pays(2), out=tmp_path, **SMALL)).eval_return_mean == 6


def test_tokens_and_tls(start_daemon):
    daemon = start_daemon(tcp="127.0.0.1:0", tls=True)
    address, ca = daemon.tcp_address, daemon.credentials / "tls.crt"
    job = fastrl.Client(address, token=daemon.token(), tls_ca=ca).submit("CartPole-v1", **SMALL)
    assert (
        fastrl.Client(address, token_file=daemon.credentials / "client.token", tls_ca=ca).wait(job).steps
        == 64
    )
    with pytest.raises(fastrl.Error, match="the token is not one of this daemon's"):
        fastrl.Client(address, token=daemon.token()[::-1], tls_ca=ca).list()


def test_no_daemon(short_dir):
    with pytest.raises(fastrl.UnavailableError, match="socket"):
        fastrl.Client(f"unix:{short_dir}/socket").list()
