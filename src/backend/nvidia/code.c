/* SPDX-License-Identifier: MIT */
/*
 * Which CUDA code a GPU and its driver run. Here a capability is a number such as 86, and a CUDA
 * version a number such as 1208 for 12.8.
 */
#include <stdlib.h>

#include "backend/code.h"
#include "backend/nvidia/nvidia.h"
#include "util/array.h"

enum {
    ANY_MINOR = 99,
    FIRST_WITH_MINOR_COMPATIBILITY = 1100,
    FIRST_WITH_ZSTD = 1204,
    FIRST_WITH_UNIFIED_TEGRA = 1302,
    FIRST_WITH_GROUPS = 1304,
};

static const struct {
    int version, branch;
} releases[] = {
#define RELEASE(version, branch) {version, branch},
#include "backend/nvidia/releases.def"
#undef RELEASE
};

/* The toolkits that build for a capability, and for those up to the next row. */
static const struct toolkits {
    int capability, first, last; /* a last of 0 has yet to come */
    int last_in_wheels;          /* where PyTorch's builds dropped it before the toolkit did */
} toolkits[] = {
    {10, 100, 605, 0},     {20, 300, 800, 0},     {30, 402, 1002, 0},    {35, 500, 1108, 0},
    {50, 605, 1209, 1206}, {60, 800, 1209, 1206}, {70, 900, 1209, 1206}, {75, 1000, 0, 0},
    {80, 1100, 0, 0},      {86, 1101, 0, 0},      {87, 1104, 0, 0},      {88, 1300, 0, 0},
    {89, 1108, 0, 0},      {100, 1208, 0, 0},     {101, 1208, 1209, 0},  {103, 1209, 0, 0},
    {107, 1304, 0, 0},     {110, 1300, 0, 0},     {120, 1208, 0, 0},     {121, 1209, 0, 0},
};

static int code_of(whichgpu_version_number version)
{
    return 100 * version.major + (version.minor < 0 ? 0 : version.minor);
}

static int capability_of(const whichgpu_gpu *gpu)
{
    whichgpu_version_number cc = gpu->values[PROP_cc].version;
    return 10 * cc.major + cc.minor;
}

static const struct toolkits *toolkits_for(const whichgpu_gpu *gpu)
{
    const struct toolkits *row = toolkits + WG_LENGTH(toolkits) - 1;
    while (row > toolkits && row->capability > capability_of(gpu))
        row--;
    return row;
}

whichgpu_version_number wg_nvidia_last_toolkit(const whichgpu_gpu *gpu)
{
    int last = toolkits_for(gpu)->last;
    return (whichgpu_version_number){last / 100, last % 100};
}

/* The newest CUDA version that the GPU's driver supports, or 0. */
static int driver_of(const whichgpu_gpu *gpu)
{
    if (wg_gpu_knows(gpu, PROP_cuda_version))
        return code_of(gpu->values[PROP_cuda_version].version);

    const char *text = wg_gpu_text(gpu, PROP_driver_version);
    long branch = text ? strtol(text, NULL, 10) : 0;
    int version = 0;
    for (size_t i = 0; i < WG_LENGTH(releases) && releases[i].branch <= branch; i++)
        version = releases[i].version;
    /* A branch after the table's last supports some later version. */
    return branch <= releases[WG_LENGTH(releases) - 1].branch ? version : 0;
}

static void say_version(struct wg_buffer *text, int version)
{
    if (version % 100 == ANY_MINOR)
        wg_say(text, "%d.x", version / 100);
    else
        wg_say(text, "%d.%d", version / 100, version % 100);
}

/* Such as "driver 580 or later, and this one supports CUDA 12.4". */
static void say_driver_for(struct wg_buffer *text, int version, const whichgpu_gpu *gpu)
{
    size_t row = 0;
    while (row < WG_LENGTH(releases) && releases[row].version != version)
        row++;
    if (row < WG_LENGTH(releases))
        wg_say(text, "driver %d or later", releases[row].branch);
    else
        wg_say(text, "a driver for CUDA %d.%d", version / 100, version % 100);
    wg_say(text, ", and this one supports CUDA ");
    say_version(text, driver_of(gpu));
}

