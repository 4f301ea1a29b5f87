// The server renders every screen. This script only keeps a screen current: it fetches the screen again every two seconds, brings
// the regions that have the attribute data-live up to date, and says so if it cannot.
import { keepDraft, restoreDraft } from "./draft.js";
import { editedFields } from "./fields.js";
import { followNewLogs } from "./log.js";
import { isAnythingHeld, letHeldGo, patchRegion } from "./patch.js";
import { asksForLogin, request } from "./request.js";

const screen = document.getElementById("main");
const banner = document.getElementById("offline");
const loginLink = banner.querySelector("a");
const heldNotice = document.getElementById("held");

// A poll ends in one of these, or in a problem that the server has put into words. errorScreen takes the place of the screen.
const noProblem = { text: "" };
const connectionLost = { text: "The connection is lost." };
const sessionEnded = { text: "Your session has ended.", needsLogin: true };

function age(since, now) {
  const seconds = (now - since) / 1000;
  for (const [length, unit] of [[86400, "d"], [3600, "h"], [60, "min"]]) {
    if (seconds >= length) return `${Math.floor(seconds / length)} ${unit} ago`;
  }
  return "just now";
}

function showAges(root, now) {
  for (const time of root.querySelectorAll("time")) {
    const text = age(Date.parse(time.dateTime), now);
    if (time.textContent !== text) time.textContent = text;
  }
}

// problemIn says what is wrong with an answer. A screen without a form token does not come from the page, but from its proxy.
function problemIn(answer, page) {
  const isOwn = "formToken" in page.body.dataset;
  if (!isOwn) {
    const isLoginScreen = loginLink && (answer.ok || answer.status === 403);
    return asksForLogin(answer) || isLoginScreen ? sessionEnded : { text: `The page's server answers ${answer.status}.` };
  }
  if (answer.ok) return noProblem;

  const text = page.getElementById("problem").textContent.replace(/\.?$/, ".");
  // What the screen shows is then not merely old. It has gone, or is no longer for this visitor.
  const isFinal = answer.status === 403 || answer.status === 404;
  return { text, needsLogin: asksForLogin(answer), errorScreen: isFinal ? page.getElementById("main") : null };
}

async function fetchScreen() {
  // With "ended", the server leaves out the changes of a run, which can be long and no longer change.
  const hasEnded = screen.querySelector("[data-ended]") && !isAnythingHeld();
  const headers = { "Stackjob-Live": hasEnded ? "ended" : "yes", "Stackjob-Form-Token": document.body.dataset.formToken };
  try {
    const answer = await request(location.href, headers, AbortSignal.timeout(20000));
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    return { page, problem: problemIn(answer, page) };
  } catch {
    return { problem: connectionLost };
  }
}

// showMain puts the screen or an error screen into the document. The screen keeps what was typed into it while it is away.
function showMain(main) {
  const shown = document.getElementById("main");
  if (shown !== main && !shown.isEqualNode(main)) shown.replaceWith(main);
}

function showProblem(problem) {
  const text = problem.errorScreen ? problem.text : `${problem.text} What you see may be out of date.`;
  // A screen reader would announce the banner at each write.
  if (banner.firstChild.textContent !== text) banner.firstChild.textContent = text;
  banner.hidden = problem === noProblem;
  document.body.classList.toggle("stale", problem !== noProblem);
  if (loginLink) loginLink.hidden = !problem.needsLogin;
  if (problem.errorScreen) showMain(problem.errorScreen);
}

async function refresh() {
  const { page, problem } = await fetchScreen();
  const now = Date.now();
  showAges(screen, now);
  if (problem === noProblem) {
    showMain(screen);
    showAges(page, now);
    for (const fresh of page.querySelectorAll("[data-live]:not([data-live] *)")) {
      const region = document.getElementById(fresh.getAttribute("id"));
      if (region) patchRegion(region, fresh);
    }
  }
  showProblem(problem);
  heldNotice.hidden = !isAnythingHeld();
  followNewLogs();
}

async function keepCurrent() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepCurrent, 2000);
  }
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

addEventListener("submit", (event) => {
  // The proxy would drop the form's values.
  if (loginLink && !loginLink.hidden) {
    event.preventDefault();
    loginLink.focus();
    return;
  }
  keepDraft(event.target);
});

// If something has been typed, the login gets a window of its own. This screen goes on by itself once there is a session again.
loginLink?.addEventListener("click", () => {
  loginLink.target = editedFields(screen).length > 0 ? "_blank" : "";
});

heldNotice.querySelector("button").addEventListener("click", () => {
  letHeldGo();
  heldNotice.hidden = true;
});

showAges(screen, Date.now());
followNewLogs();
if (screen.querySelector("[data-live]")) setTimeout(keepCurrent, 1000);
restoreDraft();
