/* The raw instructions that matrix kernels rest on. The simulator's are in sim/matrix.c.
 *
 *   tw_raw_multiply(dtype, &sums, a, b)   one MFMA or WMMA of 16x16x16, or one mma.sync of 16x8 by
 *                                         32 bytes. For int8 the sums are the bits of an int32.
 *
 * NVIDIA alone has
 *
 *   tw_raw_multiply_fp64(sums, a, b)      one mma.sync of 16x8x8 in fp64, on words of fp32
 *   tw_raw_load_matrices(words, row)      ldmatrix.x4
 *   tw_raw_copy_async(to, from, bytes, wanted)
 *                                         cp.async into shared memory; of zeros unless `wanted`
 *   tw_raw_close_copies()                 ends a group of the thread's copies
 *   TW_AWAIT_COPIES(groups_left)          waits for all of its groups but the last few
 */
#ifndef TW_KERNEL_DIALECT_MATRIX_H
#define TW_KERNEL_DIALECT_MATRIX_H

#include "kernel/dialect.h"

/* The values of TW_MATRIX. */
#define TW_NO_MATRIX 1
#define TW_MFMA_FP16 2 /* gfx908, whose bf16 instruction has another shape. */
#define TW_MFMA 3
#define TW_WMMA_GFX11 4
#define TW_WMMA_GFX12 5
#define TW_MMA 6

#if defined(__CUDACC__) && !defined(__HIP__)
#define TW_MATRIX TW_MMA
#elif !TW_MATRIX
#error "this kernel needs a GPU, and TW_MATRIX to name its matrix instructions"
#endif

enum { TW_RAW_SUMS = TW_MATRIX == TW_WMMA_GFX11 || TW_MATRIX == TW_WMMA_GFX12 ? 8 : 4 };

#ifdef __HIP__
/* As one value, they stay in neighbouring registers from one instruction to the next. */
typedef float tw_raw_floats __attribute__((ext_vector_type(TW_RAW_SUMS)));
#else
typedef float tw_raw_floats[TW_RAW_SUMS];
#endif

typedef struct tw_raw_sums {
    tw_raw_floats value;
} tw_raw_sums;

/* One more dtype for matrix tiles: fp32 operands, which are multiplied and summed in fp64. */
enum { TW_FP32_IN_FP64 = -1 };

#define TW_HAS_MATRIX_INSTRUCTION(dtype)                   \
    ((int)(dtype) == TW_FP16   ? TW_MATRIX != TW_NO_MATRIX \
     : (int)(dtype) == TW_BF16 ? TW_MATRIX >= TW_MFMA      \
                               : (int)(dtype) != TW_FP32 && TW_MATRIX == TW_MMA)

TW_SHARED_CODE bool tw_has_matrix_instruction(int dtype)
{
    return TW_HAS_MATRIX_INSTRUCTION(dtype);
}

/* For the loop over a step's chunks. Given many multiply-adds at once, AMD's compiler loads all
 * their operands first, and runs out of registers. */
#ifdef __HIP__
#define TW_PRAGMA(text) _Pragma(#text)
#define TW_UNROLL_CHUNKS(dtype) \
    TW_PRAGMA(clang loop unroll_count(TW_HAS_MATRIX_INSTRUCTION(dtype) ? 16 : 1))
#else
#define TW_UNROLL_CHUNKS(dtype) TW_UNROLL
#endif

/* Adds the products of four pairs of int8 to an int32, which wraps. */
TW_DEVICE uint32_t tw_raw_dot_int8(uint32_t a, uint32_t b, uint32_t sum)
{
#if defined(__GFX9__) || defined(__GFX10__)
    return (uint32_t)__builtin_amdgcn_sdot4((int)a, (int)b, (int)sum, false);
#elif defined(__GFX11__) || defined(__GFX12__)
    return (uint32_t)__builtin_amdgcn_sudot4(true, (int)a, true, (int)b, (int)sum, false);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (uint32_t)((int8_t)(a >> shift) * (int8_t)(b >> shift));
    return sum;
#endif
}

#if defined(TW_SIM)

void tw_raw_multiply(int dtype, tw_raw_sums *sums, const uint32_t *a, const uint32_t *b);
void tw_raw_multiply_fp64(double *sums, const uint32_t *a, const uint32_t *b);
void tw_raw_load_matrices(uint32_t *words, const void *row);
void tw_raw_copy_async(void *to, const void *from, int bytes, bool wanted);
void tw_raw_close_copies(void);
void tw_sim_await_copies(int groups_left);
#define TW_AWAIT_COPIES(groups_left) tw_sim_await_copies(groups_left)

