/* SPDX-License-Identifier: MIT */
/* What several backends' observers have in common. */
#include <stdio.h>
#include <string.h>

#include "backend/backend.h"
#include "core/promise.h"
#include "os/lock.h"
#include "os/worker.h"
#include "util/array.h"

#define POSITION_NOTE "position being read"

struct each {
    void (*read)(size_t position, whichgpu_facts *facts, void *data);
    void *data;
    whichgpu_facts *whole;
    size_t first;
    struct wg_os_mutex *mutex;
};

static void pass_on(const void *bytes, size_t size, void *data)
{
    const struct each *each = data;
    wg_os_mutex_lock(each->mutex);
    wg_buffer_append(&each->whole->log, bytes, size);
    wg_facts_flush(each->whole);
    wg_os_mutex_unlock(each->mutex);
}

static void read_one(size_t position, struct wg_os_mutex *mutex, void *data)
{
    struct each each = *(const struct each *)data;
    whichgpu_facts facts = {.writer = pass_on, .writer_data = &each, .selected = -1};
    each.mutex = mutex;
    each.read(each.first + position, &facts, each.data);
    wg_facts_flush(&facts);

    wg_os_mutex_lock(mutex);
    each.whole->log.failed |= facts.log.failed;
    wg_os_mutex_unlock(mutex);
    wg_facts_release(&facts);
}

static bool is_culprit(const struct wg_culprits *culprits, size_t position)
{
    for (size_t i = 0; i < culprits->count && i < WG_LENGTH(culprits->positions); i++) {
        if (culprits->positions[i] == position)
            return true;
    }
    return false;
}

/* The note goes first, so that whoever asked can tell which GPU a crash was on. */
static void read_alone(struct each each, uint32_t position)
{
    wg_facts_note(each.whole, NOTE_PLAIN, POSITION_NOTE, &position, sizeof position);
    wg_facts_flush(each.whole);
    each.first = position;
    wg_os_in_parallel(1, read_one, &each);
}

void wg_observe_each(const struct wg_question *question, size_t count,
                     void (*read)(size_t position, whichgpu_facts *facts, void *data), void *data,
                     whichgpu_facts *facts)
{
    struct each each = {read, data, facts, 0, NULL};
    if (!question->is_serial) {
        if (count > 0)
            wg_os_in_parallel(count, read_one, &each);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!is_culprit(&question->culprits, i))
            read_alone(each, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (is_culprit(&question->culprits, i))
            read_alone(each, i);
    }
}

bool wg_observe_find_culprit(const struct wg_buffer *log, struct wg_culprits *culprits)
{
    uint32_t last = UINT32_MAX;
    for (struct wg_entry entry = {0}; wg_facts_skim(log, &entry);) {
        if (entry.kind == ENTRY_NOTE && strcmp(entry.note.name, POSITION_NOTE) == 0 &&
            entry.note.size == sizeof last)
            memcpy(&last, entry.note.bytes, sizeof last);
    }
    if (last == UINT32_MAX || is_culprit(culprits, last) ||
        culprits->count == WG_LENGTH(culprits->positions))
        return false;
    culprits->positions[culprits->count++] = last;
    return true;
}

/* A job's share covers its descendants. */
static void note_ancestors(whichgpu_facts *facts, int64_t pid)
{
    enum {
        MOST = 64
    };
    char name[48];
    int64_t ancestors[MOST + 1] = {0};
    size_t count = 0;
    snprintf(name, sizeof name, WG_ANCESTORS_NOTE, pid);
    while (count < MOST && (pid = wg_os_parent_pid(pid)) > 0)
        ancestors[count++] = pid;
    wg_facts_note(facts, NOTE_PLAIN, name, ancestors, (count + 1) * sizeof *ancestors);
}

void wg_observe_process(whichgpu_facts *facts, whichgpu_process process, const char *devices,
                        bool wants_owner)
{
    struct wg_owner owner = {0};
    if (wants_owner ||
        (process.role == WHICHGPU_COMPUTES && process.memory <= WG_LARGEST_HELPER_BYTES))
        wg_os_gpu_process_owner(process.pid, devices, &owner);
    if (wants_owner && *owner.user)
        note_ancestors(facts, process.pid);
    process.user = owner.user;
    process.command = owner.command;
    process.since = -1;
    whichgpu_facts_add_process(facts, &process);
}

bool wg_process_is(const whichgpu_process *process, const char *program)
{
    enum {
        KERNELS_LONGEST_NAME = 15
    };
    const char *command = process->command ? process->command : "";
    const char *end = command + strcspn(command, " \n");
    const char *name = end;
    while (name > command && name[-1] != '/')
        name--;

    size_t length = (size_t)(end - name);
    return strncmp(name, program, length) == 0 &&
           (program[length] == '\0' || length == KERNELS_LONGEST_NAME);
}
