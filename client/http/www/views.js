// The charts of the built-in views, and the notation for those of a custom view.

/**
 * @param {string} title
 * @param {string | Record<string, string>} metrics
 * @param {Partial<ChartSpec>} [more]
 * @returns {ChartSpec}
 */
function chart(title, metrics, more) {
  return { title, metrics: typeof metrics === 'string' ? { [metrics]: '' } : metrics, ...more };
}

const gpuBusy = chart('GPU busy', 'gpu_busy_ratio');
const dram = chart('DRAM traffic', 'dram_bytes_per_second');
const links = chart('Socket links', 'upi_utilization_ratio');
const pcie = chart('PCIe traffic', 'pcie_bytes_per_second', { by: ['direction'] });
const cpuMap = chart('CPUs', 'cpu_busy_ratio', { heat: true });
const cpuModes = chart('CPU time', 'cpu_mode_ratio', { by: ['mode'] });
const switches = chart('Context switches', 'sched_switches_per_second', { by: ['kind'] });
const wait = chart('Run-queue wait', { sched_wait_p50_seconds: 'median', sched_wait_p99_seconds: '99%' });
const power = chart('Power', { power_watts: '', gpu_power_watts: 'GPU' }, { where: { domain: ['package'] } });
const memory = chart('Memory', { memory_available_bytes: 'available', memory_cached_bytes: 'cached' });
const disks = chart('Disk traffic', 'disk_bytes_per_second');
const network = chart('Network traffic', 'network_bytes_per_second');

/** @type {Record<string, {title: string, charts: ChartSpec[]}>} */
export const VIEWS = {
  overview: {
    title: 'Overview',
    charts: [gpuBusy, dram, links, pcie, cpuMap, switches, wait, power, cpuModes, memory,
      { ...disks, by: ['direction'] }, { ...network, by: ['direction'] }],
  },
  gpu: {
    title: 'GPU',
    charts: [
      gpuBusy,
      chart('GPU engines', 'gpu_engine_busy_ratio', { by: ['gpu', 'class'] }),
      chart('Execution units',
        { gpu_eu_active_ratio: 'active', gpu_eu_stall_ratio: 'stalled', gpu_eu_occupancy_ratio: 'occupied' }),
      chart('GPU frequency', 'gpu_frequency_hertz'),
      chart('GPU memory', 'gpu_memory_used_bytes'),
      chart('GPU memory traffic', 'gpu_memory_bytes_per_second'),
      chart('GPU context switches', 'gpu_context_switches_per_second'),
      chart('GPU power', 'gpu_power_watts'),
      chart('GPU temperature', 'gpu_temperature_celsius'),
      chart('GPU throttling', 'gpu_throttled_ratio'),
    ],
  },
  memory: {
    title: 'Memory and links',
    charts: [
      dram,
      chart('Memory channels', 'dram_channel_bytes_per_second', { by: ['socket', 'channel'] }),
      links,
      chart('Socket link traffic', 'upi_bytes_per_second'),
      chart('Remote memory access', 'numa_remote_ratio'),
      memory,
      chart('Free memory by node', 'numa_memory_free_bytes'),
      chart('Swap in use', 'swap_used_bytes'),
    ],
  },
  cpu: {
    title: 'CPU',
    charts: [
      cpuMap,
      cpuModes,
      chart('Threads and cores', { cpu_logical_busy_ratio: 'logical', cpu_physical_busy_ratio: 'physical' }),
      chart('CPU frequency', 'cpu_frequency_hertz'),
      chart('Instructions per cycle', 'cpu_instructions_per_cycle'),
      chart('Pipeline slots', 'cpu_topdown_ratio'),
      chart('Last-level cache misses', 'cpu_llc_miss_ratio'),
      chart('CPU power', 'power_watts'),
      chart('Temperatures', 'temperature_celsius'),
    ],
  },
  scheduler: {
    title: 'Scheduler',
    charts: [
      switches,
      wait,
      chart('Longest wait', 'sched_wait_max_seconds'),
      chart('Switches by CPU', 'sched_switches_per_second', { by: ['cpu'], heat: true }),
      chart('Migrations', 'sched_migrations_per_second', { by: [] }),
      chart('Load average', 'load_average'),
      chart('Pressure', 'pressure_stall_ratio'),
      cpuMap,
    ],
  },
  io: {
    title: 'I/O',
    charts: [
      pcie,
      chart('PCIe stacks', 'pcie_bytes_per_second', { by: ['socket', 'stack'] }),
      chart('PCIe load', 'pcie_utilization_ratio'),
      disks,
      chart('Disk busy', 'disk_busy_ratio'),
      chart('Disk latency', 'disk_latency_seconds'),
      network,
      chart('Network losses', { network_errors_per_second: 'errors', network_drops_per_second: 'drops' }),
    ],
  },
};

/**
 * Writes one chart of a custom view: "METRIC;LABEL=VALUE|VALUE;by=LABEL|LABEL".
 * @param {string} metric
 * @param {Record<string, string[]>} where May have `by`.
 */
export function chartText(metric, where) {
  return metric + Object.entries(where).map(([label, values]) => `;${label}=${values.join('|')}`).join('');
}

/**
 * @param {string} text As from chartText().
 * @returns {ChartSpec}
 */
export function parseChart(text) {
  const [metric, ...filters] = text.split(';');
  const { by, ...where } = Object.fromEntries(filters.map(filter => {
    const [label, ...values] = filter.split('=');
    return [label, values.join('=').split('|').filter(Boolean)];
  }));
  const scope = Object.entries(where).map(([label, values]) => `${label} ${values.join(', ')}`);
  return chart([metric, ...scope].join(' · '), metric, { where, by });
}
