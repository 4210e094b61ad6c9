"""What goes wrong around a queue: the driver, the clock, the lock directory and ulimit."""

import os
import resource
import shutil
import subprocess

import pytest
from harness import preload
from jobs import Job, eventually, granted, status


@pytest.fixture
def m(machine):
    return machine("h100")


def test_waiters_sit_out_a_reload_of_the_driver(m):
    holder = Job(m).started()
    waiters = [Job(m, "--wait").queued(place) for place in (1, 2, 3)]
    m.settings.set({"fault.nvmlInit": 9, "fault.cuInit": 100})
    holder.end()
    assert "stopped answering" in waiters[0].news()
    assert not waiters[0].has_started()
    m.settings.set({"fault.nvmlInit": None, "fault.cuInit": None})
    assert [waiter.started().end() for waiter in waiters] == [0, 0, 0]


@pytest.mark.parametrize("code", [9, 12, 18, 999, "crash"])
def test_a_waiter_does_not_take_a_busy_gpu_while_nvml_alone_fails(m, code):
    holder = Job(m).started()
    waiter = Job(m, "--wait").queued(1)
    m.gpus[0].add_process(4242)
    m.fault("nvmlInit", code)
    holder.end()
    assert "stopped answering" in waiter.news()
    assert not waiter.has_started(within=0.1)
    m.gpus[0].clear_processes()
    m.fault("nvmlInit", None)
    waiter.started()


def test_a_waiter_gives_up_when_its_gpu_is_gone_for_good(m):
    m.clone(2)
    holder = Job(m).started()
    waiter = Job(m, "--wait", "-n", 2).queued(1)
    m.gpus[1]["compute_mode"] = 2
    holder.end()
    assert waiter.wrapper.wait(30) == 125


def test_a_waiter_shows_that_it_is_alive_during_a_slow_probe(m):
    def ticket():
        return (m.lock_dir / "ledger").read_bytes()[16384 + 4096 :]

    holder = Job(m).started()
    waiter = Job(m, "--wait").queued(1)
    m.fault("nvmlInit", "hang")
    m.clear_calls()
    holder.end()
    eventually(lambda: m.calls("nvmlInit"))
    before = ticket()
    eventually(lambda: ticket() != before)
    assert len(m.calls("nvmlInit")) == 1
    m.fault("nvmlInit", None)
    assert "goes first to" in m.run("run", "true").stderr
    assert waiter.wrapper.poll() is None


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_step_of_the_wall_clock_costs_no_waiter_its_turn(m, step):
    if not shutil.which("cc"):
        pytest.skip("the other clock needs a compiler")
    code = f"""#include <time.h>
        time_t time(time_t *t) {{
            struct timespec now;
            clock_gettime(CLOCK_REALTIME, &now);
            return *(t ? t : &now.tv_sec) = now.tv_sec + {step};
        }}"""
    clock = m.directory / "clock.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", clock, "-xc", "-"], input=code.encode(), check=True
    )
    stepped = preload(clock)

    m.clone(2)
    Job(m).started()
    Job(m, "--wait", "-n", 2).queued(1)
    assert "goes first to" in m.run("run", "true", env=stepped).stderr


def test_a_truncated_ledger_makes_no_gpu_look_idle_and_loses_no_waiter(m):
    holder = Job(m).started()
    waiters = [Job(m, "--wait").queued(place) for place in (1, 2)]
    eventually(lambda: f"pid {holder.pid}" in m.output("show"))
    os.truncate(m.lock_dir / "ledger", 0)
    listing = m.run("list")
    assert "idle" not in listing.stdout
    assert "overwritten" in listing.stderr
    assert "chmod" not in listing.stderr
    assert m.run("pick", "-w", "idle").stdout == ""
    waiters[0].kill_all()  # Makes the next one look.
    assert "overwritten" in waiters[1].news()
    holder.end()
    waiters[1].started()


