/* SPDX-License-Identifier: MIT */
/* Joins the ledger's tickets with the drivers' processes. */
#include "reserve/listing.h"

#include <stdlib.h>

#include "derive/derive.h"
#include "reserve/reservation.h"
#include "util/array.h"
#include "util/error.h"
#include "util/gist.h"
#include "util/text.h"

struct entry {
    whichgpu_job job;
    const struct wg_job *source; /* NULL for a process or a stray */
    int64_t held_by_then;        /* for a waiter: by its user, when its turn comes */
    size_t own_ahead;            /* how many of its user's start before it */
    size_t position;
};

struct whichgpu_queue {
    struct wg_arena arena;
    struct wg_ledger ledger;
    whichgpu_machine *machine;
    uint64_t *keys;           /* of its GPUs */
    struct wg_buffer entries; /* of struct entry */
};

static size_t count_entries(const whichgpu_queue *queue)
{
    return queue->entries.size / sizeof(struct entry);
}

static struct entry *entry_at(const whichgpu_queue *queue, size_t position)
{
    return (struct entry *)(void *)queue->entries.bytes + position;
}

static void add_entry(whichgpu_queue *queue, const whichgpu_job *job, const struct wg_job *source)
{
    struct entry entry = {.job = *job, .source = source, .position = count_entries(queue)};
    wg_buffer_append(&queue->entries, &entry, sizeof entry);
}

/* ---- Tickets ---- */

static whichgpu_job_state state_of(const struct wg_job *job)
{
    if (!wg_ticket_holds(job->ticket))
        return job->is_queued ? WHICHGPU_JOB_WAITING : WHICHGPU_JOB_STOPPED;
    if (job->ticket->flags & TICKET_DRAINS)
        return WHICHGPU_JOB_DRAINING;
    return job->ticket->flags & TICKET_IS_HOLD ? WHICHGPU_JOB_HOLD : WHICHGPU_JOB_RUNNING;
}

static void add_ticket(whichgpu_queue *queue, const struct wg_job *source, struct wg_names *names)
{
    const struct wg_ticket *ticket = source->ticket;
    whichgpu_process process = wg_ticket_process(ticket, names);
    char id[WG_ID_SIZE];
    const whichgpu_gpu **gpus =
        wg_arena_alloc(&queue->arena, queue->machine->count * sizeof(whichgpu_gpu *));
    whichgpu_job job = {.state = state_of(source),
                        .id = wg_arena_text(&queue->arena, wg_write_id(ticket, id)),
                        .user = process.user,
                        .command = *wg_ticket_label(ticket) ? wg_ticket_label(ticket) : NULL,
                        .pid = process.pid,
                        .since = process.since,
                        .until = ticket->until ? ticket->until : -1,
                        .memory = -1,
                        .share = process.memory,
                        .count = ticket->count ? (int64_t)ticket->count : -1,
                        .place = -1,
                        .gpus = gpus};
    if (wg_ticket_holds(ticket))
        job.count = ticket->gpu_count;
    for (size_t i = 0; gpus && i < queue->machine->count; i++) {
        if (wg_ticket_find(ticket, queue->keys[i]))
            gpus[job.gpu_count++] = queue->machine->gpus[i];
    }
    add_entry(queue, &job, source);
}

/* ---- Processes ---- */

/* One unknown part makes the sum unknown for good. */
static void add_memory(int64_t *sum, int64_t part)
{
    *sum = *sum < 0 || part < 0 ? -1 : *sum + part;
}

/*
 * A holder's memory starts at 0 if the drivers list the processes on all its GPUs, or else unknown.
 */
static void begin_memory(whichgpu_job *job)
{
    bool is_listed = job->gpu_count > 0;
    for (size_t i = 0; i < job->gpu_count; i++)
        is_listed &= wg_gpu_integer(job->gpus[i], PROP_processes, -1) > 0 ||
                     wg_is_false(wg_gpu_has_work(job->gpus[i]));
    job->memory = is_listed ? 0 : -1;
}

