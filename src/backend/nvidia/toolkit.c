/* SPDX-License-Identifier: MIT */
/* Whether what the installed CUDA toolkit builds can run here. Nothing is executed to find out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/nvidia/nvidia.h"
#include "util/array.h"

struct toolkit {
    char place[WG_PATH_SIZE]; /* its nvcc, or its top folder */
    whichgpu_version_number version;
};

/* cuda.h has "#define CUDA_VERSION 12040" after its licence and some renames. */
static bool read_header(const char *path, whichgpu_version_number *version)
{
    static const char definition[] = "#define CUDA_VERSION";
    char text[32768];
    const char *found = wg_os_read(path, text, sizeof text) > 0 ? strstr(text, definition) : NULL;
    long number = found ? strtol(found + strlen(definition), NULL, 10) : 0;
    if (number < 1000 || number > 999999)
        return false;
    *version = wg_nvidia_cuda_version((int)number).version;
    return true;
}

static bool read_version(const char *folder, const char *up, whichgpu_version_number *version)
{
    /* The last two are conda's. */
    static const char *const includes[] = {"include", "targets/x86_64-linux/include",
                                           "targets/sbsa-linux/include"};
    char path[WG_PATH_SIZE];
    for (size_t i = 0; i < WG_LENGTH(includes); i++) {
        if (snprintf(path, sizeof path, "%s%s/%s/cuda.h", folder, up, includes[i]) < WG_PATH_SIZE &&
            read_header(path, version))
            return true;
    }
    return false;
}

static bool look_in(const char *top, struct toolkit *toolkit)
{
    return top && *top && snprintf(toolkit->place, WG_PATH_SIZE, "%s", top) < WG_PATH_SIZE &&
           read_version(top, "", &toolkit->version);
}

/* The one that typing nvcc runs, or else the one that build systems fall back on. */
static bool find_toolkit(struct toolkit *toolkit)
{
    char folder[WG_PATH_SIZE];
    if (wg_os_find_program("nvcc", toolkit->place, folder))
        return read_version(folder, "/..", &toolkit->version);
    return look_in(getenv("CUDA_HOME"), toolkit) || look_in(getenv("CUDA_PATH"), toolkit) ||
           (wg_os_system_path(folder, "/usr/local/cuda") && look_in(folder, toolkit));
}

static void check_driver(whichgpu_machine *machine, const struct toolkit *toolkit,
                         whichgpu_value supported)
{
    whichgpu_version_number has = toolkit->version;
    if (!wg_is_known(supported) ||
        wg_value_compare(wg_version(has.major, has.minor), supported) <= 0)
        return;
    /* Since CUDA 11, machine code runs on any driver of the same major version. */
    bool runs = has.major >= 11 && has.major == supported.version.major;
    wg_machine_problem(
        machine, SOURCE_CUDA_TOOLKIT, runs ? PROBLEM_toolkit_ahead : PROBLEM_toolkit_too_new,
        "the toolkit at %s is CUDA %d.%d, but the driver supports %d.%d, so %s", toolkit->place,
        has.major, has.minor, supported.version.major, supported.version.minor,
        runs ? "it may refuse that toolkit's PTX" : "what it builds will not run");
}

static bool has_dropped(const struct toolkit *toolkit, const whichgpu_gpu *gpu)
{
    int last = wg_nvidia_last_toolkit(gpu).major;
    return last != 0 && last < toolkit->version.major;
}

static bool is_target(const whichgpu_gpu *gpu)
{
    return wg_gpu_is_nvidia(gpu) && wg_gpu_knows(gpu, PROP_cc) &&
           !wg_is_false(gpu->values[PROP_visible]);
}

/* Writes the GPUs that have this one's capability, unless one of them comes before it. */
static bool name_alike(const whichgpu_gpu *gpu, struct wg_buffer *names)
{
    const whichgpu_machine *machine = gpu->machine;
    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *other = machine->gpus[i];
        if (!is_target(other) || wg_value_compare(other->values[PROP_cc], gpu->values[PROP_cc]))
            continue;
        if (i < gpu->position)
            return false;
        wg_buffer_printf(names, "%s%d", other == gpu ? "" : ",", wg_gpu_number(other));
    }
    return true;
}

static void examine(whichgpu_machine *machine)
{
    const struct toolkit *toolkit = wg_machine_note(machine, "cuda toolkit");
    if (!toolkit)
        return;

    /* An old card that only drives the display is no fault beside one that computes. */
    const struct wg_problem_kind *kind = PROBLEM_toolkit_drops_gpu;
    for (size_t i = 0; i < machine->count; i++) {
        if (is_target(machine->gpus[i]) && !has_dropped(toolkit, machine->gpus[i]))
            kind = PROBLEM_toolkit_drops_some;
    }
    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        struct wg_buffer names = {0};
        check_driver(machine, toolkit, gpu->values[PROP_cuda_version]);
        if (is_target(gpu) && has_dropped(toolkit, gpu) && name_alike(gpu, &names))
            wg_machine_problem(
                machine, SOURCE_CUDA_TOOLKIT, kind,
                "the toolkit at %s is CUDA %d.%d, which cannot build for GPU%s %s "
                "(compute capability %d.%d); the last that can is %d.%d",
                toolkit->place, toolkit->version.major, toolkit->version.minor,
                strchr(wg_buffer_text(&names), ',') ? "s" : "", wg_buffer_text(&names),
                gpu->values[PROP_cc].version.major, gpu->values[PROP_cc].version.minor,
                wg_nvidia_last_toolkit(gpu).major, wg_nvidia_last_toolkit(gpu).minor);
        wg_buffer_release(&names);
    }
}

static enum wg_outcome observe(const struct wg_question *question, whichgpu_facts *facts)
{
    struct toolkit toolkit = {0};
    (void)question;
    if (!find_toolkit(&toolkit))
        return OUTCOME_ABSENT;
    wg_facts_note(facts, NOTE_PLAIN, "cuda toolkit", &toolkit, sizeof toolkit);
    return OUTCOME_ANSWERED;
}

static bool is_needed(const whichgpu_machine *machine)
{
    return machine->question.is_thorough && wg_machine_count_if(machine, is_target) > 0;
}

const struct wg_backend wg_cuda_toolkit_backend = {
    .title = "looking for the CUDA toolkit",
    .vendor = &wg_nvidia,
    .observe = observe,
    .cost = COST_FILES,
    .standing = STANDING_REMARK,
    .is_needed = is_needed,
    .examine = examine,
};
