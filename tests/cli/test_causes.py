"""The doctor names the true cause where a more common one gives the same symptom."""

import json
import os
import shutil

import pytest
from graphics_machines import without_nvidia
from harness import BUILD, WHICHGPU
from jobs import eventually
from vendor_machines import RX_7900_XTX, add_radeon

OPEN_MODULE = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {}  Release Build\n"
MARKS = {
    "bare metal": {"/proc/1/comm": "systemd\n"},
    "vm": {"/proc/1/comm": "systemd\n", "/proc/cpuinfo": "flags\t: fpu hypervisor lm\n"},
    "container": {"/.dockerenv": ""},
    "wsl": {"/dev/dxg": ""},
}


def findings(m, *args, **env):
    """The cause and the fix together, by name."""
    return {
        ("note:" if each["severity"] == "note" else "")
        + each["name"]: f"{each['cause']}. {each['fix']}"
        for each in m.doctor(*args, env=env)
    }


def the(name, found):
    assert list(found) == [name]
    return found[name]


def place(m, where):
    for path, text in MARKS.get(where, {}).items():
        m.write(path, text)
    return {"slurm": {"SLURM_JOB_ID": "7"}, "pod": {"KUBERNETES_SERVICE_HOST": "x"}}.get(where, {})


def with_driver(m, version):
    m.settings.set(driver_version=version, nvml_version=f"13.{version}")
    return m


@pytest.mark.parametrize(
    ("device", "version", "name", "words"),
    [
        (0x2B85, "570.124.06", "needs_open_module", "RTX 5090 at 0000:00:06.0 needs NVIDIA's open"),
        (0x2342, "550.127.05", "needs_open_module", "open kernel module"),
        (0x2B85, "550.127.05", "card_too_new", "570 or later, with the open kernel module"),
        (0x2330, "570.124.06", "not_started", "sudo dmesg"),
    ],
)
def test_a_bound_card_that_nvml_omits(machine, device, version, name, words):
    m = with_driver(machine("h100"), version)
    m.gpus[0].set(device_id=device, hidden=1)
    m.write("/dev/nvidia0", "")
    text = the(name, findings(m))
    assert words in text
    assert "--gpus" not in text
    assert words in m.run("pick").stderr


def test_one_card_of_several_that_did_not_start(machine):
    m = machine("server8")
    m.gpus[3]["hidden"] = 1
    m.write(f"/dev/nvidia{m.gpus[3]['minor']}", "")
    assert m.gpus[3]["pci"] in the("not_started", findings(m))


@pytest.mark.parametrize(
    ("where", "name", "words", "wrong"),
    [
        ("bare metal", "not_started", "dmesg", "container"),
        ("vm", "not_started", "dmesg", "container"),
        ("container", "none_granted", "--gpus all", "srun"),
        ("slurm", "none_granted", "--gres", "--gpus all"),
        ("pod", "none_granted", "nvidia.com/gpu", "--gpus all"),
        ("unknown", "none_granted", "or else that the driver could not start", "\0"),
    ],
)
def test_the_fix_depends_on_where_it_runs(machine, where, name, words, wrong):
    m = machine("h100")
    m.gpus[0]["hidden"] = 1
    text = the(name, findings(m, **place(m, where)))
    assert words in text
    assert wrong not in text


@pytest.mark.parametrize(
    ("where", "words"), [("bare metal", "lspci"), ("vm", "machine type"), ("wsl", "in Windows")]
)
def test_no_gpu_at_all(machine, where, words):
    m = machine("h100").keep().without("cuda", "nvml")
    assert words in the("no_gpu", findings(m, **place(m, where)))


def test_the_open_module_passes_over_a_pascal(machine):
    m = machine("h100")
    m.write("/proc/driver/nvidia/version", OPEN_MODULE.format("580.178.04"))
    m.add_pci_device("0000:02:00.0", {"device_id": 0x1B82, "driver": ""})
    assert "1070 Ti" in the("needs_proprietary_module", findings(m))


def test_a_card_that_the_loaded_module_should_have_taken(machine):
    m = machine("h100")
    m.add_pci_device("0000:02:00.0", {"device_id": 0x2204, "driver": ""})
    assert "passed it over" in the("not_started", findings(m))


