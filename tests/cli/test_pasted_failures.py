"""Error messages in a paste, and the doctor on a report."""

import json

import pytest
from harness import CAPTURES
from pasting import PASTES, SHARED, each_line, gpus, has

TABLE = (CAPTURES / "h100/nvidia-smi.txt").read_text()
TEXT, XML = ((CAPTURES / f"h100/nvidia-smi-q.{kind}").read_text() for kind in ("txt", "xml"))
SMI_FAILED = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"


def findings(read, text):
    result = read(text, "doctor", "--format", "json")
    problems = json.loads(result.stdout)["problems"]
    assert result.returncode == any(problem["severity"] != "note" for problem in problems)
    return problems


def names(read, text):
    return [problem["name"] for problem in findings(read, text)]


def devicequery(code, words):
    return f"CUDA Device Query (Runtime API)\ncudaGetDeviceCount returned {code}\n-> {words}\n"


FAILURES = [
    (SMI_FAILED, "driver_not_loaded", "modprobe"),
    ("Failed to initialize NVML: Driver/library version mismatch", "version_mismatch", "reboot"),
    ("Failed to initialize NVML: Unknown Error", "nvml_cut_off", "container"),
    ("Failed to initialize NVML: Insufficient Permissions", "no_permission", "/dev/nvidia"),
    ("Unable to determine the device handle for GPU0000:07:00.0: Unknown Error", "gpu_lost", "Xid"),
    ("$ nvidia-smi\nNo devices were found", "none_listed", "dmesg"),
    ("bash: nvidia-smi: command not found", "smi_missing", "--gpus all"),
    ("'nvidia-smi' is not recognized as an internal command", "smi_missing", "System32"),
    (devicequery(30, "unknown error"), "cuda_dead", "nvidia_uvm"),
    (devicequery(35, "CUDA driver version is insufficient"), "driver_too_old", "Upgrade"),
    (devicequery(802, "system not yet initialized"), "fabric_manager", "fabricmanager"),
    (devicequery(3, "initialization error"), "driver_error", "dmesg"),
    ("RuntimeError: Error 804: forward compatibility was attempted", "forward_compat", "compat"),
    ("CUDA error: no kernel image is available for execution", "no_kernel_image", "check"),
    ("\x1b[31mROCk module is NOT loaded, possibly no GPU\x1b[0m", "amdgpu_not_loaded", "amdgpu"),
    ("RuntimeError: No HIP GPUs are available", "hip_lacks_gpu", "/dev/kfd"),
    ("HIP error: no ROCm-capable device is detected", "hip_lacks_gpu", "/dev/kfd"),
    ("hipInit failed: hipErrorNoDevice", "hip_lacks_gpu", "/dev/kfd"),
    ("object on a CUDA device but torch.cuda.is_available() is False.", "torch_lacks", "doctor"),
    ("RuntimeError: CUDA error: uncorrectable ECC error encountered", "memory_errors", "reset"),
    ("CUDA out of memory. Tried to allocate 2.00 GiB", "memory_ran_out", "smaller"),
    ("CUDA error: device-side assert triggered", "kernel_failed", "compute-sanitizer"),
    ("CUDA error: invalid device ordinal", "no_such_ordinal", "from 0"),
    (
        "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4",
        "driver_too",
        "Up",
    ),
    ("RuntimeError: CUDA error: operation not supported", "unknown_error", "whichgpu doctor"),
    ("[9.1] NVRM: Xid (PCI:0000:3b:00): 119, pid=7, Timeout waiting for RPC", "xid", "reset"),
    ("Number of platforms      0", "no_opencl", "OpenCL"),
]


@pytest.mark.parametrize(("text", "name", "fix"), FAILURES, ids=range(len(FAILURES)))
def test_a_pasted_failure_has_a_cause_and_a_fix(read, text, name, fix):
    (problem,) = findings(read, text + "\n")
    assert problem["name"].startswith(name)
    assert fix in problem["fix"]
    listed = read(text + "\n", "list")
    assert listed.returncode == 3
    assert problem["cause"] in listed.stderr


def test_a_failure_beside_a_report_leaves_its_gpus_listed(read):
    text = "Unable to determine the device handle for GPU1: 0000:07:00.0: Unknown Error\n" + TABLE
    assert len(gpus(read(text))) == 1
    assert names(read, text) == ["gpu_lost"]


def test_a_log_that_repeats_a_failure_gives_it_once(read):
    assert len(names(read, "".join(f"try {n}: {SMI_FAILED}" for n in range(200)))) == 1


def test_a_harmless_xid_hides_no_grave_one(read):
    log = "".join(f"[{t}.5] NVRM: Xid (PCI:0000:3b:00): {n}, pid={t}\n"
                  for t, n in enumerate([31, 31, 7, 48, 48]))  # fmt: skip
    assert sorted(names(read, TABLE + log)) == ["xid", "xid_note", "xid_of_program"]


def test_source_code_and_prose_are_no_failures(read):
    text = 'printf("CUDA error: %s", e);\ncerr << "CUDA error: " << e;\nLegacy drivers are old\n'
    assert names(read, TABLE + text) == []


def test_a_labelled_failure_is_that_hosts(read):
    text = "".join(f"n1: {line}\n" for line in TABLE.splitlines()) + f"n2: {SMI_FAILED}"
    shown = read(text, "doctor").stdout
    assert "n2: NVIDIA's kernel driver" in shown
    assert "n1: " in shown


