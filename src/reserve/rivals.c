/* SPDX-License-Identifier: MIT */
/* Who keeps us off a GPU for now. */
#include "derive/derive.h"
#include "reserve/reservation.h"
#include "util/text.h"

bool wg_attempt_competes(const struct wg_attempt *attempt, const struct wg_job *job, uint64_t key)
{
    /* A drained GPU is out of service within a reservation too. */
    return (job->scope == attempt->ledger->self.scope || (job->ticket->flags & TICKET_DRAINS)) &&
           wg_ticket_find(job->ticket, key);
}

bool wg_attempt_is_rival(const struct wg_attempt *attempt, const struct wg_job *job, uint64_t key)
{
    return wg_ticket_holds(job->ticket) && wg_attempt_competes(attempt, job, key);
}

bool wg_attempt_is_behind(const struct wg_attempt *attempt, const struct wg_job *job, uint64_t key)
{
    const struct wg_job *self = &attempt->ledger->self;
    return wg_job_yields_to(self, job) && wg_job_compare(job, self) < 0 &&
           wg_attempt_competes(attempt, job, key);
}

bool wg_attempt_any(const struct wg_attempt *attempt, const struct wg_job *job, wg_job_test *test)
{
    for (size_t i = 0; i < attempt->candidate_count; i++) {
        if (test(attempt, job, attempt->candidates[i].key))
            return true;
    }
    return false;
}

const struct wg_ticket *wg_attempt_first(const struct wg_attempt *attempt, uint64_t key,
                                         wg_job_test *test)
{
    for (size_t i = 0; i < attempt->ledger->count; i++) {
        if (test(attempt, &attempt->ledger->jobs[i], key))
            return attempt->ledger->jobs[i].ticket;
    }
    return NULL;
}

const struct wg_ticket *wg_attempt_rival(const struct wg_attempt *attempt, uint64_t key)
{
    return wg_attempt_first(attempt, key, wg_attempt_is_rival);
}

static bool holds_whole(const struct wg_attempt *attempt, const struct wg_job *job, uint64_t key)
{
    return job->ticket->share == 0 && wg_attempt_is_rival(attempt, job, key);
}

static bool blame(struct wg_buffer *reason, const char *words, const struct wg_ticket *ticket)
{
    if (reason)
        wg_buffer_printf(reason, "%s", words);
    if (reason && ticket) {
        wg_buffer_printf(reason, " ");
        wg_ticket_describe(ticket, reason);
    }
    return true;
}

static bool blame_load(struct wg_buffer *reason, const whichgpu_gpu *gpu)
{
    blame(reason, "busy with work that has no reservation", NULL);
    if (reason && wg_is_true(wg_gpu_has_work(gpu))) {
        wg_buffer_printf(reason, ": ");
        wg_gpu_describe_load(gpu, reason);
    }
    return true;
}

static bool lacks_room(int64_t room, int64_t share, struct wg_buffer *reason)
{
    if (room < share && reason) {
        wg_buffer_printf(reason, "has only ");
        wg_describe_value(reason, wg_property(PROP_memory_free), wg_integer(room > 0 ? room : 0));
        wg_buffer_printf(reason, " left to promise");
    }
    return room < share;
}

/* Within a reservation the load is ignored, since it may be that of the job around us. */
static bool heeds_driver(const struct wg_attempt *attempt, unsigned evidence)
{
    return (evidence & BY_DRIVER) && !attempt->parent &&
           !(attempt->reservation->flags & WHICHGPU_RESERVE_FORCE);
}

static bool has_other_work(const struct wg_attempt *attempt, const whichgpu_gpu *gpu,
                           unsigned evidence)
{
    return heeds_driver(attempt, evidence) && wg_gpu_is_taken(gpu) &&
           !wg_attempt_is_alone_on(attempt, gpu);
}

