// How far to trust the page: its premises, its freshness, the scorecard, the feed and the agents.

import { byId, flag, html, prose, quiet, show, table } from "./dom.js";
import { counted, date, dayHour, daysLater, fullDay, hour, moment, sentence, span } from "./words.js";

const STANDINGS = {
  answering: ["good", "Answering"],
  declining: ["watch", "Cannot advise"],
  silent: ["bad", "Not answering: staff decide"],
  not_asked: ["plain", "Not asked lately"],
};
const VERDICTS = {
  better: ["good", "Better"],
  worse: ["bad", "Worse"],
  same: ["plain", "The same"],
  not_enough_evidence: ["plain", "Not enough evidence"],
  not_scored: ["plain", "Not scored"],
};
const FEEDS = {
  simulation: "The data comes from the simulated hospital",
  live: "The data comes from the hospital's live feed",
  files: "The data comes from the hospital's extracts",
};
const PARTIAL = "The data covers the hospital only in part at this time, so these counts are too low.";
const LONG_STAYS = "They head the bed board's list of patients, and `wardtwin reconcile` corrects them from a bed list.";
const FRESH_SECONDS = 600;

function freshness({ feed, twin_running: running, age_seconds: age, dated_ahead: isAhead, newest }) {
  if (!newest) return ["watch", "Looking back"];
  if (isAhead) return ["plain", "The data's dates are in the future"];
  if (running === false) return ["bad", `Twin not running: data is ${span(age)} old`];
  if (feed.stale) return ["bad", `Feed quiet for ${span(age)}`];
  if (feed.kind === "files") return ["plain", `From extracts, ${span(age)} old`];
  const tone = running || age < FRESH_SECONDS ? "good" : "watch";
  return [tone, age < 5 ? "Up to date" : `Last event ${span(age)} ago`];
}

function warnings({ feed, agents }) {
  return [
    feed.stale && `The feed has been quiet since ${dayHour(feed.last_heard)}. The figures and the advice may be out of date.`,
    !feed.complete && PARTIAL,
    feed.implausibly_long_stays > 0 &&
      `${counted(feed.implausibly_long_stays, "open stay")} lasted implausibly long: a discharge may have been missed. ${LONG_STAYS}`,
    agents.filter((each) => each.state === "silent").map((each) => `${each.name}: no answer in time, so the staff rule decides.`),
  ];
}

// Where stays have dates alone, noon stands for the whole day.
const clock = ({ time, beds, newest }) => (newest && beds?.dates_only && hour(time) === "12:00" ? fullDay(time) : moment(time));

// Without a `view` the moment that was `asked` for has not come, and `problem` says why if it cannot.
export function showStatus({ view, problem, notice, asked }) {
  const lines = [problem && sentence(problem), notice, view && warnings(view)].flat(2).filter(Boolean);
  const complete = view?.feed.last_complete_day ?? view?.feed.next_complete_day;
  const link = () =>
    html("a", { href: `?at=${daysLater(complete, 1)}` }, `Show the ${view.feed.last_complete_day ? "last" : "first"} complete census`);
  show("warnings", [lines, complete], () =>
    lines.map((line) => html("p", { class: "warning" }, prose(line), line === PARTIAL && complete && [" ", link()])));
  const state = problem ? ["bad", view ? "Not up to date" : "Nothing to show"] : view ? freshness(view) : ["plain", "Loading…"];
  show("freshness", state, () => flag(...state));
  byId("clock").textContent = view ? clock(view) : asked ? moment(asked) : "";
  if (!view) return;
  document.title = `${view.site} · wardtwin`;
  byId("site").textContent = view.site;
  const premises = [
    view.origin === "real" ? "Real hospital" : "Simulated hospital",
    view.mode === "live" ? "Live: advice is carried out" : "Shadow: advice only",
  ];
  show("premises", premises, () => premises.map((words) => html("span", { class: "tag" }, words)));
}

export const drawHealth = ({ feed, agents, seq, newest }) => [
  html("p", {},
    feed.kind === "live" && [feed.stale ? flag("bad", "Quiet") : flag("good", "Heard"), " "],
    FEEDS[feed.kind],
    feed.last_heard && `, last heard ${dayHour(feed.last_heard)}`,
    `. ${newest ? "The" : "Up to this moment the"} log holds ${counted(seq, "event")}.`),
  agents.length > 0 &&
    table("Agents", [
      ["Agent", (each) => each.name],
      ["State", (each) => flag(...STANDINGS[each.state])],
      ["In time, lately", (each) => (each.asked ? `${each.asked - each.missed} of ${each.asked}` : null)],
      ["Last answer", (each) => dayHour(each.last_answer)],
      ["Policy", (each) => each.policy],
      ["Model", (each) => each.model?.slice(0, 12)],
    ], agents),
];

export function drawScorecard(card, agents) {
  const columns = (draw) =>
    html("div", { class: "verdicts" },
      agents.filter(({ agent }) => card[agent]).map(({ agent, name }) => html("div", {}, draw(name, card[agent]))));
  const figure = ({ measure, value, basis }) =>
    html("div", {}, html("dt", {}, measure, basis === "estimate" && html("em", {}, " (estimate)")), html("dd", {}, value));
  return [
    quiet(card.since && card.through && `All advice from ${date(card.since)} to ${date(card.through)}. `, card.notes.join(" ")),
    columns((name, { verdict, summary, notes }) => [
      html("h3", {}, name, " ", flag(...VERDICTS[verdict])),
      html("p", {}, prose(summary)),
      notes.map((note) => quiet(note)),
    ]),
    html("details", {},
      html("summary", {}, "The figures behind each verdict"),
      columns((name, { rows }) => [html("h3", {}, name), html("dl", {}, rows.map(figure))])),
  ];
}
