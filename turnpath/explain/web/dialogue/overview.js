/** A strip of all of a long dialogue's turns, with a bar for each edge of the chosen one. */

import { svg } from "../shell/dom.js";

const BAR_WIDTH = 3;
const BAR_ROOM = 30;

export function drawOverview({ turn, lastSeen, edges, ranked }, length, width) {
  const count = Math.min(length, Math.floor(width / BAR_WIDTH));
  const step = width / count;
  const binOf = (number) => Math.floor(((number - 1) * count) / length);
  const xOf = (number) => (binOf(number) + 0.5) * step;
  // Edges come strongest first, so each bin keeps its strongest.
  const strongest = new Map(edges.toReversed().map((edge) => [binOf(edge.target), edge]));
  const bin = (_, index) => {
    const edge = strongest.get(index);
    const share = edge && Math.sqrt(edges[0].strength ? edge.strength / edges[0].strength : 1);
    const height = edge && Math.max(share * BAR_ROOM, 2);
    const [x, barWidth] = [index * step, Math.min(step - 1, 8)];
    const attributes = {
      "data-turn": edge?.target ?? Math.ceil((index * length) / count) + 1,
      "data-edge": edge && [turn, edge.target],
    };
    const bar = { x: x + (step - barWidth) / 2, y: BAR_ROOM - height, width: barWidth, height };
    return svg(
      "g",
      attributes,
      svg("rect.target", { x, width: step, height: BAR_ROOM + 8 }),
      edge && svg("rect.bar", bar),
    );
  };
  const mark = (earlier) =>
    svg("rect.relevant", { x: xOf(earlier) - 2.5, y: BAR_ROOM + 3, width: 5, height: 5 });
  return svg(
    "svg.overview",
    { width, height: BAR_ROOM + 22, role: "img" },
    svg("title", "All turns, with a bar for each edge of the chosen one"),
    svg("rect.past", { width: xOf(lastSeen + 1), height: BAR_ROOM }),
    svg("path.axis", { d: `M 0 ${BAR_ROOM + 0.5} H ${width}` }),
    Array.from({ length: count }, bin),
    ranked.map(mark),
    svg("rect.chosen", { x: xOf(turn) - 1, width: 2, height: BAR_ROOM + 8 }),
    svg("text", { y: BAR_ROOM + 20 }, "turn 1"),
    svg("text", { x: width, y: BAR_ROOM + 20, "text-anchor": "end" }, length.toLocaleString("en")),
  );
}
