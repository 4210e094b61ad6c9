"""Each finding of doctor, whichever part of the library makes it."""

import os
import shutil
from pathlib import Path

import pytest
from harness import WHICHGPU
from vendor_machines import RX_7900_XTX, add_radeon

NO_TOOLKIT = {"PATH": "/nonexistent"}
STUBS = {
    "libcuda.so.1": ["/usr/local/cuda/lib64/stubs/libcuda.so"],
    "libnvidia-ml.so.1": [
        "/usr/local/cuda/lib64/stubs/libnvidia-ml.so",
        "/usr/lib/x86_64-linux-gnu/stubs/libnvidia-ml.so",
    ],
}


def doctor(m, *args, **env):
    """The causes by the names of their findings. It also checks the rules for all findings."""
    problems = m.doctor(*args, env=NO_TOOLKIT | env)
    assert all(each["cause"] and each["fix"] for each in problems)
    found = {}
    for each in problems:
        if each["name"] != "graphics_unavailable":
            key = each["name"] if each["severity"] == "fault" else f"note:{each['name']}"
            found[key] = found.get(key, "") + each["cause"] + "\n"
    return found


def only(found, name):
    assert list(found) == [name]
    return found[name]


def make_toolkit(top, version, include="include", newline="\n"):
    (top / include).mkdir(parents=True)
    lines = ["/* licence */"] * 300 + [f"#define CUDA_VERSION {version}", ""]
    (top / include / "cuda.h").write_bytes(newline.join(lines).encode())
    nvcc = top / "bin" / "nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text(f"#!/bin/sh\n: > {top}/ran\n")
    nvcc.chmod(0o755)
    return top


@pytest.mark.parametrize("name", ["h100", "h200", "server8", "mig", "jetson", "gb10", "wsl"])
def test_a_healthy_machine_has_no_fault(machine, name):
    m = machine(name)
    assert not [key for key in doctor(m) if not key.startswith("note:")]
    assert m.calls("cuInit")


def test_text_for_a_healthy_machine(machine):
    output = machine("h100").output("doctor", env=NO_TOOLKIT)
    assert "NVIDIA H100 80GB HBM3" in output
    assert "No faults" in output


def test_text_has_the_words_that_other_commands_use(machine):
    m = machine("h100")
    m.fault("cuInit", 802)
    result = m.run("doctor", env=NO_TOOLKIT)
    assert result.returncode == 1
    for output in (result.stdout, m.run("get", 0, "warp_size").stderr, m.run("measure").stderr):
        assert "waiting for the NVSwitch fabric manager" in " ".join(output.split())
        assert "systemctl start nvidia-fabricmanager" in " ".join(output.split())


def test_a_warm_cache_hides_nothing(machine):
    m = machine("h100")
    m.output("show")
    m.fault("cuInit", 999)
    assert "cuda_dead" in doctor(m)


def test_no_gpu(machine):
    only(doctor(machine("h100").keep().without("cuda", "nvml")), "no_gpu")


@pytest.mark.parametrize(
    ("driver", "name"), [("", "no_driver"), ("nouveau", "nouveau"), ("vfio-pci", "vfio")]
)
def test_a_card_without_nvidias_driver(machine, driver, name):
    m = machine("h100").without("cuda", "nvml")
    m.settings["driver_version"] = None
    m.gpus[0]["driver"] = driver
    assert "0000:00:06.0" in only(doctor(m), name)


def test_the_kernel_driver_is_not_loaded(machine):
    m = machine("h100")
    m.settings["driver_version"] = None
    m.gpus[0]["driver"] = ""
    m.fault("nvmlInit", 9)
    m.fault("cuInit", 100)
    only(doctor(m), "driver_not_loaded")


def test_the_cuda_library_is_missing(machine):
    assert "CUDA library" in only(doctor(machine("h100").without("cuda")), "library_missing")


def test_a_version_mismatch_gives_both_versions(machine):
    m = machine("h100")
    m.settings["kernel_module_version"] = "570.133.20"
    m.fault("nvmlInit", 18)
    m.fault("cuInit", 803)
    cause = only(doctor(m), "version_mismatch")
    assert "580.178.04" in cause
    assert "570.133.20" in cause


