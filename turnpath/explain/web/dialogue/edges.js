/** A dialogue's edges and the sub-nodes behind them, put together for one turn at a time. */

/** Give `{target, similarity}` for each target of a list that is grouped by similarity. */
const ungrouped = (groups) =>
  groups.flatMap(([similarity, targets]) => targets.map((target) => ({ target, similarity })));

const subnodesIn = (pieces) => [
  ...new Set((pieces ?? []).map((piece) => piece.subnode).filter(Number.isInteger)),
];

export const pairedSubnodes = (pairs) => pairs.flatMap(({ source, target }) => [source, target]);

export class DialogueGraph {
  constructor({ turns, subnodes }) {
    Object.assign(this, { turns, subnodes });
  }

  /** Give the edges of a turn's question, strongest first, each with its `pairs` of sub-nodes. */
  questionEdges(turn) {
    const pairs = Map.groupBy(this.links(turn, "question"), (link) => link.turn);
    const edge = (target, similarity, strength) => {
      const own = (pairs.get(target) ?? []).sort((a, b) => b.weight - a.weight);
      return { source: turn, target, similarity, strength, pairs: own };
    };
    return this.turns[turn - 1].questionEdges
      .flatMap(([similarity, strength, to]) => to.map((one) => edge(one, similarity, strength)))
      .sort((a, b) => b.strength - a.strength || b.target - a.target);
  }

  /** Give the earlier turns that a past turn links to, by its question or its answer. */
  targets(turn) {
    const { questionEdges, answerEdges } = this.turns[turn - 1];
    return [...questionEdges.flatMap((group) => group.at(-1)), ...answerEdges];
  }

  /** Give the links of an utterance, each with the weight that it adds to its edge's strength. */
  links(turn, role) {
    return subnodesIn(this.turns[turn - 1]?.[role]).flatMap((source) => {
      const { links, idf } = this.subnodes[source];
      return ungrouped(links).map((link) => ({
        ...link,
        source,
        turn: this.subnodes[link.target].turn,
        weight: idf * link.similarity ** 2,
      }));
    });
  }

  /** Give the links between two turns in the graph at turn `now`, which lacks its own answer. */
  pairs(source, target, now) {
    const roles = source === now ? ["question"] : ["question", "answer"];
    return roles.flatMap((role) => this.links(source, role)).filter(({ turn }) => turn === target);
  }

  /** Give the links from a turn's reply to the earlier turns of a path. */
  covered([turn, ...earlier]) {
    const isPlain = this.turns[turn - 1].answer === null;
    const links = isPlain ? this.links(turn + 1, "question") : this.links(turn, "answer");
    return links.filter((link) => earlier.includes(link.turn));
  }

  /** Give the earlier sub-nodes that one links to, the latest first. */
  linkedTo(subnode) {
    const targets = ungrouped(this.subnodes[subnode].links).map((link) => link.target);
    return targets.sort((a, b) => b - a);
  }

  /** Give the distinct texts of the later sub-nodes of some links. */
  laterTexts(pairs) {
    return [...new Set(pairs.map(({ source }) => this.subnodes[source].text))];
  }

  /** Give the distinct phrases of some links, such as "cup" and "couch ≈ sofa". */
  phrases(pairs) {
    const words = ({ source, target, similarity }) => {
      const [later, earlier] = [this.subnodes[source].text, this.subnodes[target].text];
      const isSame = similarity === 1 || later.toLowerCase() === earlier.toLowerCase();
      return isSame ? later : `${later} ≈ ${earlier}`;
    };
    return [...new Set(pairs.map(words))];
  }
}
