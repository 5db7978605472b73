#include "timer.h"

#include "buffers.h"
#include "device/launch.h"
#include "memory_needs.h"
#include "problem/error.h"
#include "problem/traffic.h"
#include "sweep.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_STEPS = 1024, COPIES = 2 };

/* Long enough that starting a replay, some microseconds, does not show in the result. */
static const double shortest_replay_microseconds = 1000;

struct tw_timer {
    tw_task task;
    int set_count;
    bool is_warm;
    tw_arena arena, workspace_arena;
    tw_buffers sets[TW_MAX_SETS];
    int64_t copy_bytes;
    void *copy_from[TW_MAX_SETS], *copy_to[TW_MAX_SETS];
};

typedef struct rival {
    const tw_timer *timer;
    const tw_kernel *kernel;
    tw_replay_step enqueue;
    tw_replay *replay;
    int steps;
    double *samples;
} rival;

static tw_status enqueue_kernel(void *context, int step)
{
    const rival *r = context;
    return tw_enqueue(r->kernel, &r->timer->task, &r->timer->sets[step % r->timer->set_count]);
}

static tw_status enqueue_own_copy(void *context, int step)
{
    const tw_timer *t = ((const rival *)context)->timer;
    const int set = step % t->set_count;
    return tw_device_launched(
        tw_sweep_copy(t->copy_to[set], t->copy_from[set], t->copy_bytes, tw_device_stream()));
}

static tw_status enqueue_platform_copy(void *context, int step)
{
    const tw_timer *t = ((const rival *)context)->timer;
    const int set = step % t->set_count;
    return tw_device_copy(t->copy_to[set], t->copy_from[set], (size_t)t->copy_bytes);
}

static tw_status make_set(tw_timer *t, int set)
{
    TW_TRY(tw_make_inputs(&t->arena, &t->task, TW_RANDOM, &t->sets[set]));
    TW_TRY(tw_make_outputs(&t->arena, &t->task, &t->sets[set]));
    TW_TRY(tw_arena_alloc(&t->arena, t->copy_bytes, &t->copy_from[set]));
    TW_TRY(tw_arena_alloc(&t->arena, t->copy_bytes, &t->copy_to[set]));
    /* Untouched pages are all one page of zeros, and zeros cost a GPU less power to move. */
    const tw_filling noise = {.pattern = TW_RANDOM, .dtype = TW_FP32};
    return tw_device_launched(
        tw_sweep_fill(noise, t->copy_from[set], t->copy_bytes / 4, tw_device_stream()));
}

tw_status tw_timer_create(const tw_task *task, bool warm, tw_timer **timer)
{
    *timer = NULL;
    tw_device_info device;
    TW_TRY(tw_device_query(&device));
    const double wanted = warm ? 1 : tw_cold_sets(task, device.cache_bytes);
    const int set_count = (int)fmin(wanted, TW_MAX_SETS);
    TW_TRY(tw_device_open());
    TW_TRY(tw_require_memory(tw_timer_bytes(task, set_count)));

    tw_timer *made = calloc(1, sizeof *made);
    if (!made)
        return tw_fail(TW_OUT_OF_MEMORY, "no memory for the timer");
    made->task = *task;
    made->set_count = set_count;
    made->is_warm = warm || wanted > TW_MAX_SETS;
    made->copy_bytes = tw_floor_bytes(task) / 32 * 16 + 16; /* Read once and written once. */
    tw_status status = TW_OK;
    for (int set = 0; set < set_count && status == TW_OK; ++set)
        status = make_set(made, set);
    if (status == TW_OK)
        *timer = made;
    else
        tw_timer_destroy(made);
    return status;
}

void tw_timer_destroy(tw_timer *timer)
{
    if (timer) {
        tw_arena_release(&timer->arena);
        tw_arena_release(&timer->workspace_arena);
    }
    free(timer);
}

bool tw_timer_is_warm(const tw_timer *timer)
{
    return timer->is_warm;
}

const tw_buffers *tw_timer_set(const tw_timer *timer, int number)
{
    return number < timer->set_count ? &timer->sets[number] : NULL;
}

/* One workspace serves every set, as it would every layer of a model. */
static tw_status provide_workspace(tw_timer *t, const tw_kernel *kernel)
{
    const size_t bytes = tw_kernel_workspace_bytes(kernel, &t->task);
    if (bytes <= t->sets[0].workspace_bytes)
        return TW_OK;
    tw_arena_release(&t->workspace_arena);
    void *workspace = NULL;
    const tw_status status = tw_arena_alloc(&t->workspace_arena, (int64_t)bytes, &workspace);
    for (int set = 0; set < t->set_count; ++set) {
        t->sets[set].workspace = workspace;
        t->sets[set].workspace_bytes = workspace ? bytes : 0;
    }
    return status;
}

