// This file tells what the visitor has entered into forms. A form's own properties are read as attributes, because a field
// with a name such as "id" hides the property of that name.

const visibleFields = "input:not([type=hidden]), textarea, select";

// A list without a default shows its first option, so only an event tells whether the visitor has picked that option.
const pickedLists = new WeakSet();
addEventListener("change", (event) => pickedLists.add(event.target));

export function isCheckable(field) {
  return field.matches("[type=checkbox], [type=radio]");
}

function isEdited(field) {
  if (field.matches("select")) return pickedLists.has(field);
  if (isCheckable(field)) return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

export function fieldsIn(element) {
  return element.matches(visibleFields) ? [element] : [...element.querySelectorAll(visibleFields)];
}

export function editedFields(element) {
  return fieldsIn(element).filter(isEdited);
}

export function isPickedOption(element) {
  return element.matches("select option") && element.selected && isEdited(element.closest("select"));
}

// formIdentity is the same for two forms that do the same thing. The hidden fields count, because they name the plan or the run that
// the form is about. What was typed for one plan must not end up in the form for the next.
export function formIdentity(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]:not([name=once])")].map((field) => [field.name, field.value]);
  return JSON.stringify([form.getAttribute("action"), hidden]);
}

// fieldIdentity tells a field from the others of its form.
export function fieldIdentity(field) {
  return JSON.stringify([field.name, field.type, isCheckable(field) ? field.value : ""]);
}
