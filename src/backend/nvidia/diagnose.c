/* SPDX-License-Identifier: MIT */
/* The problems that show only when sources are compared. */
#include <string.h>

#include "backend/nvidia/nvidia.h"
#include "backend/nvidia/products.h"
#include "backend/setting.h"
#include "util/array.h"
#include "util/text.h"

/* Replaces a source's problem with a truer one, keeping its severity. False if it had none. */
static bool correct(whichgpu_machine *machine, enum wg_source source,
                    const struct wg_problem_kind *wrong, const struct wg_problem_kind *right,
                    const char *cause)
{
    for (struct wg_problem *entry = machine->problems; entry; entry = entry->next) {
        if (entry->source != source || strcmp(entry->problem.name, wrong->name) != 0)
            continue;
        const char *kept = wg_arena_text(&machine->arena, cause);
        whichgpu_severity severity = entry->problem.severity;
        entry->problem = wg_problem_of(right, kept ? kept : "");
        entry->problem.severity = severity;
        return true;
    }
    return false;
}

static bool fits_driver(const whichgpu_gpu *gpu)
{
    struct wg_buffer cause = {0};
    bool fits = wg_gpu_is_nvidia(gpu) && !wg_nvidia_explain_misfit(gpu, &cause);
    wg_buffer_release(&cause);
    return fits;
}

/* Why NVIDIA's module does not have a card. NULL if it is already reported as not loaded. */
static const struct wg_problem_kind *explain_binding(const whichgpu_gpu *gpu,
                                                     struct wg_buffer *cause)
{
    whichgpu_value driver = gpu->values[PROP_driver];
    bool is_set_aside = wg_is_text(driver, "vfio-pci") || wg_is_text(driver, "pci-stub");
    const struct wg_problem_kind *kind = is_set_aside ? NULL : wg_nvidia_explain_misfit(gpu, cause);
    if (kind)
        return kind;

    wg_nvidia_name_card(gpu, cause);
    if (is_set_aside) {
        wg_buffer_printf(cause, " is set aside for a virtual machine by %s", driver.text);
        return PROBLEM_vfio;
    }
    if (wg_is_text(driver, "nouveau") || wg_is_text(driver, "NovaCore")) {
        wg_buffer_printf(cause, " is run by the %s driver", driver.text);
        kind = PROBLEM_nouveau;
    } else if (wg_machine_has_problem(gpu->machine, PROBLEM_driver_not_loaded)) {
        return NULL;
    } else if (wg_machine_note(gpu->machine, "nvidia module")) {
        wg_buffer_printf(cause, " has no driver: NVIDIA's module is loaded, but passed it over");
        return PROBLEM_not_started;
    } else {
        wg_buffer_printf(cause, " has no driver");
        kind = PROBLEM_no_driver;
    }
    wg_nvidia_describe_needs(gpu, cause);
    return kind;
}

static void diagnose_binding(whichgpu_machine *machine, const whichgpu_gpu *gpu)
{
    whichgpu_value driver = gpu->values[PROP_driver];
    if (!wg_gpu_is_nvidia(gpu) || !wg_gpu_knows(gpu, PROP_pci) ||
        !wg_is_text(gpu->values[PROP_state], "no driver") || !wg_is_known(driver) ||
        wg_is_text(driver, "nvidia"))
        return;

    /* A module that fits no card refuses to load, so the misfit replaces the advice to load it. */
    struct wg_buffer cause = {0};
    const struct wg_problem_kind *kind = explain_binding(gpu, &cause);
    if (kind &&
        (wg_machine_count_if(machine, fits_driver) > 0 ||
         !correct(machine, SOURCE_NVML, PROBLEM_driver_not_loaded, kind, wg_buffer_text(&cause))))
        wg_machine_problem(machine, SOURCE_NVIDIA_MODULE, kind, "%s", wg_buffer_text(&cause));
    wg_buffer_release(&cause);
}

/*
 * Whether error 802 could mean the fabric manager. For a PCIe card from Hopper on, which has no
 * NVSwitch, it means a confidential VM instead.
 */
static bool may_await_fabric(const whichgpu_gpu *gpu)
{
    static const char *const cards[] = {"PCIe", " NVL", "RTX"};
    struct wg_nvidia_product product = wg_nvidia_product_of(gpu);
    const char *name = wg_gpu_knows(gpu, PROP_name) ? wg_gpu_text(gpu, PROP_name) : product.name;
    bool is_card = false;
    for (size_t i = 0; name && i < WG_LENGTH(cards); i++)
        is_card |= wg_text_contains(name, cards[i]);
    return wg_gpu_is_nvidia(gpu) &&
           (!is_card || product.newest_cc < 90 || wg_gpu_knows(gpu, PROP_fabric));
}

