/* The flags of every operator that moves a window over images, under Composable Kernel's names. */
#ifndef TW_BENCHMARK_OPERATORS_IMAGE_FLAGS_H
#define TW_BENCHMARK_OPERATORS_IMAGE_FLAGS_H

#include "tilewright.h"

#define TW_AT(field) offsetof(tw_problem, field)

/* clang-format off */
#define TW_IMAGE_FLAGS \
    {"n", "batch", TW_AT(batch), 0, 0}, \
    {"d", "input depth", TW_AT(size), 3, 1}, \
    {"h", "input height", TW_AT(size), 2, 1}, \
    {"w", "input width", TW_AT(size), 1, 1}, \
    {"c", "channels", TW_AT(channels), 0, 1}, \
    {"wz", "window depth", TW_AT(window), 3, 1}, \
    {"wy", "window height", TW_AT(window), 2, 1}, \
    {"wx", "window width", TW_AT(window), 1, 1}, \
    {"sz", "stride in depth", TW_AT(stride), 3, 1}, \
    {"sy", "stride in height", TW_AT(stride), 2, 1}, \
    {"sx", "stride in width", TW_AT(stride), 1, 1}, \
    {"dz", "dilation in depth", TW_AT(dilation), 3, 1}, \
    {"dy", "dilation in height", TW_AT(dilation), 2, 1}, \
    {"dx", "dilation in width", TW_AT(dilation), 1, 1}, \
    {"pdz", "padding in front", TW_AT(pad_left), 3, 0}, \
    {"pdzr", "padding behind", TW_AT(pad_right), 3, 0}, \
    {"phy", "padding above", TW_AT(pad_left), 2, 0}, \
    {"phyr", "padding below", TW_AT(pad_right), 2, 0}, \
    {"pwx", "padding on the left", TW_AT(pad_left), 1, 0}, \
    {"pwxr", "padding on the right", TW_AT(pad_right), 1, 0}
/* clang-format on */

#endif
