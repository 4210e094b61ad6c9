/* SPDX-License-Identifier: MIT */
#include "backend/nvidia/mask.h"

#include <stdlib.h>
#include <string.h>

#include "core/identity.h"
#include "util/text.h"

bool wg_mask_next(const char *mask, struct wg_mask_entry *entry)
{
    if (!wg_list_next(mask, &entry->item))
        return false;

    /* Spaces and a sign may come first and anything after, and the number wraps at 32 bits. */
    char *end = NULL;
    entry->number = (uint32_t)strtoull(entry->item.text, &end, 10);
    entry->is_number = end != entry->item.text;
    /* The driver takes either prefix for either kind, but only in capitals. */
    entry->is_uuid =
        strncmp(entry->item.text, "GPU-", 4) == 0 || strncmp(entry->item.text, "MIG-", 4) == 0;
    return true;
}

/* Dashes and case do not matter, nor does what follows a whole UUID. */
static bool starts_uuid(const char *text, size_t length, const char *uuid)
{
    const char *digits = wg_uuid_digits(uuid);
    bool has_digit = false;

    for (size_t i = 0; i < length && *digits; i++) {
        if (text[i] == '-')
            continue;
        digits += strspn(digits, "-");
        if (wg_lower(text[i]) != wg_lower(*digits++))
            return false;
        has_digit = true;
    }
    return has_digit;
}

/* The form of drivers 450 and 460: PARENT/GPU_INSTANCE/COMPUTE_INSTANCE. */
static bool is_old_slice_name(const char *text, size_t length, const whichgpu_gpu *gpu)
{
    const char *parent = wg_gpu_text(gpu, PROP_parent);
    const char *slash = memchr(text, '/', length);
    char *end = NULL;

    return parent && slash && starts_uuid(text, (size_t)(slash - text), parent) &&
           strtol(slash + 1, &end, 10) == wg_gpu_integer(gpu, PROP_mig_gpu_instance, -1) &&
           *end == '/' &&
           strtol(end + 1, NULL, 10) == wg_gpu_integer(gpu, PROP_mig_compute_instance, -1);
}

static bool names(const struct wg_mask_entry *entry, const whichgpu_gpu *gpu)
{
    const char *uuid = wg_gpu_text(gpu, PROP_uuid);
    if (entry->is_number)
        return wg_gpu_integer(gpu, PROP_cuda_id, -1) == entry->number;
    if (strncmp(entry->item.text, "MIG-GPU-", 8) == 0)
        return is_old_slice_name(entry->item.text + 8, entry->item.length - 8, gpu);
    return entry->is_uuid && uuid &&
           starts_uuid(entry->item.text + 4, entry->item.length - 4, uuid);
}

whichgpu_gpu *wg_mask_find(const whichgpu_machine *machine, const struct wg_mask_entry *entry)
{
    whichgpu_gpu *found = NULL;
    for (size_t i = 0; i < machine->count; i++) {
        if (!wg_gpu_is_nvidia(machine->gpus[i]) || !names(entry, machine->gpus[i]))
            continue;
        if (found)
            return NULL;
        found = machine->gpus[i];
    }
    return found;
}
