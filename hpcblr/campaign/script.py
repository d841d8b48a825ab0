"""The text of an sbatch script that saves before the time limit and requeues itself."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from hpcblr.base import InputError
from hpcblr.campaign.site import Site

DEFAULT_CORES = 16

_ENDING = """\
status=$?

# 75: stopped with the work saved. Above 128: killed, so the last checkpoints stand.
# 0 and 2: finished, or refused. Otherwise ask the campaign: once any process has run out of
# memory, srun exits with 1 whatever else happens.
if (( status == 75 || status > 128 )) || {{ (( status != 0 && status != 2 )) &&
    {unfinished}; }}
then
    if (( ${{SLURM_RESTART_COUNT:-0}} < {requeues} )); then
        scontrol requeue "{job}"
    else
        echo "Not finished after {requeues} requeues. Submit again to continue." >&2
    fi
fi
exit $status
"""


@dataclass(frozen=True)
class Shape:
    """What one job, or one element of an array, asks for."""

    nodes: int
    cores_per_node: int
    elements: int
    """0 for a job that is not an array."""
    mpi: bool

    @classmethod
    def of(cls, site: Site, ranks_per_fit: int, n_tasks: int, max_array: int) -> "Shape":
        for_one_fit = -(-ranks_per_fit // site.nodes)
        wanted = min(-(-n_tasks * ranks_per_fit // site.nodes), max(DEFAULT_CORES, for_one_fit))
        cores = site.cores_per_node or (for_one_fit if site.array else wanted)
        if site.nodes * cores < ranks_per_fit:
            raise InputError(
                f"ranks_per_fit is {ranks_per_fit}, but [slurm] asks for only "
                f"{site.nodes * cores} cores. Raise nodes or cores_per_node."
            )
        if not site.array:
            return cls(site.nodes, cores, 0, True)
        elements = min(-(-n_tasks // (site.nodes * cores // ranks_per_fit)), max_array)
        return cls(site.nodes, cores, elements, site.nodes > 1 or ranks_per_fit > 1)

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_per_node


def script(site: Site, shape: Shape, arguments: list[str], folder: Path) -> str:
    """Write a script that runs `hpcblr batch` with `arguments`, and adds what an array needs."""
    if not str(folder).isprintable() or set(str(folder)) & set('"\\%'):
        raise InputError(f'sbatch cannot write its log in {str(folder)!r}. Avoid ", \\ and %.')
    throttle = f"%{site.concurrent}" if site.concurrent else ""
    options = {
        "job-name": "hpcblr",
        "partition": site.partition,
        "account": site.account,
        "qos": site.qos,
        "time": site.time,
        "array": shape.elements and f"0-{shape.elements - 1}{throttle}",
        "nodes": shape.nodes,
        "ntasks-per-node" if shape.mpi else "cpus-per-task": shape.cores_per_node,
        "mem-per-cpu": site.memory_per_core,
        "signal": f"USR1@{site.warning}",
        "open-mode": "append",
        "output": f'"{folder}/logs/{"%A_%a" if shape.elements else "%j"}.out"',
    }
    directives = [*(f"--{key}={value}" for key, value in options.items() if value), "--requeue"]
    part, job = "", "$SLURM_JOB_ID"
    if shape.elements:
        part = f' --part "$SLURM_ARRAY_TASK_ID/{shape.elements}"'
        # The last element's own job number would requeue the whole array.
        job = "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    line = _hpcblr("batch", *arguments) + part
    unfinished = _hpcblr("status", str(folder), "--unfinished") + part
    if shape.mpi:
        launch = [
            "# Some releases of SLURM 23.02 do not set SLURM_NTASKS.",
            "cores=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * SLURM_NTASKS_PER_NODE))}",
            "# Rank 0 hands out the tasks and sleeps, so there is one rank more than cores.",
            "ranks=$((cores + 1))",
            "unset SLURM_NTASKS_PER_NODE",
            f'srun --mpi={site.mpi} --ntasks="$ranks" --overcommit --distribution=block \\',
            "    --cpu-bind=none --kill-on-bad-exit \\",
            f"    {line}",
        ]
    else:
        cores = shape.cores_per_node
        launch = [f"srun --ntasks=1 --cpus-per-task={cores} \\", f"    {line} --workers {cores}"]
    return "\n".join(
        [
            "#!/bin/bash" + " -l" * bool(site.modules),  # a login shell knows `module`
            *(f"#SBATCH {directive}" for directive in [*directives, *site.options]),
            "",
            *(f"module load {module} || exit 1" for module in site.modules),
            *site.setup,
            *launch,
            _ENDING.format(requeues=site.requeues, job=job, unfinished=unfinished),
        ]
    )


def _hpcblr(*words: str) -> str:
    """Quote a command of this very installation for the shell."""
    return shlex.join([sys.executable, "-m", "hpcblr", *words])
