import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

SMALL_ENSEMBLE = "--hidden 16 --epochs 4"


@pytest.mark.parametrize(("ranks", "tcp"), [(2, False), (3, False), (3, True)])
def test_gradients_match_one_process(shell, ranks, tcp):
    program = shell.program.parent / "tests/mpi_tests"
    done = shell.run("--gtest_brief=1", ranks=ranks, tcp=tcp, program=program)
    assert done.stdout.count("[  PASSED  ]") == ranks


@pytest.mark.parametrize(
    ("sizes", "ranks", "tcp"),
    [([300, 5000, 1700], 2, True), ([6500, 500], 3, False), ([400], 2, False)],
)
def test_one_network_scores_as_with_one_process(shell, sizes, ranks, tcp):
    train = f"train {shell.write_parts(sizes)} --preset plain --epochs 15 --json -o"
    test = shell.write_parts([3000], "test", seed=1)
    shell.run(f"{train} alone")
    done = shell.run(f"{train} shared", ranks=ranks, tcp=tcp)
    assert json.loads(done.stdout)["model"] == "shared"
    assert done.stderr.count("Saved shared") == done.stderr.count("Classify") == 1

    alone, shared = (
        json.loads(shell.run(f"eval {model} {test} --json").stdout)["scores"]["accuracy"]
        for model in ("alone", "shared")
    )
    assert alone > 0.9
    assert shared == pytest.approx(alone, abs=0.015)


def test_members_spread_over_ranks_make_the_model_of_one_process(shell):
    train = f"train {shell.write_parts([100, 500])} --preset best {SMALL_ENSEMBLE} -o"
    shell.run(f"{train} alone")
    shell.run(f"{train} spread", ranks=3)
    assert (shell.folder / "spread").read_bytes() == (shell.folder / "alone").read_bytes()


@pytest.mark.parametrize("preset", ["plain", "tuned"])
def test_all_ranks_end_at_a_time_limit(shell, preset):
    parts = shell.write_parts([3000, 3000])
    shell.run(f"train {parts} --preset {preset} --epochs 100000 --time-limit 0.4 -o m", ranks=3)
    shell.run(f"predict m {parts}")


def test_bad_input_on_one_rank_stops_all_with_one_message(shell):
    parts = shell.write_parts([200, 200, 200])
    with (shell.folder / "part-2.csv").open("a") as file:
        file.write("1,2,p,right,surplus\n")
    [complaint] = shell.complaints(f"train {parts} -o m", 1, ranks=3)
    assert "part-2.csv:202" in complaint
    assert not (shell.folder / "m").exists()


@pytest.mark.parametrize("copy", ["missing", "stale"])
def test_one_machines_copy_of_the_files_stops_all_with_one_message(shell, copy):
    parts = shell.write_parts([200, 200]) + " --preset best"
    (shell.folder / "other").mkdir()
    if copy == "stale":
        shell.write_parts([200, 200], "other/part", seed=1)
    script = f"[ $OMPI_COMM_WORLD_RANK = 0 ] || cd other; exec {shell.program} train {parts}"
    [complaint] = shell.complaints(["-c", script], 1, ranks=2, program="sh")
    assert {"missing": "cannot be read", "stale": "rank 1 has other data"}[copy] in complaint


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return [int(pid) for task in tasks for pid in (task / "children").read_text().split()]


def wait_for(pattern, job, folder):
    while not any(folder.glob(pattern)):
        assert job.poll() is None
        time.sleep(0.001)


def test_ranks_on_one_machine_divide_its_cores(shell):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    train = f"train {shell.write_parts([3000])} --epochs 9999 --checkpoint-every 0 -o"

    def threads_of_a_rank(name, *setting):
        start = ["env", "-u", "OMP_NUM_THREADS", "-u", "MOONLET_THREADS", *setting]
        line = [*start, "taskset", "-c", cores, *shell.line(f"{train} {name}", ranks=2)]
        with subprocess.Popen(line, cwd=shell.folder) as job:
            wait_for(f"{name}.checkpoint/rank-1/[0-9]*", job, shell.folder)
            count = len(list(Path(f"/proc/{children_of(job)[-1]}/task").iterdir()))
            job.terminate()
        return count

    assert threads_of_a_rank("default") == threads_of_a_rank("two", "MOONLET_THREADS=2") - 1


@pytest.mark.parametrize(
    ("rows", "options", "saver"),
    [
        (2000, "--preset plain --hidden 128,128 --epochs 10", "."),
        (2000, "--preset best --hidden 32 --epochs 2", "rank-1"),
        (70_000, "--hidden 16 --epochs 1 --batch 512 --memory 60M", "."),
    ],
    ids=["one network", "spread members", "members on divided rows"],
)
def test_a_killed_rank_ends_the_job_and_it_resumes_to_the_same_model(shell, rows, options, saver):
    train = f"train {shell.write_parts([rows, 2 * rows])} {options}"
    on_disk = "temporary file" in shell.run(f"{train} -o whole", ranks=2).stderr
    assert on_disk == ("--memory" in options)
    train += " -o m --checkpoint-every 0"
    with subprocess.Popen(shell.line(train, ranks=2), cwd=shell.folder) as job:
        for folder in (".", saver):
            wait_for(f"{folder}/[0-9]*", job, shell.folder / "m.checkpoint")
        os.kill(children_of(job)[-1], signal.SIGKILL)
        assert job.wait(timeout=100) != 0
    assert not (shell.folder / "m").exists()

    assert "had 2 ranks" in shell.complaints(f"{train} --resume", 1)[0]
    assert "Resuming" in shell.run(f"{train} --resume", ranks=2).stderr
    assert (shell.folder / "m").read_bytes() == (shell.folder / "whole").read_bytes()
    assert not (shell.folder / "m.checkpoint").exists()


@pytest.mark.parametrize("sizes", [[30_000, 0, 45_000, 45_000], [120_000]])
def test_ranks_divide_rows_that_do_not_fit_in_memory(shell, sizes):
    train = f"train {shell.write_parts(sizes)} --preset plain --hidden 32 --epochs 3 --json -o m"
    alone = json.loads(shell.run(f"{train} --memory 40M").stdout)["scores"]
    for ranks in (2, 3):
        done = shell.run(f"{train} --memory 60M", ranks=ranks)
        assert done.stderr.count("temporary file") == 1
        assert json.loads(done.stdout)["scores"]["accuracy"] == pytest.approx(
            alone["accuracy"], abs=0.01
        )
