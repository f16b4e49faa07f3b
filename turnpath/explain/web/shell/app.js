/** Moving between dialogues and turns, by clicks, keys and the address. */

import { readAddress, writeAddress } from "./address.js";
import { byId, fill } from "./dom.js";
import { DialogueList } from "./list.js";
import { counted, shortened } from "./text.js";

const CONTROLS = ["search", "mistake", "sort"];
const TURN_STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const LIST_STEPS = { ArrowUp: -1, ArrowDown: 1 };
const DIALOGUE_STEPS = { "[": -1, "]": 1 };

const quoted = (text) => `“${shortened(text, 60)}”`;

/** On a phone, the header and the list stand above the dialogue, and push its graph out of view. */
const scrollToMain = () => document.querySelector("main").scrollIntoView();

export class App {
  /**
   * `view` draws one kind of page, with `open(dialogue)` and `show(turn, matchingTurns, query)`.
   * For the list, it has a `noun`, and gives a dialogue's `summary`, its `texts`, one for each turn,
   * and any `answers` of a model. Unless it `hasTurns`, a dialogue is all one turn.
   */
  constructor(view) {
    this.view = view;
    this.list = new DialogueList(view);
    this.followAddress();
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("click", (event) => this.onClick(event));
    addEventListener("keydown", (event) => this.onKey(event));
    // Browsers limit how often an address may change, so a held key writes it on release.
    addEventListener("keyup", () => writeAddress(this.place));
    for (const id of CONTROLS) byId(id).addEventListener("input", () => this.onControl(id));
    byId("go")?.addEventListener("change", ({ target }) => this.onTurnTyped(target));
  }

  get place() {
    const controls = Object.fromEntries(CONTROLS.map((id) => [id, byId(id).value]));
    const { entry, turn } = this.here;
    return { ...controls, dialogue: entry.dialogue.id, turn: this.view.hasTurns && turn };
  }

  followAddress() {
    const [place, faults] = [readAddress(), []];
    for (const id of CONTROLS) {
      byId(id).value = place[id];
      if (byId(id).selectedIndex < 0) {
        if (place[id]) faults.push(`This page has no ${id} ${quoted(place[id])}.`);
        byId(id).selectedIndex = 0;
      }
      place[id] = byId(id).value;
    }
    this.list.filter(place);
    const named = this.list.find(place.dialogue);
    const entry = named ?? this.list.listed[0]?.entry ?? this.list.entries[0];
    const fault =
      place.dialogue && !named
        ? this.dialogueFault(place.dialogue, entry)
        : this.turnFault(entry, place.turn);
    this.show({ entry, turn: fault || !place.turn ? undefined : Number(place.turn) });
    if (this.list.isByTurn && !place.turn) byId("list").scrollTop = 0;
    if (place.dialogue || place.turn) scrollToMain();
    fill(byId("notice"), [fault, ...faults].filter(Boolean).join(" "));
  }

  dialogueFault(id, { dialogue }) {
    const instead = `It shows ${quoted(dialogue.id)} instead.`;
    return `This page has no ${this.view.noun} ${quoted(id)}. ${instead}`;
  }

  /** Say what is wrong with a turn's number, as it was typed, or give null. */
  turnFault({ dialogue, texts }, typed) {
    const exists = /^\d+$/.test(typed) && Number(typed) >= 1 && Number(typed) <= texts.length;
    if (exists || !typed || !this.view.hasTurns) return null;
    const count = counted(texts.length, "turn");
    return `${quoted(dialogue.id)} has no turn ${quoted(typed)}. It has ${count}.`;
  }

  /** Show a dialogue at a turn, by default the first that matches, or else its opening turn. */
  show({ entry, turn = entry.matches[0] ?? entry.dialogue.turn ?? 1 }) {
    if (entry !== this.here?.entry) this.view.open(entry.dialogue);
    this.here = { entry, turn: Math.min(Math.max(turn, 1), entry.texts.length) };
    this.isTyping = false;
    fill(byId("notice"));
    this.list.mark(this.here);
    this.view.show(this.here.turn, entry.matches, this.list.query);
  }

  /** Go to a match of a new search or filter. Clearing one, or sorting, keeps the place. */
  onControl(id) {
    // All the letters of one search make one step in the history.
    const isJump = id !== "search" || !this.isTyping;
    const seeks = id !== "sort" && byId(id).value.trim();
    this.list.filter(this.place);
    this.show((seeks && this.list.matches.nearest(this.here)) || this.here);
    if (id === "sort") byId("list").scrollTop = 0;
    this.isTyping = id === "search";
    writeAddress(this.place, isJump);
  }

  onTurnTyped(input) {
    const [{ entry }, typed] = [this.here, input.value.trim()];
    const fault = this.turnFault(entry, typed);
    input.value = "";
    if (fault || !typed) return fill(byId("notice"), fault);
    input.blur();
    this.show({ entry, turn: Number(typed) });
    writeAddress(this.place, true);
  }

  onClick(event) {
    const target = event.target.closest("[data-dialogue], [data-turn]");
    const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!target || opensTab || event.target.closest(".fold")) return;
    const { dialogue, turn } = target.dataset;
    // Dragging over a turn's text selects it.
    if (turn && !getSelection().isCollapsed && target.contains(getSelection().anchorNode)) return;
    event.preventDefault();
    this.show({ entry: this.list.find(dialogue) ?? this.here.entry, turn: turn && Number(turn) });
    if (dialogue) scrollToMain();
    writeAddress(this.place, true);
  }

  onKey(event) {
    // Alt is needed to type a bracket on many keyboards, but with an arrow it means Back.
    const isBrowsers = event.altKey ? event.key in TURN_STEPS : event.ctrlKey || event.metaKey;
    if (isBrowsers || event.isComposing) return;
    const action = this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
    if (!event.repeat) writeAddress(this.place);
  }

  actionFor({ key, target, shiftKey }) {
    const { here, list } = this;
    const goTo = (place) => () => this.show(place ?? here);
    if (target === byId("search") && key === "Enter")
      return goTo(list.matches.next(here, shiftKey ? -1 : 1));
    if (target.matches("input, select") || document.querySelector(":popover-open")) return null;
    if (key === "/") return () => byId("search").select();
    const listStep = DIALOGUE_STEPS[key] ?? (byId("list").contains(target) && LIST_STEPS[key]);
    if (listStep) return goTo(list.neighbour(here, listStep));
    if (!this.view.hasTurns) return null;
    if (key === "g") return () => byId("go").select();
    const turn = { Home: 1, End: Infinity }[key] ?? here.turn + TURN_STEPS[key];
    return !Number.isNaN(turn) && goTo({ ...here, turn });
  }
}
