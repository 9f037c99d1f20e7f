"""What the command makes of the way that it was started."""

import os
import pty
import shutil
import subprocess

import pytest

QUICK = "train --preset plain --epochs 2 -o m"


def test_an_ordinary_start_loads_no_mpi(shell):
    assert "libmpi" not in subprocess.check_output(["ldd", shell.program], text=True)


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_build_without_mpi_refuses_several_processes(shell, variable):
    alone = shutil.copy(shell.program, shell.folder)
    [complaint] = shell.complaints(QUICK, 1, program=alone, variables={variable: "4"})
    assert "without MPI" in complaint
    assert not (shell.folder / "m").exists()


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"},  # a batch script
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"},  # srun --pty bash
        {"SLURM_STEP_NUM_TASKS": "4", "OMPI_COMM_WORLD_SIZE": "1"},
        {"OMPI_COMM_WORLD_SIZE": "4", "MOONLET_ALONE": "1"},
    ],
)
def test_these_are_one_process(shell, variables):
    shell.run(QUICK, program=shutil.copy(shell.program, shell.folder), variables=variables)
    assert (shell.folder / "m").exists()


IN_A_SHELL = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1", "SLURM_PROCID": "0"}


@pytest.mark.parametrize("pmi2", [{}, {"PMI_SIZE": "4"}])
@pytest.mark.parametrize("has_terminal", [True, False])
def test_a_task_is_told_from_the_shell_whose_variables_it_inherits(shell, pmi2, has_terminal):
    alone = shutil.copy(shell.program, shell.folder)
    ends = pty.openpty() if has_terminal else os.pipe()[::-1]
    with subprocess.Popen(["sleep", "200"], stdin=ends[1]) as task:
        try:
            variables = IN_A_SHELL | pmi2 | {"SLURM_TASK_PID": str(task.pid)}
            shell.run(QUICK, 0 if has_terminal else 1, program=alone, variables=variables)
            for other in ({"SLURM_PROCID": "2"}, {"PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"}):
                shell.run(QUICK, 1, program=alone, variables=variables | other)
        finally:
            task.kill()
    for end in ends:
        os.close(end)


def test_other_commands_refuse_to_race(shell):
    shell.run(QUICK)
    assert "only train" in shell.complaints("export m -o m.h", 2, ranks=2)[0]
    assert not (shell.folder / "m.h").exists()


def test_ranks_with_different_arguments_are_refused(shell):
    script = f"exec {shell.program} {QUICK} --seed $OMPI_COMM_WORLD_RANK"
    [complaint] = shell.complaints(["-c", script], 2, ranks=2, program="sh")
    assert "rank 1 has other arguments" in complaint
