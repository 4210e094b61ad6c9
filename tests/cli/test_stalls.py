"""The deadline covers files too, and one GPU that hangs costs only that GPU."""

import json

import pytest
from graphics_machines import AMD, add_card, add_kfd_node, put
from harness import BUILD, WHICHGPU, needs_linux, stalling
from vendor_machines import A770, add_intel

CARDS = ["0000:c1:00.0", "0000:c2:00.0"]


def listing(m, part):
    result = m.run("list", "--timeout", "2s", "--format", "json", env=stalling(part))
    return result, json.loads(result.stdout)["gpus"]


@pytest.fixture
def machine(machine):
    return lambda name: machine(name).skip_waits()


@pytest.fixture
def mixed(machine):
    m = machine("h100")
    for number, pci in enumerate(CARDS):
        m.add_pci_device(pci, AMD)
        add_card(m, pci, number)
        put(
            m, pci, {"mem_info_vram_total": 1 << 36, "mem_info_vram_used": 0, "gpu_busy_percent": 0}
        )
        location = int(pci[5:7], 16) << 8
        add_kfd_node(
            m, number + 1, simd_count=416, location_id=location, drm_render_minor=128 + number
        )
    return m


def test_an_amd_gpu_whose_files_stall_costs_only_itself(mixed):
    part = f"{CARDS[0]}/gpu_busy_percent"
    result, gpus = listing(mixed, part)
    assert [(gpu["usable"], gpu["idle"]) for gpu in gpus] == [
        (True, True),
        (None, None),
        (True, True),
    ]
    assert (result.returncode, "amdgpu timed out" in result.stderr) == (3, True)
    assert mixed.output("pick", "--for", "hip", "--timeout", "2s", env=stalling(part)) == "1\n"


def test_a_stalled_amd_driver_does_not_keep_cuda_from_being_asked(mixed):
    arguments = ["list", "--fields", "sms,warp_size", "--timeout", "2s", "--format", "json"]
    result = mixed.run(*arguments, env=stalling("topology/nodes"))
    assert json.loads(result.stdout)["gpus"][0] == {"sms": 132, "warp_size": 32}


def test_a_question_about_another_gpu_leaves_the_amd_driver_alone(mixed):
    result = mixed.run("get", "0", "cc", "--timeout", "2s", env=stalling("topology/nodes"))
    assert (result.stdout, result.stderr) == ("9.0\n", "")


@pytest.mark.parametrize(
    ("part", "title", "status"),
    [
        ("/class", "sysfs", 3),
        ("cache/whichgpu", "the cache", 0),
        ("/locks", "the lock directory", 3),
    ],
)
def test_other_files_that_stall_are_named_and_the_drivers_still_answer(
    machine, part, title, status
):
    m = machine("h100")
    result, gpus = listing(m, part)
    assert [gpu["uuid"] for gpu in gpus] == [m.gpus[0].uuid]
    assert f"reading {title} timed out" in result.stderr
    assert result.returncode == status


@pytest.mark.parametrize("call", ["nvmlDeviceGetHandleByIndex", "nvmlDeviceGetMemoryInfo"])
def test_the_gpus_after_one_that_hangs_keep_their_numbers_and_win(machine, call):
    needs_linux("only sysfs shows a card that has no handle")
    m = machine("workstation")
    m.gpus[1].fault(call, "hang")
    result = m.run("list", "--timeout", "2s", "--format", "json")
    gpus = json.loads(result.stdout)["gpus"]
    assert [(gpu["index"], gpu["pci"]) for gpu in gpus] == list(enumerate(g["pci"] for g in m.gpus))
    assert [gpu["usable"] for gpu in gpus] == [True, None, True, True]
    assert "--timeout" in result.stderr
    assert m.output("pick", "--timeout", "2s").strip() == m.gpus[2].uuid