def test_a_sound_report_has_no_faults(read):
    for text in (TABLE, TEXT, XML):
        assert names(read, text) == []
    assert "No faults found" in read(TABLE, "doctor").stdout


def setting(text, key, value):
    """The -q text with the first value under this key replaced."""
    start = text.index(":", text.index(key)) + 1
    return f"{text[:start]} {value}{text[text.index(chr(10), start) :]}"


def element(name, value):
    start = XML.index(f"<{name}>") + len(name) + 2
    return XML[:start] + value + XML[XML.index("<", start) :]


SICK = [
    (TABLE.replace("   0 |", "   3 |"), "memory_errors"),
    (TABLE.replace("38C    P0", "ERR!  ERR!"), "query_failed"),
    (TABLE.replace("| N/A   38C", "|ERR!   38C"), "fan_error"),
    (TABLE.replace("   Default", "Prohibited"), "prohibited"),
    (TABLE.replace("Disabled", " Enabled"), "no_slices"),
    (setting(TEXT, "HW Power Brake Slowdown", "Active"), "power_brake"),
    (setting(TEXT, "GPU Recovery Action", "Reset"), "needs_reset"),
    (setting(TEXT, "GPU Recovery Action", "Reboot"), "needs_reboot"),
    (setting(TEXT, "GPU Recovery Action", "Recover IMEX Domain"), "imex_domain"),
    (setting(TEXT, "Remapping Failure Occurred", "Yes"), "repair_failed"),
    (TEXT.replace("    Fabric\n", "    Fabric\n State : In Progress\n"), "fabric_manager"),
    (element("remapped_row_pending", "Yes"), "repair_pending"),
    (element("gpu_temp", "GPU is lost"), "gpu_lost"),
    ("name, remapped_rows.pending\nNVIDIA A10, 1\n", "needs_reset"),
]


@pytest.mark.parametrize(("text", "name"), SICK, ids=[name for _, name in SICK])
def test_the_doctor_finds_what_a_report_shows(read, text, name):
    assert names(read, text) == [name]


def test_a_licensed_product_is_no_second_gpu(read):
    licence = "vGPU Software Licensed Product\nProduct Name : NVIDIA Virtual Compute Server\n"
    text = TEXT.replace(
        "    GPU Recovery Action", f"{licence}License Status : Unlicensed\nGPU Recovery Action"
    )
    (gpu,) = gpus(read(text))
    has(gpu, licensed=False, health="degraded", virtualization="passthrough")


@pytest.mark.skipif(not (SHARED / "pastes").exists(), reason="no public pastes")
def test_the_pastes_that_were_misread(read):
    def paste(name):
        return SHARED / "pastes/misread" / f"{name}.txt"

    has(gpus(read(paste("cut-off")))[0], idle=None)
    assert len(gpus(read(paste("two-gpus-without-headings")))) == 2
    assert names(read, paste("devicequery-failed")) == ["cuda_dead"]
    assert names(read, paste("nvidia-smi-failed")) == ["driver_not_loaded"]
    has(gpus(read(paste("colour-codes")))[0], name="GeForce GTX 460")
    assert "without its header" in read(paste("csv-without-header")).stderr


def collect_env(
    cuda, available="False", driver="550.54.14", models="GPU 0: NVIDIA GeForce RTX 4090"
):
    return (
        f"PyTorch version: 2.8.0\nCUDA used to build PyTorch: {cuda}\n\n"
        f"Is CUDA available: {available}\n"
        f"GPU models and configuration: {models}\n"
        f"Nvidia driver version: {driver}\ncuDNN version: Could not collect\n"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (collect_env("None"), ["cpu_build"]),
        (collect_env("Could not collect", "No"), ["cpu_build"]),
        (collect_env("13.0"), ["driver_too_old"]),
        (collect_env("10.2", driver="418.87.01"), ["driver_too_old"]),
        (collect_env("12.8"), ["torch_lacks_gpu"]),
        (collect_env("N/A"), ["torch_lacks_gpu"]),
        (collect_env("13.0", driver="Could not collect"), ["torch_lacks_gpu"]),
        (collect_env("12.8") + SMI_FAILED, ["driver_not_loaded"]),
        (collect_env("None") + "AssertionError: Torch not compiled with CUDA\n", ["cpu_build"]),
        ("but torch.cuda.is_available() is False.\n" + collect_env("None"), ["cpu_build"]),
        (each_line(lambda line: f"lab1: {line}")(collect_env("13.0")), ["driver_too_old"]),
        (collect_env("None", models="No CUDA"), ["not_collected", "no_gpu"]),
        (collect_env("13.0", "True"), []),
        (collect_env("N/A", "N/A"), []),
        (collect_env("None") + collect_env("12.8", "True"), ["cpu_build"]),
    ],
)
def test_why_collect_envs_pytorch_has_no_gpu(read, text, expected):
    assert names(read, text) == expected


@pytest.mark.parametrize("paste", PASTES)
def test_a_pytorch_that_is_too_new_is_told_the_driver_it_needs(read, paste):
    (found,) = findings(read, PASTES[paste](collect_env("13.0")))
    assert "CUDA 13.0, which needs driver 580 or later, and the driver is 550" in found["cause"]


def test_a_build_alone_is_no_report(read):
    assert read("CUDA used to build PyTorch: 12.8\nIs CUDA available: True\n").returncode == 2
