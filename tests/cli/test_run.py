"""Which GPUs `run` gives a job."""

import pytest
from harness import BUILD, CUDA_CLIENT, WHICHGPU
from jobs import Job, eventually, granted, read_line, status


def test_jobs_started_together_get_a_gpu_each_and_the_rest_are_refused(machine):
    m = machine("h100").clone(4)
    jobs = [Job(m) for _ in range(32)]
    winners = [job for job in jobs if job.try_start()]
    assert sorted(job.gpus[0] for job in winners) == sorted(gpu.uuid for gpu in m.gpus)
    assert {job.wrapper.wait() for job in jobs if job not in winners} == {124}


def test_several_gpus_come_all_or_nothing(machine):
    m = machine("server8")
    jobs = [Job(m, "-n", 3) for _ in range(6)]
    held = [uuid for job in jobs if job.try_start() for uuid in job.gpus]
    assert len(held) == len(set(held)) == 6
    assert set(granted(m, "-n", 2)).isdisjoint(held)


@pytest.mark.parametrize("ids", ["uuid", "cuda"])
@pytest.mark.parametrize("order", [None, "FASTEST_FIRST", "PCI_BUS_ID"])
def test_cuda_reaches_the_reserved_card_in_any_order(machine, order, ids):
    m = machine("workstation")
    env = {"CUDA_DEVICE_ORDER": order}
    seen = m.output("run", "-w", "index == 2", "--ids", ids, "--", CUDA_CLIENT, env=env)
    assert seen.split() == [m.gpus[2].uuid]


def test_a_gpu_is_known_by_its_identity_and_not_its_index(machine):
    host, first, second = machine("server8"), machine("server8").keep(6), machine("server8").keep(4)
    shared = {"WHICHGPU_LOCK_DIR": str(host.lock_dir)}
    Job(first, env=shared).started()
    Job(second, env=shared).started()
    assert [status(host, "-w", f"index == {index}") for index in (0, 4, 6)] == [0, 124, 124]


def test_each_mig_slice_is_reserved_on_its_own(machine):
    m = machine("mig")
    held = {Job(m).started().gpus[0] for _ in range(4)}
    assert held == {m.gpus[1].uuid, *(piece.uuid for piece in m.slices)}
    assert status(m) == 124


@pytest.mark.parametrize("name", ["jetson", "gb10", "old"])
def test_reservations_alone_decide_where_load_is_not_reported(machine, name):
    m = machine(name).keep(0)
    job = Job(m).started()
    assert status(m) == 124
    assert m.get(0, "reserved") == "true"
    job.end()
    assert status(m) == 0


