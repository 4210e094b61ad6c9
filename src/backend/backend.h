/* SPDX-License-Identifier: MIT */
/*
 * What the rest of the library knows of vendors and APIs. Each row of backends.def names a
 * wg_backend, which may bring a wg_vendor and a wg_api. A field that is left out means "nothing
 * special". Only observe() touches the system; the other functions read nothing but the records.
 */
#ifndef WG_BACKEND_BACKEND_H
#define WG_BACKEND_BACKEND_H

#include "backend/symptoms.h"
#include "core/machine.h"
#include "os/os.h"

/* ---- A source of facts ---- */

enum wg_cost {
    COST_EVERY_PROBE, /* a few files that the kernel serves from memory */
    COST_FILES,       /* other files, read when they are needed */
    COST_DRIVER,      /* can crash, or hang beyond SIGKILL, so an isolated probe uses a process */
};

struct wg_backend {
    const char *title; /* for a message such as "NVML crashed" */
    const struct wg_vendor *vendor;
    const struct wg_api *api;

    /* Adds facts to a log that has been begun. It runs in a worker, under the deadline. */
    enum wg_outcome (*observe)(const struct wg_question *question, whichgpu_facts *facts);
    /* Closes a driver that observe() has left open, as a question with keeps_open allows. */
    void (*close)(void);
    enum wg_cost cost;
    enum wg_standing standing;
    const struct wg_library *library;
    bool wakes_gpus;       /* asking it powers a sleeping GPU up */
    bool marks_process;    /* it can be asked only in isolation, or with WHICHGPU_ALLOW_CUDA */
    const char *variables; /* of the environment, each noted under its name; comma-separated */

    /* It is asked when a GPU that it covers lacks a wanted property that it lists. */
    void (*list_properties)(struct wg_property_set *set);
    /* By default, the vendor's GPUs that have no obstacle; without a vendor, all. */
    bool (*covers)(const whichgpu_gpu *gpu);
    /* Whether it has to be asked once whatever is wanted, as when it could show more GPUs. */
    bool (*is_needed)(const whichgpu_machine *machine);
    /*
     * A cheaper backend that is usually asked first. If this one has to be asked anyway, and
     * suffices() says that it can supply what is missing, the cheaper one is skipped.
     */
    enum wg_source stands_in_for;
    bool (*suffices)(const whichgpu_machine *machine, const struct wg_property_set *missing);
    bool is_last_resort; /* it is asked only when no other backend is */
    /* Its drivers are often broken, which must not spoil a question that does not name it. */
    bool is_optional;

    bool is_cached; /* its fixed facts are kept for later probes */
    bool (*forbids_caching)(const whichgpu_machine *machine);

    /* These run in this order on the merged facts, whether or not the backend has been asked. */
    void (*reconcile)(whichgpu_machine *machine); /* joins or drops records */
    void (*derive)(whichgpu_machine *machine);    /* once the GPUs are numbered */
    void (*diagnose)(whichgpu_machine *machine);  /* adds problems, when the asking is over */
    void (*examine)(whichgpu_machine *machine);   /* adds those that only the doctor looks for */
};

/* NULL for a source that is no backend. */
const struct wg_backend *wg_backend(enum wg_source source);

#define WG_EACH_BACKEND(source) \
    for (enum wg_source source = SOURCE_SNAPSHOT + 1; (source) < SOURCE_DEVICEQUERY; (source)++)

bool wg_backend_covers(const struct wg_backend *backend, const whichgpu_gpu *gpu);

/*
 * For observe(): reads each GPU in a thread of its own, so that one that hangs holds up no other.
 * Each gets a log of its own, and the caller sees only what has been flushed from it.
 */
void wg_observe_each(const struct wg_question *question, size_t count,
                     void (*read)(size_t position, whichgpu_facts *facts, void *data), void *data,
                     whichgpu_facts *facts);

/*
 * Adds the GPU that a serial wg_observe_each() was reading when its log broke off. False if there
 * was none, it is known already, or there are too many.
 */
bool wg_observe_find_culprit(const struct wg_buffer *log, struct wg_culprits *culprits);

