/* SPDX-License-Identifier: MIT */
/* The loop of acquiring: read the ledger and the GPUs, and then claim some or wait. */
#include <time.h>

#include "probe/trial.h"
#include "reserve/reservation.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

enum {
    LONGEST_BACKOFF_MS = 128
};

enum step {
    STEP_FAILED,
    STEP_HELD,
    STEP_CLASHED,
    STEP_BUSY
};

static const char *veto_for_ever(const whichgpu_gpu *gpu, void *attempt)
{
    return wg_attempt_rules_out(attempt, gpu);
}

/*
 * Whether the GPU is one of the free ones that we were asked to leave. That matters to a sharer,
 * who could have a GPU that is in use but might rank a free one higher.
 */
static bool is_left_free(const struct wg_attempt *attempt, const whichgpu_gpu *gpu)
{
    size_t leave = attempt->ticket->leave;
    size_t free = 0;
    size_t later = 0;
    if (leave == 0 || !wg_attempt_finds_free(attempt, gpu, BY_ALL))
        return false;
    for (size_t i = 0; i < attempt->candidate_count; i++) {
        const whichgpu_gpu *other = attempt->candidates[i].gpu;
        bool is_free = wg_attempt_finds_free(attempt, other, BY_ALL);
        free += is_free;
        later += is_free && other->position > gpu->position;
    }
    return free < attempt->selection.count + leave && later < leave;
}

static const char *veto_for_now(const whichgpu_gpu *gpu, void *data)
{
    struct wg_attempt *attempt = data;
    const char *never = wg_attempt_rules_out(attempt, gpu);
    wg_buffer_truncate(&attempt->reason, 0);
    if (!never && is_left_free(attempt, gpu))
        return "is to be left free";
    if (never || !wg_attempt_is_barred(attempt, gpu, BY_ALL, &attempt->reason))
        return never;
    return wg_buffer_text(&attempt->reason);
}

static const whichgpu_choice *pick(struct wg_attempt *attempt, wg_veto *veto, whichgpu_error *error)
{
    whichgpu_reservation *reservation = attempt->reservation;
    whichgpu_choice_free(reservation->choice);
    reservation->choice = wg_pick(&attempt->selection, reservation->machine, veto, attempt, error);
    return reservation->choice;
}

/* Whether the hold around us is being asked for one of our GPUs. See give_up_requested(). */
static bool is_being_released(const struct wg_attempt *attempt)
{
    const struct wg_ticket *ticket = attempt->ticket;
    for (size_t i = 0; attempt->parent && i < ticket->gpu_count; i++) {
        if (wg_ledger_is_release_requested(attempt->ledger, attempt->parent->id,
                                           ticket->gpus[i].key))
            return true;
    }
    return false;
}

/* Whether a job that posted at the same moment has taken one of our GPUs, or one that we leave. */
static bool has_clashed(const struct wg_attempt *attempt, const whichgpu_choice *choice)
{
    size_t left = 0;
    for (size_t i = 0; i < choice->count; i++) {
        if (wg_attempt_rules_out(attempt, choice->gpus[i]) ||
            wg_attempt_is_barred(attempt, choice->gpus[i], BY_HOLDERS | BY_DRIVER, NULL))
            return true;
    }
    for (size_t i = 0; i < attempt->candidate_count && left < attempt->ticket->leave; i++)
        left += !wg_ticket_find(attempt->ticket, attempt->candidates[i].key) &&
                wg_attempt_finds_free(attempt, attempt->candidates[i].gpu, BY_HOLDERS | BY_DRIVER);
    return left < attempt->ticket->leave;
}

/* Posts a claim on the best GPUs, and then reads the ledger to see that nobody else has too. */
static enum step claim(struct wg_attempt *attempt, whichgpu_error *error)
{
    struct wg_ticket *ticket = attempt->ticket;
    const whichgpu_choice *choice = pick(attempt, veto_for_now, error);
    if (!choice || choice->count == 0)
        return STEP_FAILED;

    int64_t queued_since = ticket->since;
    ticket->state = TICKET_HOLDS;
    ticket->since = time(NULL);
    ticket->gpu_count = (uint32_t)choice->count;
    wg_attempt_weigh(attempt, choice->gpus, choice->count);
    for (size_t i = 0; i < choice->count; i++)
        ticket->gpus[i] = (struct wg_ticket_gpu){
            .key = wg_gpu_key(choice->gpus[i]),
            .baseline = ticket->share ? wg_attempt_room(attempt, choice->gpus[i]).baseline : 0};
    bool is_posted = wg_ledger_post(attempt->ledger, ticket, error);
    bool is_released = is_being_released(attempt);
    bool is_read = is_posted && wg_attempt_read_ledger(attempt, error);
    /* A job may have taken a GPU, failed on it and left, all since we began to ask. */
    bool is_stale = is_read && wg_probing_missed_failure(attempt->probing, choice);
    if (is_stale)
        attempt->probed_at = 0;
    if (is_read && !is_stale && !is_released && !has_clashed(attempt, choice)) {
        wg_queue_leave(attempt);
        return STEP_HELD;
    }
    ticket->state = TICKET_WAITS;
    ticket->since = queued_since;
    return is_read ? STEP_CLASHED : STEP_FAILED;
}

