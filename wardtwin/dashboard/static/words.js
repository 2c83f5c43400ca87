// Dates and numbers as a person says them. Times are the hospital's, wherever the browser is.

const wall = (iso) => new Date(`${iso.length > 10 ? iso.slice(0, 16) : `${iso}T00:00`}Z`);
const format = (options) => {
  const formatter = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (iso) => iso && formatter.format(wall(iso)).replace(" ", "\u00a0");
};

export const weekday = format({ weekday: "short" });
const dayMonth = format({ day: "numeric", month: "short" });
export const day = (iso) => iso && `${weekday(iso)}\u00a0${dayMonth(iso)}`;
export const date = (iso) => iso && `${dayMonth(iso)}\u00a0${iso.slice(0, 4)}`;
export const hour = (iso) => iso.slice(11, 16);
export const dayHour = (iso) => (iso?.length > 10 ? `${day(iso)}, ${hour(iso)}` : day(iso));
export const fullDay = (iso) => `${day(iso)} ${iso.slice(0, 4)}`;
export const moment = (iso) => `${fullDay(iso)}, ${hour(iso)}`;

export const dates = (first, last) =>
  first === last ? date(first) : `${(first.slice(0, 4) === last.slice(0, 4) ? dayMonth : date)(first)} to ${date(last)}`;

export const dayNumber = (iso) => Math.floor(wall(iso) / 864e5);
export const daysLater = (iso, days) => new Date(+wall(iso) + days * 864e5).toISOString().slice(0, 16);

// Halves go to the even number, as they do in the commands.
const WHOLE = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0, roundingMode: "halfEven" });
export const whole = (number) => (number == null ? null : WHOLE.format(Math.abs(number) <= 0.5 ? 0 : number));
export const percent = (number) => (number == null ? null : `${whole(number)}%`);
export const fullness = (number) => percent(number > 99 && number < 100 ? 99 : number); // 100% means no bed
export const amount = (number, measure) => (measure === "percent" ? percent(number) : whole(number));
export const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
export const counted = (number, noun) => `${whole(number)} ${noun}${whole(number) === "1" ? "" : "s"}`;

// An estimate never claims certainty. The limits are those of the commands.
export function chance(share) {
  if (share == null) return null;
  return share <= 0.005 ? "<1%" : share >= 0.995 ? ">99%" : percent(100 * share);
}

export function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  const days = seconds / 86400;
  if (days < 2) return `${Math.round(seconds / 3600)} h`;
  return days < 730 ? counted(days, "day") : counted(Math.floor(days / 365), "year");
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capitalised(text) + (text.endsWith(".") ? "" : ".");

// A name from a site file, as one would write it on a whiteboard.
export const named = (name) => name.replaceAll("_", " ");
