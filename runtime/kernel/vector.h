/* Vectors of neighbouring elements. Each function takes their format as a constant, and compiles
 * down to the instructions for that format alone.
 *
 *   tw_vec      as loaded: packed in up to 16 bytes on a GPU, a SIMD register on the CPU
 *   tw_wide     the same lanes as fp32, in parts of type tw_real
 *   tw_places   an int32 for each lane, in parts of type tw_int
 *
 * A part is one lane on a GPU and the whole register on the CPU. Arithmetic and comparisons are
 * written on parts with C's operators; a comparison gives a tw_mask for tw_pick.
 *
 *   tw_vec_load, tw_vec_load_if, tw_vec_store, tw_vec_splat, tw_vec_extreme, tw_widen, tw_narrow
 *   tw_places_load, tw_places_store, tw_lane_numbers
 *   tw_splat, tw_splat_int, tw_pick, tw_pick_int
 */
#ifndef TW_KERNEL_VECTOR_H
#define TW_KERNEL_VECTOR_H

#include "kernel/element.h"

/* An element type and a number of lanes. An integer, unlike a structure, is known to be constant
 * while a call is being inlined, which keeps compilation fast. */
typedef int tw_format;
#define TW_FORMAT(dtype, lanes) ((dtype) | (lanes) << 4)

TW_SHARED_CODE int tw_format_dtype(tw_format format)
{
    return format & 0xf;
}

TW_SHARED_CODE int tw_format_lanes(tw_format format)
{
    return format >> 4 & 0xff;
}

TW_SHARED_CODE int tw_format_bytes(tw_format format)
{
    /* The sizes of the types, a hexadecimal digit each, from the right in tw_dtype's order. */
    return (int)(0x84112240U >> 4 * tw_format_dtype(format) & 0xfU) * tw_format_lanes(format);
}

/* Visits the parts that a format uses. The constant bound lets the loop unroll before inlining. */
#define TW_EACH_PART(part, format)                  \
    TW_UNROLL                                       \
    for (int part = 0; part < TW_MAX_PARTS; ++part) \
        if (part * TW_PART_LANES < tw_format_lanes(format))

#if TW_COOPERATIVE
#include "kernel/vector_gpu.h"
#else
#include "kernel/vector_cpu.h"
#endif

/* A vector of one of the kernel's inputs. If it is not wanted, `from` may point anywhere. */
TW_DEVICE tw_vec tw_vec_load_if(tw_format format, bool wanted, const void *from, tw_vec otherwise)
{
#ifdef TW_PTX_LOAD_IF
    tw_raw_load_if(wanted, otherwise.word, from, tw_format_bytes(format));
    return otherwise;
#else
    return wanted ? tw_vec_load(format, from) : otherwise;
#endif
}

#endif
