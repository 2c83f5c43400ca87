// The bed board and the clinic.

import { byId, html, quiet, show, table } from "./dom.js";
import { levelFlag } from "./full.js";
import { counted, dayHour, fullness, hour, named, weekday, whole } from "./words.js";

const MOST_SQUARES = 400;
const SLOTS = {
  saw_booked: ["B", "Saw a booked patient"],
  saw_walk_in: ["W", "Saw a walk-in"],
  idle: ["–", "Idle"],
  booked: ["●", "Booked"],
  free: ["", "Free"],
};
const SERVED = { booked: "A booked patient", walk_in: "A walk-in", nobody: "Nobody" };

const key = (entries) => html("ul", { class: "key" }, entries.map((entry) => html("li", {}, entry)));
const bed = (kind) => html("i", { class: `bed ${kind}` });

// A square for each bed. They stand for counts, not for places or people.
function squares({ occupied, beds, stayed_7_days: week, stayed_21_days: long }) {
  const count = Math.max(occupied, beds ?? 0);
  if (week == null || count > MOST_SQUARES) return null;
  const kind = (n) =>
    n >= occupied ? "empty" : n >= (beds ?? count) ? "extra" : n < long ? "long" : n < week ? "week" : "short";
  return html("span", { class: "squares", "aria-hidden": true }, Array.from({ length: count }, (_, n) => bed(kind(n))));
}

const drawBeds = ({ units, measure }) => [
  table("Beds by unit", [
    ["Unit", (unit) => named(unit.unit)],
    ["In a bed", (unit) => (measure === "percent" ? null : whole(unit.occupied)), "number"],
    ["Beds", (unit) => whole(unit.beds), "number"],
    ["Full", (unit) => fullness(unit.percent_full), "number"],
    ["State", levelFlag],
    ["Outliers", (unit) => unit.outliers, "number"],
    ["Admitted today", (unit) => unit.admitted_today, "number"],
    ["Discharged today", (unit) => unit.discharged_today, "number"],
    ["7+ nights", (unit) => unit.stayed_7_days, "number"],
    ["21+ nights", (unit) => unit.stayed_21_days, "number"],
    ["Each bed", squares, "wide"],
  ], units),
  units.some((unit) => unit.stayed_7_days != null) &&
    html("div", { class: "wide" }, key([
      [bed("long"), "21 nights or more"],
      [bed("week"), "7 to 20 nights"],
      [bed("short"), "Under 7 nights"],
      [bed("empty"), "Free"],
      [bed("extra"), "Over capacity"],
    ])),
];

const slot = (use, more = "") =>
  html("i", { class: `slot ${use} ${more}`, role: "img", "aria-label": SLOTS[use][1] + (more && ", overtime") }, SLOTS[use][0]);

function drawProviders({ providers, slots, closed_sessions: closed, ledger }) {
  const strip = (provider) =>
    html("span", { class: "slots" }, provider.slots.map((use, n) => slot(use, n < slots ? "" : "overtime")));
  const during = (cell) => (provider) => (provider.under_way ? cell(provider) : null);
  return [
    providers.length
      ? [
          table("Slots and queues", [
            ["Provider", (provider) => named(provider.provider)],
            ["Session", (provider) => `${provider.under_way ? "Since" : `Next: ${weekday(provider.session)}`} ${hour(provider.session)}`],
            ["Slots", strip],
            ["Waiting", during((each) => `${each.booked_waiting} booked, ${counted(each.walk_ins_waiting, "walk-in")}`)],
            ["Turned away", during((provider) => provider.turned_away), "number"],
          ], providers),
          key([...Object.keys(SLOTS).map((use) => [slot(use), SLOTS[use][1]]), [slot("free", "overtime"), "Overtime"]]),
        ]
      : quiet("No session is under way or booked."),
    closed > 0 && quiet(`The ledger, fees less costs, averages ${whole(ledger / closed)} a session in the site file's prices, over ${counted(closed, "session")}.`),
  ];
}

const drawDecisions = (decisions) =>
  decisions.length
    ? table("The admitter's latest decisions", [
        ["When", (each) => `${weekday(each.time)} ${hour(each.time)}`],
        ["Provider", (each) => named(each.provider)],
        ["See now", (each) => SERVED[each.serve] ?? "Left to staff"],
        ["Walk-ins let in", (each) => (each.requests && each.serve ? `${+each.admit} of ${each.requests}` : null), "number"],
        ["Why", (each) => each.reason, "prose"],
      ], decisions)
    : quiet("The admitter has not been asked lately.");

export const staysTable = (rows) =>
  table("Each patient in a bed", [
    ["Pseudonym", (row) => row.pseudonym.slice(0, 8)],
    ["Unit", (row) => named(row.unit)],
    ["Bed", (row) => row.bed],
    ["Route", (row) => row.route],
    ["Admitted", (row) => dayHour(row.admitted)],
    ["Nights", (row) => row.days, "number"],
  ], rows);

export function showBoard({ beds, clinic }) {
  byId("beds").hidden = !beds;
  byId("clinic").hidden = !clinic;
  if (beds) {
    byId("stays").hidden = beds.census_of != null;
    show("beds-body", beds, drawBeds);
  }
  if (clinic) {
    show("providers-body", { ...clinic, decisions: null }, drawProviders);
    show("decisions-body", clinic.decisions, drawDecisions);
  }
}
