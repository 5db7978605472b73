import itertools

import pytest

from tilewright.ops.problem import Need, Problem, ProblemError, Relation

BASE = {
    "op": "pool",
    "dtype": "fp16",
    "layout": "nhwc",
    "batch": 2,
    "channels": 8,
    "size": [9, 12],
    "mode": "max",
    "window": 3,
}


def problem(**changes):
    return Problem.of({k: v for k, v in (BASE | changes).items() if v is not None})


def test_text_is_complete_and_reads_back():
    text = problem(pad="0x1", index=True).text
    assert text == (
        "op=pool dtype=fp16 layout=nhwc batch=2 channels=8 size=9x12 mode=max window=3x3 "
        "stride=3x3 dilation=1x1 pad_left=0x1 pad_right=0x1 index=plane index_dtype=int32"
    )
    assert Problem.parse(text).text == text


@pytest.mark.parametrize(
    "changes",
    [
        {"dtype": "Half"},
        {"layout": "NHWC"},
        {"window": "3X3", "stride": [3, 3]},
        {"channels": "008"},
        {"pad": 0, "dilation": 1, "ceil_mode": False, "index": False, "propagate_nan": True},
        {"count_include_pad": False},
        {"strides": [864, 1, 96, 8]},
    ],
)
def test_problems_that_mean_the_same_are_equal(changes):
    assert problem(**changes) == problem()


def test_tensors_and_cost():
    indexed = problem(index="window")
    assert [(t.dtype, t.shape, t.strides) for t in indexed.outputs] == [
        ("fp16", (2, 8, 3, 4), (96, 1, 32, 8)),
        ("uint8", (2, 8, 3, 4), (96, 1, 32, 8)),
    ]
    assert indexed.bytes == 2 * 8 * (9 * 12 * 2 + 3 * 4 * 3)
    assert indexed.operations == 2 * 8 * 3 * 4 * 9


def test_view_moves_only_its_elements():
    view = problem(strides=[9 * 12 * 20, 1, 12 * 20, 20])
    assert view.bytes == problem().bytes
    assert (view.facts["dense"], view.facts["vector_run"]) == (0, 4)


def test_longest_adaptive_bin_is_exact():
    for size in range(1, 30):
        for bins in range(1, 30):
            lengths = (-(-(i + 1) * size // bins) - i * size // bins for i in range(bins))
            facts = problem(window=None, size=[1, size], output_size=[1, bins]).facts
            assert facts["window_w"] == max(lengths), (size, bins)


@pytest.mark.parametrize(
    ("changes", "key", "cause"),
    [
        ({"dtype": "fp64"}, "dtype", "one of fp32, fp16, bf16, int8, not 'fp64'"),
        ({"mode": None}, "mode", "mode is missing"),
        ({"window": None}, "window", "window is missing"),
        ({"window": 10}, "window", "spans 10 on axis H, but the padded input is only 9"),
        ({"window": [1, 2, 3]}, "window", "has 3 values, but layout nhwc needs 2"),
        ({"stride": 0}, "stride", "at least 1, not 0"),
        ({"pad": -1}, "pad", "at least 0"),
        ({"pad": 1, "pad_right": 2}, "pad", "conflicts"),
        ({"batch": "1.5"}, "batch", "a whole number"),
        ({"batch": "0x10"}, "batch", "a whole number"),
        ({"batch": "3\0"}, "batch", "a whole number"),
        ({"batch": 10**30}, "batch", "a whole number"),
        ({"batch": 2**40, "channels": 2**40}, "size", "the limit is 2"),
        ({"output_size": 2}, "window", "conflicts with output_size"),
        ({"mode": "avg", "index": True}, "index", "an average has no index"),
        ({"mode": "avg", "propagate_nan": False}, "propagate_nan", "only max and min"),
        ({"index_dtype": "int64"}, "index_dtype", "but index is not"),
        ({"size": 20, "window": 16, "index": "window"}, "index", "under 256 taps"),
        ({"size": 65536, "index": "plane"}, "index_dtype", "do not fit int32"),
        ({"batch": 2**24, "index": "tensor"}, "index_dtype", "do not fit int32"),
        ({"strides": [1, 2]}, "strides", "needs 4"),
    ],
)
def test_invalid_problem_names_key_and_cause(changes, key, cause):
    with pytest.raises(ProblemError, match=cause) as raised:
        problem(**changes)
    assert raised.value.key == key


def test_unmet_need_is_explained():
    assert problem().refusal([Need("channels", Relation.MULTIPLE_OF, 4)]) is None
    assert problem().refusal([Need("channels", Relation.MULTIPLE_OF, 16)]) == (
        "the kernel needs channels to be a multiple of 16, but it is 8"
    )
    assert problem().refusal([Need("dtype", Relation.IS, 1)]) == (
        "the kernel needs dtype to be fp32, but it is fp16"
    )
    assert problem().refusal([Need("propagate_nan", Relation.IS, 0)]) == (
        "the kernel needs propagate_nan to be 0, but it is 1"
    )


@pytest.mark.parametrize("op", ["pool", "conv", "conv_bwd_weight", "conv_bwd_data"])
def test_the_floor_counts_only_pixels_under_a_window(op):
    own = {"mode": "max"} if op == "pool" else {"mode": None, "filters": 3}
    skips = 0
    for window, stride, dilation, size in itertools.product(*[(1, 2, 3, 4)] * 3, (13, 18)):
        pad = window // 2
        sizes = {"window": [1, window], "stride": [2, stride], "dilation": [1, dilation]}
        each = problem(op=op, size=[5, size], pad=[0, pad], **own, **sizes)
        taps = itertools.product(range(each.facts["output_w"]), range(window))
        columns = {o * stride + k * dilation - pad for o, k in taps} & set(range(size))
        skipped = 0 if op == "conv_bwd_data" else 5 * size - 3 * len(columns)
        assert each.bytes - each.floor_bytes == skipped * 2 * 8 * 2, each.text
        skips += len(columns) < size
    assert 30 < skips < 120
