import { html } from "./dom.js";
import { empty } from "./widgets.js";

/**
 * @template Row
 * @param {Row[]} rows
 * @param {object} options
 * @param {(Column<Row> | false)[]} options.columns
 * @param {(row: Row) => unknown} options.key What tells a row from the others.
 * @param {string} options.none What to say if there are no rows.
 * @param {{field: string, reverse: boolean, choose(column: Column<Row>): void}} [options.order]
 */
export function table(rows, { columns, key, none, order }) {
  if (rows.length === 0) return empty(none);
  const shown = columns.filter((column) => column !== false);
  /** @param {Column<Row>} column */
  const style = (column) => [column.numeric && "numeric", column.minor && "minor", !column.title && "actions"].filter(Boolean).join(" ");
  /** @param {Column<Row>} column */
  const header = (column) =>
    html("th", { scope: "col", class: style(column), "aria-sort": order && column.sort === order.field && (order.reverse ? "descending" : "ascending") },
      order && column.sort ? html("button", { type: "button", onclick: () => order.choose(column) }, column.title) : column.title);
  return html("div", { class: "scroller" },
    html("table", {},
      html("thead", {}, html("tr", {}, shown.map(header))),
      html("tbody", {}, rows.map((row) =>
        html("tr", { "data-key": JSON.stringify(key(row)) }, shown.map((column) => html("td", { class: style(column), "data-title": column.title }, column.cell(row))))))));
}
