/** The page of ranked examples: a context, its best candidates, and two candidates' heat maps. */

import { App } from "../shell/app.js";
import { byId, fill, html } from "../shell/dom.js";
import { counted, folded } from "../shell/text.js";
import { colourKey, HeatMap } from "./heat_map.js";

class RankingView {
  /** Candidates are searched with the last turn, which they answer. */
  texts({ messages, candidates }) {
    const texts = messages.map(({ speaker, text }) => `${speaker ?? ""} ${text}`);
    return texts.with(-1, [texts.at(-1), ...candidates.map(({ text }) => text)].join(" "));
  }

  summary({ measures: { turns, rank }, options }) {
    if (rank === null) return counted(turns, "turn");
    return rank > options ? "right answer not offered" : `right one at rank ${rank}`;
  }

  open(example) {
    const { messages, read, candidates, options, maps } = example;
    const message = ({ speaker, text }, index) =>
      html(
        "li.turn",
        { class: !read.includes(index + 1) && "unread" },
        html("span.number", index + 1),
        html("div.utterance", speaker && html("span.speaker", speaker), folded(text)),
      );
    const context = html("ol.context", { tabindex: 0 }, messages.map(message));
    const unread = messages.length - read.length;
    fill(byId("title"), `Example ${example.id} `, html("span.note", this.summary(example)));
    fill(
      byId("example"),
      html(
        "div.columns",
        html(
          "div",
          heading(
            "Context",
            unread > 0 && `the model doesn't read ${counted(unread, "grey turn")}`,
          ),
          context,
        ),
        html(
          "div",
          heading("Best candidates", `of ${options}`),
          html("ol.candidates", candidates.map(candidateRow)),
        ),
      ),
      maps.candidates.map((map) => heatMaps(example, map)),
    );
    context.scrollTop = context.scrollHeight;
    byId("example").scrollTop = 0;
  }
}

const heading = (title, note) => html("h3", title, " ", html("span.note", note));

const sign = (right) =>
  right !== null && html("span", { class: right ? "right" : "wrong" }, right ? "✓ " : "✗ ");

function candidateRow({ id, rank, score, right, text }) {
  return html(
    "li.turn",
    { title: `Candidate ${id}` },
    html("span.number", rank),
    sign(right),
    text === null ? html("div.said.note", "No candidate is right") : folded(text),
    html("span.note", { title: "Score" }, score.toFixed(2)),
  );
}

function heatMaps(example, map) {
  const { id, rank, score, right, text } = example.candidates.find((one) => one.rank === map.rank);
  const place = `${id}, rank ${rank} of ${example.options}, score ${score.toFixed(2)}`;
  return html(
    "figure.maps",
    html(
      "figcaption",
      html("div", heading([sign(right), map.title], place), folded(text)),
      colourKey(example.maps.limit),
    ),
    new HeatMap(example, map).draw(),
  );
}

new App(new RankingView());