def test_a_stub_is_named_by_its_path(machine):
    m = machine("h100")
    m.fault("cu*", 34)
    assert str((m.library_dir / "libcuda.so.1").resolve()) in only(doctor(m), "stub_library")


@pytest.mark.parametrize("library", STUBS)
def test_the_toolkits_real_stub(machine, tmp_path, library):
    stub = next((Path(path) for path in STUBS[library] if Path(path).exists()), None)
    if not stub:
        pytest.skip("needs the CUDA toolkit")
    m = machine("h100")
    (tmp_path / library).symlink_to(stub)
    found = doctor(m, LD_LIBRARY_PATH=f"{tmp_path}:{m.library_dir}")
    assert str(stub.resolve()) in only(found, "stub_library")


def test_the_fabric_manager_is_missing(machine):
    m = machine("server8")
    m.fault("cuInit", 802)
    only(doctor(m), "fabric_manager")


def test_cuda_is_dead_after_suspend(machine):
    m = machine("h100")
    m.fault("cuInit", 999)
    assert "/dev/nvidia-uvm" in doctor(m)["uvm_missing"]
    m.write("/dev/nvidia-uvm", "")
    assert "999" in only(doctor(m), "cuda_dead")


def test_the_driver_refuses_this_user(machine):
    m = machine("h100")
    m.fault("nvmlInit", 4)
    m.fault("cuInit", 100)
    only(doctor(m), "no_permission")


def without_privilege(m, *args):
    """Root may open any file, unless it gives up that capability."""
    if os.geteuid() != 0:
        return m.run(*args, env=NO_TOOLKIT)
    setpriv = shutil.which("setpriv")
    drop = "--bounding-set=-dac_override"
    if not setpriv or m.run(drop, "/bin/true", program=setpriv).returncode != 0:
        pytest.skip("needs setpriv, or a user other than root")
    return m.run(drop, WHICHGPU, *args, program=setpriv, env=NO_TOOLKIT)


@pytest.mark.parametrize(
    ("file", "words"),
    [("nvidiactl", "/dev/nvidiactl"), ("nvidia-uvm", "/dev/nvidia-uvm"), ("nvidia0", "any GPU")],
)
def test_a_closed_device_file_is_named(machine, file, words):
    m = machine("h100")
    m.write(f"/dev/{file}", "").chmod(0o444)
    result = without_privilege(m, "doctor")
    assert result.returncode == 1
    assert words in result.stdout


def test_other_jobs_device_files_are_no_fault(machine):
    m = machine("server8")
    m.gpus[1]["hidden"] = 1
    m.write(f"/dev/nvidia{m.gpus[1]['minor']}", "").chmod(0o444)
    result = without_privilege(m, "doctor")
    assert result.returncode == 0
    assert "1 NVIDIA GPU that this user or job was not given\n" in result.stdout


def test_a_container_with_libraries_but_no_gpu(machine):
    m = machine("h100")
    m.gpus[0]["hidden"] = 1
    only(doctor(m), "none_granted")


def test_a_container_started_without_gpu_support(machine):
    m = machine("h100").without("cuda", "nvml")
    shutil.rmtree(m.sysroot / "dev")
    only(doctor(m), "none_granted")


def test_a_lost_gpu(machine):
    m = machine("h100").clone(3)
    m.gpus[1].fault("nvml*", 15)
    assert "GPU 1" in only(doctor(m), "gpu_lost")


def test_a_gpu_awaiting_a_reset(machine):
    m = machine("h100").clone(3)
    m.gpus[2].set(remap_pending=1, recovery_action=1)
    assert "GPU 2" in only(doctor(m), "needs_reset")


@pytest.mark.parametrize(("fault", "name"), [("hang", "no_answer"), ("crash", "driver_error")])
def test_a_driver_that_never_answers(machine, fault, name):
    m = machine("h100").skip_waits()
    m.fault("cuInit", fault)
    assert "CUDA" in only(doctor(m, "--timeout", "2s"), name)


