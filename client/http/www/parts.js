// The parts of the machine that the diagram shows: what the load of each is, and which charts it opens.

import { shortAddress } from './lines.js';
import { chartText } from './notation.js';

/**
 * @typedef {object} Gauge
 * @property {string} metric Its series that match `where` are added up, or averaged if they are ratios.
 * @property {Record<string, string[]>} where
 *
 * @typedef {object} Load
 * @property {string} resource The name of one of the machine's resources.
 * @property {Record<string, string[]>} where
 * @property {{whole: Gauge, parts: number}} [among] It is one of so many equal parts of that traffic.
 *
 * @typedef {object} Part
 * @property {string} kind
 * @property {string} label
 * @property {string} detail
 * @property {Gauge | null} gauge The figure that it shows.
 * @property {Load} [load] What colours it. Without one, its gauge does if that is a ratio.
 * @property {Gauge} [up] At 0, it is down.
 * @property {string[]} charts
 */

const INSTANCE_LOADS = ['gpu_instance_busy_ratio', 'gpu_instance_eu_occupancy_ratio'];
const GAUGE_METRICS = [
  'cpu_busy_ratio', 'dram_bytes_per_second', 'dram_channel_bytes_per_second', 'pcie_bytes_per_second',
  'pcie_port_bytes_per_second', 'disk_busy_ratio', 'network_bytes_per_second', 'network_utilization_ratio',
  'fabric_bytes_per_second', 'fabric_active_ratio', ...INSTANCE_LOADS,
];
const RESOURCES = ['cpu_logical', 'dram', 'upi', 'pcie', 'gpu', 'npu', 'fabric'];

/** @param {Machine} machine */
export const diagramMetrics = machine =>
  GAUGE_METRICS.concat(RESOURCES.map(name => machine.resources[name].metric));

/** By PCI base class. Bridges and the chipset's own functions are left out. */
const DEVICE_KINDS = new Map([['01', 'Storage'], ['02', 'Network'], ['03', 'Display'], ['0b', 'Processor'],
  ['12', 'Accelerator']]);

/**
 * @param {string} kind
 * @param {string} label
 * @param {string} detail
 * @param {Record<string, string | number>} labels
 * @param {string[]} metrics Its charts. The first is also its gauge.
 * @param {string} [resource] The one whose load it has.
 * @returns {Part & {gauge: Gauge}}
 */
function part(kind, label, detail, labels, metrics, resource) {
  const where = Object.fromEntries(Object.entries(labels).map(([key, value]) => [key, [String(value)]]));
  const charts = metrics.map(text => text.replace(/^\w+/, metric => chartText(metric, where)));
  const load = resource ? { resource, where } : undefined;
  return { kind, label, detail, gauge: { metric: metrics[0], where }, load, charts };
}

/** @param {Topology['sockets'][0]} socket */
export function socketPart(socket) {
  const model = (socket.model || '').replace(/\((R|TM)\)| CPU| Processor| @.*/g, '');
  return part('socket', `Socket ${socket.id}`, model, { socket: socket.id }, [
    'cpu_busy_ratio', 'cpu_mode_ratio;by=mode', 'cpu_frequency_hertz', 'cpu_instructions_per_cycle',
    'sched_switches_per_second;by=kind', 'dram_bytes_per_second', 'power_watts'], 'cpu_logical');
}

/** @param {Topology['cpus'][0]} cpu */
export function cpuPart(cpu) {
  return part('cpu', `CPU ${cpu.id}`, cpu.type ? `${cpu.type} core` : '', { cpu: cpu.id }, [
    'cpu_busy_ratio', 'cpu_mode_ratio', 'cpu_frequency_hertz', 'cpu_instructions_per_cycle',
    'sched_switches_per_second']);
}

/**
 * The socket's memory as a whole, then its channels.
 * @param {Topology} topology
 * @param {number} socket
 */
export function memoryParts(topology, socket) {
  const channels = topology.channels.filter(channel => String(channel.socket) === String(socket));
  const whole = part('memory', 'DRAM', `socket ${socket}`, { socket }, [
    'dram_bytes_per_second', 'dram_channel_bytes_per_second;by=channel', 'numa_remote_ratio'], 'dram');
  return [whole, ...channels.map(({ channel }) => {
    const one = part('channel', `Channel ${channel}`, `socket ${socket}`, { socket, channel },
      ['dram_channel_bytes_per_second']);
    const among = { whole: whole.gauge, parts: channels.length };
    one.load = { resource: 'dram', where: whole.gauge.where, among };
    return one;
  })];
}

/** @param {Topology['links'][0]} link */
export function linkPart({ socket, link, kind, peer_socket: peer }) {
  const detail = peer === undefined ? `from socket ${socket}` : `socket ${socket} to ${peer}`;
  return part('link', `${(kind || 'link').toUpperCase()} ${link}`, detail, { socket, link },
    ['upi_utilization_ratio', 'upi_bytes_per_second', 'upi_asleep_ratio'], 'upi');
}

