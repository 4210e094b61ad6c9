/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "cli/export/export.h"
#include "util/error.h"
#include "util/text.h"

#define FORMAT_NAMES "cuda-arch|torch-arch|hip-arch|ctest|slurm|prometheus|nfd|hosts"

static const struct export_format *const formats[] = {
    &export_cuda_arch, &export_torch_arch, &export_hip_arch, &export_ctest,
    &export_slurm,     &export_prometheus, &export_nfd,      &export_hosts,
};

static const struct export_format *find_format(const char *name)
{
    for (size_t i = 0; i < WG_LENGTH(formats); i++) {
        if (wg_text_compare(name, formats[i]->name) == 0)
            return formats[i];
    }
    return NULL;
}

struct entry {
    const char *host;
    int64_t index, seen_at;
    size_t position;
    bool is_chosen;
};

static int compare_places(const struct entry *a, const struct entry *b)
{
    int order = strcmp(a->host, b->host);
    return order != 0 ? order : WG_COMPARE(a->index, b->index);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;
    int order = compare_places(first, second);
    if (order == 0 && first->index >= 0)
        order = WG_COMPARE(first->seen_at, second->seen_at);
    return order != 0 ? order : WG_COMPARE(first->position, second->position);
}

static int compare_addresses(const void *a, const void *b)
{
    const whichgpu_gpu *const *first = a, *const *second = b;
    return WG_COMPARE((uintptr_t)*first, (uintptr_t)*second);
}

/*
 * Orders the chosen GPUs by host and index. Every consumer refuses a repeat, so only the newest
 * report of a GPU counts, whether or not that is the one that passed -w.
 */
static bool gather(const whichgpu_choice *choice, struct export_input *input, whichgpu_error *error)
{
    size_t count = whichgpu_machine_count(input->machine);
    struct entry *entries = wg_new((count + 1) * sizeof *entries, error);
    input->gpus = entries ? wg_new((count + 1) * sizeof(whichgpu_gpu *), error) : NULL;
    if (!input->gpus) {
        free(entries);
        return false;
    }

    size_t chosen = whichgpu_choice_count(choice);
    for (size_t i = 0; i < chosen; i++)
        input->gpus[i] = whichgpu_choice_gpu(choice, i);
    qsort(input->gpus, chosen, sizeof(whichgpu_gpu *), compare_addresses);
    for (size_t i = 0; i < count; i++) {
        const whichgpu_gpu *gpu = whichgpu_machine_gpu(input->machine, i);
        bool is_chosen =
            bsearch(&gpu, input->gpus, chosen, sizeof(whichgpu_gpu *), compare_addresses) != NULL;
        entries[i] = (struct entry){text_of(gpu, "host"), integer_of(gpu, "index"),
                                    integer_of(gpu, "seen_at"), i, is_chosen};
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        bool is_newest = entries[i].index < 0 || i + 1 == count ||
                         compare_places(&entries[i], &entries[i + 1]) != 0;
        if (entries[i].is_chosen && is_newest)
            input->gpus[input->count++] = whichgpu_machine_gpu(input->machine, entries[i].position);
    }
    if (input->count < chosen)
        complain("a host is in more than one report; the newest is used, or else the last");
    free(entries);
    return true;
}

/*
 * Leaves out the hosts that failed, since a configuration file that lacks a GPU would be believed
 * for a long time. A format that is soon asked for again, such as metrics, keeps them.
 */
static int screen(const struct export_format *format, struct export_input *input)
{
    const whichgpu_problem *problem;
    int status = report_problems(input->machine);

    for (size_t i = 0; (problem = whichgpu_machine_problem(input->machine, i)); i++) {
        if (problem->severity == WHICHGPU_FAILURE && !format->takes_failures)
            export_drop_host(
                input, input->is_fleet ? whichgpu_machine_problem_host(input->machine, i) : NULL);
    }
    int own = format->screen ? format->screen(input) : EXIT_ANSWERED;
    return status != EXIT_ANSWERED ? status : own;
}

static int print(const struct export_format *format, struct export_input *input)
{
    int status = screen(format, input);
    if (status != EXIT_ANSWERED && input->count == 0 && !format->takes_failures)
        return status;

    if (!format->takes_fleet && input->count > 0 &&
        strcmp(text_of(input->gpus[0], "host"), text_of(input->gpus[input->count - 1], "host")) !=
            0) {
        complain("export %s describes one host; choose it with --where 'host == \"NAME\"'",
                 format->name);
        return EXIT_USAGE;
    }
    const char *lack = format->print(input);
    if (lack)
        complain("%s", lack);
    /* Like a pick, a list of hosts that will do is a whole answer whatever else has failed. */
    if (!lack)
        return format == &export_hosts ? EXIT_ANSWERED : status;
    return status != EXIT_ANSWERED ? status : EXIT_NOTHING;
}

