/** A message's text: with its code in a fixed font, folded if long, and unfolded by a search. */

import { fill, html } from "./dom.js";
import { markMatches } from "./search.js";
import { counted, cutPoint } from "./text.js";

const FOLD_CHARACTERS = 320;
const FOLD_LINES = 5;
/** A fenced block, which may be left open, or a span in backticks. */
const CODE = /```[\s\S]*?(?:```+\n?|$)|(?<![`\w])`[^`\n]+`(?![`\w])/g;

/** For each folded message, the function that shows a search's matches in it. */
const searchers = new WeakMap();

/** Give the nodes of a text from `start` up to `end`. `words(from, to)` gives those of a part. */
export function withCode(text, words, start, end) {
  const nodes = [];
  let done = start;
  for (const { 0: code, index } of text.matchAll(CODE)) {
    const [from, to] = [Math.max(index, start), Math.min(index + code.length, end)];
    if (from >= to) continue;
    const tag = code.trim().includes("\n") ? "code.block" : "code";
    nodes.push(words(done, from), html(tag, words(from, to)));
    done = to;
  }
  return [nodes, words(done, end)];
}

/** Give a message, folded behind a button if it is long. */
export function folded(text, words = (from, to) => text.slice(from, to)) {
  const lines = text.split("\n", FOLD_LINES).join("\n").trimEnd();
  const end = cutPoint(text, Math.min(lines.length, FOLD_CHARACTERS));
  const isShort = text.length - end < 80 && !text.slice(end).trim().includes("\n");
  if (isShort) return html("div.said", withCode(text, words, 0, text.length));
  const [part, button] = [html("span"), html("button.fold")];
  const message = html("div.said", part, button);
  let [pattern, isOpenedByReader] = [null, false];
  const show = (isOpen) => {
    fill(part, withCode(text, words, 0, isOpen ? text.length : end));
    if (pattern) markMatches(part, pattern);
    fill(button, isOpen ? "Fold" : `… ${counted(text.length - end, "more character")}`);
    button.ariaExpanded = isOpen;
  };
  button.addEventListener("click", () => {
    isOpenedByReader = button.ariaExpanded === "false";
    show(isOpenedByReader);
  });
  searchers.set(message, (wanted) => {
    pattern = wanted;
    const last = pattern && [...text.matchAll(pattern)].at(-1);
    show(isOpenedByReader || (Boolean(last) && last.index + last[0].length > end));
  });
  show(false);
  return message;
}

/** Light a pattern's matches in the messages and names within `root`. With null, light none. */
export function showMatches(root, pattern) {
  for (const element of root.querySelectorAll(".said, .name")) {
    if (searchers.has(element)) searchers.get(element)(pattern);
    else markMatches(element, pattern);
  }
}
