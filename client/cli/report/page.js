// Draws the page from its data. Users' text only ever goes into textContent or onto a canvas.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const colours = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"];
if (window.Chart) {
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.font.family = "system-ui, sans-serif";
  Chart.defaults.plugins.legend.labels.boxWidth = 10;
}

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className }),
  );
}

const rounded = (number) => String(Number(number.toPrecision(3)));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const axis = (text, more = {}) => ({ title: { display: true, text }, ...more });
const timeText = (ms) => (ms === null ? "-" : `${rounded(ms)} ms`);

// On a linear axis, values that span a factor of ten leave the small ones in a heap.
function fitted(text, values, linear = {}) {
  const least = values.reduce((a, b) => Math.min(a, b), Infinity);
  const spreads = least > 0 && values.some((value) => value >= 10 * least);
  // The margin gives the least value a bar.
  const range = { min: least / 1.5, max: linear.max };
  return spreads ? axis(`${text}, log scale`, { ...logarithmic, ...range }) : axis(text, linear);
}

function card(parent, title, caption) {
  const box = add(parent, "div", "", "card");
  add(box, "h3", title);
  add(box, "p", caption);
  return box;
}

// `draw` makes Chart.js's configuration from the items, if there are any.
function chart(box, items, ifEmpty, draw) {
  if (items.length === 0) return add(box, "p", ifEmpty, "empty");
  if (!window.Chart) return add(box, "p", "This Shortlist was built without Chart.js.", "empty");
  const plot = add(box, "div", "", "plot");
  const canvas = add(plot, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", box.firstChild.textContent);
  const configuration = draw(items);
  const { x, y } = configuration.options.scales;
  const titles = [x, y].filter((scale) => scale.title).map((scale) => scale.title.text);
  canvas.setAttribute("aria-description", titles.join("; "));
  if (configuration.type === "bar") plot.style.height = Math.max(260, 60 + 18 * items.length) + "px";
  return new Chart(canvas, configuration);
}

const bars = (x) => (items) => ({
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
    scales: { x, y: { ticks: { autoSkip: false }, grid: { display: false } } },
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
const heights = (items) => items.map((item) => item.y);

// `fill` puts an item's cells in its row.
function table(parent, headings, items, fill) {
  const element = add(parent, "table");
  const head = add(element, "tr");
  for (const heading of headings) add(head, "th", heading);
  for (const item of items) fill(add(element, "tr"), item);
}

function remarks(parent, choice) {
  if (choice.pinned) add(parent, "p", "Pinned by a user.");
  if (choice.cold) add(parent, "p", "With a cold cache.");
  if (choice.for_energy) add(parent, "p", "For the least energy.");
  if (choice.expected_launches) {
    add(parent, "p", `For compiling plus ${counted(choice.expected_launches, "run")}.`);
  }
  for (const doubt of choice.doubts) add(parent, "p", `In doubt: ${doubt}`, "warning");
  if (choice.challenged) add(parent, "p", "A later trial speaks against it: tune it again.", "warning");
}

function choices(cards) {
  const { count, rows } = data.choices;
  if (count === 0) return;
  const box = card(cards, "Choices", rows.length < count
    ? `${rows.length} of ${count}: those that need a look, then the pinned and the newest.`
    : "What each tuning settled on.");
  box.classList.add("wide");
  const headings = ["time", "kernel", "problem", "config", "remarks"];
  table(add(box, "div", "", "scroll"), headings, rows, (row, choice) => {
    const cells = [timeText(choice.time_ms), `${choice.kernel} on ${choice.device}`];
    for (const text of [...cells, choice.problem, choice.config]) add(row, "td", text);
    remarks(add(row, "td"), choice);
  });
}

function configs(cards, section) {
  const shown = section.tunings.length;
  const box = card(cards, "Configs", "Each one's latest result, the fastest first." +
    (shown < section.problems ? ` For the newest ${shown} of ${section.problems} problems.` : ""));
  box.classList.add("wide");
  const list = add(box, "div", "", "scroll");
  for (const tuning of section.tunings) {
    const { count, rows } = tuning.configs;
    const details = add(list, "details");
    details.open = tuning === section.tunings[0];
    const part = rows.length < count ? `${rows.length} of ` : "";
    add(details, "summary", `${tuning.problem || "The only problem"}: ${part}${counted(count, "config")}`);
    for (const choice of tuning.choices) remarks(details, choice);
    table(details, ["time", "config", "remarks"], rows, (row, trial) => {
      add(row, "td", trial.time_ms === null ? trial.status : timeText(trial.time_ms));
      add(row, "td", trial.config);
      const marks = [
        trial.chosen && "chosen", !trial.first_hand && "not verified here", trial.disturbed && "disturbed",
      ];
      add(row, "td", marks.filter(Boolean).join(", "));
    });
  }
}

function overview() {
  const cards = add(document.body, "div", "", "cards");
  chart(
    card(cards, "Speed-up", "The geometric mean over the problems that were tuned."),
    data.speed_ups, "Nothing has been tuned yet.",
    bars(fitted("times the default config's speed", data.speed_ups.map((item) => item.value))),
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
  choices(cards);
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
  add(document.body, "p", `${counted(section.trials, "trial")} of ${counted(section.problems, "problem")}` +
    (section.unverified ? `, ${section.unverified} of them not verified here` : ""));
  const cards = add(document.body, "div", "", "cards");
  const untimed = "No config was timed.";
  chart(
    card(cards, "Best so far", "For the newest problems."), section.best_so_far, untimed,
    lines(axis("benchmarks", { ...whole, min: 1 }),
      fitted("share of the best", section.best_so_far.flatMap((curve) => heights(curve.data)), share),
      { stepped: true, pointRadius: 2 }),
  );
  chart(
    card(cards, "Predicted against measured", "Each speed as a share of its problem's best."),
    section.predictions, "Only tunings record a prediction.",
    points(axis("predicted", share), fitted("measured", heights(section.predictions), share)),
  );
  chart(
    card(cards, "Speed against problem size", "The best config of each problem."),
    section.speeds.points, "The sizes of this kernel's buffers are unknown.",
    points(axis("buffers, MB", logarithmic),
      fitted(section.speeds.unit, heights(section.speeds.points), { min: 0 })),
  );
  chart(
    card(cards, "Parameters that matter", "Each by itself, among the configs that were timed."),
    section.parameters.slice(0, 10), "There are too few trials to tell.",
    bars(axis("share of the variance of log time")),
  );
  chart(
    card(cards, "Features that matter", "For the model's first pick on the newest problem."),
    section.features, "The model cannot explain this kernel.",
    bars(axis("effect; above 0 is faster")),
  );
  failures(cards, section);
  configs(cards, section);
}

const trials = data.sections.reduce((sum, section) => sum + section.trials, 0);
add(document.body, "p", `${counted(trials, "trial")}, as of ${data.made}`);
const links = add(document.body, "nav");
data.sections.forEach((section, index) => {
  add(links, "a", shortened(`${section.kernel} on ${section.device}`, 60)).href = `#kernel-${index}`;
});
overview();
data.sections.forEach(subject);
