"""A one-node Slurm on loopback, with its own munge key. Needs slurm-wlm and munge, and root."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

CONFIG = """\
ClusterName=check
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=1
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes={host} Default=YES State=UP
"""


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextmanager
def running_cluster():
    """Gives a function that runs a Slurm command, and sets SLURM_CONF for this process's children."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home = Path(folder)
        home.chmod(0o755)
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "munge.key").chmod(0o600)
        for name in ("state", "spool"):
            (home / name).mkdir()
        host = socket.gethostname().partition(".")[0]
        (home / "slurm.conf").write_text(CONFIG.format(host=host, home=home, ports=free_ports(2)))
        os.environ["SLURM_CONF"] = str(home / "slurm.conf")
        stack.callback(os.environ.pop, "SLURM_CONF")

        def daemon(*command):
            log = stack.enter_context((home / f"{command[0]}.log").open("w"))
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.terminate)

        def slurm(*command):
            return subprocess.run(command, capture_output=True, text=True).stdout.strip()

        def wait_for(condition):
            deadline = time.monotonic() + 60
            while not condition():
                assert time.monotonic() < deadline, [log.read_text()[-1500:] for log in home.glob("*.log")]
                time.sleep(0.2)

        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        daemon("munged", "--foreground", *(f"--{flag}={home}/munge.{name}" for flag, name in files.items()))
        wait_for((home / "munge.socket").exists)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_for(lambda: slurm("sinfo", "-h", "-o", "%T") == "idle")
        stack.callback(slurm, "scancel", "--partition=main")
        yield slurm
