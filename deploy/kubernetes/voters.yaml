# Gives each voter a name that outlasts its address.
apiVersion: v1
kind: Service
metadata:
  name: voters
  namespace: althing
spec:
  clusterIP: None
  # No voter is ready until it has found others.
  publishNotReadyAddresses: true
  selector: {app: althing, role: voter}
  ports:
    - {name: native, port: 7400, targetPort: native}
---
# It stays as it is when voters are added.
apiVersion: v1
kind: ConfigMap
metadata:
  name: founders
  namespace: althing
data:
  ALTHING_VOTERS: "althing-0=althing-0.voters.althing.svc:7400,\
    althing-1=althing-1.voters.althing.svc:7400,\
    althing-2=althing-2.voters.althing.svc:7400"
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: althing
  namespace: althing
spec:
  replicas: 3
  serviceName: voters
  # In order, the second would wait for the first, which needs the second.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: 10
  selector:
    matchLabels: {app: althing, role: voter}
  template:
    metadata:
      labels: {app: althing, role: voter}
    spec:
      # Or each Service named althing would add ALTHING_* variables.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7400
        runAsGroup: 7400
        # Volumes belong to root, and are opened to this group.
        fsGroup: 7400
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: althing, role: voter}
      containers:
        - name: althing
          image: althing:0.2.0
          args:
            - node
            - --name=$(POD_NAME)
            - --advertise=$(POD_NAME).voters.althing.svc:7400
            - --data-dir=/var/lib/althing
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          envFrom:
            - configMapRef: {name: settings}
            - configMapRef: {name: founders}
            # From founded/join.yaml. The last one wins.
            - configMapRef: {name: join, optional: true}
          resources:
            requests: {cpu: 500m, memory: 2560Mi}
            limits: {memory: 2560Mi}
          # Ten minutes to open a large directory on a slow volume.
          startupProbe:
            httpGet: {path: /healthz, port: probe}
            periodSeconds: 2
            failureThreshold: 300
          ports:
            - {name: native, containerPort: 7400}
            - {name: https, containerPort: 7500}
            - {name: probe, containerPort: 7600}
          # Not /readyz: a restart brings no leader back.
          livenessProbe:
            httpGet: {path: /healthz, port: probe}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probe}
            periodSeconds: 2
            timeoutSeconds: 2
          # Serves on while the Service stops sending callers here.
          lifecycle:
            preStop: {sleep: {seconds: 3}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # With a subPath, a renewal would never arrive.
            - {name: tls, mountPath: /etc/althing/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/althing}
      volumes:
        - name: tls
          secret: {secretName: althing-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 6Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: voters
  namespace: althing
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: althing, role: voter}
