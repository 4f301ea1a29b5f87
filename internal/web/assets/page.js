// The server renders everything. This keeps the marked regions and the log current, and only ever adds a log's text as text.
"use strict";

const banner = document.getElementById("offline");
const rendered = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
const following = new WeakSet();

function age(since) {
  const seconds = Math.max((Date.now() - since) / 1000, 0);
  const [length, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= length) ?? [];
  return unit ? `${Math.floor(seconds / length)} ${unit} ago` : "just now";
}

function enliven() {
  for (const time of document.querySelectorAll("time")) time.textContent = age(Date.parse(time.dateTime));
  for (const log of document.querySelectorAll("[data-log]")) {
    if (!following.has(log)) follow(log);
    following.add(log);
  }
}

// Each connection brings the log from its start, so one that is made again replaces what is there.
// A hidden tab holds none, since a browser allows only six.
function follow(log) {
  if (document.hidden) return void setTimeout(() => log.isConnected && follow(log), 1000);
  const progress = log.previousElementSibling, steps = new Map(), source = new EventSource(log.dataset.log);
  const watchdog = setInterval(() => (log.isConnected && !document.hidden) || again(0), 1000);
  let fresh = true, scrolling = false;
  const stop = () => { source.close(); clearInterval(watchdog); };
  const again = (delay) => { stop(); setTimeout(() => log.isConnected && follow(log), delay); };
  const on = (event, handle) => source.addEventListener(event, (message) => {
    if (fresh) for (const part of [log, progress]) part.replaceChildren();
    fresh = false;
    handle(JSON.parse(message.data));
  });
  const append = (text) => {
    if (!scrolling && log.scrollHeight - log.scrollTop - log.clientHeight < 40) {
      scrolling = true;
      setTimeout(() => { log.scrollTop = log.scrollHeight; scrolling = false; }, 150);
    }
    log.append(Object.assign(document.createElement("div"), { textContent: text }));
  };
  on("lines", append);
  on("step", (text) => {
    const [op, state, type, name] = text.split("\n"), key = [op, type, name].join();
    if (state === "planned") return;
    const item = steps.get(key) ?? progress.appendChild(document.createElement("li"));
    steps.set(key, Object.assign(item, { className: `badge ${state}`, title: type, textContent: `${op} ${name}: ${state}` }));
    if (progress.childElementCount > 40) progress.querySelector(".done")?.remove();
  });
  on("end", () => { stop(); if (!log.firstChild) append("The run has left no log."); });
  on("problem", (text) => { append(text); again(10000); });
  source.onerror = () => again(2000);
}

// A region stays as it is while someone types or selects in it. Otherwise the focus stays in its place.
function swap(region, fresh) {
  const typed = [...region.querySelectorAll("textarea, input:not([type=hidden])")].some((field) => field.value);
  if (typed || (!getSelection().isCollapsed && region.contains(getSelection().anchorNode))) return;
  const focusable = (within) => [...within.querySelectorAll("a, button, input, textarea")];
  const identity = (element) => element.getAttribute("href") ?? element.form?.getAttribute("action") + element.name;
  const focused = region.contains(document.activeElement) && identity(document.activeElement);
  rendered.set(region.id, fresh.innerHTML);
  region.replaceWith(fresh);
  if (focused) focusable(fresh).find((element) => identity(element) === focused)?.focus();
}

async function refresh() {
  let problem = "";
  try {
    const live = document.querySelector("[data-ended]") ? "ended" : "yes";
    const answer = await fetch(location.href, { headers: { "Stackjob-Live": live }, signal: AbortSignal.timeout(20000) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!answer.ok) problem = page.querySelector(".text")?.textContent ?? `The page's server answers ${answer.status}.`;
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const region = document.getElementById(fresh.id);
      if (region && fresh.innerHTML !== rendered.get(fresh.id)) swap(region, fresh);
    }
  } catch {
    problem = "The connection is lost.";
  }
  banner.textContent = `${problem} What you see may be out of date.`;
  banner.hidden = !problem;
  enliven();
}

async function keepCurrent() {
  if (!document.hidden) await refresh();
  setTimeout(keepCurrent, 2000);
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

enliven();
if (rendered.size > 0) setTimeout(keepCurrent, 1000);
