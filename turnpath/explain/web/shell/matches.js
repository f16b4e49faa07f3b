/** The places that a search or a filter found, and stepping through them. */

import { counted } from "./text.js";

/** A place is `{entry, turn}`. Without a turn, it stands for the whole dialogue. */
export const isAt = (place, { entry, turn }) =>
  place.entry === entry && (place.turn ?? turn) === turn;

export class Matches {
  /** With `isGrouped`, each dialogue's places stand together, in the order of their turns. */
  constructor(places, isGrouped) {
    Object.assign(this, { places, isGrouped });
  }

  /** Give the match to show for a new search: this place, one of its dialogue, or the first. */
  nearest(here) {
    if (this.places.some((place) => isAt(place, here))) return here;
    const own = this.groupOf(here);
    return own.find(({ turn }) => turn > here.turn) ?? own[0] ?? this.places[0];
  }

  /** Give the next match, or with a `step` of -1 the one before. The last leads to the first. */
  next(here, step) {
    const at = this.position(here);
    return this.places.at((step > 0 ? Math.floor(at) + 1 : Math.ceil(at) - 1) % this.places.length);
  }

  /** Give their count, and which of them `here` is, if it is one. */
  describe(here) {
    const [number, count] = [
      this.position(here) + 1,
      counted(this.places.length, "match", "matches"),
    ];
    return Number.isInteger(number) ? `${number.toLocaleString("en")} of ${count}` : count;
  }

  /** Give the index of `here`, which ends in a half if it lies between two matches. */
  position(here) {
    const at = this.places.findIndex((place) => isAt(place, here));
    if (at >= 0) return at;
    const own = this.groupOf(here);
    const before = own.filter(({ turn }) => turn < here.turn).length;
    return Math.max(this.places.indexOf(own[0]), 0) + before - 0.5;
  }

  groupOf(here) {
    return this.isGrouped ? this.places.filter(({ entry }) => entry === here.entry) : [];
  }
}
