import { logLink } from "./data.js";
import { badge, count, grid, html, link, muted, secondsSince, span, sum } from "./parts.js";

const PAGE = 100;
const HEADERS = ["Table", "Target", "Mode", "State", "#Rows", "#Rows/s", "Mark", "#Mark age", "Verified"];
const opened = new Set(), limits = new Map(); // they outlast a refresh

/** Each table of a group, with all that the plan, its tasks and the report say about it. */
export function tablesOf(group, history, checks) {
  const tables = new Map(group.plan.tables.map((table) => [table.target, { ...table, tasks: [], done: 0, expected: 0 }]));
  const planned = [...tables.values()];
  for (const result of group.report?.tables ?? []) {
    tables.set(result.target, { tasks: [], ...tables.get(result.target), ...result, result });
  }
  const slices = group.slices.map((task, n) => {
    const { label, parts } = group.plan.tasks[task.map_index] ?? { label: "", parts: [] };
    const rows = parts.map(([place, numbers]) => {
      const table = tables.get(planned[place].target);
      const known = table.slice_rows?.length === table.estimates.length ? table.slice_rows : table.estimates;
      const guess = sum(numbers.map((number) => known[number])), copied = group.progress[n]?.[table.table];
      const ended = task.state === "success", rows = ended ? (copied ?? guess) : Math.max(copied ?? 0, guess);
      table.tasks.push(task);
      table.done += ended ? rows : (copied ?? 0);
      table.expected += rows;
      return rows;
    });
    return { label, task, rows: sum(rows) };
  });
  for (const table of tables.values()) {
    const compared = checks.filter((task) => task.end_date && task.rendered_map_index?.split(/: |, /).includes(table.table));
    const landed = history.findLast(({ totals }) => totals?.verified.includes(table.target))?.task;
    table.check = compared.find((task) => task.state === "failed") ?? compared[0] ?? landed;
    table.differs = compared.includes(table.check) && table.check.state === "failed";
  }
  return { tables: [...tables.values()], slices };
}

function progressOf(table, { publisher }) {
  if (table.result) {
    const tone = table.error ? "failed" : "success";
    return [badge(tone, table.error ? "failed" : table.published.replace("in place", "replaced")), table.rows, table.seconds && table.rows / table.seconds];
  }
  const starts = table.tasks.filter((task) => task.start_date).map((task) => secondsSince(task.start_date));
  const expected = Math.max(table.expected, 1), speed = table.done / Math.max(...starts, 1);
  if (table.tasks.some((task) => task.state === "failed")) return [badge("failed", "failed"), table.done];
  if (!starts.length) return [badge("waiting", "waiting")];
  if (table.tasks.every((task) => task.state === "success")) {
    const stopped = publisher?.state === "failed";
    return [badge(stopped ? "failed" : "running", stopped ? "not published" : "copied"), table.done];
  }
  const left = speed ? `${span((expected - table.done) / speed)} left` : "copying";
  return [[badge("running", left), html("progress", { value: table.done, max: expected })], table.done, speed];
}

function ageOf(table, { publisher }) {
  // A time with no zone is taken as UTC. Any other mark is as old as its run.
  const moment = /^\d{4}-\d\d-\d\d/.test(table.mark) ? `${table.mark.slice(0, 19).replace(" ", "T")}Z` : NaN;
  const seconds = secondsSince(moment) >= 0 ? secondsSince(moment) : secondsSince(publisher.end_date ?? Date.now());
  return span(seconds);
}

function cellsOf(table, group, toggle) {
  const [state, rows, speed] = progressOf(table, group), marked = table.mark != null;
  const checked = table.check && `${table.differs ? "differed " : ""}${span(secondsSince(table.check.end_date))} ago`;
  return [
    html("button", { class: "plain", onclick: toggle, "aria-expanded": opened.has(table.id) }, table.table),
    table.target,
    table.mode,
    [state, table.error && html("p", { class: "failed" }, table.error)],
    [rows != null && count(rows), table.rejected > 0 && html("p", { class: "retried" }, `${count(table.rejected)} set aside`)],
    speed > 0 && count(speed),
    marked && table.mark,
    marked && ageOf(table, group),
    checked ? link(logLink(table.check), checked) : muted("no"),
  ];
}

function detailsOf(table) {
  const changes = Object.entries(table.changes ?? {}).filter(([, n]) => n).map(([what, n]) => `${count(n)} ${what}`);
  const mended = Object.entries(table.changed ?? {}).map(([what, n]) => `changed by a lossy rule, ${what}: ${count(n)}`);
  const notes = [table.window, changes.join(", "), ...mended, ...table.notes].filter(Boolean);
  const parts = [
    notes.length > 0 && html("ul", {}, notes.map((note) => html("li", {}, note))),
    table.columns && grid(["Column", "Type", "In the target", "Type"], table.columns),
  ];
  return html("tr", { class: "details" }, html("td", { colspan: HEADERS.length }, parts));
}

/** Failed tables first. Only so many are drawn until more are asked for. */
export function tablesGrid(tables, group, wanted, redraw) {
  const id = `${group.planner.dag_id} ${group.name}`, limit = limits.get(id) ?? PAGE;
  const matching = tables.filter((table) => `${table.table} ${table.target}`.toLowerCase().includes(wanted));
  const shown = matching.sort((a, b) => !!b.error - !!a.error).slice(0, limit);
  const rows = shown.map((table) => {
    table.id = `${id} ${table.target}`;
    return cellsOf(table, group, () => redraw(opened.delete(table.id) || opened.add(table.id)));
  });
  const drawn = grid(HEADERS, rows);
  drawn.className = "tables";
  [...drawn.tBodies[0].rows].forEach((row, n) => opened.has(shown[n].id) && row.after(detailsOf(shown[n])));
  const more = html("button", { onclick: () => redraw(limits.set(id, Infinity)) }, `Show all ${count(matching.length)}`);
  return [drawn, matching.length > limit && more];
}
