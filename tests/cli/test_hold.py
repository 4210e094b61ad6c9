"""`hold` and `release`."""

import os
import re
import shutil
import signal
import time

import pytest
from harness import WHICHGPU
from jobs import Job, eventually, granted, status


@pytest.fixture
def m(machine):
    return machine("h100").clone(3)


def holders(m, index=0):
    processes = m.json("show")["gpus"][index]["process_list"]
    return [process for process in processes if process["role"] == "holds"]


@pytest.mark.parametrize("options", [(), ("-n", 2), ("--ids", "cuda", "-w", "index > 0")])
def test_a_hold_prints_what_pick_would_and_lasts_until_it_is_released(m, options):
    picked = m.output("pick", *options)
    assert m.output("hold", *options) == picked
    assert sum(m.column("reserved")) == len(picked.split(","))
    assert status(m, "-n", 3) == 124
    assert m.run("release").stderr == ""
    assert status(m, "-n", 3) == 0


def test_a_job_that_only_its_users_own_hold_keeps_out_is_told_so(m):
    env = {"CUDA_VISIBLE_DEVICES": m.output("hold").strip()}
    refusal = m.run("run", "true", env=env).stderr
    assert "Your own hold is in the way" in refusal
    assert "--format shell" in refusal
    assert "Add --wait" not in refusal
    news = m.run("run", "--wait=0.3s", "true", env=env).stderr.splitlines()[0]
    assert "in the queue" in news
    assert "Your own hold" in news

    Job(m, "-n", 2).started()
    assert "Add --wait" in m.run("run", "true").stderr


def test_a_hold_of_a_share_is_not_blamed_for_a_lack_of_room(m):
    m.output("hold", "--gpu", 0, "--share", "1GiB")
    m.gpus[0]["memory_used"] = "75GiB"
    assert "Add --wait" in m.run("run", "--gpu", 0, "--share", "10GiB", "true").stderr


def test_a_hold_outlives_its_terminal_and_keeps_nothing_of_it(m):
    script = f"{WHICHGPU} hold --gpu 0; exec cat"
    shell = m.popen("-c", script, program="sh", stdin=-1, cwd=m.cache_dir)
    shell.stdout.readline()
    (hold,) = holders(m)
    for number in (signal.SIGHUP, signal.SIGKILL):
        os.killpg(shell.pid, number)
    os.kill(hold["pid"], signal.SIGHUP)
    assert shell.communicate(timeout=30) == ("", "")
    assert m.column("reserved")[0]
    assert os.readlink(f"/proc/{hold['pid']}/cwd") == "/"


@pytest.mark.parametrize(
    ("options", "until"), [((), "released"), (("--time", "2h"), r"\d{4}-\d\d-\d\d \d\d:\d\d UTC")]
)
def test_a_hold_shows_its_owner_label_and_expiry(m, options, until):
    m.output("hold", "--gpu", 0, "--label", "my notebook", *options, env={"TZ": "UTC"})
    user = holders(m)[0]["user"]
    for text in (m.output("list"), m.output("show"), m.run("run", "--gpu", 0, "true").stderr):
        assert re.search(f"{user}.*until {until}: my notebook", text), text


def test_the_expiry_is_the_time_from_now(m):
    before = time.time()
    m.output("hold", "--gpu", 0, "--time", "1h30m", env={"TZ": "UTC"})
    moments = (time.gmtime(moment + 5400) for moment in (before, time.time() + 1))
    expected = [time.strftime("hold until %Y-%m-%d %H:%M UTC", moment) for moment in moments]
    assert holders(m)[0]["command"] in expected


def test_a_hold_runs_out_and_the_next_in_line_starts(m):
    began = time.monotonic()
    m.output("hold", "--gpu", 1, "--time", "700ms")
    assert granted(m, "--gpu", 1, "--wait") == [m.gpus[1].uuid]
    assert time.monotonic() - began >= 0.7


def test_a_hold_waits_its_turn_or_is_refused(m):
    job = Job(m, "-n", 3).started()
    refused = m.run("hold")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "--wait" in refused.stderr
    waiter = m.popen("hold", "--wait", "--gpu", 2)
    assert "number 1" in waiter.stderr.readline()
    job.end()
    assert waiter.communicate(timeout=30)[0].strip() == m.gpus[2].uuid
    assert m.column("reserved") == [False, False, True]


