// Everything comes from Airflow's REST API, which checks the user's access to each DAG.
const ROOT = new URL("..", location.href).pathname;
const RUNS_SHOWN = 20;
const RUNS_TRIED = 5; // for one that got as far as a plan
const COUNTS_AT_ONCE = 100; // a run of more slices is drawn sooner, and later refreshes fetch the rest
const path = (...parts) => parts.map(encodeURIComponent).join("/");
const settled = new Map(); // XComs of tasks that have ended, by when they did

async function get(route, query = {}) {
  const answer = await fetch(`${ROOT}api/v2/${route}?${new URLSearchParams(query)}`);
  if (answer.status === 404) return null;
  if (!answer.ok) throw new Error(`Airflow answered ${answer.status} ${answer.statusText}`);
  return answer.json();
}

async function all(route, field, query = {}) {
  const page = (offset) => get(route, { ...query, limit: 100, offset });
  const first = await page(0);
  const size = first?.[field].length;
  if (!size) return [];
  const pages = Math.ceil(first.total_entries / size) - 1;
  const rest = await Promise.all(Array.from({ length: pages }, (_, n) => page((n + 1) * size)));
  return [first, ...rest].flatMap((each) => each[field]);
}

const runRoute = (task) => path("dags", task.dag_id, "dagRuns", task.dag_run_id);
const taskRoute = (task) => `${runRoute(task)}/${path("taskInstances", task.task_id)}`;
const nameOf = (task, key) => `${taskRoute(task)} ${task.map_index} ${task.end_date} ${key}`;

function xcom(task, key) {
  if (!task?.start_date) return null;
  const route = `${taskRoute(task)}/xcomEntries/${key}`, name = nameOf(task, key);
  const query = { map_index: task.map_index, deserialize: true, stringify: false };
  const value = settled.get(name) ?? get(route, query).then((found) => found?.value);
  if (task.end_date) settled.set(name, value);
  return value;
}

/** The rows that each slice has copied, by table. A report with no failure has them all already. */
function progressOf(slices, report) {
  const key = "dbmig_progress";
  let left = report?.tables.every((table) => !table.error) ? 0 : COUNTS_AT_ONCE;
  const counted = (task) => task.state === "success" && (settled.has(nameOf(task, key)) || left-- > 0);
  const rowCounts = async (task) => {
    const record = await xcom(task, key);
    return typeof record?.rows === "object" ? record.rows : record; // version 1 is the bare mapping
  };
  return Promise.all(slices.map((task) => (task.state === "running" || counted(task) ? rowCounts(task) : null)));
}

export const runLink = (task) => ROOT + path("dags", task.dag_id, "runs", task.dag_run_id, "plugin", "dbmig");

export function logLink(task) {
  const mapped = task.map_index < 0 ? [] : ["mapped", task.map_index];
  const parts = ["dags", task.dag_id, "runs", task.dag_run_id, "tasks", task.task_id, ...mapped];
  return `${ROOT}${path(...parts)}?try_number=${task.try_number}`;
}

/** The migrations, verifications and feeds of one DAG run. */
export async function runOf(dagId, runId) {
  const route = `${runRoute({ dag_id: dagId, dag_run_id: runId })}/taskInstances`;
  const tasks = await all(route, "task_instances", { order_by: "id" });
  const prefix = (task) => task.task_id.slice(0, task.task_id.lastIndexOf(".") + 1);
  const of = (operator, beside) =>
    tasks
      .filter((task) => task.operator === operator && (!beside || prefix(task) === prefix(beside)))
      .sort((a, b) => a.map_index - b.map_index);
  const groups = of("PlanOperator").map(async (planner) => {
    const [publisher] = of("PublishOperator", planner);
    const slices = of("CopyOperator", planner).filter((task) => task.map_index >= 0);
    const [plan, report] = await Promise.all([xcom(planner, "dbmig_plan"), xcom(publisher, "dbmig_report")]);
    const progress = await progressOf(slices, report);
    return { name: prefix(planner).slice(0, -1), planner, publisher, slices, plan, report, progress };
  });
  return { groups: await Promise.all(groups), checks: of("VerifyOperator"), files: of("LoadFileOperator") };
}

/** The latest run of each DAG that has one of our groups. */
export async function latestRuns() {
  const dags = await all("dags", "dags", { tags: "dbmig" });
  return Promise.all(
    dags.map(async ({ dag_id }) => {
      const found = await get(path("dags", dag_id, "dagRuns"), { order_by: "-run_after", limit: RUNS_TRIED });
      const runs = found?.dag_runs ?? [];
      const latest = runs.find((run) => run.start_date) ?? runs[0];
      return { dag_id, latest, ...(latest && (await runOf(dag_id, latest.dag_run_id))) };
    }),
  );
}

/** A group's recent runs, oldest first, each with its totals. */
export async function historyOf({ publisher }) {
  if (!publisher) return [];
  const route = `${path("dags", publisher.dag_id)}/dagRuns/~/taskInstances`;
  const found = await get(route, { task_id: publisher.task_id, order_by: "-run_after", limit: RUNS_SHOWN });
  const tasks = (found?.task_instances ?? []).filter((task) => task.end_date).reverse();
  return Promise.all(tasks.map(async (task) => ({ task, totals: await xcom(task, "dbmig_totals") })));
}

/** Every try of a task, the current one last. */
export async function triesOf(task) {
  if (task.try_number < 2) return [task];
  const found = await get(`${taskRoute(task)}/${task.map_index}/tries`);
  const earlier = (found?.task_instances ?? []).filter((each) => each.try_number < task.try_number);
  return [...earlier.map((each) => ({ ...task, ...each })), task];
}
