/** The graph at a turn as a row of turns, with edges above it and paths below. */

import { html, svg } from "../shell/dom.js";
import { counted, shortened } from "../shell/text.js";

export const MAX_NODES = 12;
const STRONGEST_EDGES = 6;
const NODE_WIDTH = 32;
const RADIUS = 13;
const EDGE_ROOM = 136;
const PATH_ROOM = 46;
const BASELINE = EDGE_ROOM + 16 + RADIUS;

/** Give the `turns` and this turn's `edges` to draw: all if they fit, or else the most telling. */
export function chooseDrawn(state, width) {
  const turns = turnsToDraw(state, width);
  const edges = state.edges.filter((edge) => turns.includes(edge.target));
  const isWhole = turns.length === state.lastSeen + 1;
  return { turns, isWhole, edges: isWhole ? edges : edges.slice(0, STRONGEST_EDGES) };
}

function turnsToDraw({ turn, lastSeen, edges, ranked, paths }, width) {
  const room = Math.min(Math.floor(width / NODE_WIDTH), MAX_NODES);
  if (lastSeen < room) return [...Array.from({ length: lastSeen }, (_, index) => index + 1), turn];
  const needed = new Set([turn, ...Object.values(paths).flat()]);
  const wanted = new Set([
    ...needed,
    ...edges.slice(0, 2).map((edge) => edge.target),
    ...ranked,
    ...edges.slice(2, STRONGEST_EDGES).map((edge) => edge.target),
  ]);
  // A gap takes room too.
  const count = Math.max(Math.min(Math.floor(width / (1.45 * NODE_WIDTH)), room), needed.size);
  return [...wanted].slice(0, count).sort((a, b) => a - b);
}

export function drawArcs(graph, state, { turns, isWhole, edges: drawn }, room) {
  const { turn, edges, ranked, paths } = state;
  const width = Math.max(room, turns.length * NODE_WIDTH);
  const step = Math.min(width / turns.length, 96);
  const xOf = (number) => width / 2 + step * (turns.indexOf(number) - (turns.length - 1) / 2);
  const own = ownEdges(graph, drawn, xOf);
  return [
    svg(
      "svg.arcs",
      { width, height: BASELINE + RADIUS + PATH_ROOM + 6, role: "img" },
      svg("title", `The graph at turn ${turn}`),
      isWhole && turns.slice(0, -1).map((source) => earlierEdges(graph, source, xOf)),
      own.map((edge) => edge.line),
      own.map((edge) => edge.label),
      Object.entries(paths).map(([kind, path]) => pathArcs(kind, path, xOf)),
      turns.slice(1).map((later, at) => gap(later - turns[at] - 1, xOf(later) - step / 2)),
      turns.map((number) => node(number, turn, ranked, xOf(number))),
    ),
    !isWhole &&
      html("p.note", `Drawn: ${drawn.length} of this turn's ${counted(edges.length, "edge")}.`),
  ];
}

/** Give an arc from the turn at `from` to the one at `to`, above them if `height` is positive. */
function arc(className, [source, target], xOf, height, style) {
  const [from, to] = [xOf(source), xOf(target)];
  const [y, sweep] = height > 0 ? [BASELINE - RADIUS, 0] : [BASELINE + RADIUS, 1];
  const d = `M ${from} ${y} A ${(from - to) / 2} ${Math.abs(height)} 0 0 ${sweep} ${to} ${y}`;
  const attributes = { class: className, "data-edge": [source, target], style };
  return svg("g", attributes, svg("path.target", { d }), svg("path", { d }));
}

function earlierEdges(graph, source, xOf) {
  const height = (target) => 14 * (source - target) ** 0.62;
  return graph.targets(source).map((to) => arc("earlier", [source, to], xOf, height(to)));
}

/** The arcs share one end, so each can be a step higher than the last, with room for a label. */
function ownEdges(graph, edges, xOf) {
  const strongest = Math.max(...edges.map((edge) => edge.strength)) || 1;
  const nearestFirst = edges.toSorted((a, b) => b.target - a.target);
  return nearestFirst.map(({ source, target, strength, pairs }, index) => {
    const [span, share] = [xOf(source) - xOf(target), strength / strongest];
    const height = Math.min(14 + ((EDGE_ROOM - 14) * (index + 1)) / edges.length, 14 + span / 2.6);
    const style = `--share: ${share}`;
    const words = labelOf(graph, pairs, Math.round(Math.min(13 + span / 20, 30)));
    const place = { x: xOf(target) + span / 2, y: BASELINE - RADIUS - height - 5 };
    return {
      line: arc("asked", [source, target], xOf, height, style),
      label: svg("text.label", { ...place, "data-edge": [source, target] }, words),
    };
  });
}

/** Give an edge's words in about `length` characters: both turns', or some of the later one's. */
function labelOf(graph, pairs, length) {
  const [whole, phrases] = [graph.phrases(pairs).join(", "), graph.laterTexts(pairs)];
  if (whole.length <= length) return whole;
  const fits = (_, index) => !index || phrases.slice(0, index + 1).join(", ").length <= length;
  const shown = phrases.filter(fits);
  const rest = phrases.length - shown.length;
  return shortened(shown.join(", "), length) + (rest ? ` +${rest}` : "");
}

function pathArcs(kind, path, xOf) {
  const deepest = PATH_ROOM * (kind === "true" ? 0.65 : 1);
  return path.slice(1).map((earlier, index) => {
    const span = xOf(path[index]) - xOf(earlier);
    return arc(kind, [path[index], earlier], xOf, -deepest * Math.min(0.45 + span / 500, 1));
  });
}

const gap = (skipped, x) => skipped > 0 && svg("text.gap", { x, y: BASELINE }, "⋯");

function node(number, chosen, ranked, x) {
  const rank = ranked.indexOf(number) + 1;
  const attributes = {
    class: number === chosen && "chosen",
    transform: `translate(${x} ${BASELINE})`,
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
