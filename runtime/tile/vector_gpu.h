/* vector.h for GPUs and the simulator, over the raw instructions of their dialects. */
#ifndef TW_TILE_VECTOR_GPU_H
#define TW_TILE_VECTOR_GPU_H

enum { TW_MAX_PARTS = 16, TW_PART_LANES = 1, TW_VEC_WORDS = 4 };

#define TW_FORMAT_FITS(element_type, lanes) (sizeof(element_type) * (lanes) <= 16)
#define TW_ALIGNMENT(bytes) (bytes)

typedef float tw_real;
typedef int32_t tw_int;
typedef bool tw_mask;

typedef struct tw_vec {
    uint32_t word[TW_VEC_WORDS];
} tw_vec;

typedef struct tw_wide {
    tw_real part[TW_MAX_PARTS];
} tw_wide;

typedef struct tw_indices {
    tw_int part[TW_MAX_PARTS];
} tw_indices;

#define TW_EACH_WORD(w, format) \
    TW_EACH (w, TW_VEC_WORDS)   \
        if (4 * w < tw_format_bytes(format))

TW_DEVICE tw_real tw_splat(float value)
{
    return value;
}

TW_DEVICE tw_int tw_splat_int(int32_t value)
{
    return value;
}

TW_DEVICE tw_real tw_pick(tw_mask condition, tw_real if_true, tw_real if_false)
{
    return condition ? if_true : if_false;
}

TW_DEVICE tw_int tw_pick_int(tw_mask condition, tw_int if_true, tw_int if_false)
{
    return condition ? if_true : if_false;
}

TW_DEVICE tw_int tw_lane_numbers(int part)
{
    return part;
}

TW_DEVICE tw_vec tw_vec_load(tw_format format, const void *from)
{
    tw_vec vec = {{0}};
    tw_raw_load(vec.word, from, tw_format_bytes(format));
    return vec;
}

TW_DEVICE void tw_vec_store(tw_format format, void *to, tw_vec vec)
{
    tw_raw_store(to, vec.word, tw_format_bytes(format));
}

/* `value` must be exact in the type. Integer arithmetic lets a constant stay one. */
TW_DEVICE tw_vec tw_vec_splat(tw_format format, float value)
{
    uint32_t word = 0;
    switch (tw_format_dtype(format)) {
    case TW_FP32:
        word = tw_bits_of(value);
        break;
    case TW_FP16:
        word = tw_soft_fp16(value) * 0x10001U;
        break;
    case TW_BF16:
        word = tw_soft_bf16(value) * 0x10001U;
        break;
    TW_FP8_CASES:
        word = tw_to_fp8(tw_format_dtype(format), value) * 0x1010101U;
        break;
    case TW_INT8:
        word = ((uint32_t)(int)value & 0xffU) * 0x1010101U;
        break;
    TW_INDEX_CASES:
        __builtin_unreachable();
    }
    const tw_vec vec = {{word, word, word, word}};
    return vec;
}

#if !TW_HAS_NVIDIA_MAX
/* AMD has no bf16 form, and with an old compiler only those that drop a NaN. */

#if !TW_HAS_NAN_MAX
#define tw_raw_nan_fp32(largest, a, b) \
    ((a) != (a) || (b) != (b) ? TW_NAN : tw_raw_number_fp32(largest, a, b))
#define tw_raw_nan_fp16x2 tw_marked_fp16x2

TW_DEVICE uint32_t tw_marked_fp16x2(bool largest, uint32_t a, uint32_t b)
{
    /* Adding 0x3ff carries into the sign bit exactly for magnitudes above infinity's. */
    const uint32_t magnitudes = tw_raw_extreme_int16x2(true, a & 0x7fff7fffU, b & 0x7fff7fffU);
    const uint32_t is_nan = (magnitudes + 0x03ff03ffU) & 0x80008000U;
    return tw_raw_number_fp16x2(largest, a, b) | (is_nan - (is_nan >> 15));
}
#endif

TW_DEVICE float tw_raw_extreme_fp32(bool largest, bool keep_nan, float a, float b)
{
    return keep_nan ? tw_raw_nan_fp32(largest, a, b) : tw_raw_number_fp32(largest, a, b);
}

TW_DEVICE uint32_t tw_raw_extreme_fp16x2(bool largest, bool keep_nan, uint32_t a, uint32_t b)
{
    return keep_nan ? tw_raw_nan_fp16x2(largest, a, b) : tw_raw_number_fp16x2(largest, a, b);
}

TW_DEVICE uint32_t tw_raw_extreme_bf16x2(bool largest, bool keep_nan, uint32_t a, uint32_t b)
{
    const float low = tw_raw_extreme_fp32(largest, keep_nan, tw_float_from_bits(a << 16),
                                          tw_float_from_bits(b << 16));
    const float high = tw_raw_extreme_fp32(largest, keep_nan, tw_float_from_bits(a & 0xffff0000U),
                                           tw_float_from_bits(b & 0xffff0000U));
    return tw_bits_of(low) >> 16 | (tw_bits_of(high) & 0xffff0000U);
}
#endif

