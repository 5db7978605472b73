/* Winograd's F(2x2, 3x3): a patch of 2x2 outputs of a 3x3 window from 16 products in place of 36.
 * Each transform is the one along a line, applied to the rows and then to the columns. The factors
 * are 1 and 1/2, so sums of small integers stay exact. */
#ifndef TW_KERNEL_CONV_WINOGRAD_H
#define TW_KERNEL_CONV_WINOGRAD_H

#include "tile/product.h"

/* A patch's 4x4 inputs, or its products; its outputs; and the taps in a plane of the window. */
enum { TW_POINTS = 16, TW_PATCH_OUTPUTS = 4, TW_PATCH_TAPS = 9 };

TW_DEVICE void tw_transform_input_line(tw_real *x, int64_t apart)
{
    const tw_real a = x[0], b = x[apart], c = x[2 * apart], d = x[3 * apart];
    x[0] = a - c, x[apart] = b + c, x[2 * apart] = c - b, x[3 * apart] = b - d;
}

/* From the first three places to all four. */
TW_DEVICE void tw_transform_weight_line(tw_real *w, int64_t apart)
{
    const tw_real c = w[2 * apart], ends = (w[0] + c) * 0.5F, middle = w[apart] * 0.5F;
    w[apart] = ends + middle, w[2 * apart] = ends - middle, w[3 * apart] = c;
}

/* From all four places to the first two. */
TW_DEVICE void tw_transform_product_line(tw_real *y, int64_t apart)
{
    const tw_real b = y[apart], c = y[2 * apart];
    y[0] += b + c, y[apart] = b - c - y[3 * apart];
}

TW_DEVICE void tw_transform_inputs(tw_real x[TW_POINTS])
{
    TW_EACH (row, 4)
        tw_transform_input_line(x + 4 * row, 1);
    TW_EACH (column, 4)
        tw_transform_input_line(x + column, 4);
}

/* The taps come in the upper left corner. */
TW_DEVICE void tw_transform_weights(tw_real w[TW_POINTS])
{
    TW_EACH (row, 3)
        tw_transform_weight_line(w + 4 * row, 1);
    TW_EACH (column, 4)
        tw_transform_weight_line(w + column, 4);
}

/* The outputs leave in the upper left corner. */
TW_DEVICE void tw_transform_products(tw_real y[TW_POINTS])
{
    TW_EACH (row, 4)
        tw_transform_product_line(y + 4 * row, 1);
    TW_EACH (column, 2)
        tw_transform_product_line(y + column, 4);
}

/* The point of element `i` of a square in the upper left corner. */
TW_DEVICE int tw_point_in_corner(int i, int side)
{
    return i / side * 4 + i % side;
}

/* Where a patch's inputs are, in plane `plane` of its window and from `channel` on. Padding is
 * NULL. */
TW_DEVICE void tw_find_patch(const tw_product_args *args, tw_job patch, int plane, int channel,
                             const void *inputs[TW_POINTS])
{
    const tw_image *image = &args->image;
    const tw_axis d = image->d, h = image->h, w = image->w;
    const int origin = patch.image * image->pitch + channel * image->channel_pitch;
    TW_EACH (p, TW_POINTS) {
        const tw_point at = tw_point_of(patch.d * d.stride - d.pad_left + plane * d.dilation,
                                        patch.h - h.pad_left + p / 4 * h.dilation,
                                        patch.w - w.pad_left + p % 4 * w.dilation);
        const bool is_real = tw_is_real(d, at.d) && tw_is_real(h, at.h) && tw_is_real(w, at.w);
        inputs[p] = is_real ? tw_address(TW_FORMAT(args->dtype, 1), args->input,
                                         origin + tw_image_offset(image, at))
                            : NULL;
    }
}

/* The transforms mix a patch's inputs, so an infinity would become NaN, and a huge number that
 * marks a gap in the data would drown its neighbours. Under this bound, quarters are still exact.
 */
TW_DEVICE tw_mask tw_are_moderate(const tw_real products[TW_POINTS])
{
    tw_real squares[4] = TW_ZEROED;
    TW_EACH (p, TW_POINTS)
        squares[p % 4] += products[p] * products[p];
    return squares[0] + squares[1] + squares[2] + squares[3] < 0x1p40F;
}

#endif
