// This file makes a region of the screen look like its fresh copy from the server. It changes only the nodes that differ, so what the
// visitor has selected, typed, picked, opened or scrolled stays as it is. If a change would destroy a selection or an entry, that one
// node is held back and gets the attribute data-held, while all around it goes on.
import { editedFields, fieldIdentity, formIdentity, isPickedOption } from "./fields.js";

// The server sends these empty, and log.js fills them.
const filledByScript = "[data-log], .progress";

export function patchRegion(region, fresh) {
  for (const held of [region, ...region.querySelectorAll("[data-held]")]) held.removeAttribute("data-held");
  if (region.isEqualNode(fresh)) return;
  patch(region, fresh);
  // The patch has undone whatever a script had made of the visitor's entries, such as the rows that a filter hides.
  for (const field of editedFields(region)) field.dispatchEvent(new Event("input", { bubbles: true }));
}

export function isAnythingHeld() {
  return document.querySelector("[data-held]") !== null;
}

// letHeldGo gives up what holds nodes back. Text that has changed follows at the next poll.
export function letHeldGo() {
  getSelection().removeAllRanges();
  for (const held of document.querySelectorAll("[data-held=gone]")) held.remove();
  for (const held of document.querySelectorAll("[data-held]")) {
    if (held.matches("select")) held.querySelector("option:checked")?.remove();
    held.removeAttribute("data-held");
  }
}

function isElement(node) {
  return node.nodeType === Node.ELEMENT_NODE;
}

function isSelected(node) {
  const selection = getSelection();
  if (selection.rangeCount === 0 || selection.getRangeAt(0).collapsed) return false;
  return selection.getRangeAt(0).intersectsNode(node) && node.textContent.trim() !== "";
}

function isInUse(node) {
  return isSelected(node) || (isElement(node) && (editedFields(node).length > 0 || isPickedOption(node)));
}

// hold marks a node as out of date. Neither text nor an option can show a mark, so the element around them gets it.
function hold(node) {
  if (!isElement(node)) node.parentElement.setAttribute("data-held", "changed");
  else if (node.matches("select option")) node.closest("select").setAttribute("data-held", "changed");
  else node.setAttribute("data-held", "gone");
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!isElement(node)) {
    if (isSelected(node)) hold(node);
    else node.data = fresh.data;
    return;
  }
  patchAttributes(node, fresh);
  if (!node.matches(filledByScript)) patchChildren(node, fresh);
}

// A field's attributes hold only its default, so they can change without harm to what was entered. A fold's attribute "open" is
// the visitor's.
function patchAttributes(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || element.getAttribute(name) === value) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

function patchChildren(parent, fresh) {
  const freshChildren = [...fresh.childNodes];
  const counterparts = pairUp([...parent.childNodes], freshChildren);
  const kept = new Set(counterparts.values());
  for (const child of [...parent.childNodes]) {
    if (kept.has(child)) continue;
    if (isInUse(child)) hold(child);
    else child.remove();
  }
  arrange(parent, freshChildren.map((child) => counterparts.get(child) ?? child));
  for (const [freshChild, child] of counterparts) patch(child, freshChild);
}

// arrange puts the wanted nodes into their order. Moving a node takes the selection and the focus from it, so the others are moved
// around a node that has either. A node that is held stays where it is.
function arrange(parent, wanted) {
  const isWanted = new Set(wanted);
  let next = parent.firstChild;
  for (const node of wanted) {
    while (next && !isWanted.has(next)) next = next.nextSibling;
    if (node === next || (node.parentNode === parent && isAnchored(node) && comesAfter(node, next))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function isAnchored(node) {
  return node.contains(document.activeElement) || isInUse(node);
}

function comesAfter(node, other) {
  return other !== null && (other.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) !== 0;
}

// pairUp returns, for each fresh node that has one, the node on the screen that stands for the same thing. It tries the surest
// likeness first.
function pairUp(nodes, freshNodes) {
  const counterparts = new Map();
  const taken = new Set();
  for (const likeness of [wholeContent, identityAndLandmark, identity]) {
    const candidates = Map.groupBy(nodes.filter((node) => !taken.has(node)), likeness);
    for (const fresh of freshNodes.filter((fresh) => !counterparts.has(fresh))) {
      const node = candidates.get(likeness(fresh))?.shift();
      if (!node) continue;
      counterparts.set(fresh, node);
      taken.add(node);
    }
  }
  return counterparts;
}

function wholeContent(node) {
  if (!isElement(node)) return node.data;
  // A log can have megabytes.
  return node.matches(filledByScript) || node.querySelector(filledByScript) ? identity(node) : node.outerHTML;
}

function identityAndLandmark(node) {
  return isElement(node) ? `${identity(node)} ${landmark(node)}` : identity(node);
}

// landmark returns what an element is about, as far as its first link, form or field tells.
function landmark(element) {
  const first = element.querySelector("a[href], form, input, textarea, select");
  return first ? identity(first) : "";
}

// identity differs for two nodes of which one must never be turned into the other.
function identity(node) {
  if (!isElement(node)) return node.nodeName;
  const kind = `${node.nodeName}#${node.getAttribute("id")}`;
  if (node.matches("form")) return `${kind} ${formIdentity(node)}`;
  if (node.matches("input, textarea, select")) return `${kind} ${fieldIdentity(node)}`;
  if (node.matches("option, button")) return `${kind} ${node.value}`;
  if (node.matches("a")) return `${kind} ${node.getAttribute("href")}`;
  if (node.matches("li, tr")) return `${kind} ${landmark(node)}`;
  return `${kind} ${node.getAttribute("data-log")}`;
}