/** @param {Stack} stack */
export function stackPart(stack) {
  return part('stack', `PCIe ${stack.stack}`, stack.root_bus ? `bus ${stack.root_bus}` : '',
    { socket: stack.socket, stack: stack.stack },
    ['pcie_bytes_per_second', 'pcie_utilization_ratio', 'pcie_port_bytes_per_second'], 'pcie');
}

/** @param {Topology['gpus'][0]} gpu */
export function gpuPart(gpu) {
  const name = (gpu.name || gpu.driver || 'GPU').replace(/^.*\[(.*)\].*$/, '$1');
  return part('gpu', name, gpu.id, { gpu: gpu.id }, [
    'gpu_busy_ratio', 'gpu_engine_busy_ratio', 'gpu_eu_active_ratio', 'gpu_eu_stall_ratio',
    'gpu_eu_occupancy_ratio', 'gpu_pipe_active_ratio', 'gpu_block_busy_ratio', 'gpu_frequency_hertz',
    'gpu_memory_used_bytes', 'gpu_memory_utilization_ratio', 'gpu_pcie_bytes_per_second',
    'gpu_link_bytes_per_second', 'gpu_power_watts', 'gpu_temperature_celsius', 'gpu_errors'], 'gpu');
}

/**
 * MIG instances, or AMD's compute partitions, of which only the occupancy is known.
 * @param {Topology['gpus'][0]} gpu
 */
export function instanceParts({ id: gpu, partitioning = '', instances = [] }) {
  const loads = INSTANCE_LOADS.slice(partitioning === 'MIG' ? 0 : 1);
  return instances.map(({ id, profile = '' }) =>
    part('instance', `${shortAddress(gpu)}/${id} ${profile}`.trim(), partitioning, { gpu, instance: id }, [
      ...loads, 'gpu_instance_eu_active_ratio', 'gpu_instance_pipe_active_ratio',
      'gpu_instance_memory_used_bytes', 'gpu_instance_memory_utilization_ratio']));
}

/** @param {Topology['npus'][0]} npu */
export function npuPart(npu) {
  return part('npu', npu.name || 'NPU', [npu.id, npu.driver].filter(Boolean).join(' '), { npu: npu.id },
    ['npu_busy_ratio', 'npu_memory_used_bytes', 'npu_frequency_hertz'], 'npu');
}

/**
 * @param {Topology['fabric'][0]} port
 * @returns {Part}
 */
export function portPart({ id, device, port, kind, rate, pci }) {
  const made = part('port', id, [kind, rate, pci].filter(Boolean).join(' '), { device, port }, [
    'fabric_bytes_per_second', 'fabric_utilization_ratio', 'fabric_packets_per_second',
    'fabric_transmit_waits_per_second', 'fabric_congestion_notices_per_second', 'fabric_errors_per_second',
    'fabric_active_ratio'], 'fabric');
  return { ...made, up: { ...made.gauge, metric: 'fabric_active_ratio' } };
}

/**
 * It shows its port's traffic where the counters tell ports apart, or its stack's if it is alone there.
 * @param {Topology} topology
 * @param {PciDevice} device
 * @param {Stack | undefined} stack
 * @returns {Part}
 */
export function devicePart(topology, device, stack) {
  const port = stack && (stack.ports || []).find(one => one.devices.includes(device.id));
  const kind = DEVICE_KINDS.get((device.class || '').slice(0, 2));
  const label = device.name || `${kind} ${shortAddress(device.id)}`;
  const detail = [device.id, device.driver].filter(Boolean).join(' ');
  const link = part('device', label, detail, { device: device.id },
    ['pcie_link_capacity_ratio', 'pcie_link_lanes', 'pcie_errors']);
  const alone = endpoints(topology).filter(one => stack && (stack.devices || []).includes(one.id)).length < 2;
  if (!stack || !(port || alone)) return { ...link, gauge: null };
  const labels = { socket: stack.socket, stack: stack.stack };
  const made = port && !alone
    ? part('device', label, detail, { ...labels, port: port.port }, ['pcie_port_bytes_per_second'])
    : part('device', label, detail, labels, ['pcie_bytes_per_second', 'pcie_utilization_ratio'], 'pcie');
  return { ...made, charts: made.charts.concat(link.charts) };
}

/**
 * The devices worth showing: the first function of each.
 * @param {Topology} topology
 */
export function endpoints(topology) {
  return topology.pcie
    .filter(one => DEVICE_KINDS.has((one.class || '').slice(0, 2)) && one.id.endsWith('.0'));
}

/** @param {string} device */
export function diskPart(device) {
  return part('disk', device, 'disk', { device },
    ['disk_busy_ratio', 'disk_bytes_per_second', 'disk_operations_per_second', 'disk_latency_seconds']);
}

/** @param {string} name */
export function interfacePart(name) {
  return part('interface', name, 'network interface', { interface: name }, [
    'network_bytes_per_second', 'network_utilization_ratio', 'network_packets_per_second',
    'network_errors_per_second', 'network_drops_per_second']);
}
