"""Debian's Slurm on three hosts, from the programs that ./dev unpacked into its cache."""

import os

from hosts import wait_until

NODES = ["node1", "node2", "node3"]

# Slurm's intervals are cut to what a test can wait for. A requeued job waits out cred_expire.
CONFIG = """
ClusterName=fastrl
SlurmctldHost=node1
SlurmUser=root
AuthType=auth/munge
AuthInfo=cred_expire=5
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/%n
SlurmctldPidFile=/run/slurm/controller.pid
SlurmdPidFile=/run/slurm/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MessageTimeout=60
KillWait=120
NodeName=node[1-3] CPUs=4 RealMemory=16000
PartitionName=spare Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


class Slurm:
    def __init__(self, hosts, programs, bin_dir):
        self.hosts = hosts
        folder = hosts.folder
        (folder / "slurm.conf").write_text(CONFIG)
        (folder / "tmp").mkdir()
        self.env = {
            "PATH": f"{bin_dir}:{programs}/usr/bin:{programs}/usr/sbin:{os.defpath}:/usr/sbin:/sbin",
            "SLURM_CONF": str(folder / "slurm.conf"),
            "HOME": str(folder),
            "TMPDIR": str(folder / "tmp"),
        }
        self.run("mkdir", "-p", "/run/munge", *[f"/run/slurm/{name}" for name in ("state", *NODES)])
        self.run("mungekey", "--keyfile=/run/munge/key")
        files = [f"--{name}-file=/run/munge/{name}" for name in ("key", "log", "pid", "seed")]
        self.run("munged", "--force", *files)
        hosts.start("node1", "slurmctld-wlm", "-D", log="controller.log", env=self.env)
        for node in NODES:
            stepd = programs / "usr/sbin/slurmstepd-wlm"
            hosts.start(node, "slurmd-wlm", "-D", "-d", stepd, log=f"{node}.log", env=self.env)
        wait_until(lambda: self.run("sinfo", "-hp", "spare", "-o", "%t") == "idle\n", "the nodes are up", 0.2)

    def run(self, *words):
        return self.hosts.run("node1", *words, env=self.env)

    def submit(self, *words):
        return self.run("sbatch", "--parsable", *words).strip()

    def show(self, job):
        words = self.run("scontrol", "show", "job", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def wait(self, job):
        """What Slurm says of the job once it has left the queue."""
        wait_until(lambda: not self.run("squeue", "-hj", job), f"job {job} has ended", 0.5)
        return self.show(job)