TW_DEVICE uint32_t tw_word_extreme(tw_dtype dtype, bool largest, bool keep_nan, uint32_t a,
                                   uint32_t b)
{
    switch (dtype) {
    case TW_FP32:
        return tw_bits_of(
            tw_raw_extreme_fp32(largest, keep_nan, tw_float_from_bits(a), tw_float_from_bits(b)));
    case TW_FP16:
        return tw_raw_extreme_fp16x2(largest, keep_nan, a, b);
    case TW_BF16:
        return tw_raw_extreme_bf16x2(largest, keep_nan, a, b);
    case TW_INT8:
        /* No chip compares bytes, but in a 16-bit comparison the upper byte decides. */
        return (tw_raw_extreme_int16x2(largest, a, b) & 0xff00ff00U) |
               (tw_raw_extreme_int16x2(largest, a << 8, b << 8) >> 8 & 0x00ff00ffU);
    TW_FP8_CASES: /* Only products take them. */
    TW_INDEX_CASES:
        break;
    }
    __builtin_unreachable();
}

/* The larger or smaller of each lane. Unless keep_nan is set, a NaN loses to any number. */
TW_DEVICE tw_vec tw_vec_extreme(tw_format format, bool largest, bool keep_nan, tw_vec a, tw_vec b)
{
    TW_EACH_WORD (w, format)
        a.word[w] =
            tw_word_extreme(tw_format_dtype(format), largest, keep_nan, a.word[w], b.word[w]);
    return a;
}

TW_DEVICE float tw_vec_lane(tw_format format, tw_vec vec, int lane)
{
    switch (tw_format_dtype(format)) {
    case TW_FP32:
        return tw_float_from_bits(vec.word[lane % 4]);
    case TW_FP16:
        return tw_raw_from_fp16(vec.word[lane / 2 % 4] >> 16 * (lane % 2));
    case TW_BF16:
        return tw_float_from_bits(lane % 2 ? vec.word[lane / 2 % 4] & 0xffff0000U
                                           : vec.word[lane / 2 % 4] << 16);
    TW_FP8_CASES:
        return tw_from_fp8(tw_format_dtype(format), vec.word[lane / 4] >> 8 * (lane % 4) & 0xffU);
    case TW_INT8: {
        /* The biased byte becomes the low bits of a float: a conversion has a quarter the rate. */
        const uint32_t biased = (vec.word[lane / 4] ^ 0x80808080U) >> 8 * (lane % 4) & 0xffU;
        return tw_float_from_bits(0x4b000000U | biased) - (8388608.0F + 128.0F);
    }
    TW_INDEX_CASES:
        break;
    }
    __builtin_unreachable();
}

TW_DEVICE tw_wide tw_widen(tw_format format, tw_vec vec)
{
    tw_wide wide = {{0}};
    TW_EACH_PART (lane, format)
        wide.part[lane] = tw_vec_lane(format, vec, lane);
    return wide;
}

TW_DEVICE uint32_t tw_pack_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return (a & 0xffU) | (b & 0xffU) << 8 | (c & 0xffU) << 16 | d << 24;
}

/* Word `w` of the vector. */
TW_DEVICE uint32_t tw_word_of(tw_dtype dtype, const tw_real *part, int w)
{
    switch (dtype) {
    case TW_FP32:
        return tw_bits_of(part[w]);
    case TW_FP16:
        return tw_raw_fp16x2(part[2 * w], part[2 * w + 1]);
    case TW_BF16:
        return tw_raw_bf16x2(part[2 * w], part[2 * w + 1]);
    TW_FP8_CASES:
        return tw_pack_bytes(tw_to_fp8(dtype, part[4 * w]), tw_to_fp8(dtype, part[4 * w + 1]),
                             tw_to_fp8(dtype, part[4 * w + 2]), tw_to_fp8(dtype, part[4 * w + 3]));
    case TW_INT8:
        return tw_pack_bytes(tw_bits_of(part[4 * w] + TW_INTEGER_ROUNDER),
                             tw_bits_of(part[4 * w + 1] + TW_INTEGER_ROUNDER),
                             tw_bits_of(part[4 * w + 2] + TW_INTEGER_ROUNDER),
                             tw_bits_of(part[4 * w + 3] + TW_INTEGER_ROUNDER));
    TW_INDEX_CASES:
        break;
    }
    __builtin_unreachable();
}

/* Rounds to the nearest even. For int8 the values must be in range. */
TW_DEVICE tw_vec tw_narrow(tw_format format, tw_wide wide)
{
    tw_vec vec = {{0}};
    TW_EACH_WORD (w, format)
        vec.word[w] = tw_word_of(tw_format_dtype(format), wide.part, w);
    return vec;
}

/* Indices take up to 128 bytes, which move in pieces of 16. `format` has an index type. */
enum { TW_INDEX_WORDS = 2 * TW_MAX_PARTS };

