/* SPDX-License-Identifier: MIT */
/* One run of a probe. After each round of asking, the machine is made anew from the logs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "backend/cache/cache.h"
#include "backend/setting.h"
#include "core/join.h"
#include "derive/derive.h"
#include "probe/trial.h"
#include "util/error.h"
#include "util/text.h"

struct wg_probing *wg_probing_new(whichgpu_error *error)
{
    return wg_new(sizeof(struct wg_probing), error);
}

void wg_probing_free(struct wg_probing *probing)
{
    if (!probing)
        return;
    for (enum wg_source source = 0; source < SOURCE_COUNT; source++) {
        wg_worker_stop(&probing->workers[source]);
        wg_buffer_release(&probing->logs[source]);
    }
    wg_buffer_release(&probing->environment);
    free(probing);
}

static void put_question(struct wg_question *question, const whichgpu_probe *probe)
{
    memset(question, 0, sizeof *question);
    question->wants = probe->wants;
    question->flags = probe->flags;
    question->is_thorough = probe->is_thorough;
    question->is_isolated = probe->is_isolated || probe->runner;
    if (probe->focus[0] && wg_gpu_name_parse(probe->focus, &question->focus, NULL))
        wg_set_add(&question->wanted, wg_gpu_name_property(&question->focus));

    wg_set_add_all(&question->wanted, &probe->wants.always);
    wg_set_add_all(&question->wanted, &probe->wants.usually);
    wg_set_add_all(&question->wanted, &probe->wants.if_awake);
    wg_add_inputs(&question->wanted);
    question->tie_breaks = probe->wants.if_rivals;
    wg_add_inputs(&question->tie_breaks);
}

static struct wg_buffer read_environment(void)
{
    whichgpu_facts facts = {0};
    WG_EACH_BACKEND (source) {
        const char *names = wg_backend(source)->variables;
        for (struct wg_item item = {0}; names && wg_list_next(names, &item);) {
            char name[64];
            snprintf(name, sizeof name, "%.*s", (int)item.length, item.text);
            wg_facts_note_text(&facts, NOTE_PLAIN, name, getenv(name));
        }
    }
    return facts.log;
}

void wg_probing_begin(struct wg_probing *probing, const whichgpu_probe *probe, bool keeps_open)
{
    put_question(&probing->question, probe);
    probing->began_at = time(NULL);
    probing->question.keeps_open = keeps_open;
    wg_buffer_release(&probing->environment);
    probing->environment = read_environment();
    /* Checked before any thread of ours has started. */
    probing->may_fork = probe->is_isolated && wg_os_may_fork();

    /*
     * The files seldom change. So a refresh plans by what they said last time, and reads them again
     * while the drivers are at work.
     */
    probing->stale = probing->stuck = 0;
    memset(probing->culprits, 0, sizeof probing->culprits);
    WG_EACH_BACKEND (source) {
        probing->asked[source] = (struct wg_property_set){0};
        if (wg_backend(source)->cost == COST_EVERY_PROBE && probing->logs[source].size > 0)
            probing->stale |= SOURCE_BIT(source);
        else
            wg_buffer_release(&probing->logs[source]);
    }
}

bool wg_probing_supply(struct wg_probing *probing, enum wg_source source, struct wg_buffer *log)
{
    bool differs = !wg_buffer_equals(&probing->logs[source], log);
    wg_buffer_release(&probing->logs[source]);
    probing->logs[source] = *log;
    probing->stale &= ~SOURCE_BIT(source);
    wg_set_add_all(&probing->asked[source], &probing->question.wanted);
    return differs;
}

/* The logs merged, with nothing dropped or derived. */
static whichgpu_machine *merge(const struct wg_probing *probing, whichgpu_error *error)
{
    whichgpu_machine *machine = whichgpu_machine_new(error);
    if (!machine)
        return NULL;

    struct wg_buffer log = {0};
    for (enum wg_source source = 0; source <= SOURCE_COUNT; source++) {
        const struct wg_buffer *part =
            source < SOURCE_COUNT ? &probing->logs[source] : &probing->environment;
        wg_buffer_append(&log, part->bytes, part->size);
        log.failed |= part->failed;
    }
    machine->question = probing->question;
    wg_merge(machine, &log, false);
    wg_buffer_release(&log);
    return machine;
}

