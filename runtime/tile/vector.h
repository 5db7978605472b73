/* Vectors of neighbouring elements. Each function takes their format as a constant, and compiles
 * down to the instructions for that format alone.
 *
 *   tw_vec      as loaded: packed in up to 16 bytes on a GPU, a SIMD register on the CPU
 *   tw_wide     the same lanes as fp32, in parts of type tw_real
 *   tw_indices  an int32 for each lane, in parts of type tw_int
 *
 * A part is one lane on a GPU and the whole register on the CPU. Arithmetic and comparisons are
 * written on parts with C's operators; a comparison gives a tw_mask for tw_pick.
 *
 * vector_gpu.h and arch/simd.h define the functions; docs/tiles.md lists them. On a GPU, the number
 * of a lane must be a constant once loops are unrolled.
 */
#ifndef TW_TILE_VECTOR_H
#define TW_TILE_VECTOR_H

#include "tile/element.h"

/* An element type and a number of lanes. An integer, unlike a structure, is known to be constant
 * while a call is being inlined, which keeps compilation fast. */
typedef int tw_format;
#define TW_FORMAT(dtype, lanes) ((dtype) | (lanes) << 4)

TW_HOST_DEVICE tw_dtype tw_format_dtype(tw_format format)
{
    return (tw_dtype)(format & 0xf);
}

TW_HOST_DEVICE int tw_format_lanes(tw_format format)
{
    return format >> 4 & 0xff;
}

TW_HOST_DEVICE int tw_format_bytes(tw_format format)
{
    return TW_BYTES_OF(tw_format_dtype(format)) * tw_format_lanes(format);
}

/* The address of the element that lies `offset` elements on from `base`. */
TW_HOST_DEVICE char *tw_address(tw_format format, const void *base, int64_t offset)
{
    return (char *)base + offset * TW_BYTES_OF(tw_format_dtype(format));
}

/* These visit what a format uses. The constant bound lets the loop unroll before inlining. */
#define TW_EACH_PART(part, format) \
    TW_EACH (part, TW_MAX_PARTS)   \
        if (part * TW_PART_LANES < tw_format_lanes(format))
#define TW_EACH_LANE(lane, format)               \
    TW_EACH (lane, TW_MAX_PARTS * TW_PART_LANES) \
        if (lane < tw_format_lanes(format))

#if TW_GPU
#include "tile/vector_gpu.h"
#else
#include "tile/arch/simd.h"
#include "tile/arch/simd_extras.h"
#endif

/* On a GPU a whole and aligned vector. On the CPU its first `count` lanes, `pitch` apart. */
TW_DEVICE tw_wide tw_wide_load(tw_format format, const void *from, int pitch, int count)
{
#if TW_GPU
    (void)pitch, (void)count;
    return tw_widen(format, tw_vec_load(format, from));
#else
    return tw_widen(format, tw_part_load(format, from, pitch, count));
#endif
}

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
