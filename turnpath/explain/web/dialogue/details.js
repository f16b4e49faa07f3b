/** The chosen turn in words: its paths and answers, its relevant turns and its edges. */

import { html } from "../shell/dom.js";
import { folded } from "../shell/messages.js";
import { shortened } from "../shell/text.js";
import { pairedSubnodes } from "./edges.js";
import { rankBadge } from "./transcript.js";
import { answerVerdicts, pathVerdict } from "./verdicts.js";
import { excerpt, plainText } from "./words.js";

const OPEN_EDGES = 5;
const MAX_EDGES = 100;
const RULES = { count: "By the paper's count", weighted: "By weight" };

const arrows = (path) => path.join(" → ");
const note = (...content) => html("span.note", " ", content);
const turnButton = (turn) => html("button.link", { "data-turn": turn }, `Turn ${turn}`);

export function describeTurn(graph, state) {
  const { edges, relevant } = state;
  const found = relevant.map((earlier, index) => relevantTurn(graph, edges, earlier, index + 1));
  const lines = edges.slice(0, MAX_EDGES).map((edge) => edgeLine(graph, edge));
  const unlisted = edges.length - lines.length;
  return [
    html("dl.paths", pathRows(graph, state), state.prediction && answerRows(graph, state)),
    found.length > 0 && html("h3", "Most relevant earlier turns"),
    firstFew("relevant", found, state.ranked.length),
    html("h3", "Edges", note(edges.length ? "strongest first" : "none from this question")),
    firstFew("edges", lines, OPEN_EDGES, unlisted),
  ];
}

/** List the first items, and fold the rest. */
function firstFew(className, items, count, unlisted = 0) {
  const list = (some) => html("ol", { class: className }, some);
  const rest = items.slice(count);
  const summary = html("summary", `${rest.length + unlisted} more`);
  const ending = unlisted > 0 && note(`The weakest ${unlisted} are not listed.`);
  return [
    list(items.slice(0, count)),
    rest.length > 0 && html("details", summary, list(rest), ending),
  ];
}

const row = (term, attributes, ...content) => [html("dt", attributes, term), html("dd", content)];

function pathRows(graph, { truth, otherTruth, coverage, prediction, mistakes }) {
  const steps = (path) => html("b", { "data-path": path, tabindex: 0 }, arrows(path));
  const covers = (path) => {
    const words = graph.laterTexts(graph.covered(path)).join(", ");
    return `covers ${shortened(words, 160) || "nothing"}`;
  };
  const whatItCovers = ({ paths: [path], covered }, rule) => {
    if (covered) return covers(path);
    if (rule === "count") return "nothing in the reply can be covered";
    return path.length > 1 ? "chosen by its words and its relevance" : "no earlier turn is needed";
  };
  const truePath = (found, rule) => [
    steps(found.paths[0]),
    note(
      whatItCovers(found, rule),
      found.ties > 1 && `; tied with ${arrows(found.paths[1])}`,
      found.ties > 2 && ` and ${found.ties - 2} more`,
      !found.exact && "; the best found before the search's budget ran out",
    ),
  ];
  const none = note("none, as no reply is given");
  const other = coverage === "count" ? "weighted" : "count";
  const predictedPath = () => [
    steps(prediction.path),
    truth?.covered > 0 && note(covers(prediction.path)),
    truth && [" ", pathVerdict(mistakes) ?? html("span.right", "✓")],
  ];
  return [
    row("True path", { class: "true" }, truth ? truePath(truth, coverage) : none),
    otherTruth && row(RULES[other], {}, truePath(otherTruth, other)),
    prediction?.path && row("Predicted path", { class: "predicted" }, predictedPath()),
  ];
}

function answerRows(graph, { turn, truth, prediction, mistakes }) {
  const reply = graph.turns[turn - 1].answer ?? (truth && graph.turns[turn]?.question);
  const verdicts = html("p.verdicts", answerVerdicts(prediction, mistakes));
  return [
    row("Model's answer", {}, folded(prediction.answer), verdicts),
    reply && row("Given reply", {}, folded(plainText(reply))),
  ];
}

function relevantTurn(graph, edges, { turn, score, reasons }, rank) {
  const edge = edges.find(({ target }) => target === turn);
  const linked = new Set(pairedSubnodes(edge?.pairs.slice(0, 1) ?? []));
  const reason = (text) => {
    const [signal] = text.split(":", 1);
    const why = text.slice(signal.length + 1).replaceAll('" ~ "', '" ≈ "');
    return html("li", html("b", signal), why);
  };
  return html(
    "li",
    { "data-edge": edge && [edge.source, turn] },
    html("div", rankBadge(rank), turnButton(turn), note(`score ${score.toFixed(2)}`)),
    excerpt(graph.turns[turn - 1], graph.subnodes, (piece) => linked.has(piece.subnode)),
    html("ul.reasons", reasons.map(reason)),
  );
}

function edgeLine(graph, { source, target, similarity, strength, pairs }) {
  const title = `Strength. The highest similarity is ${similarity.toFixed(2)}`;
  return html(
    "li",
    { "data-edge": [source, target] },
    turnButton(target),
    html("span.said", shortened(graph.phrases(pairs).join(", "), 200)),
    html("span.note", { title }, strength.toFixed(2)),
  );
}
