// A live table with a filter, an order and pages, all of which are kept in the address.

import { html } from "../parts/dom.js";
import { count } from "../parts/format.js";
import { Refusal } from "../parts/http.js";
import { live, refresh } from "../parts/live.js";
import { table } from "../parts/table.js";
import { card, muted } from "../parts/widgets.js";
import { get } from "./api.js";
import { verbatim } from "./fields.js";
import { here, remember } from "./links.js";
import { session } from "./session.js";

const pageSize = 50;

/**
 * @template Row
 * @param {object} options
 * @param {string | (() => Promise<Row[]>)} options.source A path of the API, which pages, or a function that has all the rows.
 * @param {string} options.noun in the plural
 * @param {(row: Row) => string[]} options.key What tells a row from the others. The filter looks in it, for a function's rows.
 * @param {string} [options.filterLabel] For a filter that is not by name.
 * @param {(Column<Row> | false)[]} options.columns
 * @param {Content} [options.actions]
 */
export function listing({ source, noun, key, columns, actions, filterLabel = `Filter ${noun}` }) {
  const { query } = here();
  const state = { filter: query.filter ?? "", page: Math.max(1, Number.parseInt(query.page ?? "") || 1), sort: query.sort ?? "", reverse: query.reverse === "true" };

  /** @param {Partial<typeof state>} changes */
  function change(changes) {
    Object.assign(state, { page: 1 }, changes);
    remember({ filter: state.filter || undefined, page: state.page > 1 ? state.page : undefined, sort: state.sort || undefined, reverse: state.reverse || undefined });
    refresh();
  }

  /** @returns {Promise<API.Page<Row>>} */
  async function load() {
    const { filter, page, sort, reverse } = state;
    if (typeof source !== "string") {
      return pageOf((await source()).filter((row) => key(row).some((text) => text.toLowerCase().includes(filter.toLowerCase()))), page);
    }
    try {
      /** @type {API.Page<Row>} */
      const answer = await get(source, { page, page_size: pageSize, name: filter || undefined, sort: sort || undefined, sort_reverse: reverse || undefined });
      if (page === 1 || answer.items.length > 0) return answer;
    } catch (error) {
      if (page === 1 || !(error instanceof Refusal) || error.status !== 400) throw error;
    }
    state.page = 1; // The list has shrunk past this page.
    return load();
  }

  /** @param {Column<Row>} column */
  const choose = ({ sort = "", numeric = false }) => change({ sort, reverse: sort === state.sort ? !state.reverse : numeric });

  let typing = 0;
  const filter = html("input", { ...verbatim, type: "search", value: state.filter, placeholder: filterLabel, "aria-label": filterLabel });
  filter.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => filter.isConnected && change({ filter: filter.value }), 200);
  };
  return [
    html("div", { class: "row spread" }, filter, actions),
    live(async () => {
      const { items, page, page_count: pages, filtered_count: total } = await load();
      const none = state.filter ? `No ${noun} match the filter.` : `No ${noun}.`;
      /** @param {string} label @param {number} to */
      const turn = (label, to) =>
        to < 1 || to > pages
          ? html("button", { type: "button", "aria-disabled": "true" }, label)
          : html("button", { type: "button", onclick: () => change({ page: to }) }, label);
      return [
        card("", table(items, { columns, key, none, order: { field: state.sort, reverse: state.reverse, choose } })),
        pages > 1 && html("div", { class: "row spread" },
          muted(`${count((page - 1) * pageSize + 1)}–${count((page - 1) * pageSize + items.length)} of ${count(total)}`),
          html("div", { class: "row" }, turn("Previous", page - 1), turn("Next", page + 1))),
      ];
    }),
  ];
}

/** @template Row @param {Row[]} rows @param {number} wanted @returns {API.Page<Row>} */
function pageOf(rows, wanted) {
  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.max(1, Math.min(wanted, pages));
  return { items: rows.slice((page - 1) * pageSize, page * pageSize), page, page_count: pages, filtered_count: rows.length };
}

/**
 * A column for the vhost, if rows can be of more than one.
 * @template Row
 * @param {(row: Row) => string} cell
 * @returns {Column<Row> | false}
 */
export const vhostColumn = (cell, { minor = false } = {}) => !session.vhost && session.vhosts.length > 1 && { title: "Vhost", cell, minor };

/** @param {API.Named} row */
export const byName = ({ vhost, name }) => [name, vhost];