#elif TW_MATRIX == TW_MMA

#define TW_PTX_MMA(form, kind, d)                                                               \
    asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, " \
        "%3};"                                                                                  \
        : kind((d)[0]), kind((d)[1]), kind((d)[2]), kind((d)[3])                                \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

TW_DEVICE void tw_raw_multiply(int dtype, tw_raw_sums *sums, const uint32_t *a, const uint32_t *b)
{
    if (dtype == TW_FP16) {
        TW_PTX_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", sums->value);
    } else if (dtype == TW_BF16) {
        TW_PTX_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", sums->value);
    } else {
        uint32_t integers[TW_RAW_SUMS];
        TW_COPY(integers, sums->value, sizeof integers);
        TW_PTX_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r", integers);
        TW_COPY(sums->value, integers, sizeof integers);
    }
}

TW_DEVICE void tw_raw_multiply_fp64(double *sums, const uint32_t *a, const uint32_t *b)
{
    const double x[] = {tw_float_from_bits(a[0]), tw_float_from_bits(a[1]),
                        tw_float_from_bits(a[2]), tw_float_from_bits(a[3])};
    const double y[] = {tw_float_from_bits(b[0]), tw_float_from_bits(b[1])};
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(x[0]), "d"(x[1]), "d"(x[2]), "d"(x[3]), "d"(y[0]), "d"(y[1]));
#else
    /* Older chips take it a quarter at a time. */
    TW_UNROLL
    for (int i = 0; i < 4; ++i)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
            : "d"(x[i]), "d"(y[i / 2]));
#endif
}

TW_DEVICE void tw_raw_load_matrices(uint32_t *words, const void *row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"((uint32_t)__cvta_generic_to_shared(row))
                 : "memory");
}

#define TW_PTX_COPY(cache, size)                                                                  \
    asm volatile("cp.async." cache ".shared.global [%0], [%1], " #size ", %2;"                    \
                 :                                                                                \
                 : "r"((uint32_t)__cvta_generic_to_shared(to)), "l"(from), "r"(wanted ? size : 0) \
                 : "memory")

TW_DEVICE void tw_raw_copy_async(void *to, const void *from, int bytes, bool wanted)
{
    if (bytes == 16)
        TW_PTX_COPY("cg", 16);
    else if (bytes == 8)
        TW_PTX_COPY("ca", 8);
    else
        TW_PTX_COPY("ca", 4);
}

TW_DEVICE void tw_raw_close_copies(void)
{
    asm volatile("cp.async.commit_group;" : : : "memory");
}

#define TW_AWAIT_COPIES(groups_left) \
    asm volatile("cp.async.wait_group %0;" : : "n"(groups_left) : "memory")

#elif TW_MATRIX != TW_NO_MATRIX

#if TW_MATRIX == TW_WMMA_GFX11
#define TW_AMD_OPERAND 16
#define TW_AMD_FP16(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, d)
#define TW_AMD_BF16(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, d)
#elif TW_MATRIX == TW_WMMA_GFX12
#define TW_AMD_OPERAND 8
#define TW_AMD_FP16(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, d)
#define TW_AMD_BF16(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, d)
#else
#define TW_AMD_OPERAND 4
#define TW_AMD_FP16(a, b, d) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, d, 0, 0, 0)
#define TW_AMD_BF16(a, b, d) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, d, 0, 0, 0)
#endif

TW_DEVICE void tw_raw_multiply(int dtype, tw_raw_sums *sums, const uint32_t *a, const uint32_t *b)
{
    typedef uint32_t words __attribute__((ext_vector_type(TW_AMD_OPERAND / 2)));
    typedef _Float16 halves __attribute__((ext_vector_type(TW_AMD_OPERAND)));
    words x, y;
    TW_UNROLL
    for (int w = 0; w < TW_AMD_OPERAND / 2; ++w)
        x[w] = a[w], y[w] = b[w];
    if (dtype == TW_FP16)
        sums->value = TW_AMD_FP16((halves)x, (halves)y, sums->value);
#if TW_MATRIX != TW_MFMA_FP16
    typedef int16_t shorts __attribute__((ext_vector_type(TW_AMD_OPERAND)));
    if (dtype == TW_BF16)
        sums->value = TW_AMD_BF16((shorts)x, (shorts)y, sums->value);
#endif
}

#endif

#endif
