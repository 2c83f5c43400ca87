// The top of the page: how full, how full soon, and what to do.

import { answer, byId, flag, html, offer, quiet, show, svg, table } from "./dom.js";
import { fanChart, limitName } from "./fan.js";
import { chance, counted, day, named, sentence, whole } from "./words.js";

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
const MOST_UNITS = 5; // more would not fit one sheet; the bed board has them all
const MOST_EXPLAINED = 3;
const LIKELY = 0.5;
const POSSIBLE = 0.2;

const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

export const levelFlag = ({ level }) => flag(...LEVELS[level]);

function meter({ occupied, beds, safe_level: safe, level }) {
  const share = (count) => `${(100 * count) / Math.max(beds, occupied)}%`;
  return svg(
    "svg",
    { class: `meter ${LEVELS[level][0]}`, "aria-hidden": true },
    svg("rect", { class: "track", y: 3, width: "100%", height: 8, rx: 4 }),
    svg("rect", { class: "fill", y: 3, width: share(occupied), height: 8, rx: 4 }),
    svg("rect", { class: "mark", x: share(safe), width: 2, height: 14 }),
  );
}

function spare({ occupied, beds }) {
  const rest = occupied > beds ? `${counted(occupied - beds, "patient")} over` : `${counted(beds - occupied, "bed")} free`;
  return beds ? `${Math.round((100 * occupied) / beds)}% full, ${rest}` : rest;
}

function flows(units) {
  const [came, went] = ["admitted_today", "discharged_today"].map((key) => sum(units, (unit) => unit[key]));
  return came + went > 0 && quiet(`${came} in and ${went} out since midnight.`);
}

function drawFull({ measure, census_of: censusOf, total, units }) {
  const amount = (each) => (measure === "percent" ? `${whole(each.occupied)}%` : whole(each.occupied));
  const of = (each) => (each.beds == null ? "" : ` of ${whole(each.beds)}`);
  const full = units.length > 1 ? " full on average" : " full";
  const noun = measure === "percent" ? full : total?.beds == null ? " in a bed" : `${of(total)} beds`;
  const share = (each) => (each.beds ? each.occupied / each.beds : measure === "percent" ? each.occupied : 0);
  const fullest = units.length > MOST_UNITS ? units.toSorted((a, b) => share(b) - share(a) || b.occupied - a.occupied) : units;
  const line = (unit) =>
    html("li", {},
      html("span", { class: "name" }, named(unit.unit)),
      html("span", { class: "count" }, amount(unit), of(unit)),
      unit.beds > 0 && meter(unit),
      ["watch", "bad"].includes(LEVELS[unit.level][0]) && levelFlag(unit));
  return [
    total
      ? [
          html("p", { class: "big" }, html("strong", { id: "occupied" }, amount(total)), noun),
          total.beds != null && total.level !== "partial" && answer(spare(total)),
          html("p", {}, levelFlag(total)),
          flows(units),
          total.safe_level == null && quiet("The number of beds is not known."),
        ]
      : answer("Some units gave no figure, so there is no total."),
    censusOf && quiet(`As the hospital reported it for the night of ${day(censusOf)}.`),
    (units.length > 1 || !total) && html("ul", { class: "units" }, fullest.slice(0, MOST_UNITS).map(line)),
    units.length > 1 && quiet(
      units.length > MOST_UNITS && `The fullest ${MOST_UNITS} of ${units.length} units. `,
      units.some((unit) => unit.beds) && "The mark is the safe level."),
  ];
}

function outlookInWords({ nights, measure }, where) {
  const unit = measure === "percent" ? "%" : "";
  const peak = nights.reduce((a, b) => (b.p_crowded > a.p_crowded || (b.p_crowded === a.p_crowded && b.p50 > a.p50) ? b : a));
  const likely = nights.filter((night) => night.p_crowded >= LIKELY);
  const crowding = peak.capacity == null ? "A busier night than usual" : "Crowding";
  const headline = likely.length
    ? `${crowding} is likely on ${day(likely[0].date)}${likely.length > 1 ? `, and ${counted(likely.length - 1, "more night")}` : ""}`
    : peak.p_crowded >= POSSIBLE
      ? `${crowding} is possible, most of all on ${day(peak.date)}`
      : `${crowding} is unlikely up to ${day(nights.at(-1).date)}`;
  const over = peak.p_over_capacity == null ? "" : `, and ${chance(peak.p_over_capacity)} of passing capacity`;
  return [
    answer(headline, where && ` in ${named(where)}`),
    quiet(
      `On ${day(peak.date)} expect about ${whole(peak.p50)}${unit} ` +
        `(${whole(peak.p10)} to ${whole(peak.p90)}). The chance is ${chance(peak.p_crowded)} ` +
        `of passing the ${limitName(peak).toLowerCase()}${over}.`,
    ),
  ];
}

