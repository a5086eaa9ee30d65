// Fills the page from its data.

function showHeader({ folder, summary }) {
  document.title = `${folder}: gpumake report`;
  document.querySelector("h1").textContent = `Build of ${folder}`;
  const verdicts = [
    [summary.built, "built"],
    [summary.hit - summary.downloaded, "from the cache"],
    [summary.downloaded, "from the remote cache"],
    [summary.passed_through, "passed through"],
    [summary.failed, "failed"],
    [summary.remote_stages, summary.remote_stages === 1 ? "remote stage" : "remote stages"],
  ];
  const counts = verdicts.filter(([count]) => count).map((verdict) => verdict.join(" "));
  const when = new Date(summary.started_unix_seconds * 1000).toLocaleString();
  document.querySelector("#when").textContent = [when, ...counts].join(" · ");
}

function showFigures({ summary, kernels }, timeline) {
  const critical = [...timeline.critical].reduce((sum, span) => sum + span.end - span.start, 0);
  const figures = [
    ["Wall time", duration(summary.seconds)],
    ["Compiler time", duration(summary.work_seconds)],
    ["Compiler time saved", duration(summary.saved_seconds)],
    ["Critical path", duration(critical)],
    ["Memory, at most", size(timeline.peak)],
    ["Kernels that spill", `${kernels.filter((kernel) => spillStores(kernel) > 0 || spillLoads(kernel) > 0).length} of ${kernels.length}`],
  ];
  document.querySelector("#figures").append(...figures.map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

function spillStores(kernel) {
  return kernel.spill_store_bytes + (kernel.callee_spill_store_bytes ?? 0);
}

// AMD's code objects record no loads.
function spillLoads(kernel) {
  return "spill_load_bytes" in kernel ? kernel.spill_load_bytes + kernel.callee_spill_load_bytes : -1;
}

function showSlowest({ jobs }) {
  new Table(document.querySelector("#slowest"), jobs, [
    { title: "File", value: (job) => job.subject, wide: true, path: true },
    {
      title: "Result",
      value: (job) => job.verdict.kind.replace("_", " "),
      bad: (job) => job.verdict.kind === "failed",
    },
    { title: "Time", value: (job) => job.work_seconds, format: duration },
    { title: "Saved", value: (job) => job.saved_seconds, format: duration },
    { title: "Memory", value: (job) => job.peak_memory_bytes, format: size },
  ], { shown: 6, sortBy: "Time" });
}

function showCriticalPath({ jobs }, timeline) {
  new Table(document.querySelector("#critical"), [...timeline.critical], [
    { title: "File", value: (span) => jobs[span.job].subject, wide: true, path: true },
    { title: "Stage", value: stageName },
    { title: "Start", value: (span) => span.start, format: duration },
    { title: "Time", value: (span) => span.end - span.start, format: duration },
  ], { shown: 6, sortBy: "Time" });
}

function showKernels({ kernels }) {
  const ifKnown = (value) => (value < 0 ? "" : String(value));
  const figure = (title, name) => ({ title, value: (kernel) => kernel[name] ?? -1, format: ifKnown });
  const limits = (kernel) => kernel.occupancy?.limited_by.join(", ").replace("_", " ") ?? "";
  new Table(document.querySelector("#kernels"), kernels, [
    { title: "Kernel", value: (kernel) => kernel.name, wide: true },
    { title: "Arch", value: (kernel) => kernel.arch },
    figure("Registers", "registers"),
    { title: "Spill stores", value: spillStores, format: String, bad: spillStores },
    { title: "Spill loads", value: spillLoads, format: ifKnown, bad: (kernel) => spillLoads(kernel) > 0 },
    figure("Stack", "stack_bytes"),
    figure("Shared", "shared_bytes"),
    figure("Constant", "constant_bytes"),
    figure("Code", "code_bytes"),
    figure("Block", "block_size"),
    {
      title: "Occupancy",
      value: (kernel) => kernel.occupancy?.percent ?? -1,
      format: (percent) => (percent < 0 ? "?" : `${Math.round(percent)}%`),
    },
    { title: "Limited by", value: limits },
  ], { shown: 12, sortBy: "Spill stores", empty: "This build's outputs hold no machine code." });
}

function showCauses({ causes }) {
  new Table(document.querySelector("#causes"), causes, [
    { title: "Cause", value: (group) => group.cause, wide: true, wraps: true },
    { title: "Files", value: (group) => group.jobs, format: String },
    { title: "Time", value: (group) => group.work_seconds, format: duration },
  ], { shown: 12, sortBy: "Time", empty: "Nothing ran." });
}

function showRemarks({ jobs }) {
  const rows = jobs.flatMap(({ subject, remarks }) => remarks.map((it) => ({ subject, ...it })));
  new Table(document.querySelector("#remarks"), rows, [
    { title: "File", value: (row) => row.subject },
    { title: "Stage", value: stageName },
    { title: "Reason", value: (row) => row.reason, wide: true, wraps: true },
  ], { shown: 12, empty: "No device code had to be compiled." });
}

function showStages(_, timeline) {
  const meanings = JSON.parse(document.querySelector("#stage-meanings").textContent);
  const rows = meanings.filter(([stage]) => timeline.colours.has(stage));
  new Table(document.querySelector("#stages"), rows, [
    { title: "Stage", value: ([stage]) => stage },
    { title: "What it does", value: ([, meaning]) => meaning, wide: true, wraps: true },
  ], { shown: meanings.length, empty: "No stage ran." });
}

const report = JSON.parse(document.querySelector("#data").textContent);
const timeline = new Timeline(document.querySelector("#timeline"), report.timeline, report.jobs);
const parts = [
  showHeader, showFigures, showSlowest, showCriticalPath, showKernels, showCauses, showRemarks, showStages,
];
parts.forEach((show) => show(report, timeline));
// The tables may have brought a scroll bar, which narrows the canvas.
timeline.draw();
