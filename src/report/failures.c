/* SPDX-License-Identifier: MIT */
/* The error messages that people paste, and the problem that each stands for. */
#include <string.h>

#include "report/fields.h"
#include "report/paste.h"
#include "report/search.h"
#include "util/array.h"
#include "util/text.h"

/* A problem has the same name and fix as when a probe finds it. */
static const struct kind {
    const char *name, *weight, *fix, *windows_fix;
} kinds[] = {
#define WG_PROBLEM(name, weight, fix, windows_fix) {#name, #weight, fix, windows_fix},
#include "backend/nvidia/problems.def"
#include "core/problems.def"
#include "report/problems.def"
#undef WG_PROBLEM
};

/* The first that fits a line is used, and each kind once, unless the line names a GPU. */
static const struct message {
    const char *text;
    const char *kind;
    const char *meaning;
    int code, old_code; /* CUDA's number for it, and the one before CUDA 10.1 */
    bool names_gpu;
} messages[] = {
#define MESSAGE(text, kind, meaning)      \
    {                                     \
        text, #kind, meaning, 0, 0, false \
    }
#define OF_ONE_GPU(text, kind, meaning)  \
    {                                    \
        text, #kind, meaning, 0, 0, true \
    }
#define CUDA(code, old_code, text, kind, meaning)   \
    {                                               \
        text, #kind, meaning, code, old_code, false \
    }
    MESSAGE("NVIDIA-SMI has failed because you are not", no_permission,
            "nvidia-smi may not reach the driver"),
    MESSAGE("NVIDIA-SMI has failed", driver_not_loaded, "NVIDIA's kernel driver is not loaded"),
    MESSAGE("NVML: Driver Not Loaded", driver_not_loaded, "NVIDIA's kernel driver is not loaded"),
    MESSAGE("NVIDIA-SMI couldn't find", library_missing, "the driver's libraries are missing"),
    MESSAGE("libcuda.so.1: cannot open", library_missing, "the driver's libraries are missing"),
    MESSAGE("libnvidia-ml.so.1: cannot open", library_missing,
            "the driver's libraries are missing"),
    MESSAGE("Driver/library version mismatch", version_mismatch,
            "the kernel driver and its libraries are of different versions"),
    MESSAGE("nvml error: driver not loaded", driver_not_loaded,
            "NVIDIA's kernel driver is not loaded"),
    MESSAGE("driver/library version mismatch", version_mismatch,
            "the kernel driver and its libraries are of different versions"),
    MESSAGE("NVRM: API mismatch", version_mismatch,
            "the kernel driver and its libraries are of different versions"),
    MESSAGE("NVML: Insufficient Permissions", no_permission, "the GPU may not be opened"),
    MESSAGE("NVML: GPU access blocked", no_permission, "the GPU may not be opened"),
    MESSAGE("NVML: Unknown Error", nvml_cut_off, "NVML cannot reach the GPUs"),
    MESSAGE("Failed to initialize NVML", driver_error, "NVML could not start"),
    MESSAGE("insufficiently powered", no_power, "a GPU lacks power"),
    OF_ONE_GPU("Unable to determine the device handle", gpu_lost, "a GPU is lost"),
    MESSAGE("fallen off the bus", gpu_lost, "a GPU is lost"),
    OF_ONE_GPU("infoROM is corrupted", inforom_corrupt, "a card's own records are damaged"),
    MESSAGE("No devices were found", none_listed, "NVIDIA's driver lists no GPU"),
    MESSAGE("requires use of the NVIDIA open kernel", needs_open_module,
            "a card needs the open kernel module"),
    MESSAGE(".xx Legacy drivers", card_too_old, "a card needs an older branch of the driver"),
    MESSAGE("RmInitAdapter failed", not_started, "NVIDIA's driver could not start a card"),
    MESSAGE("nvidia-smi: command not found", smi_missing, "nvidia-smi is not installed"),
    MESSAGE("nvidia-smi: not found", smi_missing, "nvidia-smi is not installed"),
    MESSAGE("command not found: nvidia-smi", smi_missing, "nvidia-smi is not installed"),
    MESSAGE("'nvidia-smi' not found", smi_missing, "nvidia-smi is not installed"),
    MESSAGE("'nvidia-smi' is not recognized", smi_missing, "nvidia-smi is not installed"),
    MESSAGE("could not select device driver", no_container_toolkit, "Docker cannot pass GPUs in"),
    MESSAGE("unsatisfied condition: cuda>=", driver_too_old,
            "the driver is older than the image's CUDA"),
    CUDA(34, 0, "CUDA driver is a stub library", stub_library,
         "the toolkit's stub library was loaded, not the driver"),
    CUDA(35, 0, "driver version is insufficient", driver_too_old,
         "the driver is older than the program's CUDA"),
    CUDA(46, 0, "busy or unavailable", cuda_unavailable, "CUDA may not use the GPU"),
    CUDA(100, 38, "no CUDA-capable device is detected", none_listed, "CUDA finds no GPU"),
    CUDA(209, 48, "no kernel image is available", no_kernel_image,
         "the program has no code for the GPU"),
    CUDA(214, 39, "uncorrectable ECC error encountered", memory_errors,
         "a GPU's memory has failed"),
    CUDA(222, 0, "compiled with an unsupported toolchain", ptx_too_new,
         "the program's PTX is newer than the driver"),
    CUDA(304, 0, "OS call failed or operation not supported", system_refuses,
         "a system call of CUDA failed"),
    CUDA(802, 0, "system not yet initialized", fabric_manager,
         "CUDA is waiting for the NVSwitch fabric manager"),
    CUDA(803, 0, "unsupported display driver / cuda driver", version_mismatch,
         "the kernel driver and its libraries are of different versions"),
    CUDA(804, 0, "forward compatibility was attempted", forward_compatibility,
         "CUDA's library is newer than the kernel driver"),
    CUDA(805, 0, "MPS client failed to connect", mps_unreachable, "CUDA cannot reach MPS"),
    CUDA(999, 30, "CUDA unknown error", cuda_dead, "CUDA cannot start"),
    MESSAGE("cuInit: CUDA_ERROR_UNKNOWN", cuda_dead, "CUDA cannot start"),
    MESSAGE("CUDA driver initialization failed", cuda_not_initialized, "CUDA cannot start"),
    MESSAGE("Error 500: named symbol not found", driver_incomplete,
            "CUDA cannot find a part of its driver"),
    MESSAGE("driver on your system is too old", driver_too_old,
            "the driver is older than the program's CUDA"),
    MESSAGE("Found no NVIDIA driver", library_missing, "the program finds no NVIDIA driver"),
    MESSAGE("No CUDA GPUs are available", none_listed, "CUDA finds no GPU"),
    MESSAGE("is not compatible with the current PyTorch", no_kernel_image,
            "the program has no code for the GPU"),
    MESSAGE("Torch not compiled with CUDA", cpu_build, "this PyTorch is built for CPUs only"),
    MESSAGE("but torch.cuda.is_available() is False", torch_lacks_gpu, "PyTorch finds no GPU"),
    MESSAGE("hipErrorNoBinaryForGpu", no_kernel_image, "the program has no code for the GPU"),
    MESSAGE("No HIP GPUs are available", hip_lacks_gpu, "HIP finds no GPU"),
    MESSAGE("no ROCm-capable device is detected", hip_lacks_gpu, "HIP finds no GPU"),
    MESSAGE(": hipErrorNoDevice", hip_lacks_gpu, "HIP finds no GPU"),
    MESSAGE("out of memory. Tried to allocate", memory_ran_out,
            "the program ran out of GPU memory"),
    MESSAGE("CUDA error: out of memory", memory_ran_out, "the program ran out of GPU memory"),
    MESSAGE("illegal memory access was encountered", kernel_failed, "a kernel has failed"),
    MESSAGE("device-side assert triggered", kernel_failed, "a kernel has failed"),
    MESSAGE("invalid device ordinal", no_such_ordinal, "the program asks for a GPU that it lacks"),
    MESSAGE("ROCk module is NOT", amdgpu_not_loaded, "AMD's kernel driver is not loaded"),
    MESSAGE("Unable to open /dev/kfd read-write: No such", amdgpu_not_loaded,
            "/dev/kfd does not exist"),
    MESSAGE("Unable to open /dev/kfd", kfd_closed, "/dev/kfd may not be opened"),
    MESSAGE("failed with ERROR_INCOMPATIBLE_DRIVER", no_vulkan, "Vulkan finds no driver"),
    MESSAGE("Failed to detect any valid GPUs", no_vulkan, "Vulkan finds no GPU"),
    MESSAGE("clGetPlatformIDs(-1001)", no_opencl, "OpenCL finds no driver"),
#undef MESSAGE
#undef OF_ONE_GPU
#undef CUDA
};

