// @ts-check
// The record of preemptions, and the story of each.
import { get } from "./api.js";
import { html, update } from "./dom.js";
import { currentView, linkHere, linkTo, parameters } from "./location.js";
import { amountText, timeText } from "./text.js";
import { chip, chooser, emptyState, newestOnly, numberCell, queueLink, searchBox, table, td } from "./widgets.js";

/**
 * @typedef {import("./api.js").PreemptionList} PreemptionList
 * @typedef {import("./api.js").PreemptionRecord} PreemptionRecord
 */

/** @type {Record<string, [tone: import("./widgets.js").Tone, meaning: string] | undefined>} */
const stages = {
  noticed: ["warn", "Under notice"],
  condemned: ["warn", "Under notice, and about to be killed"],
  killed: ["bad", "Killed"],
  released: ["over", "Given up or finished under notice"],
  spared: ["good", "Spared, since its room was no longer needed"],
  observed: ["plain", "Untouched: fedq only observed, and would have preempted it"],
};

/** @type {Record<string, string | undefined>} */
const causes = {
  guarantee: "The gainer was waiting for room within its guarantee.",
  surplus: "The gainer was waiting for its share of the spare capacity.",
  maximum: "The queue was over its maximum, and the gainer was waiting for the room.",
  drain: "The sub-cluster was being drained.",
};

/** @type {Record<string, string | undefined>} */
const uptakes = { taken: "The gainer took it.", unclaimed: "The gainer left it unclaimed.", withdrawn: "The gainer stopped asking." };

/** @returns {import("./widgets.js").View} */
export function preemptionsView() {
  const search = searchBox("Search containers, applications, queues and nodes"), stage = chooser("stage", "Stage");
  const results = html("div"), newest = newestOnly();
  return {
    element: html("div", { class: "view" }, html("section", { class: "card" }, html("div", { class: "toolbar" }, search.element, stage.element), results)),
    async refresh() {
      const { q = "", stage: wanted, page, open } = parameters();
      search.sync();
      stage.offer([["", "any"], ...Object.keys(stages).map((name) => /** @type {[string, string]} */ ([name, name]))]);
      const found = find({ text: q.trim(), stages: wanted, page_token: page, limit: "50" }, open);
      await newest(found, (list) => update(results,
        list.records.length > 0 ? recordsTable(list.records, open)
          : q || wanted ? emptyState("No preemption matches", "If a container was lost in the time that the records cover, fedq did not do it.")
            : emptyState("Nothing has been preempted", "Each notice and kill will be listed here, with who gained from it."),
        html("footer", {},
          html("span", {}, list.kept_since && `The records go back to ${timeText(list.kept_since)}.`),
          html("div", { class: "legend" },
            page && html("a", { href: linkHere({ page: "" }) }, "Newest"),
            list.next_page_token && html("a", { href: linkHere({ page: list.next_page_token }) }, "Older")))));
    },
  };
}

/**
 * @param {Record<string, string | undefined>} query
 * @param {string | undefined} open
 */
async function find(query, open) {
  /** @type {PreemptionList} */
  const list = await get("preemptions", query);
  // A link to a story must still work once newer records have pushed it off the page.
  if (open && !query.text && !query.page_token && !list.records.some((record) => keyOf(record) === open)) {
    /** @type {PreemptionList} */
    const older = await get("preemptions", { id: open, stages: query.stages, limit: "5" });
    list.records.unshift(...older.records);
  }
  return list;
}

/** @param {PreemptionRecord} record */
function keyOf({ subcluster, preemption }) {
  return preemption.container ?? `${subcluster}/${preemption.id}`;
}

/**
 * @param {PreemptionRecord[]} records
 * @param {string} [open] the key of the records whose story is shown
 */
export function recordsTable(records, open) {
  const rows = records.flatMap((record) => {
    const { preemption } = record, key = keyOf(record), isOpen = key === open;
    const href = currentView() === "preemptions"
      ? linkHere({ open: isOpen ? "" : key })
      : linkTo("preemptions", { q: preemption.container ?? preemption.queue, open: key });
    const row = html("tr", { class: isOpen && "open" },
      td(timeText(preemption.noticed_at)),
      td(html("a", { href, class: "id", "aria-expanded": String(isOpen) }, preemption.container ?? "an amount")),
      td(record.subcluster), td(queueLink(preemption.queue, preemption.partition ?? "")), numberCell(amountText(preemption.size.memory)),
      td(chip(preemption.stage, stages[preemption.stage]?.[0] ?? "plain")), td(preemption.reason),
      td(preemption.gainer_queue ? queueLink(preemption.gainer_queue, preemption.partition ?? "") : "–"));
    return isOpen ? [row, html("tr", { class: "open" }, html("td", { colspan: 8 }, story(record)))] : [row];
  });
  return table(["Time", "Container", "Sub-cluster", "Queue", ">Memory", "Stage", "Reason", "For"], rows);
}

/** @param {PreemptionRecord} record */
function story({ subcluster, preemption, victim, gainer }) {
  const facts = {
    Outcome: `${stages[preemption.stage]?.[1] ?? preemption.stage}${preemption.ended_at ? `, ${timeText(preemption.ended_at)}` : ""}, under plan ${preemption.plan}.`,
    Application: preemption.application && `${preemption.application} on ${preemption.node ?? "an unknown node"}`,
    Notice: preemption.deadline && `${preemption.strict ? "Strict" : "Negotiable"}, with a deadline of ${timeText(preemption.deadline)}.`,
    Why: causes[preemption.reason ?? ""],
    "Its queue": victim && standingText(preemption.queue, subcluster, victim),
    Gainer: gainer && standingText(preemption.gainer_queue ?? "", subcluster, gainer),
    "The room": uptakes[preemption.uptake ?? ""],
  };
  return html("dl", {}, Object.entries(facts).flatMap(([name, fact]) => (fact ? [html("dt", {}, name), html("dd", {}, fact)] : [])));
}

/**
 * @param {string} queue
 * @param {string} subcluster
 * @param {import("./api.js").Standing} standing
 */
function standingText(queue, subcluster, standing) {
  const text = (/** @type {import("./api.js").Resources} */ amounts) => amountText(amounts.memory);
  return `${queue} used ${text(standing.used_here)} in ${subcluster}, against an ideal of ${text(standing.ideal_here)}. ` +
    `Globally it used ${text(standing.used)}, against an ideal of ${text(standing.ideal)} and a guarantee of ${text(standing.guaranteed)}.`;
}
