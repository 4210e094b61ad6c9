/* SPDX-License-Identifier: MIT */
/* Reading CUDA_VISIBLE_DEVICES as the driver does. tests/captures has the driver's own answers. */
#ifndef WG_BACKEND_NVIDIA_MASK_H
#define WG_BACKEND_NVIDIA_MASK_H

#include "backend/nvidia/nvidia.h"
#include "util/text.h"

struct wg_mask_entry {
    struct wg_item item;
    bool is_number;
    bool is_uuid; /* by its prefix */
    uint32_t number;
};

/* Steps a zeroed entry through the mask. False after the last one. */
bool wg_mask_next(const char *mask, struct wg_mask_entry *entry);

/* The one GPU that the entry names, by cuda_id or by UUID, or NULL. */
whichgpu_gpu *wg_mask_find(const whichgpu_machine *machine, const struct wg_mask_entry *entry);

#endif
