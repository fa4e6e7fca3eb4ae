"""A few machines on a network of their own, made of namespaces. Nothing in them can reach outside."""

import contextlib
import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest

DEADLINE_SECONDS = 120


def wait_until(condition, what, seconds=0.05):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(seconds)
    return result


class Hosts:
    """Every process in them dies with their first one, which ends when its input does."""

    def __init__(self, folder, names):
        if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "--mount", "true"]).returncode != 0:
            pytest.skip("needs root, and the right to make namespaces")
        self.folder = folder
        self.addresses = {name: f"10.77.0.{number}" for number, name in enumerate(names, 1)}
        self.started = []
        known = {"localhost": "127.0.0.1"} | self.addresses
        (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in known.items()))
        script = f"""
            mount -t tmpfs tmpfs /run
            mount --bind {shlex.quote(str(folder))}/hosts /etc/hosts
            ip link add switch up type bridge
        """
        for name, address in self.addresses.items():
            script += f"""
                ip netns add {name}
                ip link add to-{name} up master switch type veth peer eth0 netns {name}
                ip -n {name} address add {address}/24 dev eth0
                ip -n {name} link set eth0 up
                ip -n {name} link set lo up
            """
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self.keeper = subprocess.Popen(
            [*unshare, "bash", "-ec", script + "echo ready; read -r"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.keeper.stdout.readline() == b"ready\n"
        self.inside = Path(f"/proc/{self.keeper.pid}/ns")

    def command(self, host, words):
        return [
            *["nsenter", f"--mount={self.inside}/mnt", f"--pid={self.inside}/pid_for_children"],
            *["nsenter", f"--net=/run/netns/{host}", "unshare", "--uts"],
            *["sh", "-ec", 'hostname "$0"; cd "$1"; shift; exec "$@"', host, self.folder, *words],
        ]

    def start(self, host, *words, log, **options):
        with (self.folder / log).open("a") as file:
            self.started.append(
                subprocess.Popen(
                    self.command(host, words), stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options
                )
            )
        return self.started[-1]

    def attempt(self, host, *words, **options):
        return subprocess.run(
            self.command(host, words), capture_output=True, text=True, timeout=DEADLINE_SECONDS, **options
        )

    def run(self, host, *words, **options):
        done = self.attempt(host, *words, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def processes(self, host, program):
        """The ids, as seen from outside, of this program's processes on the host."""
        network, found = Path(f"/proc/{self.keeper.pid}/root/run/netns/{host}"), []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "comm").read_text() == f"{program}\n" and network.samefile(entry / "ns/net"):
                    found.append(int(entry.name))
        return found

    def close(self):
        self.keeper.communicate(timeout=DEADLINE_SECONDS)
        for process in self.started:
            process.wait(DEADLINE_SECONDS)
        for log in sorted(
            [*self.folder.glob("*.log"), *self.folder.glob("*.out")]
        ):  # pytest shows a failure's
            print(f"--- {log.name}\n{log.read_text(errors='replace')[-3000:]}")
