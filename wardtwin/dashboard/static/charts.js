// The two forecast charts: the next 24 hours, and the last and coming midnights.

import { html, svg } from "./dom.js";
import { amount, day, dayNumber, hour, weekday, whole } from "./words.js";

const QUARTILE = 0.6745 / 1.2816; // of the way to the 90th percentile, on a normal curve
const LETTER = 8; // about the width of a digit
const BARS = 26; // the height of the strip of those who come and go

export const limitName = (night) => (night.capacity == null ? "Usual upper level" : "Safe level");

const text = (kind, x, y, words) => svg("text", { class: kind, x, y }, words);
const points = (pairs) => pairs.join(" ");

function ticks(low, high, most) {
  const rough = Math.max((high - low) / most, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const every = (step) => {
    const first = Math.max(0, Math.ceil(low / step));
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
  };
  const steps = [1, 2, 5, 10].map((factor) => factor * power);
  const wide = steps.findIndex((step) => step >= rough);
  const levels = every(steps[wide]);
  return levels.length > 1 || !wide ? levels : every(steps[wide - 1]); // one level alone gives no scale
}

// The plot's edges, its scale for the levels, and the grid. `below` is the room under the plot.
function frame(levels, measure, width, height, below) {
  const pad = 0.1 * (Math.max(...levels) - Math.min(...levels)) + 1;
  const [low, high] = [Math.min(...levels) - pad, Math.max(...levels) + pad];
  const labelWidth = LETTER * amount(high, measure).length + 4;
  const [left, right, top, bottom] = [labelWidth + 8, width - 8, 8, height - below];
  const y = (level) => bottom - ((bottom - top) * (level - low)) / (high - low);
  const grid = ticks(low, high, (bottom - top) / 17).map((level) => [
    svg("path", { class: "grid", d: `M${left} ${y(level)}H${right}` }),
    text("level", left - 7, y(level) + 4, amount(level, measure)),
  ]);
  return { left, right, top, bottom, y, grid, labelWidth, holds: (level) => level != null && low < level && level < high };
}

// The bands and the median of some steps ahead. They open from `stem`, which holds one point or none.
function fan(steps, x, y, stem) {
  const along = (level) => [...stem, ...steps.map((step) => [x(step), y(level(step))])];
  const band = (kind, share) => {
    const edge = (end) => along((step) => step.p50 + share * (step[end] - step.p50));
    return svg("polygon", { class: kind, points: points([...edge("p90"), ...edge("p10").reverse()]) });
  };
  return [band("outer", 1), band("inner", QUARTILE), svg("polyline", { class: "median", points: points(along((step) => step.p50)) })];
}

const chart = (title, label, width, height, ...parts) =>
  html("figure", {}, html("figcaption", {}, title),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, parts));

export function hoursChart({ hours, nights, now, measure }, width) {
  const height = 138;
  const levels = [now, ...hours.flatMap((each) => [each.p10, each.p90])];
  const { left, right, bottom, y, grid, holds } = frame(levels, measure, width, height, BARS + 24);
  const step = (right - left) / (hours.length + 0.5);
  const x = (each) => left + step * (hours.indexOf(each) + 1);
  const busiest = Math.max(...hours.flatMap((each) => [each.admissions, each.discharges]), 0.5);
  const floor = bottom + BARS + 4;
  const bar = (kind, each, patients, shift) => {
    const tall = (BARS * patients) / busiest;
    return svg("rect", { class: kind, x: x(each) - step * shift, y: floor - tall, width: 0.36 * step, height: tall });
  };
  const limit = (kind, level) => holds(level) && svg("path", { class: kind, d: `M${left} ${y(level)}H${right}` });
  const every = step < 15 ? 6 : 3;
  const marked = hours.filter((each) => +each.time.slice(11, 13) % every === 0);
  const title = ["The next 24 hours", key([["key-in", "Coming"], ["key-out", "Leaving"]])];
  return chart(title, `Forecast by the hour: ${marked.map((each) => `${hour(each.time)} ${whole(each.p50)}`).join(", ")}`, width, height,
    grid,
    fan(hours, x, y, [[left, y(now)]]),
    limit("capacity", nights[0].capacity),
    limit("safe", nights[0].crowded_above),
    svg("circle", { class: "past-dot", cx: left, cy: y(now), r: 3 }),
    hours.map((each) => [bar("in", each, each.admissions, 0.88), bar("out", each, each.discharges, 0.5)]),
    marked.map((each) => text("date", Math.min(x(each), width - 17), floor + 15, hour(each.time))));
}

