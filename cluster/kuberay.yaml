# A cluster under the KubeRay operator (1.1 or later). Push the image from Dockerfile, name it below, and then:
#   kubectl create secret generic xmsearch --from-file=token="$RAY_AUTH_TOKEN_PATH"
#   kubectl apply -f kuberay.yaml
#   kubectl port-forward service/xmsearch-head-svc 8265
#   xmsearch submit STUDY --address http://127.0.0.1:8265
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: xmsearch
  annotations:
    ray.io/overwrite-container-cmd: "true"  # `xmsearch node` in place of `ray start`
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        automountServiceAccountToken: false
        securityContext: {runAsNonRoot: true, fsGroup: 1000}
        containers:
          - name: head
            image: &image xmsearch:0.2.0
            command: [xmsearch, node, --head, --address, "$(POD_IP):6379", --jobs, "127.0.0.1:8265", --cpus, "0"]
            env:
              - &token {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: xmsearch, key: token}}}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
            resources:
              limits: {cpu: "2", memory: 8Gi}
            # The operator's own probes ask parts of Ray's dashboard that `xmsearch node` does not start.
            readinessProbe: &listening {tcpSocket: {port: 6379}, initialDelaySeconds: 20, failureThreshold: 12}
            livenessProbe: *listening
            volumeMounts:
              - {name: runs, mountPath: /home/xmsearch/xmsearch-runs}
        volumes:
          - {name: runs, persistentVolumeClaim: {claimName: xmsearch-runs}}
  workerGroupSpecs:
    - groupName: fits
      replicas: 2
      minReplicas: 0
      maxReplicas: 100
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: worker
              image: *image
              command: [xmsearch, node, --address, "xmsearch-head-svc:6379", --wait, "120", --cpus, "8"]
              env: [*token]
              resources:
                limits: {cpu: "8", memory: 16Gi}
              # The command ends by itself when one of Ray's processes does.
              readinessProbe: &running {exec: {command: ["true"]}}
              livenessProbe: *running
    # For methods with `gpus:` and for encoders. Build this image with --build-arg EXTRAS=[deep], and use it throughout.
    - groupName: gpus
      replicas: 0
      minReplicas: 0
      maxReplicas: 100
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: worker
              image: *image
              command: [xmsearch, node, --address, "xmsearch-head-svc:6379", --wait, "120", --cpus, "4", --gpus, "1"]
              env: [*token]
              resources:
                limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
              readinessProbe: *running
              livenessProbe: *running
---
# The ledgers outlast the head's pod.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: xmsearch-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
# Ray listens on every interface, so only the cluster's own pods are let in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: xmsearch
spec:
  podSelector: &own
    matchLabels: {ray.io/cluster: xmsearch}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *own}]
