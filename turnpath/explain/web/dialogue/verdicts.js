/** What is said of a model's path and answer: a score, and each mistake by its name. */

import { pageData } from "../shell/data.js";
import { html } from "../shell/dom.js";
import { counted } from "../shell/text.js";

const PATH_MISTAKES = { short_path: "covers too little", long_path: "is too long" };

const verdict = (text) => html("span.wrong", `✗ ${text}`);

export const scoreText = (score) => `${pageData.metric} ${score.toFixed(2)}`;

/** Give the set of the kinds of mistake at a turn. */
export const mistakesAt = ({ mistakes }, turn) =>
  new Set(Object.keys(mistakes).filter((kind) => mistakes[kind].includes(turn)));

export function pathVerdict(mistakes) {
  const kind = Object.keys(PATH_MISTAKES).find((one) => mistakes.has(one));
  return kind && verdict(`path ${PATH_MISTAKES[kind]}`);
}

/** A low score may be a paraphrase, and a cut is not the model's doing, so neither gets a cross. */
export function answerVerdicts({ score, cut, reachedLimit }, mistakes) {
  const unread = Object.entries(cut ?? {}).map(([what, count]) => counted(count, what));
  return [
    score !== undefined &&
      html("span", { class: mistakes.has("low_score") && "wrong" }, scoreText(score)),
    mistakes.has("yes_no") && verdict("yes and no are swapped"),
    cut && html("span", `input cut: ${unread.join(", ")}`),
    reachedLimit && html("span", "stopped at its length limit"),
  ];
}