@pytest.mark.parametrize(
    ("device", "version", "branch"),
    [
        (0x1C8D, "595.58.03", 580),
        (0x1DB1, "590.48.01", 580),
        (0x102D, "535.161.07", 470),
        (0x06CD, "470.256.02", 390),
    ],
)
def test_a_card_that_the_driver_has_dropped(machine, device, version, branch):
    m = with_driver(machine("h100"), version)
    m.settings.set({"kernel_module_version": "", "fault.nvmlInit": 9, "fault.cuInit": 100})
    m.gpus[0].set(device_id=device, driver="")
    text = the("card_too_old", findings(m))
    assert f"the {branch} branch is the last" in text
    assert "modprobe" not in text


@pytest.mark.parametrize(("device", "words"), [(0x1C8D, "the 580 branch"), (0x2B85, "open kernel")])
def test_which_driver_to_install(machine, device, words):
    m = machine("h100").without("cuda", "nvml")
    m.settings["driver_version"] = None
    m.gpus[0].set(device_id=device, driver="nouveau")
    assert words in the("nouveau", findings(m))


@pytest.mark.parametrize("error", [803, 804])
def test_a_compatibility_library(machine, tmp_path, error):
    m = machine("workstation").keep(1)
    compat = tmp_path / "cuda" / "compat"
    compat.mkdir(parents=True)
    shutil.copy(BUILD / "fake" / "libcuda.so.1", compat)
    m.fault("cuInit", error)
    text = the("forward_compatibility", findings(m, LD_LIBRARY_PATH=f"{compat}:{m.library_dir}"))
    assert str(compat) in text
    assert "reboot" not in text


@pytest.mark.parametrize(
    ("keys", "ready", "name", "words"),
    [
        ({"name": "NVIDIA H100 PCIe", "device_id": 0x2331}, None, "not_ready", "most likely"),
        ({}, 0, "not_ready", "this is a confidential VM"),
        ({}, 1, "fabric_manager", "nvidia-fabricmanager"),
    ],
)
def test_error_802(machine, keys, ready, name, words):
    m = machine("h100")
    m.gpus[0].set(keys)
    m.settings.set({"confidential_ready": ready, "fault.cuInit": 802})
    assert words in the(name, findings(m))


@pytest.mark.parametrize(
    ("call", "error", "name", "words"),
    [
        ("cuInit", 805, "mps_unreachable", "CUDA_MPS_PIPE_DIRECTORY"),
        ("cuDevicePrimaryCtxRetain", 807, "mps_unreachable", "cannot start on GPU 0"),
        ("cuInit", 304, "system_refuses", "limit on processes"),
        ("cuInit", 3, "cuda_not_initialized", "uvm_disable_hmm=1"),
        ("cuInit", 500, "driver_incomplete", "Docker Desktop"),
        ("cuInit", 2, "cuda_out_of_memory", "ulimit -v"),
        ("cuDevicePrimaryCtxRetain", 102, "unlicensed", "nvidia-gridd"),
    ],
)
def test_errors_that_no_reboot_cures(machine, call, error, name, words):
    m = machine("h100")
    m.fault(call, error)
    text = the(name, findings(m))
    assert words in text
    assert "reboot" not in text.lower()


def test_error_101_without_a_mask_is_no_matter_of_the_drivers_age(machine):
    m = machine("h100")
    m.fault("cuInit", 101)
    assert "error 101" in the("driver_error", findings(m))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("RuntimeError: CUDA driver initialization failed, you might not", "cuda_not_initialized"),
        ("cudaGetDeviceCount(). Error 500: named symbol not found", "driver_incomplete"),
    ],
)
def test_those_errors_as_pytorch_words_them(machine, tmp_path, text, name):
    (tmp_path / "log.txt").write_text(text + "\n")
    the(name, findings(machine("h100"), "--from", tmp_path / "log.txt"))


def test_a_card_without_its_power_cable(machine):
    m = machine("h100").clone(2)
    m.gpus[1].set({"fault.nvmlDeviceGetHandleByIndex": 8, "cuda.hidden": 1})
    assert "power cables" in the("no_power", findings(m))


def test_a_container_that_has_lost_its_gpus(machine):
    m = machine("h100")
    m.settings.set({"fault.nvmlInit": 999, "fault.cuInit": 100})
    assert "nvml_cut_off" not in findings(m)
    assert "Restart the container" in findings(m, **place(m, "container"))["nvml_cut_off"]


def test_wsl_loads_the_distributions_library(machine):
    m = machine("wsl")
    m.fault("cuInit", 100)
    assert "/usr/lib/wsl/lib first" in the("wsl_library", findings(m))
    m.fault("cuInit", None)
    assert m.get(0, "health") == "ok"


