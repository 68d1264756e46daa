# Transcodes one file on Kubernetes: an indexed Job whose pods each encode a shard, and a Job that joins them.
#
#   kubectl apply -f kubernetes-job.yaml -l step=shards
#   kubectl wait --for=condition=complete --timeout=24h job/nvtranscode-shards
#   kubectl apply -f kubernetes-job.yaml -l step=join
#
# Name an image of yours that holds nvtranscode, and a ReadWriteMany volume. A pod that is evicted goes on from its
# finished chunks. All shards need the same kind of GPU, or their chunks may not join.
apiVersion: batch/v1
kind: Job
metadata:
  name: nvtranscode-shards
  labels: {step: shards}
spec:
  completionMode: Indexed
  completions: 4 # the N of --shard
  parallelism: 4
  backoffLimit: 12
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: nvtranscode:latest
          command: [nvtranscode]
          args: [-i, /media/in.mp4, -o, /media/out.mp4, --backend, nvenc,
                 --work-dir, /media/out.work, --shard, "$(INDEX)/4"]
          env:
            - name: INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute,utility,video
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: media, mountPath: /media}
      volumes:
        - name: media
          persistentVolumeClaim: {claimName: media}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nvtranscode-join
  labels: {step: join}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: join
          image: nvtranscode:latest
          command: [nvtranscode]
          args: [join, --work-dir, /media/out.work]
          volumeMounts:
            - {name: media, mountPath: /media}
      volumes:
        - name: media
          persistentVolumeClaim: {claimName: media}
