// @ts-check
// The address holds all that a view shows, as #/view?name=value, so that any view can be linked to.
import { queryOf } from "./api.js";

/** @typedef {Record<string, string | undefined>} Parameters */

export function currentView() {
  return location.hash.replace(/^#\/?/, "").split("?")[0] || "heatmap";
}

/** @returns {Parameters} */
export function parameters() {
  const start = location.hash.indexOf("?");
  return Object.fromEntries(new URLSearchParams(start < 0 ? "" : location.hash.slice(start)));
}

/**
 * Links to a view of the same partition, resource and calculation.
 * @param {string} view
 * @param {Parameters} [extra]
 */
export function linkTo(view, extra = {}) {
  const { partition, resource, view: calculation } = parameters();
  return address(view, { ...extra, partition: extra.partition ?? partition, resource, view: calculation });
}

/** @param {Parameters} changes */
export function linkHere(changes) {
  return address(currentView(), { ...parameters(), ...changes });
}

/**
 * Changes the view's parameters without adding to the browser's history.
 * @param {Parameters} changes
 */
export function setParameters(changes) {
  location.replace(linkHere(changes));
}

/**
 * @param {string} view
 * @param {Parameters} all
 */
function address(view, all) {
  const query = queryOf(all);
  return `#/${view}${query && "?"}${query}`;
}
