/** An utterance's pieces as marked words, whole or as an excerpt. */

import { html } from "../shell/dom.js";
import { withCode } from "../shell/messages.js";
import { cutPoint } from "../shell/text.js";

const EXCERPT_CHARACTERS = 130;
const LEAD_CHARACTERS = 40;

const textOf = (piece) => piece.text ?? piece;

export const plainText = (pieces) => (pieces ?? []).map(textOf).join("");

/** Give a turn's `{label, pieces}`, for its question and its answer, if it has them. */
export function utterancesOf({ speaker, question, answer, askedAfter }) {
  const label = askedAfter ? "Side Q" : (speaker ?? (answer ? "Q" : ""));
  const asked = { label, pieces: question };
  const answered = { label: "A", pieces: answer };
  return [(question.length || !answer) && asked, answer && answered].filter(Boolean);
}

/** Give the nodes of the pieces' text from character `start` up to `end`. */
export function markedWords(pieces, subnodes, start, end) {
  const nodes = [];
  let offset = 0;
  for (const piece of pieces) {
    const text = textOf(piece).slice(Math.max(start - offset, 0), Math.max(end - offset, 0));
    offset += textOf(piece).length;
    if (text) nodes.push(piece.text ? markedWord(piece, text, subnodes) : text);
  }
  return nodes;
}

function markedWord({ subnode, noun, pronoun }, text, subnodes) {
  const attributes = {
    class: subnodes[subnode]?.kind,
    "data-subnode": subnode,
    "data-noun": noun,
    "data-refers": pronoun?.noun,
    "data-refers-turn": pronoun?.turn,
  };
  return html("span.word", attributes, text, pronoun && html("span.refers", pronoun.text));
}

/** Give a line for each utterance of a turn, cut to the part around its first wanted piece. */
export function excerpt(turn, subnodes, isWanted) {
  return utterancesOf(turn).map(({ label, pieces }) => {
    const text = plainText(pieces);
    const before = plainText(pieces.slice(0, Math.max(pieces.findIndex(isWanted), 0))).length;
    const from = Math.min(before - LEAD_CHARACTERS, text.length - EXCERPT_CHARACTERS);
    const start = from < LEAD_CHARACTERS ? 0 : cutPoint(text, from);
    const end = cutPoint(text, Math.max(from, 0) + EXCERPT_CHARACTERS);
    return html(
      "div.excerpt",
      label && html("span.speaker", label, " "),
      start > 0 && "…",
      withCode(text, (first, last) => markedWords(pieces, subnodes, first, last), start, end),
      end < text.length && " …",
    );
  });
}
