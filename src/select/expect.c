/* SPDX-License-Identifier: MIT */
/* A node's health check: whether it has as many sound GPUs as it should. */
#include <string.h>

#include <whichgpu/doctor.h>

#include "derive/derive.h"
#include "select/selection.h"
#include "util/error.h"
#include "util/text.h"

enum {
    LONGEST_LIST = 1500
};

/* What the environment hides, and what jobs are using, is none the worse for it. */
static bool falls_short(const whichgpu_selection *selection, const whichgpu_gpu *gpu,
                        struct wg_buffer *reason)
{
    const char *sickness = wg_gpu_text(gpu, PROP_health_reason);
    const char *obstacle = wg_gpu_why_unusable(gpu);
    /* A snapshot keeps its host's verdict, but not all the evidence for it. */
    if (!obstacle && wg_is_false(gpu->values[PROP_usable]))
        obstacle = wg_gpu_knows(gpu, PROP_state) ? wg_gpu_text(gpu, PROP_state) : "not usable";
    if (wg_gpu_is_sick(gpu))
        wg_buffer_printf(reason, "%s", sickness ? sickness : wg_gpu_text(gpu, PROP_health));
    else if (obstacle && !wg_is_true(gpu->values[PROP_mig]) && !wg_gpu_knows(gpu, PROP_partitions))
        wg_buffer_printf(reason, "%s", obstacle);
    else if (!wg_gpu_knows(gpu, PROP_usable))
        wg_buffer_printf(reason, "no driver answered for it");
    return reason->size > 0 || wg_selection_excludes(selection, gpu, reason);
}

static bool is_on(const whichgpu_gpu *gpu, const char *host)
{
    const char *own = wg_gpu_text(gpu, PROP_host);
    return !host || (own && strcmp(own, host) == 0);
}

/* Nobody has counted the GPUs of a host that gave no answer, and that is a fault already. */
static bool gave_no_answer(const struct wg_host *host)
{
    const struct wg_problem *entry = host->problems;
    while (entry && entry->problem.severity != WHICHGPU_FAILURE)
        entry = entry->next_of_host;
    return entry && host->end == 0;
}

/* A host without a name is the whole machine. The numbers are wg_number_hosts()'s. */
static void expect_of(whichgpu_machine *machine, const struct wg_host *host, const size_t *numbers,
                      const whichgpu_selection *selection, size_t count)
{
    struct wg_buffer others = {0};
    size_t found = 0;
    for (size_t i = host->first; i < host->end; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        if (!is_on(gpu, host->name) || (numbers && numbers[i] == WG_SEEN_LATER))
            continue;
        const whichgpu_gpu *parent = wg_gpu_parent(gpu);
        struct wg_buffer reason = {0};
        /* A board counts once however it is split, unless the selection is for its slices. */
        if (parent && !wg_selection_excludes(selection, parent, NULL))
            continue;
        if (!falls_short(selection, gpu, &reason))
            found++;
        else if (others.size < LONGEST_LIST)
            wg_buffer_printf(&others, ". GPU %d: %s", wg_gpu_number(gpu), wg_buffer_text(&reason));
        wg_buffer_release(&reason);
    }

    struct wg_buffer cause = {0};
    wg_buffer_printf(&cause, "%zu healthy GPU%s expected, but %zu %s found%s", count,
                     count == 1 ? " was" : "s were", found, found == 1 ? "was" : "were",
                     wg_buffer_text(&others));
    whichgpu_problem problem = wg_problem_of(PROBLEM_too_few_gpus, wg_buffer_text(&cause));
    if (found < count)
        whichgpu_machine_add_host_problem(machine, host->name, &problem, NULL);
    machine->arena.failed |= others.failed || cause.failed;
    wg_buffer_release(&others);
    wg_buffer_release(&cause);
}

/* A node runs CUDA programs whatever toolkit it has, and whoever may open its other cards. */
static void excuse_the_rest(whichgpu_machine *machine, const whichgpu_selection *selection)
{
    for (struct wg_problem *entry = machine->problems; entry; entry = entry->next) {
        const char *name = entry->problem.name;
        if (wg_text_starts(name, "toolkit_") ||
            (strcmp(name, "device_closed") == 0 && !selection->has_own_apis))
            entry->problem.severity = WHICHGPU_NOTE;
    }
}

bool whichgpu_machine_expect(whichgpu_machine *machine, const whichgpu_selection *selection,
                             size_t count, whichgpu_error *error)
{
    const size_t *numbers = wg_number_hosts(machine, &machine->arena);
    if (count > 0)
        excuse_the_rest(machine, selection);
    for (size_t i = 0; i < machine->hosts.count; i++) {
        const struct wg_host *host = machine->hosts.items[i];
        if (!gave_no_answer(host))
            expect_of(machine, host, numbers, selection, count);
    }
    if (machine->hosts.count == 0)
        expect_of(machine, &(struct wg_host){.end = machine->count}, numbers, selection, count);
    return !machine->arena.failed || wg_fail_memory(error);
}
