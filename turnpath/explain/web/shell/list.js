/** The list of dialogues, searched, filtered by mistake and sorted. */

import { addressOf } from "./address.js";
import { byId, fill, html, reveal } from "./dom.js";
import { shortened } from "./text.js";

// AVSD writes "isn 't", and a reader may type two spaces.
const searchable = (text) => text.toLowerCase().replace(/\s+/g, " ").replaceAll(" '", "'");

export class DialogueList {
  /** `view` gives each dialogue's `texts`, one for each turn, and its `summary`. */
  constructor({ dialogues, mistakes }, view) {
    this.entries = dialogues.map((dialogue) => ({
      dialogue,
      head: searchable([dialogue.id, ...Object.values(dialogue.captions ?? {})].join(" ")),
      texts: view.texts(dialogue).map(searchable),
      link: html(
        "a",
        { href: addressOf({ dialogue: dialogue.id }), "data-dialogue": dialogue.id, tabindex: -1 },
        html("b", dialogue.id),
        html("span.note", view.summary(dialogue)),
        html("span.preview", shortened(dialogue.preview, 120)),
      ),
    }));
    for (const [value, title] of Object.entries(mistakes)) {
      const count = dialogues.filter((dialogue) => value in dialogue.mistakes).length;
      byId("mistake").append(html("option", { value }, `${title} (${count})`));
    }
  }

  /** List the dialogues that suit the search and the filter, and note their matching turns. */
  filter({ search, mistake, sort }) {
    const wanted = searchable(search).trim();
    for (const entry of this.entries) {
      const numbers = entry.texts.map((_, index) => index + 1);
      const faulty = mistake ? (entry.dialogue.mistakes[mistake] ?? []) : numbers;
      const found = numbers.filter((turn) => entry.texts[turn - 1].includes(wanted));
      entry.isListed = faulty.length > 0 && (found.length > 0 || entry.head.includes(wanted));
      const isFaulty = new Set(faulty);
      const both = found.filter((turn) => isFaulty.has(turn));
      entry.matches = !wanted && !mistake ? [] : mistake && !both.length ? faulty : both;
    }
    this.listed = this.entries.filter((entry) => entry.isListed).sort(byMeasure(sort));
    fill(
      byId("list"),
      this.listed.map((entry) => html("li", entry.link)),
    );
    byId("list").scrollTop = 0;
    byId("search").ariaInvalid = Boolean(wanted) && !this.listed.length;
    fill(byId("count"), this.listed.length.toLocaleString("en"));
  }

  find(id) {
    return this.entries.find((entry) => entry.dialogue.id === id);
  }

  /** Give the listed entry `step` places from `entry`, or the first if that is not listed. */
  neighbour(entry, step) {
    return this.listed[entry.isListed ? this.listed.indexOf(entry) + step : 0];
  }

  /** Mark the open dialogue, which is the list's one tab stop. */
  mark(open) {
    const stop = open.isListed ? open : this.listed[0];
    for (const entry of this.entries) {
      entry.link.ariaCurrent = entry === open ? "true" : null;
      entry.link.tabIndex = entry === stop ? 0 : -1;
    }
    if (!open.isListed) return;
    reveal(open.link, byId("list"));
    if (byId("list").contains(document.activeElement)) open.link.focus({ preventScroll: true });
  }
}

/** Give a comparison for a sort such as "rouge" or "-turns". Those without the measure are last. */
function byMeasure(sort) {
  const [sign, name] = sort.startsWith("-") ? [-1, sort.slice(1)] : [1, sort];
  const value = ({ dialogue }) => sign * (dialogue.measures[name] ?? sign * Number.MAX_VALUE);
  return (first, second) => Math.sign(value(first) - value(second));
}