const nightsTable = ({ nights }) =>
  table("Forecast by night", [
    ["Night", (night) => day(night.date)],
    ["Expected", (night) => whole(night.p50), "number"],
    ["8 in 10 between", (night) => `${whole(night.p10)} and ${whole(night.p90)}`, "number"],
    ["Crowded", (night) => chance(night.p_crowded), "number"],
    ["Over capacity", (night) => chance(night.p_over_capacity), "number"],
    ["In", (night) => whole(night.admissions), "number"],
    ["Out", (night) => whole(night.discharges), "number"],
  ], nights);

// Room in the hospital as a whole can hide a unit that has none.
function crowdedUnits(fans, listedUnit) {
  const names = fans
    .filter(({ unit, nights }) => unit != null && unit !== listedUnit && nights.some((night) => night.p_crowded >= LIKELY))
    .map(({ unit }) => named(unit));
  const some = names.length > 3 ? counted(names.length, "unit") : names.join(", ");
  return names.length > 0 && `Likely to be crowded: ${some}`;
}

function showOutlook({ fans, warnings, advice }, waitlist) {
  offer("outlook-unit", fans.map((fan) => [fan.unit ?? "", named(fan.unit ?? "All units")]));
  const fan = fans.find((each) => (each.unit ?? "") === byId("outlook-unit").value && each.nights.length);
  const several = fans.filter((each) => each.unit != null).length > 1;
  byId("outlook-unit").hidden = fans.length < 2;
  byId("outlook-figures").hidden = !fan;
  if (!fan) return show("outlook-body", advice.missing, (why) => [answer("No forecast yet"), why && quiet(sentence(why))]);
  // The chart is drawn at the size of the page's text, so that it grows with it on a wall screen.
  const scale = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  const width = Math.max(280, Math.round(byId("outlook-body").clientWidth / scale));
  const crowded = several && crowdedUnits(fans, waitlist?.unit);
  show("outlook-body", [fan, warnings, crowded, width], () => [
    outlookInWords(fan, several && fan.unit),
    crowded && html("p", { class: "aside" }, flag("watch", crowded)),
    fanChart(fan, width, width < 520 ? 250 : 280),
    warnings.map((warning) => quiet(sentence(warning))),
  ]);
  show("outlook-table", fan, nightsTable);
}

const removed = (unit) => unit.early_discharges + unit.postponements + unit.transfers;

function step(unit, explained) {
  const { grounds } = unit;
  const levers = [
    unit.early_discharges && `discharge ${unit.early_discharges} a day early`,
    unit.postponements && `postpone ${counted(unit.postponements, "elective")}`,
    unit.transfers && `transfer ${unit.transfers} out`,
  ];
  return html("li", { class: removed(unit) ? "act" : "" },
    html("span", { class: "name" }, named(unit.unit)),
    html("strong", {}, sentence(grounds?.advice ?? (levers.filter(Boolean).join(", ") || "nothing to do"))),
    grounds && quiet(explained
      ? sentence(grounds.reason)
      : `Risk of a crowded night: ${chance(grounds.risk_without)}, or ${chance(grounds.risk_with)} with this.`),
    grounds?.shortfall > 0 && flag("watch", `Still ${counted(grounds.shortfall, "bed")} short`));
}

function drawAdvice({ date, units, missing, logged, carried_out: carriedOut }) {
  if (missing) return [answer("No advice for today"), quiet(sentence(missing))];
  if (!units.length) return [answer("No advice for today"), quiet("No general ward has enough history, counted in beds.")];
  const total = sum(units, removed);
  const shown = units.filter((unit) => units.length <= MOST_EXPLAINED || removed(unit) || unit.grounds?.shortfall);
  const explained = shown.length <= MOST_EXPLAINED;
  return [
    answer(total ? `Free ${counted(total, "bed")} on ${day(date)}` : `No action on ${day(date)}`),
    html("ul", { class: explained ? "steps" : "steps many" }, shown.map((unit) => step(unit, explained))),
    shown.length > 0 && shown.length < units.length && quiet(`Nothing to do in ${counted(units.length - shown.length, "other unit")}.`),
    total > 0 && quiet(carriedOut ? "The simulation carries this out." : "Advice only: nothing is carried out."),
    !logged && quiet("Worked out just now from imported history, so it is not in the log or the scorecard."),
  ];
}

export function showHuddle({ beds, planner, waitlist }) {
  byId("huddle").hidden = byId("full").hidden = !beds;
  byId("outlook").hidden = byId("advice").hidden = !planner;
  if (beds) show("full-body", beds, drawFull);
  if (planner) {
    showOutlook(planner, waitlist);
    show("advice-body", planner.advice, drawAdvice);
  }
}