@pytest.mark.parametrize(
    ("mask", "name", "words"),
    [
        ("0,7,1", "mask_cut_short", "'7'"),
        ("0,GPU-ffff", "mask_cut_short", "'GPU-ffff', which mixes numbers and UUIDs"),
        ("0,x", "mask_cut_short", "'x', which names no single GPU"),
        ("0,,1", "mask_cut_short", "'', which names no single GPU"),
        ("0,1,0", "mask_duplicate", "'0'"),
        ("", "mask_empty", "empty"),
        ("NoDevFiles", "mask_empty", "'NoDevFiles'"),
        ("\x1b[2J", "mask_empty", "[2J"),
    ],
)
def test_a_bad_mask_names_the_entry(machine, mask, name, words):
    cause = only(doctor(machine("h100").clone(2), CUDA_VISIBLE_DEVICES=mask), name)
    assert words in cause
    assert "\x1b" not in cause


def test_an_invalid_order(machine):
    found = doctor(machine("h100"), CUDA_DEVICE_ORDER="pci_bus_id")
    assert "'pci_bus_id'" in only(found, "order_invalid")


def test_numberings_differ(machine):
    m = machine("workstation")
    cause = doctor(m)["note:numbering_differs"]
    assert "GPU 0 is CUDA's 3, GPU 2 is CUDA's 0, GPU 3 is CUDA's 2" in cause
    assert "note:numbering_differs" not in doctor(m, CUDA_DEVICE_ORDER="PCI_BUS_ID")


def test_a_mask_alone_is_no_difference_in_numbering(machine):
    assert doctor(machine("h100").clone(4), CUDA_VISIBLE_DEVICES="3,1") == {}


def test_sources_disagree_on_cores(machine):
    m = machine("h100")
    m.gpus[0]["cores"] = 8448
    cause = only(doctor(m), "note:cores_disagree")
    assert "16896" in cause
    assert "8448 by nvml" in cause


@pytest.mark.parametrize(
    ("key", "mhz"), [("clock_rated_mhz", 810), ("clock_rated_mhz", 2400), ("attribute.36", 405)]
)
def test_sources_disagree_on_clocks(machine, key, mhz):
    m = machine("h100")
    m.gpus[0][key] = mhz * 1000 if key.startswith("attribute") else mhz
    assert f"as {mhz} MHz" in only(doctor(m), "note:clocks_disagree")


def test_a_geforces_boost_range_is_no_disagreement(machine):
    assert doctor(machine("workstation").keep(1)) == {}


def test_compute_modes(machine):
    m = machine("h100")
    m.gpus[0]["compute_mode"] = 2
    only(doctor(m), "prohibited")
    m.gpus[0]["compute_mode"] = 3
    assert doctor(m) == {}
    m.gpus[0].add_process(4242)
    only(doctor(m), "note:exclusive")


def test_mig_without_slices(machine):
    m = machine("h100")
    m.gpus[0]["mig_mode"] = 1
    only(doctor(m), "no_slices")


def test_cuda_does_not_list_a_gpu(machine):
    m = machine("h100").clone(2)
    m.gpus[1]["cuda.hidden"] = 1
    assert "GPU 1" in only(doctor(m), "cuda_lacks_gpu")


@pytest.mark.parametrize(
    ("driver", "toolkit", "names"),
    [
        (12040, 13000, ["toolkit_too_new"]),
        (12040, 12080, ["note:toolkit_ahead"]),
        (10010, 10020, ["toolkit_too_new"]),
        (12040, 12040, []),
        (13000, 11080, []),
        (12040, "garbage", []),
    ],
)
def test_a_toolkit_newer_than_the_driver(machine, tmp_path, driver, toolkit, names):
    m = machine("h100")
    m.settings["cuda_version"] = driver
    top = make_toolkit(tmp_path / "cuda", toolkit)
    assert list(doctor(m, PATH=f"/nonexistent::{top}/bin")) == names
    assert not (top / "ran").exists()