enum {
    MOST_FAILURES = 64,
    SHORTEST_MESSAGE = 15,
    LONGEST_QUOTE = 160
};

struct failure {
    const struct kind *kind;
    char cause[LONGEST_QUOTE + 100];
};

static struct failure *failures_of(const struct wg_paste *paste, size_t *count)
{
    *count = paste ? paste->failures.size / sizeof(struct failure) : 0;
    return paste ? (void *)paste->failures.bytes : NULL;
}

bool wg_failures_have(const struct wg_report *report, const char *kind)
{
    size_t count;
    const struct failure *failures = failures_of(report->paste, &count);

    while (count > 0 && strcmp(failures[count - 1].kind->name, kind) != 0)
        count--;
    return count > 0;
}

void wg_failure_add(struct wg_report *report, const char *kind, const char *format, ...)
{
    struct wg_paste *paste = wg_paste_of(report);
    struct failure failure = {kinds, ""};
    size_t count;
    const struct failure *failures = failures_of(paste, &count);
    va_list arguments;

    if (!paste || count > MOST_FAILURES)
        return;
    while (failure.kind < kinds + WG_LENGTH(kinds) - 1 && strcmp(failure.kind->name, kind) != 0)
        failure.kind++;
    va_start(arguments, format);
    vsnprintf(failure.cause, sizeof failure.cause, format, arguments);
    va_end(arguments);

    for (size_t i = 0; i < count; i++) {
        if (!strcmp(failures[i].cause, failure.cause))
            return;
    }
    if (count == MOST_FAILURES)
        wg_report_warn(report, "the problems after line %zu are left out, as there are over %d",
                       report->reading->line_number, MOST_FAILURES);
    wg_buffer_append(&paste->failures, &failure, sizeof failure);
    if (paste->failures.failed)
        wg_report_fail_memory(report);
}

