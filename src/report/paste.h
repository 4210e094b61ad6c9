/* SPDX-License-Identifier: MIT */
/*
 * A paste is all the text from one source: a file, or one host's lines in the output of pdsh. It
 * can hold several reports about one machine, and error messages between them.
 */
#ifndef WG_REPORT_PASTE_H
#define WG_REPORT_PASTE_H

#include "report/record.h"

/* A machine that is held back, since the next report may describe it again. */
struct wg_held_host {
    struct wg_report report; /* owns the records */
    struct wg_records gpus;
    struct wg_buffer formats; /* pointers to those that have described it */
    enum wg_detail detail;    /* the highest of theirs */
    bool has_all_cards;       /* one of them listed every NVIDIA GPU */
    bool is_numbered;         /* as nvidia-smi numbers them */
    bool is_joined;
};

struct wg_paste {
    struct wg_held_host host;
    struct wg_buffer failures; /* failures.c keeps these */
    bool has_gpus;
    bool is_from_windows;
};

/* Makes it on first use. NULL if that has failed the reading. */
struct wg_paste *wg_paste_of(struct wg_report *report);

/* Adds the host that is held back to the machine, if there is one. */
void wg_paste_flush(struct wg_report *report);

/* The same, with the failures, and frees the paste. */
void wg_paste_finish(struct wg_report *report);

/* ---- join.c ---- */

/* Adds the records to the host if they describe the same machine, or if it has no GPUs yet. */
bool wg_host_join(struct wg_held_host *host, const struct wg_report *report,
                  const struct wg_records *records);

/* ---- failures.c ---- */

/* Whether the line starts as nvidia-smi's own failures do. */
bool wg_failure_starts(const char *line);

/* Notes the failure that a line tells of, if it does. */
void wg_failure_note(struct wg_report *report, const char *line);

/* Notes a problem of a kind in a problems.def. */
void wg_failure_add(struct wg_report *report, const char *kind, const char *format, ...)
    WG_PRINTF(3, 4);

/* Whether a problem of that kind has been noted. */
bool wg_failures_have(const struct wg_report *report, const char *kind);

/* Adds the problems that were noted to the machine. */
void wg_failures_commit(struct wg_report *report, const char *host);

/* ---- torch.c ---- */

/* Whether it is the first of the lines that wg_torch_note() takes. */
bool wg_torch_starts(const char *line);

/* Notes what a line of collect_env says of PyTorch and its driver. */
void wg_torch_note(struct wg_report *report, const char *line);

/* Notes why that PyTorch has no GPU, if it has none, and forgets it. */
void wg_torch_tell(struct wg_report *report);

/* ---- unread.c ---- */

/* Notes a line of a format that we know but do not read, or of a report that lacks its top. */
void wg_unread_note(struct wg_report *report, const char *line);

/* Warns of each, and fails the reading with the last if it has found nothing else. */
void wg_unread_tell(struct wg_report *report);

/* ---- mentions.c ---- */

/* Notes each GPU model that the line names, such as "RTX 3090". */
void wg_mentions_note(struct wg_report *report, const char *line);

/* Warns of each GPU that a line named and that is not among the machine's from a position on. */
void wg_mentions_tell(struct wg_report *report, size_t first);

#endif