def test_a_numeric_mask_is_still_read_beside_a_gpu_that_hangs(machine):
    m = machine("workstation")
    env = {"CUDA_VISIBLE_DEVICES": "0,1"}
    m.gpus[1].fault("nvmlDeviceGetMemoryInfo", "hang")
    assert m.cuda_sees(env) == [m.gpus[2].uuid, m.gpus[1].uuid]
    assert m.output("pick", "--timeout", "2s", env=env).strip() == m.gpus[2].uuid
    assert m.run("pick", "-n", "2", "--timeout", "2s", env=env).returncode == 3


@pytest.mark.parametrize("call", ["nvmlDeviceGetHandleByIndex", "nvmlDeviceGetMemoryInfo"])
@pytest.mark.parametrize("culprit", [0, 1, 3])
def test_a_crash_on_one_gpu_costs_no_other_its_load(machine, call, culprit):
    needs_linux("only sysfs shows a card that has no handle")
    m = machine("workstation")
    m.gpus[culprit].fault(call, "crash")
    for _ in range(5):
        assert m.output("run", "--", "printenv", "CUDA_VISIBLE_DEVICES").strip() == m.gpus[2].uuid
    result = m.run("list", "--fields", "index,uuid,memory_used", "--format", "json")
    gpus = json.loads(result.stdout)["gpus"]
    assert [(gpu["index"], gpu["uuid"]) for gpu in gpus] == list(enumerate(g.uuid for g in m.gpus))
    assert [gpu["index"] for gpu in gpus if gpu["memory_used"] is None] == [culprit]
    assert "NVML crashed" in result.stderr


@pytest.mark.parametrize("culprits", [[1, 2], [1, 3], [2, 3], [0, 1, 3]])
def test_crashes_on_several_gpus_cost_no_other_its_load(machine, culprits):
    needs_linux("only sysfs shows a card that has no handle")
    m = machine("workstation")
    for culprit in culprits:
        m.gpus[culprit].fault("nvmlDeviceGetMemoryInfo", "crash")
    result = m.run("list", "--fields", "pci,memory_used", "--format", "json")
    unread = [gpu["pci"] for gpu in json.loads(result.stdout)["gpus"] if gpu["memory_used"] is None]
    assert sorted(unread) == [m.gpus[culprit]["pci"] for culprit in culprits]


def test_a_driver_that_crashes_on_every_gpu_is_not_asked_for_each(machine):
    m = machine("h100").clone(16)
    m.fault("nvmlDeviceGetMemoryInfo", "crash")
    assert "NVML crashed" in m.run("list").stderr
    assert len(m.calls("nvmlInit")) == 6


def test_every_card_is_listed_when_the_bus_stalls_on_one(mixed):
    assert len(listing(mixed, f"{CARDS[0]}/device")[1]) == 3


def test_a_stalled_lock_directory_frees_no_gpu(machine):
    m = machine("h100")
    assert listing(m, "/locks")[1][0]["idle"] is None
    result = m.run("run", "--timeout", "1s", "--", "true", env=stalling("/locks"))
    assert (result.returncode, "timed out" in result.stderr) == (125, True)


@pytest.mark.parametrize("call", ["run", "refresh"])
def test_polling_with_a_stalled_cache_loses_nothing_else(mixed, call):
    words = ["timeout=1000", "want=usable", *[call] * 6]
    output = mixed.output(
        *words, program=BUILD / "bin" / "embedded-static", env=stalling("/cache/")
    )
    assert output.splitlines()[-4:] == [
        *(f"gpu {index} true {'-' if index else 0} -" for index in range(3)),
        "problem reading the cache is still stuck on earlier questions",
    ]


def test_a_few_descriptors_are_enough(machine):
    needs_linux("it uses ulimit")
    script = f"ulimit -n 12; exec {WHICHGPU} get 0 cc"
    assert machine("h100").output("-c", script, program="/bin/sh") == "9.0\n"


def test_an_intel_card_that_hangs_is_not_picked(machine):
    m = machine("h100")
    for pci in CARDS:
        add_intel(m, A770, pci)
    options = ["--for=any", "-w", "vendor == 'intel'", "--timeout=1s"]
    assert m.output("pick", *options) == "1\n"
    assert m.output("pick", *options, env=stalling("card0/gt_act_freq_mhz")) == "2\n"
