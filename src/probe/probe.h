/* SPDX-License-Identifier: MIT */
/* Asking this machine: the steps that whichgpu_probe_run() goes through. */
#ifndef WG_PROBE_PROBE_H
#define WG_PROBE_PROBE_H

#include "backend/backend.h"
#include "worker/worker.h"

struct whichgpu_probe {
    struct wg_wants wants;
    char focus[128]; /* as the caller wrote it, and valid; or empty */
    unsigned flags;
    bool is_thorough;
    bool is_isolated;
    struct wg_patience patience;
    whichgpu_runner *runner;
    void *runner_data;
    struct wg_probing *open; /* kept from one refresh to the next */
};

/* A probe as whichgpu_probe_new() gives it, or a copy of one that shares no open driver with it. */
whichgpu_probe wg_probe_copy(const whichgpu_probe *probe_or_null);

/* ---- probing.c ---- */

/* One run of a probe: what each source has said, and the workers that ask them. */
struct wg_probing {
    struct wg_question question;
    struct wg_buffer environment; /* a log of the variables, as they were at the start */
    struct wg_buffer logs[SOURCE_COUNT];
    struct wg_property_set asked[SOURCE_COUNT];
    wg_sources stale; /* logs of the previous refresh, which serve until they are read again */
    wg_sources stuck;
    struct wg_culprits culprits[SOURCE_COUNT]; /* by worker, for its next question */
    int64_t began_at;                          /* seconds since 1970 */
    bool may_fork;
    struct wg_worker workers[SOURCE_COUNT]; /* by driver; the one at SOURCE_NONE reads the files */
};

struct wg_probing *wg_probing_new(whichgpu_error *error);
void wg_probing_free(struct wg_probing *probing);

/* Starts on the probe's question, anew or again. */
void wg_probing_begin(struct wg_probing *probing, const whichgpu_probe *probe, bool keeps_open);

/* Takes over a log in place of asking its source. Returns whether it differs from the last. */
bool wg_probing_supply(struct wg_probing *probing, enum wg_source source, struct wg_buffer *log);

/* Asks round by round until nothing more can be learnt. NULL if cancelled or out of memory. */
whichgpu_machine *wg_probing_ask(struct wg_probing *probing, const whichgpu_probe *probe,
                                 whichgpu_error *error);

/* The machine that follows from the logs as they are now. */
whichgpu_machine *wg_probing_conclude(const struct wg_probing *probing, whichgpu_error *error);

/* ---- plan.c ---- */

/* How many GPUs the tie-breaks would choose between. */
size_t wg_count_rivals(const whichgpu_machine *machine);

/* The sources to ask next. missing is told, by source, which properties each is asked for. */
wg_sources wg_plan(const struct wg_probing *probing, const whichgpu_machine *machine,
                   struct wg_property_set missing[SOURCE_COUNT]);

/* The question for one of them. */
void wg_plan_question(const struct wg_probing *probing, const whichgpu_machine *machine,
                      enum wg_source source, const struct wg_property_set *missing,
                      struct wg_question *question);

/* Whether the source is optional, and the question names neither its API nor a property of it. */
bool wg_plan_can_spare(const struct wg_question *question, enum wg_source source);

/* Whether a source's failure has left part of the question unanswered. */
bool wg_plan_misses(const whichgpu_machine *machine, enum wg_source source);

/* ---- task.c ---- */

/* One question to one driver, or to several sources of files in turn. */
struct whichgpu_task {
    struct wg_request {
        uint64_t format;
        int64_t timeout_ms;
        wg_sources sources;
        struct wg_question question;
    } request;
    whichgpu_facts answer;
    struct wg_entry cursor; /* at the last whole entry of the answer */
    wg_sources unanswered;
    wg_sources stuck;
    struct wg_worker *worker; /* NULL with a runner */
};

/* Runs the tasks, which are by worker and may be NULL, side by side. False if cancelled. */
bool wg_tasks_run(struct wg_probing *probing, const whichgpu_probe *probe,
                  whichgpu_task *const tasks[SOURCE_COUNT]);

wg_service wg_task_service;

#endif
