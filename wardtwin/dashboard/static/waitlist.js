// The waitlist, and the calculator for a new patient.

import { answer, html, prose, quiet, table } from "./dom.js";
import { chance, counted, date, dates, named, sentence, whole } from "./words.js";

const range = ({ earliest, latest }) => earliest && dates(earliest, latest);

const estimateColumns = (who) => [
  [`${who} of a bed`, (row) => chance(row.p_admit), "number"],
  ["Expected date", (row) => date(row.expected), "number"],
  ["Likely range", range, "number"],
  ["No estimate", (row) => row.reason && prose(sentence(row.reason)), "prose"],
];

function drawLongWaits({ long_waits: counts, remedies, notes }) {
  const weeks = [...new Set(counts.map((row) => row.over_weeks))];
  const days = [...new Set(counts.map((row) => row.date))];
  const cell = (over) => (day) => {
    const { patients, low, high } = counts.find((row) => row.date === day && row.over_weeks === over);
    return low < high ? `${whole(patients)} (${whole(low)} to ${whole(high)})` : whole(patients);
  };
  const heading = html("h3", {}, "Long waits");
  if (counts.every((row) => !row.high) && days.length > 1) {
    return [heading, quiet(`Nobody is expected to wait over ${counted(weeks[0], "week")} in the next 12 months.`)];
  }
  return [
    heading,
    ...remedies.map((text) => html("p", {}, text)),
    table("Patients who will have waited too long", [
      ["On", (day) => (day === days[0] ? "Today" : date(day))],
      ...weeks.map((over) => [`Over ${counted(over, "week")}`, cell(over), "number"]),
    ], days),
    quiet(["8 in 10 futures fall in the range.", ...notes].join(" ")),
  ];
}

export const drawWaitlist = ({ classes, ...outlook }) => [
  table("Waitlist by class", [
    ["Class", (row) => named(row.patient_class)],
    ["Waiting", (row) => row.waiting, "number"],
    ["Deadline", (row) => row.deadline_days == null ? null : counted(row.deadline_days, "day"), "number"],
    ["Longest wait", (row) => row.longest_wait_days == null ? null : counted(row.longest_wait_days, "day"), "number"],
    ["Of these, will get a bed", (row) => row.expected_admissions == null ? null : `about ${whole(row.expected_admissions)}`, "number"],
    ...estimateColumns("New patient's chance"),
  ], classes),
  quiet(
    `A chance is of a bed before ${classes.some((row) => row.has_deadline) ? "the class's deadline" : "leaving the list for another reason"}.`,
    " Dates are for those who get one, and 8 in 10 fall in the range."),
  ...classes.filter((row) => row.basis).map((row) => quiet(`${named(row.patient_class)}: ${row.basis}`)),
  ...drawLongWaits(outlook),
];

export const listingsTable = (rows) =>
  table("Each patient on the list", [
    ["Pseudonym", (row) => row.pseudonym.slice(0, 8)],
    ["Class", (row) => named(row.patient_class)],
    ["Place", (row) => row.place, "number"],
    ["Days waited", (row) => row.waited_days, "number"],
    ...estimateColumns("Chance"),
  ], rows);

function deadlineNote({ has_deadline: hasDeadline, deadline_days: deadline }, within) {
  if (!hasDeadline) return null;
  if (deadline == null) return "Patients of this class leave the list if no bed comes by their own deadline.";
  const limit = `Patients of this class leave the list at its deadline of ${counted(deadline, "day")}`;
  return within > deadline ? `${limit}, so allowing ${counted(within, "day")} adds nothing.` : `${limit}.`;
}

export function drawEstimate([estimate, patientClass, within]) {
  if (estimate.reason) return quiet(sentence(estimate.reason));
  const days = Math.min(+within || Infinity, estimate.deadline_days ?? Infinity);
  const limit = days < Infinity ? ` within ${counted(days, "day")}` : estimate.has_deadline ? " in time" : "";
  return [
    answer(`${chance(estimate.p_admit)} chance of a bed${limit}`),
    quiet(
      html("span", { class: "name" }, named(patientClass)),
      estimate.expected && `: if a bed comes, expect it around ${date(estimate.expected)}`,
      estimate.expected && (estimate.earliest === estimate.latest ? "." : ` (${range(estimate)}).`),
    ),
    quiet(deadlineNote(estimate, +within)),
  ];
}
