/** The whole dialogue, in which a turn is chosen. */

import { byId, fill, html, reveal } from "../shell/dom.js";
import { folded } from "../shell/text.js";
import { markedWords, plainText, utterancesOf } from "./words.js";

export const rankBadge = (rank) => html("span.rank", { title: `Relevance rank ${rank}` }, rank);

export class Transcript {
  constructor(dialogue) {
    const faulty = new Set(Object.values(dialogue.mistakes).flat());
    this.rows = dialogue.turns.map((turn, index) =>
      html(
        "li.turn",
        { "data-turn": index + 1 },
        html("span.number", index + 1),
        html("div.utterances", utteranceRows(turn, dialogue.subnodes)),
        faulty.has(index + 1) && html("span.wrong", { title: "The model made a mistake" }, "✗"),
      ),
    );
    const labels = dialogue.turns.flatMap(utterancesOf).map(({ label }) => label.length);
    const style = `--speaker-width: ${Math.min(Math.max(...new Set(labels)) + 0.8, 12)}ch`;
    fill(byId("transcript"), context(dialogue), html("ol", { style }, this.rows));
    byId("transcript").scrollTop = 0;
  }

  /** Mark the chosen turn, its relevant turns and the matching ones, and bring it into view. */
  choose({ turn, lastSeen, ranked }, matches) {
    const pane = byId("transcript");
    for (const badge of pane.querySelectorAll(".rank")) badge.remove();
    for (const word of pane.querySelectorAll("[tabindex]")) word.removeAttribute("tabindex");
    const found = new Set(matches);
    for (const [index, row] of this.rows.entries()) {
      row.classList.toggle("found", found.has(index + 1));
      row.classList.toggle("later", index >= lastSeen && index + 1 !== turn);
      row.ariaCurrent = index + 1 === turn ? "true" : null;
    }
    for (const [index, earlier] of ranked.entries()) {
      this.rows[earlier - 1].append(rankBadge(index + 1));
    }
    for (const word of this.rows[turn - 1].querySelectorAll(".word")) word.tabIndex = 0;
    reveal(this.rows[turn - 1], pane);
  }

  /** Tell whether a word of a turn, picked by a CSS selector, is unfolded and on the screen. */
  shows(turn, selector) {
    const word = this.rows[turn - 1].querySelector(selector)?.getBoundingClientRect();
    const pane = byId("transcript").getBoundingClientRect();
    const [top, bottom] = [Math.max(pane.top, 0), Math.min(pane.bottom, innerHeight)];
    return Boolean(word) && word.top >= top && word.bottom <= bottom;
  }
}

function utteranceRows(turn, subnodes) {
  return utterancesOf(turn).map(({ label, pieces }) =>
    html(
      "div.utterance",
      label && html("span.speaker", label),
      folded(plainText(pieces), (end) => markedWords(pieces, subnodes, 0, end)),
    ),
  );
}

/** Give what comes with a dialogue: its video's frames, its caption and its summary. */
function context({ frames = [], captions }) {
  const frame = ({ seconds, picture }) =>
    html(
      "figure",
      html("img", { src: picture, alt: `The video at ${seconds} seconds` }),
      html("figcaption", `${seconds} s`),
    );
  const caption = ([name, text]) => html("div.caption", html("span.speaker", name), folded(text));
  return [
    frames.length > 0 && html("div.frames", frames.map(frame)),
    Object.entries(captions).map(caption),
  ];
}
