// The shapes that the page's modules share: the daemon's answers, as in hwmond-protocol(7), and dygraphs.

type Labels = Record<string, string>;

interface Hello {
  host: string;
  tier: string;
  started: number;
  step: number;
  tasks: string;
}

interface About {
  unit: string;
  help: string;
  labels: string[];
  source: string;
  kind: string;
  series: number;
}

interface SourceState {
  state: string;
  detail: string | null;
  remedy: string | null;
  left_out?: { message: string }[];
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
  gpus: { id: string; name?: string; driver?: string }[];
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

interface Past {
  start: number;
  step: number;
  metrics: Record<string, PastEntry[]>;
}

interface Task {
  pid?: number;
  name?: string;
  processes?: number;
  [figure: string]: number | string | undefined;
}

interface Tasks {
  time: number;
  tasks: Task[];
  others: Task | null;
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
  points: Point[];
}

/** What one chart shows. */
interface ChartSpec {
  title: string;
  /** Each with the word that names its lines, where there are several. All have the same unit. */
  metrics: Record<string, string>;
  /** The values to keep, by label. */
  where?: Record<string, string[]>;
  /** Keeps these labels and adds the series up over the others; ratios are averaged. */
  by?: string[];
  heat?: boolean;
}

/** Milliseconds since 1970. */
interface TimeRange {
  from: number;
  until: number;
}

declare class Dygraph {
  static PLUGINS: unknown[];
  static Plugins: Record<string, unknown>;
  constructor(element: HTMLElement, data: unknown[], options: object);
  updateOptions(options: object): void;
  resize(): void;
  destroy(): void;
}
