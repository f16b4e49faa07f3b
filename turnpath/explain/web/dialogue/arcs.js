/** The graph at a turn as a row of turns, with edges above it and paths below. */

import { html, svg } from "../shell/dom.js";
import { counted } from "../shell/text.js";
import { edgeLabel } from "./labels.js";

export const MAX_NODES = 12;
const STRONGEST_EDGES = 6;
const NODE_WIDTH = 32;
const RADIUS = 13;
const EDGE_ROOM = 136;
const PATH_ROOM = 46;
/** The least height between two of the turn's edges, in which the lower one's label stands. */
const LEVEL = 18;
/** The room for an arc's corner beside a label. */
const CORNER = 8;

/** Give the `turns` and this turn's `edges` to draw: all if they fit, or else the most telling. */
export function chooseDrawn(state, width) {
  const turns = turnsToDraw(state, width);
  const edges = state.edges.filter((edge) => turns.includes(edge.target));
  const isWhole = turns.length === state.lastSeen + 1 && turns.length <= MAX_NODES;
  return { turns, isWhole, edges: isWhole ? edges : edges.slice(0, STRONGEST_EDGES) };
}

function turnsToDraw({ turn, lastSeen, edges, ranked, paths }, width) {
  const fitting = Math.floor(width / NODE_WIDTH);
  const room = Math.min(fitting, MAX_NODES);
  if (lastSeen < room) return [...Array.from({ length: lastSeen }, (_, index) => index + 1), turn];
  const linked = edges.slice(0, STRONGEST_EDGES).map((edge) => edge.target);
  const steps = Object.values(paths).flat();
  const needed = new Set([turn, ...linked.slice(0, 1), ...steps.sort((a, b) => b - a)]);
  const wanted = new Set([...needed, ...linked.slice(0, 2), ...ranked, ...linked]);
  // A gap takes room too.
  const spaced = Math.min(Math.floor(width / (1.45 * NODE_WIDTH)), room);
  const count = Math.max(spaced, Math.min(needed.size, fitting));
  return [...wanted].slice(0, count).sort((a, b) => a - b);
}

/** The drawing's origin is at its left, level with the turns. */
export function drawArcs(graph, state, { turns, isWhole, edges: drawn }, width) {
  const { turn, edges, ranked, paths } = state;
  const step = Math.min(width / turns.length, 96);
  const xOf = (number) => width / 2 + step * (turns.indexOf(number) - (turns.length - 1) / 2);
  const earlier = isWhole
    ? turns.slice(0, -1).flatMap((source) => earlierEdges(graph, source))
    : [];
  const floor = Math.max(...earlier.map((edge) => edge.height), 0);
  const top = RADIUS + Math.max(EDGE_ROOM, floor + LEVEL * drawn.length) + LEVEL;
  const height = top + RADIUS + PATH_ROOM + 6;
  const own = ownEdges(graph, drawn, xOf, floor);
  const steps = Object.entries(paths).flatMap(([kind, path]) => stepsOf(kind, path));
  const shown = steps.filter(({ ends }) => ends.every((end) => turns.includes(end)));
  const notes = [
    !isWhole && `${drawn.length} of this turn's ${counted(edges.length, "edge")}`,
    shown.length < steps.length && `${shown.length} of ${counted(steps.length, "path step")}`,
  ];
  return [
    svg(
      "svg.arcs",
      { width, height, viewBox: `0 ${-top} ${width} ${height}`, role: "img" },
      svg("title", `The graph at turn ${turn}`),
      earlier.map((edge) => arc("earlier", edge.ends, ellipse(edge.ends.map(xOf), edge.height))),
      own.map((edge) => edge.line),
      own.map((edge) => edge.label),
      shown.map(({ kind, ends }) => pathArc(kind, ends, xOf)),
      turns.slice(1).map((later, at) => gap(later - turns[at] - 1, xOf(later) - step / 2)),
      turns.map((number) => node(number, turn, ranked, xOf(number))),
    ),
    !isWhole && html("p.note", `Drawn: ${notes.filter(Boolean).join(", and ")}.`),
  ];
}