def test_no_libcuda_and_no_card_in_sysfs(machine):
    m = machine("wsl").without("cuda")
    assert "/usr/lib/wsl/lib" in the("library_missing", findings(m))
    (m.sysroot / "dev/dxg").unlink()
    assert "Install" in the("library_missing", findings(m))


def test_the_libraries_of_nixos(machine):
    m = machine("h100")
    script = (
        f"mount -t tmpfs none /run && mkdir /run/opengl-driver && "
        f"ln -s {m.library_dir} /run/opengl-driver/lib && exec $0 $@"
    )
    unshare = shutil.which("unshare")
    if not unshare or m.run("-rm", "sh", "-c", script, "true", program=unshare).returncode != 0:
        pytest.skip("needs a mount namespace")
    words = ["-rm", "sh", "-c", script, WHICHGPU, "get", 0, "cuda_works"]
    assert m.output(*words, program=unshare, env={"LD_LIBRARY_PATH": None}) == "true\n"


@pytest.mark.parametrize("keys", [{"virtualization": 2, "licensed": 0}, {"name": "GRID A100-40C"}])
def test_an_unlicensed_vgpu(machine, keys):
    m = machine("h100")
    m.gpus[0].set(keys | {"fault.cuDevicePrimaryCtxRetain": 46})
    assert "nvidia-gridd" in the("unlicensed", findings(m))
    assert "works" not in m.run("doctor").stdout


@pytest.mark.parametrize("mask", ["0-3", "0 1", "0;1", "1,0x2"])
def test_a_mask_that_cuda_reads_otherwise(machine, mask):
    m = machine("h100").clone(4)
    assert "reads as just 0" in the("mask_misread", findings(m, CUDA_VISIBLE_DEVICES=mask))


def test_spaces_in_a_mask_are_harmless(machine):
    assert findings(machine("h100").clone(4), CUDA_VISIBLE_DEVICES="0, 1 ,+2\r") == {}


def test_a_headless_server_hears_of_graphics_only_if_it_asks(machine):
    m = machine("server8")
    for library in ("libEGL.so.1", "libvulkan.so.1"):
        (m.library_dir / library).touch()
    assert findings(m) == {}
    assert "note:graphics_unavailable" in findings(m, "--for", "vulkan")


def test_the_process_limit_is_no_cause_to_reboot(machine):
    m = machine("h100")
    words = ["prlimit", "--nproc=1"]
    if os.geteuid() == 0:  # whom the limit does not bind
        rights = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        words = ["setpriv", "--reuid=54321", *rights, *words]
    if not shutil.which(words[0]) or m.run(*words[1:], "true", program=words[0]).returncode != 0:
        pytest.skip("needs prlimit, and a user that the limit binds")
    result = m.run(*words[1:], WHICHGPU, "doctor", "--format", "json", program=words[0])
    problems = json.loads(result.stdout)["problems"]
    assert "no_worker" in [each["name"] for each in problems]
    assert not [each for each in problems if "reboot" in each["fix"].lower()]


def test_a_damaged_ledger_is_no_matter_of_permissions(machine):
    m = machine("h100")
    holder = m.popen("run", "--", "sh", "-c", "echo $$; sleep 60")
    pid = int(holder.stdout.readline())
    # The holder writes its record once more, to name the job.
    eventually(lambda: pid in [each["pid"] for each in m.json("show")["gpus"][0]["process_list"]])
    (m.lock_dir / "ledger").write_bytes(b"")
    assert "chmod" not in the("ledger_damaged", findings(m))


# ---- Xid errors ----


def log(m, *entries, uptime=200_000):
    """Each entry is an age in seconds and a message."""
    lines = [
        f"4,{n},{(uptime - age) * 10**6},-;{text}\n SUBSYSTEM=pci\n"
        for n, (age, text) in enumerate(entries)
    ]
    m.write("/dev/kmsg", "".join(lines))
    m.write("/proc/uptime", f"{uptime}.00 0.00\n")


def xid(number, address="PCI:0000:00:06"):
    return f"NVRM: Xid ({address}): {number}, pid=1234, name=python, details"


