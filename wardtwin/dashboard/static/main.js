// Keeping the page current: the live stream, the time control, and the parts that are fetched.

import { showBoard, staysTable } from "./board.js";
import { byId, html, offer, quiet, show } from "./dom.js";
import { showHuddle } from "./huddle.js";
import { drawHealth, drawScorecard, showStatus } from "./trust.js";
import { drawEstimate, drawWaitlist, listingsTable } from "./waitlist.js";
import { daysLater, named, sentence, whole } from "./words.js";

const SILENCE_MS = 8000;
const LOST = "the connection is lost, and the page is trying again";
const PATIENT_TABLES = { stays: staysTable, listings: listingsTable };

let view = null;
let past = new URLSearchParams(location.search).get("at"); // null while the page is live
let stream = null;
let heardAt = 0;
let patientToken = ""; // kept in memory alone, so a reload locks the rows again
const fetched = new Map(); // by part: the moment and the time of its last request

async function request(path, parameters = {}) {
  const query = new URLSearchParams(past ? { ...parameters, at: past } : parameters);
  const headers = path.includes("patients/") ? { "X-Patient-Token": encodeURIComponent(patientToken) } : {};
  const response = await fetch(`api/${path}?${query}`, { headers }).catch(() => {
    throw new Error(LOST);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `the server answered ${response.status}` }));
  throw Object.assign(new Error(detail[0].msg ?? detail), { status: response.status });
}

const explain = (error) => quiet(sentence(error.message));

// Fetch a part if it is of another moment or older than `seconds`, one request at a time.
async function refresh(part, path, seconds, draw, fail = explain) {
  const last = fetched.get(part);
  if (last && last.past === past && Date.now() - last.at < 1000 * seconds) return;
  const mine = { past, at: Infinity };
  fetched.set(part, mine);
  const [data, drawing] = await request(path)
    .then(async (response) => [await response.json(), draw])
    .catch((error) => [[error.message, patientToken], () => fail(error)]);
  mine.at = Date.now();
  if (fetched.get(part) === mine) show(part, data, drawing);
}

function refreshParts() {
  if (view.waitlist) refresh("waitlist-body", "waitlist", 5, drawWaitlist);
  if (view.agents.length) refresh("scorecard-body", "scorecard", 30, drawScorecard);
  for (const [name, drawTable] of Object.entries(PATIENT_TABLES)) {
    const download = () => html("button", { type: "button", "data-table": `patients/${name}` }, "Download CSV");
    const fail = (error) => (error.status === 403 ? tokenForm() : explain(error));
    if (byId(name).open) refresh(`${name}-body`, `patients/${name}`, 5, (rows) => [drawTable(rows), download()], fail);
  }
}

function tokenForm() {
  const field = html("input", { type: "password", autocomplete: "off", required: "" });
  const form = html("form", {},
    quiet(patientToken ? "That is not the patient token." : "Rows about single patients need a token of their own."),
    html("div", { class: "fields" }, html("label", {}, "Patient token", field), html("button", {}, "Show")));
  form.onsubmit = (event) => {
    event.preventDefault();
    patientToken = field.value.trim();
    for (const name of Object.keys(PATIENT_TABLES)) fetched.delete(`${name}-body`);
    refreshParts();
  };
  return form;
}

function render(next) {
  view = next;
  byId("main").hidden = false;
  showStatus(view, past, null);
  showHuddle(view);
  showBoard(view);
  byId("waitlist").hidden = !view.waitlist;
  byId("scorecard").hidden = !view.agents.length;
  if (view.waitlist) {
    byId("waitlist-count").textContent = `${whole(view.waitlist.waiting)} waiting for ${named(view.waitlist.unit)}`;
    offer("patient-class", view.waitlist.classes.map((name) => [name, named(name)]));
  }
  show("health-body", { feed: view.feed, agents: view.agents, seq: view.seq }, drawHealth);
  const sections = [...document.querySelectorAll("main > section:not([hidden])")];
  show("contents", sections.map(({ id }) => id), (ids) =>
    ids.map((id) => html("a", { href: `#${id}` }, byId(`${id}-title`).textContent)));
  byId("moment").min = view.began.slice(0, 16);
  if (past || document.activeElement !== byId("moment")) byId("moment").value = (past ?? view.time).slice(0, 16);
  refreshParts();
}

// A hidden tab holds no stream: browsers allow a site six connections, and nobody is looking.
async function connect() {
  stream?.close();
  stream = null;
  byId("now").setAttribute("aria-pressed", !past);
  if (past) {
    const asked = past;
    const answer = await request("view").then((response) => response.json()).catch((error) => error);
    if (asked !== past) return;
    byId("main").hidden = false;
    if (answer instanceof Error) showStatus(view, past, answer.message);
    else if (answer.newest) lookAt(null);
    else render(answer);
  } else if (!document.hidden) {
    heardAt = Date.now();
    stream = new EventSource("api/stream");
    const hear = (use) => (event) => {
      heardAt = Date.now();
      use(JSON.parse(event.data));
    };
    stream.onmessage = hear(render);
    stream.addEventListener("problem", hear((problem) => showStatus(view, past, problem)));
    stream.onerror = () => showStatus(view, past, LOST);
  }
}

function lookAt(moment) {
  past = moment;
  history.replaceState(null, "", past ? `?at=${past}` : location.pathname);
  show("estimate", null, () => []);
  connect();
}

function stepDays(days) {
  const moment = daysLater(past ?? view.time, days);
  const began = view.began.slice(0, 16);
  lookAt(moment < began ? began : moment);
}

async function download(table) {
  try {
    const file = URL.createObjectURL(await (await request(`tables/${table}.csv`)).blob());
    const name = `${view.site}-${table.split("/").at(-1)}-${view.time.slice(0, 10)}.csv`;
    html("a", { href: file, download: name }).click();
    URL.revokeObjectURL(file);
  } catch (error) {
    showStatus(view, past, error.message);
  }
}

async function estimate() {
  const [patientClass, within] = [byId("patient-class").value, byId("within").value];
  try {
    const response = await request("estimate", { patient_class: patientClass, ...(within && { within_days: within }) });
    show("estimate", [await response.json(), patientClass, within], drawEstimate);
  } catch (error) {
    show("estimate", error.message, () => explain(error));
  }
}

const submitted = (act) => (event) => {
  event.preventDefault();
  act();
};
const lookAtTyped = () => byId("moment").validity.valid && lookAt(byId("moment").value);
byId("moment").onchange = lookAtTyped;
byId("time").onsubmit = submitted(lookAtTyped);
byId("earlier").onclick = () => stepDays(-1);
byId("later").onclick = () => past && stepDays(1);
byId("now").onclick = () => lookAt(null);
byId("print").onclick = () => print();
byId("calculator").onsubmit = submitted(estimate);
byId("outlook-unit").onchange = onresize = () => view && showHuddle(view);
for (const name of Object.keys(PATIENT_TABLES)) byId(name).ontoggle = refreshParts;
document.onclick = ({ target }) => target.dataset.table && download(target.dataset.table);
document.onvisibilitychange = connect;

// A cable that is pulled raises no error, and a browser gives up after some errors.
setInterval(() => {
  if (stream && Date.now() - heardAt > SILENCE_MS) {
    showStatus(view, past, LOST);
    connect();
  }
}, 1000);
connect();
