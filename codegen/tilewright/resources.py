"""Where the templates, configs and C sources are: in the wheel, or else in the source tree."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
INCLUDE_FOLDERS = (ROOT / "runtime/include", ROOT / "runtime", ROOT / "benchmark")


def files(*patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]
