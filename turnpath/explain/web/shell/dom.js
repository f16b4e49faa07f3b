/** Building elements. Strings always become text nodes, so users' text stays text. */

export const byId = (id) => document.getElementById(id);

/** Give an HTML element. `tag` may have classes, as in "p.note". */
export const html = (tag, ...content) => build("http://www.w3.org/1999/xhtml", tag, content);

export const svg = (tag, ...content) => build("http://www.w3.org/2000/svg", tag, content);

/** The first of `content` may be an object of attributes. Whatever is false or null is skipped. */
function build(namespace, tag, content) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElementNS(namespace, name);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (isPresent(value)) element.setAttribute(key, value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, content);
}

/** Replace an element's children with nodes and strings, which may be in nested arrays. */
export function fill(element, ...content) {
  element.replaceChildren();
  for (const child of content.flat(Infinity).filter(isPresent)) element.append(child);
  return element;
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;

/** Scroll `pane`, and nothing around it, just far enough to show `element`. */
export function reveal(element, pane) {
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
  const margin = Math.max(0, Math.min(48, (outer.height - inner.height) / 2));
  const [above, below] = [inner.top - outer.top - margin, inner.bottom - outer.bottom + margin];
  if (above < 0 || below > 0) pane.scrollTop += Math.min(above, Math.max(below, 0));
}
