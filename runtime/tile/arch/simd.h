/* vector.h for the CPU. Every type is widened to fp32 as it is loaded, which is exact. The vector
 * extension of GCC and clang serves any processor; x86 intrinsics stand in where it compiles
 * badly. */
#ifndef TW_TILE_ARCH_SIMD_H
#define TW_TILE_ARCH_SIMD_H

#if defined(__AVX512F__)
#define TW_SIMD_LANES 16
#define TW_X86(name) _mm512_##name
#define TW_X86_WIDENED _mm512_zextsi128_si512
typedef __m256i tw_x86_halves;
#elif defined(__AVX2__) && defined(__F16C__)
#define TW_SIMD_LANES 8
#define TW_X86(name) _mm256_##name
#define TW_X86_WIDENED _mm256_zextsi128_si256
typedef __m128i tw_x86_halves;
#else
#define TW_SIMD_LANES 4
#endif

enum { TW_MAX_PARTS = 1, TW_PART_LANES = TW_SIMD_LANES };

#define TW_FORMAT_FITS(element_type, lanes) ((lanes) <= TW_SIMD_LANES)
#define TW_ALIGNMENT(bytes) 1 /* Any address will do. */
#define TW_SIMD_OF(type) __attribute__((vector_size(TW_SIMD_LANES * sizeof(type))))

typedef float tw_real TW_SIMD_OF(float);
typedef int32_t tw_int TW_SIMD_OF(int32_t);
typedef uint32_t tw_simd_words TW_SIMD_OF(uint32_t);
typedef uint16_t tw_simd_halves TW_SIMD_OF(uint16_t);
typedef int8_t tw_simd_bytes TW_SIMD_OF(int8_t);
typedef int64_t tw_simd_longs TW_SIMD_OF(int64_t);

/* GCC copies a register to or from a structure in halves, and the load after that then stalls. */
typedef tw_int tw_int_anywhere __attribute__((aligned(1), may_alias));

typedef tw_int tw_mask;
typedef tw_real tw_vec;

typedef struct tw_wide {
    tw_real part[TW_MAX_PARTS];
} tw_wide;

typedef struct tw_indices {
    tw_int part[TW_MAX_PARTS];
} tw_indices;

TW_DEVICE tw_real tw_splat(float value)
{
    const tw_real zero = {0};
    return value - zero; /* Unlike a sum, this keeps the sign of a zero. */
}

TW_DEVICE tw_int tw_splat_int(int32_t value)
{
    const tw_int zero = {0};
    return value + zero;
}

TW_DEVICE tw_int tw_pick_int(tw_mask condition, tw_int if_true, tw_int if_false)
{
#if TW_SIMD_LANES == 8
    return (tw_int)_mm256_blendv_ps((__m256)if_false, (__m256)if_true, (__m256)condition);
#else
    return (condition & if_true) | (~condition & if_false);
#endif
}

TW_DEVICE tw_real tw_pick(tw_mask condition, tw_real if_true, tw_real if_false)
{
    return (tw_real)tw_pick_int(condition, (tw_int)if_true, (tw_int)if_false);
}

TW_DEVICE tw_int tw_lane_numbers(int part)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    tw_int lanes;
    memcpy(&lanes, numbers + part * TW_PART_LANES, sizeof lanes);
    return lanes;
}

TW_DEVICE tw_int tw_simd_from_bytes(tw_simd_bytes bytes)
{
#ifdef TW_X86
    __m128i packed = _mm_setzero_si128();
    memcpy(&packed, &bytes, sizeof bytes);
    return (tw_int)TW_X86(cvtepi8_epi32)(packed);
#else
    return __builtin_convertvector(bytes, tw_int);
#endif
}

/* Keeps the low byte of each lane. */
TW_DEVICE tw_simd_bytes tw_simd_to_bytes(tw_int lanes)
{
    return __builtin_convertvector(__builtin_convertvector(lanes, tw_simd_halves), tw_simd_bytes);
}

TW_DEVICE tw_real tw_simd_from_halves(int dtype, tw_simd_halves halves)
{
#ifdef TW_X86
    if (dtype == TW_FP16)
        return TW_X86(cvtph_ps)((tw_x86_halves)halves);
    return (tw_real)((tw_simd_words)TW_X86(cvtepu16_epi32)((tw_x86_halves)halves) << 16);
#else
    tw_real lanes = (tw_real)(__builtin_convertvector(halves, tw_simd_words) << 16);
    for (int lane = 0; dtype == TW_FP16 && lane < TW_SIMD_LANES; ++lane)
        lanes[lane] = tw_raw_from_fp16(halves[lane]);
    return lanes;
#endif
}