/*
 * Adds a process's memory to the holders in this state that it belongs to. Returns that state if
 * there is one, UNTRACED if there might be, and otherwise UNRESERVED.
 */
static whichgpu_job_state credit(whichgpu_queue *queue, const whichgpu_gpu *gpu,
                                 const whichgpu_process *process, whichgpu_job_state state)
{
    whichgpu_job_state verdict = WHICHGPU_JOB_UNRESERVED;
    for (size_t i = 0; i < queue->ledger.count; i++) {
        struct entry *entry = entry_at(queue, i);
        const struct wg_ticket *ticket = entry->source->ticket;
        const struct wg_ticket_gpu *held =
            entry->job.state == state ? wg_ticket_find(ticket, queue->keys[gpu->position]) : NULL;
        if (!held)
            continue;
        struct wg_promise promise = wg_job_promise(entry->source, (size_t)(held - ticket->gpus));
        if (wg_promise_covers(&promise, queue->machine, process)) {
            add_memory(&entry->job.memory, process->memory);
            verdict = state;
        } else if (!process->user || promise.pid < 0) {
            entry->job.memory = -1;
            verdict = verdict == state ? state : WHICHGPU_JOB_UNTRACED;
        }
    }
    return verdict;
}

static void add_process(whichgpu_queue *queue, const whichgpu_gpu *gpu,
                        const whichgpu_process *process, whichgpu_job_state state)
{
    for (size_t i = queue->ledger.count; process->pid >= 0 && i < count_entries(queue); i++) {
        whichgpu_job *job = &entry_at(queue, i)->job;
        if (job->pid != process->pid || job->state != state)
            continue;
        if (job->gpus[job->gpu_count - 1] != gpu)
            ((const whichgpu_gpu **)job->gpus)[job->gpu_count++] = gpu;
        job->count = (int64_t)job->gpu_count;
        add_memory(&job->memory, process->memory);
        return;
    }

    const whichgpu_gpu **gpus =
        wg_arena_alloc(&queue->arena, queue->machine->count * sizeof(whichgpu_gpu *));
    if (!gpus)
        return;
    gpus[0] = gpu;
    add_entry(queue,
              &(whichgpu_job){.state = state,
                              .user = process->user,
                              .command = process->command,
                              .pid = process->pid,
                              .since = -1,
                              .until = -1,
                              .memory = process->memory,
                              .share = -1,
                              .count = 1,
                              .place = -1,
                              .gpus = gpus,
                              .gpu_count = 1},
              NULL);
}

/* Nothing is known of a job whose ledger is gone, but that it still holds the GPU. */
static void add_stray(whichgpu_queue *queue, const whichgpu_gpu *gpu)
{
    const whichgpu_process unknown = {
        .command = "(its lock directory was moved or deleted)", .pid = -1, .memory = -1};
    add_process(queue, gpu, &unknown, WHICHGPU_JOB_RUNNING);
}

static void add_processes(whichgpu_queue *queue, const whichgpu_gpu *gpu)
{
    bool has_stray = wg_ledger_has_stray(&queue->ledger, queue->keys[gpu->position]);
    if (has_stray)
        add_stray(queue, gpu);
    for (const struct wg_process *each = gpu->processes; each; each = each->next) {
        const whichgpu_process *process = &each->process;
        if (!wg_process_is_job(gpu, process))
            continue;
        whichgpu_job_state by_jobs = credit(queue, gpu, process, WHICHGPU_JOB_RUNNING);
        if (by_jobs == WHICHGPU_JOB_RUNNING)
            continue;
        if (has_stray)
            by_jobs = WHICHGPU_JOB_UNTRACED;
        whichgpu_job_state by_holds = credit(queue, gpu, process, WHICHGPU_JOB_HOLD);
        if (by_holds != WHICHGPU_JOB_HOLD)
            add_process(queue, gpu, process, by_jobs == WHICHGPU_JOB_UNTRACED ? by_jobs : by_holds);
    }
}

/* ---- The order ---- */

/*
 * Works out how much each waiter's user will hold when its turn comes, if no job ends meanwhile.
 * The user who holds least goes first, so this is the order in which they will start.
 */
