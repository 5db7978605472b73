"""The steps of an epilogue."""

import functools

from tilewright.ops.problem import Problem, word_of

# As in runtime/problem/conv_facts.h.
BY_ELEMENT = ("add", "mul")
BY_ONE_NUMBER = ("alpha", "leaky_relu")
BY_FILTER = ("bias", "scale")
WITH_TENSOR = (*BY_ELEMENT, *BY_ONE_NUMBER, *BY_FILTER, "row_scale")
LONG = ("gelu", "gelu_tanh", "silu", "sigmoid", "tanh")  # They take dozens of instructions.
STEPS = (*WITH_TENSOR, "relu", "relu6", *LONG, "hardswish", "hardsigmoid")


@functools.lru_cache(maxsize=256)
def steps_of(problem: Problem) -> tuple[str, ...]:
    """Whether it says them with `epilogue`, or with `bias` and `activation`."""
    numbers = problem.facts["epilogue"].to_bytes(8, "little").rstrip(b"\0")
    return tuple(word_of(None, "epilogue", number) for number in numbers)


def reads_by_element(problem: Problem) -> bool:
    return any(step in BY_ELEMENT for step in steps_of(problem))


def has_long_step(problem: Problem) -> bool:
    """Whether one takes many registers for each result."""
    return any(step in LONG for step in steps_of(problem))
