// Fills the map's layers, and lets the operator switch them and pick aircraft.

import { byId, fill, make, write } from "./dom.js";
import { onSelection, selected, toggle } from "./selection.js";
import { Viewport } from "./viewport.js";

const NAMES_SHOWN_MAX = 30; // In a larger fleet they start off, as they would hide the map.
const PICK_PX = 16;
const CLICK_PX = 4;

export class FleetMap {
  #plots;
  #viewport;
  #sources = new Map();
  #hasFleet = false;

  constructor(plots) {
    this.#plots = plots;
    const plot = plots.get_model_by_name("map");
    this.#viewport = new Viewport(plot);
    const switches = byId("layers");
    switches.onchange = () => {
      for (const layer of plot.renderers) {
        layer.visible = switches.elements[layer.tags[0]]?.checked ?? true;
      }
    };
    switches.onchange();
    let pressed = null;
    byId("map").addEventListener("pointerdown", (event) => (pressed = event), true);
    byId("map").addEventListener("pointerup", (event) => this.#pick(pressed, event), true);
    onSelection(() => this.#markSelected());
  }

  move(layers) {
    for (const [name, columns] of Object.entries(layers)) this.#source(name).data = columns;
    this.#markSelected();
  }

  describe({ map, aircraft }) {
    if (!map) return;
    if (!this.#hasFleet && aircraft.length > NAMES_SHOWN_MAX) byId("layers").elements.names.click();
    this.#hasFleet = true;
    this.#viewport.show(map);
    this.move({ ...map.layers, demand: imageOf(map.demand) });
    write(byId("demand-key"), `to ${map.demand.per_km2_max} per km²`);
    write(byId("coverage-key"), `SINR ≥ ${map.sinr_min_db}, ${map.sinr_strong_db} dB`);
    fill(byId("forces-key"), Object.entries(map.force_colours), ([name, colour]) => {
      const swatch = make("i");
      swatch.style.color = colour;
      return make("span", "", swatch, name);
    });
  }

  #source(name) {
    if (!this.#sources.has(name)) this.#sources.set(name, this.#plots.get_model_by_name(name));
    return this.#sources.get(name);
  }

  #markSelected() {
    const { name = [], x, y } = this.#source("aircraft").data;
    const isSelected = (_, row) => selected.has(name[row]);
    this.#source("selected").data = { x: x.filter(isSelected), y: y.filter(isSelected) };
  }

  #pick(pressed, released) {
    if (!pressed || Math.hypot(released.x - pressed.x, released.y - pressed.y) > CLICK_PX) return;
    const { name = [], x, y } = this.#source("aircraft").data;
    const { left, top } = byId("map").getBoundingClientRect();
    const awayPx = name.map((_, row) => {
      const [acrossPx, downPx] = this.#viewport.toPixels(x[row], y[row]);
      return Math.hypot(left + acrossPx - released.x, top + downPx - released.y);
    });
    const leastPx = Math.min(...awayPx);
    if (leastPx <= PICK_PX) toggle(name[awayPx.indexOf(leastPx)]);
  }
}

function imageOf({ levels, shape, corners: [[west, east], [south, north]] }) {
  const bytes = Uint8Array.from(atob(levels), (letter) => letter.charCodeAt(0));
  const image = Bokeh.require("core/util/ndarray").ndarray(bytes, { shape });
  return { image: [image], x: [west], y: [south], dw: [east - west], dh: [north - south] };
}
