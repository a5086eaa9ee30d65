// Draws stages by core, and memory below them, on one canvas: no element is made for a stage.

const GUTTER = 68;
const AXIS_HEIGHT = 20;
const MEMORY_HEIGHT = 56;
const MEMORY_GAP = 10;
const SHORTEST_VIEW = 0.001;
const STAGE_COLOURS = [
  "#7fb2f0", "#f5b26b", "#86d0a0", "#c9a6ee", "#6fd0d6", "#f2a0bd",
  "#d9d06e", "#c4ab94", "#8f8fe8", "#a9c45e", "#d98fd0", "#5fae9b",
];
const FAILED_COLOUR = "#ef6b6b";
const HIT_COLOUR = "#b9c0cc";

class Timeline {
  constructor(section, { spans: recorded, lanes, critical_path, memory }, jobs) {
    const spans = recorded.map((it) => ({ ...it, start: it.start_seconds, end: it.end_seconds }));
    Object.assign(this, { section, spans, lanes, memory, jobs });
    this.critical = new Set(critical_path.map((index) => spans[index]));
    this.length = spans.reduce((end, span) => Math.max(end, span.end), SHORTEST_VIEW);
    this.peak = memory.reduce((peak, { bytes }) => Math.max(peak, bytes), 0);
    this.laneHeight = Math.max(3, Math.min(24, Math.floor(480 / lanes)));
    this.canvas = section.querySelector("canvas");
    this.pen = this.canvas.getContext("2d");
    this.addLegend();
    this.listen();
    this.show(0, this.length);
  }

  /** Gives the costliest kinds of stage the first colours. */
  addLegend() {
    const totals = new Map();
    for (const { stage, start, end } of this.spans) {
      totals.set(stage, (totals.get(stage) ?? 0) + end - start);
    }
    const stages = [...totals].sort((a, b) => b[1] - a[1]);
    this.colours = new Map(stages.map(([stage], index) => [
      stage,
      stage === "cache hit" ? HIT_COLOUR : STAGE_COLOURS[index % STAGE_COLOURS.length],
    ]));
    const item = (style, text) => element("li", {}, element("i", { style }), text);
    this.section.querySelector("#legend").append(
      ...stages.map(([stage, total]) =>
        item(`background: ${this.colours.get(stage)}`, `${stage} ${duration(total)}`)),
      item("border: 2px solid var(--text)", "critical path"),
    );
  }

