/* SPDX-License-Identifier: MIT */
/* The formats in which build systems, schedulers and monitors learn of the GPUs. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

#include "cli/cli.h"

struct export_input {
    const whichgpu_machine *machine;
    const whichgpu_gpu **gpus; /* by host and then index; a format may reorder them */
    size_t count;
    bool is_fleet;
    bool has_condition; /* -w */
    bool uses_mask_ids; /* --ids cuda */
    size_t per_job;     /* -n */
    const char *format;
};

struct export_format {
    const char *name;
    bool takes_fleet;
    void (*want)(whichgpu_probe *probe, const struct export_input *input);
    /* May be NULL. Given the GPUs so far, or NULL for none yet, returns whether it wanted more. */
    bool (*want_more)(whichgpu_probe *probe, const whichgpu_choice *so_far);
    /* Returns NULL, or prints nothing and returns what is lacking. */
    const char *(*print)(const struct export_input *input);
    /* It is of use even from a host that failed. Others leave such a host out. */
    bool takes_failures;
    /* May be NULL. Complains of the hosts that it drops, and returns the exit status for that. */
    int (*screen)(struct export_input *input);
};

extern const struct export_format export_cuda_arch, export_torch_arch, export_hip_arch,
    export_ctest, export_slurm, export_prometheus, export_nfd, export_hosts;

/* The position after the last GPU of the host that starts at a position. */
size_t export_host_end(const struct export_input *input, size_t first);

/* NULL stands for a host that is not known, and so drops them all. */
void export_drop_host(struct export_input *input, const char *host);

/* "lab1" for "me@lab1". */
const char *export_without_user(const char *host);

enum {
    NODE_NAME_SIZE = 64
};

/* What Slurm calls the GPU's host. */
void export_node_name(const whichgpu_gpu *gpu, char node[NODE_NAME_SIZE]);

/* Complains of any two hosts that Slurm would call the same. */
bool export_has_distinct_nodes(const struct export_input *input);

/* Tells the user that a GPU is not in the output. */
void export_leave_out(const whichgpu_gpu *gpu, const char *reason);

/* Copies text with a filler for each run of what is not a letter, a digit or among the kept. */
void export_word(const char *text, const char *kept, char filler, char *word, size_t size);

#endif
