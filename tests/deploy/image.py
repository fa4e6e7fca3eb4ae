"""What the Dockerfile says of its last stage, and a stand-in for a container of it, made with bubblewrap."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass, field


class Image:
    def __init__(self, source_dir, build_dir, prefix):
        text = (source_dir / "docker/Dockerfile").read_text().replace("\\\n", " ")
        stage = text[text.rindex("\nFROM ") :]
        said = dict(re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE))
        self.env = dict(word.split("=", 1) for word in shlex.split(said["ENV"]))
        self.user = int(said["USER"].split(":")[0])
        self.workdir = said["WORKDIR"]
        self.command = json.loads(said["CMD"])
        self.installed_at = said["COPY"].split()[-1]
        self.packages = set(re.search(r"--no-install-recommends ([^&]*)", stage)[1].split())
        self.own_folders = re.search(r"install -d -o fastrl .* -m 700 (.*)", stage)[1].split()
        self.prefix = prefix
        install = ["cmake", "--install", build_dir, "--strip", "--prefix", prefix]
        subprocess.run(install, check=True, capture_output=True, umask=0o022)


@dataclass
class Container:
    """The system's /usr and /etc, the installed tree, and nothing writable but the volumes."""

    image: Image
    host: str
    user: int
    workdir: str
    volumes: list = field(default_factory=list)  # (folder, where it is mounted, whether it is writable)

    def words(self, *command):
        words = ["bwrap", "--unshare-pid", "--as-pid-1", "--proc", "/proc", "--dev", "/dev", "--clearenv"]
        for folder in ("/usr", "/etc", "/bin", "/lib", "/lib64"):
            words += ["--ro-bind-try", folder, folder]
        for folder, target, writable in [(self.image.prefix, self.image.installed_at, False), *self.volumes]:
            words += ["--dir", target, "--bind" if writable else "--ro-bind", folder, target]
        for name, value in self.image.env.items():
            words += ["--setenv", name, value]
        words += ["--remount-ro", "/", "--chdir", self.workdir]
        user = [f"--reuid={self.user}", f"--regid={self.user}", "--clear-groups"]
        return [*words, "setpriv", *user, "--no-new-privs", "--bounding-set=-all", *command]


def make_volume(path, owner, group, mode):
    if not path.exists():
        path.mkdir(parents=True)
        os.chown(path, owner, group)
        path.chmod(mode)
    return path
