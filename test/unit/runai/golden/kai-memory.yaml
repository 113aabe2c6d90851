apiVersion: batch/v1
kind: Job
metadata:
  name: job-abc123
  namespace: team
  labels:
    kai.scheduler/queue: ada
    priorityClassName: train
    kai.scheduler/preemptibility: preemptible
    kai.scheduler/node-pool: a100
    app.kubernetes.io/managed-by: sortie
    sortie/id: job-abc123
  annotations:
    sortie/name: proj
spec:
  backoffLimit: 2
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: Ignore
        onExitCodes:
          containerName: job
          operator: In
          values:
            - 75
      - action: FailJob
        onExitCodes:
          containerName: job
          operator: In
          values:
            - 124
            - 125
            - 143
      - action: Count
        onExitCodes:
          operator: NotIn
          values:
            - 137
      - action: Ignore
        onPodConditions:
          - type: Initialized
            status: "False"
  template:
    metadata:
      labels:
        kai.scheduler/queue: ada
        priorityClassName: train
        kai.scheduler/preemptibility: preemptible
        kai.scheduler/node-pool: a100
        app.kubernetes.io/managed-by: sortie
        sortie/id: job-abc123
        sortie/volume: job-abc123
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
        gpu-memory: "4096"
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: job
          image: app:1
          command:
            - sh
            - /.sortie/in/pod.sh
          volumeMounts:
            - name: sortie-pod
              mountPath: /.sortie/pod
            - name: volume-1
              mountPath: /.sortie/volume
            - name: sortie-in
              mountPath: /.sortie/in
              readOnly: true
            - name: shm
              mountPath: /dev/shm
      volumes:
        - name: sortie-pod
          emptyDir: {}
        - name: volume-1
          persistentVolumeClaim:
            claimName: job-abc123-files
        - name: sortie-in
          projected:
            sources:
              - secret:
                  name: job-abc123-files-0
        - name: shm
          emptyDir:
            medium: Memory
      schedulerName: kai-scheduler
      initContainers:
        - name: sortie-pull
          image: app:1
          command:
            - sh
            - -c
            - ":"
