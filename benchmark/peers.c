/* What `tilewright compare` calls through ctypes. A peer, such as PyTorch, enters the race as a
 * kernel whose launch function is a callback, so that one timer measures all. */
#include "check.h"
#include "device/launch.h"
#include "timer.h"

typedef tw_status (*tw_launcher)(const tw_task *task, const tw_buffers *buffers, void *stream);

/* Valid until its place, below TW_MAX_RIVALS, is given again. */
const tw_kernel *tw_peer(int place, tw_launcher launch)
{
    static tw_kernel peers[TW_MAX_RIVALS];
    peers[place] = (tw_kernel){.name = "peer", .launch = launch};
    return &peers[place];
}

/* Sets *is_wrong, and then leaves the reason for tw_last_error. */
tw_status tw_verify(const tw_task *task, const tw_kernel *kernel, bool *is_wrong)
{
    tw_verdict verdict;
    TW_TRY(tw_check_once(task, kernel, &verdict));
    *is_wrong = tw_verdict_is_wrong(&verdict);
    if (*is_wrong)
        tw_set_error("", "%s", verdict.reason);
    return TW_OK;
}

/* Writes the median microseconds of each kernel, and then those of the floor. */
tw_status tw_race_peers(tw_timer *timer, const tw_kernel *const *kernels, int count, int rounds,
                        double *microseconds)
{
    tw_race race = {.kernel_count = count, .with_floor = true, .warmups = 2, .rounds = rounds};
    tw_race_result result;
    for (int i = 0; i < count; ++i)
        race.kernels[i] = kernels[i];
    TW_TRY(tw_timer_race(timer, &race, &result));
    for (int i = 0; i < count; ++i)
        microseconds[i] = result.kernels[i].microseconds;
    microseconds[count] = result.floor.microseconds;
    return TW_OK;
}
