/* SPDX-License-Identifier: MIT */
/* What keeps this user from the GPUs of the kernel's own drivers. */
#include <stdio.h>

#include "backend/kernel.h"

#include "backend/problems.def"

void wg_note_closed_file(whichgpu_facts *facts, const char *name, const char *path)
{
    struct wg_closed_file file = {.exists = wg_sysfs_exists(path)};
    snprintf(file.path, sizeof file.path, "%s", path);
    wg_facts_note(facts, NOTE_PLAIN, name, &file, sizeof file);
}

/*
 * Users of a server or container are often given one vendor's cards and no other GPU on purpose. So
 * beside another card that works, the files are a fault only if they exist and belong to a card.
 */
void wg_report_closed_files(whichgpu_machine *machine, enum wg_source source,
                            const struct wg_vendor *vendor, bool exist, const char *files)
{
    bool has_card = false;
    bool has_other_gpu = false;
    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        bool is_card = !wg_is_true(gpu->values[PROP_integrated]);
        if (wg_vendor_of(gpu) == vendor)
            has_card |= is_card;
        else
            has_other_gpu |=
                is_card && !wg_gpu_obstacle(gpu) && !wg_is_true(gpu->values[PROP_software]);
    }
    const struct wg_problem_kind *kind = exist ? PROBLEM_device_closed : PROBLEM_device_missing;
    if (has_other_gpu && !(has_card && exist))
        kind = PROBLEM_device_withheld;
    wg_machine_problem(machine, source, kind,
                       exist ? "this user may not open %s" : "there is no %s", files);
}

static bool is_pick(const whichgpu_machine *machine)
{
    return (machine->question.wants.apis & ~SOURCE_BIT(SOURCE_NONE)) != 0;
}

/* A scheduler closes the nodes of other jobs' GPUs, so having only some is no fault. */
static void check_render_nodes(whichgpu_machine *machine, enum wg_source source)
{
    const struct wg_vendor *vendor = wg_backend(source)->vendor;
    struct wg_buffer paths = {0};
    bool exist = false;
    bool has_open_one = false;

    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        const char *address = wg_gpu_text(gpu, PROP_pci);
        if (wg_vendor_of(gpu) != vendor || !address ||
            !(machine->question.is_thorough || wg_gpu_is_sought(gpu)))
            continue;
        has_open_one |= wg_is_false(gpu->values[PROP_denied]);
        const struct wg_closed_file *file = wg_machine_note(machine, address);
        if (file && wg_gpu_is_seen_by(gpu, SOURCE_SYSFS)) {
            wg_buffer_printf(&paths, "%s%s", paths.size ? " or " : "", file->path);
            exist |= file->exists;
        }
    }
    if (paths.size > 0 && !has_open_one)
        wg_report_closed_files(machine, source, vendor, exist, paths.bytes);
    wg_buffer_release(&paths);
}

static bool is_within_reach(const whichgpu_gpu *gpu)
{
    return wg_gpu_is_sought(gpu) && !wg_gpu_obstacle(gpu) &&
           !wg_is_false(gpu->values[PROP_visible]) && !wg_is_true(gpu->values[PROP_software]);
}

static bool is_card_within_reach(const whichgpu_gpu *gpu)
{
    return is_within_reach(gpu) && !wg_gpu_is_integrated(gpu);
}

/* Whether a GPU of this vendor could be picked, and its mask would count. */
static bool is_pick_within_mask(const whichgpu_machine *machine, const struct wg_vendor *vendor)
{
    WG_EACH_BACKEND (source) {
        const struct wg_api *api = wg_backend(source)->api;
        if ((machine->question.wants.apis & SOURCE_BIT(source)) && api &&
            (api->spans_vendors || api == vendor->mask))
            return true;
    }
    return false;
}

/*
 * A hidden or driverless card is reported only if no other can be used. Otherwise it is most likely
 * meant to be so.
 */
static void check_reach(whichgpu_machine *machine, enum wg_source source)
{
    const struct wg_vendor *vendor = wg_backend(source)->vendor;
    const whichgpu_gpu *hidden = NULL;
    bool has_visible_one = false;
    bool is_doctor = machine->question.is_thorough;
    if ((!is_doctor && !is_pick_within_mask(machine, vendor)) ||
        wg_machine_count_if(machine, is_doctor ? is_card_within_reach : is_within_reach) > 0)
        return;

    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        if (wg_vendor_of(gpu) != vendor)
            continue;
        if (wg_is_text(gpu->values[PROP_driver], "none"))
            wg_machine_problem(machine, source, PROBLEM_no_kernel_driver,
                               "no kernel driver is bound to GPU %d", wg_gpu_number(gpu));
        else if (!wg_gpu_obstacle(gpu) && wg_is_false(gpu->values[PROP_visible]))
            hidden = gpu;
        else
            has_visible_one |= !wg_gpu_obstacle(gpu);
    }
    if (hidden && !has_visible_one)
        wg_machine_problem(machine, source, PROBLEM_all_hidden, "every %s GPU is %s", vendor->name,
                           vendor->mask->hides(hidden));
}

void wg_diagnose_access(whichgpu_machine *machine, enum wg_source source)
{
    if (is_pick(machine) || machine->question.is_thorough) {
        check_render_nodes(machine, source);
        check_reach(machine, source);
    }
}
