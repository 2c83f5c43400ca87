// Keeping the page current: the live stream, or the one view of a past moment.

import { drawAdvice } from "./advice.js";
import { showBoard } from "./board.js";
import { byId, html, offer, show } from "./dom.js";
import { drawFull } from "./full.js";
import { onUnitChosen, showOutlook } from "./outlook.js";
import { clearEstimate, download, refreshParts } from "./parts.js";
import { LOST, request } from "./server.js";
import "./sheet.js";
import { askedMoment, askedTime, followTime, lookAt, showTime } from "./time.js";
import { drawHealth, showStatus } from "./trust.js";
import { moment, named, whole } from "./words.js";

const SILENCE_MS = 8000;
const RETRY_MS = 2000;

let view = null; // null until the moment that is asked for has come
let notice = null; // why this is not the moment that was asked for
let stream = null;
let heardAt = 0;
let attempts = 0; // counts the connections, so that a late answer to an old one is dropped

// The figures of another moment are dimmed while this one loads, and hidden if it cannot.
function status(problem = null) {
  byId("figures").setAttribute("aria-busy", !view && !problem);
  if (view || problem) byId("figures").hidden = byId("contents").hidden = !view;
  showStatus({ view, problem, notice, asked: askedTime() });
}

function showQuestions({ beds, emergency, planner, mode }) {
  byId("full").hidden = !beds && !emergency;
  byId("outlook").hidden = byId("advice").hidden = !planner || !beds;
  show("full-body", { beds, emergency }, drawFull);
  if (!planner) return;
  showOutlook(view);
  show("advice-body", [planner.advice, mode === "shadow"], drawAdvice);
}

function render(next) {
  view = next;
  status();
  showTime(view);
  showQuestions(view);
  showBoard(view);
  byId("waitlist").hidden = !view.waitlist;
  byId("scorecard").hidden = !view.agents.length;
  if (view.waitlist) {
    byId("waitlist-count").textContent = `${whole(view.waitlist.waiting)} waiting for ${named(view.waitlist.unit)}`;
    offer("patient-class", view.waitlist.classes.map((name) => [name, named(name)]));
  }
  show("health-body", { feed: view.feed, agents: view.agents, seq: view.seq, newest: view.newest }, drawHealth);
  const sections = [...document.querySelectorAll("#figures > section:not([hidden])")];
  show("contents", sections.map(({ id }) => id), (ids) =>
    ids.map((id) => html("a", { href: `#${id}` }, byId(`${id}-title`).textContent)));
  refreshParts(view);
}

async function fetchPast(attempt) {
  const answer = await request("view", { at: askedMoment() }).then((response) => response.json()).catch((error) => error);
  if (attempt !== attempts) return;
  if (answer instanceof Error) {
    const mayPass = !answer.status || answer.status >= 500;
    status(answer.message);
    if (mayPass) setTimeout(() => attempt === attempts && connect(), RETRY_MS);
  } else if (answer.newest) {
    const isLater = askedTime() !== answer.time.slice(0, 16);
    lookAt(null, "replaceState");
    notice = isLater && `The data ended at ${moment(answer.time)}, before the time that you asked for. This is the latest.`;
    render(answer);
  } else render(answer);
}

function listen() {
  heardAt = Date.now();
  stream = new EventSource("api/stream?brief=true");
  const hear = (use) => (event) => {
    heardAt = Date.now();
    use(JSON.parse(event.data));
  };
  stream.onmessage = hear(render);
  stream.addEventListener("aged", hear((fields) => render({ ...view, ...fields })));
  stream.addEventListener("problem", hear(status));
  stream.onerror = () => status(LOST);
}

// A hidden tab holds no stream: browsers allow a site six connections, and nobody is looking.
function connect() {
  stream?.close();
  stream = null;
  attempts += 1;
  if (askedMoment()) fetchPast(attempts);
  else if (!document.hidden) listen();
}

const redraw = () => view && showQuestions(view);
onresize = redraw;
onUnitChosen(redraw);
byId("print").onclick = () => print();
document.onclick = ({ target }) => target.dataset.table && download(target.dataset.table).catch((error) => status(error.message));
document.onvisibilitychange = () => askedMoment() || connect();
addEventListener("responded", () => askedMoment() && connect());

// A cable that is pulled raises no error, and a browser gives up after some errors.
setInterval(() => {
  if (stream && Date.now() - heardAt > SILENCE_MS) {
    status(LOST);
    connect();
  }
}, 1000);

followTime(() => {
  view = notice = null;
  clearEstimate();
  status();
  connect();
});
