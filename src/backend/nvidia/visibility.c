/* SPDX-License-Identifier: MIT */
/* Which NVIDIA GPUs a CUDA program started here would see, and under which ordinals. */
#include <stdlib.h>

#include "backend/nvidia/mask.h"
#include "backend/nvidia/nvidia.h"

/* The first driver that shows a process more than one slice, or whole GPUs beside a slice. */
enum {
    DRIVER_WITH_MANY_SLICES = 570
};

/* Whether it is one of the cards that CUDA numbers. */
static bool is_numbered(const whichgpu_gpu *gpu)
{
    const whichgpu_value driver = gpu->values[PROP_driver];
    return wg_gpu_is_nvidia(gpu) && (!wg_is_known(driver) || wg_is_text(driver, "nvidia"));
}

/* Slices and unreachable cards change CUDA's numbering in ways that only CUDA can tell. */
static bool is_irregular(const whichgpu_gpu *gpu)
{
    if (!is_numbered(gpu) || wg_is_true(gpu->values[PROP_asleep]))
        return false;
    return wg_gpu_is_slice(gpu) || wg_gpu_obstacle(gpu) || !wg_gpu_knows(gpu, PROP_lost);
}

static bool is_regular(const whichgpu_machine *machine)
{
    return !wg_nvidia_may_list_others(machine) && wg_machine_count_if(machine, is_irregular) == 0;
}

/* Numbers that were cached while CUDA had another set of GPUs leave gaps or collide. */
static bool has_whole_order(const whichgpu_machine *machine)
{
    bool is_taken[WG_MOST_GPUS] = {false};
    int64_t count = (int64_t)wg_machine_count_if(machine, is_numbered);

    for (size_t i = 0; i < machine->count; i++) {
        int64_t id = wg_gpu_integer(machine->gpus[i], PROP_cuda_id, count);
        if (!is_numbered(machine->gpus[i]))
            continue;
        if (id >= count || id >= WG_MOST_GPUS || is_taken[id])
            return false;
        is_taken[id] = true;
    }
    return true;
}

static bool lacks_pci(const whichgpu_gpu *gpu)
{
    return is_numbered(gpu) && !wg_gpu_knows(gpu, PROP_pci);
}

static bool lacks_uuid(const whichgpu_gpu *gpu)
{
    return is_numbered(gpu) && !wg_gpu_knows(gpu, PROP_uuid) && !wg_gpu_obstacle(gpu);
}

static int64_t place_on_bus(const whichgpu_gpu *gpu)
{
    const whichgpu_machine *machine = gpu->machine;
    int64_t place = 0;
    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *other = machine->gpus[i];
        place += other != gpu && is_numbered(other) &&
                 wg_pci_compare(wg_gpu_text(other, PROP_pci), wg_gpu_text(gpu, PROP_pci)) < 0;
    }
    return place;
}

int wg_nvidia_number_by_bus(const whichgpu_gpu *gpu)
{
    const whichgpu_machine *machine = gpu->machine;
    /* Reports may hold many hosts' cards, or only some of one host's. */
    if (gpu->is_saved)
        return -1;
    if (wg_machine_count_if(machine, is_numbered) == 1 && is_numbered(gpu))
        return 0;
    for (size_t i = 0; i < machine->count; i++) {
        const whichgpu_gpu *other = machine->gpus[i];
        if (!is_numbered(other) || wg_gpu_is_slice(other))
            continue;
        /* MIG renumbers all cards. A card that CUDA may skip renumbers those after it. */
        if (lacks_pci(other) || wg_is_true(other->values[PROP_mig]) ||
            (wg_gpu_obstacle(other) && wg_gpu_knows(gpu, PROP_pci) &&
             wg_pci_compare(wg_gpu_text(other, PROP_pci), wg_gpu_text(gpu, PROP_pci)) < 0))
            return -1;
    }
    return is_numbered(gpu) ? (int)place_on_bus(gpu) : -1;
}

/* Gives each GPU its cuda_id where that is certain, and returns whether it is. */
static bool settle_order(whichgpu_machine *machine, enum wg_cuda_order order)
{
    enum wg_outcome cuda = machine->outcomes[SOURCE_CUDA];
    bool was_told = cuda == OUTCOME_ANSWERED && machine->question.is_isolated;
    bool must_infer = !was_told && cuda != OUTCOME_FAILED && is_regular(machine);
    bool keeps_cached = must_infer && has_whole_order(machine);
    bool is_by_bus = wg_machine_count_if(machine, is_numbered) == 1 ||
                     (order == ORDER_PCI_BUS_ID && wg_machine_count_if(machine, lacks_pci) == 0);
    bool derives = must_infer && !keeps_cached && is_by_bus && order != ORDER_INVALID;

    for (size_t i = 0; i < machine->count; i++) {
        whichgpu_gpu *gpu = machine->gpus[i];
        if (!keeps_cached && wg_set_has(&gpu->cached, PROP_cuda_id))
            wg_gpu_forget(gpu, PROP_cuda_id);
        if (derives && is_numbered(gpu))
            wg_gpu_derive(gpu, PROP_cuda_id, wg_integer(place_on_bus(gpu)));
    }
    return was_told || keeps_cached || derives;
}