/* After a clash. The other job may be giving way too, so each pauses for a random time. */
static bool give_way(struct wg_attempt *attempt, int64_t *longest_pause, whichgpu_error *error)
{
    if (!attempt->is_queued)
        wg_ledger_withdraw(attempt->ledger);
    else if (!wg_queue_stand(attempt, error))
        return false;
    wg_queue_wake_front(attempt->ledger);

    uint64_t chance =
        wg_hash(attempt->ticket->checksum, &attempt->probed_at, sizeof attempt->probed_at) >> 32;
    wg_ledger_pause(attempt->ledger, (int64_t)(chance % (uint64_t)*longest_pause));
    if (*longest_pause < LONGEST_BACKOFF_MS)
        *longest_pause *= 2;
    return true;
}

/* Whether two reasons differ at most in the GPU's own values, which follow in brackets. */
static bool are_alike(const char *reason, const char *other)
{
    const char *values = strstr(reason, " (");
    return values ? strncmp(reason, other, (size_t)(values - reason) + 2) == 0
                  : strcmp(reason, other) == 0;
}

/* Gives the first GPU of each reason, since GPU 0's may not be the one that matters. */
static void fail_with_reasons(const whichgpu_choice *choice, whichgpu_error *error)
{
    const whichgpu_machine *machine = choice->machine;
    const char *given[4];
    size_t count = 0;
    struct wg_buffer text = {0};
    for (size_t i = 0; i < machine->count; i++) {
        const char *reason = whichgpu_choice_reason(choice, machine->gpus[i]);
        size_t same = 0;
        while (same < count && !are_alike(given[same], reason))
            same++;
        if (same < count)
            continue;
        if (count == WG_LENGTH(given)) {
            wg_buffer_printf(&text, "; and more");
            break;
        }
        given[count++] = reason;
        wg_buffer_printf(&text, "%s GPU %d: %s", count == 1 ? "." : ";",
                         wg_gpu_number(machine->gpus[i]), reason);
    }
    wg_fail(error, WHICHGPU_NO_MATCH, "none of the %zu GPUs can ever match%s", machine->count,
            wg_buffer_text(&text));
    wg_buffer_release(&text);
}

static bool fail_for_ever(struct wg_attempt *attempt, whichgpu_error *error)
{
    const whichgpu_machine *machine = attempt->reservation->machine;
    const whichgpu_choice *choice = pick(attempt, veto_for_ever, error);
    if (!choice || wg_machine_worst(machine, WHICHGPU_FAILURE) ||
        !wg_selection_check_names(&attempt->selection, machine, error))
        return false;

    if (attempt->candidate_count >= attempt->selection.count)
        wg_fail(error, WHICHGPU_NO_MATCH, "%u GPU%s to be left free, but only %zu can ever match",
                attempt->ticket->leave, attempt->ticket->leave == 1 ? " is" : "s are",
                attempt->candidate_count);
    else if (attempt->candidate_count > 0)
        wg_fail(error, WHICHGPU_NO_MATCH, "%zu GPUs are needed, but only %zu can ever match",
                attempt->selection.count, attempt->candidate_count);
    else if (whichgpu_choice_count(choice) == 0 && wg_takes_one_vendor(&attempt->selection) &&
             attempt->selection.count > 1)
        return false; /* the pick has said how many of one vendor match */
    else if (attempt->selection.named)
        wg_fail(error, WHICHGPU_NO_MATCH, "GPU %s can never match: %s",
                attempt->selection.named->text,
                whichgpu_choice_reason(
                    choice, whichgpu_machine_find(machine, attempt->selection.named->text, NULL)));
    else if (machine->count > 1 && !wg_blame_program(&attempt->selection, machine, error))
        fail_with_reasons(choice, error);
    return false;
}

static bool fail_for_now(struct wg_attempt *attempt, whichgpu_error *error)
{
    if (!pick(attempt, veto_for_now, error))
        return false;

    struct wg_buffer text = {0};
    wg_buffer_printf(&text, "%s%s", attempt->is_queued ? "the wait is over, and " : "",
                     attempt->selection.count + attempt->ticket->leave == 1
                         ? "no matching GPU is free"
                         : "too few matching GPUs are free");
    if (attempt->ticket->leave > 0)
        wg_buffer_printf(&text, " to leave %u", attempt->ticket->leave);
    if (attempt->is_driver_down)
        wg_buffer_printf(&text, ": the driver has stopped answering");
    else
        wg_attempt_describe_bars(attempt, &text);
    wg_fail(error, attempt->is_driver_down ? WHICHGPU_DRIVER_FAILED : WHICHGPU_BUSY, "%s",
            wg_buffer_text(&text));
    wg_buffer_release(&text);
    return false;
}

