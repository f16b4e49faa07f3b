/** The list of dialogues or of single answers, searched, filtered by mistake and sorted. */

import { addressOf } from "./address.js";
import { pageData } from "./data.js";
import { byId, fill, html, reveal } from "./dom.js";
import { isAt, Matches } from "./matches.js";
import { hasMatch, patternOf, searchable } from "./search.js";
import { counted, shortened } from "./text.js";

const MAX_LISTED = 1000;

export class DialogueList {
  constructor(view) {
    this.view = view;
    this.entries = pageData.dialogues.map((dialogue) => {
      const head = searchable([dialogue.id, ...Object.values(dialogue.captions ?? {})]);
      const entry = { dialogue, head, texts: view.texts(dialogue) };
      entry.item = { entry, measures: dialogue.measures };
      entry.answers = view.answers?.(dialogue).map((answer) => ({ entry, ...answer }));
      return entry;
    });
    for (const value of Object.keys(pageData.mistakes)) {
      byId("mistake").append(html("option", { value }));
    }
  }

  /** List what suits the search and the filter, and note each dialogue's matching turns. */
  filter({ search, mistake, sort }) {
    const pattern = patternOf(search);
    this.query = { pattern, mistake };
    this.isByTurn = measureOf(sort) === "answer";
    const suiting = this.entries.filter((entry) => matchTurns(entry, pattern, mistake));
    const itemsOf = (entry) => (this.isByTurn ? entry.answers : [entry.item]);
    const items = suiting.flatMap((entry) => {
      const matches = new Set(entry.matches);
      return itemsOf(entry).filter(({ turn }) => !turn || !matches.size || matches.has(turn));
    });
    this.listed = items.sort(byMeasure(sort)).slice(0, MAX_LISTED);
    this.matches = new Matches(
      this.isByTurn ? items : items.flatMap(matchingPlaces),
      !this.isByTurn,
    );
    for (const item of this.listed) item.link ??= this.linkTo(item);
    fill(
      byId("list"),
      this.listed.map((item) => html("li", item.link)),
    );
    this.showCounts(items.length, this.entries.flatMap(itemsOf).length);
  }

  showCounts(count, total) {
    const all = counted(total, this.isByTurn ? "answer" : this.view.noun);
    const limit = count > MAX_LISTED && `; the first ${MAX_LISTED.toLocaleString("en")} are listed`;
    fill(byId("count"), `${count.toLocaleString("en")} of ${all}`, limit);
    byId("search").ariaInvalid = Boolean(this.query.pattern) && !count;
    for (const option of [...byId("mistake").options].slice(1)) {
      const found = pageData.dialogues.map(({ mistakes }) => mistakes[option.value]);
      const faulty = (this.isByTurn ? found.flat() : found).filter(Boolean);
      fill(option, `${pageData.mistakes[option.value]} (${faulty.length})`);
    }
  }

  linkTo({ entry: { dialogue }, turn, summary, lines }) {
    const href = addressOf({ dialogue: dialogue.id, turn });
    const name = [this.entries.length > 1 && dialogue.id, turn && `turn ${turn}`];
    return html(
      "a",
      { href, "data-dialogue": dialogue.id, "data-turn": turn },
      html("b", name.filter(Boolean).join(", ")),
      html("span.note", summary ?? this.view.summary(dialogue)),
      (lines ?? [["", dialogue.preview]]).map(([label, text]) =>
        html("span.preview", label && html("span.speaker", label, " "), shortened(text, 120)),
      ),
    );
  }

  find(id) {
    return this.entries.find((entry) => entry.dialogue.id === id);
  }

  /** Give the listed item `step` places from `here`, or the first if that is not listed. */
  neighbour(here, step) {
    const at = this.listed.findIndex((item) => isAt(item, here));
    return this.listed[at < 0 ? 0 : at + step];
  }

  /** Mark the open item, which is the list's one tab stop, and tell which match it is. */
  mark(here) {
    const open = this.listed.find((item) => isAt(item, here));
    for (const item of this.listed) {
      item.link.ariaCurrent = item === open ? "true" : null;
      item.link.tabIndex = item === (open ?? this.listed[0]) ? 0 : -1;
    }
    fill(byId("matches"), this.query.pattern && this.matches.describe(here));
    if (!open) return;
    reveal(open.link, byId("list"));
    if (byId("list").contains(document.activeElement)) open.link.focus({ preventScroll: true });
  }
}

/** Set an entry's `matches` to the turns with the pattern and the mistake. Tell whether it suits. */
function matchTurns(entry, pattern, mistake) {
  const turns = mistake
    ? (entry.dialogue.mistakes[mistake] ?? [])
    : entry.texts.map((_, index) => index + 1);
  const found = pattern ? turns.filter((turn) => hasMatch(entry.texts[turn - 1], pattern)) : [];
  const suits =
    found.length > 0 || (turns.length > 0 && (!pattern || hasMatch(entry.head, pattern)));
  entry.matches = suits && mistake && !found.length ? turns : found;
  return suits;
}

const matchingPlaces = ({ entry }) =>
  entry.matches.length ? entry.matches.map((turn) => ({ entry, turn })) : [{ entry }];

const measureOf = (sort) => sort.replace("-", "");

/** Give a comparison for a sort such as "score" or "-turns". Those without the measure are last. */
function byMeasure(sort) {
  const [sign, name] = [sort.startsWith("-") ? -1 : 1, measureOf(sort)];
  const value = ({ measures }) => sign * (measures[name] ?? sign * Number.MAX_VALUE);
  return (first, second) => Math.sign(value(first) - value(second));
}