/*
 * For observe(): adds a process that a driver lists. Its owner and command are looked up if they
 * are wanted, or if it is small enough to be a helper rather than a job. devices lists the files
 * that it may have open, by the starts of their paths.
 */
void wg_observe_process(whichgpu_facts *facts, whichgpu_process process, const char *devices,
                        bool wants_owner);

/* ---- A maker of GPUs ---- */

struct wg_vendor {
    const char *name; /* as the property vendor spells it */
    uint16_t pci_id;
    bool makes_accelerators; /* GPUs of the PCI class for accelerators */
    /* The API whose mask its runtimes obey. One of its backends then derives visible. */
    const struct wg_api *mask;

    /*
     * Its GPUs count as usable or free only once the source monitor has answered for the property
     * proof. A GPU on which that source hangs then never looks free.
     */
    enum wg_source monitor;
    enum wg_property_id proof;

    /* A kernel driver that works through its own files and graphics libraries, not Mesa's. */
    const char *own_driver;
    const struct wg_variable *offload; /* what makes a window use it; ends with a NULL name */
    const char *offload_chooser;       /* the variable by which a user says which of its cards */

    /* Whether a saved GPU without a vendor has facts that only this one's have. */
    bool (*recognises)(const whichgpu_gpu *gpu);
    /* What follows from one GPU's facts, such as its cores. */
    void (*derive)(whichgpu_gpu *gpu);
    /* Whether each core does two fused multiply-adds in a clock. */
    bool (*issues_twice)(const whichgpu_gpu *gpu);
    bool understates_clock; /* the highest clock that its driver gives can be below the boost */
    /* Decides display where no connector shows a monitor. False leaves it to the connectors. */
    bool (*judge_display)(whichgpu_gpu *gpu);
    /* Whether the probe can stop asking for a value. By default, once it is known. */
    bool (*is_settled)(const whichgpu_gpu *gpu, enum wg_property_id id);
    /* By default, true when the kernel has bound no driver, or vfio-pci. */
    bool (*lacks_driver)(const whichgpu_gpu *gpu);
    /* What else keeps programs from a GPU that has no obstacle, for its state; or NULL. */
    const char *(*why_unusable)(const whichgpu_gpu *gpu);
    /* Whether the identifier that its lock key comes from has yet to be read. */
    bool (*awaits_key)(const whichgpu_gpu *gpu);
    /* Whether its memory is the host's, so that the host's figures apply. */
    bool (*uses_host_memory)(const whichgpu_gpu *gpu);
    /* Whether it takes only one program at a time. */
    bool (*is_exclusive)(const whichgpu_gpu *gpu);
    /* The memory that an idle GPU without a desktop may have in use. */
    int64_t (*idle_allowance)(const whichgpu_gpu *gpu);
    /* Whether a compute process is its driver's own, and has no work. */
    bool (*is_service)(const whichgpu_process *process);
    /* Adds the symptoms that derive/health.c does not know, of a whole GPU. */
    void (*judge_health)(struct wg_symptoms *symptoms, const whichgpu_gpu *gpu);
    /* Whether it is meant to run on fewer PCIe lanes than it has. */
    bool (*is_built_narrow)(const whichgpu_gpu *gpu);
    /* The problem that a trial's error code stands for on this GPU, or NULL. */
    const struct wg_problem_kind *(*explain_trial)(const whichgpu_gpu *gpu, int code);
    /* Adds the problems, beyond its health, that a GPU in a report shows. */
    void (*examine_saved)(const whichgpu_gpu *gpu);
    /* Below 0 to be listed before other vendors' GPUs, lowest first. */
    int (*list_order)(const whichgpu_gpu *gpu);
};

/* Never NULL: a vendor without a backend has nothing special. */
const struct wg_vendor *wg_vendor_of(const whichgpu_gpu *gpu);

/* The same by PCI id; NULL for one that makes no GPUs we know of. */
const struct wg_vendor *wg_vendor_by_id(uint32_t pci_id);

/* The vendor whose own_driver this is, or NULL. The driver may be NULL. */
const struct wg_vendor *wg_vendor_by_driver(const char *driver);