  listen() {
    const { canvas, section } = this;
    section.querySelector("#zoom-in").onclick = () => this.zoom(0.5);
    section.querySelector("#zoom-out").onclick = () => this.zoom(2);
    section.querySelector("#zoom-reset").onclick = () => this.show(0, this.length);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(Math.sign(event.deltaY) / 4), this.timeAt(event.offsetX));
    };
    canvas.onpointermove = (event) => {
      if (event.buttons) this.pan(-event.movementX / this.plotWidth());
      else this.describe(event.offsetX, event.offsetY);
    };
    canvas.onkeydown = ({ key }) => {
      if (key === "+" || key === "-") this.zoom(key === "+" ? 0.5 : 2);
      if (key === "ArrowLeft" || key === "ArrowRight") this.pan(key === "ArrowLeft" ? -0.2 : 0.2);
    };
    addEventListener("resize", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  plotWidth() {
    return this.canvas.clientWidth - GUTTER - 1;
  }

  xOf(time) {
    return GUTTER + ((time - this.from) / this.width) * this.plotWidth();
  }

  timeAt(x) {
    return this.from + ((x - GUTTER) / this.plotWidth()) * this.width;
  }

  zoom(factor, about = this.from + this.width / 2) {
    this.show(about - (about - this.from) * factor, this.width * factor);
  }

  pan(fraction) {
    this.show(this.from + this.width * fraction, this.width);
  }

  show(from, width) {
    this.width = Math.min(Math.max(width, SHORTEST_VIEW), this.length);
    this.from = Math.min(Math.max(from, 0), this.length - this.width);
    this.draw();
  }

  describe(x, y) {
    const lane = Math.floor((y - AXIS_HEIGHT) / this.laneHeight);
    const [early, late] = [this.timeAt(x - 1), this.timeAt(x + 1)];
    const span = this.spans.find((it) => it.lane === lane && it.start <= late && it.end >= early);
    if (!span) return;
    const job = this.jobs[span.job];
    const facts = [job.subject, stageName(span), duration(span.end - span.start)];
    if (span.peak_memory_bytes) facts.push(size(span.peak_memory_bytes));
    if (span.outcome === "remote" || span.outcome === "failed") facts.push(span.outcome);
    this.section.querySelector("#detail").textContent = [...facts, ...job.causes].join(" · ");
  }

  draw() {
    const { canvas, pen } = this;
    const lanesEnd = AXIS_HEIGHT + this.lanes * this.laneHeight;
    const height = lanesEnd + (this.peak ? MEMORY_GAP + MEMORY_HEIGHT : 0) + 1;
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const style = getComputedStyle(canvas);
    this.theme = (name) => style.getPropertyValue(name);

    const to = this.from + this.width;
    const visible = this.spans.filter((span) => span.end >= this.from && span.start <= to);
    this.drawAxes(height);
    visible.forEach((span) => this.drawSpan(span));
    if (this.peak) this.drawMemory(lanesEnd + MEMORY_GAP);
    this.section.querySelector("#view").textContent =
      `${visible.length} of ${this.spans.length} stages`;
  }

  drawAxes(height) {
    const { pen } = this;
    const rough = (this.width * 110) / this.plotWidth();
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= rough) ?? 10);
    const digits = Math.max(0, -Math.floor(Math.log10(step)));
    for (let tick = Math.ceil(this.from / step); tick * step <= this.from + this.width; tick++) {
      const x = Math.round(this.xOf(tick * step));
      pen.fillStyle = this.theme("--rule");
      pen.fillRect(x, 2, 1, height);
      pen.fillStyle = this.theme("--faint");
      pen.fillText(`${(tick * step).toFixed(digits)} s`, x + 4, 8);
    }
    pen.fillStyle = this.theme("--faint");
    for (let lane = 0; lane < this.lanes; lane += Math.ceil(12 / this.laneHeight)) {
      pen.fillText(`core ${lane + 1}`, 0, AXIS_HEIGHT + (lane + 0.5) * this.laneHeight);
    }
  }

  drawSpan(span) {
    const { pen } = this;
    const left = Math.max(this.xOf(span.start), GUTTER);
    const right = Math.min(this.xOf(span.end), GUTTER + this.plotWidth());
    const width = Math.max(right - left - 1, 1);
    const top = AXIS_HEIGHT + span.lane * this.laneHeight;
    const height = this.laneHeight - (this.laneHeight > 8 ? 3 : 1);
    pen.fillStyle = span.outcome === "failed" ? FAILED_COLOUR : this.colours.get(span.stage);
    pen.fillRect(left, top, width, height);
    if (this.critical.has(span)) {
      pen.strokeStyle = this.theme("--text");
      pen.lineWidth = width > 6 ? 1.5 : 0.5;
      pen.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
    }
    if (width < 36 || height < 12) return;
    const file = this.jobs[span.job].subject.split("/").pop();
    pen.save();
    pen.beginPath();
    pen.rect(left, top, width - 3, height);
    pen.clip();
    pen.fillStyle = "#14181f";
    pen.fillText(`${file} ${span.variant}`, left + 4, top + height / 2 + 0.5);
    pen.restore();
  }

  drawMemory(top) {
    const { pen } = this;
    const bottom = top + MEMORY_HEIGHT;
    pen.beginPath();
    pen.moveTo(GUTTER, bottom);
    let y = bottom;
    for (const { start_seconds: time, bytes } of this.memory) {
      const x = Math.min(Math.max(this.xOf(time), GUTTER), GUTTER + this.plotWidth());
      pen.lineTo(x, y);
      y = bottom - (bytes / this.peak) * MEMORY_HEIGHT;
      pen.lineTo(x, y);
    }
    pen.fillStyle = this.theme("--memory");
    pen.fill();
    pen.fillStyle = this.theme("--faint");
    pen.fillText(size(this.peak), 0, top + 6);
    pen.fillText("memory", 0, bottom - 6);
  }
}
