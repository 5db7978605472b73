# yaml-language-server: $schema=tilewright.schema.json
#
# A Tilewright config: the problems that you care about, and the kernels to try on them.
#
#   tilewright list THIS_FILE --why       the kernels, and why any were dropped
#   tilewright tune THIS_FILE             check and time them all, and print the winners
#   tilewright export THIS_FILE -o DIR    the winners as a C library

op: pool                  # for every entry below that names no op of its own

problems:
  - id: stem              # its name in reports
    dtype: fp16           # fp32, fp16, bf16 or int8
    layout: nhwc          # channels last; or nchw. 1-D: nwc, ncw. 3-D: ndhwc, ncdhw
    batch: 8
    channels: 64
    size: [112, 112]      # outermost axis first
    mode: max             # max, min or avg
    window: 3             # one number for all axes, or a list
    stride: 2             # left out: the window
    pad: 1
    count: 1              # how often your model runs it

# Delete this section to search the spaces that come with Tilewright, which try more algorithms.
kernels:
  - algorithm: direct
    # Each knob takes a value, a list, or a range such as {min: 64, max: 256, step: 64}.
    block: [128, 256]     # threads in a block; on the CPU, work items in a task
    tile: [1x1, 2x2]      # outputs for each thread
    vector: [4, 8]        # channels in each load