def test_release_takes_gpus_by_any_name_and_leaves_the_rest_of_a_hold(m):
    m.output("hold", "-n", 3)
    waiter = Job(m, "--wait").queued(1)
    m.output("release", 1)
    assert waiter.started().gpus == [m.gpus[1].uuid]
    waiter.end()
    assert m.column("reserved") == [True, False, True]
    m.output("release", f"{m.gpus[0].uuid},{m.gpus[2]['pci']}")
    assert not any(m.column("reserved"))


def enter(m, *options):
    """Makes a hold, and returns the environment of a shell that is inside it."""
    exports = m.output("hold", "--format", "shell", *options)
    return dict(re.findall("export (.*)='(.*)'", exports))


def test_a_hold_that_goes_on_keeps_the_gpu_of_a_job_within_it(m):
    inside = enter(m, "-n", 3)
    job = Job(m, "--gpu", 1, env=inside).started()
    refused = m.run("release", 1)
    assert (refused.returncode, "runs within the hold" in refused.stderr) == (1, True)
    m.output("release", 2)
    assert [status(m, "--gpu", index) for index in range(3)] == [124, 124, 0]
    assert status(m, "--gpu", 2, env=inside) == 125
    m.output("release")
    assert [status(m, "--gpu", index) for index in range(3)] == [0, 124, 0]
    assert job.end() == 0


def test_a_hold_within_a_hold_is_released_with_it(m):
    m.output("hold", "--gpu", 1, env=enter(m, "-n", 2, "--gpu", "0,1"))
    m.output("release", 1)
    assert m.column("reserved") == [True, False, False]


@pytest.mark.parametrize("label", ["long " * 40, "longer " * 50, " two\tparts "])
def test_release_knows_a_label_that_was_cut_or_cleaned(m, label):
    m.output("hold", "--label", label)
    m.output("release", "--label", label)
    assert not any(m.column("reserved"))


def test_release_by_label(m):
    for label in ("a", "b"):
        m.output("hold", "--gpu", 0, "--share", "30GiB", "--label", label)
    assert [status(m, "--gpu", 0, "--share", size) for size in ("30GiB", "9GiB")] == [124, 0]
    assert m.run("release", "--label", "c").returncode == 1
    m.output("release", "--label", "a")
    assert [hold["command"] for hold in holders(m)] == ["hold until released: b"]


def test_release_says_why_it_cannot(m):
    job = Job(m, "--gpu", 0).started()
    for name, code, words in [(0, 1, "but a job"), (1, 1, "no hold"), (9, 1, "no GPU 9")]:
        result = m.run("release", name)
        assert (result.returncode, words in result.stderr) == (code, True), result.stderr
    assert m.run("release", "").returncode == 2
    assert "no holds" in m.run("release").stderr
    assert job.end() == 0


def test_release_needs_no_driver(m):
    m.output("hold")
    m.clear_calls()
    m.output("release")
    assert not m.calls()
    assert not any(m.column("reserved"))


def test_killing_its_process_ends_a_hold(m):
    m.output("hold", "--gpu", 0)
    os.kill(holders(m)[0]["pid"], signal.SIGTERM)
    eventually(lambda: not any(m.column("reserved")))


def test_a_shell_can_enter_a_hold_and_run_within_it(m):
    script = f"""eval "$({WHICHGPU} hold --gpu 1,2 --format shell)"
        echo $CUDA_VISIBLE_DEVICES; {WHICHGPU} run printenv CUDA_VISIBLE_DEVICES"""
    held, inner = m.output("-c", script, program="sh").split()
    assert sorted(held.split(",")) == sorted(gpu.uuid for gpu in m.gpus[1:])
    assert inner in held.split(",")
    assert m.column("reserved") == [False, True, True]


def test_a_hold_moves_into_a_new_lock_directory(m):
    m.output("hold", "--gpu", 0)
    shutil.rmtree(m.lock_dir)
    assert status(m, "--gpu", 0) == 124
    eventually(lambda: holders(m))
    m.output("release")
    assert status(m, "--gpu", 0) == 0


