/* SPDX-License-Identifier: MIT */
/* What NVIDIA's kernel module shows in /proc and /dev. Looking never starts or wakes a GPU. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/nvidia/nvidia.h"
#include "backend/sysfs.h"
#include "util/array.h"
#include "util/text.h"

static bool is_numbered(const char *name, const char *stem)
{
    return wg_sysfs_numbered(name, stem) >= 0;
}

static void visit_device(const char *name, void *data)
{
    struct wg_nvidia_nodes *nodes = data;
    bool is_control = strcmp(name, "nvidiactl") == 0;
    char path[WG_PATH_SIZE];
    if ((!is_control && !is_numbered(name, "nvidia")) || !wg_os_system_path(path, "/dev/%s", name))
        return;

    bool is_openable = wg_os_may_open(path);
    uint64_t identity = wg_os_file_identity(path);
    uint64_t name_hash = wg_hash(WG_HASH_START, name, strlen(name));

    nodes->has_control |= is_control;
    nodes->present += !is_control;
    nodes->openable += !is_control && is_openable;
    /* Sums, because a directory is listed in no particular order. */
    nodes->access_hash += wg_hash(name_hash, &is_openable, sizeof is_openable);
    nodes->identity_hash += wg_hash(name_hash, &identity, sizeof identity);
}

static void visit_instance(const char *name, void *data)
{
    struct wg_nvidia_nodes *nodes = data;
    nodes->may_have_slices |= is_numbered(name, "gi");
}

static void visit_capability(const char *name, void *data)
{
    char path[WG_PATH_SIZE];
    if (is_numbered(name, "gpu") &&
        wg_os_system_path(path, "/proc/driver/nvidia/capabilities/%s/mig", name))
        wg_os_list(path, visit_instance, data);
}

/* The first two are for configuring and monitoring; the others each open an instance. */
static void visit_capability_device(const char *name, void *data)
{
    struct wg_nvidia_nodes *nodes = data;
    nodes->may_have_slices |= is_numbered(name, "nvidia-cap") && strcmp(name, "nvidia-cap1") != 0 &&
                              strcmp(name, "nvidia-cap2") != 0;
}

static void scan_nodes(struct wg_nvidia_nodes *nodes)
{
    char path[WG_PATH_SIZE];
    memset(nodes, 0, sizeof *nodes); /* the padding is hashed too */

    if (wg_os_system_path(path, "/dev"))
        wg_os_list(path, visit_device, nodes);
    bool lists_instances = wg_os_system_path(path, "/proc/driver/nvidia/capabilities") &&
                           wg_os_list(path, visit_capability, nodes);
    /* Containers lack that folder, but have the device files of the slices they were given. */
    if (!lists_instances && wg_os_system_path(path, "/dev/nvidia-caps"))
        wg_os_list(path, visit_capability_device, nodes);
}

/* The first run such as 580.178.04 that follows the mark. */
static bool find_version(const char *text, char mark, char version[32])
{
    for (; (text = strchr(text, mark)); text++) {
        size_t length = strspn(text + 1, "0123456789.");
        if (wg_is_digit(text[1]) && length > 4 && length < 32 && memchr(text + 1, '.', length)) {
            snprintf(version, 32, "%.*s", (int)length, text + 1);
            return true;
        }
    }
    return false;
}

static bool module_version(char version[32])
{
    char text[256];
    return wg_sysfs_read("/proc/driver/nvidia", "version", text, sizeof text) &&
           find_version(text, ' ', version);
}

bool wg_nvidia_library_version(wg_function *function, char version[32])
{
    char path[WG_PATH_SIZE];
    const char *suffix = wg_os_symbol_path(function, path) ? strstr(path, ".so.") : NULL;
    return suffix && find_version(suffix, '.', version);
}

void wg_nvidia_explain_mismatch(wg_function *function, const char *library_version,
                                struct wg_buffer *cause)
{
    char path[WG_PATH_SIZE];
    char version[32];