/* Like ask(), but this machine is asked a second time if the format then wants more of it. */
static whichgpu_machine *ask_for(const struct export_format *format, const struct request *request,
                                 whichgpu_probe *probe, whichgpu_error *error)
{
    if (!format->want_more)
        return ask(request, probe, error);

    whichgpu_machine *machine = looks_elsewhere(request) ? NULL : whichgpu_probe_run(probe, error);
    whichgpu_choice *choice =
        machine ? whichgpu_selection_filter(request->selection, machine, error) : NULL;
    bool is_enough = !format->want_more(probe, choice);
    whichgpu_choice_free(choice);
    if (is_enough) {
        whichgpu_probe_free(probe);
        return machine;
    }
    whichgpu_machine_free(machine);
    return ask(request, probe, error);
}

static int run(const struct request *request)
{
    const struct export_format *format = find_format(request->arguments[0]);
    if (!format) {
        complain("cannot export '%s'; the formats are " FORMAT_NAMES, request->arguments[0]);
        return EXIT_USAGE;
    }
    if (request->given[OPTION_IDS] &&
        (format != &export_ctest || request->ids != WHICHGPU_IDS_CUDA)) {
        complain("the only use of --ids here is `export ctest --ids cuda`");
        return EXIT_USAGE;
    }
    if ((request->count || request->given[OPTION_FORMAT]) && format != &export_hosts) {
        complain("-n and --format are for `export hosts`");
        return EXIT_USAGE;
    }

    whichgpu_error error;
    struct export_input input = {.has_condition = request->given[OPTION_WHERE],
                                 .uses_mask_ids = request->given[OPTION_IDS],
                                 .per_job = request->count ? request->count : 1,
                                 .format = request->format};
    whichgpu_probe *probe = probe_new(request, 0, &error);
    if (!probe)
        return fail(&error);
    format->want(probe, &input);
    whichgpu_probe_want_names(probe, "host", NULL);
    whichgpu_probe_want_selection(probe, request->selection, WHICHGPU_TO_FILTER);
    whichgpu_machine *machine = ask_for(format, request, probe, &error);
    if (!machine)
        return fail(&error);

    input.machine = machine;
    input.is_fleet = is_fleet(machine) || request->hosts;
    whichgpu_choice *choice = whichgpu_selection_filter(request->selection, machine, &error);
    int status = choice && gather(choice, &input, &error) ? print(format, &input) : fail(&error);
    free(input.gpus);
    whichgpu_choice_free(choice);
    whichgpu_machine_free(machine);
    return status;
}

const struct command export_command = {
    .name = "export",
    .summary = "describe the GPUs to a build system, scheduler or monitor",
    .usage = FORMAT_NAMES " [-w EXPR]",
    .details =
        "  cuda-arch    a list for CMAKE_CUDA_ARCHITECTURES, such as 75;90\n"
        "  torch-arch   a list for TORCH_CUDA_ARCH_LIST, such as 7.5;9.0\n"
        "  hip-arch     a list for CMAKE_HIP_ARCHITECTURES or PYTORCH_ROCM_ARCH, such as gfx90a\n"
        "  ctest        a file for ctest --resource-spec-file, with the type gpus; its ids are\n"
        "               ordinals, or with --ids cuda numbers for CUDA_VISIBLE_DEVICES\n"
        "  slurm        lines for gres.conf\n"
        "  prometheus   metrics in the text format\n"
        "  nfd          a feature file for Kubernetes Node Feature Discovery\n"
        "  hosts        each host where at least -n GPUs match; --format fits it to sbatch\n"
        "               --nodelist, or adds how many such jobs fit for GNU parallel or MPI\n",
    .examples = "  cmake -B build -DCMAKE_CUDA_ARCHITECTURES=\"$(whichgpu export cuda-arch)\"\n"
                "  whichgpu export ctest -w 'not display' > gpus.json\n"
                "  whichgpu export slurm --from fleet.json\n"
                "  whichgpu export hosts --hosts @lab -w idle --format parallel > hosts.txt\n",
    .options = "where,runs,count,ids,format," OPTIONS_LOOKING,
    .formats = "names|nodelist|parallel|openmpi|mpich",
    .words = FORMAT_NAMES,
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
