"""Starting and stopping fastrld."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from client_process import job_flags
from daemon_process import (
    DEADLINE_SECONDS,
    ENDLESS,
    SMALL_PPO,
    SMALL_SAC,
    is_alive,
    policy_bytes,
    process_status,
    refusal,
    wait_until,
)


@pytest.fixture
def run(bin_dir, short_dir):
    """Runs a program whose defaults all lead into the test's own folder."""
    env = os.environ | {"XDG_DATA_HOME": str(short_dir), "XDG_RUNTIME_DIR": str(short_dir)}
    env |= {"FASTRL_ADDRESS": "", "FASTRL_ACTOR": ""}

    def start(program, *arguments, **variables):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([bin_dir / program, *arguments], env=env | variables, **pipes)

    return start


def outcome(process):
    try:
        out, err = process.communicate(timeout=DEADLINE_SECONDS)
    finally:
        process.kill()
    return process.returncode, out + err


@pytest.mark.parametrize("program", ["fastrld", "fastrl-actor"])
def test_help_version_and_bad_flags(run, program):
    status, text = outcome(run(program, "--help"))
    assert status == 0 and text.startswith(f"Usage: {program}")
    status, text = outcome(run(program, "--version"))
    assert status == 0 and text.startswith(f"{program} 0.")
    for flags in (["--tls-cert", "x"], ["stray"], ["--parent-fd", "99"]):
        status, text = outcome(run(program, *flags))
        assert status == 2 and flags[0] in text


def test_the_daemon_says_why_it_cannot_start(run, daemon, short_dir):
    (short_dir / "file").touch()
    cases = [
        (["--data-dir", daemon.data_dir], {}, "another fastrld is using"),
        (["--listen", daemon.address], {}, "listen"),
        (["--listen", "localhost:0"], {}, "needs a token"),
        (["--data-dir", short_dir / "file"], {}, "file"),
        ([], {"FASTRL_ACTOR": str(short_dir / "absent")}, "FASTRL_ACTOR"),
    ]
    for flags, variables, text in cases:
        status, message = outcome(run("fastrld", *flags, **variables))
        assert status == 2 and text in message
    daemon.train(SMALL_PPO)


def start_interruptible(run, number=signal.SIGINT):
    inherited = signal.signal(number, signal.SIG_DFL)  # a background job's SIGINT starts out ignored
    process = run("fastrld")
    signal.signal(number, inherited)
    return process


def test_a_second_interrupt_does_not_wait_for_a_long_update(run):
    process = start_interruptible(run)

    def interrupt():
        process.send_signal(signal.SIGINT)
        return process.poll() is not None

    try:
        assert "listening" in process.stderr.readline()
        job = SMALL_SAC | {"device": "reference", "batch_size": 8192, "net_arch": [1024, 1024]}
        assert outcome(run("fastrl-client", "submit", *job_flags(job))) == (0, "1\n")
        user_ticks = 11  # the place of that field in its status
        wait_until(lambda: int(process_status(process.pid)[user_ticks]) > os.sysconf("SC_CLK_TCK") / 2)
        wait_until(interrupt)
    finally:
        process.kill()
    assert outcome(process)[0] == -signal.SIGINT


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_with_no_flags_it_uses_private_xdg_directories(run, short_dir, number):
    process = start_interruptible(run, number)
    socket = short_dir / "fastrl" / "fastrld.sock"
    try:
        assert f"listening on unix:{socket}" in process.stderr.readline()
        assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    finally:
        process.send_signal(number)
    assert outcome(process) == (0, "")
    assert not socket.exists()


@pytest.mark.sanitized
@pytest.mark.parametrize("how", [signal.SIGTERM, None], ids=["signal", "parent"])
def test_stopping_pauses_jobs_and_saves_their_policies(start_daemon, how):
    daemon = start_daemon(actor=None)
    job = daemon.wait_for_steps(daemon.submit(ENDLESS))
    actors = daemon.children()
    assert daemon.stop(how) == 0
    assert policy_bytes(job) and "paused after" in daemon.log(job)
    assert len(actors) == 1 and not is_alive(actors[0])
    assert not daemon.socket_path.exists()


