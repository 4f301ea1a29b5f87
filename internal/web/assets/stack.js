// This script serves the screens of a Stack and of a run. It filters long lists, and checks the answer about pending creates before it
// is sent. It listens on the document, because page.js replaces parts of the screen.
"use strict";

// applyFilter hides the rows of a list that lack one of the typed words, or are of another kind. A ticked row always stays in view,
// since a button would act on it.
function applyFilter(bar) {
  const list = document.getElementById(bar.dataset.filter);
  const words = bar.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const kind = bar.querySelector("select")?.value;
  const rows = [...list.querySelectorAll("[data-row]")];
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    const matches = (!kind || row.dataset.row === kind) && words.every((word) => text.includes(word));
    row.hidden = !matches && !row.querySelector(":checked");
  }
  for (const group of list.querySelectorAll("[data-group]")) group.hidden = !group.querySelector("[data-row]:not([hidden])");

  const hidden = rows.filter((row) => row.hidden).length;
  bar.querySelector("output").value = hidden > 0 ? `The filter hides ${hidden} of ${rows.length} ${bar.dataset.filter}.` : "";
}

// page.js sends this event too, after it has brought a list up to date.
document.addEventListener("input", (event) => {
  const bar = event.target.closest("[data-filter]");
  if (bar) applyFilter(bar);
});

// A visitor who comes back to the screen finds the filter's fields as they have left them.
addEventListener("pageshow", () => {
  for (const bar of document.querySelectorAll("[data-filter]")) {
    if (bar.querySelector("input").value || bar.querySelector("select")?.value) applyFilter(bar);
  }
});

// checkAnswers has the browser refuse the form unless each pending create has exactly one answer.
function checkAnswers(form) {
  for (const create of form.querySelectorAll("[data-create]")) {
    const [id, discard] = create.querySelectorAll("input");
    const exists = id.value.trim() !== "";
    id.setCustomValidity(exists === discard.checked ? "Either give the ID, or tick “It does not exist”." : "");
  }
}

// The browser also clicks the button if the visitor presses Enter in a field.
for (const type of ["input", "click"]) {
  document.addEventListener(type, (event) => {
    const form = event.target.closest("form.answer");
    if (form) checkAnswers(form);
  });
}
