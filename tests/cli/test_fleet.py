"""Many hosts' snapshots: picks, faults, age, exports and size."""

import json
import os
import re
import resource
import subprocess
import time

import pytest
from harness import needs_linux


def snapshot(m, host, **changes):
    data = json.loads(m.run("show", "--format", "json").stdout)
    return data | {"gpus": [gpu | {"host": host} | changes for gpu in data["gpus"]]}


@pytest.fixture
def ask(machine):
    m = machine("old")

    def run(snapshots, *command):
        return m.run(*command, "--from", "-", stdin="\n".join(map(json.dumps, snapshots)))

    return run


@pytest.fixture
def lost(machine):
    m = machine("workstation")
    m.gpus[1].fault("nvml*", 15)
    return m


def card(host, index, speed=1000, **more):
    known = {"vendor": "nvidia", "cc": "8.0", "idle": True, "fp32_peak_gflops": speed}
    return {"host": host, "index": index, "uuid": f"GPU-{host}{index}"} | known | more


def of(*gpus):
    return {"schema": 1, "gpus": gpus}


def test_two_hosts_with_one_gpu_each_cannot_give_two(machine, ask):
    hosts = [snapshot(machine("h100"), "a"), snapshot(machine("h200"), "b")]
    result = ask(hosts, "pick", "-n", 2, "--explain")
    assert (result.returncode, result.stdout) == (1, "")
    assert "2 GPUs are needed on one host" in result.stderr
    assert "fits, but 2 are needed on one host" in result.stderr


def test_a_pick_names_its_host(ask):
    hosts = [of(card("a", 0)), of(card("b", 0, 2000))]
    result = ask(hosts, "pick")
    assert (result.stdout, result.stderr) == ("GPU-b0\n", "whichgpu: the pick is on b\n")
    assert ask(hosts, "pick", "--format", "host").stdout == "b GPU-b0\n"
    assert ask(hosts[:1], "pick").stderr == ""


def test_a_set_is_as_good_as_its_worst_gpu_however_the_hosts_are_mixed(ask):
    mixed = of(card("a", 0, 9000), card("b", 0, 2000), card("a", 1), card("b", 1, 2000))
    assert ask([mixed], "pick", "-n", 2).stdout == "GPU-b0,GPU-b1\n"


def test_among_equal_hosts_the_linked_pair_wins(ask):
    linked = [card("b", index, nvlink_peers="switch") for index in (0, 1)]
    hosts = [of(card("a", 0), card("a", 1)), of(*linked), of(card("c", 0), card("c", 1))]
    assert ask(hosts, "pick", "-n", 2).stdout == "GPU-b0,GPU-b1\n"


def test_two_machines_of_one_name_are_not_one_host(ask):
    hosts = [of(card("localhost", 0, uuid=uuid)) for uuid in ("GPU-1", "GPU-2")]
    assert ask(hosts, "pick", "-n", 2).returncode == 1


def test_a_newer_report_of_a_gpu_replaces_an_older(ask):
    now = int(time.time())
    hosts = [of(card("a", 0, seen_at=now, idle=False)), of(card("a", 0, seen_at=now - 60))]
    assert ask(hosts, "pick", "-w", "idle").returncode == 1
    assert ask(hosts, "pick", "-n", 2).returncode == 1
    for order in (hosts, hosts[::-1]):
        assert ask(order, "export", "hosts", "-w", "idle").stdout == ""
        assert ask(order, "export", "hosts", "-w", "not idle").stdout == "a\n"
    assert "but 1 was found" in ask(hosts, "doctor", "--expect", 2).stdout


def test_a_pick_prints_no_host_that_ssh_would_take_for_an_option(ask):
    result = ask([of(card("-v", 0))], "pick", "--format", "host")
    assert (result.returncode, result.stdout) == (2, "")