@pytest.mark.sanitized
def test_stopping_answers_every_open_call(api, daemon):
    watching = daemon.call("Watch", id=daemon.submit(ENDLESS).id)
    next(watching)
    submitting = daemon.jobs.Submit.future(api.jobs.SubmitRequest(job_yaml="{algo: ppo, env: SleepsOnOpen}"))
    wait_until(lambda: len(daemon.children()) == 2)
    daemon.process.terminate()
    assert daemon.state(list(watching)[-1]) == "PAUSED"
    assert refusal(submitting.result) == ("UNAVAILABLE", "the daemon is shutting down")
    daemon.stopped = True
    assert daemon.process.wait(DEADLINE_SECONDS) == 0


def test_a_killed_daemon_leaves_no_orphan_and_its_successor_reuses_nothing(api, start_daemon):
    daemon = start_daemon()
    finished = daemon.train(SMALL_PPO)
    policy = policy_bytes(finished)
    daemon.wait_for_steps(daemon.submit(ENDLESS))
    os.kill(daemon.children()[0], signal.SIGSTOP)
    hanging = daemon.submit(SMALL_PPO | {"env": "Sleeps"})
    wait_until(lambda: "asleep" in daemon.log(hanging))
    opening = daemon.jobs.Check.future(api.jobs.CheckRequest(job_yaml="{algo: ppo, env: SleepsOnOpen}"))
    wait_until(lambda: len(daemon.children()) == 3)
    daemon.call("Delete", id=daemon.train(SMALL_PPO).id)

    actors = daemon.children()
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: opening.done() and not any(map(is_alive, actors)))

    assert daemon.socket_path.exists()
    daemon = start_daemon()
    assert daemon.train(SMALL_PPO | {"seed": 5}).id == "5"
    daemon.call("Cancel", id=hanging.id)  # a pause would wait for its round
    assert policy_bytes(finished) == policy


def test_under_nohup_a_closed_terminal_costs_no_actor(start_daemon):
    daemon = start_daemon(launcher=["sh", "-c", 'trap "" HUP; exec "$@"', "sh"])
    job = daemon.wait_for_steps(daemon.submit(ENDLESS))
    for pid in [daemon.process.pid, *daemon.children()]:
        os.kill(pid, signal.SIGHUP)
    assert daemon.wait_for_steps(job, daemon.get(job).steps + 1000).actor_restarts == 0


def test_it_runs_with_its_standard_streams_closed(start_daemon):
    start_daemon(launcher=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]).train(SMALL_PPO)


def test_a_write_that_fails_pauses_that_job_alone(start_daemon):
    daemon = start_daemon(launcher=["prlimit", "--fsize=100000"])
    job = daemon.wait(daemon.submit(ENDLESS | {"log_every": 1}))
    assert daemon.state(job) == "PAUSED" and job.run_dir in job.note
    assert (Path(job.run_dir) / "policy.safetensors").exists()
    daemon.train(SMALL_PPO)


def test_a_job_that_fails_says_if_its_policy_is_lost_too(start_daemon):
    daemon = start_daemon(launcher=["prlimit", "--fsize=8000"], flags=["--ephemeral"])
    job, _ = daemon.fail(ENDLESS | {"env": "Raises", "net_arch": [64, 64]})
    assert "policy was lost too" in job.error.message and "policy.safetensors" in job.error.message


def test_an_actor_started_by_hand_is_told_why_it_is_not_wanted(run, daemon):
    job = daemon.submit(ENDLESS)
    status, text = outcome(run("fastrl-actor", "--connect", daemon.address, "--job", job.id))
    assert status == 2 and "the daemon starts all the actors" in text
    assert daemon.wait_for_steps(job).actor_restarts == 0
