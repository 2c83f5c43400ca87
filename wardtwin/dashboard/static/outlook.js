// The second question: how full will we be?

import { chartKey, hoursChart, limitName, nightsChart } from "./charts.js";
import { answer, byId, flag, html, offer, quiet, show, table } from "./dom.js";
import { amount, capitalised, chance, counted, day, dayHour, named, sentence, sum, weekday, whole } from "./words.js";

const LIKELY = 0.5;
const POSSIBLE = 0.2;
const PARTS = {
  staying: "In a bed now, and staying",
  moving_in: "Moving in from other wards",
  from_emergency: "Now in the emergency department",
  booked: "Booked",
  from_waitlist: "From the waitlist",
  to_come: "Yet to come",
  adjustment: "Adjusted by past censuses and beds",
};

let chosen = null; // the unit that the reader picked, if any

const risk = (fan) => sum(fan.nights, (night) => night.p_crowded);
const range = (step, measure) => `${amount(step.p10, measure)} to ${amount(step.p90, measure)}`;

function tonight({ nights: [night], measure }, where) {
  const known = [["from_emergency", "now in the emergency department"], ["booked", "booked"], ["from_waitlist", "from the waitlist"]]
    .filter(([part]) => night.parts?.[part] >= 0.5)
    .map(([part, words]) => `${whole(night.parts[part])} ${words}`);
  return [
    answer("About ", html("span", { id: "tonight" }, amount(night.p50, measure)), measure === "percent" ? " full" : " in a bed",
      " tonight", where && ` in ${named(where)}`, " ", night.p10 < night.p90 && html("small", {}, `(${range(night, measure)})`)),
    night.admissions != null && html("p", { id: "to-come" },
      `By midnight expect ${whole(night.admissions)} to come and ${whole(night.discharges)} to leave.`,
      known.length > 0 && ` Those to come include ${new Intl.ListFormat("en-GB").format(known)}.`),
  ];
}

// `overall` says that it is of the total, beside which single units may be crowded.
function week({ nights }, overall) {
  const peak = nights.reduce((a, b) => (b.p_crowded > a.p_crowded ? b : a));
  const likely = nights.filter((night) => night.p_crowded >= LIKELY);
  const what = peak.capacity == null ? "a busier night than usual" : "crowding";
  const crowding = capitalised(overall ? `overall, ${what}` : what);
  if (likely.length) {
    const more = likely.length > 1 ? `, and on ${counted(likely.length - 1, "more night")}` : "";
    return flag("watch", `${crowding} is likely on ${day(likely[0].date)} (${chance(likely[0].p_crowded)})${more}`);
  }
  return peak.p_crowded >= POSSIBLE
    ? flag("plain", `${crowding} is possible, most of all on ${day(peak.date)} (${chance(peak.p_crowded)})`)
    : flag("good", `${crowding} is unlikely up to ${day(nights.at(-1).date)}`);
}

const hasHours = ({ hours }) => hours.length > 0 && hours[0].admissions != null;

function drawFigures(fan) {
  const { nights, hours, measure } = fan;
  const level = [
    ["Expected", (step) => amount(step.p50, measure), "number"],
    ["8 in 10", (step) => range(step, measure), "number"],
  ];
  const flows = [["In", (step) => whole(step.admissions), "number"], ["Out", (step) => whole(step.discharges), "number"]];
  const parts = Object.keys(PARTS).filter((part) => nights.some((night) => Math.abs(night.parts?.[part]) >= 0.5));
  const download = (name, words) => html("button", { type: "button", "data-table": name }, words);
  return [
    table("Forecast by night", [
      ["Night", (night) => day(night.date)],
      ...level,
      [`Past ${limitName(nights[0]).toLowerCase()}`, (night) => chance(night.p_crowded), "number"],
      ["Past capacity", (night) => (night.elsewhere == null ? chance(night.p_over_capacity) : null), "number"],
      ["Need a bed elsewhere", (night) => whole(night.elsewhere), "number"],
      ...flows,
    ], nights),
    parts.length > 0 && table("Who makes up each night's average", [
      ["Who they are", (part) => PARTS[part]],
      ...nights.map((night) => [weekday(night.date), (part) => whole(night.parts[part]), "number"]),
    ], parts),
    hasHours(fan) && table("Forecast by the hour", [["Hour", (each) => dayHour(each.time)], ...level, ...flows], hours),
    html("p", { class: "downloads" }, download("forecast", "Download the nights"), hasHours(fan) && download("hours", "Download the hours")),
  ];
}

export function showOutlook({ planner: { fans, crowded, warnings, missing, made_at: madeAt }, time }) {
  // Without a total it opens on the unit that is most likely to be crowded.
  const usual = fans.find((fan) => fan.unit == null) ?? fans.toSorted((a, b) => risk(b) - risk(a))[0];
  const fan = fans.find((each) => (each.unit ?? "") === chosen) ?? usual;
  const several = fans.filter((each) => each.unit != null).length > 1;
  offer("outlook-unit", fans.map((each) => [each.unit ?? "", named(each.unit ?? "All units")]));
  byId("outlook-unit").hidden = !several;
  byId("outlook-figures").hidden = !fan;
  if (!fan) return show("outlook-body", missing, (why) => [answer("No forecast"), quiet(sentence(why))]);
  byId("outlook-unit").value = fan.unit ?? "";
  // The charts are drawn at the size of the page's text, so that they grow with it on a wall screen.
  const scale = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  const width = Math.max(280, Math.round(byId("outlook-body").clientWidth / scale));
  const earlier = madeAt.slice(0, 16) !== time.slice(0, 16) && `Forecast from ${dayHour(madeAt)}, the last time that the data covers in full.`;
  show("outlook-body", [fan, warnings, crowded, earlier, width], () => [
    tonight(fan, several && fan.unit),
    html("p", { class: "flags" }, week(fan, several && !fan.unit), several && crowded && flag("watch", crowded)),
    html("div", { class: "charts" }, hasHours(fan) && hoursChart(fan, width), nightsChart(fan, width, hasHours(fan) ? 186 : 260)),
    chartKey(fan),
    [earlier, ...warnings].map((warning) => warning && quiet(sentence(warning))),
  ]);
  show("outlook-table", fan, drawFigures);
}

export function onUnitChosen(redraw) {
  byId("outlook-unit").onchange = ({ target }) => {
    chosen = target.value;
    redraw();
  };
}
