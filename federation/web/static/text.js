// @ts-check
// Amounts and times, spelled for people.

const memoryUnits = ["MiB", "GiB", "TiB", "PiB", "EiB"];
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/**
 * @param {number} amount
 * @param {string} [resource]
 */
export function amountText(amount, resource = "memory") {
  if (resource !== "memory" || amount === 0) return whole.format(amount);
  let unit = 0;
  for (; amount >= 1024 && unit < memoryUnits.length - 1; unit++) amount /= 1024;
  return `${amount >= 100 ? Math.round(amount) : threeDigits.format(amount)} ${memoryUnits[unit]}`;
}

/**
 * @param {number} part
 * @param {number} total
 */
export function fraction(part, total) {
  return total > 0 ? Math.round(Math.min(part / total, 1) * 1000) / 1000 : 0;
}

/**
 * @param {number} part
 * @param {number} total
 */
export function percentText(part, total) {
  return total > 0 ? `${Math.round((100 * part) / total)}%` : "–";
}

/** @param {number} seconds */
export function spanText(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 0)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** @param {string | undefined} time */
export function agoText(time) {
  return time ? `${spanText((Date.now() - Date.parse(time)) / 1000)} ago` : "never";
}

const dayAndTime = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});

/** @param {string | number | undefined} time */
export function timeText(time) {
  return time ? dayAndTime.format(new Date(time)) : "–";
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}
