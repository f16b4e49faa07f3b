/** Lighting up the words behind whatever the reader points at, or reaches with Tab. */

import { byId, fill, html } from "../shell/dom.js";
import { counted, shortened } from "../shell/text.js";
import { pairedSubnodes } from "./edges.js";
import { excerpt } from "./words.js";

const POINTABLE = "[data-refers], [data-subnode], [data-edge], [data-path]";
const MAX_PEEKED = 3;

/** Give the class to the words of these sub-nodes and of this noun, and take it from all others. */
export function markWords(className, subnodes, noun) {
  for (const element of document.querySelectorAll(`main .${className}:not(.key *)`)) {
    element.classList.remove(className);
  }
  const wanted = new Set(subnodes.map(String));
  if (!wanted.size && !noun) return;
  for (const word of document.querySelectorAll("[data-subnode], [data-noun]")) {
    const isWanted = wanted.has(word.dataset.subnode) || (noun && word.dataset.noun === noun);
    if (isWanted) word.classList.add(className);
  }
}

/** Light up what `element` stands for in the `view`, or nothing if it stands for no words. */
export function pointAt(element, { graph, transcript, turn }) {
  const target = element?.closest(POINTABLE);
  const card = byId("peek");
  card.hidden = !target;
  if (!target) return markWords("lit", []);
  const { title, subnodes = [], noun, turns } = meaning(target, graph, turn);
  markWords("lit", subnodes, noun);
  const isWanted = (piece) => subnodes.includes(piece.subnode) || `${piece.noun}` === (noun ?? "");
  const unseen = [...new Set(turns)].filter((number) => !transcript.shows(number, ".lit"));
  const peeked = (number) =>
    html(
      "li",
      html("b", number),
      html("div", excerpt(graph.turns[number - 1], graph.subnodes, isWanted)),
    );
  fill(
    card,
    html("p", title),
    html("ol", unseen.slice(0, MAX_PEEKED).map(peeked)),
    unseen.length > MAX_PEEKED && html("p.note", `and ${unseen.length - MAX_PEEKED} more`),
  );
  if (unseen.length) markWords("lit", subnodes, noun);
  target.classList.add("lit");
  card.classList.remove("high");
  const [pointed, covered] = [target.getBoundingClientRect(), card.getBoundingClientRect()];
  card.classList.toggle("high", pointed.bottom > covered.top && pointed.right > covered.left);
}

/** Give a title, the sub-nodes or the noun to light up, and the turns that hold them. */
function meaning(target, graph, now) {
  const { refers, refersTurn, subnode, edge, path } = target.dataset;
  const withTurns = (title, subnodes) => {
    const turns = subnodes.map((number) => graph.subnodes[number].turn);
    return { title: shortened(title, 200), subnodes, turns };
  };
  if (refers) {
    const noun = target.lastChild.textContent;
    const pronoun = target.textContent.slice(0, -noun.length);
    const title = `“${pronoun}” refers to “${noun}” in turn ${refersTurn}`;
    return { title, noun: refers, turns: [Number(refersTurn)] };
  }
  if (subnode) {
    const { kind, text } = graph.subnodes[subnode];
    const linked = graph.linkedTo(subnode);
    const count = new Set(linked.map((number) => graph.subnodes[number].turn)).size;
    const title = `The ${kind} “${shortened(text, 80)}” links to ${counted(count, "earlier turn")}`;
    return withTurns(title, [Number(subnode), ...linked]);
  }
  const steps = (edge ?? path).split(",").map(Number);
  const pairs = edge ? graph.pairs(...steps, now) : graph.covered(steps);
  const words = graph.phrases(pairs).join(", ") || "no linked sub-nodes";
  return withTurns(`${steps.join(" → ")}${edge ? ":" : " covers"} ${words}`, pairedSubnodes(pairs));
}
