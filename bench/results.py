"""Measurements and targets, saved as JSON and as Markdown whenever one is added."""

import json
import platform
import statistics
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.process import cores, progress, run

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Measurement:
    """One cell of a suite's table."""

    scenario: str
    tool: str
    unit: str
    samples: list[float]
    median: float
    details: dict[str, object]

    def cell(self) -> str:
        runs = f" ({len(self.samples)} runs)" if len(self.samples) > 1 else ""
        return f"{figure(self.median)} {self.unit}{runs}"


@dataclass(frozen=True)
class Target:
    """A figure beside the bound that it should keep."""

    description: str
    measured: float
    bound: str
    met: bool


class Section:
    """One suite's results."""

    def __init__(self, title: str, save: Callable[[], None]) -> None:
        self.title = title
        self.measurements: list[Measurement] = []
        self.targets: list[Target] = []
        self.notes: list[str] = []
        self.failures: list[str] = []
        self._save = save

    def record(
        self, scenario: str, tool: str, samples: Sequence[float], unit: str = "s", **details: object
    ) -> float:
        """Adds a cell, and returns its median. `details` go into the JSON alone."""
        median = statistics.median(samples)
        measurement = Measurement(scenario, tool, unit, list(samples), median, details)
        self.measurements.append(measurement)
        progress(f"{scenario}, {tool}: {measurement.cell()}")
        self._save()
        return median

    def at_most(self, description: str, measured: float, bound: float) -> None:
        self.targets.append(Target(description, measured, f"at most {bound:g}", measured <= bound))
        self._save()

    def at_least(self, description: str, measured: float, bound: float) -> None:
        self.targets.append(Target(description, measured, f"at least {bound:g}", measured >= bound))
        self._save()

    def note(self, sentence: str) -> None:
        """Adds a sentence under the table."""
        self.notes.append(sentence)
        self._save()

    def fail(self, message: str) -> None:
        """Reports a wrong result, which makes the whole run fail. A missed target does not."""
        self.failures.append(message)
        progress(f"FAILED: {message}")
        self._save()

    def data(self) -> dict[str, object]:
        return {
            "title": self.title,
            "measurements": [asdict(each) for each in self.measurements],
            "targets": [asdict(each) for each in self.targets],
            "notes": self.notes,
            "failures": self.failures,
        }

    def markdown(self) -> str:
        cells = {(each.scenario, each.tool): each.cell() for each in self.measurements}
        scenarios = dict.fromkeys(scenario for scenario, _ in cells)
        tools = dict.fromkeys(tool for _, tool in cells)
        figures = [[row, *(cells.get((row, tool), "") for tool in tools)] for row in scenarios]
        verdicts = [
            [each.description, figure(each.measured), each.bound, "met" if each.met else "MISSED"]
            for each in self.targets
        ]
        return paragraphs(
            [
                f"## {self.title}",
                table(["scenario", *tools], figures),
                table(["figure", "measured", "target", ""], verdicts),
                "\n".join(f"- {sentence}" for sentence in self.notes),
                *(f"FAILED:\n\n    {'    '.join(text.splitlines(True))}" for text in self.failures),
            ]
        )


class Results:
    """Every suite's results, in `folder`."""

    def __init__(self, folder: Path, machine: dict[str, str]) -> None:
        self._folder = folder
        self._machine = machine
        self._sections: dict[str, Section] = {}
        self._saving = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)

    def section(self, name: str, title: str) -> Section:
        return self._sections.setdefault(name, Section(title, self._save))

    def failed(self) -> bool:
        return any(section.failures for section in self._sections.values())

    def markdown(self) -> str:
        machine = "; ".join(f"{name}: {value}" for name, value in self._machine.items())
        return paragraphs([machine, *(each.markdown() for each in self._sections.values())])

    def _save(self) -> None:
        with self._saving:
            self._write()

    def _write(self) -> None:
        suites = {name: section.data() for name, section in self._sections.items()}
        data = {"version": FORMAT_VERSION, "machine": self._machine, "suites": suites}
        for name, text in ("json", json.dumps(data, indent=1)), ("md", self.markdown()):
            partial = self._folder / "results.partial"
            partial.write_text(text + "\n", encoding="utf-8")
            partial.replace(self._folder / f"results.{name}")


def describe_machine(gpumake: Path, nvcc: Path) -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "processor": next(models, platform.machine()),
        "cores": str(cores()),
        "gpumake": run([gpumake, "--version"]).stdout.split()[-1],
        "nvcc": run([nvcc, "--version"]).stdout.partition(", V")[2].split()[0],
    }


def figure(value: float) -> str:
    """Three significant digits, and no exponent on large values."""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    escaped = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part)