def test_each_host_that_lost_a_gpu_is_told_and_counted(machine, lost, ask):
    hosts = [snapshot(lost, "a"), snapshot(lost, "b"), snapshot(machine("h100"), "c")]
    assert re.findall(r"(\w+): GPU 1 is lost", ask(hosts, "list").stderr) == ["a", "b"]
    metrics = ask(hosts, "export", "prometheus").stdout
    faults = re.findall(r'^whichgpu_faults\{host="(\w+)"\} (\d)', metrics, re.MULTILINE)
    assert faults == [("a", "1"), ("b", "1"), ("c", "0")]
    assert all('{host="' in line for line in metrics.splitlines() if not line.startswith("#"))

    # Saved as one and filtered, the fleet still knows whose faults they are.
    saved = json.loads(ask(hosts, "list", "-w", 'host == "c"', "--format", "json").stdout)
    again = json.loads(ask([saved], "show", "--format", "json").stdout)
    assert again["hosts"] == ["a", "b", "c"]
    assert [each["host"] for each in again["problems"] if each["name"] == "gpu_lost"] == ["a", "b"]


def test_a_fault_from_before_problems_had_hosts_gets_its_gpus_host(ask):
    problem = {"name": "gpu_lost", "severity": "fault", "cause": "GPU 1 is lost", "fix": "Reboot."}
    hosts = [of(card(host, 0)) | {"problems": [problem]} for host in "ab"]
    assert re.findall(r"(\w+): GPU 1 is lost", ask(hosts, "list").stderr) == ["a", "b"]


def test_a_snapshot_says_when_it_was_taken(machine):
    m = machine("h100")
    before = int(time.time())
    times = [m.json(command)["gpus"][0]["seen_at"] for command in ("show", "list")]
    assert before - 1 <= times[0] <= times[1] <= time.time()


@pytest.mark.parametrize("command", [["list"], ["pick"], ["export", "hosts"]])
def test_an_old_snapshot_is_called_old(ask, command):
    now = int(time.time())
    fresh, old = of(card("a", 0, seen_at=now - 30)), of(card("b", 0, seen_at=now - 3 * 86400))
    assert "b was seen 3 days ago" in ask([fresh, old], *command).stderr
    assert "ago" not in ask([fresh], *command).stderr


def test_the_table_gains_a_column_of_ages(ask):
    now = int(time.time())
    fresh, old = of(card("a", 0, seen_at=now - 200)), of(card("b", 0, seen_at=now - 5 * 3600))
    rows = ask([fresh, old], "list").stdout.splitlines()
    assert rows[0].endswith("AGE") and rows[1].endswith(" 3 min") and rows[2].endswith(" 5 h")
    assert "AGE" not in ask([fresh], "list").stdout


def test_what_a_host_could_not_judge_is_not_judged_for_it(ask):
    unread = of(card("a", 0, usable=None, idle=None, memory_used=0))
    assert ask([unread], "pick").returncode == 1
    assert ask([unread], "get", 0, "idle").returncode == 1


def test_a_gpu_that_is_cut_off_before_its_verdicts_is_not_idle(machine):
    m = machine("workstation")
    text = m.output("show", "2", "--format", "json")
    assert m.get(2, "idle", "--from", "-", stdin=text) == "true"
    assert m.get(2, "idle", "--from", "-", stdin=text.partition('"processes"')[0]) is None


def test_slurm_is_told_which_variable_to_set(ask):
    amd = card("b", 0, vendor="amd", cc=None, hip_id=0, drm_node="/dev/dri/renderD128")
    lines = ask([of(card("me@a", 0, minor_number=3)), of(amd)], "export", "slurm").stdout
    assert "NodeName=a Name=gpu File=/dev/nvidia3 Flags=nvidia_gpu_env\n" in lines
    assert "NodeName=b Name=gpu File=/dev/dri/renderD128 Flags=amd_gpu_env\n" in lines


def test_slurm_gets_no_lines_for_a_host_that_has_lost_a_gpu(machine, lost, ask):
    result = lost.run("export", "slurm")
    assert (result.returncode, result.stdout) == (3, "")
    assert lost.output("export", "slurm", "-w", "index != 1").count("File=") == 3

    result = ask([snapshot(lost, "a"), snapshot(machine("h100"), "b")], "export", "slurm")
    assert result.returncode == 3
    assert set(re.findall(r"NodeName=(\w+)", result.stdout)) == {"b"}


def test_slurm_gets_no_lines_for_a_host_whose_driver_leaves_a_card_out(machine, ask):
    m = machine("workstation")
    m.gpus[1]["hidden"] = 1
    m.write("/.dockerenv", "")
    assert m.output("export", "slurm").count("File=") == 3  # Withheld, as a container's may be.
    m.write("/dev/nvidia" + str(m.gpus[1]["minor"]), "")
    result = m.run("export", "slurm")
    assert (result.returncode, result.stdout) == (1, "")
    assert "add -w usable" in result.stderr
    assert m.output("export", "slurm", "-w", "usable").count("File=") == 3

    result = ask([snapshot(m, "a"), snapshot(machine("h100"), "b")], "export", "slurm")
    assert result.returncode == 1
    assert set(re.findall(r"NodeName=(\w+)", result.stdout)) == {"b"}


