/** The whole dialogue, in which a turn is chosen. */

import { byId, fill, html, reveal } from "../shell/dom.js";
import { folded, showMatches } from "../shell/messages.js";
import { answerVerdicts, mistakesAt, pathVerdict } from "./verdicts.js";
import { markedWords, plainText, utterancesOf } from "./words.js";

/** A search's first letter matches all of a long dialogue, so only the nearest turns are lit. */
const MAX_LIT_TURNS = 100;
export const MODEL_LABEL = "PDC";

export const rankBadge = (rank) => html("span.rank", { title: `Relevance rank ${rank}` }, rank);

export class Transcript {
  constructor(dialogue) {
    this.rows = dialogue.turns.map((turn, index) =>
      html(
        "li.turn",
        { "data-turn": index + 1 },
        html("span.number", index + 1),
        html(
          "div.utterances",
          utteranceRows(turn, dialogue.subnodes),
          turn.prediction && predictionRow(turn.prediction, mistakesAt(dialogue, index + 1)),
        ),
      ),
    );
    this.captions = html("div.captions", Object.entries(dialogue.captions).map(captionRow));
    this.lit = new Set();
    const labels = dialogue.turns.flatMap(utterancesOf).map(({ label }) => label.length);
    if (dialogue.turns.some((turn) => turn.prediction)) labels.push(MODEL_LABEL.length);
    const style = `--speaker-width: ${Math.min(Math.max(...new Set(labels)) + 0.8, 12)}ch`;
    fill(byId("frames"), dialogue.frames && frameFigures(dialogue.frames));
    fill(byId("transcript"), this.captions, html("ol", { style }, this.rows));
    byId("transcript").scrollTop = 0;
  }

  /** Unfold and light a search's matches in the captions and in the matching turns near `turn`. */
  light(turn, matches, pattern) {
    const nearest = matches.toSorted((a, b) => Math.abs(a - turn) - Math.abs(b - turn));
    const rows = nearest.slice(0, MAX_LIT_TURNS).map((number) => this.rows[number - 1]);
    const wanted = new Set(pattern ? [byId("title"), this.captions, ...rows] : []);
    for (const part of this.lit) if (!wanted.has(part)) showMatches(part, null);
    for (const part of wanted) {
      if (pattern !== this.pattern || !this.lit.has(part)) showMatches(part, pattern);
    }
    [this.lit, this.pattern] = [wanted, pattern];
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
    const match = this.rows[turn - 1].querySelector("mark");
    if (match) reveal(match, pane);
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
      label && html("span.speaker", { class: label === turn.speaker && "name" }, label),
      folded(plainText(pieces), (from, to) => markedWords(pieces, subnodes, from, to)),
    ),
  );
}

function predictionRow(prediction, mistakes) {
  const verdicts = html("p.verdicts", answerVerdicts(prediction, mistakes), pathVerdict(mistakes));
  return html(
    "div.utterance.prediction",
    html("span.speaker", MODEL_LABEL),
    html("div", folded(prediction.answer), verdicts),
  );
}

const captionRow = ([name, text]) => html("div.caption", html("span.speaker", name), folded(text));

function frameFigures(frames) {
  if (!frames.length) return html("p", "This dialogue has no video.");
  return frames.map(({ seconds, picture }) =>
    html(
      "figure",
      html("img", { src: picture, alt: `The video at ${seconds} seconds` }),
      html("figcaption", `${seconds} s`),
    ),
  );
}
