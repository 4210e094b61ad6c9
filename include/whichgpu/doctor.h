/* SPDX-License-Identifier: MIT */
/*
 * Why a program cannot use the GPU, as `whichgpu doctor` tells it. The findings are a machine's
 * problems; see whichgpu_machine_problem().
 *
 * <whichgpu/whichgpu.h> has the rules on errors, ownership, threads and waiting.
 */
#ifndef WHICHGPU_DOCTOR_H
#define WHICHGPU_DOCTOR_H

#include <whichgpu/whichgpu.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Like whichgpu_probe_run(), but asks every source afresh about everything, and then examines the
 * device files, the installed toolkit and the lock directory too. CUDA is asked only if the probe
 * is isolated, has a runner or allows CUDA. An isolated one also does what whichgpu_choice_verify()
 * does, on each GPU where that disturbs no job.
 *
 * It blocks for the drivers, and returns a machine, which the caller frees. Returns NULL only when
 * memory runs out, or with WHICHGPU_CANCELLED.
 */
WHICHGPU_API whichgpu_machine *whichgpu_probe_examine(const whichgpu_probe *probe,
                                                      whichgpu_error *error);

/*
 * Examines a machine that was read from reports: it adds the problems that their values show, such
 * as a sick GPU. It asks no driver. Returns false only when memory runs out. Since 1.1.
 */
WHICHGPU_API bool whichgpu_machine_examine(whichgpu_machine *machine, whichgpu_error *error);

/*
 * Adds the problem "too_few_gpus" to an examined machine, unless at least count of its GPUs are
 * healthy and fit the selection's WHERE and FOR. A GPU that is split into slices counts once, and
 * each host of a fleet is held to the count. A count above 0 also turns into notes the problems
 * that say nothing of those GPUs: the CUDA toolkit's, and without a FOR, "device_closed".
 *
 * Too few GPUs is no failure: it returns false only when memory runs out. Since 1.1.
 */
WHICHGPU_API bool whichgpu_machine_expect(whichgpu_machine *machine,
                                          const whichgpu_selection *selection, size_t count,
                                          whichgpu_error *error);

/*
 * Finds out whether CUDA can use each chosen GPU, by creating a context in a child process. Call it
 * when a job has failed, before its GPUs are released. It blocks for about half a second, and gives
 * each GPU so many milliseconds: 0 for the default of 30 seconds, or -1 for ever.
 *
 * Returns false with WHICHGPU_DRIVER_FAILED if a GPU is broken. No user's pick then gives that one
 * out until it passes, and isolated picks try it again about once a minute. What may be this
 * process's own trouble, such as a missing library, is no failure. It also fails where
 * whichgpu_probe_isolate() does. Since 1.1.
 */
WHICHGPU_API bool whichgpu_choice_verify(const whichgpu_choice *choice, int64_t milliseconds,
                                         whichgpu_error *error);

#ifdef __cplusplus
}
#endif

#endif