def test_slurm_gets_no_lines_for_a_host_with_an_unknown_device_file(ask):
    result = ask([of(card("a", 0, minor_number=0), card("a", 1))], "export", "slurm")
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize(
    ("names", "ending"),
    [("AAA", ""), ("AAB", "PCI_BUS_ID\n"), ("ABA", "cgroup.conf\n"), ("-AA", "cgroup.conf\n")],
)
def test_slurm_needs_help_where_its_numbers_are_not_cudas(ask, names, ending):
    gpus = [card("a", index, name=name, minor_number=index) for index, name in enumerate(names)]
    result = ask([of(*gpus)], "export", "slurm", "-w", 'name != "-"')
    assert result.returncode == 0
    assert result.stderr.endswith(ending) and bool(result.stderr) == bool(ending)


@pytest.mark.parametrize("export", [["slurm"], ["hosts", "--format", "nodelist"]])
def test_slurm_gets_short_names_and_never_one_for_two_hosts(ask, export):
    hosts = [of(card(host, 0, minor_number=0)) for host in ("n1.a.org", "n1-b", "n1.b.org")]
    assert set(re.findall(r"n1[\w.-]*", ask(hosts[:2], "export", *export).stdout)) == {"n1", "n1-b"}
    result = ask(hosts, "export", *export)
    assert (result.returncode, result.stdout) == (2, "")
    assert "n1.a.org" in result.stderr and "n1.b.org" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "a\nb\nme@c\n"),
        (["-w", "idle"], "a\nme@c\n"),
        (["-n", 3], "me@c\n"),
        (["--format", "nodelist"], "a,b,c\n"),
        (["-n", 2, "--format", "parallel"], "1/a\n2/me@c\n"),
        (["-w", "idle", "--format", "openmpi"], "a slots=2\nme@c slots=5\n"),
        (["-w", "idle", "--format", "mpich"], "a:2\nc:5\n"),
    ],
)
def test_the_hosts_on_which_a_job_fits(ask, options, expected):
    hosts = [
        of(*(card("me@c", index) for index in range(5))),
        of(card("a", 0), card("a", 1)),
        of(card("b", 0, idle=False)),
    ]
    assert ask(hosts, "export", "hosts", *options).stdout == expected


def test_the_hosts_that_may_run_a_program(ask, tmp_path):
    (tmp_path / "k.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n")
    hosts = [
        of(card(host, 0, cc=cc, cuda_version="13.0"))
        for host, cc in (("a", None), ("b", "8.0"), ("c", "9.0"))
    ]
    assert ask(hosts, "export", "hosts", "--runs", tmp_path / "k.ptx").stdout == "a\nc\n"


def test_no_host_fits(ask):
    result = ask([of(card("a", 0)), of(card("b", 0))], "export", "hosts", "-n", 2)
    assert (result.returncode, result.stdout) == (1, "")


def test_what_is_no_host_name_never_reaches_a_host_file(ask):
    names = ["a", "-oProxyCommand=x", "b; true", "$(true)", ":", "4/c", "ssh d", ".."]
    result = ask([of(card(name, 0)) for name in names], "export", "hosts")
    assert result.stdout == "a\n"
    assert result.stderr.count("left out") == len(names) - 1


def cost(m, tmp_path, text, *command):
    """The exit status, the peak memory in MiB and the messages."""
    needs_linux("Wine's own use would be measured")
    (tmp_path / "input").write_text(text)
    with (tmp_path / "errors").open("w+") as errors:
        process = m.popen(
            *command, "--from", tmp_path / "input", stdout=subprocess.DEVNULL, stderr=errors,
            preexec_fn=os.getpid,  # Forces a fork. After a vfork the peak would be pytest's.
        )  # fmt: skip
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        return os.waitstatus_to_exitcode(status), usage.ru_maxrss >> 10, errors.read()


