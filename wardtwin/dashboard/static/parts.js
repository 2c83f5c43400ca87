// The parts that are fetched apart from the view: the waitlist, the scorecard, single patients and CSV.

import { staysTable } from "./board.js";
import { byId, html, quiet, show } from "./dom.js";
import { request } from "./server.js";
import { askedMoment } from "./time.js";
import { drawScorecard } from "./trust.js";
import { drawEstimate, drawWaitlist, listingsTable } from "./waitlist.js";
import { sentence } from "./words.js";

const PATIENT_TABLES = { stays: staysTable, listings: listingsTable };

let view = null;
let patientToken = ""; // kept in memory alone, so a reload locks the rows again
let estimates = 0; // counts the calculator's questions, so that a late answer to an old one is dropped
const fetched = new Map(); // by part: the moment and the time of its last request

const ask = (path, parameters = {}) =>
  request(path, { ...parameters, at: askedMoment() }, path.includes("patients/") ? patientToken : "");
const explain = (error) => quiet(sentence(error.message));

// Fetch a part if it is of another moment or older than `seconds`, one request at a time.
async function refresh(part, path, { seconds, waiting, draw, fail = explain, moment = askedMoment() }) {
  const last = fetched.get(part);
  if (last?.moment === moment && Date.now() - last.at < 1000 * seconds) return;
  if (last?.moment !== moment) show(part, waiting, quiet);
  const mine = { moment, at: Infinity };
  fetched.set(part, mine);
  const [data, drawing] = await ask(path)
    .then(async (response) => [await response.json(), draw])
    .catch((error) => [[error.message, patientToken], () => fail(error)]);
  mine.at = Date.now();
  if (fetched.get(part) === mine) show(part, data, drawing);
}

function tokenForm() {
  const field = html("input", { type: "password", autocomplete: "off", required: "" });
  const form = html("form", {},
    quiet(patientToken ? "That is not the patient token." : "Rows about single patients need a token of their own.",
      " Whoever runs wardtwin has it, in the file `secrets/patients.token` of its data folder."),
    html("div", { class: "fields" }, html("label", {}, "Patient token", field), html("button", {}, "Show")));
  form.onsubmit = (event) => {
    event.preventDefault();
    patientToken = field.value.trim();
    for (const name of Object.keys(PATIENT_TABLES)) fetched.delete(`${name}-body`);
    refreshParts(view);
  };
  return form;
}

export function refreshParts(shown) {
  view = shown;
  if (view.waitlist) refresh("waitlist-body", "waitlist", { seconds: 5, waiting: "Playing the ward forward…", draw: drawWaitlist });
  if (view.agents.length) {
    const waiting = "Scoring the advice against what happened. After a large import this takes some minutes…";
    const fail = (error) => (error.status === 504 ? quiet(waiting) : explain(error)); // a proxy waits less long
    refresh("scorecard-body", "scorecard", { seconds: 30, waiting, draw: (card) => drawScorecard(card, view.agents), fail, moment: null });
  }
  for (const [name, drawTable] of Object.entries(PATIENT_TABLES)) {
    const draw = (rows) => [drawTable(rows), html("button", { type: "button", "data-table": `patients/${name}` }, "Download CSV")];
    const fail = (error) => (error.status === 403 ? tokenForm() : explain(error));
    if (byId(name).open) refresh(`${name}-body`, `patients/${name}`, { seconds: 5, waiting: "Loading…", draw, fail });
  }
}

export async function download(table) {
  const file = URL.createObjectURL(await (await ask(`tables/${table}.csv`)).blob());
  html("a", { href: file, download: `${view.site}-${table.split("/").at(-1)}-${view.time.slice(0, 16).replace("T", "-").replace(":", "")}.csv` }).click();
  URL.revokeObjectURL(file);
}

export function clearEstimate() {
  estimates += 1;
  show("estimate", null, () => []);
}

async function estimate(event) {
  event.preventDefault();
  const [patientClass, within, mine] = [byId("patient-class").value, byId("within").value, ++estimates];
  show("estimate", "Playing the ward forward…", quiet);
  const [data, draw] = await ask("estimate", { patient_class: patientClass, within_days: within })
    .then(async (response) => [[await response.json(), patientClass, within], drawEstimate])
    .catch((error) => [error.message, () => explain(error)]);
  if (mine === estimates) show("estimate", data, draw);
}

byId("calculator").onsubmit = estimate;
byId("calculator").oninput = clearEstimate;
for (const name of Object.keys(PATIENT_TABLES)) byId(name).ontoggle = () => view && refreshParts(view);