static void foresee(whichgpu_queue *queue)
{
    /* The position of each user's last waiter so far. */
    size_t *lasts = wg_arena_alloc(&queue->arena, queue->ledger.count * sizeof *lasts);
    size_t users = 0;
    for (size_t i = 0; lasts && i < queue->ledger.count; i++) {
        struct entry *entry = entry_at(queue, i);
        if (entry->job.state != WHICHGPU_JOB_WAITING)
            continue;
        size_t user = 0;
        while (user < users && entry_at(queue, lasts[user])->source->user != entry->source->user)
            user++;

        entry->held_by_then = entry->source->rank.held;
        if (user < users && entry->held_by_then >= 0) {
            const struct entry *last = entry_at(queue, lasts[user]);
            int64_t after_last = last->held_by_then + wg_job_weight(last->source);
            entry->held_by_then =
                after_last > entry->held_by_then ? after_last : entry->held_by_then;
            entry->own_ahead = last->own_ahead + 1;
        }
        users += user == users;
        lasts[user] = i;
    }
}

/* All that hold GPUs are listed together, and then each other state. */
static int section_of(const whichgpu_job *job)
{
    return job->state <= WHICHGPU_JOB_DRAINING ? 0 : (int)job->state;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = WG_COMPARE(section_of(&a->job), section_of(&b->job));
    if (order == 0 && section_of(&a->job) == 0 && a->job.gpu_count && b->job.gpu_count)
        order = WG_COMPARE(a->job.gpus[0]->position, b->job.gpus[0]->position);
    else if (order == 0 && section_of(&a->job) == 0)
        order = WG_COMPARE(b->job.gpu_count, a->job.gpu_count);
    if (order == 0)
        order = WG_COMPARE(a->held_by_then, b->held_by_then);
    if (order == 0)
        order = WG_COMPARE(a->own_ahead, b->own_ahead);
    return order ? order : WG_COMPARE(a->position, b->position);
}

/* A waiter stands behind those that want the same GPUs. */
static void number_waiters(whichgpu_queue *queue)
{
    int64_t *ahead = wg_arena_alloc(&queue->arena, queue->machine->count * sizeof *ahead);
    for (size_t i = 0; ahead && i < count_entries(queue); i++) {
        whichgpu_job *job = &entry_at(queue, i)->job;
        for (size_t g = 0; job->state == WHICHGPU_JOB_WAITING && g < job->gpu_count; g++) {
            int64_t place = ++ahead[job->gpus[g]->position];
            job->place = place > job->place ? place : job->place;
        }
    }
}

/* ---- The whole ---- */

static void complete(whichgpu_queue *queue, const whichgpu_probe *probe)
{
    static const char *const names[] = {"running",  "hold",    "draining", "unreserved",
                                        "untraced", "waiting", "stopped"};
    struct wg_worker reader = {0};
    struct wg_buffer gist = {0};
    for (size_t i = 0; i < count_entries(queue); i++) {
        whichgpu_job *job = &entry_at(queue, i)->job;
        job->state_name = names[job->state];
        if (!entry_at(queue, i)->source && job->user)
            wg_job_look_up(job, &reader, probe, &queue->arena);

        job->gist = job->command;
        if (job->command && job->state != WHICHGPU_JOB_HOLD &&
            job->state != WHICHGPU_JOB_DRAINING) {
            wg_buffer_truncate(&gist, 0);
            wg_command_gist(job->command, &gist);
            job->gist = wg_arena_text(&queue->arena, wg_buffer_text(&gist));
        }
    }
    wg_worker_stop(&reader);
    wg_buffer_release(&gist);
}

