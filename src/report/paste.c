/* SPDX-License-Identifier: MIT */
#include "report/paste.h"

#include <stdlib.h>
#include <string.h>

#include "report/scan.h"
#include "util/text.h"

struct wg_paste *wg_paste_of(struct wg_report *report)
{
    if (!report->paste && !(report->paste = calloc(1, sizeof *report->paste)))
        wg_report_fail_memory(report);
    return report->paste;
}

/* A topology calls a peer "GPU1". Its address is the better name, where a report gave it. */
static void name_peers(struct wg_held_host *host, const char *property,
                       const char *const *addresses)
{
    for (struct wg_record *gpu = host->gpus.first; gpu; gpu = gpu->next) {
        const char *peers = wg_record_text(gpu, property);
        struct wg_buffer named = {0};

        if (!peers || !wg_text_starts(peers, "GPU"))
            continue;
        for (struct wg_item peer = {0}; wg_list_next(peers, &peer);) {
            const char *digits = peer.text + strlen("GPU");
            const int64_t index = wg_scan_digits(&digits);
            const char *address = index < WG_MAX_REPORT_GPUS ? addresses[index] : NULL;

            wg_buffer_printf(&named, "%s%.*s", named.size ? "," : "",
                             (int)(address ? strlen(address) : peer.length),
                             address ? address : peer.text);
        }
        wg_record_replace(&host->report, gpu, property, WG_TEXT(named.bytes));
        wg_buffer_release(&named);
    }
}

static void link_records(struct wg_held_host *host)
{
    const char *addresses[WG_MAX_REPORT_GPUS] = {0};

    for (struct wg_record *gpu = host->gpus.first; gpu; gpu = gpu->next) {
        const int64_t index = wg_record_integer(gpu, "index");

        if (gpu->whole) {
            /* Without a parent it would pass for a whole GPU. */
            wg_record_set(&host->report, gpu, "parent", wg_record_get(gpu->whole, "uuid"));
            wg_record_set(&host->report, gpu, "parent", wg_record_get(gpu->whole, "pci"));
            wg_record_set(&host->report, gpu, "parent", WG_TEXT("unknown"));
        } else if (index >= 0 && index < WG_MAX_REPORT_GPUS) {
            addresses[index] = wg_record_text(gpu, "pci");
        }
    }
    name_peers(host, "nvlink_peers", addresses);
    name_peers(host, "pcie_peers", addresses);
}

/* Whole GPUs by their index, then those without one, then slices. */
static uint64_t place_of(const struct wg_record *gpu)
{
    const int64_t index = wg_record_integer(gpu, "index");

    return gpu->whole ? UINT64_MAX : index < 0 ? UINT64_MAX - 1 : (uint64_t)index;
}

static void sort_records(struct wg_records *gpus)
{
    struct wg_record *unsorted = gpus->first;
    uint64_t highest = 0;

    gpus->first = gpus->last = NULL;
    while (unsorted) {
        struct wg_record *gpu = unsorted, **link = &gpus->first;
        const uint64_t place = place_of(gpu);

        unsorted = gpu->next;
        if (gpus->last && place >= highest)
            link = &gpus->last->next;
        while (*link && place_of(*link) <= place)
            link = &(*link)->next;
        gpu->next = *link;
        *link = gpu;
        if (!gpu->next) {
            gpus->last = gpu;
            highest = place;
        }
    }
}

static void add_to_machine(struct wg_held_host *host)
{
    struct wg_report *report = &host->report;
    whichgpu_facts *facts;
    uint32_t position = 0;

    if (host->is_joined)
        sort_records(&host->gpus);
    link_records(host);
    for (struct wg_record *gpu = host->gpus.first; gpu; gpu = gpu->next)
        wg_record_set(report, gpu, "host", WG_TEXT(report->host));

    if (!(facts = wg_report_begin_facts(report, report->format->origin)))
        return;
    for (const struct wg_record *gpu = host->gpus.first; gpu; gpu = gpu->next) {
        whichgpu_facts_select(facts, position++);
        wg_record_write(gpu, facts);
    }
    wg_report_end_facts(report, facts);
}

void wg_paste_flush(struct wg_report *report)
{
    struct wg_held_host *host = report->paste ? &report->paste->host : NULL;

    if (!host)
        return;
    if (host->gpus.first)
        add_to_machine(host);
    wg_arena_release(&host->report.arena);
    wg_buffer_release(&host->formats);
    *host = (struct wg_held_host){0};
}

void wg_records_commit(struct wg_report *report, const struct wg_records *records)
{
    struct wg_paste *paste = wg_paste_of(report);

    if (report->arena.failed)
        wg_report_fail_memory(report);
    report->reading->reports++;
    if (report->reading->failed || !records->first)
        return;

    paste->has_gpus = true;
    paste->is_from_windows |= wg_record_has(records->first, "driver_model");
    if (paste->host.gpus.first && wg_host_join(&paste->host, report, records))
        return;

    wg_paste_flush(report);
    paste->host.report = (struct wg_report){.reading = report->reading,
                                            .label = report->label,
                                            .format = report->format,
                                            .first_line = report->first_line};
    paste->host.report.host = wg_arena_text(&paste->host.report.arena, wg_report_host(report));
    wg_host_join(&paste->host, report, records);
}

void wg_paste_finish(struct wg_report *report)
{
    struct wg_report_stream *reading = report->reading;
    const char *host = reading->host   ? reading->host
                       : report->label ? report->label
                                       : reading->name;
    const bool has_failed = reading->failed;

    wg_torch_tell(report);
    if (!report->paste)
        return;
    /* The machine keeps the reports that came before a bad one. */
    reading->failed = false;
    wg_paste_flush(report);
    if (!report->paste->has_gpus && !has_failed)
        wg_report_add_host(report, WHICHGPU_FROM_OTHER, host);
    wg_failures_commit(report, host);
    reading->failed |= has_failed;

    wg_buffer_release(&report->paste->failures);
    free(report->paste);
    report->paste = NULL;
}