def test_what_lies_under_an_ignored_key_costs_no_memory(machine, tmp_path):
    text = '{"schema": 1, "gpus": [{"name": "T4"}], "new": [' + "{}," * (7 << 20) + "{}]}"
    status, mib, _ = cost(machine("old"), tmp_path, text, "list")
    assert status == 0 and mib < 250


@pytest.mark.parametrize(
    "text",
    [
        '{"schema": 1, "gpus": [' + '{"index":0},' * 100_000 + "{}]}",
        ('{"schema": 1, "gpus": [' + "{}," * 999 + "{}]}\n") * 400,
    ],
    ids=["in one snapshot", "in many"],
)
def test_a_flood_of_tiny_gpus_is_refused(machine, tmp_path, text):
    status, mib, errors = cost(machine("old"), tmp_path, text, "list")
    assert status == 2 and mib < 250
    assert "over the limit of 16384 GPUs" in errors


def test_a_flood_of_tiny_hosts_is_refused(machine, tmp_path):
    text = "".join(f"node{number}: name, index\n" for number in range(20_000))
    status, _, errors = cost(machine("old"), tmp_path, text, "list")
    assert status == 2 and "over the limit of 16384 hosts" in errors


@pytest.mark.parametrize(
    "form",
    [
        '{"schema": 1, "hosts": ["LONG"], "gpus": [' + '{"index": 0},' * 999 + "{}]}",
        "NVSMI LOG\nDriver Version : 5LONG\n" + "GPU 0:\n" * 1000,
    ],
    ids=["host", "driver"],
)
def test_a_long_text_is_not_copied_whole_for_each_gpu(machine, tmp_path, form):
    text = form.replace("LONG", "x" * 500_000)
    status, mib, _ = cost(machine("old"), tmp_path, text, "list", "--fields", "index")
    assert status == 0 and mib < 250


@pytest.mark.parametrize("command", [["list"], ["show"], ["show", "--format", "json"], ["pick"]])
@pytest.mark.parametrize("role", ["computes", "holds"])
def test_a_long_process_list_is_read_and_shown(machine, command, role):
    """Walking the list again for each process would take minutes."""
    processes = [{"role": role, "pid": pid, "user": f"u{pid}"} for pid in range(60_000)]
    text = json.dumps(of(*(card("a", index, process_list=processes) for index in (0, 1))))
    result = machine("old").run(*command, "--from", "-", stdin=text, timeout=30)
    assert result.returncode == 0
    assert command[0] != "show" or "u59999" in result.stdout


def succeeds_on_a_budget(m, text, *command):
    """These need under a second of CPU, and half a minute or more if all pairs are compared."""
    needs_linux("Wine's server would inherit the limit")

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (12, 12))

    return m.run(*command, "--from", "-", stdin=text, preexec_fn=limit).returncode == 0


@pytest.mark.parametrize(
    "command",
    [["list"], ["pick", "-n", 2, "--explain"], ["export", "slurm"], ["doctor", "--expect", 8]],
    ids=str,
)
def test_no_gpu_of_a_large_fleet_is_compared_with_all_the_others(machine, command):
    gpus = [card("HOST", i, pci=f"0000:0{i}:00.0", minor_number=i, usable=True) for i in range(8)]
    text = "\n".join(json.dumps(of(*gpus)).replace("HOST", f"n{host}") for host in range(2000))
    assert succeeds_on_a_budget(machine("old"), text, *command)


def test_a_flood_of_problems_is_read(machine):
    problem = {"name": "odd", "severity": "note", "cause": "a note", "fix": "None."}
    problems = [problem | {"cause": f"note {number}"} for number in range(60_000)]
    text = "\n".join(
        json.dumps(of(card("a", 0)) | {"problems": problems}).replace("note ", word)
        for word in "ab"
    )
    assert succeeds_on_a_budget(machine("old"), text, "list")


@pytest.mark.parametrize(("hosts", "status"), [(70, 0), (1, 2)])
def test_the_limit_on_a_reports_size_is_none_on_a_fleets(machine, hosts, status):
    gpus = [json.dumps(card(f"n{index % hosts}", index)) for index in range(70)]
    text = '{"schema": 1, "gpus": [' + (" " * (1 << 20) + ",\n").join(gpus) + "]}"
    result = machine("old").run("export", "hosts", "--from", "-", stdin=text)
    assert (result.returncode, len(result.stdout.split())) == (status, 0 if status else hosts)
