# Starting points: adjust the thresholds to the work that the machines do.
groups:
  - name: hwmond
    rules:
      - alert: HwmondDown
        expr: hwmond_up == 0 or up{job="hwmond"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: hwmond on {{ $labels.instance }} does not answer
          description: Run `hwmonctl doctor` there.

      - alert: HwmondSourceBroken
        expr: hwmond_source_state{state=~"failed|stalled|denied"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.source }} source on {{ $labels.instance }} is {{ $labels.state }}
          description: Run `hwmonctl doctor` there for the cause and the remedy.

      - alert: GpuTooHot
        expr: hwmond_gpu_throttled_ratio{cause="thermal"} > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is slowed by heat
          description: It is throttled {{ $value | humanizePercentage }} of the time. Check its cooling.

      - alert: GpuXid
        expr: delta(hwmond_gpu_xid_errors[15m]) > 0 or (hwmond_gpu_xid_errors unless hwmond_gpu_xid_errors offset 15m)
        labels:
          severity: warning
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} reported XID {{ $labels.xid }}
          description: Run `hwmonctl incidents` there for its meaning.

      - alert: GpuUncorrectableErrors
        expr: delta(hwmond_gpu_errors{severity="uncorrectable"}[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} had uncorrectable {{ $labels.block }} errors
          description: Results may be wrong. End its jobs and reset it.

      - alert: GpuMemoryNeedsRepair
        expr: hwmond_gpu_memory_repair_ratio > 0
        labels:
          severity: warning
        annotations:
          summary: "Repair of the memory of GPU {{ $labels.gpu }} on {{ $labels.instance }}: {{ $labels.state }}"
          description: A pending repair takes a reset of the GPU, and a failed one a new card.

      - alert: GpuBusyButMostlyEmpty
        expr: hwmond_gpu_eu_active_ratio < 0.2 and hwmond_gpu_busy_ratio > 0.9
        for: 1h
        labels:
          severity: info
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.instance }} is busy, but most of its cores are not
          description: Only {{ $value | humanizePercentage }} of them have work. Try larger batches, or share the GPU.

      - alert: GpuJobsQueue
        expr: rate(hwmond_gpu_job_wait_seconds_total[5m]) / rate(hwmond_gpu_jobs_total[5m]) > 0.1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Jobs wait for GPU {{ $labels.gpu }} on {{ $labels.instance }}
          description: A job waits {{ $value | humanizeDuration }} on average.

      - alert: NpuSaturated
        expr: hwmond_npu_busy_ratio > 0.95
        for: 30m
        labels:
          severity: info
        annotations:
          summary: NPU {{ $labels.npu }} on {{ $labels.instance }} is never idle
          description: Further work will queue.

      - alert: SocketLinkSaturated
        expr: hwmond_upi_utilization_ratio > 0.8
        for: 10m
        labels:
          severity: info
        annotations:
          summary: Link {{ $labels.link }} of socket {{ $labels.socket }} on {{ $labels.instance }} is nearly full
          description: Programs use memory or devices on another socket. Check their NUMA placement.

      - alert: PcieErrors
        expr: delta(hwmond_pcie_errors{severity!="correctable"}[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Device {{ $labels.device }} on {{ $labels.instance }} had uncorrectable PCIe errors
          description: See the kernel's log, and check the card and its slot.

      - alert: TasksWaitForCpus
        expr: hwmond_sched_wait_p99_seconds > 0.02
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Tasks on {{ $labels.instance }} wait for a CPU
          description: One wait in a hundred is longer than {{ $value | humanizeDuration }}.

      - alert: MemoryPressure
        expr: hwmond_pressure_stall_ratio{resource="memory", kind="full"} > 0.1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is short of memory"
          description: All tasks are stalled on memory {{ $value | humanizePercentage }} of the time.

      - alert: WorkloadThrottled
        expr: hwmond_workload_throttled_seconds_per_second{kind!="others"} > 0.25
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} is held back by its CPU quota"
          description: It loses {{ $value | humanize }} CPU seconds each second. Raise the quota, or run fewer threads.

      - alert: WorkloadShortOfMemory
        expr: hwmond_workload_memory_stall_ratio > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} waits for memory"
          description: It is stalled {{ $value | humanizePercentage }} of the time. Compare its memory with its limit.

      - alert: WorkloadOomKilled
        expr: max_over_time(hwmond_workload_oom_kills[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A process of {{ $labels.name }} on {{ $labels.instance }} was killed for lack of memory
          description: Run `hwmonctl why --since 20m` there.

      - alert: HardwareError
        expr: hwmond_recent_incidents{severity="error", kind!~"oom_kill|link_down"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} had a {{ $labels.kind }}"
          description: Work or data may have been lost. Run `hwmonctl incidents` there.

      - alert: CorrectedErrorsPileUp
        expr: hwmond_recent_incidents{severity="warning", kind=~".*_error"} > 100
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} had {{ $value }} corrected errors in 15 minutes"
          description: Such parts tend to fail. Check the module, card or cable.

      - alert: LinkDownOrDegraded
        expr: sum without (severity) (hwmond_recent_incidents{kind=~"link_down|link_degraded"})
        labels:
          severity: warning
        annotations:
          summary: The link of {{ $labels.device }} on {{ $labels.instance }} went down or lost speed
          description: Run `hwmonctl incidents --kind 'link_*'` there, and check the cable or the slot.

      - alert: CpuTooHot
        expr: hwmond_recent_incidents{kind="thermal_throttle", device=~"socket .*"}
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The CPU in {{ $labels.device }} on {{ $labels.instance }} keeps being slowed by heat
          description: Check its cooling.

      # This also sees a workload that was gone before its counters were read.
      - alert: KilledForMemory
        expr: hwmond_recent_incidents{kind="oom_kill"} unless on (instance) max_over_time(hwmond_workload_oom_kills[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A process of {{ or $labels.workload "the system" }} on {{ $labels.instance }} was killed for lack of memory
          description: Run `hwmonctl incidents --kind oom_kill` there as root for its name.

      - alert: FabricPortDown
        expr: hwmond_fabric_active_ratio == 0 and max_over_time(hwmond_fabric_active_ratio[1d]) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Port {{ $labels.port }} of {{ $labels.device }} on {{ $labels.instance }} is no longer active
          description: Run `hwmonctl doctor` there, and check the cable and the switch.

      - alert: FabricPortSaturated
        expr: hwmond_fabric_utilization_ratio > 0.9
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Port {{ $labels.port }} of {{ $labels.device }} on {{ $labels.instance }} is nearly full
          description: It uses {{ $value | humanizePercentage }} of its link to {{ $labels.direction }}.

      - alert: FabricLosesPackets
        expr: rate(hwmond_fabric_errors_total{kind=~"discard|no_buffer|sequence|timeout"}[5m]) > 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Port {{ $labels.port }} of {{ $labels.device }} on {{ $labels.instance }} loses packets ({{ $labels.kind }})
          description: Look for congestion on the path, or for a receiver that cannot keep up.