/* Such as "CUDA 11.8 to 12.x": the versions that suit both the GPU and its driver. */
static void say_suitable(struct wg_buffer *text, const struct wg_build *build,
                         const whichgpu_gpu *gpu)
{
    const struct toolkits *row = toolkits_for(gpu);
    int last = build->is_prebuilt && row->last_in_wheels ? row->last_in_wheels : row->last;
    int driver = driver_of(gpu);
    if (driver >= FIRST_WITH_MINOR_COMPATIBILITY)
        driver += ANY_MINOR - driver % 100;
    if (driver >= row->first && (!last || driver < last))
        last = driver;

    wg_say(text, "CUDA ");
    say_version(text, row->first);
    if (last != row->first)
        wg_say(text, last ? " to " : " or later");
    if (last > row->first)
        say_version(text, last);
}

/* ---- Images ---- */

static bool is_tegra(int capability)
{
    return capability == 32 || capability == 53 || capability == 62 || capability == 72 ||
           capability == 87;
}

/* Thor's 10.1 was renamed 11.0, and is no member of the family 10. */
static int renamed(int capability)
{
    return capability == 101 ? 110 : capability;
}

static bool is_for(const struct wg_image *image, int capability)
{
    int target = renamed(image->number);
    if (image->suffix == 'a')
        return target == renamed(capability);
    if (image->form == FORM_PORTABLE && !image->suffix)
        return image->number <= capability || target == renamed(capability);
    if (is_tegra(target))
        return target == capability;
    return target / 10 == renamed(capability) / 10 && target <= renamed(capability);
}

static whichgpu_version_number toolkit_of(const struct wg_image *image)
{
    int major = image->isa_major, minor = image->isa_minor;
    if (major == 8 && minor >= 6)
        return (whichgpu_version_number){12, minor + 1};
    if (major >= 7)
        return (whichgpu_version_number){major + 4, minor};
    if (major == 6)
        return (whichgpu_version_number){9 + minor / 3, minor % 3};
    return (whichgpu_version_number){major == 5 ? 8 : 0, 0};
}

/* The first of the two variables that is switched on where the GPU was probed; or NULL. */
static const char *switched_on(const whichgpu_gpu *gpu, const char *first, const char *second)
{
    const char *const names[] = {first, second};
    for (size_t i = 0; !gpu->is_saved && i < WG_LENGTH(names); i++) {
        const char *value = wg_machine_note(gpu->machine, names[i]);
        if (value && strtol(value, NULL, 10) == 1)
            return names[i];
    }
    return NULL;
}

static bool is_older_than(const whichgpu_gpu *gpu, int version)
{
    return driver_of(gpu) != 0 && driver_of(gpu) < version;
}

/* A program that brings a driver library of its own is not bound by the installed one. */
static whichgpu_verdict refuse_driver(const struct wg_build *build, int version,
                                      const whichgpu_gpu *gpu, struct wg_buffer *why)
{
    say_driver_for(why, version, gpu);
    if (!build->brings_driver)
        return WHICHGPU_RUNS_NO;
    wg_say(why, ", but it brings a libcuda of its own");
    return WHICHGPU_RUNS_UNKNOWN;
}

static whichgpu_verdict judge_on_tegra(const struct wg_image *image, const struct wg_build *build,
                                       const whichgpu_gpu *gpu, struct wg_buffer *why)
{
    bool may_be_unified = capability_of(gpu) == 87 &&
                          !is_older_than(gpu, FIRST_WITH_UNIFIED_TEGRA) &&
                          (build->version.major == 0 || build->version.major >= 13);
    if (may_be_unified && driver_of(gpu) && code_of(build->version) >= FIRST_WITH_UNIFIED_TEGRA)
        return WHICHGPU_RUNS_NATIVE;
    if (!may_be_unified)
        return WHICHGPU_RUNS_NO;
    wg_say(why, "Orin runs %s code only if the build and the driver are CUDA 13.2 or later",
           image->target);
    return WHICHGPU_RUNS_UNKNOWN;
}