/* Error 802 says only that CUDA waits for something, and NVML's 999 says nothing at all. */
static void diagnose_errors(whichgpu_machine *machine)
{
    enum wg_setting setting = wg_machine_setting(machine);
    if (wg_machine_note(machine, "nvidia not ready"))
        correct(machine, SOURCE_CUDA, PROBLEM_fabric_manager, PROBLEM_not_ready,
                "this is a confidential VM, and its GPUs have not been set ready (error 802)");
    else if (wg_machine_count_if(machine, wg_gpu_is_nvidia) > 0 &&
             wg_machine_count_if(machine, may_await_fabric) == 0)
        correct(machine, SOURCE_CUDA, PROBLEM_fabric_manager, PROBLEM_not_ready,
                "CUDA is not ready (error 802). On a PCIe card, that most likely means a "
                "confidential VM whose GPU has not been set ready");

    if (wg_machine_note(machine, "nvml unknown error") && setting >= SETTING_CONTAINER)
        correct(machine, SOURCE_NVML, PROBLEM_driver_error, PROBLEM_nvml_cut_off,
                "NVML could not start (error 999): this container may have lost its access to the "
                "GPUs, or else the host's driver has failed");
}

/* Windows shows no card that lacks its driver, and WSL and a Jetson show none in sysfs. */
static bool is_bound(const whichgpu_gpu *gpu)
{
    return WG_IS_WINDOWS ? wg_gpu_is_nvidia(gpu)
                         : wg_gpu_has_nvidia_driver(gpu) || wg_nvidia_has_listed(gpu);
}

static void diagnose_libraries(whichgpu_machine *machine)
{
    bool lacks_nvml = machine->outcomes[SOURCE_NVML] == OUTCOME_ABSENT;
    enum wg_setting setting = wg_machine_setting(machine);
    if (machine->outcomes[SOURCE_CUDA] != OUTCOME_ABSENT ||
        wg_machine_count_if(machine, is_bound) == 0 ||
        wg_machine_has_problem(machine, PROBLEM_driver_not_loaded))
        return;

    bool lacks_files =
        wg_nvidia_nodes(machine)->present == 0 && !wg_nvidia_nodes(machine)->has_control;
    bool is_host = setting == SETTING_BARE_METAL || setting == SETTING_VM;
    if (lacks_nvml && !WG_IS_WINDOWS && lacks_files && !is_host) {
        struct wg_problem_kind kind = wg_setting_advise(setting, PROBLEM_none_granted);
        wg_machine_problem(machine, SOURCE_NVIDIA_MODULE, &kind,
                           "the machine has NVIDIA GPUs, but their device files and libraries are "
                           "not here, as in a container that was given no GPU");
        return;
    }

    struct wg_problem_kind kind = *PROBLEM_library_missing;
    if (setting == SETTING_WSL)
        kind.fix =
            "Windows provides it in /usr/lib/wsl/lib. Add that folder to LD_LIBRARY_PATH, or "
            "update the driver in Windows if it is not there.";
    else if (is_host)
        kind.fix = "Install the driver's user-space libraries, of the same version as its module.";
    else if (setting >= SETTING_CONTAINER && !lacks_nvml)
        kind.fix = "Start the container with compute in NVIDIA_DRIVER_CAPABILITIES.";
    wg_machine_problem(machine, SOURCE_NVIDIA_MODULE, &kind,
                       "NVIDIA's kernel driver is loaded, but %s cannot be found",
                       lacks_nvml ? "its CUDA and NVML libraries" : "its CUDA library");
}

/* A Jetson's GPU is on no bus, so without the libraries nothing shows it. */
static void diagnose_tegra(whichgpu_machine *machine)
{
    if (machine->outcomes[SOURCE_CUDA] != OUTCOME_ABSENT || !wg_machine_note(machine, "tegra") ||
        wg_machine_has_problem(machine, PROBLEM_library_missing))
        return;
    struct wg_problem_kind kind = *PROBLEM_library_missing;
    kind.fix = "Install JetPack, which has it. Start a container with `--runtime nvidia`.";
    wg_machine_problem(machine, SOURCE_NVIDIA_MODULE, &kind,
                       "this is a Jetson, but its CUDA library cannot be found");
}

static bool has_unknown_visibility(const whichgpu_gpu *gpu)
{
    return wg_gpu_is_nvidia(gpu) && !wg_gpu_knows(gpu, PROP_visible) && !wg_gpu_obstacle(gpu) &&
           !wg_is_true(gpu->values[PROP_asleep]);
}

/* An unloaded driver is a failure only beside a card. Login nodes have just the libraries. */
static void grade(const whichgpu_machine *machine, struct wg_problem *problem)
{
    if (strcmp(problem->problem.name, PROBLEM_driver_not_loaded->name) == 0 &&
        wg_machine_count_if(machine, wg_gpu_is_nvidia) > 0 &&
        machine->outcomes[SOURCE_CUDA] != OUTCOME_ANSWERED)
        problem->problem.severity = WHICHGPU_FAILURE;
}

void wg_nvidia_diagnose(whichgpu_machine *machine)
{
    const char *mask = wg_machine_note(machine, "CUDA_VISIBLE_DEVICES");

    for (struct wg_problem *problem = machine->problems; problem; problem = problem->next)
        grade(machine, problem);
    diagnose_libraries(machine);
    diagnose_tegra(machine);
    for (size_t i = 0; i < machine->count; i++)
        diagnose_binding(machine, machine->gpus[i]);
    diagnose_errors(machine);
    if (mask && wg_set_has(&machine->question.wanted, PROP_visible) &&
        wg_machine_count_if(machine, has_unknown_visibility) > 0)
        WG_FINDING(machine, mask_unresolved,
                   "only CUDA can tell which GPUs CUDA_VISIBLE_DEVICES=%.64s means", mask);
}
