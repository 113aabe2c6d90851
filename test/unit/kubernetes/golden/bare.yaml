apiVersion: batch/v1
kind: Job
metadata:
  name: job-abc123
  labels:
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
        app.kubernetes.io/managed-by: sortie
        sortie/id: job-abc123
        sortie/volume: job-abc123
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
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
          env:
            - name: NVIDIA_VISIBLE_DEVICES
              value: void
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
