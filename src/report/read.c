/* SPDX-License-Identifier: MIT */
/* Finding the reports in a stream, and passing each line to the reader of its report. */
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "report/lines.h"
#include "report/paste.h"
#include "report/scan.h"
#include "report/snapshot.h"
#include "util/array.h"
#include "util/error.h"
#include "util/host_name.h"
#include "util/text.h"

#define MAX_REPORT_SIZE ((size_t)WG_MAX_REPORT_MIB << 20)

/* Text costs time by the line, so this keeps the refusal of a huge log quick. */
enum {
    MAX_TEXT_LINES = 500000
};

static const struct wg_format *const formats[] = {
    &wg_snapshot_format,         &wg_smi_xml_format,  &wg_smi_text_format, &wg_devicequery_format,
    &wg_smi_table_format,        &wg_smi_list_format, &wg_smi_topo_format, &wg_collect_env_format,
    &wg_collect_env_rocm_format, &wg_matlab_format,   &wg_rocminfo_format, &wg_clinfo_format,
    &wg_vulkaninfo_format,       &wg_smi_csv_format,
};

/* The lines that share a label. pdsh and srun mix those of several hosts. */
struct channel {
    struct wg_report report;
    size_t size; /* of the latest report and the text around it */
    size_t text_lines;
    bool has_had_report;
    size_t label_length;
    struct channel *follower; /* whose line came after this one's last time, and may again */
};

struct stream {
    struct wg_report_stream reading;
    struct wg_arena arena;
    struct channel unlabelled;
    struct wg_buffer labelled; /* pointers to channels */
    json_t *positions;         /* from a label to its position in labelled */
};

static const struct wg_format *format_opened_by(const char *line)
{
    for (size_t i = 0; i < WG_LENGTH(formats); i++) {
        if (formats[i]->opens(line))
            return formats[i];
    }
    return NULL;
}

static void close_report(struct channel *channel)
{
    struct wg_report *report = &channel->report;
    const size_t reports_before = report->reading->reports;

    if (!report->format)
        return;
    report->format->finish(report);
    channel->has_had_report = report->reading->reports > reports_before;
    wg_arena_release(&report->arena);
    free(report->state);
    *report = (struct wg_report){.reading = report->reading,
                                 .label = report->label,
                                 .paste = report->paste,
                                 .torch = report->torch};
}

static void open_report(struct channel *channel, const struct wg_format *format)
{
    struct wg_report *report = &channel->report;

    close_report(channel);
    if (channel->has_had_report)
        channel->size = channel->text_lines = 0;
    report->state = calloc(1, format->state_size);
    if (!report->state) {
        wg_report_fail_memory(report);
        return;
    }
    report->format = format;
    report->first_line = report->reading->line_number;
}

/* What the open report's format cannot mistake for anything else. */
static bool is_claimed(const struct wg_format *format, const char *line)
{
    return format && ((format->own_characters && strchr(format->own_characters, *line)) ||
                      (format->claims && format->claims(line)));
}

static void take_line(struct channel *channel, char *line)
{
    struct wg_report *report = &channel->report;

    while (*line && !report->reading->failed) {
        if (!is_claimed(report->format, line)) {
            const struct wg_format *opened = format_opened_by(line);
            if (opened && opened != report->format)
                open_report(channel, opened);
            if (opened != &wg_snapshot_format && opened != &wg_smi_xml_format) {
                wg_failure_note(report, line);
                wg_torch_note(report, line);
                wg_unread_note(report, line);
            }
        }
        if (!report->format || !(line = report->format->take(report, line)))
            return;
        close_report(channel);
        /* Its end is trimmed already, and finding that again would be slow in a long line. */
        line = wg_scan_skip_spaces(line);
    }
}

