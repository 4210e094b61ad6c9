/* SPDX-License-Identifier: MIT */
/* What a probe asks. It is plain data, because it is sent to another process as it is. */
#ifndef WG_CORE_QUESTION_H
#define WG_CORE_QUESTION_H

#include "core/gpu_name.h"
#include "core/identity.h"

/* What a caller or a selection wants to know, by how much trouble it is worth. */
struct wg_wants {
    struct wg_property_set always;    /* even if a sleeping GPU has to be woken for it */
    struct wg_property_set usually;   /* the same, except under WHICHGPU_LET_SLEEP */
    struct wg_property_set if_awake;  /* not worth waking any GPU for */
    struct wg_property_set if_rivals; /* tie-breaks, which a lone GPU does not need */
    wg_sources apis;                  /* the backends whose GPUs are sought; SOURCE_NONE for all */
    enum wg_source rivals;            /* the backend whose GPUs a pick has to choose between */
};

/* A GPU on the PCI bus. */
struct wg_card {
    struct wg_pci pci;
    uint32_t device_and_vendor;
};

static inline uint16_t wg_card_device_id(const struct wg_card *card)
{
    return (uint16_t)(card->device_and_vendor >> 16);
}

enum {
    WG_MOST_CARDS = 160 /* keeps a request within the 4096 bytes that runners allow for */
};

/* The GPUs on which a source has crashed, by their positions in its own order. */
struct wg_culprits {
    uint32_t count;
    uint32_t positions[4];
};

struct wg_question {
    struct wg_wants wants;
    struct wg_property_set wanted;     /* all but the tie-breaks, with their inputs */
    struct wg_property_set tie_breaks; /* with their inputs */
    struct wg_gpu_name focus;          /* the one GPU to read in full, if any */
    unsigned flags;                    /* enum whichgpu_probe_flag */
    bool is_thorough;                  /* the doctor asks */
    bool is_isolated;                  /* drivers are loaded in a process of their own */
    bool is_serial;                    /* GPUs are to be read one after the other */
    bool keeps_open;                   /* a driver may be left running for the next question */
    struct wg_culprits culprits;       /* which are then read last */

    /* The GPUs that the source is asked about, for one that does not list them itself. */
    uint32_t card_count;
    struct wg_card cards[WG_MOST_CARDS];
};

static inline bool wg_question_wants(const struct wg_question *question, enum wg_property_id id)
{
    return wg_set_has(&question->wanted, id) || wg_set_has(&question->tie_breaks, id);
}

static inline bool wg_question_has_focus(const struct wg_question *question)
{
    return question->focus.by != NAMED_NOT;
}

#endif
