/* The host's side of a Hopper kernel: its tensor maps.
 * Nothing is kept between launches, so they are safe from any thread and on any stream. */
#ifndef TW_TILE_ARCH_HOPPER_HOST_H
#define TW_TILE_ARCH_HOPPER_HOST_H

#include "tile/arch/hopper/instructions.h"

/* Asking the runtime for the driver's functions saves linking the driver. */
static inline void *tw_driver_function(const char *name)
{
    void *function = NULL;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, NULL);
#else
    cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, NULL);
#endif
    return function;
}

#define TW_DRIVER_FUNCTION(name) ((decltype(&name))tw_driver_function(#name))

/* Innermost axis first; its elements are neighbours. */
typedef struct tw_map_shape {
    int rank, element_bytes; /* The second is 1 or 2. */
    cuuint64_t sizes[5];
    cuuint64_t steps[4]; /* In bytes, from the second axis on. */
} tw_map_shape;

static inline tw_map_shape tw_map_row(int element_bytes, int64_t size)
{
    const tw_map_shape shape = {1, element_bytes, {(cuuint64_t)size}, {0}};
    return shape;
}

/* `stride` is in elements. That of an axis of size 1 is never used, but the encoder checks it. */
static inline void tw_map_add_axis(tw_map_shape *shape, int64_t size, int64_t stride)
{
    const int64_t bytes = stride * shape->element_bytes;
    shape->steps[shape->rank - 1] = (cuuint64_t)(size == 1 ? (bytes + 15) / 16 * 16 : bytes);
    shape->sizes[shape->rank++] = (cuuint64_t)size;
}

static inline CUtensorMapDataType tw_map_type(tw_map_shape shape)
{
    return shape.element_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                    : CU_TENSOR_MAP_DATA_TYPE_UINT16;
}

/* With drivers up to 13.1, one bit has to be cleared for tensors under 128 KiB. */
static inline tw_status tw_map_finish(CUresult encoded, CUtensorMap *map, const tw_map_shape *shape)
{
    int driver = 0;
    if (encoded != CUDA_SUCCESS || cudaDriverGetVersion(&driver))
        return TW_DEVICE_ERROR;
    cuuint64_t bytes = shape->element_bytes * shape->sizes[0];
    for (int i = 1; i < shape->rank; ++i)
        bytes += (shape->sizes[i] - 1) * shape->steps[i - 1];
    if (driver <= 13010 && bytes < UINT64_C(128) * 1024)
        map->opaque[1] &= ~(UINT64_C(1) << 21);
    return TW_OK;
}

/* A box's rows have 32, 64 or 128 bytes, and the swizzle of that width. */
static inline CUtensorMapSwizzle tw_map_swizzle(tw_map_shape shape, cuuint32_t row)
{
    const cuuint32_t row_bytes = row * shape.element_bytes;
    return row_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
           : row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                             : CU_TENSOR_MAP_SWIZZLE_32B;
}

static inline tw_status tw_map_boxes(CUtensorMap *map, const void *base, tw_map_shape shape,
                                     cuuint32_t x, cuuint32_t y, cuuint32_t z)
{
    static const auto encode = TW_DRIVER_FUNCTION(cuTensorMapEncodeTiled);
    if (!encode)
        return TW_DEVICE_ERROR;
    const cuuint32_t box[3] = {x, y, z}, walk[3] = {1, 1, 1};
    return tw_map_finish(encode(map, tw_map_type(shape), shape.rank, (void *)base, shape.sizes,
                                shape.steps, box, walk, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                tw_map_swizzle(shape, x), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                         map, &shape);
}

/* Windows start at `lower` and go on, by `stride`, to `upper` beyond the last position. All three
 * are ordered W, H, D, whatever the comment in cuda.h says; only a test whose axes differ can tell.
 */
static inline tw_status tw_map_im2col(CUtensorMap *map, const void *base, tw_map_shape shape,
                                      const int *lower, const int *upper, const int *stride,
                                      cuuint32_t channels, cuuint32_t pixels)
{
    static const auto encode = TW_DRIVER_FUNCTION(cuTensorMapEncodeIm2col);
    if (!encode)
        return TW_DEVICE_ERROR;
    cuuint32_t walk[5] = {1, 1, 1, 1, 1};
    for (int i = 0; i < shape.rank - 2; ++i)
        walk[i + 1] = (cuuint32_t)stride[i];
    return tw_map_finish(encode(map, tw_map_type(shape), shape.rank, (void *)base, shape.sizes,
                                shape.steps, lower, upper, channels, pixels, walk,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, tw_map_swizzle(shape, channels),
                                CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                         map, &shape);
}

/* Comes before the maps: it also gives a new thread the context that their encoder wants. */
static inline tw_status tw_hopper_prepare(tw_entry entry, int *multiprocessors)
{
    int device = 0;
    if (cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, TW_SHARED_BYTES) ||
        cudaGetDevice(&device) ||
        cudaDeviceGetAttribute(multiprocessors, cudaDevAttrMultiProcessorCount, device))
        return TW_DEVICE_ERROR;
    return TW_OK;
}

#endif