@pytest.mark.parametrize(
    ("entries", "name", "words"),
    [
        ([(600, xid(79))], "xid", "GPU 0 logged Xid 79 (it fell off the bus) 10 min ago"),
        ([(9000, xid(48)), (120, xid(48, "0000:00:06"))], "xid", "2 times, last 2 min ago"),
        ([(60, xid(95, "PCI:0000:00:06 GPU-I:05"))], "xid", "Xid 95"),
        ([(60, xid(109))], "xid", "reset it"),
        ([(60, xid(158))], "xid", "reset it"),
        ([(60, xid(54))], "xid", "connect all of the card's power cables"),
        ([(60, xid(79))], "xid", "Resetting the GPU alone is not enough"),
        ([(7200, xid(119))], "note:xid_note", "Xid 119"),
        ([(60, xid(31))], "note:xid_of_program", "program's own"),
        ([(60, xid(777))], "note:xid_note", "Xid 777"),
    ],
)
def test_recent_xid_errors(machine, entries, name, words):
    m = machine("h100")
    log(m, *[(700, "usb 1-1: new device " + "x" * 900)] * 30, *entries)
    assert words in the(name, findings(m))


@pytest.mark.parametrize(
    "entries",
    [
        [(100_000, xid(79))],
        [(60, xid(79, "PCI:0000:3b:00"))],
        [(90, xid(79)), (60, "NVRM: loading NVIDIA UNIX Open Kernel Module")],
        [(60, "NVRM: Xid ("), (60, "NVRM: Xid (PCI:0000:00:06): x"), (60, "y" * 40_000)],
    ],
)
def test_xid_errors_that_are_old_or_not_ours(machine, entries):
    m = machine("h100")
    log(m, *entries)
    assert findings(m) == {}


def test_harmless_errors_crowd_out_no_fault(machine):
    m = machine("h100")
    log(m, *[(90, xid(1000 + n)) for n in range(100)], (60, xid(79)))
    assert "xid" in findings(m)


# ---- A node's health check ----


def test_expect(machine):
    m = machine("server8")
    m.gpus[0].add_process(4242)
    assert findings(m, "--expect", 8, CUDA_VISIBLE_DEVICES="0") == {}
    assert "9 healthy GPUs were expected, but 8" in the("too_few_gpus", findings(m, "--expect", 9))

    m.gpus[2]["throttle_reasons"] = 0x88
    m.gpus[5]["memory_total"] = "40GiB"
    text = findings(m, "--expect", 8, "-w", "memory_total >= 80GiB")["too_few_gpus"]
    assert "but 6 were found. GPU 2: the hardware power brake" in text
    assert "GPU 5: fails memory_total >= 80GiB" in text
    assert "too_few_gpus" not in findings(m, "--expect", 7)


def test_expect_counts_boards_unless_it_is_asked_for_slices(machine):
    m = machine("mig")
    assert "too_few_gpus" not in findings(m, "--expect", 2)
    assert "too_few_gpus" in findings(m, "--expect", 3)
    assert "too_few_gpus" not in findings(m, "--expect", 4, "-w", "not mig")


def test_expect_does_not_count_a_gpu_that_its_snapshot_calls_unusable(machine, tmp_path):
    m = machine("h100")
    m.fault("nvmlInit", 18)
    m.fault("cuInit", 803)
    (tmp_path / "saved").write_text(m.run("show", "--format", "json").stdout)
    for source in ((), ("--from", tmp_path / "saved")):
        found = findings(m, "--expect", 1, *source)
        assert "but 0 were found. GPU 0: CUDA fails" in found["too_few_gpus"]


def test_expect_says_how_to_count_another_vendors_cards(machine):
    m = without_nvidia(machine("h100"))
    add_radeon(m, RX_7900_XTX, 3)
    assert "GPU 0: not a CUDA GPU" in the("too_few_gpus", findings(m, "--expect", 1))
    assert "unless --for names another" in " ".join(m.run("doctor", "--expect", 1).stdout.split())
    assert findings(m, "--expect", 1, "--for", "any") == {}


def test_a_jetson_without_its_library(machine):
    m = machine("jetson")
    assert findings(m) == {}
    assert "--runtime nvidia" in the("library_missing", findings(m.without("cuda")))


def test_an_expression_alone_expects_one(machine):
    assert "too_few_gpus" in findings(machine("h100"), "-w", "cc >= 10.0")


@pytest.mark.parametrize("count", ["-1", "x", "", "8.5"])
def test_a_bad_count(machine, count):
    assert machine("h100").run("doctor", "--expect", count).returncode == 2
