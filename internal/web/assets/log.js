// This file streams a run's log into each element that has the attribute data-log. The text comes from a Pulumi program, so it is
// only ever added as text and never as HTML.
import { asksForLogin, request } from "./request.js";

const followedLogs = new WeakSet();

// A connection ends with the number of milliseconds to wait before the next, or with logHasEnded.
const afterLostConnection = 2000;
const afterProblem = 10000;
const logHasEnded = null;

export function followNewLogs() {
  for (const log of document.querySelectorAll("[data-log]")) {
    if (!followedLogs.has(log)) follow(log);
  }
}

async function follow(log) {
  followedLogs.add(log);
  log.previousElementSibling.replaceChildren();
  while (log.isConnected) {
    // A browser allows only six connections to one server, so a hidden tab does not keep one open.
    const pause = document.hidden ? 1000 : await connect(log);
    if (pause === logHasEnded) return;
    await new Promise((resume) => setTimeout(resume, pause));
  }
  followedLogs.delete(log);
}

// connect does without EventSource, whose requests a proxy would answer with a new login.
async function connect(log) {
  const connection = new AbortController();
  const visibilityCheck = setInterval(() => {
    if (!log.isConnected || document.hidden) connection.abort();
  }, 1000);
  try {
    const answer = await request(log.dataset.log, {}, connection.signal);
    if (asksForLogin(answer)) showProblem(log, "The log has stopped, because your session has ended.");
    return answer.ok ? await show(log, eventsOf(answer)) : afterLostConnection;
  } catch {
    return afterLostConnection;
  } finally {
    clearInterval(visibilityCheck);
    connection.abort();
  }
}

// eventsOf yields the name and the text of each event that the server sends.
async function* eventsOf(answer) {
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unfinished + chunk.value).split("\n\n");
    unfinished = events.pop();
    for (const event of events) {
      const parts = event.match(/^event: (\w+)\ndata: (.*)$/s);
      if (parts) yield [parts[1], JSON.parse(parts[2])];
    }
  }
}

async function show(log, events) {
  log.querySelector(".problem")?.remove();
  const append = textContinuer(log);
  const showStep = stepShower(log.previousElementSibling);
  for await (const [event, text] of events) {
    if (event === "lines") append(text);
    if (event === "step") showStep(text);
    if (event === "problem") {
      showProblem(log, text);
      return afterProblem;
    }
    if (event === "end") {
      if (!log.firstChild) append("The run has left no log.");
      return logHasEnded;
    }
  }
  return afterLostConnection;
}

function showProblem(log, text) {
  log.querySelector(".problem")?.remove();
  textAppender(log)(text).className = "problem";
}

// textContinuer returns a function that takes the text of one connection. Each connection brings the log from its start. What is on
// the screen already is left alone, so that the reader keeps their place and their selection.
function textContinuer(log) {
  const append = textAppender(log);
  let shown = log.textContent;
  let position = 0;
  return (text) => {
    const repeated = shown.slice(position, position + text.length);
    if (text.startsWith(repeated)) {
      if (text.length > repeated.length) append(text.slice(repeated.length));
    } else {
      // This is another text, such as the end of the log that is kept after the pod has gone.
      log.replaceChildren();
      append(shown.slice(0, position) + text);
      shown = "";
    }
    position += text.length;
  };
}

// textAppender returns a function that adds text to a log. The log scrolls along, unless the reader has scrolled up.
function textAppender(log) {
  // Measuring and scrolling make the browser lay the page out, so a burst of text does that only once.
  let scrollIsScheduled = false;
  return (text) => {
    if (!scrollIsScheduled && log.scrollHeight - log.scrollTop - log.clientHeight < 40) {
      scrollIsScheduled = true;
      setTimeout(() => {
        log.scrollTop = log.scrollHeight;
        scrollIsScheduled = false;
      }, 150);
    }
    const chunk = document.createElement("div");
    chunk.textContent = text;
    return log.appendChild(chunk);
  };
}

// stepShower returns a function that shows each step of one connection as a badge in the list above the log.
function stepShower(list) {
  const maxBadges = 40;
  const badges = new Map();
  return (text) => {
    const [op, progress, type, name] = text.split("\n");
    if (progress === "planned") return;
    if (badges.size === 0) list.replaceChildren();
    const key = [op, type, name].join();
    if (!badges.has(key)) badges.set(key, list.appendChild(document.createElement("li")));
    const badge = badges.get(key);
    badge.className = `badge ${progress}`;
    badge.title = type;
    badge.textContent = `${op} ${name}: ${progress}`;
    if (list.childElementCount > maxBadges) list.querySelector(".done")?.remove();
  };
}
