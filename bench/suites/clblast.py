"""A cold build of CLBlast from its CMakeLists.txt and from our manifest, which must agree."""

import argparse
import json
from pathlib import Path

from bench import clblast, process
from bench.process import Finished, cores
from bench.suite import Context, Size, Suite


class Builds:
    """One copy of the sources, and each tool's way to build it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.source = context.work / "CLBlast"
        self.prefix = context.work / "prefix"
        self.cmake_folder = context.work / "cmake"
        self.gpumake_folder = self.source / "gpumake-out" / "release"
        self.variables = context.variables() | {
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "PKG_CONFIG_LIBDIR": str(self.prefix),
        }

    def gpumake(self, *args: str | Path) -> Finished:
        return process.run([self.context.gpumake, *args], self.source, self.variables)

    def targets(self) -> list[str]:
        """The library and the tests that are compared; at full size, every tuner too."""
        listed = json.loads(self.gpumake("targets", "--json").stdout)["targets"]
        tuners = [each["name"] for each in listed if each["name"].startswith("clblast_tuner_")]
        return ["clblast", *clblast.TESTS, *(tuners if self.context.size is Size.FULL else [])]

    def with_cmake(self, targets: list[str]) -> list[Finished]:
        settings = {
            "TESTS": "ON",
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
            "OPENCL_INCLUDE_DIRS": self.prefix / "include",
            "OPENCL_LIBRARIES": self.prefix / "lib/libOpenCL.so",
            "CBLAS_INCLUDE_DIRS": self.prefix / "include",
            "CBLAS_LIBRARIES": self.prefix / "lib/libopenblas.so",
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        folder = str(self.cmake_folder)
        commands = [
            ["cmake", "-G", "Ninja", "-B", folder, *definitions],
            ["ninja", "-C", folder, f"-j{cores()}", *targets],
        ]
        return [process.run(command, self.source, self.variables) for command in commands]

    def with_gpumake(self, targets: list[str]) -> list[Finished]:
        return [self.gpumake("build", "--set", "tests=true", f"-j{cores()}", *targets)]

    def files(self) -> dict[str, list[Path]]:
        """Each tool's library, and then its tests."""
        ours = self.gpumake_folder
        return {
            "cmake": [self.cmake_folder / name for name in [clblast.LIBRARY, *clblast.TESTS]],
            "gpumake": [ours / "lib" / clblast.LIBRARY, *(ours / "bin" / n for n in clblast.TESTS)],
        }


def measure(builds: Builds) -> None:
    results, targets = builds.context.results, builds.targets()
    seconds = []
    for tool, build in ("CMake and Ninja", builds.with_cmake), ("gpumake", builds.with_gpumake):
        runs = build(targets)
        seconds.append(results.record("cold", tool, [sum(each.seconds for each in runs)]))
        results.record("cold, CPU time", tool, [sum(each.cpu_seconds for each in runs)])
    results.at_most("cold, relative to CMake and Ninja", seconds[1] / seconds[0], 1.0)
    results.note(f"The library and {len(targets) - 1} programs, at -O2, configuring included.")


def compare_symbols(builds: Builds) -> None:
    theirs, ours = (clblast.exported(files[0]) for files in builds.files().values())
    if differing := sorted(theirs.items() ^ ours.items()):
        builds.context.results.fail(f"{len(differing)} symbols differ, such as {differing[:5]}")
    else:
        builds.context.results.note(f"Both libraries export the same {len(ours)} symbols.")


def compare_tests(builds: Builds) -> None:
    context = builds.context
    folder = context.work / "programs"
    clblast.gather(builds.files(), folder)
    if archive := context.options.clblast_archive:
        packer = "--use-compress-program=xz -T0 -3"
        process.run(["tar", packer, "-cf", archive, "-C", folder, "."])
        context.results.note(f"The tests have not run: python3 -m bench.clblast {archive.name}")
    else:
        context.results.note(clblast.compare_verdicts(folder))


def build_the_rest(builds: Builds) -> None:
    """Builds the parts of the manifest that are not compared: all of them, or one of each kind."""
    options = ["--set=samples=true", "--set=netlib=true"]
    if builds.context.options.clblast_everything:
        options += ["--set=tests=true", "--set=clients=true"]
    else:
        builds.gpumake("build", "--set=clients=true", "clblast_client_xgemm")
    for kind in "shared", "static":
        prefix = builds.context.work / kind
        installed = builds.gpumake("install", "--prefix", prefix, f"--set=kind={kind}", *options)
        count = len(installed.stdout.splitlines())
        builds.context.results.note(f"With a {kind} library, gpumake installs {count} files.")


def run(context: Context) -> None:
    clblast.unpack(context.prepared, context.work)
    builds = Builds(context)
    measure(builds)
    compare_symbols(builds)
    compare_tests(builds)
    if context.size is Size.FULL:
        build_the_rest(builds)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clblast-archive",
        type=Path,
        help="without OpenCL here: pack CLBlast's tests into this .tar.xz, to run elsewhere",
    )
    parser.add_argument(
        "--clblast-everything",
        action="store_true",
        help="afterwards, build and install every test and client of CLBlast too",
    )


SUITE = Suite("CLBlast from a manifest", run, clblast.prepare, add_options)
