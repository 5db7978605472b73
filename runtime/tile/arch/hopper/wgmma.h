/* wgmma names each of its accumulators, so it has a form for every number of columns. */
#ifndef TW_TILE_ARCH_HOPPER_WGMMA_H
#define TW_TILE_ARCH_HOPPER_WGMMA_H

#include "tile/arch/hopper/instructions.h"

/* sums[64 x columns] = a * b^T + (keep ? sums : 0), for a piece of each operand of
 * tw_wgmma_operand. The first four must expand to plain words: a multiple of 16, a type, and for
 * each operand whether it is transposed, as 0 or 1. */
#define TW_WGMMA(columns, type, transposed_a, transposed_b, sums, a, b, keep) \
    TW_WGMMA_FORM(columns, type, transposed_a, transposed_b, sums, a, b, keep)

/* The operands pass as results too, which gives them the first numbers in every form. */
/* clang-format off */
#define TW_WGMMA_FORM(columns, type, transposed_a, transposed_b, sums, a, b, keep) \
    do { \
        uint64_t tw_a = (a), tw_b = (b); \
        int tw_keep = (keep); \
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0;" \
                     "wgmma.mma_async.sync.aligned.m64n" #columns \
                     TW_PTX_FORM_##type(" {" TW_NAMES_##columns "}, %0, %1, p, 1, 1", \
                                        ", " #transposed_a ", " #transposed_b) "; }" \
                     : "+l"(tw_a), "+l"(tw_b), "+r"(tw_keep), TW_SUMS_##columns(sums)); \
    } while (0)
/* clang-format on */

#define TW_PTX_FORM_fp16(operands, transposes) "k16.f32.f16.f16" operands transposes
#define TW_PTX_FORM_bf16(operands, transposes) "k16.f32.bf16.bf16" operands transposes
#define TW_PTX_FORM_fp8_e4m3(operands, transposes) "k32.f32.e4m3.e4m3" operands
#define TW_PTX_FORM_fp8_e5m2(operands, transposes) "k32.f32.e5m2.e5m2" operands

#define TW_FOUR_SUMS(d, i) "+f"((d)[i]), "+f"((d)[(i) + 1]), "+f"((d)[(i) + 2]), "+f"((d)[(i) + 3])
#define TW_EIGHT_SUMS(d, i) TW_FOUR_SUMS(d, i), TW_FOUR_SUMS(d, (i) + 4)

#define TW_NAMES_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define TW_NAMES_32 TW_NAMES_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define TW_NAMES_48 TW_NAMES_32 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define TW_NAMES_64 TW_NAMES_48 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define TW_NAMES_80 TW_NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42"
#define TW_NAMES_96 TW_NAMES_80 ", %43, %44, %45, %46, %47, %48, %49, %50"
#define TW_NAMES_112 TW_NAMES_96 ", %51, %52, %53, %54, %55, %56, %57, %58"
#define TW_NAMES_128 TW_NAMES_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define TW_NAMES_144 TW_NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define TW_NAMES_160 TW_NAMES_144 ", %75, %76, %77, %78, %79, %80, %81, %82"
#define TW_NAMES_176 TW_NAMES_160 ", %83, %84, %85, %86, %87, %88, %89, %90"
#define TW_NAMES_192 TW_NAMES_176 ", %91, %92, %93, %94, %95, %96, %97, %98"
#define TW_NAMES_208 TW_NAMES_192 ", %99, %100, %101, %102, %103, %104, %105, %106"
#define TW_NAMES_224 TW_NAMES_208 ", %107, %108, %109, %110, %111, %112, %113, %114"
#define TW_NAMES_240 TW_NAMES_224 ", %115, %116, %117, %118, %119, %120, %121, %122"
#define TW_NAMES_256 TW_NAMES_240 ", %123, %124, %125, %126, %127, %128, %129, %130"

#define TW_SUMS_16(d) TW_EIGHT_SUMS(d, 0)
#define TW_SUMS_32(d) TW_SUMS_16(d), TW_EIGHT_SUMS(d, 8)
#define TW_SUMS_48(d) TW_SUMS_32(d), TW_EIGHT_SUMS(d, 16)
#define TW_SUMS_64(d) TW_SUMS_48(d), TW_EIGHT_SUMS(d, 24)
#define TW_SUMS_80(d) TW_SUMS_64(d), TW_EIGHT_SUMS(d, 32)
#define TW_SUMS_96(d) TW_SUMS_80(d), TW_EIGHT_SUMS(d, 40)
#define TW_SUMS_112(d) TW_SUMS_96(d), TW_EIGHT_SUMS(d, 48)
#define TW_SUMS_128(d) TW_SUMS_112(d), TW_EIGHT_SUMS(d, 56)
#define TW_SUMS_144(d) TW_SUMS_128(d), TW_EIGHT_SUMS(d, 64)
#define TW_SUMS_160(d) TW_SUMS_144(d), TW_EIGHT_SUMS(d, 72)
#define TW_SUMS_176(d) TW_SUMS_160(d), TW_EIGHT_SUMS(d, 80)
#define TW_SUMS_192(d) TW_SUMS_176(d), TW_EIGHT_SUMS(d, 88)
#define TW_SUMS_208(d) TW_SUMS_192(d), TW_EIGHT_SUMS(d, 96)
#define TW_SUMS_224(d) TW_SUMS_208(d), TW_EIGHT_SUMS(d, 104)
#define TW_SUMS_240(d) TW_SUMS_224(d), TW_EIGHT_SUMS(d, 112)
#define TW_SUMS_256(d) TW_SUMS_240(d), TW_EIGHT_SUMS(d, 120)

/* Keeps a number that many stores use from being worked out anew for each. */
TW_DEVICE int tw_pinned(int number)
{
    asm volatile("" : "+r"(number));
    return number;
}

#endif
