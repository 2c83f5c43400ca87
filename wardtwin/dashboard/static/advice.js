// The third question: what is advised, and what did staff do about it?

import { answer, html, prose, quiet } from "./dom.js";
import { respond } from "./respond.js";
import { counted, hour, named, sentence } from "./words.js";

const MOST_SHOWN = 6; // the other units are folded away, except on paper
const HEADLINE_LETTERS = 70;
const OUTCOMES = { done: "Done", partly: "Partly", declined: "Declined" };

function buttons(advice, action) {
  const button = (outcome, words, attributes = {}) => {
    const node = html("button", { type: "button", ...attributes }, words);
    node.onclick = () => respond(advice, action, outcome);
    return node;
  };
  const offered = Object.keys(OUTCOMES).filter((outcome) => outcome !== "partly" || action.advised > 1);
  return html("span", { class: "respond screen", role: "group", "aria-label": `${named(action.unit)}: ${action.words}` },
    offered.map((outcome) => button(outcome, OUTCOMES[outcome], { "aria-pressed": action.response?.outcome === outcome })),
    action.response && button("withdrawn", "Undo", { class: "link" }));
}

function recorded({ outcome, done, advised, reason }) {
  const words = outcome === "partly" ? `${done} of ${advised} done` : OUTCOMES[outcome];
  return html("span", { class: `recorded ${outcome}` }, words, reason && `: ${reason}`);
}

// The plan's own first sentence leads, unless it is too long to take in at a glance.
function headlineAndRest({ summary, actions }) {
  if (summary[0]?.length <= HEADLINE_LETTERS) return [summary[0].replace(/\.$/, ""), summary.slice(1)];
  const acting = new Set(actions.map((action) => action.unit)).size;
  if (!acting) return ["No action", summary];
  // That sentence adds up the actions, which is news only if some are folded away.
  return [`${counted(actions.length, "action")} in ${counted(acting, "unit")}`, summary.slice(acting > MOST_SHOWN ? 0 : 1)];
}

// The crowded units that the plan leaves alone, with one line for each reason.
const unhelpedSteps = (unhelped) =>
  [...new Set(Object.values(unhelped))].map((reason) =>
    html("li", {},
      html("span", { class: "name" }, Object.keys(unhelped).filter((unit) => unhelped[unit] === reason).map(named).join(", ")), " ",
      quiet(sentence(`likely to be crowded tonight, but left alone: ${reason}`))));

export function drawAdvice([advice, isAdviceOnly]) {
  const { actions, attention, unhelped, units, missing, logged, made_at: madeAt } = advice;
  const lack = missing ?? (!units.length && (advice.summary.join(" ").replace(/^No advice: /, "") || "no ward is planned for"));
  if (lack) return [answer("No advice for today"), quiet(sentence(lack))];
  const grounds = new Map(units.map((each) => [each.unit, each.grounds]));
  const why = (unit) => grounds.get(unit) && sentence(grounds.get(unit).reason);
  const step = (unit) => {
    const [own, elsewhere] = [actions.filter((action) => action.unit === unit), grounds.get(unit)?.elsewhere];
    return html("li", { class: own.length ? "act" : "" },
      html("span", { class: "name" }, named(unit)), " ",
      own.map((action) =>
        html("p", { class: "action" },
          html("strong", {}, sentence(action.words)), " ",
          action.response && recorded(action.response),
          isAdviceOnly && buttons(advice, action))),
      elsewhere > 0 && quiet(`About ${elsewhere} will need a bed on another ward.`));
  };
  const steps = [...attention.map(step), ...unhelpedSteps(unhelped)];
  const list = (items) => items.length > 0 && html("ul", { class: "steps" }, items);
  const [headline, rest] = headlineAndRest(advice);
  const origin = logged ? `As advised at ${hour(madeAt)}.` : `The plan for ${hour(madeAt)}, worked out now: it is not in the log.`;
  return [
    answer(headline),
    list(steps.slice(0, MOST_SHOWN)),
    steps.length > MOST_SHOWN && html("details", { class: "rest" },
      html("summary", { class: "screen" }, `Show the other ${steps.length - MOST_SHOWN}`), list(steps.slice(MOST_SHOWN))),
    html("p", { class: "summary" }, prose(rest.join(" "))),
    quiet(origin, actions.length > 0 && (advice.carried_out ? " The simulation carries it out." : " It is advice only.")),
    attention.some(why) && html("details", { class: "screen" },
      html("summary", {}, "Why, for each unit"),
      attention.filter(why).map((unit) => quiet(html("strong", { class: "name" }, named(unit)), ": ", why(unit)))),
  ];
}
