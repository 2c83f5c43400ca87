// The time control. The address holds the moment, so that Back, a reload and a link all keep it.

import { byId } from "./dom.js";
import { daysLater } from "./words.js";

const field = byId("moment");
let shown = null; // the view on the page, if it is of the moment that is asked for
let latest = null;
let isEdited = false; // what someone has typed is theirs until they send it or press Escape
let load = null;

// The moment in the address, or null for the latest.
export const askedMoment = () => new URLSearchParams(location.search).get("at") || null;

// The moment in the address as the field writes it, if it is such a one.
export const askedTime = () => {
  const time = askedMoment()?.match(/^\d{4}-\d\d-\d\dT\d\d:\d\d/)?.[0];
  return time && !isNaN(new Date(`${time}Z`)) ? time : null;
};

const current = () => shown?.time.slice(0, 16) ?? askedTime();

function update() {
  byId("now").setAttribute("aria-pressed", !askedMoment());
  byId("earlier").disabled = !current();
  byId("later").disabled = !current() || !askedMoment();
  if (!isEdited && document.activeElement !== field) field.value = current() ?? "";
}

export function showTime(view) {
  shown = view;
  latest = view.latest.slice(0, 16);
  update();
}

function moved() {
  [shown, isEdited] = [null, false];
  field.value = askedTime() ?? "";
  update();
}

// `how` is "replaceState" where Back should not return to the present address.
export function lookAt(moment, how = "pushState") {
  if (moment !== askedMoment()) history[how](null, "", moment ? `?at=${moment}` : location.pathname);
  moved();
  load();
}

function step(days) {
  const moment = daysLater(current(), days);
  lookAt(days > 0 && latest && moment >= latest ? null : moment);
}

// Call `onChange` now, and whenever another moment is asked for.
export function followTime(onChange) {
  let loaded;
  load = () => {
    loaded = askedMoment();
    onChange();
  };
  onpopstate = () => loaded === askedMoment() || lookAt(askedMoment()); // not for a link to a section
  field.oninput = () => (isEdited = true);
  field.onkeydown = ({ key }) => {
    if (key !== "Tab") isEdited = key !== "Escape";
    if (key === "Escape") field.value = current() ?? "";
  };
  byId("time").onsubmit = (event) => {
    event.preventDefault();
    lookAt(field.value);
  };
  byId("earlier").onclick = () => step(-1);
  byId("later").onclick = () => step(1);
  byId("now").onclick = () => lookAt(null);
  lookAt(askedMoment());
}
