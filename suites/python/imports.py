"""imports.py FOLDER: imports SciPy, NumPy and Rich from the folder, and checks that they work and came from there."""

import io
import math
import sys
from importlib import import_module
from pathlib import Path

MODULES = ("numpy", "scipy.stats", "scipy.optimize", "scipy.signal", "rich.console")


def main(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    numpy, stats, optimize, signal, console = map(import_module, MODULES)
    for name in MODULES:
        if not Path(sys.modules[name].__file__ or "").is_relative_to(folder):
            sys.exit(f"{name} did not come from {folder}")

    printed = io.StringIO()
    console.Console(file=printed).print("[bold]text[/bold]")
    results = [
        math.isclose(stats.norm.cdf(1), (1 + math.erf(1 / math.sqrt(2))) / 2),
        math.isclose(optimize.brentq(math.cos, 1, 2), math.pi / 2),
        numpy.array_equal(signal.convolve([1, 1], [1, 2, 1]), [1, 3, 3, 1]),
        printed.getvalue() == "text\n",
    ]
    if not all(results):
        sys.exit(f"a package gave a wrong result: {results}")
    print("The packages were imported, and work.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