def test_an_inherited_mask_is_never_widened(machine):
    m = machine("server8")
    env = {"CUDA_VISIBLE_DEVICES": "4,5", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert granted(m, "--ids", "cuda", env=env) == ["4"]
    assert Job(m, "-n", 2, env=env).started().gpus == [m.gpus[4].uuid, m.gpus[5].uuid]
    assert status(m, env=env) == 124


@pytest.mark.parametrize("mask", ["", "-1", "NoDevFiles"])
def test_a_mask_that_hides_everything_fails_at_once(machine, mask):
    assert status(machine("server8"), "--wait", env={"CUDA_VISIBLE_DEVICES": mask}) == 125


@pytest.mark.parametrize(
    "options",
    [
        ("-n", 9),
        ("-n", 1000),
        ("-w", "cc >= 12.0"),
        ("-w", "memory_free > 80GiB"),
        ("-w", "not memory_free <= 80GiB"),
        ("-w", "idle and cc < 3.0"),
        ("-w", "index < 2 and idle", "-n", 3),
        ("--share", "80GiB"),
        ("--for", "hip"),
    ],
)
def test_what_the_machine_can_never_meet_fails_at_once(machine, options):
    m = machine("server8")
    Job(m, "-n", 8).started()
    result = m.run("run", "--wait", *options, "--", "true")
    assert result.returncode == 125
    assert result.stderr
    assert "waiting" not in result.stderr


def test_each_reason_why_no_gpu_can_ever_match_is_given_once(machine):
    m = machine("workstation")
    text = m.run("run", "-w", "cc >= 8.0 and memory_total >= 40GiB", "true").stderr
    assert "ever match. GPU 0: fails cc >= 8.0" in text
    assert "; GPU 1: fails memory_total >= 40GiB" in text
    text = m.run("run", "--share", "30GiB", "true").stderr
    assert text.count("its whole memory is less than the share") == 1
    text = machine("server8").run("run", "-w", "index == 7 and cc >= 12.0", "true").stderr
    assert "(index: 0); GPU 7: fails cc >= 12.0" in text


def test_a_refusal_says_how_to_take_a_gpu_with_unreserved_work(machine):
    m = machine("h100")
    m.gpus[0].add_process(4242)
    result = m.run("run", "true")
    assert (result.returncode, "--force takes a GPU" in result.stderr) == (124, True)


@pytest.mark.parametrize(
    "where", ["memory_free >= 70GiB", "idle", "not reserved", "memory_used < 1GiB or cc < 3.0"]
)
def test_what_only_the_load_prevents_is_busy(machine, where):
    m = machine("h100")
    Job(m).started()
    m.gpus[0]["memory_used"] = "40GiB"
    assert status(m, "-w", where) == 124


def test_work_without_a_reservation_makes_a_gpu_busy(machine):
    m = machine("h100").clone(3)
    m.gpus[0].add_process(4242, "1MiB")
    m.gpus[1]["memory_used"] = "30GiB"
    assert Job(m).started().gpus == [m.gpus[2].uuid]
    result = m.run("run", "--", "true")
    assert result.returncode == 124
    assert "GPU 1: busy with work that has no reservation" in result.stderr


def test_a_desktop_does_not(machine):
    assert status(machine("workstation").keep(0)) == 0


@pytest.mark.parametrize("share", [(), ("--share", "1GiB")])
@pytest.mark.parametrize("query", ["MemoryInfo", "ComputeRunningProcesses"])
def test_a_failed_load_query_never_makes_a_gpu_free(machine, query, share):
    m = machine("h100").clone(2)
    m.gpus[0].fault(f"nvmlDeviceGet{query}", 999)
    assert granted(m, *share) == [m.gpus[1].uuid]
    assert status(m, "-n", 2, "--wait", *share) == 125


def test_a_broken_driver_is_not_waited_for(machine):
    m = machine("h100")
    m.fault("nvmlInit", 18)
    m.fault("cuInit", 803)
    result = m.run("run", "--wait", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert "reboot" in result.stderr


def test_a_hung_driver_costs_only_the_job_that_asked(machine):
    m = machine("h100")
    m.fault("nvmlInit", "hang")
    assert status(m, "--timeout", "300ms") == 125
    m.clear_calls()
    stuck = Job(m)
    eventually(lambda: m.calls("nvmlInit"))
    m.fault("nvmlInit", None)
    assert status(m) == 0
    assert not stuck.has_started(within=0)


@pytest.mark.parametrize("options", [("--fresh",), ("-w", "cuda_works")])
def test_cuda_is_tested_only_on_request(machine, options):
    m = machine("h100")
    m.fault("cuInit", 999)
    assert status(m) == 0
    assert not m.calls("cu")
    assert status(m, "--wait", *options) == 125


def test_a_nested_run_chooses_within_its_parent(machine):
    m = machine("server8")
    parent = Job(m, "-n", 2, "-w", "index >= 6").started()
    Job(m, "-n", 8, "--wait").queued(1)
    m.gpus[6].add_process(parent.pid)
    children = [Job(m, env=parent.inside).started() for _ in range(2)]
    assert sorted(child.gpus[0] for child in children) == sorted(parent.gpus)

    unmasked = {**parent.inside, "CUDA_VISIBLE_DEVICES": None}
    assert status(m, env=unmasked) == 124
    assert status(m, "-n", 3, "--wait", env=unmasked) == 125
    third = Job(m, "--wait", env=parent.inside).queued(1)
    children[0].end()
    assert third.started().gpus == children[0].gpus


def test_nesting_needs_no_help_from_the_job(machine):
    m = machine("h100")
    inner = ("--", WHICHGPU, "run", "--wait", "-w", "idle")
    assert granted(m, *inner * 8) == [m.gpus[0].uuid]
    assert status(m, *inner * 9) == 125


def test_a_nested_job_keeps_its_gpu_after_its_parent(machine):
    m = machine("h100").clone(2)
    parent = Job(m, "-n", 2).started()
    child = Job(m, env=parent.inside).started()
    parent.end()
    assert Job(m).started().gpus != child.gpus
    assert status(m, env=parent.inside) == 124


def test_list_shows_holders_and_waiters_and_pick_avoids_them(machine):
    m = machine("h100").clone(2)
    holder = Job(m).started()
    waiter = Job(m, "--wait", "-w", "index == 0").queued(1)
    table = m.output("list")
    assert "holds it since" in table
    assert f"pid {holder.pid}: sh -c echo" in table
    assert f"pid {waiter.wrapper.pid}: sh -c echo" in table
    assert [m.get(0, name) for name in ("reserved", "waiters", "idle")] == ["true", "1", "false"]
    assert [m.get(1, name) for name in ("reserved", "waiters", "idle")] == ["false", "0", "true"]
    assert m.get(0, "reserved", "--fresh") == "true"
    assert m.output("pick").strip() == m.gpus[1].uuid


def test_list_gives_a_job_one_line_for_all_its_gpus(machine):
    m = machine("h100").clone(3)
    Job(m, "-n", 2, "-w", "index > 0").started()
    Job(m, "-n", 3, "--wait").queued(1)
    lines = m.output("list").split("\n\n")[1].splitlines()
    assert [line.split(":")[0] for line in lines] == ["GPU 1,2", "GPU 0,1,2"]


def test_a_failing_driver_does_not_hide_a_reservation(machine):
    m = machine("h100")
    Job(m).started()
    m.fault("nvmlInit", 999)
    assert m.get(0, "reserved", "--fresh") == "true"
    m.fault("cuInit", 999)
    assert m.run("get", 0, "reserved", "--fresh").stdout == ""


def indices(m, uuids):
    return sorted([gpu.uuid for gpu in m.gpus].index(uuid) for uuid in uuids)


@pytest.mark.parametrize(
    ("taken", "count", "expected"),
    [
        ("index == 0", 2, [2, 3]),
        ("index == 0", 4, [4, 5, 6, 7]),
        ("index == 5", 1, [4]),
        ("index == 0 or index == 2 or index == 4", 2, [6, 7]),
        ("index < 3 or index == 5 or index == 7", 2, [4, 6]),
    ],
)
def test_connected_sets_are_preferred_and_free_pairs_spared(machine, taken, count, expected):
    m = machine("server8")
    while Job(m, "-w", taken).try_start():
        continue
    assert indices(m, granted(m, "-n", count)) == expected
    assert indices(m, m.output("pick", "-n", count).strip().split(",")) == expected


def test_nvlink_beats_a_switch_and_a_switch_a_numa_node(machine):
    m = machine("server8")
    for gpu in m.gpus:
        gpu.set({"nvlink.0": None, "nvlink.1": None})
    assert indices(m, granted(m, "-n", 2, "-w", "index != 0")) == [2, 3]
    m.gpus[1]["nvlink.0"] = m.gpus[6]["pci"]
    m.gpus[6]["nvlink.0"] = m.gpus[1]["pci"]
    assert indices(m, granted(m, "-n", 2)) == [1, 6]


def test_the_example_and_the_command_exclude_each_other(machine):
    m = machine("h100")
    holder = Job(m).started()
    example = m.popen(program=BUILD / "examples" / "reserve", stdin=-1)
    assert "number 1 in the queue" in read_line(example.stderr)
    holder.end()
    assert read_line(example.stdout).strip() == m.gpus[0].uuid
    assert "(reserve example)" in m.run("run", "--", "true").stderr
    example.communicate("")
    assert status(m) == 0


def test_the_time_to_wait_may_follow_a_space(machine):
    m = machine("h100")
    m.gpus[0]["process.9"] = "compute 1GiB"
    result = m.run("run", "--wait", "50ms", "--", "true")
    assert (result.returncode, "Add --wait" in result.stderr) == (124, False)
