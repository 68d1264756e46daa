# Alert rules for the gauges of nvtranscode status --prometheus (docs/monitoring.md).
groups:
  - name: nvtranscode
    rules:
      - alert: JobHasNoInput
        expr: nvtranscode_job_idle_seconds > 30
        annotations:
          summary: "{{ $labels.name }} has had no frame for {{ $value | humanizeDuration }}"
      - alert: JobIsGone
        expr: >-
          max by (instance, name) (max_over_time(nvtranscode_job_live[1h])) == 1
          unless on (instance, name) nvtranscode_job_live
        for: 1m
        annotations:
          summary: "{{ $labels.name }} is no longer running"
      - alert: JobFallsBehind
        expr: nvtranscode_job_lag_seconds > 5
        for: 2m
        annotations:
          summary: "{{ $labels.name }} is {{ $value | humanizeDuration }} behind its input"
      - alert: JobDropsFrames
        expr: delta(nvtranscode_job_frames_dropped[5m]) > 0
        annotations:
          summary: "An output of {{ $labels.name }} has dropped frames"
      - alert: JobIsInSoftware
        expr: nvtranscode_job_backend{backend="software"} == 1 and on (instance) nvtranscode_can_encode == 1
        for: 10m
        annotations:
          summary: "{{ $labels.name }} encodes on the CPU although the machine has NVENC"
      - alert: OutputIsDown
        expr: nvtranscode_job_output_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.name }} is not writing to {{ $labels.target }}"
      - alert: GpuFailed
        expr: nvtranscode_gpu_avoided == 1
        annotations:
          summary: "GPU {{ $labels.gpu }} failed; look for Xid errors in the kernel's log"
      - alert: GpuIsNearlyFull
        expr: nvtranscode_gpu_live_load_ratio > 0.9 or nvtranscode_gpu_cuda_live_load_ratio > 0.9
        for: 5m
        annotations:
          summary: "Live streams need {{ $value | humanizePercentage }} of GPU {{ $labels.gpu }}"
      - alert: QueueStandsStill
        expr: nvtranscode_queue_longest_wait_seconds > 600
        annotations:
          summary: "A request has waited {{ $value | humanizeDuration }} for a session"
