apiVersion: batch/v1
kind: Job
metadata:
  name: job-abc123
  namespace: runai-ada
  labels:
    runai/queue: ada
    priorityClassName: low
    kai.scheduler/preemptibility: preemptible
    runai/node-pool: h100
    app.kubernetes.io/managed-by: sortie
    sortie/id: job-abc123
  annotations:
    sortie/name: proj
spec:
  backoffLimit: 0
  podReplacementPolicy: Failed
  template:
    metadata:
      labels:
        runai/queue: ada
        priorityClassName: low
        kai.scheduler/preemptibility: preemptible
        runai/node-pool: h100
        app.kubernetes.io/managed-by: sortie
        sortie/id: job-abc123
        sortie/volume: job-abc123
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
        gpu-fraction: "0.5"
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
      schedulerName: runai-scheduler
      initContainers:
        - name: sortie-pull
          image: app:1
          command:
            - sh
            - -c
            - ":"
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
      - action: Count
        onExitCodes:
          operator: NotIn
          values:
            - 137
      - action: Ignore
        onPodConditions:
          - type: Initialized
            status: "False"