bool wg_failure_starts(const char *line)
{
    static const char *const starts[] = {"NVIDIA-SMI has failed", "NVIDIA-SMI couldn't find",
                                         "Failed to initialize NVML", "No devices were found",
                                         "Unable to determine the device handle"};

    for (size_t i = 0; i < WG_LENGTH(starts); i++) {
        if (*line == *starts[i] && wg_text_starts(line, starts[i]))
            return true;
    }
    return false;
}

/* The number in deviceQuery's "cudaGetDeviceCount returned 30" or "cuInit(0) returned 999". */
static int64_t returned_code(const char *line)
{
    const char *code = wg_field_value(line, "cudaGetDeviceCount returned", ' ');

    if (!code)
        code = wg_field_value(line, "cuInit(0) returned", ' ');
    return code ? wg_scan_digits(&code) : -1;
}

static bool has_no_platform(const char *line)
{
    const char *count = wg_field_value(line, "Number of platforms", ' ');

    return count && !strcmp(count, "0");
}

/* "NVRM: Xid (PCI:0000:3b:00): 48, ...". The rest is left out, so that repeats count once. */
static void note_xid(struct wg_report *report, const char *message)
{
    static const struct xid {
        int number;
        const char *kind, *words;
    } xids[] = {
#define XID(number, kind, remedy, words) {number, #remedy, words},
#include "backend/nvidia/xid_problems.def"
#undef XID
        {0, "xid_note", "an error of a GPU"},
    };
    const char *end = strstr(message, "): ");
    const struct xid *xid = xids;
    int64_t number;

    if (!end || end - message > LONGEST_QUOTE / 2)
        return;
    end += strlen("): ");
    number = wg_scan_digits(&end);
    while (xid->number && xid->number != number)
        xid++;
    wg_failure_add(report, xid->kind, "the driver has logged %s: \"%.*s\"", xid->words,
                   (int)(end - message), message);
}

