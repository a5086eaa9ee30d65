// A table that sorts and filters all its rows, but makes elements only for those shown.

const ROWS_ADDED = 200;

/**
 * A column has a `title` and a `value` for each row, and may have: `format`, which makes it a
 * column of numbers; `wide`, to take the spare width; `path`, to lose its start and not its end where
 * it does not fit; `wraps`, for sentences; `bad`, to mark some rows.
 */
class Table {
  constructor(section, rows, columns, { shown, sortBy = null, empty }) {
    Object.assign(this, { rows, columns, shown, empty, sortBy, descending: true });
    this.filter = element("input", {
      type: "search",
      placeholder: "Filter",
      ariaLabel: `Filter: ${section.querySelector("h2").textContent}`,
      oninput: () => this.draw(),
    });
    this.count = element("span", { className: "note count" });
    this.headers = columns.map((column) => this.header(column));
    this.body = element("tbody");
    this.more = element("button", { className: "more", onclick: () => this.extend() }, "Show more");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    const table = element("table", {}, head, this.body);
    section.querySelector(".heading").append(this.count, this.filter);
    section.append(element("div", { className: "scroller" }, table), this.more);
    this.draw();
  }

  header(column) {
    const sort = () => {
      this.descending = this.sortBy === column.title ? !this.descending : Boolean(column.format);
      this.sortBy = column.title;
      this.draw();
    };
    const button = element("button", { onclick: sort }, column.title);
    return element("th", { className: column.format ? "number" : "" }, button);
  }

  extend() {
    this.shown += ROWS_ADDED;
    this.draw();
  }

  chosenRows() {
    const wanted = this.filter.value.toLowerCase();
    const words = this.columns.filter((column) => !column.format);
    const matches = (row) => words.some(({ value }) => value(row).toLowerCase().includes(wanted));
    const rows = this.rows.filter(matches);
    const value = this.columns.find((column) => column.title === this.sortBy)?.value;
    const sign = this.descending ? -1 : 1;
    const order = (a, b) => sign * ((value(a) > value(b)) - (value(a) < value(b)));
    return value ? rows.sort(order) : rows;
  }

  cell(column, row) {
    const text = (column.format ?? String)(column.value(row));
    // A path's cell runs from right to left, which must not reorder the path's own characters.
    const content = column.path ? element("bdi", { dir: "ltr" }, text) : text;
    const cell = element("td", column.wide ? { title: text } : {}, content);
    cell.classList.toggle("number", Boolean(column.format));
    cell.classList.toggle("wide", Boolean(column.wide));
    cell.classList.toggle("path", Boolean(column.path));
    cell.classList.toggle("wraps", Boolean(column.wraps));
    cell.classList.toggle("bad", Boolean(column.bad?.(row)));
    return cell;
  }

  draw() {
    const rows = this.chosenRows();
    const visible = rows.slice(0, this.shown);
    const line = (row) => element("tr", {}, ...this.columns.map((it) => this.cell(it, row)));
    this.body.replaceChildren(...visible.map(line));
    this.count.textContent = this.rows.length ? `${visible.length} of ${rows.length}` : this.empty;
    this.more.hidden = visible.length === rows.length;
    const direction = this.descending ? "descending" : "ascending";
    this.headers.forEach((header, index) => {
      header.ariaSort = this.columns[index].title === this.sortBy ? direction : null;
    });
  }
}
