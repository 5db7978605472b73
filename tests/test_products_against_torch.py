"""Random products, with steps, types, views and batches, equal PyTorch's."""

import pytest

from cases import answers
from drawn import SCALE, SEED, algorithms_for
from support import module, runnable
from tilewright.arrays import plans
from tilewright.arrays.libraries import Operands
from tilewright.compiler.modules import ModuleBuilder
from tilewright.compiler.render import render
from tilewright.draw.kernels import draw_kernels
from tilewright.ops.conv.product import PRODUCT_OPS
from tilewright.ops.problem import Problem
from tilewright.toolchain import toolchain_in_process

torch = module("torch")
products = module("torch_products")
arrays_for, problems_of = products.arrays_for, products.problems_of


@pytest.mark.parametrize("op", PRODUCT_OPS)
def test_the_array_functions(op, generic_only):
    for problem in problems_of(op, 60):
        arrays, output = arrays_for(problem), problem.outputs[0]
        exact = products.expected(problem, arrays)
        if "output_strides" not in problem.settings:
            result = products.called(problem, arrays)
            assert result.dtype == products.dtype_of(output)
            products.assert_rounded(result, exact, problem.text)
            continue
        memory = torch.full((output.bytes,), 0x11, dtype=torch.uint8)
        out = memory.view(products.dtype_of(output)).as_strided(output.shape, output.strides)
        before = out.clone()
        assert products.called(problem, arrays, out=out) is out
        products.assert_rounded(out, exact, problem.text)
        out.copy_(before)
        assert (memory == 0x11).all(), problem.text


@pytest.mark.long
@pytest.mark.parametrize("op", PRODUCT_OPS)
@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_every_algorithm(name, op):
    target, device = runnable(name), "cpu" if name == "cpu" else "cuda"
    algorithms = [x for x in algorithms_for(target.platform, target.chip) if x.op == op]
    kernels = [k for x in algorithms[1:] for k in draw_kernels(x, target, 4 * SCALE, SEED)]
    with ModuleBuilder(toolchain_in_process(target)) as builder:
        builder.start(map(render, kernels))
        builder.wait()
    for kernel in kernels:
        operands = Operands.of(arrays_for(kernel.problem, device))
        (result,) = plans.Plan(kernel.problem, kernel, operands.views[0].place).run(operands)
        products.assert_rounded(
            result, products.expected(kernel.problem, operands.arrays), kernel.name
        )


def memory_of(array, tensor):
    memory = torch.zeros(tensor.bytes // array.itemsize, dtype=torch.float64)
    memory.as_strided(tensor.shape, tensor.strides).copy_(array)
    return memory


@pytest.mark.long
@pytest.mark.parametrize("op", ["conv_bwd_data", "conv_bwd_weight", "conv_transpose"])
def test_every_algorithm_on_the_simulator(op):
    target = runnable("sim:gfx942")
    algorithms = [x for x in algorithms_for(target.platform, target.chip) if x.op == op]
    kernels = [k for x in algorithms[1:] for k in draw_kernels(x, target, 2 * SCALE, SEED)]
    inputs = [arrays_for(kernel.problem) for kernel in kernels]
    jobs = [(kernel, f"inputs{i}") for i, kernel in enumerate(kernels)]
    for (kernel, path), arrays in zip(jobs, inputs, strict=True):
        torch.cat(list(map(memory_of, arrays, kernel.problem.inputs))).numpy().tofile(path)
    for kernel, arrays, (_, *memory) in zip(kernels, inputs, answers(target, jobs), strict=True):
        (output,) = kernel.problem.outputs
        result = torch.tensor(memory).as_strided(output.shape, output.strides)
        exact = products.expected(kernel.problem, arrays)
        products.assert_rounded(result.to(products.dtype_of(output)), exact, kernel.name)


@pytest.mark.parametrize("op", ["conv_bwd_data", "conv_bwd_weight", "conv_transpose"])
def test_an_empty_batch(op):
    problem = Problem.parse(
        f"op={op} dtype=fp32 layout=ncw batch=0 channels=2 filters=4 size=5 window=3"
    )
    result = products.called(problem, arrays_for(problem))
    assert result.shape == problem.outputs[0].shape
    assert not result.any()


def test_a_peer_does_what_we_do(generic_only):
    peers = module("tilewright.compare.peers").PEERS
    for op in PRODUCT_OPS:
        for drawn in problems_of(op, 12):
            problem = Problem.of({**drawn.settings, "dtype": "fp32", "output_dtype": None})
            arrays = arrays_for(problem)
            (result,) = peers[op]["eager"](problem)(arrays)()
            products.assert_rounded(result, products.expected(problem, arrays), problem.text)
