// A draft is what the visitor has entered into the form that they have last sent. If the form is refused, is not confirmed, or is
// dropped by the proxy, they find it filled in again when they come back. The draft stays in the browser's tab.
import { editedFields, fieldIdentity, fieldsIn, formIdentity, isCheckable } from "./fields.js";

const storageKey = "draft";
const answersForm = "answersForm" in document.body.dataset;

// A screen can have the same form twice: among the ways out, and at its foot.
function placeOf(form) {
  return `${form.closest("[data-live]")?.id} ${formIdentity(form)}`;
}

// namedFields returns a form's fields by a name that is also unique among fields which look alike.
function namedFields(form) {
  const named = new Map();
  const counts = new Map();
  for (const field of fieldsIn(form)) {
    const identity = fieldIdentity(field);
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    named.set(`${identity} ${counts.get(identity)}`, field);
  }
  return named;
}

function read(field) {
  if (field.matches("select")) return [...field.selectedOptions].map((option) => option.value);
  return isCheckable(field) ? field.checked : field.value;
}

function write(field, value) {
  if (field.matches("select")) {
    for (const option of field.options) option.selected = value.includes(option.value);
  } else if (isCheckable(field)) {
    field.checked = value;
  } else {
    field.value = value;
  }
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

function reveal(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

function noteIn(address) {
  return new URL(address).searchParams.get("note");
}

export function keepDraft(form) {
  // A confirmation only repeats the form that has led to it.
  if (answersForm || !form.matches("[method=post]")) return;
  const edited = new Set(editedFields(form));
  const values = [...namedFields(form)].filter(([, field]) => edited.has(field)).map(([name, field]) => [name, read(field)]);
  sessionStorage.setItem(storageKey, JSON.stringify({ screen: location.href, place: placeOf(form), values }));
}

export function restoreDraft() {
  const draft = JSON.parse(sessionStorage.getItem(storageKey));
  if (!draft) return;
  if (answersForm) {
    document.getElementById("back-to-form")?.setAttribute("href", draft.screen);
    return;
  }
  sessionStorage.removeItem(storageKey);

  // A form that has acted leads to a screen with a new note.
  const note = noteIn(location.href);
  const hasActed = note !== null && note !== noteIn(draft.screen);
  const form = [...document.forms].find((form) => placeOf(form) === draft.place);
  if (hasActed || !form) return;
  const fields = namedFields(form);
  const restored = draft.values.filter(([name]) => fields.has(name));
  for (const [name, value] of restored) {
    write(fields.get(name), value);
    reveal(fields.get(name));
  }
  if (restored.length > 0) fields.get(restored[0][0]).focus();
}
