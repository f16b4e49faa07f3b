/** Counting things in words, and shortening long texts. */

import { fill, html } from "./dom.js";

const FOLD_CHARACTERS = 320;
const FOLD_LINES = 5;

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Give the place at or before `end` where a text can be cut: at a space, if one is near. */
export function cutPoint(text, end) {
  if (end >= text.length) return text.length;
  const space = text.lastIndexOf(" ", end);
  if (space > 0 && space > end - 20) return space;
  const isInsideCharacter = text.codePointAt(end - 1) > 0xffff;
  return isInsideCharacter ? end - 1 : end;
}

export const shortened = (text, length) =>
  text.length <= length ? text : `${text.slice(0, cutPoint(text, length - 1))}…`;

/** Give a message, folded behind a button if it is long. `upTo(end)` gives its first part. */
export function folded(text, upTo = (end) => text.slice(0, end)) {
  const lines = text.split("\n", FOLD_LINES).join("\n").trimEnd();
  const end = cutPoint(text, Math.min(lines.length, FOLD_CHARACTERS));
  const isShort = text.length - end < 80 && !text.slice(end).trim().includes("\n");
  if (isShort) return html("div.said", upTo(text.length));
  const [part, button] = [html("span"), html("button.fold")];
  const show = (isOpen) => {
    fill(part, upTo(isOpen ? text.length : end), " ");
    fill(button, isOpen ? "Fold" : `… ${counted(text.length - end, "more character")}`);
    button.ariaExpanded = isOpen;
  };
  button.addEventListener("click", () => show(button.ariaExpanded === "false"));
  show(false);
  return html("div.said", part, button);
}