/* Where an error that is not in the table starts, or NULL. */
static const char *other_error(const struct wg_search *search)
{
    static const char *const marks[] = {
        "CUDA error: ",       "CUDA Error: ", ": CUDA_ERROR_",         "HIP error: ",
        ": HSA_STATUS_ERROR", "NCCL error",   "nvidia-container-cli: "};
    const char *line = search->line;

    for (size_t i = 0; i < WG_LENGTH(marks); i++) {
        const char *mark = wg_search_find(search, marks[i]);

        /* A program's source has the same words, before a placeholder or a closing quote. */
        if (mark && !strpbrk(mark, "%{") && !strchr(";,", line[strlen(line) - 1]))
            return strlen(line) <= LONGEST_QUOTE ? line : mark;
    }
    return NULL;
}

void wg_failure_note(struct wg_report *report, const char *line)
{
    const int64_t code = returned_code(line);
    struct wg_search search;
    const char *rest;

    if (strnlen(line, SHORTEST_MESSAGE) < SHORTEST_MESSAGE)
        return;
    wg_search_begin(&search, line);
    for (const struct message *message = messages; message < messages + WG_LENGTH(messages);
         message++) {
        const char *quote = wg_search_find(&search, message->text);

        if (code > 0 && (code == message->code || code == message->old_code))
            quote = line;
        if (!quote)
            continue;
        if (strlen(line) <= LONGEST_QUOTE)
            quote = line;
        if (message->names_gpu || !wg_failures_have(report, message->kind))
            wg_failure_add(report, message->kind, "%s: \"%.*s\"", message->meaning, LONGEST_QUOTE,
                           quote);
        if (report->paste)
            report->paste->is_from_windows |= strstr(line, "WDDM") || strstr(line, "recognized");
        return;
    }
    if (code > 0)
        wg_failure_add(report, "driver_error", "CUDA could not start: \"%.*s\"", LONGEST_QUOTE,
                       line);
    else if (has_no_platform(line))
        wg_failure_add(report, "no_opencl", "OpenCL finds no driver: clinfo lists no platform");
    else if ((rest = strstr(line, "NVRM: Xid (")))
        note_xid(report, rest);
    else if ((rest = other_error(&search)) && !wg_failures_have(report, "unknown_error"))
        wg_failure_add(report, "unknown_error", "an error that whichgpu cannot explain: \"%.*s\"",
                       LONGEST_QUOTE, rest);
}

void wg_failures_commit(struct wg_report *report, const char *host)
{
    const struct wg_paste *paste = report->paste;
    struct wg_report_stream *reading = report->reading;
    size_t count;
    const struct failure *failures = failures_of(paste, &count);
    size_t faults = 0;

    for (size_t i = 0; i < count; i++)
        faults += strcmp(failures[i].kind->weight, "NOTE") != 0;
    for (size_t i = 0; i < count && i < MOST_FAILURES && !reading->failed; i++) {
        const struct kind *kind = failures[i].kind;

        /* This one names no cause, so it gives way to any fault that does. */
        if (faults > 1 && !strcmp(kind->name, "torch_lacks_gpu"))
            continue;
        /* Where no GPU is described, the failure is why the paste cannot answer. */
        const whichgpu_problem problem = {
            kind->name,
            !strcmp(kind->weight, "NOTE") ? WHICHGPU_NOTE
            : paste->has_gpus             ? WHICHGPU_FAULT
                                          : WHICHGPU_FAILURE,
            failures[i].cause,
            paste->is_from_windows && kind->windows_fix ? kind->windows_fix : kind->fix};

        reading->failed =
            !whichgpu_machine_add_host_problem(reading->machine, host, &problem, reading->error);
        reading->reports++;
    }
}
