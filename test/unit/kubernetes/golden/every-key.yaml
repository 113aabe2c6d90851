apiVersion: batch/v1
kind: Job
metadata:
  name: job-abc123
  namespace: research
  labels:
    team: ml
    app.kubernetes.io/managed-by: sortie
    sortie/id: job-abc123
    kueue.x-k8s.io/queue-name: h100-queue
    kueue.x-k8s.io/priority-class: high
  annotations:
    note: yes
    sortie/name: proj
spec:
  suspend: true
  backoffLimit: 2
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes:
          containerName: job
          operator: In
          values:
            - 124
            - 125
            - 143
  activeDeadlineSeconds: 66600
  template:
    metadata:
      labels:
        team: ml
        app.kubernetes.io/managed-by: sortie
        sortie/id: job-abc123
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
        note: yes
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      nodeSelector:
        nvidia.com/gpu.product: H100
        zone: a
      imagePullSecrets:
        - name: registry
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
        - key: team
          operator: Equal
          value: ml
          effect: NoSchedule
        - key: spot
          operator: Exists
          tolerationSeconds: 60
      serviceAccountName: trainer
      securityContext:
        runAsUser: 1000
        runAsGroup: 2000
        fsGroup: 3000
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: job
          image: app:1
          imagePullPolicy: Always
          args:
            - sh
            - /.sortie/in/pod.sh
          terminationMessagePolicy: FallbackToLogsOnError
          lifecycle:
            preStop:
              exec:
                command:
                  - sh
                  - -c
                  - read -r pid </.sortie/pod/pid && [ "$pid" != 1 ] && kill
                    -TERM "$pid" || exit 0; while kill -0 "$pid"; do sleep 1;
                    done
          resources:
            requests:
              cpu: "8"
              memory: 1536Mi
              nvidia.com/gpu: "8"
              rdma/rdma: "1"
            limits:
              memory: 1536Mi
              nvidia.com/gpu: "8"
              rdma/rdma: "1"
              cpu: "16"
          volumeMounts:
            - name: sortie-pod
              mountPath: /.sortie/pod
            - name: volume-1
              mountPath: /data
              readOnly: true
              subPath: data
            - name: volume-2
              mountPath: /scratch
            - name: volume-3
              mountPath: /keys
            - name: volume-1
              mountPath: /workspace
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
            claimName: lab
        - name: volume-2
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes:
                  - ReadWriteOnce
                storageClassName: fast
                resources:
                  requests:
                    storage: 100Gi
        - name: volume-3
          secret:
            secretName: keys
        - name: sortie-in
          projected:
            sources:
              - secret:
                  name: job-abc123-files-0
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: 8Gi