static void set_the_rest(whichgpu_machine *machine, bool is_visible)
{
    for (size_t i = 0; i < machine->count; i++) {
        whichgpu_gpu *gpu = machine->gpus[i];
        const whichgpu_gpu *parent = wg_gpu_parent(gpu);
        if (wg_gpu_is_nvidia(gpu) && !wg_gpu_knows(gpu, PROP_visible))
            wg_gpu_derive(
                gpu, PROP_visible,
                wg_boolean(is_visible || (parent && wg_is_true(parent->values[PROP_visible]))));
    }
}

static bool was_chosen(whichgpu_gpu *const *chosen, size_t count, const whichgpu_gpu *gpu)
{
    while (count > 0 && chosen[count - 1] != gpu)
        count--;
    return count > 0;
}

/* CUDA ignores whatever follows a number, so "0-3" and "0 1" are both just 0. */
static void check_spelling(whichgpu_machine *machine, const struct wg_mask_entry *entry, int shown)
{
    struct wg_item item = wg_item_trim(entry->item);
    size_t sign = item.text[0] == '+' || item.text[0] == '-';
    if (entry->is_number && sign + strspn(item.text + sign, "0123456789") < item.length)
        WG_FINDING(machine, mask_misread,
                   "CUDA_VISIBLE_DEVICES has '%.*s', which CUDA reads as just %u", shown,
                   entry->item.text, (unsigned)entry->number);
}

static bool is_passed_over(const whichgpu_gpu *gpu)
{
    return wg_gpu_is_nvidia(gpu) && !wg_gpu_is_sought(gpu);
}

/* Fills in the GPUs that the mask selects, in order, and returns how many. */
static size_t resolve(whichgpu_machine *machine, const char *mask, whichgpu_gpu **chosen)
{
    size_t count = 0;
    bool is_numeric = false;
    /* A pick for HIP may have a mask that is meant for HIP, and so names no GPU here. */
    bool is_for_others = wg_machine_count_if(machine, is_passed_over) > 0;

    for (struct wg_mask_entry entry = {0}; wg_mask_next(mask, &entry);) {
        if (count == 0)
            is_numeric = entry.is_number;
        bool is_mixed = is_numeric ? entry.is_uuid : entry.is_number;
        whichgpu_gpu *gpu = is_mixed ? NULL : wg_mask_find(machine, &entry);
        int shown = entry.item.length < 64 ? (int)entry.item.length : 64;

        if (gpu && was_chosen(chosen, count, gpu)) {
            WG_FINDING(machine, mask_duplicate,
                       "CUDA_VISIBLE_DEVICES repeats '%.*s', so CUDA shows no GPU at all", shown,
                       entry.item.text);
            return 0;
        }
        if (gpu) {
            check_spelling(machine, &entry, shown);
            chosen[count++] = gpu;
            continue;
        }
        if (is_for_others)
            break;
        if (!*mask)
            WG_FINDING(machine, mask_empty,
                       "CUDA_VISIBLE_DEVICES is set but empty, which hides every GPU");
        else if (*entry.item.text)
            wg_machine_problem(
                machine, SOURCE_NVIDIA_MODULE, count ? PROBLEM_mask_cut_short : PROBLEM_mask_empty,
                "CUDA_VISIBLE_DEVICES ends at '%.*s', which %s, so CUDA shows %zu GPU%s", shown,
                entry.item.text, is_mixed ? "mixes numbers and UUIDs" : "names no single GPU",
                count, count == 1 ? "" : "s");
        break;
    }
    return count;
}

static void give_ordinals(whichgpu_gpu *const *chosen, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const whichgpu_gpu *parent = wg_gpu_parent(chosen[i]);
        const char *driver = parent ? wg_gpu_text(parent, PROP_driver_version) : NULL;
        if (driver && strtol(driver, NULL, 10) < DRIVER_WITH_MANY_SLICES) {
            wg_gpu_derive(chosen[i], PROP_cuda_index, wg_integer(0));
            return;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!wg_is_true(chosen[i]->values[PROP_mig]))
            wg_gpu_derive(chosen[i], PROP_cuda_index, wg_integer((int64_t)i));
    }
}

