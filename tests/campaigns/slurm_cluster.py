"""A Slurm of one node on 127.0.0.1, with its own keys, ports and state. It needs root."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from command_line import wait_until

CONFIGURATION = """\
ClusterName=lockstep
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=65536
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def slurm(*arguments):
    return subprocess.check_output(arguments, text=True).strip()


def free_ports(count):
    with ExitStack() as stack:
        servers = (socket.create_server(("127.0.0.1", 0)) for _ in range(count))
        return [stack.enter_context(server).getsockname()[1] for server in servers]


@contextmanager
def daemon(*arguments):
    with subprocess.Popen(arguments) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def cluster(folder):
    """While this lasts, Slurm's commands talk to the private cluster."""
    # The daemons listen on the address of the host's name, so this process gets its own.
    os.unshare(os.CLONE_NEWUTS)
    socket.sethostname("localhost")
    controller_port, node_port = free_ports(2)
    configuration = folder / "slurm.conf"
    configuration.write_text(
        CONFIGURATION.format(
            folder=folder, controller_port=controller_port, node_port=node_port
        )
    )
    os.environ["SLURM_CONF"] = str(configuration)

    folder.chmod(0o755)  # munged wants its socket within everyone's reach.
    slurm("mungekey", f"--keyfile={folder}/munge.key")
    munge_files = [
        f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")
    ]
    with daemon("munged", "-F", f"--socket={folder}/munge.socket", *munge_files):
        wait_until((folder / "munge.socket").exists)
        with daemon("slurmctld", "-D"), daemon("slurmd", "-D"):
            wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T") == "idle")
            try:
                yield
            finally:
                slurm("scancel", "--partition=all")
                wait_until(lambda: not slurm("squeue", "--noheader"))
