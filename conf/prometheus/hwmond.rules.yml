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
