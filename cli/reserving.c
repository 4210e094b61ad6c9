/* SPDX-License-Identifier: MIT */
#include "cli/reserving.h"

#include <string.h>

#include "util/buffer.h"

static bool tell_news(const char *news, void *unused)
{
    (void)unused;
    complain("%s", news);
    return true;
}

whichgpu_reservation *reservation_new(const struct request *request, whichgpu_error *error)
{
    struct wg_buffer command = {0};
    for (int i = 0; i < request->argument_count; i++)
        wg_buffer_printf(&command, "%s%s", i ? " " : "", request->arguments[i]);
    whichgpu_reservation *reservation =
        whichgpu_reservation_new(request->label ? request->label : command.bytes, error);
    wg_buffer_release(&command);
    if (!reservation)
        return NULL;

    if (request->share_percent > 0)
        whichgpu_reservation_set_share_percent(reservation, request->share_percent);
    else
        whichgpu_reservation_set_share(reservation, request->share);
    whichgpu_reservation_set_leave(reservation, request->leave);
    whichgpu_reservation_set_flags(reservation,
                                   WHICHGPU_RESERVE_ONLY_NEWS |
                                       (request->given[OPTION_FORCE] ? WHICHGPU_RESERVE_FORCE : 0) |
                                       (request->given[OPTION_DRAIN] ? WHICHGPU_RESERVE_DRAIN : 0));
    if (request->given[OPTION_WAIT])
        whichgpu_reservation_set_wait(reservation, request->wait_ms,
                                      request->given[OPTION_QUIET] ? NULL : tell_news, NULL);
    return reservation;
}

static void warn_of_uuids(const whichgpu_choice *choice)
{
    const char *name;
    const char *value;
    for (size_t i = 0; (name = whichgpu_choice_variable(choice, WHICHGPU_IDS_INDEX, i, &value));
         i++) {
        if (strcmp(name, "CUDA_VISIBLE_DEVICES") == 0 && value && strchr(value, '-'))
            complain("the GPUs are named by UUID after all: with a card that is split or out of "
                     "order, CUDA might take nvidia-smi's numbers for other GPUs");
    }
}

bool acquire(whichgpu_reservation *reservation, const struct request *request,
             whichgpu_error *error)
{
    whichgpu_probe *probe = probe_new(request, 0, error);
    if (!probe)
        return false;
    probe_want_pick(probe, request);
    if (request->given[OPTION_BIND])
        whichgpu_probe_want_names(probe, "cpus", NULL);
    if (request->given[OPTION_FRESH])
        whichgpu_probe_want_names(probe, "cuda_works", NULL);

    bool is_held = whichgpu_reservation_acquire(reservation, probe, request->selection, error);
    whichgpu_probe_free(probe);
    const whichgpu_machine *machine = whichgpu_reservation_machine(reservation);
    const whichgpu_choice *choice = whichgpu_reservation_choice(reservation);
    if (choice)
        explain_choice(request, machine, choice);
    /* A job gets only the variables, which fall back from nvidia-smi's numbers to UUIDs. */
    bool may_fall_back = request->ids == WHICHGPU_IDS_INDEX && request->command->runs_a_program;
    whichgpu_ids ids = may_fall_back ? WHICHGPU_IDS_UUID : request->ids;
    if (!is_held || (!request->given[OPTION_DRAIN] && !whichgpu_choice_ids(choice, ids, error)))
        return false;
    if (!request->given[OPTION_QUIET])
        report_problems(machine);
    if (request->ids == WHICHGPU_IDS_INDEX && !request->given[OPTION_QUIET])
        warn_of_uuids(choice);
    return true;
}

int fail_to_acquire(const whichgpu_reservation *reservation, const struct request *request,
                    const whichgpu_error *error)
{
    int status = fail_on(whichgpu_reservation_machine(reservation), error);
    if (error->status != WHICHGPU_BUSY)
        suggest_api(whichgpu_reservation_choice(reservation));
    bool is_own = error->status == WHICHGPU_BUSY && strstr(error->message, "Your own hold");
    if (is_own && request->command->runs_a_program)
        suggest("Start the program without `run`, or make the hold with `hold --format shell`.");
    if (error->status == WHICHGPU_BUSY && !is_own && !request->given[OPTION_WAIT])
        suggest("Add --wait to join the queue.");
    if (error->status == WHICHGPU_BUSY && strstr(error->message, "has no reservation"))
        suggest("--force takes a GPU in spite of work that has no reservation.");
    return status;
}
