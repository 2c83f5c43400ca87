// The first question: how full are we?

import { answer, flag, html, quiet, svg } from "./dom.js";
import { amount, counted, day, fullness, named, span, sum, whole } from "./words.js";

const LEVELS = {
  room: ["good", "Within the safe level"],
  above_safe: ["watch", "Above the safe level"],
  full: ["bad", "Full"],
  over: ["bad", "Over capacity"],
  low: ["good", "Quieter than usual"],
  usual: ["good", "About usual"],
  high: ["watch", "Busier than usual"],
  very_high: ["bad", "Much busier than usual"],
  unknown: ["plain", "Nothing to compare it with"],
  partial: ["plain", "Counted only in part"],
};
const MOST_UNITS = 5; // the bed board has them all

export const levelFlag = ({ level }) => flag(...LEVELS[level]);

function meter({ occupied, beds, safe_level: safe, level }) {
  const share = (count) => `${(100 * count) / Math.max(beds ?? 100, occupied)}%`;
  return svg("svg", { class: `meter ${LEVELS[level][0]}`, "aria-hidden": true },
    svg("rect", { class: "track", y: 2, width: "100%", height: 6, rx: 3 }),
    svg("rect", { class: "fill", y: 2, width: share(occupied), height: 6, rx: 3 }),
    svg("rect", { class: "mark", x: share(safe), width: 2, height: 10 }));
}

function spare({ occupied, beds, percent_full: full }) {
  const rest = occupied > beds ? `${counted(occupied - beds, "patient")} over` : `${counted(beds - occupied, "bed")} free`;
  return beds ? `${fullness(full)} full, ${rest}` : rest;
}

function drawTotal({ measure, total, units }) {
  const full = units.length > 1 ? " full on average" : " full";
  const noun = measure === "percent" ? full : total.beds == null ? " in a bed" : ` of ${whole(total.beds)} beds`;
  return [
    html("p", { class: "big" }, html("strong", { id: "occupied" }, amount(total.occupied, measure)), noun),
    total.beds != null && total.level !== "partial" && answer(spare(total)),
    html("p", {}, levelFlag(total)),
  ];
}

function drawPressures(beds, emergency) {
  const [came, went] = ["admitted_today", "discharged_today"].map((key) => sum(beds?.units ?? [], (unit) => unit[key]));
  const waited = emergency?.longest_boarding_seconds;
  const facts = [
    ["in-emergency", "In the emergency department", emergency?.patients],
    ["boarders", ["Of these, waiting for a bed", waited >= 60 && html("small", {}, `the longest for ${span(waited)}`)], emergency?.boarders],
    ["outliers", ["Outliers", html("small", {}, "on another specialty's ward")], beds?.total?.outliers],
    ["flows", "Since midnight", came + went ? `${whole(came)} in, ${whole(went)} out` : null],
  ].filter(([, , figure]) => figure != null);
  return facts.length > 0 && html("dl", { class: "facts" }, facts.map(([id, words, figure]) =>
    html("div", {}, html("dt", {}, words), html("dd", { id }, figure.toLocaleString("en-GB")))));
}

function drawUnits({ measure, units }) {
  const inUse = units.filter((unit) => unit.occupied > 0);
  const isStrained = (unit) => ["watch", "bad"].includes(LEVELS[unit.level][0]);
  const line = (unit) =>
    html("li", {},
      html("span", { class: "name" }, named(unit.unit)),
      html("span", { class: "count" },
        unit.beds != null && html("small", {}, `${whole(unit.occupied)} of ${whole(unit.beds)} `),
        fullness(unit.percent_full) ?? (unit.beds == null && amount(unit.occupied, measure))),
      unit.percent_full != null ? meter(unit) : isStrained(unit) && levelFlag(unit));
  const strained = inUse.filter(isStrained).length;
  const isJudged = inUse.every(({ level }) => LEVELS[level][0] !== "plain"); // or "none" would reassure falsely
  const states = [
    inUse.some((unit) => unit.percent_full != null) && "above the safe level, which each bar marks",
    inUse.some((unit) => unit.percent_full == null) && "busier than usual",
  ];
  return inUse.length > 0 && [
    html("ul", { class: "units" }, inUse.slice(0, MOST_UNITS).map(line)),
    (strained > 0 || isJudged) &&
      quiet(`${strained || "None"} of ${counted(units.length, "unit")} ${strained > 1 ? "are" : "is"} ${states.filter(Boolean).join(", or ")}.`),
  ];
}

export const drawFull = ({ beds, emergency }) => [
  beds && (beds.total ? drawTotal(beds) : answer("Some units gave no figure, so there is no total.")),
  beds?.total && beds.total.safe_level == null && quiet("The number of beds is not known."),
  beds?.census_of && quiet(`As the hospital reported it for the night of ${day(beds.census_of)}.`),
  beds?.dates_only && quiet("The stays have dates but no times, so the count does not change by the hour."),
  drawPressures(beds, emergency),
  beds && (beds.units.length > 1 || !beds.total) && drawUnits(beds),
];
