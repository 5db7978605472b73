"""What docs/tiles.md lists is frozen. Lines are only ever added to data/tile_interface.txt."""

import inspect
import re

from tilewright import algorithm
from tilewright.ops.problem import Problem
from tilewright.resources import ROOT, files

FROZEN = (ROOT / "tests/data/tile_interface.txt").read_text().splitlines()
REFERENCE = (ROOT / "docs/tiles.md").read_text().partition("## Reference")[2].partition("\n## ")[0]
WORDS = set(re.findall(r"\w+", "".join(re.findall(r"`.*?`", REFERENCE))))


def c_declarations(code):
    """Functions with their types, macros with their number of arguments, and fields."""
    code = " ".join(re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL).split())
    code = re.sub(r"\btw_sum_(?=\w+\(tw_fold)", "tw_fold_", code)  # It stands for every state.
    function = r"(?:DEVICE|inline) ([\w ]+? \*?)(\w+)\((.*?)\) ?[{;]"
    for result, name, parameters in re.findall(function, code):
        types = (re.sub(r" ?\w+$", "", each) for each in parameters.split(", "))
        yield f"{result}{name}({', '.join(types)})"
    for name, parameters in re.findall(r"#define (\w+)\((.*?)\)", code):
        yield f"{name}({', '.join('_' for _ in parameters.split(','))})"
    for body, name in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+)[,;]", code):
        yield from (f"{name}.{field}" for field in re.findall(r"(\w+)(?:\[.*?\])?[,;]", body))
    yield from re.findall(r"\b(?:tw|TW)_\w+", code)


def python_declarations():
    for name in algorithm.__all__:
        member = getattr(algorithm, name)
        yield name
        if inspect.isfunction(member):
            parameters = inspect.signature(member).parameters.values()
            for place, each in enumerate(parameters):
                yield f"{name}({each.name} at {'*' if each.kind == each.KEYWORD_ONLY else place})"
        elif inspect.isclass(member) and member.__module__.startswith("tilewright"):
            fields = (x for base in member.__mro__ for x in inspect.get_annotations(base))
            yield from (f"{name}.{x}" for x in [*dir(member), *fields])


def frame_declarations():
    for path in files("templates/frame.h.j2", "templates/*/frame.h.j2"):
        blocks = re.findall(r"{% block (\w+)", path.read_text())
        yield from (f"block {name}" for name in blocks)
        yield str(path.relative_to(ROOT / "templates"))


def facts():
    texts = [
        "op=pool dtype=fp32 layout=nwc channels=1 size=2 mode=max window=2",
        "op=reduce dtype=fp32 shape=4 mode=sum",
        "op=conv dtype=fp32 layout=nwc channels=1 filters=1 size=2 window=2",
    ]
    for problem in map(Problem.parse, texts):
        yield from (f"fact {name} of {problem.op}" for name in problem.facts)


def interface():
    in_c = (x for path in files("runtime/tile/**/*.h") for x in c_declarations(path.read_text()))
    return {*in_c, *python_declarations(), *frame_declarations(), *facts()}


def test_nothing_that_was_public_has_changed():
    assert set(FROZEN) - interface() == set()


def test_all_that_the_manual_lists_is_frozen():
    listed = {word for word in WORDS if word.lower().startswith("tw_")} | set(algorithm.__all__)
    assert listed - set(FROZEN) == set()
