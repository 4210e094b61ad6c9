/* SPDX-License-Identifier: MIT */
/* Why PyTorch has no GPU, from the lines of collect_env that describe its build. */
#include <string.h>

#include "report/fields.h"
#include "report/paste.h"
#include "util/array.h"
#include "util/text.h"

#define BUILD "CUDA used to build PyTorch"

/* The oldest driver branch that runs a build, or 0. */
static int branch_for(whichgpu_version_number cuda)
{
    static const struct {
        int version, branch;
    } releases[] = {
#define RELEASE(version, branch) {version, branch},
#include "backend/nvidia/releases.def"
#undef RELEASE
    };
    /* Since CUDA 11, any driver of the same major version will do. */
    const int64_t version = 100 * (int64_t)cuda.major + (cuda.major < 11 ? cuda.minor : 0);

    for (size_t i = 0; i < WG_LENGTH(releases); i++) {
        if (releases[i].version == version)
            return releases[i].branch;
    }
    return 0;
}

void wg_torch_tell(struct wg_report *report)
{
    const struct wg_torch torch = report->torch;
    const int needed = branch_for(torch.cuda);

    report->torch = (struct wg_torch){0};
    /* On a machine without a GPU, such as a Mac, nothing is wrong with PyTorch. */
    if (!torch.lacks_gpu || !report->paste || !report->paste->has_gpus)
        return;

    const bool is_too_new = torch.driver > 0 && torch.driver < needed;
    const char *kind = torch.lacks_cuda ? "cpu_build"
                       : is_too_new     ? "driver_too_old"
                                        : "torch_lacks_gpu";

    if (wg_failures_have(report, kind))
        return;
    if (torch.lacks_cuda)
        wg_failure_add(report, kind, "collect_env says that this PyTorch is built without CUDA");
    else if (is_too_new)
        wg_failure_add(report, kind,
                       "this PyTorch is built for CUDA %d.%d, which needs driver %d or later, and "
                       "the driver is %d",
                       torch.cuda.major, torch.cuda.minor, needed, torch.driver);
    else
        wg_failure_add(report, kind, "collect_env says that PyTorch finds no GPU");
}

bool wg_torch_starts(const char *line)
{
    return wg_field_value(line, BUILD, ':') != NULL;
}

static void note_build(struct wg_report *report, const char *cuda)
{
    /* A build for ROCm has "N/A" here. */
    static const char *const nothing[] = {"None", "Could not collect", NULL};
    const whichgpu_value version = wg_scan_version(cuda);

    wg_torch_tell(report); /* a paste may describe several environments */
    report->torch.lacks_cuda = wg_scan_is_any(cuda, nothing);
    if (version.type == WHICHGPU_VERSION)
        report->torch.cuda = version.version;
}

void wg_torch_note(struct wg_report *report, const char *line)
{
    const char *value;

    /* A cut line may have lost a digit. */
    if (!strchr("cin", wg_lower(*line)) || report->reading->line_is_open)
        return;
    if ((value = wg_field_value(line, BUILD, ':'))) {
        note_build(report, value);
    } else if ((value = wg_field_value(line, "Is CUDA available", ':'))) {
        report->torch.lacks_gpu = wg_scan_is(value, "False") || wg_scan_is(value, "No");
    } else if ((value = wg_field_value(line, "Nvidia driver version", ':'))) {
        const whichgpu_value driver = wg_scan_version(value);

        report->torch.driver = driver.type == WHICHGPU_VERSION ? driver.version.major : 0;
    }
}