static bool list_jobs(whichgpu_queue *queue, const whichgpu_probe *probe)
{
    const whichgpu_machine *machine = queue->machine;
    struct wg_names names = {.arena = &queue->arena};
    if (!(queue->keys = wg_arena_alloc(&queue->arena, machine->count * sizeof *queue->keys)))
        return false;
    for (size_t i = 0; i < machine->count; i++)
        queue->keys[i] = wg_gpu_key(machine->gpus[i]);
    for (size_t i = 0; i < queue->ledger.count; i++)
        add_ticket(queue, &queue->ledger.jobs[i], &names);
    if (queue->entries.failed)
        return false;

    for (size_t i = 0; i < queue->ledger.count; i++) {
        if (entry_at(queue, i)->job.state <= WHICHGPU_JOB_HOLD)
            begin_memory(&entry_at(queue, i)->job);
    }
    for (size_t i = 0; i < machine->count; i++)
        add_processes(queue, machine->gpus[i]);
    foresee(queue);
    if (queue->entries.size > 0)
        qsort(queue->entries.bytes, count_entries(queue), sizeof(struct entry), compare_entries);
    number_waiters(queue);
    complete(queue, probe);
    return !queue->entries.failed && !queue->arena.failed;
}

static void read_ledger(void *bytes, size_t size)
{
    struct wg_ledger *ledger = bytes;
    (void)size;
    if (!wg_ledger_open(ledger, LOCK_TO_LOOK, NULL) || !wg_ledger_read_all(ledger, NULL))
        wg_ledger_close(ledger);
}

/*
 * The probe is given our reading of the ledger, so that the machine and the list agree. If we could
 * not read it, the probe tries for itself and records the problem.
 */
static whichgpu_machine *look(whichgpu_queue *queue, const whichgpu_probe *probe,
                              whichgpu_error *error)
{
    struct wg_probing *probing = wg_probing_new(error);
    if (!probing)
        return NULL;
    wg_probing_begin(probing, probe, false);
    wg_worker_call(read_ledger, &queue->ledger, sizeof queue->ledger, false, &probe->patience);
    if (queue->ledger.file)
        wg_reservation_supply_ledger(&queue->ledger, NULL, probing);
    whichgpu_machine *machine = wg_probing_ask(probing, probe, error);
    wg_probing_free(probing);
    return machine;
}

whichgpu_queue *whichgpu_probe_queue(const whichgpu_probe *probe, whichgpu_error *error)
{
    whichgpu_probe own = wg_probe_copy(probe);
    wg_set_add_list(&own.wants.usually,
                    WG_PROPERTIES(PROP_index, PROP_uuid, PROP_users, PROP_unused, PROP_processes));
    whichgpu_queue *queue = wg_new(sizeof *queue, error);
    if (!queue)
        return NULL;
    queue->ledger = WG_CLOSED_LEDGER;
    queue->machine = look(queue, &own, error);
    if (queue->machine && (list_jobs(queue, &own) || wg_fail_memory(error)))
        return queue;
    whichgpu_queue_free(queue);
    return NULL;
}

void whichgpu_queue_free(whichgpu_queue *queue)
{
    if (!queue)
        return;
    whichgpu_machine_free(queue->machine);
    wg_ledger_close(&queue->ledger);
    wg_buffer_release(&queue->entries);
    wg_arena_release(&queue->arena);
    free(queue);
}

const whichgpu_machine *whichgpu_queue_machine(const whichgpu_queue *queue)
{
    return queue->machine;
}

const whichgpu_job *whichgpu_queue_job(const whichgpu_queue *queue, size_t position)
{
    return position < count_entries(queue) ? &entry_at(queue, position)->job : NULL;
}

const whichgpu_job *whichgpu_queue_find_hold(const whichgpu_queue *queue, const char *name,
                                             whichgpu_error *error)
{
    /* A ticket cuts a long name in the same way as the hold's own ticket did. */
    struct wg_ticket *seeker = wg_ticket_new(name, error);
    if (!seeker)
        return NULL;

    const whichgpu_job *found = NULL;
    for (size_t i = 0; !found && i < count_entries(queue); i++) {
        const struct entry *entry = entry_at(queue, i);
        if (entry->job.state == WHICHGPU_JOB_HOLD &&
            wg_hold_is_wanted(entry->source->ticket, seeker))
            found = &entry->job;
    }
    free(seeker);
    if (!found)
        wg_fail(error, WHICHGPU_NO_MATCH, "you have no hold with that label or id");
    return found;
}
