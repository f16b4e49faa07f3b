/** The page of dialogues: a transcript, beside the graph and the paths of its chosen turn. */

import { App } from "../shell/app.js";
import { byId, fill, html } from "../shell/dom.js";
import { searchable } from "../shell/search.js";
import { counted } from "../shell/text.js";
import { chooseDrawn, drawArcs, MAX_NODES } from "./arcs.js";
import { describeTurn } from "./details.js";
import { DialogueGraph, pairedSubnodes } from "./edges.js";
import { drawOverview } from "./overview.js";
import { markWords, pointAt } from "./pointing.js";
import { MODEL_LABEL, Transcript } from "./transcript.js";
import { mistakesAt, scoreText } from "./verdicts.js";
import { plainText } from "./words.js";

/** How many of the relevant turns are marked, and listed unfolded. */
const RANKED_TURNS = 3;
const MIN_WIDTH = 240;

class DialogueView {
  noun = "dialogue";
  hasTurns = true;

  texts({ turns }) {
    return turns.map(({ speaker, question, answer, prediction }) =>
      searchable([speaker, plainText(question), plainText(answer), prediction?.answer]),
    );
  }

  summary({ measures: { turns, wrong_paths: wrong, score } }) {
    if (score === undefined) return counted(turns, "turn");
    return [wrong !== undefined && `${counted(wrong, "wrong path")}, `, scoreText(score)];
  }

  /** Give what the list shows of each of the model's answers. */
  answers({ turns }) {
    return turns.flatMap(({ question, prediction }, index) => {
      if (!prediction) return [];
      const { answer, score } = prediction;
      const lines = Object.entries({ Q: plainText(question), [MODEL_LABEL]: answer });
      const summary = score === undefined ? "no reply to compare" : scoreText(score);
      return { turn: index + 1, measures: { answer: score }, summary, lines };
    });
  }

  open(dialogue) {
    this.dialogue = dialogue;
    this.graph = new DialogueGraph(dialogue);
    this.transcript = new Transcript(dialogue);
    fill(byId("title"), html("span.name", dialogue.id));
  }

  show(turn, matches, { pattern }) {
    const { turns } = this.dialogue;
    this.turn = turn;
    this.state = stateAt(this.dialogue, this.graph, turn);
    fill(byId("turn"), `Turn ${turn} `, html("span.note", `of ${turns.length}`));
    byId("previous").dataset.turn = turn - 1;
    byId("next").dataset.turn = turn + 1;
    byId("previous").ariaDisabled = turn === 1;
    byId("next").ariaDisabled = turn === turns.length;
    fill(byId("details"), describeTurn(this.graph, this.state));
    this.transcript.light(turn, matches, pattern);
    this.transcript.choose(this.state, matches);
    this.draw();
    pointAt(null, this);
  }

  draw() {
    const { state, graph } = this;
    const [width, length] = [Math.max(byId("graph").clientWidth, MIN_WIDTH), graph.turns.length];
    const drawn = chooseDrawn(state, width);
    fill(byId("overview"), length > MAX_NODES && drawOverview(state, length, width));
    fill(byId("graph"), drawArcs(graph, state, drawn, width));
    markWords("linked", pairedSubnodes(drawn.edges.flatMap((edge) => edge.pairs)));
  }
}

/** Give all that is shown of one turn. */
function stateAt(dialogue, graph, turn) {
  const { truth, otherTruth, prediction, relevant, askedAfter } = dialogue.turns[turn - 1];
  const paths = { true: truth?.paths[0] ?? [], predicted: prediction?.path ?? [] };
  const mistakes = mistakesAt(dialogue, turn);
  const ranked = relevant.slice(0, RANKED_TURNS).map((earlier) => earlier.turn);
  const edges = graph.questionEdges(turn);
  const lastSeen = askedAfter ?? turn - 1;
  const truths = { truth, otherTruth, coverage: dialogue.coverage };
  return { turn, lastSeen, ...truths, prediction, relevant, ranked, paths, mistakes, edges };
}

const dialogueView = new DialogueView();
new App(dialogueView);
addEventListener("resize", () => dialogueView.draw());
addEventListener("keydown", ({ key }) => key === "Escape" && pointAt(null, dialogueView));
// Not pointerover, which also fires when the page moves under a resting pointer.
let pointed = null;
for (const type of ["pointermove", "click", "focusin"]) {
  addEventListener(type, ({ target }) => {
    if (type === "pointermove" && target === pointed) return;
    pointed = target;
    pointAt(target.isConnected ? target : null, dialogueView);
  });
}
