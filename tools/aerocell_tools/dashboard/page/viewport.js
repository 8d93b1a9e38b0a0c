// What part of the world the map shows. It keeps a metre the same length on both axes.

import { byId, write } from "./dom.js";

const MARGIN_PX = 22;
const SCALE_PX_MAX = 120;

export class Viewport {
  #plot;
  #element = byId("map");
  #widthPx = 0;
  #region = null;
  #isFitted = false;

  constructor(plot) {
    this.#plot = plot;
    byId("fit").onclick = () => this.#fit();
    new ResizeObserver(() => this.#resize()).observe(this.#element);
    plot.x_range.change.connect(() => {
      this.#isFitted = false;
      this.#drawScale();
    });
  }

  show(region) {
    const isNew = String(region.bounds) !== String(this.#region?.bounds);
    this.#region = region;
    if (isNew) this.#fit();
  }

  toPixels(x, y) {
    const { x_range, y_range } = this.#plot;
    return [(x - x_range.start) / this.#unitsPerPx, (y_range.end - y) / this.#unitsPerPx];
  }

  get #unitsPerPx() {
    return (this.#plot.x_range.end - this.#plot.x_range.start) / this.#widthPx;
  }

  #fit() {
    if (!this.#region) return;
    const [[west, east], [south, north]] = this.#region.bounds;
    const { clientWidth, clientHeight } = this.#element;
    const keyPx = clientWidth > 600 ? byId("layers").offsetWidth : 0;
    const unitsPerPx = Math.max(
      (east - west) / (clientWidth - keyPx - 2 * MARGIN_PX),
      (north - south) / (clientHeight - 2 * MARGIN_PX),
    );
    this.#centre((west + east - keyPx * unitsPerPx) / 2, (south + north) / 2, unitsPerPx);
    this.#isFitted = true;
  }

  #resize() {
    if (this.#isFitted || !this.#region) return this.#fit();
    const middle = ({ start, end }) => (start + end) / 2;
    this.#centre(middle(this.#plot.x_range), middle(this.#plot.y_range), this.#unitsPerPx);
  }

  #centre(x, y, unitsPerPx) {
    const around = (at, px) => ({ start: at - (px * unitsPerPx) / 2, end: at + (px * unitsPerPx) / 2 });
    this.#widthPx = this.#element.clientWidth;
    this.#plot.x_range.setv(around(x, this.#widthPx));
    this.#plot.y_range.setv(around(y, this.#element.clientHeight));
  }

  #drawScale() {
    if (!this.#region) return;
    const metresPerPx = this.#unitsPerPx * this.#region.metres_per_unit;
    const mostM = SCALE_PX_MAX * metresPerPx;
    const decadeM = 10 ** Math.floor(Math.log10(mostM));
    const lengthM = decadeM * ([5, 2].find((step) => step * decadeM <= mostM) ?? 1);
    write(byId("scale"), lengthM < 1000 ? `${lengthM} m` : `${lengthM / 1000} km`);
    byId("scale").style.width = `${lengthM / metresPerPx}px`;
  }
}
