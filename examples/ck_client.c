/* Forward convolution, with the arguments of Composable Kernel's client program. */
#include "arguments.h"
#include "half.h"

#include <stdbool.h>

static const char usage[] =
    "expected: ck_client conv_fwd dtype in_layout weight_layout out_layout verify init print time\n"
    "                    N K C Y X Hi Wi Sy Sx Dy Dx LeftPy LeftPx RightPy RightPx\n"
    "  dtype    0 fp32, 1 fp16\n"
    "  layouts  0 channels first, 1 channels last\n"
    "  verify   0 or 1\n"
    "  init     0 none, 1 integers, 2 decimals\n"
    "  print    1 prints every tensor\n"
    "  time     the number of timed runs; 0 times nothing";

/* clang-format off */
enum { DTYPE, IN_LAYOUT, WEIGHT_LAYOUT, OUT_LAYOUT, VERIFY, INIT, PRINT, TIME,
       N, K, C, Y, X, HI, WI, SY, SX, DY, DX, LEFT_Y, LEFT_X, RIGHT_Y, RIGHT_X, COUNT };
static const char *const names[COUNT] = {
    "dtype", "in_layout", "weight_layout", "out_layout", "verify", "init", "print", "time",
    "N", "K", "C", "Y", "X", "Hi", "Wi", "Sy", "Sx", "Dy", "Dx",
    "LeftPy", "LeftPx", "RightPy", "RightPx"};
/* clang-format on */

enum { NO_INIT, INTEGERS, DECIMALS };

static void read_arguments(int argc, char **argv, long *values)
{
    if (argc != 2 + COUNT || strcmp(argv[1], "conv_fwd") != 0)
        stop(EXIT_BAD_INPUT, usage);
    for (int i = 0; i < COUNT; ++i) {
        const long most = i == INIT ? DECIMALS : i < TIME ? 1 : INT32_MAX;
        values[i] = number_argument(names[i], argv[2 + i], i >= N && i < LEFT_Y, most);
    }
}

static tw_problem problem_of(const long *a)
{
    return (tw_problem){
        .struct_size = sizeof(tw_problem),
        .op = TW_CONV,
        .dtype = a[DTYPE] ? TW_FP16 : TW_FP32,
        .layout = a[IN_LAYOUT] ? TW_NHWC : TW_NCHW,
        .weight_layout = a[WEIGHT_LAYOUT] ? TW_NHWC : TW_NCHW,
        .output_layout = a[OUT_LAYOUT] ? TW_NHWC : TW_NCHW,
        .batch = a[N],
        .filters = a[K],
        .channels = a[C],
        .size = {a[HI], a[WI]},
        .window = {a[Y], a[X]},
        .stride = {a[SY], a[SX]},
        .dilation = {a[DY], a[DX]},
        .pad_left = {a[LEFT_Y], a[LEFT_X]},
        .pad_right = {a[RIGHT_Y], a[RIGHT_X]},
    };
}

/* A tensor's elements as they are stored: on the device, and as floats on the host. */
typedef struct tensor {
    const tw_tensor *form;
    size_t count;
    float *values;
    void *on_device;
} tensor;

static tensor tensor_of(const tw_tensor *form)
{
    const size_t count = (size_t)form->bytes / (form->dtype == TW_FP16 ? 2 : 4);
    return (tensor){form, count, host_alloc(count * sizeof(float)),
                    device_alloc((size_t)form->bytes)};
}

/* Every value is exact in fp16. */
static void fill(tensor t, long init, uint32_t seed)
{
    uint16_t *halves = host_alloc(t.count * sizeof *halves);
    for (size_t i = 0; i < t.count; ++i) {
        seed = seed * 1664525 + 1013904223;
        const int draw = (int)(seed >> 16);
        t.values[i] = init == INTEGERS   ? (float)(draw % 11 - 5)
                      : init == DECIMALS ? (float)(draw % 2048 - 1024) / 1024
                                         : 0;
        halves[i] = half_of(t.values[i]);
    }
    device_copy(t.on_device, t.form->dtype == TW_FP16 ? (void *)halves : t.values,
                (size_t)t.form->bytes);
    free(halves);
}

static void download(tensor t)
{
    uint16_t *halves = host_alloc(t.count * sizeof *halves);
    device_copy(t.form->dtype == TW_FP16 ? (void *)halves : t.values, t.on_device,
                (size_t)t.form->bytes);
    for (size_t i = 0; t.form->dtype == TW_FP16 && i < t.count; ++i)
        t.values[i] = float_of(halves[i]);
    free(halves);
}

