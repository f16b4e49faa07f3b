/** The page of ranked examples: a context, its best candidates, and two candidates' heat maps. */

import { App } from "../shell/app.js";
import { byId, fill, html, reveal } from "../shell/dom.js";
import { folded, showMatches } from "../shell/messages.js";
import { searchable } from "../shell/search.js";
import { counted } from "../shell/text.js";
import { colourKey, HeatMap } from "./heat_map.js";

class RankingView {
  noun = "example";

  texts({ messages, candidates }) {
    return [
      searchable([...messages, ...candidates].flatMap(({ speaker, text }) => [speaker, text])),
    ];
  }

  summary({ measures: { turns, rank, margin }, options }) {
    if (rank > options) return "right answer not offered";
    const first = rank ? `right one at rank ${rank}` : counted(turns, "turn");
    return margin === null ? first : `${first}, margin ${margin.toFixed(2)}`;
  }

  open(example) {
    const { messages, read, candidates, options, maps } = example;
    const message = (said, index) =>
      html(
        "li.turn",
        { class: !read.includes(index + 1) && "unread" },
        html("span.number", index + 1),
        html(
          "div.utterance",
          said.speaker && html("span.speaker.name", said.speaker),
          asRead(said),
        ),
      );
    const context = html("ol.context", { tabindex: 0 }, messages.map(message));
    const unread = [
      read.length < messages.length && counted(messages.length - read.length, "turn"),
      cutCount(
        read.map((turn) => messages[turn - 1]),
        "message",
      ),
    ];
    fill(
      byId("title"),
      "Example ",
      html("span.name", example.id),
      " ",
      html("span.note", this.summary(example)),
    );
    fill(
      byId("example"),
      html(
        "div.columns",
        html("div", heading("Context", unreadNote(unread)), context),
        html(
          "div",
          heading("Best candidates", [
            `of ${options}`,
            unreadNote([cutCount(candidates, "candidate")]),
          ]),
          html("ol.candidates", candidates.map(candidateRow)),
        ),
      ),
      maps.candidates.map((map) => heatMaps(example, map)),
    );
    context.scrollTop = context.scrollHeight;
    byId("example").scrollTop = 0;
  }

  /** Bring into view what was asked for: a match of the search, or the words that were not read. */
  show(_turn, _matches, { pattern, mistake }) {
    showMatches(document.querySelector("main"), pattern);
    const first = (selector) => byId("example").querySelector(selector);
    const match =
      first("mark") ?? (mistake === "cut_words" ? first(".turn:not(.unread) .unread") : null);
    if (match?.closest(".context")) reveal(match, match.closest(".context"));
    if (match) reveal(match, byId("example"));
  }
}

/** Give a message or a candidate, with the end that the model doesn't read in grey. */
function asRead({ text, unread }) {
  const cut = text.length - unread.length;
  return folded(text, (from, to) => [
    text.slice(from, Math.min(to, cut)),
    to > cut && html("span.unread", text.slice(Math.max(from, cut), to)),
  ]);
}

function cutCount(texts, noun) {
  const count = texts.filter(({ unread }) => unread).length;
  return count > 0 && `the end of ${counted(count, noun)}`;
}

const unreadNote = (parts) =>
  parts.some(Boolean) && ` (not read, in grey: ${parts.filter(Boolean).join(" and ")})`;

const heading = (title, note) => html("h3", title, " ", html("span.note", note));

const sign = (right) =>
  right !== null && html("span", { class: right ? "right" : "wrong" }, right ? "✓ " : "✗ ");

function candidateRow(candidate) {
  const { id, rank, score, right, text } = candidate;
  return html(
    "li.turn",
    { title: `Candidate ${id}` },
    html("span.number", rank),
    sign(right),
    text === null ? html("div.said.note", "No candidate is right") : asRead(candidate),
    html("span.note", { title: "Score" }, score.toFixed(2)),
  );
}

function heatMaps(example, map) {
  const candidate = example.candidates.find((one) => one.rank === map.rank);
  const { id, rank, score, right } = candidate;
  const place = `${id}, rank ${rank} of ${example.options}, score ${score.toFixed(2)}`;
  return html(
    "figure.maps",
    html(
      "figcaption",
      html("div", heading([sign(right), map.title], place), asRead(candidate)),
      colourKey(example.maps.limit),
    ),
    new HeatMap(example, map).draw(),
  );
}

new App(new RankingView());
