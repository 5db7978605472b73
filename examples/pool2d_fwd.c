/* Max pooling of fp16 NHWC images, with the arguments of Composable Kernel's client program. */
#include "arguments.h"
#include "half.h"

#include <stdbool.h>

static const char usage[] =
    "expected: pool2d_fwd verify init repeat [N C Y X Hi Wi Sy Sx LeftPy LeftPx RightPy RightPx]\n"
    "  verify  0 or 1\n"
    "  init    0 none, 1 ones, 2 integers, 3 decimals\n"
    "  repeat  the number of timed runs";

/* clang-format off */
enum { VERIFY, INIT, REPEAT, N, C, Y, X, HI, WI, SY, SX, LEFT_Y, LEFT_X, RIGHT_Y, RIGHT_X, COUNT };
static const char *const names[COUNT] = {
    "verify", "init", "repeat", "N", "C", "Y", "X", "Hi", "Wi", "Sy", "Sx",
    "LeftPy", "LeftPx", "RightPy", "RightPx"};
static const long least[COUNT] = {0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0};
static const long usual[COUNT] = {0, 0, 0, 128, 192, 3, 3, 71, 71, 2, 2, 1, 1, 1, 1};
/* clang-format on */

enum { NO_INIT, ONES, INTEGERS, DECIMALS };

static void read_arguments(int argc, char **argv, long *values)
{
    if (argc != 1 + N && argc != 1 + COUNT)
        stop(EXIT_BAD_INPUT, usage);
    memcpy(values, usual, sizeof usual);
    for (int i = 0; i < argc - 1; ++i) {
        const long most = i == VERIFY ? 1 : i == INIT ? DECIMALS : INT32_MAX;
        values[i] = number_argument(names[i], argv[1 + i], least[i], most);
    }
}

static tw_problem problem_of(const long *a)
{
    return (tw_problem){
        .struct_size = sizeof(tw_problem),
        .op = TW_POOL,
        .dtype = TW_FP16,
        .layout = TW_NHWC,
        .mode = TW_MAX,
        .batch = a[N],
        .channels = a[C],
        .size = {a[HI], a[WI]},
        .window = {a[Y], a[X]},
        .stride = {a[SY], a[SX]},
        .pad_left = {a[LEFT_Y], a[LEFT_X]},
        .pad_right = {a[RIGHT_Y], a[RIGHT_X]},
    };
}

/* Orders as the numbers do. */
static int rank_of(uint16_t half)
{
    return half & HALF_SIGN ? HALF_SIGN - half : half;
}

static void fill(uint16_t *input, size_t count, long init)
{
    uint32_t state = 1;
    for (size_t i = 0; i < count; ++i) {
        state = state * 1664525 + 1013904223;
        const int draw = (int)(state >> 16);
        input[i] = half_of(init == ONES       ? 1
                           : init == INTEGERS ? (float)(draw % 11 - 5)
                           : init == DECIMALS ? (float)(draw - 32768) / 6553.6F
                                              : 0);
    }
}

static uint16_t maximum_at(const long *a, const uint16_t *input, long n, long row, long column,
                           long c)
{
    uint16_t best = HALF_MINUS_INFINITY;
    const long top = row * a[SY] - a[LEFT_Y], left = column * a[SX] - a[LEFT_X];
    for (long y = top < 0 ? 0 : top; y < top + a[Y] && y < a[HI]; ++y)
        for (long x = left < 0 ? 0 : left; x < left + a[X] && x < a[WI]; ++x) {
            const uint16_t value = input[((n * a[HI] + y) * a[WI] + x) * a[C] + c];
            best = rank_of(value) > rank_of(best) ? value : best;
        }
    return best;
}

static bool is_right(const long *a, const uint16_t *input, const tw_tensor *tensor,
                     const void *on_device)
{
    uint16_t *output = host_alloc((size_t)tensor->bytes);
    device_copy(output, on_device, (size_t)tensor->bytes);
    const uint16_t *next = output;
    bool right = true;
    for (long n = 0; n < a[N]; ++n)
        for (long row = 0; row < tensor->shape[2]; ++row)
            for (long column = 0; column < tensor->shape[3]; ++column)
                for (long c = 0; c < a[C]; ++c)
                    right &= *next++ == maximum_at(a, input, n, row, column, c);
    free(output);
    return right;
}

int main(int argc, char **argv)
{
    long a[COUNT];
    read_arguments(argc, argv, a);
    const tw_problem problem = problem_of(a);
    tw_plan *plan = NULL;
    require(tw_plan_create(&problem, &plan));
    printf("Kernel: %s (%s)\n", tw_plan_kernel_name(plan), tw_plan_reason(plan));

    const tw_tensor *output = tw_plan_output(plan, 0);
    const size_t input_bytes = (size_t)tw_plan_input(plan, 0)->bytes;
    void *on_device = device_alloc(input_bytes);
    uint16_t *input = host_alloc(input_bytes);
    fill(input, input_bytes / sizeof *input, a[INIT]);
    device_copy(on_device, input, input_bytes);
    const tw_buffers buffers = {
        .struct_size = sizeof buffers,
        .inputs = {on_device},
        .outputs = {device_alloc((size_t)output->bytes)},
        .workspace = device_alloc(tw_plan_workspace_bytes(plan)),
        .workspace_bytes = tw_plan_workspace_bytes(plan),
    };

    require(tw_plan_run(plan, &buffers, NULL)); /* The first run loads the kernel. */
    const double milliseconds = milliseconds_of(plan, &buffers, a[REPEAT]);
    const double operations = 2 * ((double)output->bytes / sizeof *input) * (double)(a[Y] * a[X]);
    const double bytes = (double)input_bytes + (double)output->bytes;
    printf("Perf: %g ms, %g TFlops, %g GB/s\n", milliseconds, operations / 1e9 / milliseconds,
           bytes / 1e6 / milliseconds);

    const bool passes = !a[VERIFY] || is_right(a, input, output, buffers.outputs[0]);
    if (a[VERIFY])
        printf("Verification: %s\n", passes ? "PASS" : "FAIL");
    device_free(buffers.workspace);
    device_free(buffers.outputs[0]);
    device_free(on_device);
    free(input);
    tw_plan_destroy(plan);
    return passes ? EXIT_SUCCESS : EXIT_WRONG;
}
