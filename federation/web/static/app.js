// @ts-check
// The frame around the views: navigation, live updates, banners, signing in and the theme.
import { ApiError, get, hasToken, useToken } from "./api.js";
import { find, html, update } from "./dom.js";
import { healthView } from "./health.js";
import { heatMapView } from "./heatmap.js";
import { currentView, linkTo, parameters } from "./location.js";
import { preemptionsView } from "./preemptions.js";
import { queueView } from "./queue.js";
import { timeText } from "./text.js";
import { treeView } from "./tree.js";
import { emptyState } from "./widgets.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./widgets.js").View} View
 */

const views = new Map([["heatmap", heatMapView], ["tree", treeView], ["queue", queueView], ["preemptions", preemptionsView], ["health", healthView]]);
const tabs = new Map([["heatmap", "Heat map"], ["tree", "Tree"], ["preemptions", "Preemptions"], ["health", "Health"]]);
const pollMilliseconds = 1000;
// A large federation is polled less often, so that an open page takes a small share of the leader's time.
const restPerWork = 4;

const signIn = /** @type {HTMLDialogElement} */ (find("#sign-in"));

/** @type {{key: string, view: View} | undefined} */ let shown;
/** @type {Status | undefined} The last one that was read. */ let status;
/** @type {Error | undefined} */ let statusFailure;
/** @type {Error | undefined} */ let viewFailure;
let updatedAt = 0;

/** @returns {View} */
function unknownView() {
  return { element: emptyState("There is no such view", html("a", { href: "#/heatmap" }, "Go to the heat map.")), refresh: async () => {} };
}

function navigate() {
  const name = currentView(), { path = "" } = parameters(), key = `${name} ${path}`;
  if (shown?.key !== key) {
    shown = { key, view: (views.get(name) ?? unknownView)() };
    viewFailure = undefined;
    find("main").replaceChildren(shown.view.element);
    find("main").scrollTo(0, 0);
  }
  document.title = `${path || tabs.get(name) || "Queue"} · fedq`;
  update(find("nav"), [...tabs].map(([tab, label], index) => html("a", {
    href: linkTo(tab), "aria-current": tab === name && "page", "aria-keyshortcuts": index + 1, title: `Press ${index + 1}`,
  }, label)));
}

async function refreshView() {
  const asked = shown;
  let failure;
  try {
    // With no leader the last answers stay on show. Only the planners' health can still be read.
    if (!statusFailure) await asked?.view.refresh(status);
    else if (currentView() === "health") await asked?.view.refresh(undefined);
  } catch (error) {
    failure = /** @type {Error} */ (error);
  }
  if (asked === shown) viewFailure = failure;
  drawFrame();
}

async function poll() {
  const started = performance.now();
  if (!document.hidden && !signIn.open) {
    // A planner waits out an election before it gives up, and the page must not look live meanwhile.
    const doubt = setTimeout(() => statusFailure || showLiveness("warn", "Waiting for the planners"), 3 * pollMilliseconds);
    try {
      status = await get("status");
      [statusFailure, updatedAt] = [undefined, Date.now()];
    } catch (error) {
      statusFailure = /** @type {Error} */ (error);
      if (error instanceof ApiError && error.status === 401) {
        find("#refused").hidden = !hasToken();
        signIn.showModal();
      }
    }
    clearTimeout(doubt);
    await refreshView();
  }
  const rest = statusFailure ? 0 : restPerWork * (performance.now() - started);
  setTimeout(poll, Math.min(Math.max(pollMilliseconds, rest), 15 * pollMilliseconds));
}

/**
 * @param {string} tone
 * @param {string} text
 */
function showLiveness(tone, text) {
  find("#live").className = tone;
  update(find("#live"), text);
}

function drawFrame() {
  if (statusFailure) showLiveness("bad", "Not live");
  else showLiveness("good", status?.plan ? `Live · plan ${status.plan.number}` : "Live");
  find("main").classList.toggle("outdated", Boolean(statusFailure) && currentView() !== "health");
  update(find("#banners"), banners().map(([tone, text]) => html("p", { class: `banner ${tone}` }, text)));
}

/** @returns {[tone: string, text: string][]} */
function banners() {
  if (signIn.open) return [];
  if (statusFailure) {
    return [["bad", `${sentence(statusFailure.message)} ${updatedAt ? `Showing what was known at ${timeText(updatedAt)}. ` : ""}Trying again.`]];
  }
  /** @type {[string, string][]} */
  const all = [];
  if (viewFailure) all.push(["bad", sentence(viewFailure.message)]);
  if (status?.planning_fault) all.push(["warn", `No plan is being made: ${status.planning_fault}`]);
  for (const { subcluster, queue, author } of status?.pauses ?? []) {
    all.push(["warn", `Preemption is paused for ${subcluster ?? queue ?? "the whole federation"}, by ${author?.who} since ${timeText(author?.at)}${author?.why ? `: ${author.why}` : "."}`]);
  }
  if (status?.subclusters?.running && !status.subclusters.enforcing) {
    all.push(["over", "No sub-cluster enforces yet, so fedq changes nothing. By default this page shows what it would do."]);
  }
  return all;
}

/** @param {string} message */
function sentence(message) {
  return message.charAt(0).toUpperCase() + message.slice(1) + (message.endsWith(".") ? "" : ".");
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.key === "Escape") target.blur();
  if (event.altKey || event.ctrlKey || event.metaKey || target.matches("input, select")) return;
  const tab = [...tabs.keys()][Number(event.key) - 1], search = document.querySelector("input[type=search]");
  if (tab) location.assign(linkTo(tab));
  if (event.key === "/" && search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
    search.select();
  }
}

function setUpTheme() {
  const root = document.documentElement, key = "fedq.theme";
  root.dataset.theme = localStorage.getItem(key) ?? "";
  find("#theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    localStorage.setItem(key, root.dataset.theme);
  });
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (find("#sign-in input"));
  useToken(input.value.trim());
  input.value = "";
  signIn.close();
});
addEventListener("keydown", onShortcut);
addEventListener("hashchange", () => {
  navigate();
  if (status || statusFailure) refreshView();
});
setUpTheme();
navigate();
poll();
