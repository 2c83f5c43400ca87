// The fan chart: the last midnights, the coming ones with their range, and the capacity.

import { html, svg } from "./dom.js";
import { day, dayNumber, weekday, whole } from "./words.js";

const MARGIN = { top: 16, right: 12, bottom: 42, left: 38 };
const QUARTILE = 0.6745 / 1.2816; // of the way to the 90th percentile, on a normal curve

function ticks(low, high) {
  const rough = Math.max((high - low) / 7, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.max(0, Math.ceil(low / step));
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

export const limitName = (night) => (night.capacity == null ? "Usual upper level" : "Safe level");

export function fanChart({ history, nights }, width, height) {
  const narrow = width < 520;
  const first = dayNumber(nights[0].date) - (narrow ? 4 : 10);
  const last = dayNumber(nights.at(-1).date);
  const past = history.filter((night) => dayNumber(night.date) >= first);
  const levels = [
    ...past.map((night) => night.occupied),
    ...nights.flatMap((night) => [night.p10, night.p90, night.crowded_above, night.capacity ?? night.p50]),
  ];
  const pad = 0.08 * (Math.max(...levels) - Math.min(...levels)) + 1;
  const [low, high] = [Math.min(...levels) - pad, Math.max(...levels) + pad];
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const step = (right - left) / (last - first + 1);
  const x = (night) => left + step * (dayNumber(night.date) - first + 0.5);
  const y = (level) => bottom - ((bottom - top) * (level - low)) / (high - low);
  const text = (kind, atX, atY, words) => svg("text", { class: kind, x: atX, y: atY }, words);
  const dot = (kind, night, level) =>
    svg("circle", { class: kind, cx: x(night), cy: y(level), r: 3 },
      svg("title", {}, `${day(night.date)}: ${whole(level)}`));

  // The fan opens from the last census, if that was last night's.
  const latest = past.at(-1);
  const stem = latest && step * 1.5 > x(nights[0]) - x(latest) ? [[x(latest), y(latest.occupied)]] : [];
  const along = (level) => [...stem, ...nights.map((night) => [x(night), y(level(night))])];
  const band = (kind, share) => {
    const edge = (end) => along((night) => night.p50 + share * (night[end] - night.p50));
    return svg("polygon", { class: kind, points: [...edge("p90"), ...edge("p10").reverse()].join(" ") });
  };
  const limit = (kind, name, key) => {
    const steps = nights.map((night) => `V${y(night[key])}H${x(night) + step / 2}`).join("");
    return [
      svg("path", { class: kind, d: `M${left} ${y(nights[0][key])}H${x(nights[0]) - step / 2}${steps}` }),
      text(`${kind}-label`, left + 4, y(nights[0][key]) - 5, `${name} ${whole(nights[0][key])}`),
    ];
  };
  // A missing day breaks the line.
  const trace = past.map((night, n) => {
    const joined = n && dayNumber(night.date) - dayNumber(past[n - 1].date) === 1;
    return `${joined ? "L" : "M"}${x(night)} ${y(night.occupied)}`;
  });
  const date = (kind, night) => [
    text(kind, x(night), bottom + 17, weekday(night.date).slice(0, step < 30 ? 2 : 3)),
    text("date", x(night), bottom + 33, +night.date.slice(8)),
  ];
  const ahead = x(nights[0]) - step / 2;
  const medians = nights.map((night) => `${day(night.date)} ${whole(night.p50)}`).join(", ");

  const chart = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Forecast at midnight: ${medians}` },
    svg("rect", { class: "ahead", x: ahead, y: top, width: right - ahead, height: bottom - top }),
    ticks(low, high).map((level) => [
      svg("path", { class: "grid", d: `M${left} ${y(level)}H${right}` }),
      text("level", left - 7, y(level) + 4, whole(level)),
    ]),
    band("outer", 1),
    band("inner", QUARTILE),
    svg("path", { class: "past", d: trace.join("") }),
    past.map((night) => dot("past-dot", night, night.occupied)),
    nights.every((night) => night.capacity != null) && limit("capacity", "Capacity", "capacity"),
    limit("safe", limitName(nights[0]), "crowded_above"),
    svg("polyline", { class: "median", points: along((night) => night.p50).join(" ") }),
    nights.map((night) => [
      dot("median-dot", night, night.p50),
      text("figure", x(night), y(night.p50) - 9, whole(night.p50)),
      date("date ahead-date", night),
    ]),
    past.map((night) => date("date", night)),
  );
  const key = (kind, words) => html("li", {}, html("i", { class: kind }), words);
  return html(
    "figure",
    { class: "fan" },
    chart,
    html(
      "ul",
      { class: "key" },
      key("key-past", "Counted at midnight"),
      key("key-median", "Forecast, if no action is taken"),
      key("key-inner", "5 nights in 10"),
      key("key-outer", "8 nights in 10"),
    ),
  );
}