@pytest.mark.parametrize(
    ("options", "expected"),
    [(("--gpu", 2), [2]), (("--gpu", "2,0"), [0, 2]), (("--gpu", 1, "--gpu", "cuda:2"), [1, 2])],
)
def test_gpu_names_all_that_are_wanted(m, options, expected):
    uuids = sorted(m.gpus[index].uuid for index in expected)
    assert sorted(granted(m, *options)) == uuids
    assert sorted(m.output("pick", *options).strip().split(",")) == uuids


def test_gpu_with_a_count_is_a_choice_among_them(m):
    Job(m, "--gpu", m.gpus[1].uuid[:14]).started()
    assert granted(m, "-n", 1, "--gpu", "1,2") == [m.gpus[2].uuid]
    assert status(m, "--gpu", "1,2") == 124
    assert status(m, "--gpu", 2, "--wait", env={"CUDA_VISIBLE_DEVICES": m.gpus[0].uuid}) == 125


@pytest.mark.parametrize(("name", "words"), [("7", "no GPU 7"), ("0,7", "no GPU 7"), ("x!", "x!")])
def test_a_gpu_that_does_not_exist_is_named(m, name, words):
    result = m.run("run", "--wait", "--gpu", name, "true")
    assert (result.returncode, words in result.stderr) == (125, True), result.stderr


def test_a_label_stands_in_for_the_command(m):
    Job(m, "--gpu", 0, "--label", "lr sweep\x1b[2J").started()
    assert "lr sweep" in holders(m)[0]["command"]
    assert m.output("list").replace("\n", "").isprintable()
    assert b"exec cat" not in (m.lock_dir / "ledger").read_bytes()


def test_quiet_leaves_only_failures(m):
    m.output("hold", "--gpu", 0, "--time", "300ms")
    result = m.run("run", "--quiet", "--gpu", 0, "--wait", "--closest", "cc=1.0", "true")
    assert (result.returncode, result.stderr) == (0, "")
    assert "can ever match" in m.run("run", "--quiet", "-n", 9, "true").stderr


def test_a_card_is_drained_at_once_and_its_job_goes_on(m):
    job = Job(m, "--gpu", 1).started()
    waiter = Job(m, "--gpu", 1, "--wait").queued(1)
    assert "--drain" in m.run("hold", "--gpu", 1).stderr
    assert m.output("hold", "--gpu", 1, "--drain", "--label", "fan") == ""
    assert job.end() == 0
    assert "out of service until released: fan" in m.output("list")
    assert not waiter.has_started()
    m.output("release", 1)
    waiter.started()


def test_a_job_that_needs_a_drained_card_keeps_nobody_off_the_others(m):
    m.output("hold", "--gpu", 1, "--drain")
    Job(m, "-n", 3, "--wait").queued(1)
    assert status(m, "-n", 2) == 0


def test_no_job_starts_on_a_drained_card_within_a_hold(m):
    inside = enter(m, "--gpu", "0,1")
    m.output("hold", "--gpu", 0, "--drain", "--label", "fan")
    assert granted(m, env=inside) == [m.gpus[1].uuid]
    waiter = Job(m, "--gpu", 0, "--wait", env=inside)
    assert "out of service" in waiter.news()
    m.output("release", "--label", "fan")
    waiter.started()


def test_an_unusable_card_and_its_slices_can_be_drained(machine):
    m = machine("mig")
    m.output("hold", "--gpu", 0, "--drain")
    assert granted(m) == [m.gpus[1].uuid]
    assert status(m, "-n", 2) == 124
    for options in (("--drain",), ("--drain", "--gpu", 1, "--share", "1GiB")):
        assert m.run("hold", *options).returncode == 2
    m.output("release", 0)
    assert not any(m.column("reserved"))


def test_force_overlooks_work_but_not_reservations(m):
    m.gpus[0].add_process(4242)
    assert "--force" in m.run("hold", "--gpu", 0).stderr
    assert status(m, "--gpu", 0, "--force") == 0
    m.output("hold", "--gpu", 0, "--force")
    assert status(m, "--gpu", 0, "--force") == 124
