/** The reader's place, kept in the address: #dialogue=ID&turn=4&search=cup&mistake=&sort=. */

const PLACE_KEYS = ["dialogue", "turn", "search", "mistake", "sort"];

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(PLACE_KEYS.map((key) => [key, given.get(key) ?? ""]));
}

export function addressOf(place) {
  const entries = PLACE_KEYS.filter((key) => place[key]).map((key) => [key, place[key]]);
  return `#${new URLSearchParams(entries)}`;
}

/** Write the place. With `isJump`, the browser's Back button returns to the one before. */
export function writeAddress(place, isJump) {
  const address = addressOf(place);
  if (address !== location.hash) history[isJump ? "pushState" : "replaceState"](null, "", address);
}
