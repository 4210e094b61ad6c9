/* SPDX-License-Identifier: MIT */
/* Telling the GPUs that are worth waiting for from those that will never do. */
#include "derive/derive.h"
#include "reserve/reservation.h"
#include "util/text.h"

/* Whether the property changes with the load. A setting can change too, but not by waiting. */
static bool follows_load(const whichgpu_property *property)
{
    return property && wg_property_is(property->id, TRAIT_LOAD);
}

static bool is_now(const struct wg_expression *expression, const whichgpu_gpu *gpu, bool truth)
{
    whichgpu_value value = wg_expression_evaluate(expression, gpu);
    return wg_is_known(value) && value.boolean == truth;
}

/* To learn whether waiting could ever help, tries the comparison with no memory and with all. */
static bool is_at_an_extreme(const struct wg_expression *comparison, const whichgpu_gpu *gpu,
                             enum wg_property_id id, bool truth)
{
    whichgpu_gpu imagined = *gpu;
    imagined.values[id] = wg_integer(0);
    if (is_now(comparison, &imagined, truth))
        return true;
    imagined.values[id] = wg_integer(wg_gpu_capacity(gpu));
    return is_now(comparison, &imagined, truth);
}

static bool may_compare(const struct wg_expression *comparison, const whichgpu_gpu *gpu, bool truth)
{
    const whichgpu_property *left = comparison->operands[0].property;
    const whichgpu_property *right = comparison->operands[1].property;
    if (is_now(comparison, gpu, truth))
        return true;
    if (!follows_load(left) && !follows_load(right))
        return false;

    /* A value that is unknown now will stay so, but for users, which only an idle GPU lacks. */
    enum wg_property_id id = follows_load(left) ? left->id : right->id;
    if (!wg_gpu_knows(gpu, id))
        return id == PROP_users;
    bool orders_memory =
        (id == PROP_memory_free || id == PROP_memory_used || id == PROP_memory_unpromised) &&
        comparison->op >= OP_LESS && comparison->op <= OP_GREATER_OR_EQUAL &&
        !(follows_load(left) && follows_load(right)) && wg_gpu_capacity(gpu) >= 0;
    return !orders_memory || is_at_an_extreme(comparison, gpu, id, truth);
}

/* Whether some load could give the expression this truth. In doubt it could. */
static bool may_become(const struct wg_expression *expression, const whichgpu_gpu *gpu, bool truth)
{
    if (expression->op == OP_NOT)
        return may_become(expression->children[0], gpu, !truth);
    if (expression->op != OP_AND && expression->op != OP_OR)
        return may_compare(expression, gpu, truth);

    bool first = may_become(expression->children[0], gpu, truth);
    bool second = may_become(expression->children[1], gpu, truth);
    return (expression->op == OP_AND) == truth ? first && second : first || second;
}

const char *wg_attempt_rules_out(const struct wg_attempt *attempt, const whichgpu_gpu *gpu)
{
    uint64_t key = wg_gpu_key(gpu);
    if (key == 0)
        return "has no identity to reserve it by";
    if (attempt->parent && !wg_ticket_find(attempt->parent, key))
        return "outside the reservation that this job runs in";
    if (wg_gpu_has_load_failure(gpu))
        return "its load could not be read";
    if (wg_attempt_shares(attempt) && wg_attempt_capacity(attempt, gpu) < 0)
        return "cannot be shared, because its memory is unknown";
    if (wg_attempt_shares(attempt) &&
        wg_attempt_capacity(attempt, gpu) < wg_attempt_share(attempt, gpu))
        return "its whole memory is less than the share";
    return NULL;
}

void wg_attempt_find_candidates(struct wg_attempt *attempt)
{
    const whichgpu_machine *machine = attempt->reservation->machine;
    const struct wg_expression *where = attempt->selection.where;
    whichgpu_selection without_where = attempt->selection;
    without_where.where = NULL;

    const whichgpu_gpu *fitting[WG_TICKET_GPUS];
    size_t count = 0;
    for (size_t i = 0; i < machine->count && count < WG_TICKET_GPUS; i++) {
        const whichgpu_gpu *gpu = machine->gpus[i];
        if (wg_selection_rejects(&without_where, gpu, NULL) || wg_attempt_rules_out(attempt, gpu) ||
            (where && !may_become(where, gpu, true)))
            continue;
        fitting[count++] = gpu;
    }

    /* A vendor with too few for the job is not worth waiting for. */
    const whichgpu_gpu *gpus[WG_TICKET_GPUS];
    attempt->candidate_count = 0;
    for (size_t i = 0; i < count; i++) {
        const whichgpu_gpu *gpu = fitting[i];
        if (count >= attempt->selection.count &&
            wg_count_partners(&attempt->selection, gpu, fitting, count) < attempt->selection.count)
            continue;
        gpus[attempt->candidate_count] = gpu;
        attempt->candidates[attempt->candidate_count++] =
            (struct wg_candidate){gpu, wg_gpu_key(gpu)};
    }
    wg_attempt_weigh(attempt, gpus, attempt->candidate_count);
}

bool wg_attempt_could_start(const struct wg_attempt *attempt)
{
    return attempt->candidate_count >= attempt->selection.count + attempt->ticket->leave;
}

/* Hashes the terms that depend on the load. The others have already decided the candidates. */
static uint64_t hash_load_terms(uint64_t hash, const struct wg_expression *expression)
{
    struct wg_property_set used = {0};
    wg_expression_add_properties(expression, &used);
    if (expression->op == OP_AND)
        return hash_load_terms(hash_load_terms(hash, expression->children[0]),
                               expression->children[1]);
    WG_EACH_MEMBER (id, &used) {
        if (follows_load(wg_property(id)))
            return wg_hash(hash, expression->text, expression->length);
    }
    return hash;
}

uint64_t wg_attempt_line(const struct wg_attempt *attempt)
{
    const uint64_t terms[] = {attempt->ledger->self.user, attempt->ticket->count,
                              attempt->ticket->leave};
    uint64_t hash = wg_hash(WG_HASH_START, terms, sizeof terms);
    for (size_t i = 0; i < attempt->candidate_count; i++)
        hash = wg_hash(hash, &attempt->candidates[i].key, sizeof attempt->candidates[i].key);
    return (attempt->selection.where ? hash_load_terms(hash, attempt->selection.where) : hash) | 1;
}