/* Records whole turns through the sets, as many as make a replay long enough, and warms it up. */
static tw_status record(rival *r, int warmups)
{
    const int sets = r->timer->set_count;
    double turn = 0;
    TW_TRY(r->enqueue(r, 0)); /* A first launch loads the kernel's code. */
    TW_TRY(tw_replay_record(r->enqueue, r, sets, &r->replay));
    TW_TRY(tw_replay_time(r->replay, &turn));
    r->steps = sets;
    if (turn < shortest_replay_microseconds) {
        TW_TRY(tw_replay_time(r->replay, &turn)); /* A first replay uploads the graph. */
        const int most_turns = MAX_STEPS / sets;
        r->steps *= (int)fmin(ceil(shortest_replay_microseconds / turn), most_turns);
        tw_replay_destroy(r->replay);
        TW_TRY(tw_replay_record(r->enqueue, r, r->steps, &r->replay));
        TW_TRY(tw_replay_time(r->replay, &turn));
    }
    for (int i = 0; i < warmups; ++i)
        TW_TRY(tw_replay_time(r->replay, &turn));
    return TW_OK;
}

static tw_status run_rounds(rival *rivals, int count, const tw_race *race, int *rounds)
{
    int order[TW_MAX_RIVALS + COPIES];
    for (int i = 0; i < count; ++i) {
        TW_TRY(record(&rivals[i], race->warmups));
        order[i] = i;
    }
    for (int round = 0; round < *rounds; ++round) {
        for (int i = 0; i < count; ++i) {
            const int drawn = i + (int)(tw_hash((uint32_t)round, i) % (uint32_t)(count - i));
            const int next = order[drawn];
            order[drawn] = order[i];
            order[i] = next;
            TW_TRY(tw_replay_time(rivals[next].replay, &rivals[next].samples[round]));
        }
        if (count > 0 && race->too_slow > 0 &&
            rivals[0].samples[0] / rivals[0].steps > race->too_slow)
            *rounds = 1;
    }
    return TW_OK;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static tw_timing summarise(const rival *r, int rounds)
{
    double *s = r->samples;
    qsort(s, (size_t)rounds, sizeof *s, ascending);
    const double median = (s[(rounds - 1) / 2] + s[rounds / 2]) / 2;
    const double range = s[rounds - 1 - rounds / 4] - s[rounds / 4];
    return (tw_timing){median / r->steps, median > 0 ? range / median : 0};
}

tw_status tw_timer_race(tw_timer *timer, const tw_race *race, tw_race_result *result)
{
    rival rivals[TW_MAX_RIVALS + COPIES];
    int count = 0;
    for (int i = 0; i < race->kernel_count; ++i) {
        TW_TRY(provide_workspace(timer, race->kernels[i]));
        rivals[count++] =
            (rival){.timer = timer, .kernel = race->kernels[i], .enqueue = enqueue_kernel};
    }
    if (race->with_floor) {
        rivals[count++] = (rival){.timer = timer, .enqueue = enqueue_own_copy};
        rivals[count++] = (rival){.timer = timer, .enqueue = enqueue_platform_copy};
    }
    double *samples = calloc((size_t)(count + 1) * (size_t)race->rounds, sizeof *samples);
    if (!samples)
        return tw_fail(TW_OUT_OF_MEMORY, "no memory for %d rounds", race->rounds);
    for (int i = 0; i < count; ++i)
        rivals[i].samples = samples + (ptrdiff_t)i * race->rounds;

    int rounds = race->rounds;
    const tw_status status = run_rounds(rivals, count, race, &rounds);
    *result = (tw_race_result){.floor = {INFINITY, 0}};
    for (int i = 0; i < count; ++i) {
        const tw_timing timing = summarise(&rivals[i], rounds);
        if (i < race->kernel_count)
            result->kernels[i] = timing;
        else if (timing.microseconds < result->floor.microseconds)
            result->floor = timing;
        tw_replay_destroy(rivals[i].replay);
    }
    free(samples);
    return status;
}

tw_status tw_timer_launch(tw_timer *timer, const tw_kernel *kernel, int launches)
{
    TW_TRY(provide_workspace(timer, kernel));
    for (int step = 0; step < launches; ++step)
        TW_TRY(tw_enqueue(kernel, &timer->task, &timer->sets[step % timer->set_count]));
    return tw_device_wait();
}
