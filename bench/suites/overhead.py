"""What the launcher adds to a cold build's CPU time, on the files where it can gain least."""

import shutil
from dataclasses import dataclass

from bench import cmake
from bench.cmake import Build
from bench.memory import PeakMemory
from bench.process import Finished, cores, side_by_side
from bench.suite import Context, Size, Suite

SMALL = """\
__global__ void scale_N(float* values, float factor, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] = values[index] * factor + N;
}

void launch_N(float* values, float factor, int count) {
    scale_N<<<(count + 255) / 256, 256>>>(values, factor, count);
}
"""

THRUST = """\
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

float sorted_sum_N(thrust::device_vector<float>& values) {
    thrust::sort(values.begin(), values.end());
    return thrust::reduce(values.begin(), values.end(), N.0f);
}
"""


@dataclass(frozen=True)
class Workload:
    name: str
    text: str  # `N` stands for the file's number.
    counts: dict[Size, int]


WORKLOADS = [
    Workload("small", SMALL, {Size.TINY: 1, Size.SMALL: 4, Size.FULL: 8}),
    Workload("Thrust", THRUST, {Size.TINY: 0, Size.SMALL: 1, Size.FULL: 2}),
]


def write_builds(context: Context, workload: Workload) -> list[Build]:
    """Plain nvcc's build of the workload, then gpumake's."""
    source = context.work / workload.name
    source.mkdir()
    numbers = range(1, workload.counts[context.size] + 1)
    for number in numbers:
        (source / f"file_{number}.cu").write_text(workload.text.replace("N", str(number)))
    cmake.write_project(source, (f"file_{number}.cu" for number in numbers))
    variables = context.variables(f"cache-{workload.name}")
    return [
        Build(source, context.work / f"{workload.name}-nvcc", variables),
        Build(source, context.work / f"{workload.name}-gpumake", variables, context.gpumake),
    ]


def build_cold(builds: list[Build]) -> list[Finished]:
    """Both at the same time, so that they meet the same load, each with half of the cores."""
    for build in builds:
        build.remove_objects()
        shutil.rmtree(build.variables["GPUMAKE_CACHE_DIR"], ignore_errors=True)
    return side_by_side(lambda build: build.run(f"-j{max(cores() // 2, 1)}"), builds)


def measure(context: Context, workload: Workload, builds: list[Build]) -> None:
    rounds = [build_cold(builds)]
    while context.wants_repeat([max(each.seconds for each in pair) for pair in rounds]):
        rounds.append(build_cold(builds))
    results = context.results
    title = f"{workload.name} files ({workload.counts[context.size]})"
    plain, ours = (
        results.record(title, tool, [each.cpu_seconds for each in runs], "CPU s")
        for tool, runs in zip(("nvcc", "gpumake"), zip(*rounds, strict=True), strict=True)
    )
    results.at_most(f"{title}: CPU time relative to nvcc", ours / plain, 1.05)
    if builds[0].device_code() == builds[1].device_code():
        results.note(f"{title}: device code equals plain nvcc's.")
    else:
        results.fail(f"{title}: gpumake's device code differs from plain nvcc's")


def run(context: Context) -> None:
    chosen = [workload for workload in WORKLOADS if workload.counts[context.size]]
    pairs = [write_builds(context, workload) for workload in chosen]
    side_by_side(
        lambda build: build.configure(context.nvcc, "90"),
        (build for pair in pairs for build in pair),
    )
    memory = PeakMemory(context.gpumake)
    with memory.watching():
        for workload, builds in zip(chosen, pairs, strict=True):
            measure(context, workload, builds)
    memory.judge(context.results)


SUITE = Suite("The launcher's cost on a cold build", run, default=True)
