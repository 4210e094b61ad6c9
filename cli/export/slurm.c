/* SPDX-License-Identifier: MIT */
/* Lines for gres.conf. They describe the node, so the caller's visibility mask does not apply. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/export/export.h"
#include "util/text.h"

enum {
    WORD_SIZE = 64
};

static void want(whichgpu_probe *probe, const struct export_input *input)
{
    (void)input;
    whichgpu_probe_want_names(
        probe, "name,minor_number,mig,parent,hip_id,level_zero_id,drm_node,lost", NULL);
}

/* The product name in lower case with underscores, as Slurm's own detection spells it. */
static void write_type(const whichgpu_gpu *gpu, char type[WORD_SIZE])
{
    export_word(text_of(gpu, "name"), "-", '_', type, WORD_SIZE);
    for (char *c = type; *c; c++)
        *c = (char)tolower((unsigned char)*c);
}

/* Slurm goes by short names. A host that is a file's name loses its folder and ending too. */
void export_node_name(const whichgpu_gpu *gpu, char node[NODE_NAME_SIZE])
{
    const char *host = export_without_user(text_of(gpu, "host"));

    export_word(strrchr(host, '/') ? strrchr(host, '/') + 1 : host, "-_.", '-', node,
                NODE_NAME_SIZE);
    if (node[strspn(node, "0123456789.")] && !strchr(host, '#'))
        node[strcspn(node, ".")] = '\0';
}

/* gres.conf lists compute GPUs with a device file of their own, as AMD's partitions have. */
static bool gets_line(const whichgpu_gpu *gpu)
{
    if (whichgpu_gpu_has_api(gpu, "cuda"))
        return !*text_of(gpu, "parent") && !is_true(gpu, "mig");
    return integer_of(gpu, "hip_id") >= 0 ||
           (integer_of(gpu, "level_zero_id") >= 0 && !is_true(gpu, "integrated"));
}

static bool write_file(const whichgpu_gpu *gpu, char file[WORD_SIZE])
{
    const char *drm_node = strrchr(text_of(gpu, "drm_node"), '/');
    const int64_t minor = integer_of(gpu, "minor_number");

    if (whichgpu_gpu_has_api(gpu, "cuda")) {
        snprintf(file, WORD_SIZE, "/dev/nvidia%" PRId64, minor);
        return minor >= 0;
    }
    const size_t length = (size_t)snprintf(file, WORD_SIZE, "/dev/dri/");
    export_word(drm_node ? drm_node + 1 : "", "", '_', file + length, WORD_SIZE - length);
    return drm_node != NULL;
}

/* Without one, Slurm sets every maker's variable, and ROCm applies two of them in turn. */
static const char *flag_of(const whichgpu_gpu *gpu)
{
    if (whichgpu_gpu_has_api(gpu, "cuda"))
        return "nvidia_gpu_env";
    return whichgpu_gpu_has_api(gpu, "hip") ? "amd_gpu_env" : "intel_gpu_env";
}

/* A node that is configured one GPU short would look whole to Slurm from then on. */
static int check_gpu(const whichgpu_gpu *gpu)
{
    char file[WORD_SIZE];
    const bool is_lost = is_true(gpu, "lost");

    if (is_true(gpu, "mig"))
        export_leave_out(gpu, "it is split by MIG, which needs AutoDetect=nvml");
    if (!is_lost && (!gets_line(gpu) || write_file(gpu, file)))
        return EXIT_ANSWERED;
    complain("%s gets no lines, since GPU %" PRId64
             " %s; to do without it, add -w 'index != %" PRId64 "'",
             text_of(gpu, "host"), integer_of(gpu, "index"),
             is_lost ? "is lost" : "has no known device file", integer_of(gpu, "index"));
    return is_lost ? EXIT_DRIVER : EXIT_NOTHING;
}

/*
 * A card that the driver does not list shows only as a problem. One that is withheld is not among
 * these, since a node may be a container with some of its machine's GPUs.
 */
static int drop_short_hosts(struct export_input *input)
{
    static const char kinds[] = "not_started,card_too_old,card_too_new,"
                                "needs_open_module,needs_proprietary_module";
    const whichgpu_problem *problem;
    int status = EXIT_ANSWERED;

    for (size_t i = 0; (problem = whichgpu_machine_problem(input->machine, i)); i++) {
        const size_t before = input->count;

        if (!wg_list_has(kinds, problem->name))
            continue;
        export_drop_host(input,
                         input->is_fleet ? whichgpu_machine_problem_host(input->machine, i) : NULL);
        if (input->count == before)
            continue;
        complain("a host gets no lines, since %s; to do without what it lacks, add -w usable",
                 cause_text(input->machine, i, (char[VALUE_SIZE]){0}));
        status = EXIT_NOTHING;
    }
    return status;
}

struct node {
    char name[NODE_NAME_SIZE];
    const char *host;
};

