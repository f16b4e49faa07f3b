/** A candidate's heat maps, one for each layer, in a pane whose labels stay in view. */

import { fill, html } from "../shell/dom.js";

const CELL = 15;
const FULL = 127;
const STRONGEST = 5;
// Blue and orange differ for every common kind of colour blindness.
const [NEGATIVE, ZERO, POSITIVE] = [
  [179, 88, 6],
  [250, 250, 250],
  [8, 58, 135],
];

function colourOf(cell) {
  const [end, share] = [cell < 0 ? NEGATIVE : POSITIVE, Math.abs(cell) / FULL];
  return ZERO.map((start, channel) => Math.round(start + (end[channel] - start) * share));
}

/** Cells are on a square-root scale, on which FULL stands for `limit`. */
const cellValue = (cell, limit) => Math.sign(cell) * (cell / FULL) ** 2 * limit;

const layerName = (layer) => (layer ? `layer ${layer}` : "embeddings");

export function colourKey(limit) {
  const stops = [-FULL, 0, FULL].map((cell) => `rgb(${colourOf(cell)})`);
  const tick = (share) => html("span", cellValue(share * FULL, limit).toFixed(2));
  const ramp = html("div.ramp", { style: `background: linear-gradient(to right, ${stops})` });
  return html(
    "div.colour-key",
    "Dot product, in all layers",
    ramp,
    html("div.ticks", [-1, -0.5, 0, 0.5, 1].map(tick)),
  );
}

export class HeatMap {
  constructor({ maps, read, messages }, candidate) {
    this.maps = maps;
    this.words = candidate.words;
    this.title = candidate.title;
    this.cells = Int8Array.from(atob(candidate.cells), (byte) => byte.charCodeAt(0));
    this.columns = maps.turnWords.flatMap((words, at) =>
      words.map((word) => ({ word, turn: read[at] })),
    );
    this.blocks = maps.turnWords
      .map((words, at) => ({ words, turn: read[at], speaker: messages[read[at] - 1].speaker }))
      .filter((block) => block.words.length);
    this.readout = html("p.readout.note");
  }

  draw() {
    if (!this.cells.length) return html("p.note", "There are no words to compare.");
    const layers = Array.from({ length: this.maps.layers }, (_, layer) => this.layerRow(layer));
    const corner = html("th.corner", html("div", "context →"), html("div", "candidate ↓"));
    const pane = html(
      "div.heat",
      {
        tabindex: 0,
        role: "group",
        "aria-label": `${this.title}: heat maps`,
        style: `--cell: ${CELL}px`,
      },
      html(
        "table",
        html("thead", html("tr", corner, this.blocks.map(turnHead))),
        html("tbody", layers),
      ),
    );
    pane.addEventListener("pointerleave", () => this.showStrongest());
    this.showStrongest();
    return [this.readout, pane];
  }

  layerRow(layer) {
    const words = html("div.words", this.words.map(axisLabel));
    const head = html("th", { scope: "row" }, html("div.layer", layerName(layer)), words);
    const blocks = this.blocks.map((block) => html("td", this.canvas(layer, block)));
    return html("tr", head, blocks);
  }

  /** Give one layer's cells for one turn, a pixel each, scaled up. */
  canvas(layer, { words, turn }) {
    const [width, height] = [words.length, this.words.length];
    const first = this.columns.findIndex((column) => column.turn === turn);
    const indexOf = (row, column) => (layer * height + row) * this.columns.length + first + column;
    const style = `width: ${width * CELL}px; height: ${height * CELL}px`;
    const canvas = html("canvas", { width, height, style });
    const image = new ImageData(width, height);
    for (let pixel = 0; pixel < width * height; pixel++) {
      const cell = this.cells[indexOf(Math.floor(pixel / width), pixel % width)];
      image.data.set([...colourOf(cell), 255], 4 * pixel);
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    const point = ({ offsetX, offsetY }) => {
      const at = (offset, size) => Math.min(Math.max(Math.floor(offset / CELL), 0), size - 1);
      fill(this.readout, this.describe(indexOf(at(offsetY, height), at(offsetX, width))));
    };
    for (const type of ["pointermove", "click"]) canvas.addEventListener(type, point);
    return canvas;
  }

  /** Give the layer, the candidate's word and the context's word and turn of a cell. */
  place(index) {
    const row = Math.floor(index / this.columns.length);
    const layer = Math.floor(row / this.words.length);
    const own = this.words[row % this.words.length];
    return { layer, own, ...this.columns[index % this.columns.length] };
  }

  describe(index) {
    const { layer, own, word, turn } = this.place(index);
    const value = cellValue(this.cells[index], this.maps.limit).toFixed(2);
    return [html("b", `${own} × ${word}`), ` in turn ${turn}, ${layerName(layer)}: ${value}`];
  }

  showStrongest() {
    this.strongest ??= this.strongestPairs();
    fill(this.readout, "Strongest: ", this.strongest.join(", "));
  }

  strongestPairs() {
    const pairs = new Set();
    for (const index of [...this.cells.keys()].sort((a, b) => this.cells[b] - this.cells[a])) {
      const { own, word } = this.place(index);
      // An encoder's markers match each other in any two texts.
      if (this.maps.markers.includes(own) || this.maps.markers.includes(word)) continue;
      if (pairs.add(`${own} × ${word}`).size === STRONGEST) break;
    }
    return [...pairs];
  }
}

const axisLabel = (word) => html("span", { title: word }, word);

function turnHead({ words, turn, speaker }) {
  const title = html("div.turn-name", html("div", html("b", turn), " ", speaker));
  return html("th", { scope: "col" }, title, html("div.words", words.map(axisLabel)));
}