    if (!wg_os_symbol_path(function, path))
        snprintf(path, sizeof path, "the driver's library");
    if (!library_version && wg_nvidia_library_version(function, version))
        library_version = version;

    wg_buffer_printf(cause, "driver and library version mismatch: %s is %s", path,
                     library_version ? library_version : "of another version");
    if (module_version(version))
        wg_buffer_printf(cause, ", but the loaded kernel module is %s", version);
}

static enum wg_outcome observe(const struct wg_question *question, whichgpu_facts *facts)
{
    static const char *const settings[] = {"CUDA_DEVICE_ORDER", "CUDA_MPS_PIPE_DIRECTORY",
                                           "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"};
    struct wg_nvidia_nodes nodes;
    char text[512];
    char version[32];

    scan_nodes(&nodes);
    wg_facts_note(facts, NOTE_DATES_CACHE, "nvidia nodes", &nodes, sizeof nodes);
    wg_facts_note(facts, NOTE_NAMES_CACHE, "nvidia access", &nodes.access_hash,
                  sizeof nodes.access_hash);
    const char *banner = wg_sysfs_read("/proc/driver/nvidia", "version", text, sizeof text);
    wg_facts_note_text(facts, NOTE_DATES_CACHE, "nvidia module", banner);
    if (banner && find_version(banner, ' ', version))
        wg_facts_note_text(facts, NOTE_PLAIN, "nvidia module version", version);
    for (size_t i = 0; i < WG_LENGTH(settings); i++)
        wg_facts_note_text(facts, NOTE_NAMES_CACHE, settings[i], getenv(settings[i]));
    if (question->is_thorough) {
        wg_nvidia_note_closed_files(facts);
        const char *family = wg_sysfs_read("/sys/devices/soc0", "family", text, sizeof text);
        if (family && wg_text_starts(family, "Tegra"))
            wg_facts_note_text(facts, NOTE_PLAIN, "tegra", "");
    }
    return OUTCOME_ANSWERED;
}

const struct wg_nvidia_nodes *wg_nvidia_nodes(const whichgpu_machine *machine)
{
    static const struct wg_nvidia_nodes none;
    const struct wg_nvidia_nodes *nodes = wg_machine_note(machine, "nvidia nodes");
    return nodes ? nodes : &none;
}

/*
 * Such a GPU must not be cached. MPS and MIG give a process only part of one, and a card in trouble
 * changes which GPUs the drivers list.
 */
static bool is_out_of_the_ordinary(const whichgpu_gpu *gpu)
{
    bool is_in_trouble = wg_gpu_is_seen_by(gpu, SOURCE_NVML) && wg_gpu_obstacle(gpu);
    return is_in_trouble || wg_is_true(gpu->values[PROP_mps]) ||
           (wg_gpu_is_nvidia(gpu) && wg_gpu_is_slice(gpu));
}

static bool forbids_caching(const whichgpu_machine *machine)
{
    const struct wg_nvidia_nodes *nodes = wg_nvidia_nodes(machine);
    bool can_be_dated = nodes->has_control && nodes->openable > 0 && !nodes->may_have_slices &&
                        wg_machine_note(machine, "nvidia module");
    return (!can_be_dated && wg_machine_count_if(machine, wg_gpu_is_nvidia) > 0) ||
           wg_machine_count_if(machine, is_out_of_the_ordinary) > 0;
}

static void reconcile(whichgpu_machine *machine)
{
    wg_nvidia_settle_adapters(machine);
    wg_nvidia_settle_cards(machine);
}

static void examine(whichgpu_machine *machine)
{
    wg_nvidia_check_access(machine);
    wg_nvidia_check_agreement(machine);
}

const struct wg_backend wg_nvidia_module_backend = {
    .title = "reading the NVIDIA module's files",
    .vendor = &wg_nvidia,
    .observe = observe,
    .cost = COST_EVERY_PROBE,
    .standing = STANDING_REMARK,
    .forbids_caching = forbids_caching,
    .reconcile = reconcile,
    .diagnose = wg_nvidia_diagnose,
    .examine = examine,
};