static const float *at(tensor t, long outer, long channel, long y, long x)
{
    const int64_t *strides = t.form->strides;
    return t.values + outer * strides[0] + channel * strides[1] + y * strides[2] + x * strides[3];
}

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

static bool element_is_right(const long *a, const tensor *t, long n, long k, long row, long column)
{
    const int64_t input_step = t[0].form->strides[1], weight_step = t[1].form->strides[1];
    double sum = 0, magnitudes = 0;
    for (long tap = 0; tap < a[Y] * a[X]; ++tap) {
        const long y = row * a[SY] + tap / a[X] * a[DY] - a[LEFT_Y];
        const long x = column * a[SX] + tap % a[X] * a[DX] - a[LEFT_X];
        if (y < 0 || y >= a[HI] || x < 0 || x >= a[WI])
            continue;
        const float *inputs = at(t[0], n, 0, y, x),
                    *weights = at(t[1], k, 0, tap / a[X], tap % a[X]);
        for (long c = 0; c < a[C]; ++c) {
            const double term = (double)inputs[c * input_step] * weights[c * weight_step];
            sum += term;
            magnitudes += magnitude(term);
        }
    }
    /* For rounding the result, and for summing in fp32. */
    const double allowed = (a[DTYPE] ? 0x1p-10 * magnitude(sum) : 0) + 0x1p-18 * magnitudes;
    return magnitude(*at(t[2], n, k, row, column) - sum) <= allowed;
}

static bool is_right(const long *a, const tensor *tensors)
{
    const int64_t *shape = tensors[2].form->shape;
    for (long n = 0; n < a[N]; ++n)
        for (long row = 0; row < shape[2]; ++row)
            for (long column = 0; column < shape[3]; ++column)
                for (long k = 0; k < a[K]; ++k)
                    if (!element_is_right(a, tensors, n, k, row, column))
                        return false;
    return true;
}

static void print_performance(const long *a, const tensor *t, double milliseconds)
{
    const double operations = 2 * (double)t[2].count * (double)(a[C] * a[Y] * a[X]);
    const double bytes = (double)(t[0].form->bytes + t[1].form->bytes + t[2].form->bytes);
    printf("Perf: %g ms, %g TFlops, %g GB/s\n", milliseconds, operations / 1e9 / milliseconds,
           bytes / 1e6 / milliseconds);
}

static void print_tensor(const char *name, tensor t)
{
    printf("%s:", name);
    for (size_t i = 0; i < t.count; ++i)
        printf(" %g", t.values[i]);
    printf("\n");
}

int main(int argc, char **argv)
{
    long a[COUNT];
    read_arguments(argc, argv, a);
    const tw_problem problem = problem_of(a);
    tw_plan *plan = NULL;
    require(tw_plan_create(&problem, &plan));
    printf("Kernel: %s (%s)\n", tw_plan_kernel_name(plan), tw_plan_reason(plan));

    static const char *const roles[] = {"Input", "Weights", "Output"};
    const tensor tensors[] = {tensor_of(tw_plan_input(plan, 0)), tensor_of(tw_plan_input(plan, 1)),
                              tensor_of(tw_plan_output(plan, 0))};
    for (uint32_t i = 0; i < 3; ++i)
        fill(tensors[i], a[INIT], 1 + i);
    const tw_buffers buffers = {
        .struct_size = sizeof buffers,
        .inputs = {tensors[0].on_device, tensors[1].on_device},
        .outputs = {tensors[2].on_device},
        .workspace = device_alloc(tw_plan_workspace_bytes(plan)),
        .workspace_bytes = tw_plan_workspace_bytes(plan),
    };

    require(tw_plan_run(plan, &buffers, NULL)); /* The first run loads the kernel. */
    if (a[TIME])
        print_performance(a, tensors, milliseconds_of(plan, &buffers, a[TIME]) / (double)a[TIME]);
    download(tensors[2]);
    const bool passes = !a[VERIFY] || is_right(a, tensors);
    if (a[VERIFY])
        printf("Verification: %s\n", passes ? "PASS" : "FAIL");

    for (int i = 0; i < 3; ++i) {
        if (a[PRINT])
            print_tensor(roles[i], tensors[i]);
        device_free(tensors[i].on_device);
        free(tensors[i].values);
    }
    device_free(buffers.workspace);
    tw_plan_destroy(plan);
    return passes ? EXIT_SUCCESS : EXIT_WRONG;
}