static whichgpu_machine *unless_failed(whichgpu_machine *machine, whichgpu_error *error)
{
    if (!machine->arena.failed)
        return machine;
    whichgpu_machine_free(machine);
    wg_fail_memory(error);
    return NULL;
}

#define CALL_EACH_BACKEND(step, machine)       \
    WG_EACH_BACKEND (source) {                 \
        if (wg_backend(source)->step)          \
            wg_backend(source)->step(machine); \
    }

static whichgpu_machine *assemble(const struct wg_probing *probing, whichgpu_error *error)
{
    whichgpu_machine *machine = merge(probing, error);
    if (!machine)
        return NULL;

    CALL_EACH_BACKEND(reconcile, machine)
    wg_derive_numbers(machine);
    CALL_EACH_BACKEND(derive, machine)
    wg_derive(machine, 0);

    machine->asked = probing->question.wanted;
    if (wg_count_rivals(machine) > 1)
        wg_set_add_all(&machine->asked, &probing->question.tie_breaks);
    return unless_failed(machine, error);
}

/* A fault is a failure when it has left part of the question open. */
static void grade_problems(const whichgpu_machine *machine)
{
    for (struct wg_problem *entry = machine->problems; entry; entry = entry->next) {
        bool has_failed =
            entry->weight == WEIGHT_LAPSE ||
            (entry->weight == WEIGHT_FAULT && machine->outcomes[entry->source] == OUTCOME_FAILED);
        if (has_failed && wg_plan_misses(machine, entry->source))
            entry->problem.severity = WHICHGPU_FAILURE;
    }
}

/* A verdict that was not asked for may rest on half of its evidence. */
static void drop_the_unasked(whichgpu_machine *machine)
{
    for (size_t i = 0; i < machine->count; i++) {
        whichgpu_gpu *gpu = machine->gpus[i];
        gpu->is_dropped = !wg_gpu_is_in_focus(gpu);
        for (enum wg_property_id id = 0; id < PROP_COUNT; id++) {
            if (gpu->sources[id] == SOURCE_DERIVED && !wg_property_is(id, TRAIT_FIXED) &&
                !wg_set_has(&machine->asked, id))
                wg_gpu_forget(gpu, id);
        }
    }
    wg_machine_sweep(machine);
}

static whichgpu_machine *finish(whichgpu_machine *machine, whichgpu_error *error)
{
    CALL_EACH_BACKEND(diagnose, machine)
    grade_problems(machine);
    if (machine->question.is_thorough) {
        CALL_EACH_BACKEND(examine, machine)
        wg_examine_health(machine);
        struct wg_problem_kind no_gpu =
            wg_setting_advise(wg_machine_setting(machine), PROBLEM_no_gpu);
        if (machine->count == 0 && !wg_machine_worst(machine, WHICHGPU_FAULT))
            wg_machine_problem(machine, SOURCE_SYSTEM, &no_gpu,
                               "neither the PCI bus nor any driver shows a GPU");
    }
    drop_the_unasked(machine);
    return unless_failed(machine, error);
}

whichgpu_machine *wg_probing_conclude(const struct wg_probing *probing, whichgpu_error *error)
{
    whichgpu_machine *machine = assemble(probing, error);
    return machine ? finish(machine, error) : NULL;
}

/* Splits an answer at each ENTRY_END into the sources' logs, which replace their earlier ones. */
static void keep_answer(struct wg_probing *probing, const whichgpu_task *task, bool has_tie_breaks)
{
    const struct wg_buffer *answer = &task->answer.log;
    size_t start = 0;
    for (struct wg_entry entry = {0}; wg_facts_next(answer, &entry);) {
        if (entry.kind != ENTRY_END)
            continue;
        struct wg_buffer log = {0};
        wg_buffer_append(&log, answer->bytes + start, entry.next - start);
        start = entry.next;
        wg_probing_supply(probing, entry.source, &log);
        probing->asked[entry.source] = task->request.question.wanted;
        if (has_tie_breaks)
            wg_set_add_all(&probing->asked[entry.source], &task->request.question.tie_breaks);
    }
    probing->stuck |= task->stuck;
}