static void apply_mask(whichgpu_machine *machine, const char *mask)
{
    whichgpu_gpu **chosen =
        wg_arena_alloc(&machine->arena, machine->count * sizeof(whichgpu_gpu *));
    if (!chosen)
        return;

    size_t count = resolve(machine, mask, chosen);
    for (size_t i = 0; i < count; i++)
        wg_gpu_derive(chosen[i], PROP_visible, wg_boolean(true));
    if (machine->outcomes[SOURCE_CUDA] != OUTCOME_FAILED)
        give_ordinals(chosen, count);
    set_the_rest(machine, false);
}

static bool can_resolve(const whichgpu_machine *machine, const char *mask, bool has_order)
{
    struct wg_mask_entry first = {0};
    wg_mask_next(mask, &first);
    if (first.is_number)
        return has_order || first.number >= WG_MOST_GPUS;
    bool is_uuid = wg_uuid_digits(mask) != mask;
    return !is_uuid || (wg_machine_count_if(machine, lacks_uuid) == 0 &&
                        (!wg_nvidia_may_list_others(machine) ||
                         machine->outcomes[SOURCE_CUDA] != OUTCOME_NOT_ASKED));
}

/*
 * Whether the mask has the number of every GPU, as under a scheduler that hides the rest. All are
 * then visible, in whatever order CUDA counts them.
 */
static bool names_them_all(const whichgpu_machine *machine, const char *mask)
{
    size_t count = wg_machine_count_if(machine, is_numbered);
    uint64_t named = 0;
    if (count >= 64 || !is_regular(machine))
        return false;

    for (struct wg_mask_entry entry = {0}; wg_mask_next(mask, &entry);) {
        if (!entry.is_number || entry.number >= count || (named >> entry.number & 1))
            return false;
        named |= UINT64_C(1) << entry.number;
    }
    return named + 1 == UINT64_C(1) << count;
}

/* CUDA in this process has applied the mask itself, perhaps an earlier one than today's. */
static void follow_own_cuda(whichgpu_machine *machine, const char *mask)
{
    for (size_t i = 0; i < machine->count; i++) {
        whichgpu_gpu *gpu = machine->gpus[i];
        int64_t ordinal = wg_gpu_integer(gpu, PROP_cuda_index, -1);
        if (ordinal < 0)
            continue;
        wg_gpu_derive(gpu, PROP_visible, wg_boolean(true));

        struct wg_mask_entry entry = {0};
        for (int64_t skipped = 0; mask && skipped <= ordinal; skipped++)
            entry.is_number = wg_mask_next(mask, &entry) && entry.is_number;
        if (!wg_gpu_knows(gpu, PROP_cuda_id) && (!mask || entry.is_number))
            wg_gpu_derive(gpu, PROP_cuda_id, wg_integer(mask ? entry.number : ordinal));
    }
    set_the_rest(machine, false);
}

static void note_what_cuda_lacks(whichgpu_machine *machine, bool saw_all)
{
    enum wg_outcome cuda = machine->outcomes[SOURCE_CUDA];
    if (cuda == OUTCOME_NOT_ASKED || (cuda == OUTCOME_ANSWERED && !saw_all))
        return;
    for (size_t i = 0; i < machine->count; i++) {
        whichgpu_gpu *gpu = machine->gpus[i];
        /* CUDA may show only one slice at a time. */
        if (!wg_gpu_knows(gpu, PROP_cuda_works) &&
            !(cuda == OUTCOME_ANSWERED && wg_gpu_is_slice(gpu)))
            wg_gpu_derive(gpu, PROP_cuda_works, wg_boolean(false));
    }
}

void wg_nvidia_apply_mask(whichgpu_machine *machine)
{
    const char *mask = wg_machine_note(machine, "CUDA_VISIBLE_DEVICES");
    const char *order_text = wg_machine_note(machine, "CUDA_DEVICE_ORDER");
    enum wg_cuda_order order = wg_cuda_order_parse(order_text);
    if (wg_machine_count_if(machine, wg_gpu_is_nvidia) == 0)
        return;

    bool has_order = settle_order(machine, order);
    note_what_cuda_lacks(machine, machine->question.is_isolated);

    if (order == ORDER_INVALID) {
        WG_FINDING(machine, order_invalid,
                   "CUDA_DEVICE_ORDER is '%.64s', so CUDA shows no GPU at all", order_text);
        set_the_rest(machine, false);
    } else if (machine->outcomes[SOURCE_CUDA] == OUTCOME_ANSWERED &&
               !machine->question.is_isolated) {
        follow_own_cuda(machine, mask);
    } else if (!mask) {
        set_the_rest(machine, true);
        for (size_t i = 0; i < machine->count; i++)
            wg_gpu_derive(machine->gpus[i], PROP_cuda_index,
                          machine->gpus[i]->values[PROP_cuda_id]);
    } else if (can_resolve(machine, mask, has_order)) {
        apply_mask(machine, mask);
    } else if (names_them_all(machine, mask)) {
        set_the_rest(machine, true);
    }
}
