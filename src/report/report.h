/* SPDX-License-Identifier: MIT */
/* One report while it is being read, and what the reader of each format provides. */
#ifndef WG_REPORT_REPORT_H
#define WG_REPORT_REPORT_H

#include <whichgpu/report.h>

#include "util/arena.h"
#include "util/buffer.h"

enum {
    WG_MAX_REPORT_MIB = 64,
    WG_MAX_REPORT_GPUS = 1024,
    WG_MAX_REPORT_TEXT = 4096, /* a value is cut here, since every GPU may get a copy of it */
    WG_MOST_UNREAD = 56,
    WG_MOST_MENTIONS = 64,
    /*
     * A GPU or a host takes kilobytes however little is said of it. To keep a small file from
     * filling the memory, more than this many are read only if each has its share of text.
     */
    WG_MAX_TERSE = 16384,
    WG_LEAST_BYTES_EACH = 256
};

/* A GPU's name as it first came in the text, such as "RTX 3090". */
struct wg_mention {
    char text[24];
    size_t model_at; /* where "3090" starts */
    size_t line;
};

/* What all the reports of one stream share. */
struct wg_report_stream {
    whichgpu_machine *machine;
    const char *name;
    whichgpu_report_warner *warn;
    void *warn_data;
    whichgpu_error *error;
    const char *host; /* if it is not NULL, every report is about this host, as seen at this time */
    int64_t seen_at;
    bool failed;
    size_t size, gpus; /* met so far */
    size_t line_number;
    bool line_is_open; /* the stream ended in this line, so its last word may be incomplete */
    size_t reports;    /* recognised so far, with or without GPUs */
    size_t nameless;   /* those of them that were named after the stream */
    bool saw_stump;    /* a report began, but ended before its first GPU */
    size_t unread_lines[WG_MOST_UNREAD]; /* where each kind in unread.c first came, or 0 */
    struct wg_mention mentions[WG_MOST_MENTIONS];
    size_t mention_count;
};

/* What the latest collect_env has said of PyTorch. A number that it has not given is 0. */
struct wg_torch {
    whichgpu_version_number cuda; /* that it was built for */
    int driver;                   /* the branch */
    bool lacks_cuda;
    bool lacks_gpu;
};

struct wg_report {
    struct wg_report_stream *reading;
    const char *label;      /* what pdsh or srun put before its lines, or NULL */
    struct wg_paste *paste; /* shared with the reports before and after it, or NULL */
    struct wg_torch torch;  /* shared in the same way */
    const struct wg_format *format;
    void *state; /* the format's own, zeroed at the start */
    struct wg_arena arena;
    size_t first_line;
    const char *host;
    bool is_partial;    /* it may lack some of its host's GPUs, or some of their values */
    bool is_renumbered; /* its GPUs' numbers are not nvidia-smi's, whatever its format */
};

/* Where two reports of one machine differ, the one with more detail is believed. */
enum wg_detail {
    DETAIL_SPARSE,
    DETAIL_GRAPHICS,
    DETAIL_PORTABLE,
    DETAIL_LIMITS,
    DETAIL_LIST, /* this and the rest are nvidia-smi's */
    DETAIL_TABLE,
    DETAIL_FULL
};

struct wg_format {
    size_t state_size;
    /* Lines that start with one of these characters cannot open a report of another format. */
    const char *own_characters;
    bool (*opens)(const char *line);
    /*
     * Takes a trimmed line and returns NULL, or ends the report by returning what it leaves of the
     * line. It never leaves all of a report's first line.
     */
    char *(*take)(struct wg_report *report, char *line);
    /* Adds what was read to the machine, unless the reading has failed, and releases the state. */
    void (*finish)(struct wg_report *report);

    /* The rest may be left out. This one keeps a line that would open another format's report. */
    bool (*claims)(const char *line);
    whichgpu_origin origin;
    enum wg_detail detail;
    bool lists_all;   /* every NVIDIA GPU of the machine */
    bool is_timeless; /* it has UUIDs and no load, so a second one of a machine adds to the first */
};

extern const struct wg_format wg_snapshot_format, wg_devicequery_format, wg_smi_text_format,
    wg_smi_xml_format, wg_smi_csv_format, wg_smi_table_format, wg_smi_list_format,
    wg_smi_topo_format, wg_collect_env_format, wg_collect_env_rocm_format, wg_matlab_format,
    wg_rocminfo_format, wg_clinfo_format, wg_vulkaninfo_format;

struct wg_lines;

/* Reads every report in the lines, and releases them. */
bool wg_report_read_all(const struct wg_report_stream *reading, struct wg_lines *lines);

/* Both put the stream's name first. Only the first failure counts, and it ends the reading. */
void wg_report_warn(struct wg_report *report, const char *format, ...) WG_PRINTF(2, 3);
void wg_report_fail(struct wg_report *report, const char *format, ...) WG_PRINTF(2, 3);

void wg_report_warn_cut_off(struct wg_report *report);
void wg_report_fail_memory(struct wg_report *report);

/* Warns if the values of the machine's GPUs, from a position on, were saved long ago. */
void wg_report_warn_if_old(struct wg_report *report, size_t first);

/* Fails the reading if its text so far is too little for this many "GPUs" or "hosts". */
bool wg_report_has_text_for(struct wg_report *report, size_t count, const char *things);

/* Fails the reading if a host that has count GPUs cannot have another. */
bool wg_report_has_room(struct wg_report *report, size_t count);

/* The host for GPUs that name none: the label, or else the stream's name. */
const char *wg_report_host(struct wg_report *report);

/* NULL once the reading has failed. A host that was held back goes first. */
whichgpu_facts *wg_report_begin_facts(struct wg_report *report, whichgpu_origin origin);

/* Adds the facts to the machine and frees them. */
void wg_report_end_facts(struct wg_report *report, whichgpu_facts *facts);

/* Makes a host known even if it has no GPU. */
void wg_report_add_host(struct wg_report *report, whichgpu_origin origin, const char *host);

#endif