/* Returns STEP_BUSY or STEP_CLASHED when there is to be another round. */
static enum step try_once(struct wg_attempt *attempt, int64_t deadline, int64_t *longest_pause,
                          whichgpu_error *error)
{
    uint32_t seen = wg_queue_wakeups(attempt->ledger);
    if (!wg_attempt_catch_up(attempt, error))
        return STEP_FAILED;
    if (!wg_attempt_could_start(attempt)) {
        fail_for_ever(attempt, error);
        return STEP_FAILED;
    }

    enum step step = wg_attempt_has_enough(attempt, BY_ALL) ? claim(attempt, error) : STEP_BUSY;
    bool goes_on = true;
    if (step == STEP_CLASHED)
        goes_on = give_way(attempt, longest_pause, error);
    else if (step == STEP_BUSY)
        goes_on = wg_os_now_ms() < deadline ? wg_queue_wait(attempt, seen, deadline, error)
                                            : fail_for_now(attempt, error);
    return goes_on ? step : STEP_FAILED;
}

static bool pursue(struct wg_attempt *attempt, int64_t deadline, whichgpu_error *error)
{
    for (int64_t longest_pause = 4;;) {
        whichgpu_error cause = {0};
        enum step step = try_once(attempt, deadline, &longest_pause, &cause);
        if (step == STEP_HELD)
            return true;
        if (step != STEP_FAILED)
            continue;
        /* A damaged ledger is sound again once the jobs whose tickets were lost have ended. */
        if (!attempt->is_queued || !wg_ledger_is_damaged(attempt->ledger) ||
            wg_os_now_ms() >= deadline)
            return wg_fail(error, cause.status, "%s", cause.message);
        if (!wg_queue_endure(attempt, cause.message, error))
            return false;
    }
}

/* Takes the GPUs that the selection names, whoever has them and whatever state they are in. */
static bool drain(struct wg_attempt *attempt, whichgpu_error *error)
{
    whichgpu_reservation *reservation = attempt->reservation;
    const whichgpu_machine *machine = reservation->machine;
    struct wg_ticket *ticket = attempt->ticket;
    if (!wg_selection_check_names(&attempt->selection, machine, error) ||
        !(reservation->choice = wg_choice_new(&attempt->selection, machine, error)))
        return false;

    whichgpu_choice *choice = reservation->choice;
    for (size_t i = 0; i < machine->count && choice->count < WG_TICKET_GPUS; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        const whichgpu_gpu *whole = wg_gpu_parent(gpu);
        if (wg_selection_omits(&attempt->selection, gpu) &&
            (!whole || wg_selection_omits(&attempt->selection, whole)))
            continue;
        if (wg_gpu_key(gpu) == 0)
            return wg_fail(error, WHICHGPU_NO_MATCH,
                           "GPU %d has no identity to reserve it by, so no job can get it anyway",
                           wg_gpu_number(gpu));
        ticket->gpus[choice->count] =
            (struct wg_ticket_gpu){.key = wg_gpu_key(gpu), .whole = whole ? wg_gpu_key(whole) : 0};
        choice->gpus[choice->count++] = gpu;
    }
    wg_choice_write_ids(choice);

    memset(ticket->within, 0, sizeof ticket->within);
    ticket->state = TICKET_HOLDS;
    ticket->flags |= TICKET_DRAINS;
    ticket->since = time(NULL);
    ticket->gpu_count = ticket->count = (uint32_t)choice->count;
    ticket->weight = 0;
    if (!wg_ledger_post(attempt->ledger, ticket, error))
        return false;
    wg_queue_notify(attempt->ledger);
    return true;
}

bool wg_acquire(whichgpu_reservation *reservation, const whichgpu_probe *probe,
                const whichgpu_selection *selection, whichgpu_error *error)
{
    int64_t now = wg_os_now_ms();
    bool has_limit = reservation->wait_ms >= 0 && reservation->wait_ms < INT64_MAX - now;
    struct wg_attempt attempt = {.reservation = reservation,
                                 .ledger = &reservation->ledger,
                                 .ticket = reservation->ticket,
                                 .probe = wg_probe_copy(probe),
                                 .selection = *selection};
    attempt.ticket->state = TICKET_WAITS;
    attempt.ticket->flags = TICKET_TAKES_TURNS;
    attempt.ticket->count = (uint32_t)selection->count;
    attempt.ticket->gpu_count = 0;
    attempt.ticket->share = 0;

    bool is_held =
        wg_attempt_begin(&attempt, !probe, error) &&
        (reservation->flags & WHICHGPU_RESERVE_DRAIN
             ? drain(&attempt, error)
             : pursue(&attempt, has_limit ? now + reservation->wait_ms : INT64_MAX, error));
    wg_probing_free(attempt.probing);
    wg_buffer_release(&attempt.probed_holders);
    wg_buffer_release(&attempt.passers);
    wg_buffer_release(&attempt.reason);
    return is_held;
}