bool wg_attempt_is_barred(const struct wg_attempt *attempt, const whichgpu_gpu *gpu,
                          unsigned evidence, struct wg_buffer *reason)
{
    uint64_t key = wg_gpu_key(gpu);
    bool shares = wg_attempt_shares(attempt) && wg_gpu_admits_several(gpu);

    const struct wg_ticket *other =
        wg_attempt_first(attempt, key, shares ? holds_whole : wg_attempt_is_rival);
    /* Release 1.0 gives out a partitioned GPU as a whole, under a key of its own. */
    if (!other && wg_gpu_parent(gpu))
        other = wg_attempt_rival(attempt, wg_gpu_key(wg_gpu_parent(gpu)));
    if (other)
        return blame(reason, "reserved by", other);
    if (wg_ledger_has_stray(attempt->ledger, key))
        return blame(reason, "reserved by a job whose lock directory was moved or deleted", NULL);

    /* Most waiters are far back, and need not work out the room. */
    const struct wg_ticket *first =
        evidence & BY_QUEUE ? wg_attempt_first(attempt, key, wg_attempt_is_behind) : NULL;
    if (first && !reason)
        return true;
    if (shares) {
        struct wg_room room = wg_attempt_room(attempt, gpu);
        if (lacks_room(heeds_driver(attempt, evidence) ? room.left : room.unpromised,
                       wg_attempt_share(attempt, gpu), reason)) {
            other = wg_attempt_rival(attempt, key);
            return !other || blame(reason, ", and is shared by", other);
        }
    } else if (has_other_work(attempt, gpu, evidence)) {
        return blame_load(reason, gpu);
    }
    if (first)
        return blame(reason, "goes first to", first);
    return (evidence & BY_QUEUE) && attempt->follows_sleeper &&
           blame(reason, "goes first to an earlier job of the same user", NULL);
}

static bool finds_open(const struct wg_attempt *attempt, const whichgpu_gpu *gpu, unsigned evidence)
{
    return !wg_attempt_is_barred(attempt, gpu, evidence, NULL) &&
           !((evidence & BY_DRIVER) && wg_selection_rejects(&attempt->selection, gpu, NULL));
}

bool wg_attempt_finds_free(const struct wg_attempt *attempt, const whichgpu_gpu *gpu,
                           unsigned evidence)
{
    return !wg_attempt_rival(attempt, wg_gpu_key(gpu)) && !has_other_work(attempt, gpu, evidence) &&
           finds_open(attempt, gpu, evidence);
}

bool wg_attempt_has_enough(const struct wg_attempt *attempt, unsigned evidence)
{
    size_t leave = attempt->ticket->leave;
    const whichgpu_gpu *gpus[WG_TICKET_GPUS];
    size_t open = 0;
    size_t free = 0;
    for (size_t i = 0; i < attempt->candidate_count; i++) {
        if (finds_open(attempt, attempt->candidates[i].gpu, evidence))
            gpus[open++] = attempt->candidates[i].gpu;
        free += leave > 0 && wg_attempt_finds_free(attempt, attempt->candidates[i].gpu, evidence);
    }
    bool has_set = false;
    for (size_t i = 0; !has_set && i < open; i++)
        has_set =
            wg_count_partners(&attempt->selection, gpus[i], gpus, open) >= attempt->selection.count;
    return has_set && open >= attempt->selection.count + leave && free >= leave &&
           !((evidence & BY_DRIVER) && attempt->is_driver_down);
}

static bool is_own_hold(const struct wg_attempt *attempt, const struct wg_job *job, uint64_t key)
{
    /* A hold of a share keeps no sharer out. */
    return (job->ticket->share == 0 || !wg_attempt_shares(attempt)) &&
           (job->ticket->flags & (TICKET_IS_HOLD | TICKET_DRAINS)) == TICKET_IS_HOLD &&
           job->user == attempt->ledger->self.user && wg_attempt_is_rival(attempt, job, key);
}

void wg_attempt_describe_bars(const struct wg_attempt *attempt, struct wg_buffer *text)
{
    enum {
        MOST_NAMED = 3
    };
    size_t barred = 0;
    size_t held = 0;
    for (size_t i = 0; i < attempt->candidate_count; i++) {
        const whichgpu_gpu *gpu = attempt->candidates[i].gpu;
        struct wg_buffer words = {0};
        struct wg_buffer *reason = barred < MOST_NAMED ? &words : NULL;
        if (wg_attempt_is_barred(attempt, gpu, BY_ALL, reason) ||
            wg_selection_rejects(&attempt->selection, gpu, reason))
            barred++;
        held += wg_attempt_first(attempt, attempt->candidates[i].key, is_own_hold) != NULL;
        if (words.bytes)
            wg_buffer_printf(text, "%s GPU %d: %.200s", barred == 1 ? "." : ";", wg_gpu_number(gpu),
                             words.bytes);
        wg_buffer_release(&words);
    }
    if (barred > MOST_NAMED)
        wg_buffer_printf(text, "; and %zu more", barred - MOST_NAMED);
    if (held > 0 && held == attempt->candidate_count)
        wg_buffer_printf(text, ". Your own hold is in the way: use its GPU, or release it");
    if (text->bytes)
        wg_text_clean(text->bytes); /* a cut may have split a character */
}
