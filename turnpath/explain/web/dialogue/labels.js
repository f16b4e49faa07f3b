/** The words on an edge, as many as there is room for. */

import { html } from "../shell/dom.js";
import { shortened } from "../shell/text.js";

const MAX_LABEL_WIDTH = 200;
const MAX_LABEL_PHRASES = 6;

const ruler = html("canvas").getContext("2d");
// The size is that of `.arcs .label`.
ruler.font = `11px ${getComputedStyle(document.body).fontFamily}`;

/** Give the `text` and `width` of the fullest label that is no wider than `room` pixels. */
export function edgeLabel(graph, pairs, room) {
  for (const text of wordings(graph, pairs)) {
    const { width } = ruler.measureText(text);
    if (width <= Math.min(room, MAX_LABEL_WIDTH)) return { text, width };
  }
  return { text: "", width: 0 };
}

/** Yield ever shorter labels: both turns' words, some of the later one's, and then part of one. */
function* wordings(graph, pairs) {
  yield graph.phrases(pairs).join(", ");
  const phrases = graph.laterTexts(pairs);
  for (let count = Math.min(phrases.length, MAX_LABEL_PHRASES); count > 0; count--) {
    const rest = phrases.length - count;
    yield phrases.slice(0, count).join(", ") + (rest ? ` +${rest}` : "");
  }
  for (let length = 40; length > 1; length--) yield shortened(phrases.join(", "), length);
}
