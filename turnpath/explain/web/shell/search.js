/** What a search matches, and marking its matches in a text. */

import { html } from "./dom.js";

/** Joins texts so that no match runs from one into the next. */
export const searchable = (texts) => texts.join("\0");

/** Give the pattern of a search, or null for none. Case, spacing and kinds of quote don't count. */
export function patternOf(search) {
  const source = search.trim().replace(/(\s*['‘’ʼ´])|(["“”])|(\s+)|[\\^$.*+?()[\]{}|]/g, loosened);
  return source ? new RegExp(source, "giu") : null;
}

function loosened(found, apostrophe, quote, space) {
  // AVSD writes "isn 't".
  if (apostrophe) return " ?['‘’ʼ´]";
  if (quote) return '["“”]';
  return space ? "\\s+" : `\\${found}`;
}

export const hasMatch = (text, pattern) => text.search(pattern) >= 0;

/** Put each match in an element's text in `<mark>`s, and remove those of an earlier search. */
export function markMatches(element, pattern) {
  for (const mark of element.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
  element.normalize();
  if (!pattern) return;
  const nodes = textNodes(element);
  const text = nodes.map((node) => node.data).join("");
  const matches = [...text.matchAll(pattern)];
  // From the end, so that splitting a node moves no offset that is still needed.
  let start = text.length;
  for (const node of nodes.toReversed()) {
    start -= node.length;
    for (let at = matches.length - 1; at >= 0; at--) {
      const from = matches[at].index - start;
      const to = Math.min(from + matches[at][0].length, node.length);
      if (to > Math.max(from, 0)) markRange(node, Math.max(from, 0), to);
      if (from < 0) break;
      matches.pop();
    }
  }
}

/** Give the nodes of the text as it was said, without the nouns that are shown after pronouns. */
function textNodes(node) {
  if (node instanceof Text) return [node];
  return node.matches(".refers") ? [] : [...node.childNodes].flatMap(textNodes);
}

function markRange(node, from, to) {
  const [matched, mark] = [node.splitText(from), html("mark")];
  matched.splitText(to - from);
  matched.replaceWith(mark);
  mark.append(matched);
}