/* The length of the label in "node7: text" or "12: text"; 0 if the line does not start so. */
static size_t label_length(const char *line)
{
    size_t length = 0;

    while (wg_is_letter(line[length]) || wg_is_digit(line[length]) || line[length] == '.' ||
           line[length] == '-' || line[length] == '_' || line[length] == '@')
        length++;
    if (length >= WG_HOST_NAME_SIZE)
        return 0;
    return line[length] == ':' && (line[length + 1] == ' ' || !line[length + 1]) ? length : 0;
}

static struct channel *channel_at(const struct stream *stream, size_t position)
{
    return ((struct channel **)(void *)stream->labelled.bytes)[position];
}

static size_t channel_count(const struct stream *stream)
{
    return stream->labelled.size / sizeof(struct channel *);
}

static struct channel *add_channel(struct stream *stream, const char *label, size_t length)
{
    const size_t position = channel_count(stream);
    struct channel *channel;
    const char *copy;

    if (!wg_report_has_text_for(&stream->unlabelled.report, position + 1, "hosts"))
        return &stream->unlabelled;
    channel = wg_arena_alloc(&stream->arena, sizeof *channel);
    copy = wg_arena_span(&stream->arena, label, length);
    if (channel && copy) {
        channel->report = (struct wg_report){.reading = &stream->reading, .label = copy};
        channel->label_length = length;
        wg_buffer_append(&stream->labelled, &channel, sizeof(struct channel *));
        if (!stream->labelled.failed &&
            json_object_set_new(stream->positions, copy, json_integer((json_int_t)position)) == 0)
            return channel;
    }
    wg_report_fail_memory(&stream->unlabelled.report);
    return &stream->unlabelled;
}

/* Programs put such words before the output of others that they have run. */
static bool is_log_level(const char *label, size_t length)
{
    static const char *const endings[] = {"error",  "warning", "exception",
                                          "stderr", "stdout",  "output"};

    for (size_t i = 0; i < WG_LENGTH(endings); i++) {
        const size_t size = strlen(endings[i]);

        if (length >= size && wg_span_is(label + length - size, size, endings[i]))
            return true;
    }
    return false;
}

/* "Integrated: No" looks labelled too, so a word becomes a label only by opening a report. */
static struct channel *route(struct stream *stream, char **line)
{
    const size_t length = label_length(*line);
    const json_t *position;
    char *rest;

    if (length == 0)
        return &stream->unlabelled;
    position = stream->labelled.bytes ? json_object_getn(stream->positions, *line, length) : NULL;
    rest = wg_scan_unquote(*line + length + 1);
    if (position) {
        *line = rest;
        return channel_at(stream, (size_t)json_integer_value(position));
    }
    if (format_opened_by(rest) || wg_failure_starts(rest) || wg_torch_starts(rest)) {
        if (is_log_level(*line, length)) {
            *line = rest;
            return &stream->unlabelled;
        }
        struct channel *channel = add_channel(stream, *line, length);
        *line = rest;
        return channel;
    }
    return &stream->unlabelled;
}

static void fail_too_large(struct channel *channel)
{
    wg_report_fail(&channel->report, "over the limit for one report: %d MiB, or %d lines of text",
                   WG_MAX_REPORT_MIB, MAX_TEXT_LINES);
}

/*
 * A fleet has millions of lines such as `  "sms": 132,`. Such a line of a channel's snapshot needs
 * no cleaning and no routing, so this gives its text. For any other it gives NULL.
 */
static char *plain_snapshot_line(const struct channel *channel, const struct wg_lines *lines)
{
    char *line = lines->line;

    if (!channel || channel->report.format != &wg_snapshot_format || line[lines->length - 1] != ',')
        return NULL;
    if (channel->label_length > 0) {
        line += *line == ' '; /* srun aligns its numbers */
        if (strncmp(line, channel->report.label, channel->label_length) != 0 ||
            line[channel->label_length] != ':')
            return NULL;
        line += channel->label_length + 1;
    }
    while (*line == ' ')
        line++;
    return *line == '"' ? line : NULL;
}

