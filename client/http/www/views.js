// The charts of the built-in views. Those that a machine has no data for are left out.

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
const memory = chart('Memory', { memory_available_bytes: 'available', memory_cached_bytes: 'cached' },
  { limit: 'memory_total_bytes' });
const fabric = chart('Fabric traffic', 'fabric_bytes_per_second');
const npuBusy = chart('NPU busy', 'npu_busy_ratio');
const pressure = chart('Tasks stalled', 'pressure_stall_ratio', { where: { kind: ['some'] } });
const disks = chart('Disk traffic', 'disk_bytes_per_second');
const network = chart('Network traffic', 'network_bytes_per_second');

/** @type {Record<string, {title: string, charts: ChartSpec[]}>} */
export const VIEWS = {
  overview: {
    title: 'Overview',
    charts: [gpuBusy, npuBusy, dram, links, pcie, cpuMap, switches, wait, power, cpuModes, memory,
      ...[disks, network, fabric].map(one => ({ ...one, by: ['direction'] }))],
  },
  workloads: {
    title: 'Workloads',
    charts: [chart('CPU use', 'cpu_logical_busy_ratio'), pressure],
  },
  gpu: {
    title: 'GPU and NPU',
    charts: [
      gpuBusy,
      chart('GPU engines', 'gpu_engine_busy_ratio'),
      chart('Execution units (EUs, SMs, CUs)',
        { gpu_eu_active_ratio: 'active', gpu_eu_stall_ratio: 'stalled', gpu_eu_occupancy_ratio: 'occupied' }),
      chart('Tensor cores', 'gpu_pipe_active_ratio', { where: { pipe: ['tensor'] } }),
      chart('Other arithmetic', 'gpu_pipe_active_ratio',
        { where: { pipe: ['fp64', 'fp32', 'fp16', 'integer'] } }),
      chart('GPU blocks', 'gpu_block_busy_ratio'),
      chart('GPU jobs waiting', 'gpu_job_wait_seconds_per_second'),
      chart('GPU instances',
        { gpu_instance_busy_ratio: 'busy', gpu_instance_eu_occupancy_ratio: 'occupied' }),
      chart('Memory of instances', 'gpu_instance_memory_used_bytes'),
      chart('GPU frequency', 'gpu_frequency_hertz', { limit: 'gpu_frequency_limit_hertz' }),
      chart('GPU memory', 'gpu_memory_used_bytes', { limit: 'gpu_memory_total_bytes' }),
      chart('GPU memory traffic', 'gpu_memory_bytes_per_second'),
      chart('GPU memory load', 'gpu_memory_utilization_ratio'),
      chart('GPU PCIe traffic', 'gpu_pcie_bytes_per_second'),
      chart('NVLink and XGMI traffic', 'gpu_link_bytes_per_second'),
      chart('GPU context switches', 'gpu_context_switches_per_second'),
      chart('GPU power', 'gpu_power_watts', { limit: 'gpu_power_limit_watts' }),
      chart('GPU temperature', 'gpu_temperature_celsius'),
      chart('GPU throttling', 'gpu_throttled_ratio'),
      chart('GPU errors so far', { gpu_errors: '', gpu_xid_errors: 'XID' }, { by: ['gpu', 'severity'] }),
      npuBusy,
      chart('NPU memory', 'npu_memory_used_bytes'),
      chart('NPU frequency', 'npu_frequency_hertz', { limit: 'npu_frequency_limit_hertz' }),
    ],
  },
  memory: {
    title: 'Memory and links',
    charts: [
      chart('DRAM traffic and limit', 'dram_bytes_per_second',
        { by: ['socket'], limit: 'dram_peak_bytes_per_second' }),
      chart('DRAM load', 'dram_utilization_ratio'),
      { ...dram, title: 'DRAM reads and writes' },
      chart('Memory channels', 'dram_channel_bytes_per_second', { by: ['socket', 'channel'] }),
      links,
      chart('Socket link traffic', 'upi_bytes_per_second'),
      chart('Remote memory access', 'numa_remote_ratio'),
      memory,
      chart('Free memory by node', 'numa_memory_free_bytes', { limit: 'numa_memory_total_bytes' }),
      chart('Swap in use', 'swap_used_bytes', { limit: 'swap_total_bytes' }),
      chart('OOM kills', 'oom_kills_per_second'),
      chart('Memory errors', 'memory_errors'),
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
      chart('Thermal throttling', 'cpu_thermal_throttled_seconds_per_second'),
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
      chart('Network load', 'network_utilization_ratio'),
      fabric,
      chart('Fabric load', 'fabric_utilization_ratio'),
      chart('Fabric congestion',
        { fabric_transmit_waits_per_second: 'waits', fabric_congestion_notices_per_second: 'notices' }),
      chart('Fabric errors', 'fabric_errors_per_second', { by: ['device', 'port'] }),
    ],
  },
};