function arc(className, ends, d, style) {
  const attributes = { class: className, "data-edge": ends, style };
  return svg("g", attributes, svg("path.target", { d }), svg("path", { d }));
}

/** Give half an ellipse between two turns' places, above them if `height` is positive. */
function ellipse([from, to], height) {
  const [y, sweep] = height > 0 ? [-RADIUS, 0] : [RADIUS, 1];
  return `M ${from} ${y} A ${(from - to) / 2} ${Math.abs(height)} 0 0 ${sweep} ${to} ${y}`;
}

/** Give an arch with a flat top. Its corners take only the top `rounded` pixels of its height. */
function arch([from, to], height, rounded) {
  const [rx, y] = [Math.min((from - to) / 2, 1.5 * rounded), -RADIUS - height];
  const corner = `A ${rx} ${rounded} 0 0 0`;
  const top = `${corner} ${from - rx} ${y} H ${to + rx} ${corner} ${to} ${y + rounded}`;
  return `M ${from} ${-RADIUS} V ${y + rounded} ${top} V ${-RADIUS}`;
}

const earlierEdges = (graph, source) =>
  graph.targets(source).map((to) => ({ ends: [source, to], height: 11 * (source - to) ** 0.55 }));

/**
 * The edges share one end, so they nest, a level each, above the earlier edges' `floor`. A label
 * stands on its own edge and within the next one, where no line runs.
 */
function ownEdges(graph, edges, xOf, floor) {
  const strongest = Math.max(...edges.map((edge) => edge.strength)) || 1;
  const nested = edges.toSorted((a, b) => b.target - a.target);
  return nested.map(({ source, target, strength, pairs }, index) => {
    const [from, to, outer] = [xOf(source), xOf(target), nested[index + 1]];
    const widest = from - xOf(nested.at(-1).target);
    const level = Math.max(Math.min(EDGE_ROOM - floor, 14 + widest / 2.6) / edges.length, LEVEL);
    const height = floor + level * (index + 1);
    const [left, right] = outer ? [xOf(outer.target) + CORNER, from - CORNER] : [0, from + RADIUS];
    const { text, width } = edgeLabel(graph, pairs, right - left);
    const x = Math.min(Math.max((from + to) / 2, left + width / 2), right - width / 2);
    const [ends, style] = [[source, target], `--share: ${strength / strongest}`];
    return {
      line: arc("asked", ends, arch([from, to], height, level - CORNER), style),
      label: svg("text.label", { x, y: -RADIUS - height - 5, "data-edge": ends }, text),
    };
  });
}

const stepsOf = (kind, path) => path.slice(1).map((to, at) => ({ kind, ends: [path[at], to] }));

function pathArc(kind, ends, xOf) {
  const [from, to] = ends.map(xOf);
  const deepest = PATH_ROOM * (kind === "true" ? 0.65 : 1);
  return arc(kind, ends, ellipse([from, to], -deepest * Math.min(0.45 + (from - to) / 500, 1)));
}

const gap = (skipped, x) => skipped > 0 && svg("text.gap", { x }, "⋯");

function node(number, chosen, ranked, x) {
  const rank = ranked.indexOf(number) + 1;
  const attributes = {
    class: number === chosen && "chosen",
    transform: `translate(${x})`,
    "data-turn": number,
  };
  return svg(
    "g.node",
    attributes,
    svg("circle", { r: RADIUS }),
    svg("text", { class: number > 99 && "small" }, number),
    rank > 0 &&
      svg(
        "g.ranked",
        { transform: "translate(-11 -12)" },
        svg("rect", { x: -6, y: -6, width: 12, height: 12, rx: 3 }),
        svg("text", rank),
      ),
  );
}
