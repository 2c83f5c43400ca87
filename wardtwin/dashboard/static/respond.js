// Recording what staff did. The form lies outside the parts that are redrawn, so no update wipes it.

import { byId, html, prose } from "./dom.js";
import { send } from "./server.js";
import { named, sentence } from "./words.js";

const TOKEN = "wardtwin response token"; // kept for as long as the tab is open
const TITLES = { done: "Done", partly: "Partly done", declined: "Declined", withdrawn: "Undo the response" };

function use(field, isUsed) {
  byId(field).disabled = byId(field).closest("label").hidden = !isUsed;
}

function say(problem) {
  byId("response-problem").replaceChildren(...prose(problem));
  use("response-token", !sessionStorage.getItem(TOKEN));
}

export function respond({ made_at: plan, reasons }, { unit, lever, advised, words, response }, outcome) {
  const needsReason = outcome === "partly" || outcome === "declined";
  byId("response-form").reset();
  byId("response-title").textContent = TITLES[outcome];
  byId("response-action").textContent = `${named(unit)}: ${sentence(words)}`;
  use("response-done", outcome === "partly");
  Object.assign(byId("response-done"), { max: advised - 1, value: response?.outcome === "partly" ? response.done : "" });
  use("response-reason", needsReason);
  byId("response-reason").required = outcome === "declined";
  byId("response-reason").replaceChildren(
    html("option", { value: "" }, outcome === "declined" ? "Choose one" : "None given"),
    ...reasons.map((reason) => html("option", { value: reason }, reason)));
  say("");

  async function record() {
    const token = sessionStorage.getItem(TOKEN) ?? byId("response-token").value.trim();
    const done = outcome === "partly" ? +byId("response-done").value : null;
    byId("response-send").disabled = true;
    try {
      await send("responses", { plan, unit, lever, advised, outcome, done, reason: byId("response-reason").value || null }, token);
      sessionStorage.setItem(TOKEN, token);
      byId("response").close();
      dispatchEvent(new Event("responded"));
    } catch (error) {
      if (error.status === 403) sessionStorage.removeItem(TOKEN);
      say(`Not recorded: ${error.status ? error.message : "the connection is lost"}.`);
      if (!byId("response").open) byId("response").showModal();
    } finally {
      byId("response-send").disabled = false;
    }
  }

  byId("response-form").onsubmit = (event) => {
    event.preventDefault();
    record();
  };
  if (needsReason || !sessionStorage.getItem(TOKEN)) byId("response").showModal();
  else record();
}

byId("response-cancel").onclick = () => byId("response").close();