def test_a_toolkit_that_has_dropped_the_card(machine, tmp_path):
    m = machine("workstation").keep(0, 1)
    path = f"{make_toolkit(tmp_path / 'cuda', 13000)}/bin"
    assert "GPU 0" in doctor(m, PATH=path)["note:toolkit_drops_some"]
    cause = doctor(m.keep(0), PATH=path)["toolkit_drops_gpu"]
    assert "6.1" in cause
    assert "12.9" in cause


def test_a_node_is_not_drained_for_its_toolkit(machine, tmp_path):
    m = machine("workstation").clone(3)
    path = f"{make_toolkit(tmp_path / 'cuda', 13000)}/bin"
    (cause,) = only(doctor(m, PATH=path), "toolkit_drops_gpu").splitlines()
    assert "for GPUs 0,1,2 (compute capability 6.1)" in cause
    only(doctor(m, "--expect", 3, PATH=path), "note:toolkit_drops_gpu")


@pytest.mark.parametrize("how", ["link", "conda", "crlf", "CUDA_HOME", "CUDA_PATH", "usual"])
def test_where_toolkits_are_found(machine, tmp_path, how):
    m = machine("h100")
    top = make_toolkit(
        m.sysroot / "usr/local/cuda" if how == "usual" else tmp_path / "cuda",
        14010,
        include="targets/x86_64-linux/include" if how == "conda" else "include",
        newline="\r\n" if how == "crlf" else "\n",
    )
    (tmp_path / "nvcc").symlink_to(top / "bin" / "nvcc")
    env = {"PATH": tmp_path} if how in ("link", "conda", "crlf") else {how: top}
    assert "is CUDA 14.1, but the driver supports 13.0" in doctor(m, **env)["toolkit_too_new"]


def test_the_toolkit_in_path_is_the_one_that_counts(machine, tmp_path):
    m = machine("h100")
    make_toolkit(m.sysroot / "usr/local/cuda", 14010)
    assert doctor(m, PATH=make_toolkit(tmp_path / "cuda", 12090) / "bin") == {}


def test_a_folder_in_path_is_not_taken_for_the_program_of_its_name(machine, tmp_path):
    (tmp_path / "sources" / "nvcc").mkdir(parents=True)
    path = f"{tmp_path}/sources:{make_toolkit(tmp_path / 'cuda', 14010)}/bin"
    assert "is CUDA 14.1" in doctor(machine("h100"), PATH=path)["toolkit_too_new"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit")
def test_the_real_toolkit_has_the_version_that_nvcc_prints(machine):
    m = machine("h100")
    m.settings["cuda_version"] = 6050
    release = m.output("--version", program=shutil.which("nvcc")).split("release ")[1].split(",")[0]
    assert f"is CUDA {release}," in doctor(m, PATH=os.environ["PATH"])["toolkit_too_new"]


def test_a_lock_directory_that_is_a_file(machine, tmp_path):
    (tmp_path / "file").touch()
    found = doctor(machine("h100"), WHICHGPU_LOCK_DIR=tmp_path / "file")
    assert str(tmp_path / "file") in only(found, "lock_directory")


@pytest.mark.parametrize("file", ["dev/dri/renderD128", "dev/kfd"])
def test_a_closed_file_of_an_amd_card_beside_nvidias(machine, file):
    m = machine("h100")
    add_radeon(m, RX_7900_XTX, 0x70)
    assert without_privilege(m, "doctor").returncode == 0
    (m.sysroot / file).chmod(0)
    result = without_privilege(m, "doctor")
    assert result.returncode == 1
    assert f"FAULT: this user may not open /{file}" in result.stdout
    assert without_privilege(m, "doctor", "--expect", 1).returncode == 0
    assert "FAULT: this user" in without_privilege(m, "doctor", "--for", "hip").stdout


def test_a_lock_directory_that_is_closed(machine):
    m = machine("h100")
    m.lock_dir.chmod(0o555)
    result = without_privilege(m, "doctor")
    assert result.returncode == 1
    assert str(m.lock_dir) in result.stdout


@pytest.mark.parametrize("args", [["0"], ["--format", "csv"], ["--from", "x"]])
def test_bad_usage(machine, args):
    assert machine("h100").run("doctor", *args).returncode == 2