static void read_lines(struct stream *stream, struct wg_lines *lines)
{
    struct wg_report_stream *reading = &stream->reading;
    enum wg_lines_status status = LINES_OK;
    struct channel *channel = &stream->unlabelled;

    while (!reading->failed && (status = wg_lines_next(lines, MAX_REPORT_SIZE)) == LINES_OK) {
        char *line = plain_snapshot_line(channel->follower, lines);
        const bool is_plain = line != NULL;

        if (!is_plain) {
            line = wg_scan_unquote(lines->line);
            channel->follower = route(stream, &line);
        }
        channel = channel->follower;
        reading->line_number = lines->number;
        reading->line_is_open = lines->is_open;
        reading->size += lines->size;
        channel->size += lines->size;
        channel->text_lines += channel->report.format != &wg_snapshot_format;
        /* A whole fleet in one snapshot may be as long as its hosts' own would be together. */
        if (channel->size > MAX_REPORT_SIZE && channel->report.format == &wg_snapshot_format &&
            wg_snapshot_has_new_host(&channel->report))
            channel->size = 0;
        if (channel->size > MAX_REPORT_SIZE || channel->text_lines > MAX_TEXT_LINES)
            fail_too_large(channel);
        if (!is_plain || !wg_snapshot_take_plain(&channel->report, line,
                                                 lines->length - (size_t)(line - lines->line)))
            take_line(channel, line);
    }

    if (status == LINES_TOO_LONG)
        fail_too_large(&stream->unlabelled);
    else if (status == LINES_BAD_UTF16)
        wg_report_fail(&stream->unlabelled.report, "starts as UTF-16 but is not valid UTF-16");
    else if (status == LINES_UNREADABLE)
        wg_report_fail(&stream->unlabelled.report, "%s", strerror(errno));
    else if (status == LINES_NO_MEMORY)
        wg_report_fail_memory(&stream->unlabelled.report);
}

bool wg_report_read_all(const struct wg_report_stream *reading, struct wg_lines *lines)
{
    struct stream all = {.reading = *reading, .positions = json_object()};
    const size_t first = whichgpu_machine_count(reading->machine);

    all.unlabelled.report.reading = &all.reading;
    read_lines(&all, lines);
    for (size_t i = 0; i <= channel_count(&all); i++) {
        struct channel *channel = i == 0 ? &all.unlabelled : channel_at(&all, i - 1);

        close_report(channel);
        wg_paste_finish(&channel->report);
    }

    wg_unread_tell(&all.unlabelled.report);
    if (all.reading.reports == 0) {
        wg_report_fail(
            &all.unlabelled.report,
            "%s. The accepted formats are the JSON of whichgpu show or list; nvidia-smi's table, "
            "-L, topo -m, -q, -q -x (XML) and --format=csv with its header; and the text of "
            "deviceQuery, collect_env, MATLAB's gpuDevice, rocminfo, clinfo and vulkaninfo",
            all.reading.saw_stump ? "the report ends before its first GPU"
            : lines->number == 0  ? "the file is empty"
                                  : "no report found");
    } else if (all.reading.saw_stump) {
        wg_report_warn(&all.unlabelled.report, "a report is cut off before its first GPU");
    }
    wg_mentions_tell(&all.unlabelled.report, first);
    wg_report_warn_if_old(&all.unlabelled.report, first);

    wg_lines_release(lines);
    json_decref(all.positions);
    wg_buffer_release(&all.labelled);
    wg_arena_release(&all.arena);
    return !all.reading.failed;
}

bool whichgpu_report_read(whichgpu_machine *machine, FILE *stream, const char *name,
                          whichgpu_report_warner *warn, void *data, whichgpu_error *error)
{
    const struct wg_report_stream reading = {
        .machine = machine, .name = name, .warn = warn, .warn_data = data, .error = error};

    return wg_report_read_all(&reading, &(struct wg_lines){.stream = stream});
}