TW_DEVICE void tw_indices_store(tw_format format, void *to, tw_indices indices)
{
    const int dtype = tw_format_dtype(format), bytes = tw_format_bytes(format);
    uint32_t words[TW_INDEX_WORDS] = {0};
    TW_EACH_PART (lane, format) {
        const uint32_t index = (uint32_t)indices.part[lane];
        if (dtype == TW_UINT8)
            words[lane / 4] |= (index & 0xffU) << 8 * (lane % 4);
        else if (dtype == TW_INT32)
            words[lane] = index;
        else
            words[2 * lane] = index, words[2 * lane + 1] = 0U - (index >> 31);
    }
    TW_UNROLL
    for (int w = 0; w < TW_INDEX_WORDS; w += 4)
        if (4 * w < bytes)
            tw_raw_store((char *)to + 4 * w, words + w, tw_min(bytes, 16));
}

/* A uint8 index of all one bits loads as 255, which is no tap's index. */
TW_DEVICE tw_indices tw_indices_load(tw_format format, const void *from)
{
    const int dtype = tw_format_dtype(format), bytes = tw_format_bytes(format);
    uint32_t words[TW_INDEX_WORDS] = {0};
    TW_UNROLL
    for (int w = 0; w < TW_INDEX_WORDS; w += 4)
        if (4 * w < bytes)
            tw_raw_load(words + w, (const char *)from + 4 * w, tw_min(bytes, 16));
    tw_indices indices = {{0}};
    TW_EACH_PART (lane, format)
        indices.part[lane] = (tw_int)(dtype == TW_UINT8 ? words[lane / 4] >> 8 * (lane % 4) & 0xffU
                                      : dtype == TW_INT32 ? words[lane]
                                                          : words[2 * lane]);
    return indices;
}

#define TW_LANE(wide, lane) ((wide).part[lane])

/* A NaN stays. NVIDIA's chips have one instruction for that. */
TW_DEVICE tw_real tw_positive_part(tw_real part)
{
#ifdef __CUDACC__
    return tw_raw_extreme_fp32(true, true, part, 0);
#else
    return part < 0.0F ? 0 : part;
#endif
}

TW_DEVICE tw_real tw_magnitude(tw_real part)
{
    return __builtin_fabsf(part);
}

TW_DEVICE tw_vec tw_vec_with_lane(tw_format format, tw_vec vec, int lane, tw_vec from,
                                  int from_lane)
{
    const int size = tw_format_bytes(TW_FORMAT(tw_format_dtype(format), 1));
    const int to_byte = lane * size % 16, from_byte = from_lane * size % 16;
    const uint32_t mask = UINT32_MAX >> (32 - 8 * size) << 8 * (to_byte % 4);
    const uint32_t moved = from.word[from_byte / 4] >> 8 * (from_byte % 4) << 8 * (to_byte % 4);
    vec.word[to_byte / 4] = (vec.word[to_byte / 4] & ~mask) | (moved & mask);
    return vec;
}

TW_DEVICE tw_vec tw_vec_magnitude(tw_format format, tw_vec vec)
{
    const int dtype = tw_format_dtype(format);
    TW_EACH_WORD (w, format) {
        if (dtype == TW_INT8) {
            /* A negated byte is at most 0x80, so nothing carries into its neighbour. */
            const uint32_t negative = vec.word[w] >> 7 & 0x01010101U;
            const uint32_t magnitudes = (vec.word[w] ^ negative * 0xffU) + negative;
            vec.word[w] = magnitudes - (magnitudes >> 7 & 0x01010101U);
        } else {
            vec.word[w] &= dtype == TW_FP32 ? 0x7fffffffU : 0x7fff7fffU;
        }
    }
    return vec;
}

/* The CPU may store the first `count` lanes, `pitch` apart. Here they must be a whole vector. */
TW_DEVICE void tw_vec_store_n(tw_format format, void *to, int pitch, int count, tw_vec vec)
{
    (void)pitch, (void)count;
    tw_vec_store(format, to, vec);
}

/* One part of a tw_wide, which here is one element. */
TW_DEVICE tw_real tw_part_load(tw_format format, const void *from, int pitch, int count)
{
    (void)pitch, (void)count;
    return tw_element_load(tw_format_dtype(format), from, 0);
}

/* For the sums of integers, whose bits travel in a tw_real. They wrap. */

TW_DEVICE tw_real tw_integer_of(tw_real part)
{
    return tw_float_from_bits((uint32_t)(int32_t)part);
}

TW_DEVICE tw_real tw_real_of(tw_real integer)
{
    return (float)(int32_t)tw_bits_of(integer);
}

TW_DEVICE tw_real tw_integer_add(tw_real a, tw_real b)
{
    return tw_float_from_bits(tw_bits_of(a) + tw_bits_of(b));
}

TW_DEVICE tw_real tw_integer_relu(tw_real part)
{
    return tw_float_from_bits(tw_bits_of(part) >> 31 ? 0 : tw_bits_of(part));
}

#endif
