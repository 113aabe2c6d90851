apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: job-abc123
  namespace: runai-ada
  labels:
    runai/queue: ada
    priorityClassName: medium
    kai.scheduler/preemptibility: preemptible
    app.kubernetes.io/managed-by: sortie
    sortie/id: job-abc123
  annotations:
    sortie/name: proj
spec:
  runPolicy:
    cleanPodPolicy: Running
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        metadata:
          labels:
            runai/queue: ada
            priorityClassName: medium
            kai.scheduler/preemptibility: preemptible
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
          containers:
            - name: pytorch
              image: app:1
              command:
                - sh
                - /.sortie/in/pod.sh
              resources:
                requests:
                  nvidia.com/gpu: "8"
                limits:
                  nvidia.com/gpu: "8"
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
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        metadata:
          labels:
            runai/queue: ada
            priorityClassName: medium
            kai.scheduler/preemptibility: preemptible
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
          containers:
            - name: pytorch
              image: app:1
              command:
                - sh
                - /.sortie/in/pod.sh
              resources:
                requests:
                  nvidia.com/gpu: "8"
                limits:
                  nvidia.com/gpu: "8"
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