static whichgpu_verdict judge_packing(const struct wg_image *image, const struct wg_build *build,
                                      const whichgpu_gpu *gpu, struct wg_buffer *why)
{
    int needed = image->is_grouped ? FIRST_WITH_GROUPS : image->uses_zstd ? FIRST_WITH_ZSTD : 0;
    if (!is_older_than(gpu, needed))
        return WHICHGPU_RUNS_NATIVE;
    wg_say(why, "its %s code is compressed with %s, which needs ", image->target,
           image->is_grouped ? "--concat" : "zstd");
    whichgpu_verdict verdict = refuse_driver(build, needed, gpu, why);
    wg_say(why, "; upgrade the driver, or build %s",
           image->is_grouped ? "without --concat" : "with --compress-mode=none");
    /* NVIDIA names no driver for groups. That of CUDA 13.0 has been seen to fail. */
    return image->is_grouped && driver_of(gpu) > 1300 ? WHICHGPU_RUNS_UNKNOWN : verdict;
}

static whichgpu_verdict judge_image(const struct wg_image *image, const struct wg_build *build,
                                    const whichgpu_gpu *gpu, struct wg_buffer *why)
{
    int capability = capability_of(gpu);
    bool is_ptx = image->form == FORM_PORTABLE;
    if (!is_for(image, capability))
        return WHICHGPU_RUNS_NO;

    const char *variable = is_ptx ? switched_on(gpu, "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT")
                                  : switched_on(gpu, "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
    if (variable && !image->is_bare) {
        wg_say(why, "%s=1 makes the driver pass over its %s %s; unset it", variable, image->target,
               is_ptx ? "PTX" : "machine code");
        return WHICHGPU_RUNS_NO;
    }
    if (is_ptx && is_older_than(gpu, code_of(toolkit_of(image)))) {
        wg_say(why, "its %s PTX is version %d.%d, which needs ", image->target, image->isa_major,
               image->isa_minor);
        whichgpu_verdict verdict = refuse_driver(build, code_of(toolkit_of(image)), gpu, why);
        wg_say(why, "; upgrade the driver, or get machine code for sm_%d", capability);
        return verdict;
    }

    whichgpu_verdict verdict = is_ptx ? WHICHGPU_RUNS_JIT : WHICHGPU_RUNS_NATIVE;
    if (!is_ptx && is_tegra(capability) && image->number != capability)
        verdict = judge_on_tegra(image, build, gpu, why);
    whichgpu_verdict packing =
        verdict <= WHICHGPU_RUNS_JIT ? judge_packing(image, build, gpu, why) : verdict;
    return packing > verdict ? packing : verdict;
}

/* ---- Toolkits ---- */

/* The first drivers of CUDA 11.0 came before the promise to run later 11.x builds. */
static bool predates_compatibility(const whichgpu_gpu *gpu)
{
    const char *text = wg_gpu_text(gpu, PROP_driver_version);
    char *end = NULL;
    return text && strtol(text, &end, 10) == 450 && *end == '.' && strtol(end + 1, NULL, 10) < 80;
}

static whichgpu_verdict judge_build(const struct wg_build *build, const whichgpu_gpu *gpu,
                                    struct wg_buffer *why)
{
    int needed = code_of(build->version);
    if (needed >= FIRST_WITH_MINOR_COMPATIBILITY && !predates_compatibility(gpu))
        needed -= needed % 100;
    if (needed && !driver_of(gpu))
        wg_say(why, "the driver, whose version is unknown, must support CUDA %d", needed / 100);
    if (!is_older_than(gpu, needed))
        return WHICHGPU_RUNS_NATIVE;

    wg_say(why, "it is built with CUDA %d", build->version.major);
    if (build->version.minor >= 0)
        wg_say(why, ".%d", build->version.minor);
    wg_say(why, ", which needs ");
    whichgpu_verdict verdict = refuse_driver(build, needed, gpu, why);
    /* A newer driver is no help with a GPU that the build's toolkit has dropped. */
    int last = toolkits_for(gpu)->last;
    wg_say(why, "; %s%s ", last && needed > last ? "" : "upgrade the driver, or ",
           build->is_prebuilt ? "install a build for" : "build with");
    say_suitable(why, build, gpu);
    /* Only the runtime is known to refuse an older driver. */
    return build->has_runtime ? verdict : WHICHGPU_RUNS_UNKNOWN;
}

static whichgpu_verdict judge_compiler(const struct wg_build *build, unsigned oldest_number,
                                       const whichgpu_gpu *gpu, struct wg_buffer *why)
{
    int last = toolkits_for(gpu)->last;
    if (last && build->version.major > last / 100) {
        wg_say(why, "CUDA %d cannot compile for sm_%d; install a build for ", build->version.major,
               capability_of(gpu));
        say_suitable(why, &(struct wg_build){0}, gpu);
        return WHICHGPU_RUNS_NO;
    }
    if (capability_of(gpu) >= (int)oldest_number)
        return WHICHGPU_RUNS_JIT;
    wg_say(why, "its makers support sm_%u and later, and this GPU is sm_%d", oldest_number,
           capability_of(gpu));
    return WHICHGPU_RUNS_UNKNOWN;
}

static void advise(const struct wg_image *images, size_t count, const struct wg_build *build,
                   const whichgpu_gpu *gpu, struct wg_buffer *text)
{
    const struct toolkits *row = toolkits_for(gpu);
    int capability = capability_of(gpu), version = code_of(build->version);
    (void)images;
    (void)count;

    if (build->is_prebuilt) {
        wg_say(text, "install a build that has sm_%d, for ", capability);
        say_suitable(text, build, gpu);
        return;
    }
    wg_say(text, "build with -gencode arch=compute_%d,code=sm_%d", capability, capability);
    if (version < row->first || (row->last && version > row->last)) {
        wg_say(text, " and ");
        say_suitable(text, build, gpu);
    }
}

static const char *unknown(const whichgpu_gpu *gpu)
{
    return wg_gpu_knows(gpu, PROP_cc) ? NULL : "compute capability";
}

static void name_target(const whichgpu_gpu *gpu, struct wg_buffer *text)
{
    wg_say(text, "sm_%d", capability_of(gpu));
}

static const struct wg_known_library libraries[] = {
    {"cuda", LIBRARY_DRIVER, NULL},          {"nvcuda", LIBRARY_DRIVER, NULL},
    {"nvidia-*", LIBRARY_DRIVER, NULL},      {"nvml", LIBRARY_DRIVER, NULL},
    {"nvcuvid", LIBRARY_DRIVER, NULL},       {"cudart*", LIBRARY_RUNTIME, NULL},
    {"nvrtc*", LIBRARY_COMPILER, NULL},      {"nvjitlink*", LIBRARY_COMPILER, NULL},
    {"nvvm*", LIBRARY_COMPILER, NULL},       {"cudnn", LIBRARY_KERNELS, "libcudnn_"},
    {"cudnn64*", LIBRARY_KERNELS, "cudnn_"}, {"cudnn*", LIBRARY_KERNELS, NULL},
    {"cublas*", LIBRARY_KERNELS, NULL},      {"cufft*", LIBRARY_KERNELS, NULL},
    {"cufile*", LIBRARY_KERNELS, NULL},      {"cupti*", LIBRARY_KERNELS, NULL},
    {"curand*", LIBRARY_KERNELS, NULL},      {"cusolver*", LIBRARY_KERNELS, NULL},
    {"cusparse*", LIBRARY_KERNELS, NULL},    {"cutensor*", LIBRARY_KERNELS, NULL},
    {"nccl*", LIBRARY_KERNELS, NULL},        {"npp*", LIBRARY_KERNELS, NULL},
    {"nvinfer*", LIBRARY_KERNELS, NULL},     {"nvjpeg*", LIBRARY_KERNELS, NULL},
    {"nvshmem*", LIBRARY_KERNELS, NULL},     {0},
};

const struct wg_code_rules wg_cuda_code = {
    .title = "CUDA",
    .portable = "PTX",
    .needs = WG_PROPERTIES(PROP_cc, PROP_cuda_version, PROP_driver_version),
    .libraries = libraries,
    .package = "nvidia",
    .unknown = unknown,
    .judge_image = judge_image,
    .judge_build = judge_build,
    .judge_compiler = judge_compiler,
    .name_target = name_target,
    .advise = advise,
    .toolkit_of = toolkit_of,
};
