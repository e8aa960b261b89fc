// Draws the page from its data. Users' text only ever goes into textContent or onto a canvas.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const colours = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"];
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.plugins.legend.labels.boxWidth = 10;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className }),
  );
}

const rounded = (number) => String(Number(number.toPrecision(3)));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const axis = (text, more = {}) => ({ title: { display: true, text }, ...more });

function card(parent, title, caption) {
  const box = add(parent, "div", "", "card");
  add(box, "h3", title);
  add(box, "p", caption);
  return box;
}

// `draw` makes Chart.js's configuration from the items, if there are any.
function chart(box, items, ifEmpty, draw) {
  if (items.length === 0) return add(box, "p", ifEmpty, "empty");
  const plot = add(box, "div", "", "plot");
  const canvas = add(plot, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", box.firstChild.textContent);
  const configuration = draw(items);
  if (configuration.type === "bar") plot.style.height = Math.max(260, 60 + 18 * items.length) + "px";
  return new Chart(canvas, configuration);
}

const bars = (unit) => (items) => ({
  type: "bar",
  data: {
    labels: items.map((item) => shortened(item.name, 40)),
    datasets: [{
      data: items.map((item) => item.value),
      backgroundColor: items.map((item) => colours[item.value < 0 ? 3 : 0]),
      maxBarThickness: 26,
    }],
  },
  options: {
    indexAxis: "y",
    scales: { x: axis(unit), y: { ticks: { autoSkip: false }, grid: { display: false } } },
    plugins: {
      legend: { display: false },
      tooltip: {
        callbacks: {
          title: ([bar]) => items[bar.dataIndex].name,
          label: (bar) => `${rounded(bar.raw)} ${items[bar.dataIndex].label ?? ""}`,
        },
      },
    },
  },
});

const points = (x, y) => (items) => ({
  type: "scatter",
  data: { datasets: [{ data: items, backgroundColor: colours[0] + "99", pointRadius: 4, clip: 6 }] },
  options: {
    scales: { x, y },
    plugins: {
      legend: { display: false },
      tooltip: { callbacks: { label: (point) => point.raw.label.match(/.{1,48}/g) } },
    },
  },
});

const lines = (x, y, style) => (curves) => ({
  type: "line",
  data: {
    datasets: curves.map((curve, i) => ({
      label: shortened(curve.label, 34),
      data: curve.data,
      borderColor: colours[i],
      backgroundColor: colours[i],
      borderWidth: 2,
      clip: 6,
      ...style,
    })),
  },
  options: { scales: { x, y }, plugins: { legend: { position: "bottom", display: curves.length > 1 } } },
});

const whole = { type: "linear", ticks: { precision: 0 } };
const logarithmic = { type: "logarithmic", ticks: { maxTicksLimit: 6, callback: rounded } };
const share = { min: 0, max: 1 };

function overview() {
  const cards = add(document.body, "div", "", "cards");
  chart(
    card(cards, "Speed-up", "The geometric mean over the problems that were tuned."),
    data.speed_ups, "Nothing has been tuned yet.", bars("times the default config's speed"),
  );
  const judged = data.models.filter((model) => model.quality !== null);
  const curve = (label, key) => ({
    label, data: judged.map((model) => ({ x: model.version, y: model[key] })),
  });
  chart(
    card(cards, "Model quality", "How near each version's first picks came on held-out problems."),
    judged.length ? [curve("this version", "quality"), curve("the one before", "previous_quality")] : [],
    "No model has been judged here yet. Tune a few problems, then run: shortlist train",
    lines(axis("version", whole), axis("share of the best speed", { suggestedMin: 0.8, max: 1 }), {}),
  );
}

function failures(cards, section) {
  const shown = section.failures.length;
  const box = card(cards, "Failures", shown < section.failed
    ? `The newest ${shown} of ${section.failed}.` : "Each with its log.");
  if (shown === 0) add(box, "p", "No config failed.", "empty");
  const list = add(box, "div", "", "scroll");
  for (const failure of section.failures) {
    const details = add(list, "details");
    details.open = failure === section.failures[0];
    add(details, "summary", `${failure.status}: ${failure.config}`);
    add(details, "pre", `${failure.problem}\n${failure.log}`.trim());
  }
}

function subject(section, index) {
  add(document.body, "h2", `${section.kernel} on ${section.device}`).id = `kernel-${index}`;
  add(document.body, "p", `${counted(section.trials, "trial")} of ${counted(section.problems, "problem")}`);
  const cards = add(document.body, "div", "", "cards");
  const untimed = "No config was timed.";
  chart(
    card(cards, "Best so far", "For the newest problems."), section.best_so_far, untimed,
    lines(axis("benchmarks", { ...whole, min: 1 }), axis("share of the best", share),
      { stepped: true, pointRadius: 2 }),
  );
  chart(
    card(cards, "Predicted against measured", "Each speed as a share of its problem's best."),
    section.predictions, "Only tunings record a prediction.",
    points(axis("predicted", share), axis("measured", share)),
  );
  chart(
    card(cards, "Speed against problem size", "The best config of each problem."),
    section.speeds.points, "The sizes of this kernel's buffers are unknown.",
    points(axis("buffers, MB", logarithmic), axis(section.speeds.unit, { min: 0 })),
  );
  chart(
    card(cards, "Parameters that matter", "Each by itself, among the configs that were timed."),
    section.parameters.slice(0, 10), "There are too few trials to tell.",
    bars("share of the variance of log time"),
  );
  chart(
    card(cards, "Features that matter", "For the model's first pick on the newest problem."),
    section.features, "The model cannot explain this kernel.", bars("effect; above 0 is faster"),
  );
  failures(cards, section);
}

const trials = data.sections.reduce((sum, section) => sum + section.trials, 0);
add(document.body, "p", `${counted(trials, "trial")}, as of ${data.made}`);
const links = add(document.body, "nav");
data.sections.forEach((section, index) => {
  add(links, "a", shortened(`${section.kernel} on ${section.device}`, 60)).href = `#kernel-${index}`;
});
overview();
data.sections.forEach(subject);
