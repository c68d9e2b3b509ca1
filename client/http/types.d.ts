// The shapes that the page's modules share: the daemon's answers, as in hwmond-protocol(7), and dygraphs.

type Labels = Record<string, string>;

interface Hello {
  host: string;
  tier: string;
  started: number;
  step: number;
  sensitive_step: number;
  tasks: string;
}

interface About {
  unit: string;
  help: string;
  labels: string[];
  source: string;
  kind: string;
  series: number;
  ended_series?: number;
}

interface Cap {
  what: string;
  message: string;
}

interface SourceState {
  state: string;
  detail: string | null;
  remedy: string | null;
  left_out?: Cap[];
}

interface Status {
  sources: Record<string, SourceState>;
  daemon?: { left_out?: Cap[] };
}

interface PciDevice {
  id: string;
  name?: string;
  class?: string;
  driver?: string;
  node?: number;
}

interface Stack {
  socket: string;
  stack: string;
  root_bus?: string;
  devices?: string[];
  ports?: { port: string; devices: string[] }[];
}

interface Topology {
  sockets: { id: number; cpus: number[]; model?: string }[];
  cpus: { id: number; socket: number; core: number; node?: number; type?: string }[];
  channels: { socket: string; channel: string }[];
  links: { socket: string; link: string; kind?: string; peer_socket?: string }[];
  stacks: Stack[];
  pcie: PciDevice[];
  gpus: {
    id: string;
    name?: string;
    driver?: string;
    partitioning?: string;
    instances?: { id: string | number; profile?: string }[];
  }[];
  npus: { id: string; name?: string; driver?: string }[];
  fabric: { id: string; device: string; port: string | number; kind?: string; rate?: string; pci?: string }[];
  /** The names that a total leaves out, by the reason. */
  interfaces?: Record<string, string[]>;
}

/** A row of analysis/resources.c. */
interface Resource {
  metric: string;
  fold: 'max' | 'mean';
  limit: number;
  /** An estimate of its load allows no conclusion. */
  needs_capacity: boolean;
  /** Then what the user can do about it. */
  if_guessed?: string;
  measure: string;
  advice: string;
}

interface Machine {
  hello: Hello;
  metrics: Record<string, About>;
  topology: Topology;
  resources: Record<string, Resource>;
}

interface Playback {
  start: number;
  end: number;
  step: number;
  simulated: boolean;
  /** It is the daemon's history, not a recording. */
  from_daemon: boolean;
  at?: number;
}

/** Its other members, which are strings, are labels. */
interface Entry {
  value: number | null;
  reason?: string;
  time?: number;
  interval?: number;
  coverage?: number;
  estimate?: boolean;
}

interface Sample {
  time: number;
  interval: number;
  metrics: Record<string, Entry[]>;
}

interface PastEntry {
  values: (number | null)[];
  min?: (number | null)[];
  max?: (number | null)[];
  coverage?: (number | null)[];
  gaps?: { from: number; until: number; reason: string }[];
  start?: number;
  step?: number;
  estimate?: boolean;
}

interface Stretch {
  from: number;
  until: number;
  step: number;
}

interface Past {
  start: number;
  step: number;
  count: number;
  coarser?: Stretch[];
  finer?: Stretch[];
  left_out?: Cap[];
  metrics: Record<string, PastEntry[]>;
}

/** A row of tasks, workloads, waits or incidents. */
type Row = Record<string, any>;

/** The rows are under the method's name. */
interface Rows {
  time: number;
  interval: number;
  count: number;
  coverage?: number;
  others: Row | null;
  left_out?: Cap[];
  [method: string]: any;
}

interface Party {
  workload: string | null;
  pid?: number | null;
  name?: string | null;
  likeliest?: boolean;
  lost_seconds?: number | null;
}

interface Finding {
  cause: string;
  since: number;
  until: number;
  summary: string;
  culprit: Party | null;
  victims: Party[];
  /** The other members are labels. */
  evidence: { metric: string; value: number }[] | null;
  remedy: string | null;
}

/** As from `hwmonctl why --json`. */
interface Explanation {
  since: number;
  until: number;
  measured: boolean;
  findings: Finding[];
  not_measured: string[];
  notes: string[];
}

/** A finding or an incident, on the timeline. */
interface Mark extends TimeRange {
  key: string;
  kind: 'finding' | 'incident';
  label: string;
  text: string;
}

/** One step of a series, in milliseconds. In a gap the numbers are NaN. */
interface Point {
  from: number;
  until: number;
  value: number;
  min: number;
  max: number;
  reason: string;
  /** An estimate, or measured for only part of the step. */
  rough: boolean;
}

interface Series {
  metric: string;
  labels: Labels;
  points: Point[];
}

interface Line {
  name: string;
  /** A custom chart of this line alone. */
  chart: string;
  points: Point[];
}

/** What one chart shows. */
interface ChartSpec {
  title: string;
  /** Each with the word that names its lines, where there are several. All have the same unit. */
  metrics: Record<string, string>;
  /** The values to keep, by label. */
  where?: Record<string, string[]>;
  /** Keeps these labels, and combines the series over the others: see folds.js. */
  by?: string[];
  heat?: boolean;
  /** The metric that says how high the lines can go. */
  limit?: string;
  /** What is wrong with a custom chart as it was written. */
  mistake?: string;
}

/** Milliseconds since 1970. */
interface TimeRange {
  from: number;
  until: number;
}

/** The one step that all figures on the page are of, and the time in it that the cursor is on. */
interface Moment extends TimeRange {
  time: number;
  /** It is the daemon's newest second, of which the tables have every row. */
  latest: boolean;
}

declare class Dygraph {
  static PLUGINS: unknown[];
  static Plugins: Record<string, unknown>;
  constructor(element: HTMLElement, data: unknown[], options: object);
  updateOptions(options: object): void;
  resize(): void;
  destroy(): void;
}