export function nightsChart({ history, nights, measure }, width, height) {
  const first = dayNumber(nights[0].date) - (history.length ? (width < 480 ? 3 : 7) : 0);
  const past = history.filter((night) => dayNumber(night.date) >= first);
  const levels = [
    ...past.map((night) => night.occupied),
    ...nights.flatMap((night) => [night.p10, night.p90, night.crowded_above, night.capacity ?? night.p50]),
  ];
  const { left, right, top, bottom, y, grid, labelWidth } = frame(levels, measure, width, height, 36);
  const step = (right - left) / (dayNumber(nights.at(-1).date) - first + 1);
  const x = (night) => left + step * (dayNumber(night.date) - first + 0.5);
  const ahead = x(nights[0]) - step / 2;
  const dot = (kind, night, level) =>
    svg("circle", { class: kind, cx: x(night), cy: y(level), r: 3 }, svg("title", {}, `${day(night.date)}: ${amount(level, measure)}`));
  const limit = (kind, name) => {
    const steps = nights.map((night) => `V${y(night[name])}H${x(night) + step / 2}`).join("");
    return svg("path", { class: kind, d: `M${left} ${y(nights[0][name])}H${ahead}${steps}` });
  };
  const follows = (night, before) => before && dayNumber(night.date) - dayNumber(before.date) === 1;
  const trace = past.map((night, n) => `${follows(night, past[n - 1]) ? "L" : "M"}${x(night)} ${y(night.occupied)}`);
  const stem = follows(nights[0], past.at(-1)) ? [[x(past.at(-1)), y(past.at(-1).occupied)]] : [];
  const date = (kind, night) => [
    text(kind, x(night), bottom + 16, weekday(night.date).slice(0, step < 30 ? 2 : 3)),
    text("date", x(night), bottom + 31, +night.date.slice(8)),
  ];
  const every = Math.ceil(labelWidth / step); // so that long figures do not run together
  return chart("At midnight", `Forecast at midnight: ${nights.map((night) => `${day(night.date)} ${whole(night.p50)}`).join(", ")}`, width, height,
    svg("rect", { class: "ahead", x: ahead, y: top, width: right - ahead, height: bottom - top }),
    grid,
    fan(nights, x, y, stem),
    nights.every((night) => night.capacity != null) && limit("capacity", "capacity"),
    limit("safe", "crowded_above"),
    svg("path", { class: "past", d: trace.join("") }),
    past.map((night) => [dot("past-dot", night, night.occupied), date("date", night)]),
    nights.map((night, n) => [
      dot("median-dot", night, night.p50),
      n % every === 0 && text("figure", x(night), y(night.p50) - 9, amount(night.p50, measure)),
      date("date ahead-date", night),
    ]));
}

const key = (entries) =>
  html("ul", { class: "key" }, entries.filter(Boolean).map(([kind, words]) => html("li", {}, html("i", { class: kind }), words)));

// The limits are named here, where no label can hide a point.
export const chartKey = ({ nights: [night], measure }) =>
  key([
    ["key-past", "Counted"],
    ["key-median", "Forecast, if nobody acts"],
    ["key-inner", "5 in 10"],
    ["key-outer", "8 in 10"],
    ["key-safe", `${limitName(night)} ${amount(night.crowded_above, measure)}`],
    night.capacity != null && ["key-capacity", `Capacity ${amount(night.capacity, measure)}`],
  ]);