/* Why it is pointless to ask a driver more about a GPU: "lost", ...; otherwise NULL. */
const char *wg_gpu_obstacle(const whichgpu_gpu *gpu);

/* Whether it shares the host's memory, as far as is known. */
bool wg_gpu_is_integrated(const whichgpu_gpu *gpu);

/* Whether a program's windows can be made to draw on this very GPU. */
bool wg_gpu_can_be_targeted(const whichgpu_gpu *gpu);

/* Whether the probe's selections could take it, and so need to know about it. */
bool wg_gpu_is_sought(const whichgpu_gpu *gpu);

/* Its name in the lock ledger, or 0 while that is not known. */
uint64_t wg_gpu_key(const whichgpu_gpu *gpu);

#define WG_MIB (INT64_C(1) << 20)

/* With less memory than this in use, a GPU has neither a job nor a desktop on it. */
#define WG_EMPTY_BYTES (16 * WG_MIB)

/* With more than this, a compute process is a job whatever its name. */
#define WG_LARGEST_HELPER_BYTES (1024 * WG_MIB)

/* Whether a process runs this program, going by its path or by the kernel's shortened name. */
bool wg_process_is(const whichgpu_process *process, const char *program);

/* Concludes whether the GPU drives a display, and why. */
void wg_gpu_conclude_display(whichgpu_gpu *gpu, bool display, const char *evidence);

/* ---- A way for programs to use GPUs ---- */

struct wg_variable {
    const char *name;
    const char *value; /* NULL to unset it */
};

/* What puts a job on the chosen GPUs. */
struct wg_launch {
    const whichgpu_machine *machine;
    const whichgpu_gpu *const *gpus;
    size_t count;
    const char *ids; /* the GPUs as a list for a visibility mask */
    struct wg_arena *arena;
    struct wg_buffer variables; /* of struct wg_variable */
    bool prefers_index;         /* give indices, not UUIDs, where the API can follow them */
};

/* Copies the value. A variable that has been given already keeps its value. */
void wg_launch_set(struct wg_launch *launch, const char *name, const char *value);

/* The value that the variable has been given, or NULL. */
const char *wg_launch_get(const struct wg_launch *launch, const char *name);

/* One try at starting on a GPU. It is plain data, because it crosses to another process. */
struct wg_trial {
    char uuid[128];
    enum {
        TRIAL_UNCLEAR, /* it could not be made, or failed for a reason that may be ours alone */
        TRIAL_PASSED,
        TRIAL_FAILED,
    } verdict;
    int code; /* the driver's own */
    char cause[468];
};

struct wg_api {
    const char *names;                /* for WHICHGPU_FOR, comma-separated, the usual one first */
    bool draws;                       /* it is for graphics, and needs no compute driver */
    bool wakes_gpus;                  /* a pick for it has to ask a sleeping GPU */
    bool spans_vendors;               /* a job gets every vendor's mask, which hides the rest */
    bool takes_one_vendor;            /* the GPUs of a job must all be one vendor's */
    const enum wg_property_id *needs; /* what lacks() reads, whatever the cost */
    enum wg_property_id number;       /* what its mask takes in place of a UUID, if it has one */

    /* Why a GPU is not one of this API's; or NULL. */
    const char *(*lacks)(const whichgpu_gpu *gpu);
    /* Why the environment keeps one of its GPUs from a program started here; or NULL. */
    const char *(*hides)(const whichgpu_gpu *gpu);
    /* What to tell the user about a set of GPUs; or NULL. */
    const char *(*warning)(const whichgpu_gpu *const *gpus, size_t count);
    void (*prepare)(struct wg_launch *launch);
    /* In a vendor's mask: keeps another API's variables from showing a job more of its GPUs. */
    void (*guard)(struct wg_launch *launch);
    /* Starts on a GPU as a job would. It has a process to itself, and may touch the system. */
    void (*try_gpu)(struct wg_trial *trial);
};

/* The hides() of an API that spans vendors. It asks the mask of the GPU's own vendor. */
const char *wg_vendor_hides(const whichgpu_gpu *gpu);

#endif
