"""A real one-node Slurm on loopback, from Debian's slurmctld, slurmd, slurm-client and munge."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

# Inside a job srun does not get SLURM_CONF, so the file has to be at Slurm's default path.
CONFIG = Path("/etc/slurm/slurm.conf")
OTHER_CONFIGS = ["/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"]
MARK = "# Written by erspud's `make test-slurm`, which removes it again.\n"
PROGRAMS = ["/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/bin/sbatch"]

SETTINGS = """\
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
MinJobAge=7200
KillWait=3
MpiDefault=none
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def foreign_slurm(configs, environment, processes):
    """A sign of a Slurm that is not this test's, or nothing. Talks to no daemon."""
    for path in map(Path, configs):
        if path.is_symlink() or (path.exists() and not path.read_text().startswith(MARK)):
            return f"{path} exists, and this test did not write it"
    for name in environment:
        if name.startswith(("SLURM_", "SBATCH_")):
            return f"{name} is set"
    for name in {"slurmctld", "slurmd"}.intersection(processes):
        return f"{name} is running"
    return ""


class Slurm:
    def ask(self, *command):
        return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout

    def jobs(self):
        """Each job so far, in order, as the fields that scontrol shows."""
        lines = self.ask("scontrol", "--oneliner", "show", "jobs").splitlines()
        jobs = [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]
        return sorted((job for job in jobs if job), key=lambda job: int(job["JobId"]))

    def cancel_jobs(self):
        self.ask("scancel", "--partition", "main")
        wait_until(lambda: not self.ask("squeue", "--noheader"))


@pytest.fixture
def guard():
    return foreign_slurm, MARK


@pytest.fixture
def wait():
    return wait_until


@pytest.fixture(scope="session")
def slurm():
    running = [process.info["name"] for process in psutil.process_iter(["name"])]
    if sign := foreign_slurm([CONFIG, *OTHER_CONFIGS], os.environ, running):
        pytest.exit(f"refusing to start a test Slurm: {sign}", 2)
    if (
        os.geteuid()
        or not all(map(shutil.which, PROGRAMS))
        or not Path(PROGRAMS[-1]).samefile(shutil.which("sbatch") or "/")
    ):
        pytest.exit("this needs root, and Debian's slurmctld, slurmd, slurm-client and munge on the PATH", 2)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up then too
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="erspud-slurm-")))
        folder.chmod(0o755)  # munged insists that its clients can reach the socket
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "spool").mkdir()
        stack.callback(CONFIG.unlink, missing_ok=True)
        CONFIG.write_text(MARK + SETTINGS.format(folder=folder, ports=free_ports(2)))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(daemon(PROGRAMS[0], "--foreground", f"--socket={folder}/munge.socket", *files))
        wait_until((folder / "munge.socket").exists)
        stack.enter_context(daemon(PROGRAMS[1], "-D"))
        stack.enter_context(daemon(PROGRAMS[2], "-D", "-N", "localhost"))
        cluster = Slurm()
        wait_until(lambda: cluster.ask("sinfo", "--noheader", "--format=%t").strip() == "idle")
        stack.callback(cluster.cancel_jobs)
        yield cluster


@contextmanager
def daemon(*command):
    # In a session of its own, so that Ctrl-C leaves it up until its jobs are cancelled.
    process = subprocess.Popen(command, start_new_session=True)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.2)
