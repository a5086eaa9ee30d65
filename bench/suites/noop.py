"""A build with nothing to do, on generated projects of two sizes, beside Ninja."""

from pathlib import Path

from bench import process
from bench.process import Arguments, BenchError
from bench.suite import Context, Size, Suite

COUNTS = {Size.TINY: (10, 100), Size.SMALL: (200, 2000), Size.FULL: (1000, 10_000)}
SOURCES_PER_LIBRARY = 100
PROJECT_HEADERS = 50

MANIFEST = """\
project.name = "many"
lists.parts = {parts}

[[library]]
name = "${{part}}"
for-each = {{ part = "parts" }}
sources = ["${{part}}/*.c"]
public-include = ["include"]

[[executable]]
name = "app"
sources = ["main.c"]
uses = ["${{parts}}"]
"""


def write_project(folder: Path, count: int) -> None:
    """`count` sources in libraries, each with two system headers and three of the project's."""
    (folder / "include").mkdir(parents=True)
    for number in range(PROJECT_HEADERS):
        (folder / f"include/header_{number}.h").write_text(f"int shared_{number}(void);\n")
    parts: dict[str, list[str]] = {}
    for number in range(count):
        part = f"part_{number // SOURCES_PER_LIBRARY}"
        path = f"{part}/source_{number}.c"
        own = [f"header_{number * step % PROJECT_HEADERS}.h" for step in (1, 3, 7)]
        includes = "".join(f"#include <{name}>\n" for name in ["stdint.h", "string.h", *own])
        (folder / part).mkdir(exist_ok=True)
        (folder / path).write_text(f"{includes}int value_{number} = {number};\n")
        parts.setdefault(part, []).append(path)
    (folder / "main.c").write_text("extern int value_0;\nint main(void) { return value_0; }\n")
    (folder / "gpumake.toml").write_text(MANIFEST.format(parts=list(parts)))
    lines = [
        "cmake_minimum_required(VERSION 3.20)",
        "project(many C)",
        "include_directories(include)",
        *(f"add_library({part} STATIC {' '.join(paths)})" for part, paths in parts.items()),
        "add_executable(app main.c)",
        f"target_link_libraries(app {' '.join(parts)})",
    ]
    (folder / "CMakeLists.txt").write_text("\n".join(lines) + "\n")


def time_idle(context: Context, command: Arguments, folder: Path, program: Path) -> list[float]:
    """Builds, and then times builds that must leave `program` alone."""
    variables = context.variables()
    process.run(command, folder, variables)
    built = program.stat().st_mtime_ns
    seconds = context.repeat(lambda: process.run(command, folder, variables).seconds)
    if program.stat().st_mtime_ns != built:
        raise BenchError(f"{command[0]} built again with nothing to do")
    return seconds


def measure(context: Context, count: int) -> float:
    folder, results, title = context.work / str(count), context.results, f"{count} sources"
    write_project(folder, count)
    process.run(["cmake", "-G", "Ninja", "-B", "build"], folder, context.variables())
    ours: Arguments = [context.gpumake, "build"]
    ninja = time_idle(context, ["ninja", "-C", "build"], folder, folder / "build/app")
    gpumake = time_idle(context, ours, folder, folder / "gpumake-out/release/bin/app")
    theirs = results.record(title, "Ninja", ninja)
    seconds = results.record(title, "gpumake", gpumake)
    results.at_most(f"{title}: relative to Ninja", seconds / theirs, 1.5)
    peak = process.run(ours, folder, context.variables()).peak_bytes
    results.at_most(f"{title}: peak memory, in MB", peak / 1e6, 200)
    return seconds


def run(context: Context) -> None:
    few, many = COUNTS[context.size]
    short, long = measure(context, few), measure(context, many)
    growth = (long / many) / (short / few)
    context.results.at_most("time for each source, larger project over smaller", growth, 1.2)


SUITE = Suite("A build with nothing to do", run)
