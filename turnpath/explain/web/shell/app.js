/** Moving between dialogues and turns, by clicks, keys and the address. */

import { readAddress, writeAddress } from "./address.js";
import { byId } from "./dom.js";
import { DialogueList } from "./list.js";

const CONTROLS = ["search", "mistake", "sort"];
const TURN_STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const LIST_STEPS = { ArrowUp: -1, ArrowDown: 1 };
const DIALOGUE_STEPS = { "[": -1, "]": 1 };

export class App {
  /**
   * `view` draws one kind of page. It has `texts` and `summary` for the list, `open(dialogue)`,
   * and, if a turn can be chosen, `showTurn(turn, matchingTurns)`.
   */
  constructor(view) {
    this.view = view;
    this.list = new DialogueList(JSON.parse(byId("data").textContent), view);
    this.followAddress();
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("click", (event) => this.onClick(event));
    addEventListener("keydown", (event) => this.onKey(event));
    // Browsers limit how often an address may change, so a held key writes it on release.
    addEventListener("keyup", () => writeAddress(this.place));
    for (const id of CONTROLS) byId(id).addEventListener("input", () => this.onControl());
  }

  get place() {
    const controls = Object.fromEntries(CONTROLS.map((id) => [id, byId(id).value]));
    return { ...controls, dialogue: this.entry.dialogue.id, turn: this.turn };
  }

  followAddress() {
    const place = readAddress();
    for (const id of CONTROLS) {
      byId(id).value = place[id];
      if (byId(id).selectedIndex < 0) byId(id).value = "";
      place[id] = byId(id).value;
    }
    this.list.filter(place);
    const entry = this.list.find(place.dialogue) ?? this.list.listed[0] ?? this.list.entries[0];
    this.show(entry, Number.parseInt(place.turn, 10) || undefined);
  }

  /** Show a dialogue at a turn, by default the first that matches, or else its opening turn. */
  show(entry, turn = entry.matches[0] ?? entry.dialogue.turn) {
    if (entry !== this.entry) this.view.open(entry.dialogue);
    this.entry = entry;
    this.list.mark(entry);
    if (!this.view.showTurn) return;
    this.turn = Math.min(Math.max(turn, 1), entry.texts.length);
    this.view.showTurn(this.turn, entry.matches);
  }

  onControl() {
    this.list.filter(this.place);
    const entry = this.list.listed[0] ?? this.entry;
    const stays = entry === this.entry && !entry.matches.length;
    this.show(entry, stays ? this.turn : undefined);
    writeAddress(this.place);
  }

  onClick(event) {
    const target = event.target.closest("[data-dialogue], [data-turn]");
    const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!target || opensTab || event.target.closest(".fold")) return;
    const { dialogue, turn } = target.dataset;
    // Dragging over a turn's text selects it.
    if (turn && !getSelection().isCollapsed && target.contains(getSelection().anchorNode)) return;
    event.preventDefault();
    if (turn) this.show(this.entry, Number(turn));
    else this.show(this.list.find(dialogue));
    writeAddress(this.place, true);
  }

  onKey(event) {
    // Alt is needed to type a bracket on many keyboards, but with an arrow it means Back.
    const isBrowsers = event.altKey ? event.key in TURN_STEPS : event.ctrlKey || event.metaKey;
    if (isBrowsers) return;
    const action = this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
    if (!event.repeat) writeAddress(this.place);
  }

  actionFor({ key, target }) {
    if (target === byId("search")) return key === "Enter" && (() => this.showNextMatch());
    if (target.matches("select") || document.querySelector(":popover-open")) return null;
    if (key === "/") return () => byId("search").select();
    const listStep = DIALOGUE_STEPS[key] ?? (byId("list").contains(target) && LIST_STEPS[key]);
    if (listStep) return () => this.show(this.list.neighbour(this.entry, listStep) ?? this.entry);
    const turn = { Home: 1, End: Infinity }[key] ?? this.turn + TURN_STEPS[key];
    return this.view.showTurn && !Number.isNaN(turn) && (() => this.show(this.entry, turn));
  }

  showNextMatch() {
    const later = this.entry.matches.find((turn) => turn > this.turn);
    const entry = later ? this.entry : (this.list.neighbour(this.entry, 1) ?? this.list.listed[0]);
    if (entry) this.show(entry, later);
  }
}