static int compare_nodes(const void *a, const void *b)
{
    return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

bool export_has_distinct_nodes(const struct export_input *input)
{
    struct node *nodes = calloc(input->count + 1, sizeof *nodes);
    bool are_distinct = true;
    size_t count = 0;

    if (!nodes) {
        complain("out of memory");
        return false;
    }
    for (size_t i = 0; i < input->count; i = export_host_end(input, i)) {
        nodes[count].host = text_of(input->gpus[i], "host");
        export_node_name(input->gpus[i], nodes[count++].name);
    }
    qsort(nodes, count, sizeof *nodes, compare_nodes);
    for (size_t i = 1; i < count; i++) {
        if (compare_nodes(&nodes[i - 1], &nodes[i]) != 0)
            continue;
        complain("%s and %s would both be the node %s; export them one at a time, and name them",
                 nodes[i - 1].host, nodes[i].host, nodes[i].name);
        are_distinct = false;
    }
    free(nodes);
    return are_distinct;
}

static int screen(struct export_input *input)
{
    int worst = EXIT_ANSWERED;
    size_t kept = 0;

    if (!export_has_distinct_nodes(input)) {
        input->count = 0;
        return EXIT_USAGE;
    }
    for (size_t first = 0, end; first < input->count; first = end) {
        bool is_whole = true;

        end = export_host_end(input, first);
        for (size_t i = first; i < end; i++) {
            const int status = check_gpu(input->gpus[i]);

            is_whole &= status == EXIT_ANSWERED;
            worst = status > worst ? status : worst;
        }
        for (size_t i = first; is_whole && i < end; i++) {
            if (gets_line(input->gpus[i]))
                input->gpus[kept++] = input->gpus[i];
        }
    }
    input->count = kept;
    const int status = input->has_condition ? EXIT_ANSWERED : drop_short_hosts(input);
    return status > worst ? status : worst;
}

static bool are_alike(const whichgpu_gpu *a, const whichgpu_gpu *b)
{
    return strcmp(text_of(a, "name"), text_of(b, "name")) == 0;
}

/*
 * Slurm gives a job its GPU's place in a list as CUDA's number. It groups that list by type, and
 * CUDA counts the fastest first. Neither matters if the job can open only its own device files.
 */
static void warn_of_numbers(const whichgpu_gpu *const *gpus, size_t count)
{
    bool is_mixed = false, is_out_of_place = false;

    for (size_t i = 0; i < count && whichgpu_gpu_has_api(gpus[i], "cuda"); i++) {
        const bool starts_run = i > 0 && !are_alike(gpus[i], gpus[i - 1]);

        is_mixed |= starts_run;
        is_out_of_place |= integer_of(gpus[i], "index") != (int64_t)i;
        for (size_t j = 0; starts_run && j < i && !is_out_of_place; j++)
            is_out_of_place = are_alike(gpus[i], gpus[j]);
    }
    if (is_mixed || is_out_of_place)
        complain("warning: on %s, jobs get the right GPU only with ConstrainDevices=yes in "
                 "cgroup.conf%s",
                 text_of(gpus[0], "host"),
                 is_out_of_place ? "" : ", or with CUDA_DEVICE_ORDER=PCI_BUS_ID");
}

/* Slurm wants a node's total for each type in slurm.conf, and each device in gres.conf. */
static void print_node(const whichgpu_gpu *const *gpus, size_t count, bool is_fleet)
{
    char node[NODE_NAME_SIZE], type[WORD_SIZE], other[WORD_SIZE], file[WORD_SIZE];
    const char *separator = "Gres=";

    export_node_name(gpus[0], node);
    printf(is_fleet ? "# In slurm.conf: NodeName=%s " : "# In slurm.conf: %.0s", node);
    for (size_t i = 0; i < count; i++) {
        size_t total = 0, earlier = 0;

        write_type(gpus[i], type);
        for (size_t j = 0; j < count && earlier == 0; j++) {
            write_type(gpus[j], other);
            total += strcmp(type, other) == 0;
            earlier += strcmp(type, other) == 0 && j < i;
        }
        if (earlier == 0)
            printf("%sgpu:%s%s%zu", separator, type, *type ? ":" : "", total);
        separator = ",";
    }
    putchar('\n');

    for (size_t i = 0; i < count; i++) {
        write_type(gpus[i], type);
        write_file(gpus[i], file);
        if (is_fleet)
            printf("NodeName=%s ", node);
        printf("Name=gpu%s%s File=%s Flags=%s\n", *type ? " Type=" : "", type, file,
               flag_of(gpus[i]));
    }
}

static const char *print(const struct export_input *input)
{
    for (size_t first = 0, end; first < input->count; first = end) {
        end = export_host_end(input, first);
        print_node(input->gpus + first, end - first, input->is_fleet);
        warn_of_numbers(input->gpus + first, end - first);
    }
    return input->count > 0 ? NULL : "there is no compute GPU with a known device file";
}

const struct export_format export_slurm = {
    .name = "slurm", .takes_fleet = true, .want = want, .print = print, .screen = screen};