/*
 * A crash on one GPU also ends the threads that are reading the others. So the source is asked
 * again one GPU after the other, which shows the culprit, and then with that one last. Returns
 * whether it is to be asked again.
 */
static bool plan_around_crash(struct wg_probing *probing, size_t source, const whichgpu_task *task)
{
    if (!task->worker || task->worker->ending != ENDED_CRASHED)
        return false;
    probing->question.is_serial = true;
    return !task->request.question.is_serial ||
           wg_observe_find_culprit(&task->answer.log, &probing->culprits[source]);
}

static bool ask_sources(struct wg_probing *probing, const whichgpu_probe *probe,
                        const whichgpu_machine *machine, wg_sources sources,
                        const struct wg_property_set missing[SOURCE_COUNT], whichgpu_error *error)
{
    whichgpu_task *tasks[SOURCE_COUNT] = {0};
    bool is_well = true;
    WG_EACH_BACKEND (source) {
        whichgpu_task **task =
            &tasks[wg_backend(source)->cost == COST_DRIVER ? source : SOURCE_NONE];
        if (!(sources & SOURCE_BIT(source)) || !is_well)
            continue;
        if (!*task && (*task = wg_new(sizeof **task, error)))
            memcpy(&(*task)->request.question, &probing->question, sizeof probing->question);
        is_well = *task != NULL;
        if (is_well) {
            (*task)->request.sources |= SOURCE_BIT(source);
            (*task)->request.question.culprits = probing->culprits[task - tasks];
            wg_plan_question(probing, machine, source, &missing[source],
                             &(*task)->request.question);
        }
    }

    is_well = is_well && (wg_tasks_run(probing, probe, tasks) ||
                          wg_fail(error, WHICHGPU_CANCELLED, "the probe was cancelled"));
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (!tasks[i])
            continue;
        is_well = is_well && (!tasks[i]->answer.log.failed || wg_fail_memory(error));
        if (is_well && (machine->count == 1 || !plan_around_crash(probing, i, tasks[i])))
            keep_answer(probing, tasks[i], wg_count_rivals(machine) != 1);
        wg_facts_release(&tasks[i]->answer);
        free(tasks[i]);
    }
    return is_well;
}

static void store_cache(const struct wg_probing *probing, const struct wg_patience *patience)
{
    /* Merged anew, since a question about one GPU has dropped what is cached of the others. */
    whichgpu_machine *merged = merge(probing, NULL);
    if (merged && !merged->arena.failed)
        wg_cache_store(merged, patience);
    whichgpu_machine_free(merged);
}

whichgpu_machine *wg_probing_ask(struct wg_probing *probing, const whichgpu_probe *probe,
                                 whichgpu_error *error)
{
    whichgpu_machine *machine;
    while ((machine = assemble(probing, error))) {
        struct wg_property_set missing[SOURCE_COUNT];
        wg_sources sources = wg_plan(probing, machine, missing);
        if (!sources)
            break;
        bool is_asked = ask_sources(probing, probe, machine, sources, missing, error);
        whichgpu_machine_free(machine);
        if (!is_asked)
            return NULL;
    }
    if (!machine)
        return NULL;

    if (wg_cache_may_store(machine))
        store_cache(probing, &probe->patience);
    if (wg_probing_try(probing, probe, machine)) {
        whichgpu_machine_free(machine);
        if (!(machine = assemble(probing, error)))
            return NULL;
    }
    /* A driver stays open only while it is needed and well. */
    WG_EACH_BACKEND (source) {
        if (machine->outcomes[source] != OUTCOME_ANSWERED)
            wg_worker_stop(&probing->workers[source]);
    }
    return finish(machine, error);
}
