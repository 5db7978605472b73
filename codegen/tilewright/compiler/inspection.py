"""What a compiler makes of one kernel. No device is needed."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tilewright.compiler.render import render, render_template
from tilewright.ops.kernel import Kernel
from tilewright.targets import TABLE, Target
from tilewright.toolchain import Compiler, run_compiler, toolchain_for


@dataclass(frozen=True)
class Inspection:
    name: str
    target: str
    functions: dict[str, dict[str, int]]  # What each function that is launched uses.
    source: str
    language: str  # Of the disassembly.
    disassembly: str


_Findings = tuple[dict[str, dict[str, int]], str, str]

_PTXAS = {
    "registers": r"Used (\d+) registers",
    "stack_bytes": r"(\d+) bytes stack frame",
    "spilled_bytes": r"(\d+) bytes spill stores",
}
_AMDGPU = {
    "registers": r"\.vgpr_count: +(\d+)",
    "scalar_registers": r"\.sgpr_count: +(\d+)",
    "stack_bytes": r"\.private_segment_fixed_size: +(\d+)",
    "spilled_registers": r"\.vgpr_spill_count: +(\d+)",
}


def _numbers(patterns: dict[str, str], text: str) -> dict[str, int]:
    found = {key: re.search(pattern, text) for key, pattern in patterns.items()}
    return {key: int(match[1]) for key, match in found.items() if match}


def _cuda(compiler: Compiler, source: Path) -> _Findings:
    cubin, ptx = source.with_suffix(".cubin"), source.with_suffix(".ptx")
    printed = compiler.run("-cubin", "-Xptxas=-v", source, "-o", cubin)
    reports = printed.split("Compiling entry function '")[1:]
    functions = {report.partition("'")[0]: _numbers(_PTXAS, report) for report in reports}
    beside = str(Path(compiler.program[0]).resolve().parent)
    if nvdisasm := shutil.which("nvdisasm", path=os.pathsep.join([beside, *os.get_exec_path()])):
        return functions, "SASS", run_compiler([nvdisasm, "--print-code", cubin])
    compiler.run("-ptx", source, "-o", ptx)
    return functions, "PTX, because nvdisasm is not installed", ptx.read_text()


def _hip(compiler: Compiler, source: Path) -> _Findings:
    compiler.run("--cuda-device-only", "-S", source, "-o", source.with_suffix(".s"))
    code, _, metadata = source.with_suffix(".s").read_text().partition(".amdgpu_metadata")
    records = re.split(r"\n  - ", metadata)
    named = ((re.search(r"\.symbol: +(\w+)\.kd", record), record) for record in records)
    return {name[1]: _numbers(_AMDGPU, record) for name, record in named if name}, "AMDGPU", code


def _cpu(compiler: Compiler, source: Path) -> _Findings:
    listing = source.with_suffix(".s")
    compiler.run("-S", "-fstack-usage", "-fno-asynchronous-unwind-tables", source, "-o", listing)
    code = listing.read_text()
    frames = re.findall(r":(\w+_kernel)\t(\d+)", source.with_suffix(".su").read_text())
    functions = {}
    for name, size in frames:
        if name == "tw_module_kernel":
            continue
        body = code.partition(f"\n{name}:")[2].partition(f".size\t{name}")[0]
        used = set(re.findall(r"%[xyz]mm(\d+)", body))
        functions[name] = {"stack_bytes": int(size)} | ({"registers": len(used)} if used else {})
    return functions, "assembly", code


def inspect_kernel(kernel: Kernel, target: Target) -> Inspection:
    """For the simulator, this shows the code of the chip that it stands for."""
    real = Target(TABLE["chips"][target.chip]["platform"], target.chip)
    header = render(kernel)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "kernel.c"
        source.write_text(render_template("module.c.j2", headers=[header]), encoding="utf-8")
        examine = {"cuda": _cuda, "hip": _hip, "cpu": _cpu}[real.platform]
        functions, language, code = examine(toolchain_for(real).kernel, source)
    # Shared memory is asked for at the launch, so no compiler knows of it.
    if real.is_cooperative and f"{kernel.name}_kernel" in functions:
        functions[f"{kernel.name}_kernel"]["shared_bytes"] = kernel.shared_bytes
    return Inspection(kernel.name, str(real), functions, header.text, language, code)