TW_DEVICE tw_simd_halves tw_simd_to_halves(int dtype, tw_real lanes)
{
    if (dtype == TW_BF16) {
        const tw_simd_words bits = (tw_simd_words)lanes;
        const tw_int rounded = (tw_int)((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
        return __builtin_convertvector(tw_pick_int(lanes != lanes, tw_splat_int(0x7fff), rounded),
                                       tw_simd_halves);
    }
#ifdef TW_X86
    return (tw_simd_halves)TW_X86(cvtps_ph)(lanes, _MM_FROUND_TO_NEAREST_INT);
#else
    tw_simd_halves halves = {0};
    for (int lane = 0; lane < TW_SIMD_LANES; ++lane)
        halves[lane] = (uint16_t)tw_raw_fp16x2(lanes[lane], 0);
    return halves;
#endif
}

/* tw_from_fp8, for bytes that were widened with their signs. */
TW_DEVICE tw_real tw_simd_from_fp8(int dtype, tw_int bytes)
{
    const tw_fp8_form form = tw_fp8_form_of(dtype);
    const int digits = (int)form.digits, largest = (int)form.largest;
    const tw_int magnitude = bytes & 0x7f;
    const tw_int normal = (magnitude << (23 - digits)) + ((127 - (int)form.bias) << 23);
    const tw_real subnormal = __builtin_convertvector(magnitude, tw_real) * tw_fp8_step(form);
    tw_real value = tw_pick(magnitude >> digits != 0, (tw_real)normal, subnormal);
    value =
        tw_pick(form.is_fnuz ? bytes == INT8_MIN : magnitude > largest, tw_splat(TW_NAN), value);
    if (dtype == TW_FP8_E5M2)
        value = tw_pick(magnitude == largest + 1, tw_splat(TW_INFINITY), value);
    return (tw_real)((tw_int)value | (bytes & INT32_MIN));
}

/* Up to a register's bytes, and then zeros. Part of a register that is copied through memory stalls
 * the load which follows. */
TW_DEVICE tw_simd_words tw_simd_load_bytes(const void *from, size_t size)
{
    tw_simd_words words = {0};
#ifdef TW_X86
    const __m128i low = size == 16  ? _mm_loadu_si128(from)
                        : size == 8 ? _mm_loadl_epi64(from)
                                    : _mm_setzero_si128();
    if (size == 8 || size == 16)
        return (tw_simd_words)TW_X86_WIDENED(low);
#if TW_SIMD_LANES == 16
    if (size == 32)
        return (tw_simd_words)_mm512_zextsi256_si512(_mm256_loadu_si256(from));
#endif
#endif
    memcpy(&words, from, size);
    return words;
}

TW_DEVICE tw_vec tw_vec_load(tw_format format, const void *from)
{
    const tw_dtype dtype = tw_format_dtype(format);
    const size_t size = (size_t)tw_format_bytes(format);
    if (tw_format_lanes(format) == 1)
        return (tw_real){tw_element_load(dtype, from, 0)};
    const tw_simd_words words = tw_simd_load_bytes(from, size);
    tw_simd_halves halves;
    tw_simd_bytes bytes;
    switch (dtype) {
    case TW_FP32:
        return (tw_real)words;
    case TW_FP16:
    case TW_BF16:
        memcpy(&halves, &words, sizeof halves);
        return tw_simd_from_halves(dtype, halves);
    TW_FP8_CASES:
        memcpy(&bytes, &words, sizeof bytes);
        return tw_simd_from_fp8(dtype, tw_simd_from_bytes(bytes));
    case TW_INT8:
        memcpy(&bytes, &words, sizeof bytes);
        return __builtin_convertvector(tw_simd_from_bytes(bytes), tw_real);
    TW_INDEX_CASES:
        break;
    }
    __builtin_unreachable();
}

/* Rounds to the nearest even. For int8 the values must be in range. */
TW_DEVICE void tw_vec_store(tw_format format, void *to, tw_vec vec)
{
    const tw_dtype dtype = tw_format_dtype(format);
    const size_t size = (size_t)tw_format_bytes(format);
    switch (dtype) {
    case TW_FP32:
        memcpy(to, &vec, size);
        break;
    case TW_FP16:
    case TW_BF16: {
        const tw_simd_halves halves = tw_simd_to_halves(dtype, vec);
        memcpy(to, &halves, size);
        break;
    }
    TW_FP8_CASES:
        for (int lane = 0; lane < tw_format_lanes(format); ++lane)
            tw_element_store(dtype, to, lane, vec[lane]);
        break;
    case TW_INT8: {
        const tw_simd_bytes bytes = tw_simd_to_bytes((tw_int)(vec + TW_INTEGER_ROUNDER));
        memcpy(to, &bytes, size);
        break;
    }
    TW_INDEX_CASES:
        __builtin_unreachable();
    }
}

TW_DEVICE tw_vec tw_vec_splat(tw_format format, float value)
{
    (void)format;
    return tw_splat(value);
}

/* The larger or smaller of each lane. Unless keep_nan is set, a NaN loses to any number. */
TW_DEVICE tw_vec tw_vec_extreme(tw_format format, bool largest, bool keep_nan, tw_vec a, tw_vec b)
{
    /* Like x86's instruction, this is b when either is NaN. */
#ifdef TW_X86
    const tw_real best = largest ? TW_X86(max_ps)(a, b) : TW_X86(min_ps)(a, b);
#else
    const tw_real best = tw_pick(largest ? a > b : a < b, a, b);
#endif
    if (tw_format_dtype(format) == TW_INT8)
        return best;
    /* A true comparison is all one bits, which is a NaN. */
    return keep_nan ? (tw_real)((tw_int)best | (a != a)) : tw_pick(b != b, a, best);
}

TW_DEVICE tw_wide tw_widen(tw_format format, tw_vec vec)
{
    (void)format;
    const tw_wide wide = {{vec}};
    return wide;
}

TW_DEVICE tw_vec tw_narrow(tw_format format, tw_wide wide)
{
    (void)format;
    return wide.part[0];
}

/* `format` has an index type. */
TW_DEVICE void tw_indices_store(tw_format format, void *to, tw_indices indices)
{
    const tw_dtype dtype = tw_format_dtype(format);
    const size_t size = (size_t)tw_format_bytes(format);
    if (dtype == TW_INT32 && size == sizeof(tw_int)) {
        *(tw_int_anywhere *)to = indices.part[0];
    } else if (dtype == TW_INT32) {
        memcpy(to, indices.part, size);
    } else if (dtype == TW_UINT8) {
        const tw_simd_bytes bytes = tw_simd_to_bytes(indices.part[0]);
        memcpy(to, &bytes, size);
    } else {
        const tw_simd_longs longs = __builtin_convertvector(indices.part[0], tw_simd_longs);
        memcpy(to, &longs, size);
    }
}

/* An index of all one bits loads as a number that is no tap's index. */
TW_DEVICE tw_indices tw_indices_load(tw_format format, const void *from)
{
    const tw_dtype dtype = tw_format_dtype(format);
    const size_t size = (size_t)tw_format_bytes(format);
    tw_indices indices = {{{0}}};
    if (tw_format_lanes(format) == 1) {
        indices.part[0] = (tw_int){(int32_t)tw_index_load(dtype, from, 0)};
    } else if (dtype == TW_INT32 && size == sizeof(tw_int)) {
        indices.part[0] = *(const tw_int_anywhere *)from;
    } else if (dtype == TW_INT32) {
        memcpy(indices.part, from, size);
    } else if (dtype == TW_UINT8) {
        tw_simd_bytes bytes = {0};
        memcpy(&bytes, from, size);
        indices.part[0] = tw_simd_from_bytes(bytes) & 0xff;
    } else {
        tw_simd_longs longs = {0};
        memcpy(&longs, from, size);
        indices.part[0] = __builtin_convertvector(longs, tw_int);
    }
    return indices;
}

#define TW_LANE(wide, lane) ((wide).part[0][lane])

/* A NaN stays. */
TW_DEVICE tw_real tw_positive_part(tw_real part)
{
    return tw_pick(part < 0.0F, tw_splat(0), part);
}

TW_DEVICE tw_real tw_magnitude(tw_real part)
{
    return (tw_real)((tw_int)part & INT32_MAX);
}

TW_DEVICE tw_vec tw_vec_with_lane(tw_format format, tw_vec vec, int lane, tw_vec from,
                                  int from_lane)
{
    (void)format;
    vec[lane] = from[from_lane];
    return vec;
}

TW_DEVICE tw_vec tw_vec_magnitude(tw_format format, tw_vec vec)
{
    const tw_vec magnitude = tw_magnitude(vec), most = tw_splat(INT8_MAX);
    return tw_format_dtype(format) == TW_INT8 ? tw_vec_extreme(format, false, true, magnitude, most)
                                              : magnitude;
}

/* Out of line, because kernels unroll their loads many times over and seldom come here. */
static __attribute__((noinline, unused)) tw_real tw_simd_gather(int dtype, const void *from,
                                                                int64_t pitch, int count)
{
    float values[TW_SIMD_LANES] = {0};
    for (int lane = 0; lane < count && lane < TW_SIMD_LANES; ++lane)
        values[lane] = tw_element_load(dtype, from, lane * pitch);
    return tw_vec_load(TW_FORMAT(TW_FP32, TW_SIMD_LANES), values);
}

/* One part of a tw_wide: its first `count` lanes, from elements `pitch` apart. The rest are zero,
 * but at a pitch of 0 all lanes are the same. */
TW_DEVICE tw_real tw_part_load(tw_format format, const void *from, int pitch, int count)
{
    const int lanes = tw_format_lanes(format);
    if (__builtin_expect((pitch == 1 || lanes == 1) && count >= lanes, 1))
        return tw_vec_load(format, from);
    if (pitch == 0)
        return (tw_real)tw_splat_int(
            ((tw_int)tw_vec_load(TW_FORMAT(tw_format_dtype(format), 1), from))[0]);
#if TW_SIMD_LANES == 16
    if (pitch == 1 && tw_format_dtype(format) == TW_FP32)
        return _mm512_maskz_loadu_ps((__mmask16)((1U << tw_max(count, 0)) - 1U), from);
#elif TW_SIMD_LANES == 8
    if (pitch == 1 && tw_format_dtype(format) == TW_FP32)
        return _mm256_maskload_ps(from, (__m256i)(tw_lane_numbers(0) < count));
#endif
    return tw_simd_gather(tw_format_dtype(format), from, pitch, count);
}

/* The first `count` lanes, `pitch` apart. */
TW_DEVICE void tw_vec_store_n(tw_format format, void *to, int pitch, int count, tw_vec vec)
{
    const int lanes = tw_format_lanes(format);
    if (__builtin_expect(pitch == 1 && count >= lanes, 1)) {
        tw_vec_store(format, to, vec);
        return;
    }
    const size_t size = (size_t)TW_BYTES_OF(tw_format_dtype(format));
    char bytes[sizeof(tw_vec)];
    tw_vec_store(format, bytes, vec);
    size_t lane = 0;
    TW_EACH (halvings, 4) {
        const size_t piece = (size_t)TW_SIMD_LANES >> (halvings + 1);
        if (pitch == 1 && count > 0 && (size_t)count & piece)
            memcpy((char *)to + lane * size, bytes + lane * size, piece * size), lane += piece;
    }
    if (pitch != 1 && count >= lanes) {
        TW_EACH_LANE (each, format)
            memcpy((char *)to + (size_t)each * (size_t)pitch * size, bytes + (size_t)each * size,
                   size);
        return;
    }
    for (; pitch != 1 && lane < (size_t)tw_min(count, lanes); ++lane)
        memcpy((char *)to + lane * (size_t)pitch * size, bytes + lane * size, size);
}

/* For the sums of integers, whose bits travel in a tw_real. They wrap. */

TW_DEVICE tw_real tw_integer_of(tw_real part)
{
    return (tw_real) __builtin_convertvector(part, tw_int);
}

TW_DEVICE tw_real tw_real_of(tw_real integer)
{
    return __builtin_convertvector((tw_int)integer, tw_real);
}

TW_DEVICE tw_real tw_integer_add(tw_real a, tw_real b)
{
    return (tw_real)((tw_simd_words)a + (tw_simd_words)b);
}

TW_DEVICE tw_real tw_integer_relu(tw_real part)
{
    return (tw_real)((tw_int)part & ((tw_int)part > 0));
}

#endif