@pytest.mark.parametrize("mishap", ["rename", "delete", "delete the file"])
def test_a_gpu_stays_held_when_the_lock_directory_goes(m, mishap):
    m.clone(2)
    holder = Job(m, "--gpu", 0).started()
    if mishap == "rename":
        m.lock_dir.rename(m.directory / "old")
    elif mishap == "delete":
        shutil.rmtree(m.lock_dir)
    else:
        (m.lock_dir / "ledger").unlink()

    for _ in ("without a ledger", "with a new one"):
        assert [m.get(index, "state") for index in (0, 1)] == ["reserved", "idle"]
        (job,) = m.json("queue")["jobs"]
        assert (job["state"], job["gpus"], job["pid"]) == ("running", [0], None)
        assert "moved or deleted" in m.output("queue")
        assert granted(m) == [m.gpus[1].uuid]
    m.gpus[0].add_process(4242)
    assert [job["state"] for job in m.json("queue")["jobs"]] == ["running", "untraced"]
    m.gpus[0].clear_processes()
    assert "moved or deleted" in m.run("run", "--gpu", 0, "--share", "1GiB", "true").stderr
    holder.wrapper.kill()
    assert status(m, "--gpu", 0) == 124
    holder.end()
    eventually(lambda: status(m, "--gpu", 0) == 0)


def test_gpus_that_a_large_job_has_claimed_are_not_called_idle(m):
    m.clone(8)
    m.gpus[0].add_process(4242)
    large = Job(m, "--wait", "-n", 8, "-w", "state == 'idle'").queued(1)
    states = [gpu["state"] for gpu in m.json("list")["gpus"]]
    assert states == ["busy"] + ["claimed"] * 7
    assert "idle" not in m.output("list")
    Job(m, "--wait").queued(2)
    m.gpus[0].clear_processes()
    large.started()


def limited(kind, value):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


@pytest.mark.parametrize("most", [60, 20])
def test_few_file_descriptors_are_enough(m, most):
    options = limited(resource.RLIMIT_NOFILE, most)
    holder = Job(m, **options).started()
    waiter = Job(m, "--wait", **options).queued(1)
    holder.end()
    waiter.started()


def test_a_limit_on_the_size_of_files_kills_nothing(m):
    options = {**limited(resource.RLIMIT_FSIZE, 0), "env": {"FAKE_GPU_LOG": None}}
    assert m.get(0, "cc", **options) == "9.0"
    assert "H100" in m.output("list", **options)
    assert not any(path.is_file() for path in m.cache_dir.rglob("*"))
    result = m.run("run", "true", **options)
    assert (result.returncode, "ulimit -f" in result.stderr) == (125, True)


@pytest.mark.parametrize("text", ["1h30m", "1d2h3m4s5ms", "1.5h", "90", "2H30Min"])
def test_a_duration_may_have_several_parts(m, text):
    assert status(m, f"--wait={text}") == 0


@pytest.mark.parametrize("text", ["1h30", "30m1h", "1h1h", "h", "1h-5m", "1:30", "1e9h", ""])
def test_a_duration_that_could_be_misread_is_refused(m, text):
    assert "--wait takes a duration" in m.run("run", f"--wait={text}", "true").stderr


@pytest.mark.parametrize(
    ("command", "options", "advice"),
    [
        ("run", ("-w", "cc > 1.0 and memory_free >= 40000", "--", "true"), "40000MiB"),
        ("pick", ("-w", "not 24 > memory_total"), "24GiB"),
        ("list", ("--closest", "memory_total=24"), "24GiB"),
        ("pick", ("-w", "memory_free > 0 and memory_used < 512KiB or memory_free > 9000B"), None),
        ("pick", ("-w", "memory_bus_width > 128 and memory_free > 40000000000"), None),
    ],
)
def test_a_size_without_a_unit_is_bytes_with_a_warning(m, command, options, advice):
    result = m.run(command, *options)
    assert result.returncode == 0
    assert f"did you mean {advice}?" in result.stderr if advice else result.stderr == ""
